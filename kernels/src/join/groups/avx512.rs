//! A line as one vector.

use super::{Compare, Line};
use crate::isa::Avx512;
use bytemuck::cast;
use std::arch::x86_64::*;

impl Compare<u32> for Avx512 {
    #[inline(always)]
    fn equal(self, line: &Line, mask: u32, tag: u32) -> u32 {
        // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
        unsafe { _mm512_cmpeq_epi32_mask(_mm512_and_si512(cast(*line), cast([mask; 16])), cast([tag; 16])).into() }
    }
}

impl Compare<u64> for Avx512 {
    #[inline(always)]
    fn equal(self, line: &Line, mask: u64, tag: u64) -> u32 {
        // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
        unsafe { _mm512_cmpeq_epi64_mask(_mm512_and_si512(cast(*line), cast([mask; 8])), cast([tag; 8])).into() }
    }
}
