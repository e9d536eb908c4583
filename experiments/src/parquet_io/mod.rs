//! Parquet as it is stored: tables, files and pages.

pub(crate) mod codec;
pub(crate) mod column;
pub(crate) mod conform;
mod describe;
pub(crate) mod file;
pub(crate) mod footer;
mod listing;
mod old_fields;
pub(crate) mod page_reader;
pub(crate) mod partition;
pub(crate) mod print;
mod schema;
pub(crate) mod stored;
pub(crate) mod table;

pub use describe::{Description, describe};
pub(crate) use file::ParquetFile;
pub use print::print_column;
pub use table::ParquetTable;
