//! Filtered scans: of whole files through the public reader, and of pages in memory by the kernels alone.

mod digest;
mod in_memory;
mod kernels;
mod query;
mod recode;
mod synthetic;
mod table;
mod tpch;
mod variants;
mod whole_files;

pub(crate) use synthetic::Filtered;
pub(crate) use table::{FilteredStoreSales, FilteredUsersTable};
pub(crate) use tpch::TpchScan;
