//! A line as four 128-bit vectors.

use super::{Line, Steps};
use crate::isa::Wide;
use bytemuck::cast;
use wide::{u32x4, u64x2};

impl Steps for Wide {
    #[inline(always)]
    fn equal(self, line: &[u64; 8], masks: &[u64; 8], tag: u64) -> u32 {
        let slots: [u64x2; 4] = cast(*line);
        let masks: [u64x2; 4] = cast(*masks);
        let mut places = 0;
        for index in 0..4 {
            let differing = (slots[index] ^ u64x2::splat(tag)) & masks[index];
            places |= differing.simd_eq(u64x2::splat(0)).to_bitmask() << (2 * index);
        }
        places
    }

    #[inline(always)]
    fn offers(self, line: &Line, tag: u32, limit: u32) -> u32 {
        let words: [u32x4; 4] = cast(*line);
        let tags = u32x4::splat(tag);
        let mut places = 0;
        let last = tags & u32x4::from_array([!0, !0, !0, 0]) | u32x4::from_array([0, 0, 0, limit]);
        for (index, tags) in [tags, tags, tags, last].into_iter().enumerate() {
            places |= (words[index] & u32x4::splat(limit.wrapping_neg())).simd_eq(tags).to_bitmask() << (4 * index);
        }
        places
    }
}
