//! How many rows of a window are present, 32 at a time.

use std::arch::x86_64::*;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_count_levels(levels: *const u8, count: usize, max_level: u32) -> usize {
    // SAFETY: lanebench passes a buffer of this length.
    let (blocks, tail) = unsafe { std::slice::from_raw_parts(levels, count) }.as_chunks::<32>();
    // SAFETY: a block is as long as a vector, and lanebench runs this only on a CPU that has its `isa`.
    let in_block = |block: &[u8; 32]| unsafe {
        let next = _mm256_loadu_si256(block.as_ptr().cast());
        // There is no unsigned comparison, but a level is large enough if it is the greater of the two.
        let is_present = _mm256_cmpeq_epi8(_mm256_max_epu8(next, _mm256_set1_epi8(max_level as i8)), next);
        _mm256_movemask_epi8(is_present).count_ones() as usize
    };
    blocks.iter().map(in_block).sum::<usize>() + tail.iter().filter(|&&level| u32::from(level) >= max_level).count()
}
