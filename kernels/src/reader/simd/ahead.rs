//! A window that is decoded ahead of short batches, so that they share what a window costs to set up.

use crate::column::{Rows, WINDOW};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// A batch of fewer rows is served from such a window.
pub(super) const SHORT_BATCH: usize = 256;

pub(super) struct Ahead<S> {
    pub(super) slots: [S; WINDOW],
    /// The NULL rows, and then a row past the end.
    nulls: [u16; WINDOW + 1],
    next_null: usize,
    /// The rows that no batch has had.
    pub(super) unread: Range<usize>,
}

impl<S: Pod> Ahead<S> {
    pub(super) fn new() -> Self {
        Self { slots: [Zeroable::zeroed(); _], nulls: [0; _], next_null: 0, unread: 0..0 }
    }

    /// The slots now hold this many rows.
    pub(super) fn start(&mut self, rows: usize, nulls: &[u16]) {
        self.nulls[..nulls.len()].copy_from_slice(nulls);
        self.nulls[nulls.len()] = u16::MAX;
        self.next_null = 0;
        self.unread = 0..rows;
    }

    /// Fills as much of `batch` as it can, and returns how much. The window ends before the chunk's row `end_row`.
    #[inline(never)]
    pub(super) fn serve(&mut self, mut batch: Rows<'_, S>, end_row: usize) -> usize {
        let first = self.unread.start;
        let count = batch.len().min(self.unread.len());
        let mut rows = batch.slice(0..count);
        rows.slots.copy_from(&self.slots[first..], |slot| slot);
        rows.set_positions(end_row - self.unread.len());
        let mut next = self.next_null;
        while usize::from(self.nulls[next]) < first + count {
            rows.set_null(usize::from(self.nulls[next]) - first);
            next += 1;
        }
        self.next_null = next;
        self.unread.start += count;
        count
    }
}
