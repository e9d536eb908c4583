//! A cache line of fifteen 4-byte slots and a state. A slot has its entry (see `engine/duplicates.rs`) in
//! as few bits as the table needs, and a tag in the rest. With 1,000 rows, `limit` is 2¹⁰:
//!
//! ```text
//!                    bits 31 to 10    9 to 0
//! slot               tag              entry
//! XOR its own tag    0                entry      below the limit
//! XOR another tag    not 0            entry      at least the limit, as is an empty slot
//! ```
//!
//! So the least of a line's words, each XORed with the probe's tag, says both whether there is a candidate
//! and which. The state counts the filled slots. Once a key has overflowed into the next line, it
//! offers every probe an entry that no row has, which starts the full search.

mod shape;

use super::engine::{AHEAD, BATCH, Batch, BuildRows, Design, Duplicates, Key, Noted, Output, Table};
use super::steps::{CACHED_ROWS, Line, STATE, STEP, Steps};
use super::{Config, HashFunction};
use crate::hash::hash_all;
use crate::key::Sought;
use crate::memory::{Array, prefetch_outer};
use shape::{PARTITIONS, Shape, partition_of};
use std::marker::PhantomData;

pub(super) struct Compact<T>(PhantomData<T>);

impl<T: Steps> Design for Compact<T> {
    type Table<'a, K: Key<'a>> = CompactTable<'a, K, T>;
}

/// How much of Impala's scheme the table takes over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scheme {
    Own,
    Crc,
    CrcAndPartitions,
}

pub(super) struct CompactTable<'a, K, T> {
    tier: T,
    rows: BuildRows<'a, K>,
    lines: Array<Line>,
    shape: Shape,
    duplicates: Duplicates,
    scheme: Scheme,
    config: Config,
    prefetch: bool,
}

/// A batch's home lines and tags. Places past its keys hold earlier ones, or zero.
#[repr(C, align(64))]
struct Located {
    homes: [u32; BATCH + AHEAD],
    tags: [u32; BATCH],
}

#[inline(always)]
fn hash<'a, K: Key<'a>>(batch: &mut Batch<K>, scheme: Scheme, config: &Config) {
    if scheme == Scheme::Own {
        return batch.hash_short(config);
    }
    hash_all(HashFunction::Crc, false, &batch.keys[..batch.len], &mut batch.hashes);
    let mask = config.hash_mask;
    batch.short_hashes.iter_mut().zip(&batch.hashes).for_each(|(short, &hash)| *short = (hash & mask) as u32);
}

/// Each partition's hashes and row numbers.
fn partition<'a, K: Key<'a>>(rows: &BuildRows<'a, K>, config: &Config) -> [(Vec<u32>, Vec<u32>); PARTITIONS] {
    let list = || Vec::with_capacity(rows.count() / (PARTITIONS - 1) + 64);
    let mut lists = std::array::from_fn(|_| (list(), list()));
    rows.for_batches(|batch| {
        hash(batch, Scheme::CrcAndPartitions, config);
        for (&hash, &number) in batch.short_hashes.iter().zip(&batch.numbers[..batch.len]) {
            let (hashes, numbers): &mut (Vec<u32>, Vec<u32>) = &mut lists[partition_of(hash)];
            hashes.push(hash);
            numbers.push(number);
        }
    });
    lists
}

