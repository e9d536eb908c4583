//! Tables whose unit is a cache line of tagged slots, compared with a probe's tag in one vector step.
//!
//! A line fills from its first slot, and overflows into the next line. So one line answers nearly
//! every probe without a branch: it yields one candidate or none.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
mod slot;

use super::Config;
use super::engine::{BATCH, Batch, BuildRows, Chains, Design, Key, Output, Row, Table};
use super::impala::UsesHighBits;
use crate::isa::Tier;
use crate::memory::{Array, prefetch};
use slot::{Line, Slot};
use std::marker::PhantomData;

pub(super) type Pointers<T> = Groups<T, u64>;
pub(super) type Indexed<T> = Groups<T, u32>;

pub(super) struct Groups<T, S>(PhantomData<(T, S)>);

impl<T: Compare<S>, S: Slot> Design for Groups<T, S> {
    type Table<'a, K: Key<'a>> = GroupTable<'a, K, T, S>;
}

impl<T: Compare<u64>> UsesHighBits for Pointers<T> {}

pub(super) trait Compare<S>: Tier {
    /// A bit for each slot of the line that equals `tag` under that slot's own mask.
    fn equal(self, line: &Line, masks: &Line, tag: S) -> u32;
}

/// How many probes ahead a line is prefetched.
const LINES_AHEAD: usize = 32;

/// Below this, lines and rows are near enough that prefetching costs more than it saves.
const CACHED_ROWS: usize = 8_192;

/// Invariant: a slot that is not zero was made by [`Slot::new`] from one of `rows` and `tag_mask`.
pub(super) struct GroupTable<'a, K, T, S> {
    finder: Finder<'a, K, T, S>,
    lines: Array<Line>,
    chains: Chains,
    config: Config,
}

#[derive(Clone, Copy)]
struct Finder<'a, K, T, S> {
    tier: T,
    rows: BuildRows<'a, K>,
    tag_mask: S,
    /// `tag_mask` for each slot, but for the last only the bit that every tag has. So a full line
    /// always offers a candidate, whose key fails and starts the full search.
    masks: Line,
    prefetch: bool,
}

/// Scales the hash's upper half, so the number of lines need not be a power of two.
#[inline(always)]
fn home(lines: &[Line], hash: u64) -> usize {
    (((hash >> 32) * u64::from(lines.len() as u32)) >> 32) as usize
}

impl<'a, K: Key<'a>, T: Compare<S>, S: Slot> Finder<'a, K, T, S> {
    #[inline(always)]
    fn row(&self, line: &Line, place: u32) -> Row<'a, K> {
        // SAFETY: callers pass a place whose slot has a tag, which is never zero: the table's invariant.
        unsafe { S::of(line)[place as usize % S::PER_LINE].row(&self.rows, self.tag_mask) }
    }

    /// The key's row, or the line with room where it belongs.
    #[inline(always)]
    fn find(&self, lines: &[Line], hash: u64, key: K) -> Result<Row<'a, K>, usize> {
        let (mut at, tag) = (home(lines, hash), S::tag(hash, self.tag_mask));
        loop {
            let line = &lines[at];
            let mut places = self.tier.equal(line, &self.masks, tag);
            while places != 0 {
                let row = self.row(line, places.trailing_zeros());
                if self.rows.key(row) == key {
                    return Ok(row);
                }
                places &= places - 1;
            }
            if S::of(line)[S::PER_LINE - 1] == S::zeroed() {
                return Err(at);
            }
            at = if at + 1 == lines.len() { 0 } else { at + 1 };
        }
    }

    /// Stores the row, unless its key has one already. `filled` counts each line's slots: it gives
    /// the store's address sooner than a vector compare does, and some CPUs hold later loads till then.
    #[inline(always)]
    fn insert(&self, lines: &mut [Line], filled: &mut [u8], (hash, key, number): (u64, K, u32)) -> Option<Row<'a, K>> {
        let (mut at, tag) = (home(lines, hash), S::tag(hash, self.tag_mask));
        if self.tier.equal(&lines[at], &self.masks, tag) != 0 {
            match self.find(lines, hash, key) {
                Ok(first) => return Some(first),
                Err(with_room) => at = with_room,
            }
        }
        S::of_mut(&mut lines[at])[usize::from(filled[at])] = S::new(tag, &self.rows, number);
        filled[at] += 1;
        None
    }

    /// Lists the probes whose home line has their tag or is full, each with that slot's number.
    #[inline(always)]
    fn candidates<const PREFETCH: bool>(&self, lines: &[Line], batch: &mut Batch<K>) -> usize {
        // Homes and tags first, in a loop that vectorises.
        let (mut homes, mut tags, len) = ([0_u32; BATCH + LINES_AHEAD], [S::zeroed(); BATCH], batch.len.min(BATCH));
        for ((at, tag), &hash) in homes.iter_mut().zip(&mut tags).zip(&batch.hashes[..len]) {
            (*at, *tag) = (home(lines, hash) as u32, S::tag(hash, self.tag_mask));
        }
        let (prefetch_line, mut found) = (|at: u32| prefetch(lines.as_ptr().wrapping_add(at as usize)), 0);
        if PREFETCH {
            homes[..LINES_AHEAD].iter().for_each(|&at| prefetch_line(at));
        }
        for probe in 0..len {
            if PREFETCH {
                prefetch_line(homes[probe + LINES_AHEAD]);
            }
            let at = homes[probe] as usize;
            let places = self.tier.equal(&lines[at], &self.masks, tags[probe]);
            batch.candidates[found % BATCH] =
                (probe as u32, S::note(&lines[at], at, places.trailing_zeros() as usize % S::PER_LINE));
            found += usize::from(places != 0);
        }
        found
    }
}

