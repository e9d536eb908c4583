//! Compare, move the mask, count its bits.

use super::Count;
use crate::isa::Avx2;
use std::arch::x86_64::*;

impl Count for Avx2 {
    #[inline(always)]
    fn count_blocks(self, blocks: &[[u8; 64]], max_level: u8) -> usize {
        let mut total = 0;
        for levels in blocks.as_flattened().as_chunks::<32>().0 {
            let levels: __m256i = bytemuck::cast(*levels);
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            let present = unsafe {
                _mm256_movemask_epi8(_mm256_cmpeq_epi8(
                    _mm256_max_epu8(levels, _mm256_set1_epi8(max_level as i8)),
                    levels,
                ))
            };
            total += present.count_ones() as usize;
        }
        total
    }
}
