//! One instruction moves 64 indices to their rows, and one permute looks up 16 of them.

use super::avx2::checked_indices;
use super::{Shuffles, SmallDictionary, WIDEST};
use crate::column::{Bitmap, Hybrid, Result};
use crate::dictionary::indices::Indices;
use crate::isa::{Avx512, Tier};
use bytemuck::cast;
use std::arch::x86_64::*;

/// Rows in a step: a word of the bitmap.
const STEP: usize = 64;

impl Shuffles for Avx512 {
    #[inline(never)]
    fn look_up_small(
        self,
        dictionary: &SmallDictionary,
        (buffer, stream): (&mut Indices, &mut Hybrid<'_>),
        (present, count): (&Bitmap, usize),
        out: &mut [u32],
    ) -> Result<bool> {
        if stream.width > WIDEST {
            return Ok(false);
        }
        // Without NULLs the stores are the limit, and narrower ones were faster.
        if count == out.len() {
            return self.avx2().look_up_small(dictionary, (buffer, stream), (present, count), out);
        }
        self.enter(
            #[inline(always)]
            || {
                let mut indices = checked_indices(self.avx2(), dictionary, (buffer, stream), count)?;
                let entries = cast(dictionary.words);
                let (steps, tail) = out.as_chunks_mut();
                for (out, &bits) in steps.iter_mut().zip(present.words()) {
                    *out = look_up(self, entries, bits, indices);
                    indices = &indices[bits.count_ones() as usize..];
                }
                if let Some(&bits) = present.words().get(steps.len()) {
                    tail.copy_from_slice(&look_up(self, entries, bits, indices)[..tail.len()]);
                }
                Ok(true)
            },
        )
    }
}

/// Gives each set bit's row the entry of the next index. A permute of words reads only the lowest bits of each
/// word. So the rows are dealt four to a word, and a shift brings the next sixteen down:
///
/// ```text
/// word         0             1             …
/// dealt        48 32 16 0    49 33 17 1    …
/// shifted       . 48 32 16    . 49 33 17   …
/// ```
#[inline(always)]
fn look_up(_tier: Avx512, entries: __m512i, present: u64, indices: &[u8]) -> [u32; STEP] {
    let rows: [u8; STEP] = std::array::from_fn(|byte| (byte % 4 * 16 + byte / 4) as u8);
    let dense: [u8; STEP] = *indices.first_chunk().expect("indices have slack");
    // SAFETY: `_tier` proves AVX-512 F, VBMI and VBMI2, and these intrinsics touch no memory.
    cast(unsafe {
        let dealt = _mm512_permutexvar_epi8(cast(rows), _mm512_maskz_expand_epi8(present, cast(dense)));
        [
            _mm512_permutexvar_epi32(dealt, entries),
            _mm512_permutexvar_epi32(_mm512_srli_epi32::<8>(dealt), entries),
            _mm512_permutexvar_epi32(_mm512_srli_epi32::<16>(dealt), entries),
            _mm512_permutexvar_epi32(_mm512_srli_epi32::<24>(dealt), entries),
        ]
    })
}
