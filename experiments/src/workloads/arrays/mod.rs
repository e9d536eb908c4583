//! Arrow-style output beside arrow-rs and Polars.
//!
//! Every variant but Polars starts from the same uncompressed file in memory, parses its page headers,
//! decodes its dictionaries and allocates each batch that it returns.

pub(crate) mod batch;
pub(crate) mod from_arrow;
pub(crate) mod generated_file;
mod kernels;
mod overlap;
pub(super) mod synthetic;
mod table;
pub(super) mod trial;

pub(crate) use overlap::Overlap;
pub(crate) use synthetic::Dense;
pub(crate) use table::DenseTable;
