//! An index stays a byte until it is looked up, so each step takes 32 rows with shuffles that keep to
//! their half of the vector. Those cost a fraction of a permute of eight words.

use super::{Shuffles, SmallDictionary, WIDEST};
use crate::bit_unpack::to_bytes::{STEP, unpack};
use crate::column::{Bitmap, DecodeError, Hybrid, Result, WINDOW};
use crate::dictionary::indices::Indices;
use crate::isa::{Avx2, Tier};
use bytemuck::{cast, pod_read_unaligned};
use std::arch::x86_64::*;

impl Shuffles for Avx2 {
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
        self.enter(
            #[inline(always)]
            || {
                let indices = checked_indices(self, dictionary, (buffer, stream), count)?;
                if count == out.len() {
                    look_up_all(self, dictionary, indices, out);
                    return Ok(true);
                }
                // In one pass with the lookup, a step is too long a chain for the CPU to overlap many.
                let mut expanded = [[0; STEP]; WINDOW / STEP];
                let mut next = 0;
                for (expanded, &mask) in expanded.iter_mut().zip(bytemuck::cast_slice(present.words())) {
                    *expanded = expand(self, mask, indices[next..].first_chunk().expect("indices have slack"));
                    next += mask.count_ones() as usize;
                }
                look_up_all(self, dictionary, expanded.as_flattened(), out);
                Ok(true)
            },
        )
    }
}

/// The next `count` indices as bytes, each with an entry in the dictionary, and then slack.
#[inline(always)]
pub(super) fn checked_indices<'b>(
    tier: Avx2,
    dictionary: &SmallDictionary,
    (buffer, stream): (&'b mut Indices, &mut Hybrid<'_>),
    count: usize,
) -> Result<&'b [u8]> {
    let indices = buffer.decode_as::<u8, STEP>(
        stream,
        count,
        #[inline(always)]
        |packed, width, out| unpack(tier, packed, width, out),
    )?;
    // A dictionary that is full for its width has an entry for any index.
    if dictionary.len < 1 << stream.width
        && usize::from(indices[..count].iter().copied().fold(0, u8::max)) >= dictionary.len
    {
        return Err(DecodeError::BadIndex);
    }
    Ok(indices)
}

/// Moves the next of `dense` to each set bit's place. A row's source is the number of present rows before it in
/// its half, which is a running sum of the bits, moved on by one row:
///
/// ```text
/// present   1 1 0 1 0 0 1 …
/// moved     0 1 1 0 1 0 0 …
/// summed    0 1 2 2 3 3 3 …
/// ```
#[inline(always)]
fn expand(_tier: Avx2, present: u32, dense: &[u8; STEP]) -> [u8; STEP] {
    const ONES: u64 = 0x0101_0101_0101_0101;
    const BIT_OF_BYTE: u64 = 0x8040_2010_0804_0201;
    /// A shuffle gives zero where its source has the top bit set.
    const ZEROS: u64 = 0x80 * ONES;
    let upper = &dense[(present as u16).count_ones() as usize..][..16];
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    unsafe {
        let halves = _mm256_set_m128i(pod_read_unaligned(upper), pod_read_unaligned(&dense[..16]));
        let moved = _mm256_slli_epi16::<1>(_mm256_set1_epi32(present as i32));
        let bytes = _mm256_shuffle_epi8(moved, cast([0, ONES, 2 * ONES, 3 * ONES]));
        let mut sums = _mm256_min_epu8(_mm256_and_si256(bytes, cast([BIT_OF_BYTE; 4])), cast([ONES; 4]));
        sums = _mm256_add_epi8(sums, _mm256_slli_epi64::<8>(sums));
        sums = _mm256_add_epi8(sums, _mm256_slli_epi64::<16>(sums));
        sums = _mm256_add_epi8(sums, _mm256_slli_epi64::<32>(sums));
        // Those sums stop at eight rows, so the upper eight of each half add the last sum of the lower.
        sums = _mm256_add_epi8(sums, _mm256_shuffle_epi8(sums, cast([ZEROS, 7 * ONES, ZEROS, 7 * ONES])));
        cast(_mm256_shuffle_epi8(halves, sums))
    }
}

/// `indices` reaches to the end of the last step.
#[inline(always)]
fn look_up_all(tier: Avx2, dictionary: &SmallDictionary, indices: &[u8], out: &mut [u32]) {
    let [a, b, c, d] = dictionary.planes;
    let planes = cast([a, a, b, b, c, c, d, d]);
    let indices = indices.as_chunks::<STEP>().0;
    let (steps, tail) = out.as_chunks_mut();
    for (out, &indices) in steps.iter_mut().zip(indices) {
        *out = look_up(tier, planes, cast(indices));
    }
    if !tail.is_empty() {
        tail.copy_from_slice(&look_up(tier, planes, cast(indices[steps.len()]))[..tail.len()]);
    }
}

/// A shuffle of each plane gives one byte of every row's entry, and two rounds of interleaving join them.
#[inline(always)]
fn look_up(_tier: Avx2, [a, b, c, d]: [__m256i; 4], indices: __m256i) -> [u32; STEP] {
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    cast(unsafe {
        // An output vector gets four rows from each half, so groups of four are dealt to the halves in turn.
        let dealt = _mm256_permutevar8x32_epi32(indices, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
        let a = _mm256_shuffle_epi8(a, dealt);
        let b = _mm256_shuffle_epi8(b, dealt);
        let c = _mm256_shuffle_epi8(c, dealt);
        let d = _mm256_shuffle_epi8(d, dealt);
        let first_ab = _mm256_unpacklo_epi8(a, b);
        let first_cd = _mm256_unpacklo_epi8(c, d);
        let last_ab = _mm256_unpackhi_epi8(a, b);
        let last_cd = _mm256_unpackhi_epi8(c, d);
        [
            _mm256_unpacklo_epi16(first_ab, first_cd),
            _mm256_unpackhi_epi16(first_ab, first_cd),
            _mm256_unpacklo_epi16(last_ab, last_cd),
            _mm256_unpackhi_epi16(last_ab, last_cd),
        ]
    })
}
