//! A line as one vector.

use super::{Compare, Line};
use crate::isa::Avx512;
use bytemuck::cast;
use std::arch::x86_64::*;

macro_rules! compare {
    ($slot:ty, $none_set:ident) => {
        impl Compare<$slot> for Avx512 {
            #[inline(always)]
            fn equal(self, line: &Line, masks: &Line, tag: $slot) -> u32 {
                let tags = cast([tag; 64 / size_of::<$slot>()]);
                // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
                unsafe { $none_set(_mm512_xor_si512(cast(*line), tags), cast(*masks)).into() }
            }
        }
    };
}
compare!(u32, _mm512_testn_epi32_mask);
compare!(u64, _mm512_testn_epi64_mask);
