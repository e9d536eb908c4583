//! The candidates that a table of row numbers found for a batch.

/// Keys per batch: Impala's prefetch group.
/// Tuned by `experiments/tuning/join.toml`.
pub const BATCH: usize = crate::tunable(option_env!("TUNE_JOIN_BATCH"), 1024);

/// How many steps ahead a pass prefetches.
/// Tuned by `experiments/tuning/join.toml`.
pub const AHEAD: usize = crate::tunable(option_env!("TUNE_JOIN_AHEAD"), 64);

/// Probes, by their place in the batch, each with an entry as [`Duplicates`](super::Duplicates) defines it.
#[repr(C, align(64))]
pub struct Candidates {
    pub(crate) probes: [u32; BATCH + AHEAD],
    pub(crate) entries: [u32; BATCH + AHEAD],
    /// Every probe's entry, before those that are none are dropped.
    pub(crate) unsifted: [[u32; 8]; BATCH / 8],
    /// How many; at most [`BATCH`].
    pub len: usize,
}

impl Candidates {
    pub(super) fn new() -> Self {
        Self { probes: [0; _], entries: [0; _], unsifted: [[0; _]; _], len: 0 }
    }

    /// Sets candidate number `index`.
    #[inline(always)]
    pub fn set(&mut self, index: usize, probe: u32, entry: u32) {
        (self.probes[index % BATCH], self.entries[index % BATCH]) = (probe, entry);
    }

    /// The probe and the entry of candidate number `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> (u32, u32) {
        (self.probes[index % BATCH], self.entries[index % BATCH])
    }
}
