//! Prefix sums, one addition after another.

mod lanebench;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &lanebench::Call) {
    // SAFETY: both buffers hold `u32`s.
    let (input, output) = unsafe { call.buffers::<u32, u32>() };
    let mut sum = 0_u32;
    for (value, out) in input.iter().zip(output) {
        sum = sum.wrapping_add(*value);
        *out = sum;
    }
}
