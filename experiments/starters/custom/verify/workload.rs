//! Bytes in runs. Any pairs of a length and a byte that spell them out are a right answer.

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
            values[index] = if index > 0 && state >> 59 != 0 { values[index - 1] } else { (state >> 40) as u8 };
        }
    }
    Shape { input_len: count * size_of::<u8>(), output_len: 2 * count, items: count }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_verify(call: &Call) -> i32 {
    // SAFETY: both buffers hold bytes.
    let (input, output) = unsafe { call.buffers::<u8, u8>() };
    let (pairs, odd) = output[..call.written.get()].as_chunks();
    let spelt = pairs.iter().flat_map(|&[len, byte]| std::iter::repeat_n(byte, len.into()));
    (odd.is_empty() && spelt.eq(input.iter().copied())).into()
}
