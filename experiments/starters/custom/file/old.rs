//! Counts bytes in one table.

mod lanebench;

use lanebench::Call;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &Call) {
    // SAFETY: the input holds bytes, and the output `u64`s.
    let (input, output) = unsafe { call.buffers::<u8, u64>() };
    let mut counts = [0; 256];
    input.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    output.copy_from_slice(&counts);
}
