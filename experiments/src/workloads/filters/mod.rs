//! Filtered scans, beside arrow-rs's row filter and Polars's prefiltered reader.
//!
//! Every variant starts from the same file in memory, with its footer read. It parses the page headers, decompresses
//! the pages, decodes the dictionaries, and allocates each array that it returns.

mod own;
mod print;
mod sample;
mod synthetic;
mod table;
mod tpch;
mod trial;

pub use print::print_where;
pub(crate) use synthetic::Filtered;
pub(crate) use table::{FilteredStoreSales, FilteredUsersTable};
pub(crate) use tpch::TpchScan;
