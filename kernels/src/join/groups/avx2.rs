//! A line as two vectors.

use super::{Compare, Line};
use crate::isa::Avx2;
use bytemuck::cast;
use std::arch::x86_64::*;

impl Compare<u32> for Avx2 {
    #[inline(always)]
    fn equal(self, line: &Line, mask: u32, tag: u32) -> u32 {
        let ([low, high], mask, tag): ([__m256i; 2], _, _) = (cast(*line), cast([mask; 8]), cast([tag; 8]));
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let low = _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(_mm256_and_si256(low, mask), tag)));
            let high = _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(_mm256_and_si256(high, mask), tag)));
            (low | high << 8) as u32
        }
    }
}

impl Compare<u64> for Avx2 {
    #[inline(always)]
    fn equal(self, line: &Line, mask: u64, tag: u64) -> u32 {
        let ([low, high], mask, tag): ([__m256i; 2], _, _) = (cast(*line), cast([mask; 4]), cast([tag; 4]));
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let low = _mm256_movemask_pd(cast(_mm256_cmpeq_epi64(_mm256_and_si256(low, mask), tag)));
            let high = _mm256_movemask_pd(cast(_mm256_cmpeq_epi64(_mm256_and_si256(high, mask), tag)));
            (low | high << 4) as u32
        }
    }
}
