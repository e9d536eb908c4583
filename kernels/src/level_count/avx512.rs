//! Compare straight into a mask register.

use super::Count;
use crate::isa::Avx512;
use std::arch::x86_64::*;

impl Count for Avx512 {
    #[inline(always)]
    fn count_blocks(self, blocks: &[[u8; 64]], max_level: u8) -> usize {
        let mut total = 0;
        for levels in blocks {
            // SAFETY: `self` proves AVX-512 BW, and these intrinsics touch no memory.
            let present = unsafe { _mm512_cmpge_epu8_mask(bytemuck::cast(*levels), _mm512_set1_epi8(max_level as i8)) };
            total += present.count_ones() as usize;
        }
        total
    }
}
