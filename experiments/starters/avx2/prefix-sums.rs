//! Prefix sums, eight at a time.

mod lanebench;

use std::arch::x86_64::*;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &lanebench::Call) {
    // SAFETY: both buffers hold `u32`s.
    let (input, output) = unsafe { call.buffers::<u32, u32>() };
    let (blocks, tail) = input.as_chunks::<8>();
    let (out_blocks, out_tail) = output.as_chunks_mut::<8>();
    // SAFETY: a block is as long as a vector, and lanebench runs this only on a CPU that has its `isa`.
    let mut sum = unsafe {
        let mut before = _mm256_setzero_si256();
        for (block, out) in blocks.iter().zip(out_blocks) {
            let sums = _mm256_loadu_si256(block.as_ptr().cast());
            // In each half, add the lane one to the left, then the pair two to the left. Then add the lower half's total.
            let sums = _mm256_add_epi32(sums, _mm256_slli_si256::<4>(sums));
            let sums = _mm256_add_epi32(sums, _mm256_slli_si256::<8>(sums));
            let sums = _mm256_add_epi32(sums, _mm256_shuffle_epi32::<0xff>(_mm256_permute2x128_si256::<0x08>(sums, sums)));
            _mm256_storeu_si256(out.as_mut_ptr().cast(), _mm256_add_epi32(sums, before));
            before = _mm256_add_epi32(before, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
        }
        _mm256_extract_epi32::<0>(before) as u32
    };
    for (value, out) in tail.iter().zip(out_tail) {
        sum = sum.wrapping_add(*value);
        *out = sum;
    }
}
