//! Memory for strings that no page holds whole. A block never moves, so slots may point into it.

use crate::column::{Chunk, DecodeError, Result};

const BLOCK: usize = 256 << 10;

/// Bytes after each reservation that a vector store may overwrite.
pub(super) const SLACK: usize = 32;

pub(super) struct Arena {
    blocks: Vec<Vec<u8>>,
    /// The block being filled, and how far.
    current: usize,
    used: usize,
    /// Shared prefixes let a small page stand for any amount of text, so this limits it.
    budget: usize,
    /// The buffer number of the first block: after the dictionary's and the pages'.
    first_buffer: usize,
}

impl Arena {
    pub(super) fn new(chunk: &Chunk<'_>) -> Self {
        let bytes = chunk.pages.iter().fold(0_usize, |bytes, page| bytes.saturating_add(page.values.len()));
        let budget = bytes.saturating_mul(64).saturating_add(64 << 20);
        Self { blocks: Vec::new(), current: 0, used: 0, budget, first_buffer: 1 + chunk.pages.len() }
    }

    pub(super) fn clear(&mut self) {
        (self.current, self.used) = (0, 0);
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = &[u8]> {
        self.blocks.iter().map(Vec::as_slice)
    }

    /// `len` bytes and [`SLACK`], with their block's buffer number and their offset in it.
    pub(super) fn reserve(&mut self, len: usize) -> Result<((usize, usize), &mut [u8])> {
        // A slot or a view has 31 bits for a length or an offset.
        let needed = Some(len.saturating_add(SLACK)).filter(|&needed| needed < 1 << 31).ok_or(DecodeError::TooLarge)?;
        while self.blocks.get(self.current).is_some_and(|block| block.len() - self.used < needed) {
            (self.current, self.used) = (self.current + 1, 0);
        }
        if self.current == self.blocks.len() {
            self.budget = self.budget.checked_sub(needed.max(BLOCK)).ok_or(DecodeError::TooLarge)?;
            self.blocks.push(vec![0; needed.max(BLOCK)]);
        }
        let start = self.used;
        self.used += len;
        Ok(((self.first_buffer + self.current, start), &mut self.blocks[self.current][start..start + needed]))
    }

    /// The block of this buffer number.
    pub(super) fn block(&self, buffer: usize) -> &[u8] {
        &self.blocks[buffer - self.first_buffer]
    }
}
