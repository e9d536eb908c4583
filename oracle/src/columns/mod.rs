//! Parquet columns: their pages, how writers encode them, and what a reader must make of them.

mod decode;
pub mod encode;
mod encodings;
mod lists;
mod pages;
mod scan_check;
mod tuple_check;

pub use decode::{Row, in_array, is_direct, levels, rows, runs, slot_holds, unpack, with_rows};
pub use lists::{List, lists};
pub use pages::{OwnedChunk, OwnedPage, Piece};
pub use scan_check::{DAMAGED, Job, ScanCheck, ScanColumn, copy_column};
pub use tuple_check::TupleCheck;
