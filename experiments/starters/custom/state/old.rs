//! Reverses each byte, bit by bit.

mod lanebench;

use lanebench::Call;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &Call) {
    // SAFETY: both buffers hold bytes.
    let (input, output) = unsafe { call.buffers::<u8, u8>() };
    for (byte, out) in input.iter().zip(output) {
        *out = (0..8).fold(0, |reversed, bit| reversed << 1 | byte >> bit & 1);
    }
}
