//! Zstandard (RFC 8878), as Parquet pages hold it.
//!
//! A frame is a row of blocks of up to 128 KiB. A block has *literals*, which are Huffman-coded bytes, and *sequences*,
//! each of which says: take so many literals, then copy so many bytes from so far back. Decoding either is a chain in
//! which each step waits for the last. These decoders fill the waits with the steps of another block, of the same page
//! or of the next.
//!
//! They *decline* what they do not speed up: damaged frames, several frames in one page, dictionaries and checksums. The
//! caller then hands the pages to libzstd, which so has the last word on what is valid.
//!
//! ```
//! use lanebench_kernels::zstd::{self, Page};
//!
//! // A frame of six bytes, whose one block repeats `a`.
//! let (frame, mut out) = ([0x28, 0xb5, 0x2f, 0xfd, 0x20, 6, 0x33, 0, 0, b'a'], [0; 6]);
//! if let Some(decompress) = zstd::VARIANTS[0].kernel() {
//!     assert!(decompress(&mut [Page { frame: &frame, out: &mut out }]).is_some());
//!     assert_eq!(&out, b"aaaaaa");
//! }
//! ```
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

mod bits;
mod codes;
#[cfg(target_arch = "x86_64")]
mod copies;
#[cfg(target_arch = "x86_64")]
mod decoder;
#[cfg(target_arch = "x86_64")]
mod execute;
mod frame;
mod fse;
mod huffman;
mod literals;
#[cfg(target_arch = "x86_64")]
mod repeats;
#[cfg(target_arch = "x86_64")]
mod sequences;
#[cfg(target_arch = "x86_64")]
mod states;

use crate::isa::{Variant, variant};
use frame::{Block, Frame, Literals};

/// A compressed page, and room for exactly its bytes.
pub struct Page<'a> {
    /// The stored bytes.
    pub frame: &'a [u8],
    /// Unspecified if the pages are declined.
    pub out: &'a mut [u8],
}

/// Fills every page's `out`, or declines them all with `None`.
pub type Decompress = fn(&mut [Page<'_>]) -> Option<()>;

/// The variants.
pub static VARIANTS: &[Variant<Decompress>] = &[
    variant!(
        "one-block",
        Avx2,
        decoder::decompress::<1, { decoder::ALL }>,
        "decodes a block's sequences without branches, then executes them"
    ),
    variant!(
        "avx2",
        Avx2,
        decoder::decompress::<2, { decoder::ALL }>,
        "the same, with two blocks decoded in lock-step"
    ),
];

/// The first two stages by themselves, to see where the time goes. They write no output.
pub static STAGES: &[Variant<Decompress>] = &[
    variant!(
        "literals-4",
        Avx2,
        decoder::decompress::<1, { decoder::LITERALS }>,
        "only decodes the literals, four streams at a time"
    ),
    variant!(
        "literals-8",
        Avx2,
        decoder::decompress::<2, { decoder::LITERALS }>,
        "only decodes the literals, eight streams at a time"
    ),
    variant!(
        "sequences-1",
        Avx2,
        decoder::decompress::<1, { decoder::SEQUENCES }>,
        "only decodes the sequences, one block at a time"
    ),
    variant!(
        "sequences-2",
        Avx2,
        decoder::decompress::<2, { decoder::SEQUENCES }>,
        "only decodes the sequences, two blocks at a time"
    ),
];

/// A page of more bytes than this has two blocks or more, and so gains even when it is decoded alone.
pub const BLOCK_BYTES: usize = frame::MOST_BLOCK_BYTES;

/// The page's `len` bytes where they lie, if it is one raw block. Bit-packed pages often are, and then need no copy.
pub fn as_raw(frame: &[u8], len: usize) -> Option<&[u8]> {
    let mut blocks = Frame::open(frame, len).filter(|_| len < frame.len())?;
    match blocks.next_block()? {
        Block { literals: Literals::Raw(bytes), sequences: None } if blocks.has_ended && bytes.len() == len => {
            Some(&frame[bytes])
        }
        _ => None,
    }
}
