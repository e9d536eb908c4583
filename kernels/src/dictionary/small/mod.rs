//! Dictionaries that fit in registers, as those of flags and status codes do.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use super::indices::Indices;
use crate::column::{Bitmap, Hybrid, Result};
use crate::isa::{Tier, Wide};

/// A byte shuffle chooses among this many bytes.
const MOST_ENTRIES: usize = 16;
/// The bits of an index among that many.
#[cfg(target_arch = "x86_64")]
const WIDEST: usize = MOST_ENTRIES.ilog2() as usize;

/// Entries of four bytes.
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only x86 has a kernel"))]
pub(crate) struct SmallDictionary {
    words: [u32; MOST_ENTRIES],
    /// The words taken apart: plane `p` holds byte `p` of each.
    planes: [[u8; MOST_ENTRIES]; 4],
    len: usize,
}

impl SmallDictionary {
    /// `None` if the entries are too many, or of another size.
    pub(crate) fn new<S: bytemuck::Pod>(entries: impl ExactSizeIterator<Item = S>) -> Option<Self> {
        let mut words = [0_u32; MOST_ENTRIES];
        let len = entries.len();
        if len > MOST_ENTRIES {
            return None;
        }
        for (word, entry) in words.iter_mut().zip(entries) {
            *word = bytemuck::try_cast(entry).ok()?;
        }
        Some(Self::of_words(words, len))
    }

    #[inline(never)]
    fn of_words(words: [u32; MOST_ENTRIES], len: usize) -> Self {
        let planes = std::array::from_fn(|plane| words.map(|word| word.to_ne_bytes()[plane]));
        Self { words, planes, len }
    }
}

pub(crate) trait Shuffles: Tier {
    /// Gives the `count` present rows of `out` their entries, and the others anything. Returns `false`, with
    /// nothing read, if this tier has no such kernel for the stream.
    fn look_up_small(
        self,
        _dictionary: &SmallDictionary,
        _indices: (&mut Indices, &mut Hybrid<'_>),
        _present_and_count: (&Bitmap, usize),
        _out: &mut [u32],
    ) -> Result<bool> {
        Ok(false)
    }
}

impl Shuffles for Wide {}
