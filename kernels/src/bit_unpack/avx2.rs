//! A byte shuffle within each half of a vector brings a value to its lane. Permutes across the
//! halves cost more, and serve only the widest values.

use super::{BLOCK, Unpack, WIDEST_IN_FOUR_BYTES, for_blocks, low_bits};
use crate::isa::Avx2;
use bytemuck::{cast, pod_read_unaligned};
use std::arch::x86_64::*;

/// By width: the four bytes that each lane fetches, and its shift. The upper four lanes count from
/// byte `width / 2`.
static LANES: [[[u32; 8]; 2]; WIDEST_IN_FOUR_BYTES + 1] = {
    let mut table = [[[0; 8]; 2]; _];
    let mut entry = 0;
    while entry < (WIDEST_IN_FOUR_BYTES + 1) * 8 {
        let width = entry / 8;
        let lane = entry % 8;
        let bit = (lane * width - lane / 4 * (width / 2 * 8)) as u32;
        table[width][0][lane] = bit / 8 * 0x0101_0101 + 0x0302_0100;
        table[width][1][lane] = bit % 8;
        entry += 1;
    }
    table
};

impl Unpack for Avx2 {
    #[inline(always)]
    fn unpack_blocks(self, packed: &[u8], width: usize, out: &mut [[u32; BLOCK]]) -> usize {
        let Some(&lanes) = LANES.get(width) else { return unpack_widest(self, packed, width.min(32), out) };
        let [sources, shifts]: [__m256i; 2] = cast(lanes);
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let mask = _mm256_set1_epi32(low_bits(width) as i32);
            for_blocks(
                packed,
                width,
                out,
                #[inline(always)]
                |bytes: &[u8; 64]| {
                    let mut groups = [_mm256_setzero_si256(); 2];
                    for (group, start) in groups.iter_mut().zip([0, width]) {
                        let low = pod_read_unaligned(&bytes[start..][..16]);
                        let high = pod_read_unaligned(&bytes[start + width / 2..][..16]);
                        let words = _mm256_shuffle_epi8(_mm256_set_m128i(high, low), sources);
                        *group = _mm256_and_si256(_mm256_srlv_epi32(words, shifts), mask);
                    }
                    cast(groups)
                },
            )
        }
    }
}

/// Each lane fetches the two 32-bit words that its value may straddle.
#[inline(always)]
fn unpack_widest(_tier: Avx2, packed: &[u8], width: usize, out: &mut [[u32; BLOCK]]) -> usize {
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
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
