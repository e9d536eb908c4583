//! Parquet columns: their pages, how writers encode them, and what a reader must make of them.

mod cut;
mod decode;
pub mod encode;
mod encodings;
mod filter;
mod lists;
mod pages;
mod scan_check;
mod stored;
mod tuple_check;

pub use cut::rewrite_last_page;
pub use decode::{Row, in_array, is_direct, levels, rows, runs, slot_holds, with_rows};
pub use filter::{kept_rows, number};
pub use lists::{List, lists};
pub use pages::{OwnedChunk, OwnedPage, PageRun};
pub use scan_check::{DAMAGED, Job, ScanCheck, ScanColumn, copy_column};
pub use stored::unpack;
pub use tuple_check::TupleCheck;
