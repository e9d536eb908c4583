//! Short elements, which are most of those in dictionaries, numbers and text.
//!
//! Where an element starts depends on the one before, and whether it is a literal or a copy cannot be foreseen. So
//! vector code first decodes *every* byte of a stretch of the block as if it were a tag. Following the real elements
//! then takes only loads from those tables, and no branch on their kind.

use super::element::Position;
use crate::column::Result;

/// Every short element moves this many bytes, whatever its length.
pub(super) const MOVE: usize = 16;
/// A stretch is a multiple of the first length. It grows to the second while that pays, since a long literal wastes the
/// rest of one.
pub(super) const SHORTEST: usize = 64;
/// Tuned by `experiments/tuning/snappy.toml`.
pub(super) const LONGEST: usize = crate::tunable(option_env!("TUNE_STRETCH"), 2048);
/// The block must have this many bytes after a stretch.
pub(super) const MARGIN: usize = 64;

pub(super) trait Tables {
    fn new() -> Self;

    /// Decodes the elements that start within `len` bytes of `start`. Panics unless those are a stretch, with its margin.
    fn follow(&mut self, block: &[u8], out: &mut [u8], start: Position, len: usize) -> Result<Position>;
}
