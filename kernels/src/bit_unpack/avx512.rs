//! As the AVX2 form, with sixteen lanes and a funnel shift in one instruction.

use super::{BLOCK, Unpack, for_blocks, low_bits};
use crate::isa::Avx512;
use bytemuck::cast;
use std::arch::x86_64::*;

impl Unpack for Avx512 {
    const BEATS_FUSED: bool = true;

    #[inline(always)]
    fn unpack_blocks(self, packed: &[u8], width: usize, out: &mut [[u32; BLOCK]]) -> usize {
        let lanes: [u32; BLOCK] = std::array::from_fn(|lane| lane as u32);
        // SAFETY: `self` proves AVX-512 F and VBMI2, and these intrinsics touch no memory.
        unsafe {
            let bits = _mm512_mullo_epi32(cast(lanes), _mm512_set1_epi32(width as i32));
            let low_word = _mm512_srli_epi32::<5>(bits);
            let high_word = _mm512_add_epi32(low_word, _mm512_set1_epi32(1));
            let mask = _mm512_set1_epi32(low_bits(width) as i32);
            for_blocks(
                packed,
                width,
                out,
                #[inline(always)]
                |bytes: &[u8; 64]| {
                    let low = _mm512_permutexvar_epi32(low_word, cast(*bytes));
                    let high = _mm512_permutexvar_epi32(high_word, cast(*bytes));
                    cast(_mm512_and_si512(_mm512_shrdv_epi32(low, high, bits), mask))
                },
            )
        }
    }
}
