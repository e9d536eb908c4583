//! What a filtered scan is asked, and where it answers.

use super::key_set::KeySet;
use super::source::ColumnSource;
#[cfg(doc)]
use crate::column::WINDOW;
use crate::column::{Chunk, Layout};
use std::sync::Arc;

/// A value to compare with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Constant {
    /// For a signed integer, or a decimal without its point.
    Number(i128),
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
    /// The same as `In` for a long list, or with `false` the values that are not in it.
    InSet(Arc<KeySet>, bool),
    /// It has no value.
    IsNull,
    /// It has one.
    IsNotNull,
    /// It lies in any of these. Each starts with its first constant, and ends before its second if it has one.
    Ranges(Vec<(Constant, Option<Constant>)>),
    /// SQL's LIKE: `%` is any bytes, `_` is one character of UTF-8, and a backslash makes the next byte plain.
    Like(Vec<u8>),
    /// It is a string that does not match such a pattern.
    NotLike(Vec<u8>),
    /// It is less than the same row of this other chunk, which has the same type.
    Below(usize),
    /// The same, or equal.
    AtMost(usize),
    /// In any of these lists, every term holds. The column of its own term is not used.
    Any(Vec<Vec<Term>>),
}

/// One condition on one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// Its place in [`Query::chunks`].
    pub column: usize,
    /// The condition.
    pub test: Test,
}

impl Term {
    /// The places of all the chunks that it tests.
    pub fn columns(&self) -> Vec<usize> {
        match &self.test {
            Test::Below(other) | Test::AtMost(other) => vec![self.column, *other],
            Test::Any(branches) => branches.iter().flatten().flat_map(Self::columns).collect(),
            _ => vec![self.column],
        }
    }
}

/// SELECT the first `selected` chunks WHERE every term holds.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// Columns of one row group, with equal rows.
    pub chunks: &'a [Chunk<'a>],
    /// At least one.
    pub selected: usize,
    /// In any order: a scan learns which of them drop the most rows for their cost, and tests those first.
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
        ColumnSource { chunk: self.chunks.get(column)?, number: column, pages: None }.string(slot)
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
