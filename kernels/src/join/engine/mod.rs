//! What all tables share: evaluating keys, NULLs, and the join kinds. A table only finds keys.
//!
//! Public so that outside peers do the same work through the same code. It is not a stable API.

mod batch;
mod candidates;
mod chains;
mod design;
mod duplicates;
mod found;
mod kinds;
mod output;
mod row;

pub use crate::key::{Key, Sought};
pub use crate::memory::prefetch_outer;
pub use batch::Batch;
pub use chains::Chains;
pub use design::{Design, Table};
pub use duplicates::{Duplicates, Noted};
pub use found::{AHEAD, BATCH, Candidates};
pub use kinds::build;
pub(crate) use kinds::has_room;
pub use output::Output;
pub use row::{BuildRows, Row};
