//! A line of pointers as one vector. The other steps are those of AVX2, with twice the registers.

use super::{Line, STEP, Steps};
use crate::isa::Avx512;
use bytemuck::cast;
use std::arch::x86_64::*;

impl Steps for Avx512 {
    #[inline(always)]
    fn equal(self, line: &[u64; 8], masks: &[u64; 8], tag: u64) -> u32 {
        // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
        unsafe { _mm512_testn_epi64_mask(_mm512_xor_si512(cast(*line), cast([tag; 8])), cast(*masks)).into() }
    }

    #[inline(always)]
    fn offers(self, line: &Line, tag: u32, limit: u32) -> u32 {
        self.avx2().offers(line, tag, limit)
    }

    #[inline(always)]
    fn best_offers(self, lines: [&Line; STEP], tags: &[u32; STEP], limit: u32) -> [u32; STEP] {
        self.avx2().best_offers(lines, tags, limit)
    }

    #[inline(always)]
    fn gather(self, table: &[u32], places: [u32; STEP]) -> [u32; STEP] {
        self.avx2().gather(table, places)
    }

    #[inline(always)]
    fn keep_below(self, entries: [u32; STEP], limit: u32, first: u32, kept: [&mut [u32; STEP]; 2]) -> usize {
        self.avx2().keep_below(entries, limit, first, kept)
    }
}
