//! Numbers, and those of them that are not negative.

mod lanebench;

use lanebench::{Call, Case, Shape};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_generate(of: &Case, input: *mut i32) -> Shape {
    let count = of.number(c"count") as usize;
    if !input.is_null() {
        // SAFETY: the buffer has the length that the first call asked for.
        let values = unsafe { std::slice::from_raw_parts_mut(input, count) };
        let mut state = of.seed;
        for index in 0..count {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            values[index] = (state >> 32) as i32;
        }
    }
    Shape { input_len: count * size_of::<i32>(), output_len: 4 * count, items: count }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_reference(call: &Call) {
    // SAFETY: both buffers hold `i32`s.
    let (input, output) = unsafe { call.buffers::<i32, i32>() };
    let kept: Vec<i32> = input.iter().copied().filter(|&value| value >= 0).collect();
    output[..kept.len()].copy_from_slice(&kept);
    call.written.set(4 * kept.len());
}
