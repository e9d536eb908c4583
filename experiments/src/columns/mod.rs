//! Workloads for the Parquet families, with their sources, oracle and peers.

mod dense;
mod describe;
pub mod encode;
mod file;
mod isolated;
mod nullable;
pub mod oracle;
mod pages;
mod peers;
mod print;
mod real;
mod scan;
mod stages;
mod synthetic;

pub(crate) use dense::Dense;
pub use describe::{Description, describe};
pub use file::ParquetFile;
pub(crate) use isolated::{BitUnpack, LevelCount, LevelDecode, Scatter};
pub(crate) use nullable::Nullable;
pub use pages::{OwnedChunk, OwnedPage};
pub use print::print_column;
pub(crate) use real::{FileColumns, StoreSales};
pub use scan::{Scan, ScanColumn};
pub(crate) use stages::Stages;
