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

#[cfg(target_arch = "x86_64")]
mod avx2;
mod element;
mod stretch;
mod stride;
#[cfg(target_arch = "x86_64")]
mod values;
#[cfg(target_arch = "x86_64")]
mod vectors;
mod wide;

use crate::column::{DecodeError, Result};
use crate::isa::{self, Tier, Variant, variant};
use element::Position;
use stretch::{LONGEST, MARGIN, SHORTEST, Tables};

/// `(block, out)`: fills `out`, which must have exactly the block's length. After an error it is unspecified.
pub type Decompress = fn(&[u8], &mut [u8]) -> Result<()>;

/// The variants.
pub static VARIANTS: &[Variant<Decompress>] = &[
    variant!(
        "wide",
        Scalar,
        decompress::<isa::Wide, wide::Singles>,
        "decodes a tag at every byte with vectors, then follows them without branches"
    ),
    variant!(
        "avx2",
        Avx2,
        decompress::<isa::Avx2, avx2::Pairs>,
        "the same, with a byte shuffle to follow two tags at a time"
    ),
    variant!(
        "avx512",
        Avx512,
        decompress::<isa::Avx512, avx2::Pairs>,
        "the same code as avx2, only compiled for AVX-512"
    ),
];

/// The block's bytes where they lie, if it is one literal. Bit-packed pages often are, and then need no copy.
pub fn as_literal(block: &[u8]) -> Option<&[u8]> {
    let (len, first) = element::header(block).ok()?;
    element::literal_at(block, first)
        .filter(|range| range.end == block.len() && range.len() == len)
        .map(|range| &block[range])
}

/// Decodes sorted keys if they come next, and says whether they did. The stretch before may have ended within a key, so
/// it tries again after one element.
#[inline(always)]
fn follow_keys(block: &[u8], out: &mut [u8], position: &mut Position) -> Result<bool> {
    let start = position.read;
    *position = stride::follow(block, out, *position);
    if position.read < block.len() {
        *position = element::decode(block, out, *position)?;
        *position = stride::follow(block, out, *position);
    }
    Ok(position.read > start + SHORTEST)
}

fn decompress<T: Tier, S: Tables>(block: &[u8], out: &mut [u8]) -> Result<()> {
    let (len, first) = element::header(block)?;
    if len != out.len() {
        return Err(DecodeError::BadBlock);
    }
    if let Some(bytes) = as_literal(block) {
        out.copy_from_slice(bytes);
        return Ok(());
    }
    let mut position = Position { read: first, written: 0 };
    T::get().enter(
        #[inline(always)]
        || {
            let (mut tables, mut stretch) = (S::new(), SHORTEST);
            while position.read < block.len() {
                if follow_keys(block, out, &mut position)? {
                    stretch = SHORTEST;
                }
                let fitting = stretch.min((block.len() - position.read).saturating_sub(MARGIN) / SHORTEST * SHORTEST);
                if fitting > 0 && element::literal_at(block, position.read).is_none_or(|bytes| bytes.len() <= SHORTEST)
                {
                    let end = position.read + fitting;
                    position = tables.follow(block, out, position, fitting)?;
                    stretch = if position.read > end + SHORTEST { SHORTEST } else { (2 * stretch).min(LONGEST) };
                }
            }
            if position.written == len { Ok(()) } else { Err(DecodeError::BadBlock) }
        },
    )
}
