//! Snappy's raw format, as Parquet pages hold it.
//!
//! A block is its length, then *elements*: a literal brings bytes of its own, and a copy repeats earlier output.
//!
//! ```
//! use lanebench_kernels::decompress;
//!
//! // Six bytes: the literal `ab`, then a copy of four bytes from two back.
//! let block = [6, 0b0000_0100, b'a', b'b', 0b0000_0001, 2];
//! let mut out = [0; 6];
//! decompress::VARIANTS.iter().rev().find_map(|variant| variant.kernel()).unwrap()(&block, &mut out)?;
//! assert_eq!(&out, b"ababab");
//! # Ok::<(), lanebench_kernels::column::DecodeError>(())
//! ```

mod element;
mod stride;
mod tables;

use crate::column::{DecodeError, Result};
use crate::isa::{self, Tier, Variant, variant};
use element::Position;
use tables::Tables;

/// `(block, out)`: fills `out`, which must have exactly the block's length. After an error it is unspecified.
pub type Decompress = fn(&[u8], &mut [u8]) -> Result<()>;

/// The variants.
pub static VARIANTS: &[Variant<Decompress>] = &[
    variant!(
        "wide",
        Scalar,
        decompress::<isa::Wide>,
        "decodes a tag at every byte with vectors, then follows them without branches"
    ),
    variant!("avx2", Avx2, decompress::<isa::Avx2>, "the same with AVX2"),
    variant!("avx512", Avx512, decompress::<isa::Avx512>, "the same with AVX-512"),
];

/// The block's bytes where they lie, if it is one literal. Bit-packed pages often are, and then need no copy.
pub fn as_literal(block: &[u8]) -> Option<&[u8]> {
    let (len, first) = element::header(block).ok()?;
    element::literal_at(block, first)
        .filter(|range| range.end == block.len() && range.len() == len)
        .map(|range| &block[range])
}

fn decompress<T: Tier>(block: &[u8], out: &mut [u8]) -> Result<()> {
    let (len, first) = element::header(block)?;
    if len != out.len() {
        return Err(DecodeError::BadBlock);
    }
    let mut position = Position { read: first, written: 0 };
    let mut tables = Tables::new();
    T::get().enter(
        #[inline(always)]
        || {
            while position.read < block.len() {
                position = stride::follow(block, out, position);
                position = tables.follow(block, out, position)?;
            }
            if position.written == len { Ok(()) } else { Err(DecodeError::BadBlock) }
        },
    )
}
