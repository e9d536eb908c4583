//! Prefix sums: the input, and the reference that every kernel must agree with.

mod lanebench;

use lanebench::{Call, Case, Shape};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_generate(of: &Case, input: *mut u32) -> Shape {
    let count = of.number(c"count") as usize;
    let mut state = of.seed;
    if !input.is_null() {
        // SAFETY: the buffer has the length that the first call asked for.
        unsafe { std::slice::from_raw_parts_mut(input, count) }.fill_with(|| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 54) as u32
        });
    }
    Shape { input_len: 4 * count, output_len: 4 * count, items: count }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_reference(call: &Call) {
    // SAFETY: both buffers hold `u32`s.
    let (input, output) = unsafe { call.buffers::<u32, u32>() };
    for index in 0..input.len() {
        output[index] = input[index].wrapping_add(if index > 0 { output[index - 1] } else { 0 });
    }
}
