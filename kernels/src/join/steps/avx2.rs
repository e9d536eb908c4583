//! A line as two vectors.

use super::{Line, STEP, Steps};
use crate::isa::Avx2;
use bytemuck::cast;
use std::arch::x86_64::*;

/// For each byte, the numbers of its set bits: the permute that moves those lanes to the front.
static SET_LANES: [[u8; 8]; 256] = {
    let mut lanes = [[0; 8]; 256];
    let mut entry = 0_usize;
    while entry < 256 * 8 {
        let byte = entry / 8;
        let bit = entry % 8;
        if byte >> bit & 1 == 1 {
            lanes[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        }
        entry += 1;
    }
    lanes
};

/// The line XORed as [`Steps::offers`] says.
#[inline(always)]
fn untagged(_tier: Avx2, line: &Line, tag: u32, limit: u32) -> [__m256i; 2] {
    let [low, high]: [__m256i; 2] = cast(*line);
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    unsafe {
        let tags = _mm256_set1_epi32(tag as i32);
        [
            _mm256_xor_si256(low, tags),
            _mm256_xor_si256(high, _mm256_blend_epi32::<0x80>(tags, _mm256_set1_epi32(limit as i32))),
        ]
    }
}

/// A bit for each lane that is below `limit`.
#[inline(always)]
fn below(_tier: Avx2, lanes: __m256i, limit: u32) -> u32 {
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    unsafe {
        let is_past = _mm256_cmpeq_epi32(_mm256_max_epu32(lanes, _mm256_set1_epi32(limit as i32)), lanes);
        _mm256_movemask_ps(cast(is_past)) as u32 ^ 0xff
    }
}

impl Steps for Avx2 {
    #[inline(always)]
    fn equal(self, line: &[u64; 8], masks: &[u64; 8], tag: u64) -> u32 {
        let slots: [__m256i; 2] = cast(*line);
        let masks: [__m256i; 2] = cast(*masks);
        let mut places = 0;
        for half in 0..2 {
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            places |= unsafe {
                let differing = _mm256_and_si256(_mm256_xor_si256(slots[half], cast([tag; 4])), masks[half]);
                _mm256_movemask_pd(cast(_mm256_cmpeq_epi64(differing, _mm256_setzero_si256()))) << (4 * half)
            };
        }
        places as u32
    }

    #[inline(always)]
    fn offers(self, line: &Line, tag: u32, limit: u32) -> u32 {
        let [low, high] = untagged(self, line, tag, limit);
        below(self, low, limit) | below(self, high, limit) << 8
    }

    /// The best offer is a line's least word. Taking the least of one vector's lanes costs three shuffles,
    /// so eight lines share them: each round interleaves two vectors and keeps the lesser half.
    ///
    /// ```text
    /// a a a a a a a a   b b b b b b b b   …    a vector for each line
    /// a b a b a b a b   c d c d c d c d   …    after the first round
    /// a b c d a b c d   e f g h e f g h        after the second
    /// a b c d e f g h                          each line's least word
    /// ```
    #[inline(always)]
    fn best_offers(self, lines: [&Line; STEP], tags: &[u32; STEP], limit: u32) -> [u32; STEP] {
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let mut least = [_mm256_setzero_si256(); STEP];
            for lane in 0..STEP {
                let [low, high] = untagged(self, lines[lane], tags[lane], limit);
                least[lane] = _mm256_min_epu32(low, high);
            }
            for pair in 0..4 {
                let a = least[2 * pair];
                let b = least[2 * pair + 1];
                least[pair] = _mm256_min_epu32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            }
            for pair in 0..2 {
                let a = least[2 * pair];
                let b = least[2 * pair + 1];
                least[pair] = _mm256_min_epu32(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
            }
            let [a, b, ..] = least;
            cast(_mm256_min_epu32(_mm256_blend_epi32::<0xf0>(a, b), _mm256_permute2x128_si256::<0x21>(a, b)))
        }
    }

    #[inline(always)]
    fn gather(self, table: &[u32], places: [u32; STEP]) -> [u32; STEP] {
        let last = i32::try_from(table.len().wrapping_sub(1)).expect("the table has 1 to 2^31 words");
        // SAFETY: `self` proves AVX2, and no place is past `last`, which is in the table.
        cast(unsafe {
            _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), _mm256_min_epu32(cast(places), _mm256_set1_epi32(last)))
        })
    }

    #[inline(always)]
    fn keep_below(self, entries: [u32; STEP], limit: u32, first: u32, kept: [&mut [u32; STEP]; 2]) -> usize {
        let is_kept = below(self, cast(entries), limit) as u8;
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(SET_LANES[usize::from(is_kept)])));
            *kept[0] = cast(_mm256_add_epi32(lanes, _mm256_set1_epi32(first as i32)));
            *kept[1] = cast(_mm256_permutevar8x32_epi32(cast(entries), lanes));
        }
        is_kept.count_ones() as usize
    }
}
