//! Level counting: how many rows of a window are present, that is, at the maximum level or above.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod packed;
mod portable;
pub(crate) mod scalar;

use crate::column::Result;
use crate::isa::{self, Tier, Variant, variant};

/// The variants.
pub static VARIANTS: &[Variant<LevelCounter>] = &[
    variant!(
        "scalar",
        Scalar,
        LevelCounter::Bytes(scalar::count),
        "a plain loop over Impala's byte cache, as the compiler vectorises it"
    ),
    variant!("bytes-wide", Scalar, LevelCounter::Bytes(count::<isa::Wide>), "16 byte levels a step"),
    variant!("bytes-avx2", Avx2, LevelCounter::Bytes(count::<isa::Avx2>), "32 byte levels a step"),
    variant!("bytes-avx512", Avx512, LevelCounter::Bytes(count::<isa::Avx512>), "64 byte levels a step"),
    variant!(
        "packed-wide",
        Scalar,
        LevelCounter::Packed(packed::count::<isa::Wide>),
        "counts bits without a popcount instruction"
    ),
    variant!("packed-avx2", Avx2, LevelCounter::Packed(packed::count::<isa::Avx2>), "counts bits with POPCNT"),
    variant!(
        "packed-avx512",
        Avx512,
        LevelCounter::Packed(packed::count::<isa::Avx512>),
        "counts bits with vector popcount"
    ),
];

/// One way to count.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum LevelCounter {
    /// From `(levels, max_level)`, a byte per level.
    Bytes(fn(&[u8], u8) -> usize),
    /// From `(packed, rows, max_level)`, packed at the bit length of `max_level`. Padding is ignored.
    Packed(fn(&[u8], usize, u8) -> Result<usize>),
}

trait Count: Tier {
    fn count_blocks(self, blocks: &[[u8; 64]], max_level: u8) -> usize;
}

fn count<T: Count>(levels: &[u8], max_level: u8) -> usize {
    let tier = T::get();
    let (blocks, tail) = levels.as_chunks();
    tier.enter(
        #[inline(always)]
        || tier.count_blocks(blocks, max_level),
    ) + scalar::count(tail, max_level)
}
