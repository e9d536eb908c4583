//! What a table must implement.

use super::batch::Batch;
use super::output::Output;
use super::row::{BuildRows, Row};
use crate::join::{Census, Config};
use crate::key::Key;
use crate::key::Sought;

/// A table design, for any type of key.
pub trait Design: 'static {
    /// How many low bits of a row's address its table keeps. Rows that lie higher are refused.
    const ADDRESS_BITS: u32 = usize::BITS;

    /// The table for keys of type `K`.
    type Table<'a, K: Key<'a>>: Table<'a, K>;
}

/// A table over the build rows whose keys are not NULL.
pub trait Table<'a, K: Key<'a>>: Sync + 'a {
    /// Whether it implements [`Self::probe_and_flag`] and [`Self::for_unmatched`].
    const HAS_FLAGS: bool = false;

    /// Builds it.
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self;

    /// Emits the matches of each key.
    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>);

    /// Bytes allocated.
    fn bytes(&self) -> usize;

    /// [`Self::probe`], setting the matched flags.
    fn probe_and_flag<'p>(&mut self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        self.probe(batch, out);
    }

    /// Visits the rows whose flag is clear.
    fn for_unmatched(&self, _visit: &mut dyn FnMut(Row<'a, K>)) {}

    /// Whether it is an array that the key indexes.
    fn is_direct(&self) -> bool {
        false
    }

    /// A census with no probe counted yet, if the table keeps one.
    fn census(&self) -> Option<Census> {
        None
    }

    /// Adds the work of probing `batch`.
    fn count<'p>(&self, _batch: &mut Batch<impl Sought<'p, K>>, _census: &mut Census) {}
}
