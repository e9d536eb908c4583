//! What a filtered scan is asked, and where it answers.

#[cfg(doc)]
use crate::column::WINDOW;
use crate::column::{Chunk, Layout, resolve_view};

/// A value to compare with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Constant {
    /// For a signed integer, or a decimal without its point.
    Number(i64),
    /// For a string. Strings are ordered by their bytes.
    Text(Vec<u8>),
}

/// What a row must pass. A NULL passes only [`Self::IsNull`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// Both ends are included.
    Between(Constant, Constant),
    /// With one constant, equality.
    In(Vec<Constant>),
    /// It has no value.
    IsNull,
    /// It has one.
    IsNotNull,
}

/// One condition on one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// Its place in [`Query::chunks`].
    pub column: usize,
    /// The condition.
    pub test: Test,
}

/// SELECT the first `selected` chunks WHERE every term holds.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// Columns of one row group, with equal rows.
    pub chunks: &'a [Chunk<'a>],
    /// At least one.
    pub selected: usize,
    /// They are tested in this order, so the most selective should stand first.
    pub terms: &'a [Term],
    /// For tuples, a layout for each selected column, all of one width. For Arrow's arrays, `None`.
    pub layouts: Option<&'a [Layout]>,
}

impl<'a> Query<'a> {
    /// The bytes of a string that a scan wrote for `column`: a tuple's slot, or an array's view.
    pub fn string<'s>(&self, column: usize, slot: &'s [u8]) -> Option<&'s [u8]>
    where
        'a: 's,
    {
        let chunk = self.chunks.get(column)?;
        let buffer = |number: usize| match number.checked_sub(1) {
            Some(page) => Some(chunk.pages.get(page)?.values),
            None => Some(chunk.dictionary),
        };
        slot.try_into().map_or_else(|_| chunk.string(slot), |view| resolve_view(view, buffer))
    }
}

/// One column's output, as for [`OpenDense`](crate::reader::OpenDense).
#[derive(Debug)]
pub struct Array<'b> {
    /// Aligned for the type: 4 or 8 bytes for an integer, and 16 for a decimal or a view.
    pub values: &'b mut [u8],
    /// A bit for each row, set unless it is NULL.
    pub validity: &'b mut [u64],
}

/// Room for at least [`WINDOW`] rows.
#[derive(Debug)]
pub enum Batch<'b, 'm> {
    /// A byte that holds a null bit is written whole, so the caller need not clear it.
    Tuples(&'b mut [u8]),
    /// One for each selected column.
    Arrays(&'b mut [Array<'m>]),
}
