//! What a column inside lists or maps has beyond its [`Chunk`].

use super::{Chunk, DecodeError, Hybrid, Result};

/// The repeated ancestors of a chunk's column.
#[derive(Clone, Debug)]
pub struct Collection<'a> {
    item_levels: Vec<u8>,
    repetition: Vec<&'a [u8]>,
}

impl<'a> Collection<'a> {
    /// `item_levels` has, for each repeated ancestor from the outermost, the definition level from
    /// which an entry is an item of it: 2 for an optional list at the top. One level less is an empty
    /// list, and any lower a NULL. `repetition` has each page's runs of repetition levels.
    pub fn new(item_levels: Vec<u8>, repetition: Vec<&'a [u8]>) -> Result<Self> {
        let ascend = item_levels.first().is_some_and(|&first| first > 0) && item_levels.is_sorted_by(|a, b| a < b);
        ascend.then_some(Self { item_levels, repetition }).ok_or(DecodeError::BadRequest)
    }

    /// As they were given.
    pub fn item_levels(&self) -> &[u8] {
        &self.item_levels
    }

    /// The definition level from which an entry has a place for a value.
    pub fn innermost(&self) -> u8 {
        self.item_levels[self.item_levels.len() - 1]
    }

    /// The repetition levels of page number `page`; none past the last.
    pub fn repetition(&self, page: usize) -> Hybrid<'a> {
        Hybrid::levels(self.repetition.get(page).copied().unwrap_or_default(), self.item_levels.len() as u8)
    }

    pub(crate) fn check(&self, chunk: &Chunk<'_>) -> Result<()> {
        (self.innermost() <= chunk.max_level && self.repetition.len() == chunk.pages.len())
            .then_some(())
            .ok_or(DecodeError::BadRequest)
    }
}
