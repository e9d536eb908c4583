//! Prefix sums, four at a time: with SSE2 on x86-64, and in a form that may become vectors elsewhere.

mod lanebench;

/// Each lane plus all to its left: add the lane one to the left, then the pair two to the left.
#[cfg(target_arch = "x86_64")]
fn running_sums(lanes: [u32; 4]) -> [u32; 4] {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 has SSE2, and both types are any 16 bytes.
    unsafe {
        let lanes: __m128i = std::mem::transmute(lanes);
        let pairs = _mm_add_epi32(lanes, _mm_slli_si128::<4>(lanes));
        std::mem::transmute(_mm_add_epi32(pairs, _mm_slli_si128::<8>(pairs)))
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn running_sums(lanes: [u32; 4]) -> [u32; 4] {
    let pairs = add(lanes, [0, lanes[0], lanes[1], lanes[2]]);
    add(pairs, [0, 0, pairs[0], pairs[1]])
}

fn add(left: [u32; 4], right: [u32; 4]) -> [u32; 4] {
    std::array::from_fn(|lane| left[lane].wrapping_add(right[lane]))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &lanebench::Call) {
    // SAFETY: both buffers hold `u32`s.
    let (input, output) = unsafe { call.buffers::<u32, u32>() };
    let (blocks, tail) = input.as_chunks();
    let (out_blocks, out_tail) = output.as_chunks_mut();
    let mut before = [0; 4];
    for (&block, out) in blocks.iter().zip(out_blocks) {
        let sums = running_sums(block);
        *out = add(sums, before);
        before = add(before, [sums[3]; 4]);
    }
    let mut sum = before[0];
    for (value, out) in tail.iter().zip(out_tail) {
        sum = sum.wrapping_add(*value);
        *out = sum;
    }
}
