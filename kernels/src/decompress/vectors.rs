//! The AVX2 steps that the tables of elements and of values share.

use crate::isa::Avx2;
use bytemuck::{cast, pod_read_unaligned};
use std::arch::x86_64::*;

/// The bytes in a vector.
pub(super) const STEP: usize = 32;

#[inline(always)]
pub(super) fn load(bytes: &[u8], at: usize) -> __m256i {
    pod_read_unaligned(&bytes[at..at + STEP])
}

#[inline(always)]
pub(super) fn splat(byte: u8) -> __m256i {
    cast([byte; STEP])
}

/// For each of 32 places, the byte that lies `distances` after it, which are at most 16.
///
/// A shuffle reaches 16 bytes, so each is sought among its lane's own 16 and among those after them.
#[inline(always)]
pub(super) fn shuffle_far(_tier: Avx2, bytes: &[u8], distances: __m256i) -> __m256i {
    const LANES: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    unsafe {
        let places = _mm256_add_epi8(cast([LANES; 2]), distances);
        // Adding 0x70 sets the top bit of any index but 0 to 15, and for such an index a shuffle gives 0.
        let near = _mm256_shuffle_epi8(load(bytes, 0), _mm256_add_epi8(places, splat(0x70)));
        let later = _mm256_adds_epu8(_mm256_sub_epi8(places, splat(16)), splat(0x70));
        _mm256_or_si256(near, _mm256_shuffle_epi8(load(bytes, 16), later))
    }
}

/// Adds to each size that of what follows, or gives 0 if either has none or the second is out of reach.
#[inline(always)]
pub(super) fn pair_up(tier: Avx2, sizes: &[u8], pair_sizes: &mut [u8]) {
    for (step, both) in pair_sizes.as_chunks_mut::<STEP>().0.iter_mut().enumerate() {
        let sizes = &sizes[step * STEP..][..STEP + 16];
        let first = load(sizes, 0);
        // What has no size looks itself up, and so finds 0.
        let second = shuffle_far(tier, sizes, first);
        // SAFETY: `tier` proves AVX2, and these intrinsics touch no memory.
        *both =
            cast(unsafe { _mm256_andnot_si256(_mm256_cmpeq_epi8(second, splat(0)), _mm256_add_epi8(first, second)) });
    }
}

/// Joins 32 low bytes and 32 high bytes.
#[inline(always)]
pub(super) fn offsets_of(_tier: Avx2, low: __m256i, high: __m256i) -> [u16; STEP] {
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    unsafe {
        let (a, b) = (_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high));
        cast([_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)])
    }
}
