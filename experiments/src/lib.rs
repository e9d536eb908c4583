//! What lanebench asks: experiment definitions, and the workloads that turn their cases into variants that are
//! ready to check and time.
//!
//! This crate serves the `lanebench` binary. Its items are not a stable API; `lanebench-kernels` is.

pub mod abi;
pub mod contract;
pub mod cores;
mod definition;
pub mod engine;
pub mod parquet_io;
pub mod stopwatch;
mod workloads;

pub use definition::axis::{Axis, Case, Setting, parse_number};
pub use definition::built_in::{BUILT_IN, FAMILIES, HEADLINE};
pub use definition::chart::{Chart, ChartKind, MACHINE, VARIANT, Vocabulary, XScale};
pub use definition::names::{find_named, to_name};
pub use definition::params::{parse_values, stem};
pub use definition::plan::{CONTROL, Choices, MEASURES, Plan, known_variants};
pub use definition::words::Words;
pub use definition::{Claim, Custom, Definition, Filter, Highlight, Proposal, Recipe, Summary};
pub use lanebench_kernels::{Isa, WIDE_BACKEND};
pub use lanebench_oracle::{Checked, Refusal};
pub use parquet_io::print_where;
pub use workloads::context::Context;
pub use workloads::custom::{OUTPUT_BYTES, SETUP_TIME};
pub use workloads::joins::PEERS as JOIN_PEERS;
pub use workloads::peers::{Origin, Peer};
pub use workloads::trial::{Audit, ENOUGH_ITEMS, Metrics, PriorWork, Runner, Stopwatch, Supply, Trial, Turn};
pub use workloads::variant::{Code, Role, Variant};
pub use workloads::workload::{Discovered, Reads, Workload};
pub use workloads::{workload_of, workloads};

/// The `opt-level` of the measured code.
pub const OPT_LEVEL: &str = env!("LANEBENCH_OPT_LEVEL");

/// Something the user gave cannot be used. The text names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub String);

impl From<lanebench_scan::Error> for InputError {
    fn from(error: lanebench_scan::Error) -> Self {
        Self(error.to_string())
    }
}

/// The result of reading a user's input.
pub type Result<T> = std::result::Result<T, InputError>;
