//! Level decoding: the next rows of a [`Hybrid`] stream, as bytes or as a [`Bitmap`].
//!
//! Too few levels is an error, and surplus is ignored. A level above the maximum counts as present,
//! as in Impala.

pub(crate) mod bitmap;
pub(crate) mod byte_cache;
mod pairs;
pub(crate) mod widened;

use crate::column::{Bitmap, Hybrid, Result};
use crate::isa::{self, Variant, variant};

/// The variants.
pub static VARIANTS: &[Variant<LevelDecoder>] = &[
    variant!("scalar", Scalar, LevelDecoder::Bytes(byte_cache::fill), "Impala's byte cache, filled run by run"),
    variant!(
        "bytes-wide",
        Scalar,
        LevelDecoder::Bytes(widened::fill::<isa::Wide>),
        "to a bitmap, then widened to bytes"
    ),
    variant!(
        "bytes-avx2",
        Avx2,
        LevelDecoder::Bytes(widened::fill::<isa::Avx2>),
        "the same, widened by a byte shuffle"
    ),
    variant!(
        "bytes-avx512",
        Avx512,
        LevelDecoder::Bytes(widened::fill::<isa::Avx512>),
        "the same, widened by a masked move"
    ),
    variant!(
        "bitmap-wide",
        Scalar,
        LevelDecoder::Bitmap(bitmap::fill::<isa::Wide>),
        "starts from all ones and clears the NULLs, two runs a step"
    ),
    variant!("bitmap-avx2", Avx2, LevelDecoder::Bitmap(bitmap::fill::<isa::Avx2>), "the same, with BMI2 shifts"),
    variant!(
        "bitmap-avx512",
        Avx512,
        LevelDecoder::Bitmap(bitmap::fill::<isa::Avx512>),
        "the same, with AVX-512 for levels above one bit"
    ),
];

/// One way to decode.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum LevelDecoder {
    /// `(stream, out)`: fills `out` with a byte per level.
    Bytes(fn(&mut Hybrid<'_>, &mut [u8]) -> Result<()>),
    /// `(stream, max_level, rows, out)`: at most a window of rows.
    Bitmap(fn(&mut Hybrid<'_>, u8, usize, &mut Bitmap) -> Result<()>),
}
