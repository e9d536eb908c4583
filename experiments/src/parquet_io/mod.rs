//! Tables as the oracle and the isolated kernels take them: samples, in decompressed pieces.

pub(crate) mod conform;
mod describe;
pub(crate) mod excerpt;
pub(crate) mod pieces;
mod print;
pub(crate) mod stored;
pub(crate) mod table;

pub use describe::{Description, describe};
pub(crate) use lanebench_scan::file::ParquetFile;
pub use print::{print_column, print_where};
pub use table::ParquetTable;
