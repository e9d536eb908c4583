//! Repetition levels, as Impala reads them.

use crate::column::{Collection, Hybrid, Page, Result, WINDOW};
use crate::level_decode::byte_cache;

/// A byte cache of repetition levels, like that of the definition levels.
pub(super) struct Repetition<'a> {
    pub(super) collection: &'a Collection<'a>,
    next_page: usize,
    stream: Hybrid<'a>,
    /// Levels of the page that are not cached yet.
    left: usize,
    cache: [u8; WINDOW],
    next: usize,
    len: usize,
}

impl<'a> Repetition<'a> {
    pub(super) fn new(collection: &'a Collection<'a>) -> Self {
        Self { collection, next_page: 0, stream: Hybrid::default(), left: 0, cache: [0; _], next: 0, len: 0 }
    }

    pub(super) fn start_page(&mut self, page: &Page<'_>) {
        (self.stream, self.left, self.next, self.len) = (self.collection.repetition(self.next_page), page.rows, 0, 0);
        self.next_page += 1;
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Result<u8> {
        if self.next == self.len {
            (self.next, self.len) = (0, self.left.min(WINDOW));
            self.left -= self.len;
            byte_cache::fill(&mut self.stream, &mut self.cache[..self.len])?;
        }
        self.next += 1;
        Ok(self.cache[(self.next - 1) % WINDOW])
    }
}
