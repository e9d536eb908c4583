//! A line as four 128-bit vectors.

use super::{Compare, Line};
use crate::isa::Wide;
use wide::{u32x4, u64x2};

macro_rules! compare {
    ($slot:ty, $vector:ty) => {
        impl Compare<$slot> for Wide {
            #[inline(always)]
            fn equal(self, line: &Line, mask: $slot, tag: $slot) -> u32 {
                let (mask, tag, mut places) = (<$vector>::splat(mask), <$vector>::splat(tag), 0);
                for (index, slots) in bytemuck::cast::<Line, [$vector; 4]>(*line).into_iter().enumerate() {
                    places |= (slots & mask).simd_eq(tag).to_bitmask() << (index * 16 / size_of::<$slot>());
                }
                places
            }
        }
    };
}
compare!(u32, u32x4);
compare!(u64, u64x2);