impl<'a, K: Key<'a>, T: Compare<S>, S: Slot> Table<'a, K> for GroupTable<'a, K, T, S> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let (tag_mask, mut masks) = (S::tag_mask(rows.count()), Line::default());
        S::of_mut(&mut masks).fill(tag_mask);
        S::of_mut(&mut masks)[S::PER_LINE - 1] = S::tag(0, tag_mask);
        let finder =
            Finder { tier: T::get(), rows, tag_mask, masks, prefetch: config.prefetch && rows.count() > CACHED_ROWS };
        let mut array = Array::new(rows.count() / S::rows_per_line(rows.count()) + 1, config.allocate);
        let (lines, mut chains) = (array.get_mut(), Chains::default());
        let filled = &mut vec![0_u8; lines.len()][..];
        finder.tier.enter(
            #[inline(always)]
            || {
                rows.for_batches(
                    #[inline(always)]
                    |batch| {
                        let hashes = batch.hash(config);
                        if finder.prefetch {
                            for at in hashes.iter().map(|&hash| home(lines, hash)) {
                                prefetch(lines.as_ptr().wrapping_add(at));
                                prefetch(filled.as_ptr().wrapping_add(at));
                            }
                        }
                        for ((&hash, &key), &number) in
                            batch.hashes[..batch.len].iter().zip(&batch.keys).zip(&batch.numbers)
                        {
                            if let Some(first) = finder.insert(lines, filled, (hash, key, number)) {
                                chains.link(&rows, first, number);
                            }
                        }
                    },
                );
            },
        );
        Self { finder, lines: array, chains, config: *config }
    }

    fn probe(&self, batch: &mut Batch<K>, out: &mut Output<'_>) {
        let (finder, lines) = (self.finder, self.lines.get());
        finder.tier.enter(
            #[inline(always)]
            move || {
                batch.hash(&self.config);
                let found = if finder.prefetch {
                    finder.candidates::<true>(lines, batch)
                } else {
                    finder.candidates::<false>(lines, batch)
                };
                out.confirm(
                    (&finder.rows, &self.chains),
                    (&batch.keys, &batch.candidates[..found]),
                    finder.prefetch,
                    #[inline(always)]
                    |(probe, note)| {
                        // SAFETY: a candidate notes a slot with a tag or the last of a full line: neither is zero.
                        (probe as usize, unsafe { S::noted(lines, note).row(&finder.rows, finder.tag_mask) })
                    },
                    #[inline(always)]
                    |probe| {
                        self.finder.tier.enter(
                            #[inline(always)]
                            || self.finder.find(lines, batch.hashes[probe], batch.keys[probe]).ok(),
                        )
                    },
                );
            },
        );
    }

    fn bytes(&self) -> usize {
        self.lines.bytes() + self.chains.bytes()
    }
}
