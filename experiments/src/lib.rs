//! What lanebench asks: experiment definitions, and the workloads that turn their cells into
//! verified contestants.
//!
//! This crate serves the `lanebench` binary. Its items are not a stable API; `lanebench-kernels` is.

mod axis;
pub mod columns;
mod definition;
pub mod joins;
mod plan;
mod tpcds;
mod workload;

pub use axis::{Axis, Cell, Setting, find_named};
pub use definition::{BUILT_IN, Chart, ChartKind, Claim, Definition, Filter, HEADLINE, Summary};
pub use lanebench_kernels::{Isa, WIDE_BACKEND};
pub use plan::{Choices, Plan};
pub use workload::{Contestant, Context, Entrant, Metrics, Refusal, Role, Trial, Workload};

/// Something the user gave cannot be used. The text names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub String);

/// The result of reading a user's input.
pub type Result<T> = std::result::Result<T, InputError>;

/// Every workload. A new one is a line here.
pub fn workloads() -> Vec<Box<dyn Workload>> {
    vec![
        Box::new(columns::Nullable),
        Box::new(columns::FileColumns),
        Box::new(columns::StoreSales::default()),
        Box::new(columns::Dense),
        Box::new(columns::LevelCount),
        Box::new(columns::LevelDecode),
        Box::new(columns::BitUnpack),
        Box::new(columns::Scatter),
        Box::new(columns::Stages),
        Box::new(joins::Synthetic::<false>),
        Box::new(joins::Synthetic::<true>),
        Box::new(joins::Tpcds::default()),
        Box::new(joins::Aggregation),
    ]
}
