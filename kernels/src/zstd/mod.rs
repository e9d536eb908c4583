//! Zstandard (RFC 8878), as Parquet pages hold it.
//!
//! A frame is a row of blocks of up to 128 KiB. A block has *literals*, which are Huffman-coded bytes, and *sequences*,
//! each of which says: take so many literals, then copy so many bytes from so far back. Decoding either is a chain in
//! which each step waits for the last. These decoders fill the waits with the steps of another block, of the same page
//! or of the next.
//!
//! They *decline* what they do not speed up: damaged frames, several frames in one page, dictionaries and checksums. The
//! caller then hands the pages to libzstd, which so has the last word on what is valid. [`gains`] says which pages are
//! worth offering.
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
mod blocks;
#[cfg(target_arch = "x86_64")]
mod choice;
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
#[cfg(target_arch = "x86_64")]
mod literals;
#[cfg(target_arch = "x86_64")]
mod registers;
#[cfg(target_arch = "x86_64")]
mod repeats;
#[cfg(target_arch = "x86_64")]
mod rounds;
#[cfg(target_arch = "x86_64")]
mod sequences;
#[cfg(target_arch = "x86_64")]
mod staged;
pub mod stages;
#[cfg(target_arch = "x86_64")]
mod states;
#[cfg(target_arch = "x86_64")]
mod ways;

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
        |pages| decoder::decompress(blocks::Pace::OneBlock, pages),
        "decodes a block's sequences without branches, then executes them"
    ),
    variant!(
        "avx2",
        Avx2,
        |pages| decoder::decompress(blocks::Pace::TwoBlocks, pages),
        "the same, with two blocks decoded in lock-step"
    ),
];

/// No copy goes further than this past a sequence's literals, or past its output.
const SLACK: usize = 64;

/// The most that a block decompresses to.
pub const BLOCK_BYTES: usize = frame::MOST_BLOCK_BYTES;

/// A frame, and the length of its page.
pub type Stored<'a> = (&'a [u8], usize);

/// Whether a page of so many bytes may gain from being decoded beside another. A long one has blocks enough, and two
/// would only crowd the cache.
pub fn wants_partner(len: usize) -> bool {
    len < 4 * BLOCK_BYTES
}

/// Whether these pages, one or two, are likely to be decoded faster in one call here than by libzstd.
///
/// They are if their first blocks have many sequences, or if both lanes would have many literals. On raw blocks and on
/// short pages, setting up costs more than the loops save.
pub fn gains(pages: &[Stored<'_>]) -> bool {
    const MANY_SEQUENCES: usize = 1500;
    const MANY_LITERALS: usize = 2000;
    let load = |&(frame, len): &Stored<'_>| Frame::open(frame, len).and_then(Frame::first_load);
    let loads = match pages {
        [first, second] if wants_partner(first.1.max(second.1)) => [load(first), load(second)],
        [page] if page.1 >= BLOCK_BYTES * 3 / 2 => [load(page); 2],
        [page] => [load(page), Some([0; 2])],
        _ => [None; 2],
    };
    let [Some([literals, sequences]), Some([other_literals, other_sequences])] = loads else { return false };
    sequences + other_sequences >= MANY_SEQUENCES
        || literals.min(other_literals) >= MANY_LITERALS.max(literals.max(other_literals) / 4)
}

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
