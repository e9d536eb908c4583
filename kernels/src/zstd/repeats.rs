//! The three latest offsets, which a sequence may name in place of one of its own.
//!
//! Which it names is as good as random in pages of numbers, so a branch on it would be mispredicted often. But four
//! sequences have only 256 combinations of the usual choices, and each combination merely rearranges seven numbers: their
//! own four offsets, and the three latest before them. A table has the shuffles for each.
//!
//! With the latest offsets `a b c`, the choices "new, second, new, latest" give `0 a 2 2`, where a digit is that
//! sequence's own offset, and leave `2 a 0` as the latest.

use crate::isa::Avx2;
use bytemuck::cast;
use std::arch::x86_64::{__m128i, _mm_or_si128, _mm_shuffle_epi8};
use std::arch::x86_64::{_mm256_add_epi32, _mm256_cmpeq_epi32, _mm256_min_epu32, _mm256_sub_epi32};
use std::arch::x86_64::{_mm256_movemask_ps, _mm256_slli_epi32};

/// Offset values up to this name one of the latest offsets. Any other is an offset plus this.
pub(super) const REPEATS: u32 = 3;
/// Choices 0 to 2 take one of the latest offsets. Only libzstd's high levels write the remaining one, the latest less 1.
const NEW: usize = 3;

/// Two shuffles that between them fill four lanes: from the sequences' own offsets, and from the latest.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Picks([u32; 4], [u32; 4]);

impl Picks {
    /// `sources` are 0 to 3 for a sequence's own offset, and 4 to 6 for one of the latest.
    const fn of(sources: [u32; 4]) -> Self {
        let (mut picks, mut lane) = (Self([u32::MAX; 4], [u32::MAX; 4]), 0);
        while lane < 4 {
            let bytes = 0x0302_0100 + 0x0404_0404 * (sources[lane] % 4);
            if sources[lane] < 4 {
                picks.0[lane] = bytes
            } else {
                picks.1[lane] = bytes
            }
            lane += 1;
        }
        picks
    }

    #[inline(always)]
    fn apply(&self, _proof: Avx2, offsets: __m128i, latest: __m128i) -> __m128i {
        // SAFETY: the proof is one of SSSE3 too.
        unsafe { _mm_or_si128(_mm_shuffle_epi8(offsets, cast(self.0)), _mm_shuffle_epi8(latest, cast(self.1))) }
    }
}

/// The latest offsets after a sequence has made its choice, or brought `new`.
const fn moved_on([first, second, third, _]: [u32; 4], choice: usize, new: u32) -> [u32; 4] {
    match choice {
        0 => [first, second, third, 0],
        1 => [second, first, third, 0],
        2 => [third, first, second, 0],
        _ => [new, first, second, 0],
    }
}

/// The picks for four sequences' offsets, and for the latest after them. An index has the low bit of each choice, and
/// then the high bits.
static PICKS: [[Picks; 2]; 256] = {
    let (mut picks, mut index) = ([[Picks([0; 4], [0; 4]); 2]; _], 0);
    while index < picks.len() {
        let (mut offsets, mut latest, mut lane) = ([0; 4], [4, 5, 6, 0], 0);
        while lane < 4 {
            latest = moved_on(latest, index >> lane & 1 | index >> (lane + 3) & 2, lane as u32);
            (offsets[lane], lane) = (latest[0], lane + 1);
        }
        (picks[index], index) = ([Picks::of(offsets), Picks::of(latest)], index + 1);
    }
    picks
};

/// The low bits of eight sequences' choices, and the high bits. `None` if one takes the latest offset less 1.
#[inline(always)]
fn choices(_proof: Avx2, literal_lens: [u32; 8], values: [u32; 8]) -> Option<[usize; 2]> {
    // SAFETY: the proof is one of AVX2.
    unsafe {
        // A value less 1 if there are literals is the choice. Only a value of 3 without literals adds up to 6 with it.
        let values = _mm256_min_epu32(cast(values), cast([5; 8]));
        let named = _mm256_sub_epi32(values, _mm256_min_epu32(cast(literal_lens), cast([1; 8])));
        if _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(_mm256_add_epi32(values, named), cast([6; 8])))) != 0 {
            return None;
        }
        let choices = _mm256_min_epu32(named, cast([NEW as u32; 8]));
        let (low, high) = (_mm256_slli_epi32::<31>(choices), _mm256_slli_epi32::<30>(choices));
        Some([_mm256_movemask_ps(cast(low)) as usize, _mm256_movemask_ps(cast(high)) as usize])
    }
}

/// Their offset values, the latest first.
#[derive(Clone, Copy)]
pub(super) struct Repeats(__m128i);

impl Repeats {
    /// As they are at the start of a frame.
    pub(super) fn new() -> Self {
        Self(cast([1, 4, 8, 0].map(|offset| offset + REPEATS)))
    }

    /// As [`Self::resolve`], a sequence at a time.
    pub(super) fn resolve_singly(self, literal_lens: &[u32], values: &mut [u32]) -> Self {
        let mut latest: [u32; 4] = cast(self.0);
        for (value, &literal_len) in values.iter_mut().zip(literal_lens) {
            // Without literals the latest offset would only lengthen the last match, so the choices move up by one.
            let new = if *value > REPEATS { *value } else { latest[0].wrapping_sub(1) };
            latest = moved_on(latest, value.wrapping_sub(literal_len.min(1)) as usize, new);
            *value = latest[0];
        }
        Self(cast(latest))
    }

    /// Replaces each value that names one of the latest offsets by that one's value.
    #[inline(always)]
    pub(super) fn resolve(self, tier: Avx2, literal_lens: &[u32], values: &mut [u32]) -> Self {
        let mut latest = self.0;
        let (groups, lens) = (values.as_chunks_mut::<8>().0, literal_lens.as_chunks::<8>().0);
        let mut done = 0;
        for (group, lens) in groups.iter_mut().zip(lens) {
            let Some([low, high]) = choices(tier, *lens, *group) else { break };
            let indices = [low & 15 | (high & 15) << 4, low >> 4 | high & 0xf0];
            for (four, index) in group.as_chunks_mut::<4>().0.iter_mut().zip(indices) {
                let ([offsets, next], values) = (&PICKS[index % 256], cast(*four));
                (*four, latest) = (cast(offsets.apply(tier, values, latest)), next.apply(tier, values, latest));
            }
            done += 8;
        }
        Self(latest).resolve_singly(&literal_lens[done..], &mut values[done..])
    }
}
