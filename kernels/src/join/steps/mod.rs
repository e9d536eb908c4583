//! The vector steps of `groups`, `compact` and `direct`, a file for each tier.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

use super::engine::{BATCH, Candidates};
use crate::isa::Tier;

/// Probes in one step.
pub(super) const STEP: usize = 8;
/// Up to this many rows, a table and its rows are near enough that prefetching costs more than it saves.
pub(super) const CACHED_ROWS: usize = 8_192;

/// A line of `compact`, which describes it.
pub(super) type Line = [u32; 16];
/// The place of its last word, which is no slot.
pub(super) const STATE: usize = 15;

/// Scales a hash to below `count`, which therefore need not be a power of two.
#[inline(always)]
pub(super) fn scale(hash: u32, count: u32) -> u32 {
    ((u64::from(hash) * u64::from(count)) >> 32) as u32
}

pub(super) trait Steps: Tier {
    /// A bit for each slot of the line that equals `tag` under that slot's own mask.
    fn equal(self, line: &[u64; 8], masks: &[u64; 8], tag: u64) -> u32;

    /// A bit for each word of the line that is below `limit`, a power of two, once it is XORed: a slot with
    /// `tag`, and the state with `limit`.
    fn offers(self, line: &Line, tag: u32, limit: u32) -> u32;

    /// For each line such a word, a slot before the state; or a number that is at least `limit`.
    #[inline(always)]
    fn best_offers(self, lines: [&Line; STEP], tags: &[u32; STEP], limit: u32) -> [u32; STEP] {
        let mut best = [0; STEP];
        for lane in 0..STEP {
            let place = (self.offers(lines[lane], tags[lane], limit) | 1 << STATE).trailing_zeros() as usize;
            best[lane] = lines[lane][place] ^ std::hint::select_unpredictable(place == STATE, limit, tags[lane]);
        }
        best
    }

    /// The table's words at these places, or its last for a place past it. It has 1 to 2³¹ words.
    #[inline(always)]
    fn gather(self, table: &[u32], places: [u32; STEP]) -> [u32; STEP] {
        let mut words = [0; STEP];
        for lane in 0..STEP {
            words[lane] = table[(places[lane] as usize).min(table.len() - 1)];
        }
        words
    }

    /// Moves the entries below `limit` to the front of `kept[1]`, and `first` plus their lanes to that of
    /// `kept[0]`. Returns how many.
    #[inline(always)]
    fn keep_below(self, entries: [u32; STEP], limit: u32, first: u32, kept: [&mut [u32; STEP]; 2]) -> usize {
        let mut len = 0;
        for (lane, entry) in entries.into_iter().enumerate() {
            (kept[0][len % STEP], kept[1][len % STEP]) = (first + lane as u32, entry);
            len += usize::from(entry < limit);
        }
        len
    }

    /// Makes `found` those of the first `len` probes whose entry is below `limit`. `entries` gives a step's,
    /// from its first probe's place; for places past `len` it may give anything.
    #[inline(always)]
    fn collect(self, len: usize, limit: u32, found: &mut Candidates, mut entries: impl FnMut(usize) -> [u32; STEP]) {
        // Two passes: where a kept entry goes depends on those before it, and the table's loads would wait for that.
        let steps = len.min(BATCH).div_ceil(STEP);
        let mut kept = 0;
        for (step, out) in found.unsifted[..steps].iter_mut().enumerate() {
            *out = entries(step * STEP);
        }
        for (step, &entries) in found.unsifted[..steps].iter().enumerate() {
            let room = "the lists have a step to spare";
            let lists = [
                found.probes[kept % BATCH..].first_chunk_mut().expect(room),
                found.entries[kept % BATCH..].first_chunk_mut().expect(room),
            ];
            kept += self.keep_below(entries, limit, (step * STEP) as u32, lists);
        }
        while kept > 0 && found.probes[kept - 1] as usize >= len {
            kept -= 1;
        }
        found.len = kept;
    }
}
