//! A line as two vectors.

use super::{Compare, Line};
use crate::isa::Avx2;
use bytemuck::cast;
use std::arch::x86_64::*;

macro_rules! compare {
    ($slot:ty, $equal:ident, $bits:ident) => {
        impl Compare<$slot> for Avx2 {
            #[inline(always)]
            fn equal(self, line: &Line, masks: &Line, tag: $slot) -> u32 {
                const LANES: usize = 32 / size_of::<$slot>();
                let (slots, masks): ([__m256i; 2], [__m256i; 2]) = (cast(*line), cast(*masks));
                let mut places = 0;
                for half in 0..2 {
                    // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
                    places |= unsafe {
                        let differing =
                            _mm256_and_si256(_mm256_xor_si256(slots[half], cast([tag; LANES])), masks[half]);
                        $bits(cast($equal(differing, _mm256_setzero_si256()))) << (half * LANES)
                    };
                }
                places as u32
            }
        }
    };
}
compare!(u32, _mm256_cmpeq_epi32, _mm256_movemask_ps);
compare!(u64, _mm256_cmpeq_epi64, _mm256_movemask_pd);
