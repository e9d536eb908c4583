//! A cache line of eight tagged pointers, compared with a probe's tag in one vector step.
//!
//! A line fills from its first slot, and overflows into the next line. So one line answers nearly
//! every probe without a branch: it yields one candidate or none.

use super::Config;
use super::engine::{AHEAD, BATCH, Batch, BuildRows, Chains, Design, Key, Output, Row, Table};
use super::steps::{CACHED_ROWS, Steps, scale};
use crate::key::Sought;
use crate::memory::{Array, prefetch_outer};
use std::marker::PhantomData;

pub(super) struct Pointers<T>(PhantomData<T>);

impl<T: Steps> Design for Pointers<T> {
    const ADDRESS_BITS: u32 = 48;
    type Table<'a, K: Key<'a>> = GroupTable<'a, K, T>;
}

const SLOTS: usize = 8;
/// A slot is a 16-bit tag above a 48-bit address. A tag's lowest bit is set, so zero means empty.
type Line = [u64; SLOTS];
const TAG: u64 = !0 << 48;
/// The last slot is compared only in the bit that every tag has. So a full line always offers a
/// candidate, whose key fails and starts the full search.
const COMPARED: Line = [TAG, TAG, TAG, TAG, TAG, TAG, TAG, 1 << 48];

/// Invariant: a slot that is not zero holds the address of one of the rows below its tag.
pub(super) struct GroupTable<'a, K, T> {
    finder: Finder<'a, K, T>,
    lines: Array<Line>,
    chains: Chains,
    config: Config,
}

#[derive(Clone, Copy)]
struct Finder<'a, K, T> {
    tier: T,
    rows: BuildRows<'a, K>,
    prefetch: bool,
}

#[inline(always)]
fn home(lines: &[Line], hash: u64) -> usize {
    scale((hash >> 32) as u32, lines.len() as u32) as usize
}

#[inline(always)]
fn tag(hash: u64) -> u64 {
    (hash | 1) << 48
}

impl<'a, K: Key<'a>, T: Steps> Finder<'a, K, T> {
    /// The key's row, or the line with room where it belongs.
    #[inline(always)]
    fn find<'p>(&self, lines: &[Line], hash: u64, key: impl Sought<'p, K>) -> Result<Row<'a, K>, usize> {
        let mut at = home(lines, hash);
        loop {
            let mut places = self.tier.equal(&lines[at], &COMPARED, tag(hash));
            while places != 0 {
                // SAFETY: the table's invariant, for a slot that has a tag's lowest bit.
                let row = unsafe { self.rows.at(lines[at][places.trailing_zeros() as usize % SLOTS] & !TAG) };
                if key.is(self.rows.key(row)) {
                    return Ok(row);
                }
                places &= places - 1;
            }
            if lines[at][SLOTS - 1] == 0 {
                return Err(at);
            }
            at = if at + 1 == lines.len() { 0 } else { at + 1 };
        }
    }

    /// Stores the row, unless its key has one already. `filled` counts each line's slots: it gives
    /// the store's address sooner than a vector compare does, and some CPUs hold later loads till then.
    #[inline(always)]
    fn insert(&self, lines: &mut [Line], filled: &mut [u8], (hash, key, number): (u64, K, u32)) -> Option<Row<'a, K>> {
        let mut at = home(lines, hash);
        if self.tier.equal(&lines[at], &COMPARED, tag(hash)) != 0 {
            match self.find(lines, hash, key) {
                Ok(first) => return Some(first),
                Err(with_room) => at = with_room,
            }
        }
        lines[at][usize::from(filled[at])] = tag(hash) | self.rows.row(number).address();
        filled[at] += 1;
        None
    }

    /// Lists the probes whose home line has their tag or is full, each with that slot's number. 2³⁰ rows
    /// make just over 2³¹ slots, so that fits.
    #[inline(always)]
    fn candidates<'p, const PREFETCH: bool>(&self, lines: &[Line], batch: &mut Batch<impl Sought<'p, K>>) -> usize {
        let homes = &mut batch.short_hashes;
        let len = batch.len.min(BATCH);
        homes.iter_mut().zip(&batch.hashes[..len]).for_each(|(at, &hash)| *at = home(lines, hash) as u32);
        let prefetch_line = |at: u32| prefetch_outer(lines.as_ptr().wrapping_add(at as usize));
        let mut found = 0;
        if PREFETCH {
            homes[..AHEAD].iter().for_each(|&at| prefetch_line(at));
        }
        for probe in 0..len {
            if PREFETCH {
                prefetch_line(homes[probe + AHEAD]);
            }
            let places = self.tier.equal(&lines[homes[probe] as usize], &COMPARED, tag(batch.hashes[probe]));
            batch.candidates[found % BATCH] = (probe as u32, homes[probe] * SLOTS as u32 + places.trailing_zeros());
            found += usize::from(places != 0);
        }
        found
    }
}

impl<'a, K: Key<'a>, T: Steps> Table<'a, K> for GroupTable<'a, K, T> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let finder = Finder { tier: T::get(), rows, prefetch: config.prefetch && rows.count() > CACHED_ROWS };
        let mut array = Array::new(rows.count() / (SLOTS / 2) + 1, config.allocate);
        let lines = &mut array[..];
        let mut chains = Chains::new(config);
        let filled = &mut Array::<u8>::new(lines.len(), config.allocate)[..];
        finder.tier.enter(
            #[inline(always)]
            || {
                rows.for_batches(
                    #[inline(always)]
                    |batch| {
                        for at in batch.hash(config).iter().filter(|_| finder.prefetch).map(|&hash| home(lines, hash)) {
                            prefetch_outer(lines.as_ptr().wrapping_add(at));
                            prefetch_outer(filled.as_ptr().wrapping_add(at));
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

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        let finder = self.finder;
        let lines = &self.lines[..];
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
                    |(probe, slot)| {
                        // SAFETY: the table's invariant, for a slot that has a tag's lowest bit.
                        (probe as usize, unsafe { finder.rows.at(lines.as_flattened()[slot as usize] & !TAG) })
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
