//! The code that runs while a variant is timed: the clocks, and one variant's turn.

mod clock;
mod sample;

pub use clock::{Cost, cost_of, has_helpers, thread_time};
pub use sample::{Instructions, Player, Sample, scatter, shift_heap};
