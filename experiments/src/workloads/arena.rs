//! Output memory that moves between rounds.

use std::cell::{RefCell, RefMut};

/// Output memory that all variants of a case share, at an offset that changes with each round.
pub(crate) struct Arena(RefCell<Vec<u8>>);

impl Arena {
    const SLACK: usize = 1 << 18;

    pub(crate) fn new(bytes: usize) -> Self {
        Self(RefCell::new(vec![1; bytes + Self::SLACK + 64]))
    }

    pub(crate) fn place(&self, placement: usize) -> RefMut<'_, [u8]> {
        RefMut::map(self.0.borrow_mut(), |bytes| {
            let start = bytes.as_ptr().addr().wrapping_neg() % 64 + placement % Self::SLACK / 64 * 64;
            let len = bytes.len() - Self::SLACK - 64;
            &mut bytes[start..][..len]
        })
    }
}
