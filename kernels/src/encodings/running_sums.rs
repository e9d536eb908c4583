//! Running sums, the vector step of the DELTA encodings.
//!
//! Adding to each lane the one to its left, then the one two to its left, then four and so on, sums
//! `n` lanes in log₂ `n` steps:
//!
//! ```text
//! a    b      c        d
//! a    a+b    b+c      c+d        after adding the lane one to the left
//! a    a+b    a+b+c    a+b+c+d    after adding the lane two to the left
//! ```

use crate::bit_unpack::Unpack;
use crate::isa;
use bytemuck::cast;
use wide::u32x4;

/// Values in one step. A miniblock has a multiple of them.
pub(super) const UNIT: usize = 32;

pub(crate) trait RunningSums: Unpack {
    /// Each value plus all before it, wrapping.
    fn running_sums(self, values: [u32; UNIT]) -> [u32; UNIT];
}

impl RunningSums for isa::Plain {
    #[inline(always)]
    fn running_sums(self, mut values: [u32; UNIT]) -> [u32; UNIT] {
        for place in 1..UNIT {
            values[place] = values[place].wrapping_add(values[place - 1]);
        }
        values
    }
}

impl RunningSums for isa::Wide {
    #[inline(always)]
    fn running_sums(self, values: [u32; UNIT]) -> [u32; UNIT] {
        let mut vectors: [u32x4; 8] = cast(values);
        let mut before = u32x4::splat(0);
        for lanes in &mut vectors {
            let [a, b, c, _] = lanes.to_array();
            let pairs = *lanes + u32x4::from_array([0, a, b, c]);
            let [a, b, ..] = pairs.to_array();
            *lanes = pairs + u32x4::from_array([0, 0, a, b]) + before;
            before = u32x4::splat(lanes.to_array()[3]);
        }
        cast(vectors)
    }
}

#[cfg(target_arch = "x86_64")]
impl RunningSums for isa::Avx2 {
    #[inline(always)]
    fn running_sums(self, values: [u32; UNIT]) -> [u32; UNIT] {
        use std::arch::x86_64::*;
        let mut vectors: [__m256i; 4] = cast(values);
        // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
        unsafe {
            let mut before = _mm256_setzero_si256();
            for lanes in &mut vectors {
                let pairs = _mm256_add_epi32(*lanes, _mm256_slli_si256::<4>(*lanes));
                let halves = _mm256_add_epi32(pairs, _mm256_slli_si256::<8>(pairs));
                // Shifts stay within each half, so the lower half's total is carried over by itself.
                let totals = _mm256_shuffle_epi32::<0xff>(halves);
                let sums = _mm256_add_epi32(halves, _mm256_permute2x128_si256::<0x08>(totals, totals));
                *lanes = _mm256_add_epi32(sums, before);
                before = _mm256_add_epi32(before, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
            }
        }
        cast(vectors)
    }
}

#[cfg(target_arch = "x86_64")]
impl RunningSums for isa::Avx512 {
    #[inline(always)]
    fn running_sums(self, values: [u32; UNIT]) -> [u32; UNIT] {
        use std::arch::x86_64::*;
        let mut vectors: [__m512i; 2] = cast(values);
        // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
        unsafe {
            let zero = _mm512_setzero_si512();
            for lanes in &mut vectors {
                *lanes = _mm512_add_epi32(*lanes, _mm512_alignr_epi32::<15>(*lanes, zero));
                *lanes = _mm512_add_epi32(*lanes, _mm512_alignr_epi32::<14>(*lanes, zero));
                *lanes = _mm512_add_epi32(*lanes, _mm512_alignr_epi32::<12>(*lanes, zero));
                *lanes = _mm512_add_epi32(*lanes, _mm512_alignr_epi32::<8>(*lanes, zero));
            }
            vectors[1] = _mm512_add_epi32(vectors[1], _mm512_permutexvar_epi32(_mm512_set1_epi32(15), vectors[0]));
        }
        cast(vectors)
    }
}
