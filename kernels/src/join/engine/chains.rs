//! Duplicates as a linked list, as DuckDB keeps them.

use super::row::{BuildRows, Row};
use crate::join::Config;
use crate::key::Key;
use crate::memory::{Array, Block};

/// For each build row, the next with the same key. Empty until a key repeats.
pub struct Chains {
    next: Array<u32>,
    allocate: fn(usize) -> Block,
}

/// Row 0 comes first among its duplicates, so it is nobody's next.
const END: u32 = 0;

impl Chains {
    /// No row has a duplicate yet.
    pub fn new(config: &Config) -> Self {
        Self { next: Array::default(), allocate: config.allocate }
    }

    /// Links row `duplicate` after `first`, the earliest row with its key.
    #[inline]
    pub fn link<'a, K: Key<'a>>(&mut self, rows: &BuildRows<'a, K>, first: Row<'a, K>, duplicate: u32) {
        if self.is_empty() {
            self.next = Array::new(rows.count(), self.allocate);
        }
        self.next[duplicate as usize] = std::mem::replace(&mut self.next[rows.number(first) as usize], duplicate);
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.next.is_empty()
    }

    #[inline(always)]
    pub(super) fn after(&self, number: u32) -> Option<u32> {
        self.next.get(number as usize).copied().filter(|&next| next != END)
    }

    /// Bytes allocated.
    pub fn bytes(&self) -> usize {
        self.next.bytes()
    }
}
