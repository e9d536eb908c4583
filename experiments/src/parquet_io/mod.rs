//! Parquet as it is stored: tables, files and pages.

pub(crate) mod codec;
pub(crate) mod column;
mod describe;
pub(crate) mod file;
mod footer;
mod old_fields;
pub(crate) mod page_reader;
mod print;
pub(crate) mod table;

pub use describe::{Description, describe};
pub use file::ParquetFile;
pub use print::print_column;
pub use table::ParquetTable;
