//! The part of the harness that runs while a variant is timed. It is a crate of its own so that it is optimised,
//! and the rest of the harness need not be.
//!
//! This crate serves the `lanebench` binary. Its items are not a stable API.

mod clock;
mod sample;

pub use clock::{Cost, children_time, has_helpers, scheduled, thread_time};
pub use sample::{Instructions, Player, Sample, scatter, shift_heap};
