//! Bytes, and each with its bits in reverse.

mod lanebench;

use lanebench::{Call, Case, Shape};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_generate(of: &Case, input: *mut u8) -> Shape {
    let count = of.number(c"count") as usize;
    if !input.is_null() {
        // SAFETY: the buffer has the length that the first call asked for.
        let values = unsafe { std::slice::from_raw_parts_mut(input, count) };
        let mut state = of.seed;
        for index in 0..count {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            values[index] = (state >> 56) as u8;
        }
    }
    Shape { input_len: count * size_of::<u8>(), output_len: count, items: count }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_reference(call: &Call) {
    // SAFETY: both buffers hold bytes.
    let (input, output) = unsafe { call.buffers::<u8, u8>() };
    input.iter().zip(output).for_each(|(byte, out)| *out = byte.reverse_bits());
}
