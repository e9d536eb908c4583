//! The SIMD scans: one algorithm, compiled for each tier.

mod picker;
mod tester;

use super::design::Design;
use super::query::Query;
use super::scan::Scan;
use super::steps::Select;
use crate::column::Result;

pub(super) fn open<T: Select>(query: Query<'_>) -> Result<Scan<'_>> {
    let design = Design {
        tester: |source, test| tester::open::<T>(source, test, false),
        picker: |source, into_tuples| picker::open::<T>(source, into_tuples, false),
        tests_all: false,
        picks_all: false,
    };
    Scan::new(query, design)
}

/// Decodes every row of every column, as the full scan does.
pub(super) fn open_eager<T: Select>(query: Query<'_>) -> Result<Scan<'_>> {
    let design = Design {
        tester: |source, test| tester::open::<T>(source, test, true),
        picker: |source, into_tuples| picker::open::<T>(source, into_tuples, true),
        tests_all: true,
        picks_all: true,
    };
    Scan::new(query, design)
}
