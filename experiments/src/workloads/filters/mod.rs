//! Filtered scans, beside arrow-rs's row filter and Polars's prefiltered reader.
//!
//! Every variant starts from the same uncompressed file in memory, parses its page headers, decodes its dictionaries,
//! and allocates each array that it returns.

mod own;
mod predicate;
mod synthetic;
mod table;
mod trial;

pub(crate) use synthetic::Filtered;
pub(crate) use table::{FilteredStoreSales, FilteredUsersTable};
