//! Moves the table entries that were staged side by side to their streams' places.

use super::huffman::Pair;
use crate::isa::Avx2;
use bytemuck::cast;
use std::arch::x86_64::{__m128i, __m256i, _mm_shuffle_epi8, _mm_storeu_si128, _mm256_and_si256, _mm256_set1_epi32};
use std::arch::x86_64::{_mm256_add_epi32, _mm256_blend_epi16, _mm256_setzero_si256, _mm256_srli_epi32};
use std::arch::x86_64::{_mm256_unpackhi_epi32, _mm256_unpackhi_epi64, _mm256_unpacklo_epi32, _mm256_unpacklo_epi64};
use wide::{i16x8, u16x8};

/// What a Huffman table holds. Its low byte is the number of bits that it takes.
pub(super) trait Entry: Copy + Into<u32> {
    /// The most that one has.
    const SYMBOLS: usize;
    /// Rounds are staged in multiples of this.
    const ROUNDS: usize;

    /// Appends each stream's symbols to its slice, and leaves in that the part which is not filled yet. A slice is
    /// either empty, or has room for the most symbols that the rows can have. The rows are used up.
    fn unstage(tier: Avx2, rows: &mut [[Self; 8]], outs: &mut [&mut [u8]; 8]);
}

impl Entry for u16 {
    const SYMBOLS: usize = 1;
    const ROUNDS: usize = 1;

    #[inline(always)]
    fn unstage(_: Avx2, rows: &mut [[Self; 8]], outs: &mut [&mut [u8]; 8]) {
        let mut outs = outs.each_mut().map(|out| out.split_off_mut(..rows.len()).unwrap_or_default().as_chunks_mut());
        let (sixteens, rest) = rows.as_chunks::<16>();
        for (number, rows) in sixteens.iter().enumerate() {
            // Two rows make one of pairs of symbols, and eight of those are turned into a row for each stream.
            let rows: [[u16x8; 2]; 8] = cast(*rows);
            let pairs = rows.map(|[low, high]| cast(low >> 8 | high & u16x8::splat(0xff00)));
            for ((out, _), symbols) in outs.iter_mut().zip(i16x8::transpose(pairs)) {
                if let Some(out) = out.get_mut(number) {
                    *out = cast::<_, [u8; 16]>(symbols);
                }
            }
        }
        for (stream, (_, out)) in outs.into_iter().enumerate() {
            out.iter_mut().zip(rest).for_each(|(out, row)| *out = (row[stream] >> 8) as u8);
        }
    }
}

/// For each set of eight entries that have a second symbol, the shuffle that closes the gaps of the others.
static WITHOUT_GAPS: [[u8; 16]; 256] = {
    let (mut orders, mut set) = ([[0; 16]; _], 0);
    while set < orders.len() {
        let (mut byte, mut kept) = (0, 0);
        while byte < 16 {
            orders[set][kept] = byte as u8;
            kept += (byte % 2 == 0 || set << (byte / 2) & 0x80 != 0) as usize;
            byte += 1;
        }
        set += 1;
    }
    orders
};

/// Turns eight rows into each stream's sixteen bytes, which take the first four rows, and the set of its entries that
/// have two symbols, which is the second byte of its entry in the fifth. A vector's halves have streams `n` and `n + 4`.
#[inline(always)]
fn by_stream(_proof: Avx2, rows: &mut [__m256i; 8]) {
    // SAFETY: the proof is one of AVX2.
    unsafe {
        let mut sets = _mm256_setzero_si256();
        for row in *rows {
            sets = _mm256_add_epi32(
                _mm256_add_epi32(sets, sets),
                _mm256_and_si256(row, _mm256_set1_epi32(Pair::HAS_TWO as i32)),
            );
        }
        // Two rows make one of four symbols.
        for row in 0..4 {
            rows[row] = _mm256_blend_epi16::<0b1010_1010>(_mm256_srli_epi32::<16>(rows[2 * row]), rows[2 * row + 1]);
        }
        let [first, second, third, fourth, ..] = *rows;
        let lows = [_mm256_unpacklo_epi32(first, second), _mm256_unpacklo_epi32(third, fourth)];
        let highs = [_mm256_unpackhi_epi32(first, second), _mm256_unpackhi_epi32(third, fourth)];
        for (pair, [early, late]) in [lows, highs].into_iter().enumerate() {
            rows[2 * pair] = _mm256_unpacklo_epi64(early, late);
            rows[2 * pair + 1] = _mm256_unpackhi_epi64(early, late);
        }
        rows[4] = sets;
    }
}

impl Entry for Pair {
    const SYMBOLS: usize = 2;
    const ROUNDS: usize = 8;

    #[inline(always)]
    fn unstage(tier: Avx2, rows: &mut [[Self; 8]], outs: &mut [&mut [u8]; 8]) {
        let groups: &mut [[__m256i; 8]] = bytemuck::cast_slice_mut(rows);
        for group in groups.iter_mut() {
            by_stream(tier, group);
        }
        let groups: &[[[u8; 16]; 16]] = bytemuck::cast_slice(groups);
        for (stream, out) in outs.iter_mut().enumerate().filter(|(_, out)| !out.is_empty()) {
            let (room, mut filled) = (&mut out[..16 * groups.len()], 0);
            for group in groups {
                let set = group[8 + stream / 4][4 * (stream % 4) + 1];
                let [bytes, order]: [__m128i; 2] =
                    cast([group[2 * (stream % 4) + stream / 4], WITHOUT_GAPS[usize::from(set)]]);
                // SAFETY: `room` has sixteen bytes for each group, and none fills more. The tier is a proof of SSSE3 too.
                unsafe { _mm_storeu_si128(room.as_mut_ptr().add(filled).cast(), _mm_shuffle_epi8(bytes, order)) };
                filled += 8 + set.count_ones() as usize;
            }
            *out = &mut std::mem::take(out)[filled..];
        }
    }
}
