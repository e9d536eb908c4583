//! Counts in byte lanes, because SSE2 has no popcount for a comparison's mask.

use super::Count;
use crate::isa::Wide;
use wide::u8x16;

impl Count for Wide {
    fn count_blocks(self, blocks: &[[u8; 64]], max_level: u8) -> usize {
        let threshold = u8x16::splat(max_level);
        let mut total = 0;
        // A block adds at most 4 to a lane, which holds 255.
        for blocks in blocks.chunks(63) {
            let mut lanes = u8x16::splat(0);
            for levels in blocks.as_flattened().as_chunks().0 {
                let levels = u8x16::from_array(*levels);
                lanes -= levels.max(threshold).simd_eq(levels);
            }
            total += usize::from(lanes.to_array().map(u16::from).iter().sum::<u16>());
        }
        total
    }
}
