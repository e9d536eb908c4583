//! In the style of Umbra's unchained table: entries sorted by slot, so duplicates lie together, under
//! a directory whose words hold a 16-bit Bloom filter and the end of the slot's entries.

use super::Config;
use super::engine::{BATCH, Batch, BuildRows, Chains, Design, Duplicates, Key, Output, Table};
use crate::key::Sought;
use crate::memory::{Array, prefetch_outer};

pub(super) struct Unchained;

impl Design for Unchained {
    type Table<'a, K: Key<'a>> = UnchainedTable<'a, K>;
}

/// The 1,820 ways to set four bits of sixteen, repeated to fill a power of two.
static FILTERS: [u16; 2048] = {
    let mut filters = [0; 2048];
    let mut filled = 0;
    let mut bits = 0_u16;
    while filled < filters.len() {
        if bits.count_ones() == 4 {
            filters[filled] = bits;
            filled += 1;
        }
        bits = bits.wrapping_add(1);
    }
    filters
};

const ONE_ENTRY: u64 = 1 << 16;

pub(super) struct UnchainedTable<'a, K> {
    rows: BuildRows<'a, K>,
    /// Slot `s` is word `s + 1`, so the word before it says where its entries start.
    directory: Array<u64>,
    /// The low half of the hash, and the row's number.
    entries: Array<[u32; 2]>,
    shift: u32,
    config: Config,
}

#[inline(always)]
fn filter(hash: u64) -> u64 {
    FILTERS[hash as usize % FILTERS.len()].into()
}

#[inline(always)]
fn hash_and_prefetch<'a, K: Key<'a>>(directory: &[u64], shift: u32, batch: &mut Batch<K>, config: &Config) {
    let hashes = batch.hash(config);
    if config.prefetch {
        hashes.iter().for_each(|&hash| prefetch_outer(directory.as_ptr().wrapping_add((hash >> shift) as usize + 1)));
    }
}

impl<'a, K: Key<'a>> UnchainedTable<'a, K> {
    /// The rows in the hash's slot that have its low half.
    #[inline(always)]
    fn rows_with(&self, hash: u64) -> impl Iterator<Item = u32> {
        let slot = (hash >> self.shift) as usize;
        let [start, end] = [slot, slot + 1].map(|word| (self.directory[word] / ONE_ENTRY) as usize);
        self.entries[start..end].iter().filter(move |entry| entry[0] == hash as u32).map(|entry| entry[1])
    }

    /// A semi or anti join stops at a probe's first match, however many duplicates follow.
    fn push_first_matches<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, candidates: usize, out: &mut Output<'_>) {
        let mut len = 0;
        for &(probe, _) in &batch.candidates[..candidates] {
            if let Some(number) = self.rows_with(batch.hashes[probe as usize]).next() {
                batch.found.set(len, probe, number);
                len += 1;
            }
        }
        batch.found.len = len;
        let search = |probe: usize| {
            self.rows_with(batch.hashes[probe])
                .find(|&number| batch.keys[probe].is(self.rows.key(self.rows.row(number))))
        };
        out.confirm_entries(
            (&self.rows, &Duplicates::default()),
            (&batch.keys, &mut batch.found),
            self.config.prefetch,
            search,
        );
    }
}

impl<'a, K: Key<'a>> Table<'a, K> for UnchainedTable<'a, K> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let slots = (rows.count() + rows.count() / 8).next_power_of_two().max(2);
        let directory = Array::new(slots + 1, config.allocate);
        let entries = Array::new(rows.count(), config.allocate);
        let mut table = Self { rows, directory, entries, shift: 64 - slots.ilog2(), config: *config };
        let directory = &mut table.directory[..];
        let entries = &mut table.entries[..];
        let shift = table.shift;
        rows.for_batches(|batch| {
            hash_and_prefetch(directory, shift, batch, config);
            for &hash in &batch.hashes[..batch.len] {
                let word = &mut directory[(hash >> shift) as usize + 1];
                *word = (*word + ONE_ENTRY) | filter(hash);
            }
        });
        let mut start = 0;
        for word in directory.iter_mut() {
            (*word, start) = (start | (*word % ONE_ENTRY), start + *word / ONE_ENTRY * ONE_ENTRY);
        }
        rows.for_batches(|batch| {
            hash_and_prefetch(directory, shift, batch, config);
            for (&hash, &number) in batch.hashes[..batch.len].iter().zip(&batch.numbers) {
                let word = &mut directory[(hash >> shift) as usize + 1];
                entries[(*word / ONE_ENTRY) as usize] = [hash as u32, number];
                *word += ONE_ENTRY;
            }
        });
        table
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        let directory = &self.directory[..];
        let entries = &self.entries[..];
        let mut found = 0;
        hash_and_prefetch(directory, self.shift, batch, &self.config);
        for (probe, &hash) in batch.hashes[..batch.len].iter().enumerate() {
            let slot = (hash >> self.shift) as usize;
            batch.candidates[found % BATCH] = (probe as u32, slot as u32);
            found += usize::from(filter(hash) & !directory[slot + 1] == 0);
        }
        let start = |slot: u32| (directory[slot as usize] / ONE_ENTRY) as usize;
        let candidates = &batch.candidates[..found];
        if self.config.prefetch {
            candidates.iter().for_each(|&(_, slot)| prefetch_outer(entries.as_ptr().wrapping_add(start(slot))));
        }
        if out.first_only {
            return self.push_first_matches(batch, found, out);
        }
        // Entries with the probe's hash wait here while their rows are fetched.
        let mut waiting = [(0, 0); BATCH];
        let mut len = 0;
        let no_chains = Chains::new(&self.config);
        let mut confirm = |waiting: &[(u32, u32)]| {
            if self.config.prefetch {
                waiting.iter().for_each(|&(_, number)| self.rows.row(number).prefetch());
            }
            for &(probe, number) in waiting {
                let row = self.rows.row(number);
                if batch.keys[probe as usize % BATCH].is(self.rows.key(row)) {
                    out.push_chain(probe as usize, &self.rows, &no_chains, row);
                }
            }
        };
        for &(probe, slot) in candidates {
            for &[hash, number] in &entries[start(slot)..start(slot + 1)] {
                waiting[len % BATCH] = (probe, number);
                len += usize::from(hash == batch.hashes[probe as usize % BATCH] as u32);
                if len == BATCH {
                    confirm(&waiting);
                    len = 0;
                }
            }
        }
        confirm(&waiting[..len]);
    }

    fn bytes(&self) -> usize {
        self.directory.bytes() + self.entries.bytes()
    }
}
