//! A line as four 128-bit vectors.

use super::{Compare, Line};
use crate::isa::Wide;
use wide::{u32x4, u64x2};

macro_rules! compare {
    ($slot:ty, $vector:ty) => {
        impl Compare<$slot> for Wide {
            #[inline(always)]
            fn equal(self, line: &Line, masks: &Line, tag: $slot) -> u32 {
                let ([slots, masks], mut places) = ([*line, *masks].map(bytemuck::cast::<Line, [$vector; 4]>), 0);
                for index in 0..4 {
                    let differing = (slots[index] ^ <$vector>::splat(tag)) & masks[index];
                    places |= differing.simd_eq(<$vector>::splat(0)).to_bitmask() << (index * 16 / size_of::<$slot>());
                }
                places
            }
        }
    };
}
compare!(u32, u32x4);
compare!(u64, u64x2);