impl<'a, K: Key<'a>, T: Steps> CompactTable<'a, K, T> {
    pub(super) fn new(rows: BuildRows<'a, K>, config: &Config, scheme: Scheme) -> Self {
        let lists = (scheme == Scheme::CrcAndPartitions).then(|| partition(&rows, config));
        let sizes = lists.as_ref().map(|lists| lists.each_ref().map(|list| list.0.len()));
        let shape = sizes.map_or(Shape::whole(rows.count()), |sizes| Shape::partitioned(rows.count(), sizes));
        let mut table = Self {
            tier: T::get(),
            rows,
            lines: Array::new(shape.lines as usize, config.allocate),
            shape,
            duplicates: Duplicates::default(),
            scheme,
            config: *config,
            prefetch: config.prefetch && rows.count() > CACHED_ROWS,
        };
        let mut noted = Noted::new(rows.count(), config);
        for (hashes, numbers) in lists.iter().flatten() {
            hashes.chunks(BATCH).zip(numbers.chunks(BATCH)).for_each(|rows| table.insert(rows, &mut noted));
        }
        if lists.is_none() {
            table.tier.enter(
                #[inline(always)]
                || {
                    rows.for_batches(
                        #[inline(always)]
                        |batch| {
                            hash(batch, scheme, config);
                            table.insert((&batch.short_hashes[..batch.len], &batch.numbers), &mut noted);
                        },
                    )
                },
            );
        }
        table.duplicates = noted.finish(|entries| {
            // An empty slot stays zero, since row 0 is the first of the first run.
            let slots = table.lines.iter_mut().flat_map(|line| &mut line[..STATE]);
            slots.for_each(|slot| {
                *slot = *slot & shape.limit.wrapping_neg() | entries[(*slot & (shape.limit - 1)) as usize]
            });
        });
        table
    }

    /// The key's entry, if a line from `home` on has it.
    #[inline(always)]
    fn find<'p>(&self, mut home: u32, tag: u32, key: impl Sought<'p, K>) -> Option<u32> {
        loop {
            let line = &self.lines[home as usize];
            let offers = self.tier.offers(line, tag, self.shape.limit);
            let mut slots = offers & !(1 << STATE);
            while slots != 0 {
                let entry = line[slots.trailing_zeros() as usize % line.len()] ^ tag;
                if key.is(self.rows.key(self.rows.row(self.duplicates.first_row(entry)))) {
                    return Some(entry);
                }
                slots &= slots - 1;
            }
            if offers >> STATE == 0 {
                return None;
            }
            home = self.shape.after(home);
        }
    }

    /// Takes at most a batch of hashes and their row numbers.
    #[inline(never)]
    fn insert(&mut self, (hashes, numbers): (&[u32], &[u32]), noted: &mut Noted) {
        let tier = self.tier;
        let limit = self.shape.limit;
        let mut located = Located { homes: [0; _], tags: [0; _] };
        tier.enter(
            #[inline(always)]
            || {
                self.shape.locate(hashes, &mut located.homes, &mut located.tags);
                let start = self.lines.as_ptr();
                let should_prefetch = self.prefetch;
                let prefetch_line = |home: u32| {
                    if should_prefetch {
                        prefetch_outer(start.wrapping_add(home as usize))
                    }
                };
                located.homes[..AHEAD].iter().for_each(|&home| prefetch_line(home));
                for (place, &number) in numbers[..hashes.len().min(BATCH)].iter().enumerate() {
                    prefetch_line(located.homes[place + AHEAD]);
                    let mut home = located.homes[place];
                    let tag = located.tags[place];
                    if tier.offers(&self.lines[home as usize], tag, limit) != 0
                        && let Some(first) = self.find(home, tag, self.rows.key(self.rows.row(number)))
                    {
                        noted.note(first, number);
                        continue;
                    }
                    loop {
                        let line = &mut self.lines[home as usize];
                        let filled = line[STATE];
                        if (filled as usize) < STATE {
                            (line[filled as usize], line[STATE]) = (tag | number, filled + 1);
                            break;
                        }
                        crate::unlikely();
                        line[STATE] = limit | (limit - 1);
                        home = self.shape.after(home);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn collect<'p, const PREFETCH: bool>(&self, located: &Located, batch: &mut Batch<impl Sought<'p, K>>) {
        let tier = self.tier;
        let lines = &self.lines[..];
        let limit = self.shape.limit;
        let prefetch_lines = |homes: &[u32]| {
            homes
                .iter()
                .filter(|_| PREFETCH)
                .for_each(|&home| prefetch_outer(lines.as_ptr().wrapping_add(home as usize)))
        };
        prefetch_lines(&located.homes[..AHEAD]);
        tier.collect(
            batch.len,
            limit,
            &mut batch.found,
            #[inline(always)]
            |first| {
                prefetch_lines(&located.homes[first + AHEAD..][..STEP]);
                let mut homes = [&[0; _]; STEP];
                for (lane, home) in homes.iter_mut().enumerate() {
                    // SAFETY: `Shape::locate` gives only the numbers of lines, and there is a line 0.
                    *home = unsafe { lines.get_unchecked(located.homes[first + lane] as usize) };
                }
                tier.best_offers(homes, located.tags[first..].first_chunk().expect("a batch is whole steps"), limit)
            },
        );
    }
}

impl<'a, K: Key<'a>, T: Steps> Table<'a, K> for CompactTable<'a, K, T> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        Self::new(rows, config, Scheme::Own)
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        let mut located = Located { homes: [0; _], tags: [0; _] };
        self.tier.enter(
            #[inline(always)]
            || {
                hash(batch, self.scheme, &self.config);
                self.shape.locate(&batch.short_hashes[..batch.len], &mut located.homes, &mut located.tags);
                if self.prefetch {
                    self.collect::<true>(&located, batch)
                } else {
                    self.collect::<false>(&located, batch)
                }
                let search = |probe: usize| {
                    self.tier.enter(
                        #[inline(always)]
                        || self.find(located.homes[probe], located.tags[probe], batch.keys[probe]),
                    )
                };
                out.confirm_entries(
                    (&self.rows, &self.duplicates),
                    (&batch.keys, &mut batch.found),
                    self.prefetch,
                    search,
                );
            },
        );
    }

    fn bytes(&self) -> usize {
        self.lines.bytes() + self.duplicates.bytes()
    }
}
