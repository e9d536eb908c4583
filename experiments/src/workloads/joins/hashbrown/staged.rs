//! Row pointers or keys in the slots, with duplicates chained. Past the cache a batch is looked up in
//! stages: control bytes, then slots, then rows.

use super::block::{self, Addresses, OneBlock};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use lanebench_kernels::join::Config;
use lanebench_kernels::join::engine::Sought;
use lanebench_kernels::join::engine::{
    BATCH, Batch, BuildRows, Chains, Design, Key, Output, Row, Table, prefetch_outer,
};

/// What a slot holds.
pub(super) trait Slot<'a, K: Key<'a>>: Copy + Send + Sync + 'a {
    const HAS_KEY: bool;

    fn new(rows: &BuildRows<'a, K>, key: K, number: u32) -> Self;

    fn key(self, rows: &BuildRows<'a, K>) -> K;

    fn row(self, rows: &BuildRows<'a, K>) -> Row<'a, K>;
}

impl<'a, K: Key<'a>> Slot<'a, K> for Row<'a, K> {
    const HAS_KEY: bool = false;

    fn new(rows: &BuildRows<'a, K>, _key: K, number: u32) -> Self {
        rows.row(number)
    }

    fn key(self, rows: &BuildRows<'a, K>) -> K {
        rows.key(self)
    }

    fn row(self, _rows: &BuildRows<'a, K>) -> Row<'a, K> {
        self
    }
}

impl<'a, K: Key<'a>> Slot<'a, K> for (K, u32) {
    const HAS_KEY: bool = true;

    fn new(_rows: &BuildRows<'a, K>, key: K, number: u32) -> Self {
        (key, number)
    }

    fn key(self, _rows: &BuildRows<'a, K>) -> K {
        self.0
    }

    fn row(self, rows: &BuildRows<'a, K>) -> Row<'a, K> {
        rows.row(self.1)
    }
}

pub(super) struct Peer<const INLINE: bool, const PREFETCH: bool>;

impl<const PREFETCH: bool> Design for Peer<false, PREFETCH> {
    type Table<'a, K: Key<'a>> = Swiss<'a, K, Row<'a, K>, PREFETCH>;
}

impl<const PREFETCH: bool> Design for Peer<true, PREFETCH> {
    type Table<'a, K: Key<'a>> = Swiss<'a, K, (K, u32), PREFETCH>;
}

pub(super) struct Swiss<'a, K, S, const PREFETCH: bool> {
    rows: BuildRows<'a, K>,
    table: HashTable<S, OneBlock>,
    chains: Chains,
    config: Config,
    staged: bool,
    addresses: Addresses,
}

impl<'a, K: Key<'a>, S: Slot<'a, K>, const PREFETCH: bool> Swiss<'a, K, S, PREFETCH> {
    #[inline(always)]
    fn find<'p>(&self, hash: u64, key: impl Sought<'p, K>) -> Option<Row<'a, K>> {
        self.table.find(hash, |slot| key.is(slot.key(&self.rows))).map(|slot| slot.row(&self.rows))
    }
}

impl<'a, K: Key<'a>, S: Slot<'a, K>, const PREFETCH: bool> Table<'a, K> for Swiss<'a, K, S, PREFETCH> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let (table, addresses) = block::table(rows.count(), config);
        // The two thresholds differ so that, in between, the forms cover both ways to probe.
        let staged = config.prefetch && rows.count() > if PREFETCH { 0 } else { 100_000 };
        let mut this = Self { rows, addresses, table, chains: Chains::new(config), config: *config, staged };
        rows.for_batches(|batch| {
            for &hash in batch.hash(config).iter().filter(|_| PREFETCH && staged) {
                addresses.prefetch_control(hash);
                addresses.prefetch_slot(hash as usize);
            }
            for ((&hash, &key), &number) in batch.hashes[..batch.len].iter().zip(&batch.keys).zip(&batch.numbers) {
                match this.table.entry(
                    hash,
                    |slot| slot.key(&rows) == key,
                    |_| unreachable!("sized once, for every row"),
                ) {
                    Entry::Occupied(first) => this.chains.link(&rows, first.get().row(&rows), number),
                    Entry::Vacant(place) => _ = place.insert(S::new(&rows, key, number)),
                }
            }
        });
        this
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        batch.hash(&self.config);
        let hashes = &batch.hashes[..batch.len];
        let keys = &batch.keys;
        if !self.staged {
            for (probe, (&hash, &key)) in hashes.iter().zip(keys).enumerate() {
                if let Some(row) = self.find(hash, key) {
                    out.push_chain(probe, &self.rows, &self.chains, row);
                }
            }
            return;
        }
        if PREFETCH {
            hashes.iter().for_each(|&hash| self.addresses.prefetch_control(hash));
        }
        let mut found = 0;
        for (probe, &hash) in hashes.iter().enumerate() {
            if let Some(bucket) = self.table.iter_hash_buckets(hash).next() {
                prefetch_outer(self.table.get_bucket(bucket).map_or(std::ptr::null(), std::ptr::from_ref));
                batch.candidates[found % BATCH] = (probe as u32, bucket as u32);
                found += 1;
            }
        }
        let slot = |bucket: u32| *self.table.get_bucket(bucket as usize).expect("a bucket with a tag is filled");
        if S::HAS_KEY {
            // A key in the table settles a false match without reading the row.
            let tagged = std::mem::take(&mut found);
            for index in 0..tagged {
                let (probe, bucket) = batch.candidates[index];
                let hash = hashes[probe as usize];
                let key = keys[probe as usize % BATCH];
                let is_key = |slot: &S| key.is(slot.key(&self.rows));
                if let Some(bucket) = if is_key(&slot(bucket)) {
                    Some(bucket as usize)
                } else {
                    self.table.find_bucket_index(hash, is_key)
                } {
                    batch.candidates[found % BATCH] = (probe, bucket as u32);
                    found += 1;
                }
            }
        }
        let resolve = |(probe, bucket): (u32, u32)| (probe as usize, slot(bucket).row(&self.rows));
        out.confirm((&self.rows, &self.chains), (keys, &batch.candidates[..found]), true, resolve, |probe| {
            self.find(hashes[probe], keys[probe])
        });
    }

    fn bytes(&self) -> usize {
        self.table.allocation_size() + self.chains.bytes()
    }
}
