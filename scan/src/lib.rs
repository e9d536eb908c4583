//! A Parquet reader on lanebench's SIMD kernels: files and a WHERE clause in, Arrow batches out.
//!
//! ```no_run
//! let batches = lanebench_scan::Scan::new(["sales/"]).select(["id", "price"]).filter("price > 10").threads(2).open()?;
//! for batch in batches {
//!     println!("{} rows", batch?.num_rows());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The batches come in the table's order, and own their memory. Their types are those that the `parquet` crate gives,
//! with strings and bytes as views.

mod error;
mod memory;
mod read;

// The workbench builds on these. They are no stable interface.
#[doc(hidden)]
pub mod file;
#[doc(hidden)]
pub mod names;
#[doc(hidden)]
pub mod predicate;
#[doc(hidden)]
pub use read::{Group, MatchingRows, Slice, convert, form_for};

pub use error::{Error, Result, Unreadable};
pub use file::footer::is_guarded;
pub use read::Batches;
pub use {arrow_array, arrow_schema};

use file::codec::Decompressor;
use file::table::Table;
use lanebench_kernels::{Isa, filter};
use read::Plan;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What to read.
#[derive(Clone)]
pub struct Scan {
    paths: Vec<PathBuf>,
    select: Option<Vec<String>>,
    predicate: Option<String>,
    threads: usize,
    uses_statistics: bool,
    open: filter::Open,
    decompressor: Decompressor,
}

impl Scan {
    /// All rows and columns of the table that these files and folders hold.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self {
            paths: paths.into_iter().map(|path| path.as_ref().into()).collect(),
            select: None,
            predicate: None,
            threads: 0,
            uses_statistics: true,
            open: filter::VARIANTS
                .iter()
                .rev()
                .find_map(|variant| variant.kernel())
                .expect("the portable one runs anywhere"),
            decompressor: Decompressor::new(Isa::best()),
        }
    }

    /// Only these columns, in this order. A struct's field is `outer.inner`.
    pub fn select(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { select: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    /// Only the rows that pass this WHERE clause, and any that was given before.
    pub fn filter(self, predicate: impl Into<String>) -> Self {
        let predicate = predicate.into();
        let both = self.predicate.as_ref().map(|earlier| format!("({earlier}) and ({predicate})"));
        Self { predicate: both.or(Some(predicate)), ..self }
    }

    /// Reads on so many threads. One is the caller's own, and 0, the default, is one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// With `false`, no row is skipped on the word of a file's statistics or Bloom filters.
    pub fn statistics(self, uses_statistics: bool) -> Self {
        Self { uses_statistics, ..self }
    }

    /// Other kernels than the best, for the workbench to compare.
    #[doc(hidden)]
    pub fn kernels(self, open: filter::Open, decompressor: Decompressor) -> Self {
        Self { open, decompressor, ..self }
    }

    /// Reads the footers, and checks the selection and the predicate against them.
    pub fn open(&self) -> Result<Batches> {
        Ok(Batches::new(Plan::new(self, Table::open(&self.paths)?.into())?, self.threads))
    }

    /// The numbers of the rows that pass, in a table that is open already.
    #[doc(hidden)]
    pub fn matching_rows(&self, table: Arc<Table>) -> Result<impl Iterator<Item = Result<MatchingRows>> + use<>> {
        Plan::new(&self.clone().select(Vec::<String>::new()), table).map(read::matching_rows)
    }
}
