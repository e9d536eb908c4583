//! From an array for each column to neighbouring slots of tuples, a vector at a time.
//!
//! Each 16-byte lane of a vector takes four rows of one column. Interleaving twice turns four such
//! vectors into four rows, and no value ever leaves its lane:
//!
//! ```text
//! a0 a1 a2 a3 | e0 e1 e2 e3        a0 b0 c0 d0 | e0 f0 g0 h0
//! b0 b1 b2 b3 | f0 f1 f2 f3   to   a1 b1 c1 d1 | e1 f1 g1 h1
//! c0 c1 c2 c3 | g0 g1 g2 g3        a2 b2 c2 d2 | e2 f2 g2 h2
//! d0 d1 d2 d3 | h0 h1 h2 h3        a3 b3 c3 d3 | e3 f3 g3 h3
//! ```
//!
//! Slots of 8 bytes go two to a lane, and need one round.

use crate::column::Strided;
use crate::column::value::Unaligned;
use crate::isa::{self, Tier};
use bytemuck::{Pod, cast};
use wide::{u32x4, u64x2};

const LANE: usize = 16;
/// The most columns in one [`Store`].
pub(crate) const MOST_COLUMNS: usize = 16;

/// Tuples, their width, and where in each the first slot starts.
pub(crate) type Target<'t> = (&'t mut [u8], usize, usize);

