//! What a variant provides: a reader for each tested and each selected column, in the column's type.

use super::query::Test;
use super::selection::Selection;
use super::source::ColumnSource;
use super::target::Target;
use crate::column::{Chunk, Result, ValueType};

/// A term's column. It is asked for windows in order, but not for every one.
pub(super) trait Tester: Send {
    /// Drops the rows that fail from the window that starts at `first_row`, and lies within a page.
    fn narrow(&mut self, first_row: usize, selection: &mut Selection) -> Result<()>;
}

/// A selected column, which is asked in the same way.
pub(super) trait Picker: Send {
    fn pick(&mut self, first_row: usize, selection: &mut Selection, target: Target<'_>) -> Result<()>;
}

/// How a variant opens its columns.
#[derive(Clone, Copy)]
pub(super) struct Design {
    pub(super) tester: for<'a> fn(ColumnSource<'a>, &'a Test) -> Result<Box<dyn Tester + 'a>>,
    /// Its second argument says whether the output is tuples.
    pub(super) picker: for<'a> fn(ColumnSource<'a>, bool) -> Result<Box<dyn Picker + 'a>>,
    /// Whether every term is tested on every window, and every column read from it, even with no row left.
    pub(super) tests_all: bool,
    pub(super) picks_all: bool,
}

pub(super) fn array_slot_size(chunk: &Chunk<'_>) -> usize {
    match chunk.value_type {
        ValueType::Fixed(_) | ValueType::String => 16,
        other => other.slot_size(),
    }
}

/// Evaluates `$body` with `$value` bound to the type in which a selected column is written.
macro_rules! with_picked_value {
    ($chunk:expr, $into_tuples:expr, |$value:ident| $body:expr) => {{
        use $crate::column::value::{BigEndian, Native, Text};
        use $crate::column::{Decimal128, ValueType, View};
        $crate::filter::design::bind_each!(($chunk.value_type, $into_tuples), $value, $body,
            (ValueType::Bits32, _) => Native::<u32>::new(),
            (ValueType::Bits64, _) => Native::<u64>::new(),
            (ValueType::Fixed(len @ 1..=4), true) => BigEndian::<u32>::new(len),
            (ValueType::Fixed(len @ 5..=8), true) => BigEndian::<u64>::new(len),
            (ValueType::Fixed(len @ 9..=16), true) => BigEndian::<u128>::new(len),
            (ValueType::Fixed(len @ 1..=4), false) => Decimal128(BigEndian::<i32>::new(len)),
            (ValueType::Fixed(len @ 5..=8), false) => Decimal128(BigEndian::<i64>::new(len)),
            (ValueType::Fixed(len @ 9..=16), false) => Decimal128(BigEndian::<i128>::new(len)),
            (ValueType::String, true) => Text(None),
            (ValueType::String, false) => View::default(),
        )
    }};
}

/// The same for the type in which a term's column is compared.
macro_rules! with_tested_value {
    ($chunk:expr, |$value:ident| $body:expr) => {{
        use $crate::column::value::{BigEndian, Native};
        use $crate::column::{ValueType, View};
        $crate::filter::design::bind_each!($chunk.value_type, $value, $body,
            ValueType::Bits32 => Native::<u32>::new(),
            ValueType::Bits64 => Native::<u64>::new(),
            ValueType::Fixed(len @ 1..=4) => BigEndian::<u32>::new(len),
            ValueType::Fixed(len @ 5..=8) => BigEndian::<u64>::new(len),
            ValueType::Fixed(len @ 9..=16) => BigEndian::<u128>::new(len),
            ValueType::String => View::default(),
        )
    }};
}

macro_rules! bind_each {
    ($subject:expr, $value:ident, $body:expr, $($pattern:pat => $made:expr,)+) => {
        match $subject {
            $($pattern => {
                let $value = $made;
                $body
            })+
            _ => Err($crate::column::DecodeError::BadRequest),
        }
    };
}

pub(super) use {bind_each, with_picked_value, with_tested_value};
