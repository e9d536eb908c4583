//! Entries of four bytes in the slots. Each pass prefetches a fixed distance ahead, and duplicates are kept
//! together, as in `compact`.

use super::block::{self, Addresses, OneBlock};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use lanebench_kernels::join::Config;
use lanebench_kernels::join::engine::Sought;
use lanebench_kernels::join::engine::{AHEAD, Batch, BuildRows, Design, Duplicates, Key, Noted, Output, Table};

/// Up to this many rows, prefetching costs more than it saves.
const CACHED_ROWS: usize = 65_536;

pub(super) struct Rolling;

impl Design for Rolling {
    type Table<'a, K: Key<'a>> = Entries<'a, K>;
}

pub(super) struct Entries<'a, K> {
    rows: BuildRows<'a, K>,
    table: HashTable<u32, OneBlock>,
    addresses: Addresses,
    duplicates: Duplicates,
    config: Config,
    prefetch: bool,
}

/// hashbrown takes the bucket from a hash's lowest bits, and the tag from its highest.
#[inline(always)]
fn widen(short: u32) -> u64 {
    u64::from(short) << 32 | u64::from(short)
}

impl<'a, K: Key<'a>> Entries<'a, K> {
    /// Makes each probe whose tag is in the table a candidate, with the bucket's entry.
    #[inline(always)]
    fn collect<'p, const PREFETCH: bool>(&self, batch: &mut Batch<impl Sought<'p, K>>) {
        let hashes = &batch.short_hashes;
        let found = &mut batch.found;
        let addresses = self.addresses;
        let mut len = 0;
        let entry = |bucket: usize| self.table.get_bucket(bucket).copied().unwrap_or(u32::MAX);
        hashes[..AHEAD].iter().filter(|_| PREFETCH).for_each(|&hash| addresses.prefetch_control(widen(hash)));
        for (probe, (&hash, &later)) in hashes[..batch.len].iter().zip(&hashes[AHEAD..]).enumerate() {
            if PREFETCH {
                addresses.prefetch_control(widen(later));
                if let Some(bucket) = self.table.iter_hash_buckets(widen(hash)).next() {
                    addresses.prefetch_slot(bucket);
                    found.set(len, probe as u32, bucket as u32);
                    len += 1;
                }
            } else if let Some(&entry) = self.table.find(widen(hash), |_| true) {
                found.set(len, probe as u32, entry);
                len += 1;
            }
        }
        for index in 0..if PREFETCH { len } else { 0 } {
            let (probe, bucket) = found.get(index);
            found.set(index, probe, entry(bucket as usize));
        }
        found.len = len;
    }
}

impl<'a, K: Key<'a>> Table<'a, K> for Entries<'a, K> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let (mut table, addresses) = block::table(rows.count(), config);
        let mut noted = Noted::new(rows.count(), config);
        let prefetch = config.prefetch && rows.count() > CACHED_ROWS;
        rows.for_batches(|batch| {
            batch.hash_short(config);
            for (index, (&key, &number)) in batch.keys[..batch.len].iter().zip(&batch.numbers).enumerate() {
                if prefetch {
                    addresses.prefetch_control(widen(batch.short_hashes[index + AHEAD]));
                    addresses.prefetch_slot(batch.short_hashes[index + AHEAD] as usize);
                }
                let is_key = |&row: &u32| key.is(rows.key(rows.row(row)));
                match table
                    .entry(widen(batch.short_hashes[index]), is_key, |_| unreachable!("sized once, for every row"))
                {
                    Entry::Occupied(first) => noted.note(*first.get(), number),
                    Entry::Vacant(place) => _ = place.insert(number),
                }
            }
        });
        let duplicates = noted.finish(|entries| table.iter_mut().for_each(|slot| *slot = entries[*slot as usize]));
        Self { rows, table, addresses, duplicates, config: *config, prefetch }
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        batch.hash_short(&self.config);
        if self.prefetch {
            self.collect::<true>(batch)
        } else {
            self.collect::<false>(batch)
        }
        let search = |probe: usize| {
            let is_key =
                |&entry: &u32| batch.keys[probe].is(self.rows.key(self.rows.row(self.duplicates.first_row(entry))));
            self.table.find(widen(batch.short_hashes[probe]), is_key).copied()
        };
        let prefetch_rows = self.config.prefetch && self.rows.count() > CACHED_ROWS / 8;
        out.confirm_entries((&self.rows, &self.duplicates), (&batch.keys, &mut batch.found), prefetch_rows, search);
    }

    fn bytes(&self) -> usize {
        self.table.allocation_size() + self.duplicates.bytes()
    }
}