/// Gives each whole tuple of the target its slots from the arrays.
pub(crate) type Store = fn(&[&[u8]; MOST_COLUMNS], Target<'_>);

pub(crate) trait Transpose: Tier {
    type Vector: Pod;
    /// The tier with half the lanes, or this one if it has only one.
    type Narrower: Transpose;

    fn of_lanes(self, lane: impl Fn(usize) -> [u8; LANE]) -> Self::Vector;

    /// Within each lane, the lower halves of the two interleaved by `SIZE` bytes, and then the upper halves.
    fn zip<const SIZE: usize>(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
}

/// The widest store for at most `columns` neighbouring slots of `size` bytes, and how many it takes.
pub(crate) fn widest<T: Transpose>(size: usize, columns: usize) -> (Store, usize) {
    let bytes = size_of::<T::Vector>();
    match size {
        4 if 4 * columns >= bytes => (transpose::<T, 4>, bytes / 4),
        8 if 8 * columns >= bytes => (transpose::<T, 8>, bytes / 8),
        _ if bytes > LANE => widest::<T::Narrower>(size, columns),
        1 => (copy_first::<1>, 1),
        4 => (copy_first::<4>, 1),
        8 => (copy_first::<8>, 1),
        12 if columns >= 4 => (copy_strings::<4>, 4),
        12 if columns >= 2 => (copy_strings::<2>, 2),
        12 => (copy_first::<12>, 1),
        _ => (copy_first::<16>, 1),
    }
}

#[inline(always)]
fn copy<const SIZE: usize>(array: &[u8], (tuples, width, offset): Target<'_>) {
    Strided::<[u8; SIZE]>::in_tuples(tuples, width, offset).copy_from(array.as_chunks().0, |slot| slot);
}

fn copy_first<const SIZE: usize>(arrays: &[&[u8]; MOST_COLUMNS], target: Target<'_>) {
    copy::<SIZE>(arrays[0], target);
}

/// Slots of 12 bytes, tuple by tuple, since neighbouring stores leave the core together. Each but the last is moved with
/// the four bytes after it, which the next one overwrites. The arrays must have those bytes after their last row.
fn copy_strings<const COLUMNS: usize>(arrays: &[&[u8]; MOST_COLUMNS], (tuples, width, offset): Target<'_>) {
    let len = tuples.len() / width * 12 + 4;
    let arrays: [&[u8]; COLUMNS] = std::array::from_fn(|column| &arrays[column][..len]);
    for (row, tuple) in tuples.chunks_exact_mut(width).enumerate() {
        let slots = &mut tuple[offset..offset + 12 * COLUMNS];
        for (column, array) in arrays.iter().enumerate() {
            let size = if column + 1 < COLUMNS { LANE } else { 12 };
            slots[12 * column..][..size].copy_from_slice(&array[12 * row..12 * row + LANE][..size]);
        }
    }
}

/// Lane by lane, a step's rows of `column` and of the same column in each further group.
#[inline(always)]
fn load<T: Transpose, const SIZE: usize>(
    tier: T,
    arrays: &[&[[u8; LANE]]; MOST_COLUMNS],
    column: usize,
    step: usize,
) -> T::Vector {
    tier.of_lanes(
        #[inline(always)]
        |lane| arrays[lane * (LANE / SIZE) + column][step],
    )
}

fn transpose<T: Transpose, const SIZE: usize>(arrays: &[&[u8]; MOST_COLUMNS], (tuples, width, offset): Target<'_>) {
    let tier = T::get();
    let per_lane = LANE / SIZE;
    let columns = size_of::<T::Vector>() / SIZE;
    let steps = tuples.len() / width / per_lane;
    tier.enter(
        #[inline(always)]
        || {
            // Cut to one length, the arrays need no check in the loop.
            let mut lanes: [&[[u8; LANE]]; MOST_COLUMNS] = [&[]; _];
            (0..size_of::<T::Vector>() / SIZE)
                .for_each(|column| lanes[column] = &arrays[column].as_chunks().0[..steps]);
            let mut slots = Strided::<Unaligned<T::Vector>>::in_tuples(tuples, width, offset);
            for step in 0..steps {
                let [a, b] = [load::<T, SIZE>(tier, &lanes, 0, step), load::<T, SIZE>(tier, &lanes, 1, step)];
                let mut rows = slots.slice(step * (LANE / SIZE)..(step + 1) * (LANE / SIZE));
                if SIZE == 8 {
                    rows.copy_from(&tier.zip::<8>(a, b), Unaligned);
                } else {
                    let [c, d] = [load::<T, SIZE>(tier, &lanes, 2, step), load::<T, SIZE>(tier, &lanes, 3, step)];
                    let [ac01, ac23] = tier.zip::<4>(a, c);
                    let [bd01, bd23] = tier.zip::<4>(b, d);
                    rows.copy_from([tier.zip::<4>(ac01, bd01), tier.zip::<4>(ac23, bd23)].as_flattened(), Unaligned);
                }
            }
        },
    );
    let done = steps * per_lane;
    let rest = &mut tuples[steps * per_lane * width..];
    for (column, array) in arrays.iter().enumerate().take(if rest.len() < width { 0 } else { columns }) {
        copy::<SIZE>(&array[done * SIZE..], (rest, width, offset + column * SIZE));
    }
}

impl Transpose for isa::Wide {
    type Vector = u32x4;
    type Narrower = Self;

    #[inline(always)]
    fn of_lanes(self, lane: impl Fn(usize) -> [u8; LANE]) -> u32x4 {
        cast(lane(0))
    }

    #[inline(always)]
    fn zip<const SIZE: usize>(self, a: u32x4, b: u32x4) -> [u32x4; 2] {
        let [wide_a, wide_b]: [u64x2; 2] = cast([a, b]);
        if SIZE == 4 {
            [a.interleave_low(b), a.interleave_high(b)]
        } else {
            cast([wide_a.interleave_low(wide_b), wide_a.interleave_high(wide_b)])
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;
    use std::arch::x86_64::*;

    impl Transpose for isa::Avx2 {
        type Vector = __m256i;
        type Narrower = isa::Wide;

        #[inline(always)]
        fn of_lanes(self, lane: impl Fn(usize) -> [u8; LANE]) -> __m256i {
            // SAFETY: `self` proves AVX2, and this intrinsic touches no memory.
            unsafe { _mm256_set_m128i(cast(lane(1)), cast(lane(0))) }
        }

        #[inline(always)]
        fn zip<const SIZE: usize>(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            unsafe {
                if SIZE == 4 {
                    [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)]
                } else {
                    [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)]
                }
            }
        }
    }

    impl Transpose for isa::Avx512 {
        type Vector = __m512i;
        type Narrower = isa::Avx2;

        #[inline(always)]
        fn of_lanes(self, lane: impl Fn(usize) -> [u8; LANE]) -> __m512i {
            let low = self.avx2().of_lanes(&lane);
            let high = self.avx2().of_lanes(|index| lane(2 + index));
            // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
            unsafe { _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high) }
        }

        #[inline(always)]
        fn zip<const SIZE: usize>(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
            // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
            unsafe {
                if SIZE == 4 {
                    [_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)]
                } else {
                    [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)]
                }
            }
        }
    }
}
