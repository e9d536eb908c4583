//! Each lane fetches the two 32-bit words that its value may straddle.

use super::{BLOCK, Unpack, for_blocks, low_bits};
use crate::isa::Avx2;
use bytemuck::{cast, pod_read_unaligned};
use std::arch::x86_64::*;

impl Unpack for Avx2 {
    #[inline(always)]
    fn unpack_blocks(self, packed: &[u8], width: usize, out: &mut [[u32; BLOCK]]) -> usize {
        let width = width.min(32);
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let bits = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width as i32));
            let low_word = _mm256_srli_epi32::<5>(bits);
            let high_word = _mm256_add_epi32(low_word, _mm256_set1_epi32(1));
            let right = _mm256_and_si256(bits, _mm256_set1_epi32(31));
            let left = _mm256_sub_epi32(_mm256_set1_epi32(32), right);
            let mask = _mm256_set1_epi32(low_bits(width) as i32);
            for_blocks(
                packed,
                width,
                out,
                #[inline(always)]
                |bytes: &[u8; 64]| {
                    let mut groups: [__m256i; 2] =
                        [pod_read_unaligned(&bytes[..32]), pod_read_unaligned(&bytes[width..][..32])];
                    for words in &mut groups {
                        let low = _mm256_srlv_epi32(_mm256_permutevar8x32_epi32(*words, low_word), right);
                        let high = _mm256_sllv_epi32(_mm256_permutevar8x32_epi32(*words, high_word), left);
                        *words = _mm256_and_si256(_mm256_or_si256(low, high), mask);
                    }
                    cast(groups)
                },
            )
        }
    }
}
