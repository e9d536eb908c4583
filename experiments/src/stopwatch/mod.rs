//! The code that runs while a variant is timed: the clocks, and one variant's turn.

mod clock;
mod frequency;
mod sample;

pub use clock::{Cost, cost_of, has_helpers, thread_time};
pub use frequency::CLOCK_METHOD;
pub use sample::{Instructions, Sample, Sampler, scatter, shift_heap};
