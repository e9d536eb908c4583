//! Drops the negative numbers.

mod lanebench;

use lanebench::Call;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &Call) {
    // SAFETY: both buffers hold `i32`s.
    let (_, values) = unsafe { call.buffers::<i32, i32>() };
    let mut kept = 0;
    for index in 0..values.len() {
        let value = values[index];
        if value >= 0 {
            values[kept] = value;
            kept += 1;
        }
    }
    call.written.set(4 * kept);
}
