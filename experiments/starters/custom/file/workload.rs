//! A file, and how often each byte is in it.

mod lanebench;

use lanebench::{Call, Case, Shape};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_generate(of: &Case, input: *mut u8) -> Shape {
    if !input.is_null() {
        // SAFETY: the buffer has the length that the first call asked for.
        unsafe { input.copy_from(of.data, of.data_len) };
    }
    Shape { input_len: of.data_len, output_len: 256 * 8, items: of.data_len }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_reference(call: &Call) {
    // SAFETY: the input holds bytes, and the output `u64`s.
    let (input, output) = unsafe { call.buffers::<u8, u64>() };
    output.fill(0);
    input.iter().for_each(|&byte| output[usize::from(byte)] += 1);
}
