//! Building and probing as Impala does: hash and prefetch a group, then take its rows one by one.

use super::ArrayTag;
use super::directory::{Directory, PARTITIONS, partition_of};
use super::index::{Arrays, Found, Index};
use crate::bucket::Bucket;
use crate::hash::hash_all;
use crate::join::engine::{BATCH, Batch, BuildRows, Key, Output, Row, Table};
use crate::join::{Census, Config, TagSource};
use crate::key::Sought;
use crate::memory::Array;

/// Invariant: the arrays are as [`Index::find`] needs them.
pub(in crate::join) struct Partitioned<'a, K, S, const WIDE_ADDRESS: bool> {
    pub(super) index: Index<'a, K, WIDE_ADDRESS>,
    pub(super) buckets: Array<Bucket>,
    side: Array<S>,
}

impl<'a, K: Key<'a>, S: ArrayTag, const WIDE_ADDRESS: bool> Partitioned<'a, K, S, WIDE_ADDRESS> {
    /// Impala's first pass over a group of probes.
    #[inline(always)]
    pub(super) fn hash_and_prefetch<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>) -> Arrays<'_, S> {
        let arrays = (&self.buckets[..], &self.side[..]);
        hash_batch::<_, S>(&self.index.config, batch);
        self.index.prepare(arrays, &mut batch.hashes[..batch.len]);
        arrays
    }
}

/// Otherwise the upper half of a hash is ignored.
fn needs_wide_hash<S: ArrayTag>(config: &Config) -> bool {
    S::BITS < 32 && config.tag_source == TagSource::WideHash
}

fn hash_keys<'a, K: Key<'a>, S: ArrayTag>(config: &Config, keys: &[K], hashes: &mut [u64]) {
    hash_all(config.hash, needs_wide_hash::<S>(config), keys, hashes);
    if config.hash_mask != u64::MAX {
        hashes.iter_mut().for_each(|hash| *hash &= config.hash_mask);
    }
}

fn hash_batch<'a, K: Key<'a>, S: ArrayTag>(config: &Config, batch: &mut Batch<K>) {
    hash_keys::<K, S>(config, &batch.keys[..batch.len], &mut batch.hashes);
}

/// Each partition's rows, as a number above a 32-bit hash. Impala copies whole rows here and hashes
/// them again to insert them, so this is the cheaper form.
fn partition<'a, K: Key<'a>, S: ArrayTag>(rows: &BuildRows<'a, K>, config: &Config) -> [Vec<u64>; PARTITIONS] {
    let expected = rows.count() / PARTITIONS;
    let mut lists = std::array::from_fn(|_| Vec::with_capacity(expected + expected / 16 + 64));
    rows.for_batches(|batch| {
        hash_batch::<K, S>(config, batch);
        for (&hash, &number) in batch.hashes[..batch.len].iter().zip(&batch.numbers) {
            Vec::push(&mut lists[partition_of(hash)], u64::from(number) << 32 | hash & u64::from(u32::MAX));
        }
    });
    lists
}

impl<'a, K: Key<'a>, S: ArrayTag, const WIDE_ADDRESS: bool> Table<'a, K> for Partitioned<'a, K, S, WIDE_ADDRESS> {
    const HAS_FLAGS: bool = true;

    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let lists = partition::<K, S>(&rows, config);
        let tag_bits =
            if S::BITS > 0 { S::BITS } else { config.tag_bits.min(Index::<K, WIDE_ADDRESS>::FORMAT.tag_bits()) };
        let directory = Directory::new(lists.each_ref().map(Vec::len), config.max_load, config.tag_source, tag_bits);
        let mut table = Self {
            index: Index::new(rows, directory, config),
            buckets: Array::new(directory.buckets, config.allocate),
            side: Array::new(if S::BITS > 0 { directory.buckets } else { 0 }, config.allocate),
        };
        let index = &mut table.index;
        let buckets = &mut table.buckets[..];
        let side = &mut table.side[..];
        let mut hashes = [0; BATCH];
        for group in lists.iter().flat_map(|list| list.chunks(BATCH)) {
            let row_of = |entry: u64| rows.row((entry >> 32) as u32);
            if needs_wide_hash::<S>(config) {
                let keys: Vec<K> = group.iter().map(|&entry| rows.key(row_of(entry))).collect();
                hash_keys::<K, S>(config, &keys, &mut hashes);
            } else {
                hashes[..group.len()].copy_from_slice(group);
            }
            index.prepare((buckets, side), &mut hashes[..group.len()]);
            for (&entry, &hash) in group.iter().zip(&hashes) {
                let row = row_of(entry);
                // SAFETY: the arrays have the directory's size, and only these arms fill buckets.
                match unsafe { index.find((buckets, side), hash, || rows.key(row), |_| {}) } {
                    Found::Empty(at) if S::BITS == 0 => buckets[at] = Bucket::new(row.address(), index.tag::<S>(hash)),
                    Found::Empty(at) => {
                        (buckets[at], side[at]) = (Bucket::new(row.address(), 0), S::from_tag(index.tag::<S>(hash)))
                    }
                    // SAFETY: a bucket with the key is not empty.
                    Found::Key(at) => unsafe { index.add_duplicate(&mut buckets[at], row) },
                    Found::Full => unreachable!("a partition has a bucket for each row"),
                }
            }
        }
        table
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        let index = &self.index;
        let arrays = self.hash_and_prefetch(batch);
        for (probe, (&hash, &key)) in batch.hashes[..batch.len].iter().zip(&batch.keys).enumerate() {
            // SAFETY: the invariant, and a bucket with the key is not empty.
            unsafe {
                if let Found::Key(at) = index.find(arrays, hash, || key, |_| {}) {
                    index.emit(probe, arrays.0[at], out);
                }
            }
        }
    }

    fn probe_and_flag<'p>(&mut self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        self.hash_and_prefetch(batch);
        let index = &mut self.index;
        let buckets = &mut self.buckets[..];
        let side = &self.side[..];
        for probe in 0..batch.len {
            // SAFETY: as in `probe`.
            unsafe {
                if let Found::Key(at) = index.find((buckets, side), batch.hashes[probe], || batch.keys[probe], |_| {}) {
                    index.emit(probe, buckets[at], out);
                    index.flag(&mut buckets[at]);
                }
            }
        }
    }

    fn for_unmatched(&self, visit: &mut dyn FnMut(Row<'a, K>)) {
        let single =
            self.buckets.iter().filter(|bucket| !(bucket.is_empty() || bucket.is_matched() || bucket.has_duplicates()));
        // SAFETY: the invariant, for buckets that are not empty.
        let single = single.map(|&bucket| unsafe { self.index.first_row(bucket) });
        single.chain(self.index.unmatched_duplicates()).for_each(visit);
    }

    fn bytes(&self) -> usize {
        self.buckets.bytes() + self.side.bytes() + self.index.node_bytes()
    }

    fn census(&self) -> Option<Census> {
        let stretches = self
            .index
            .directory
            .partitions
            .iter()
            .map(|partition| &self.buckets[partition.start..][..=partition.mask as usize]);
        Some(Census {
            partitions: stretches
                .map(|buckets| (buckets.len(), buckets.iter().filter(|bucket| !bucket.is_empty()).count()))
                .collect(),
            bucket_bytes: size_of_val(&self.buckets[..]) + size_of_val(&self.side[..]),
            tag_bits: self.index.directory.tag_bits,
            ..Census::default()
        })
    }

    fn count<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, census: &mut Census) {
        let arrays = self.hash_and_prefetch(batch);
        for (&hash, &key) in batch.hashes[..batch.len].iter().zip(&batch.keys) {
            let observe = |false_match| {
                census.buckets_visited += 1;
                census.false_matches += usize::from(false_match);
            };
            // SAFETY: the invariant.
            match unsafe { self.index.find(arrays, hash, || key, observe) } {
                Found::Key(_) => census.hits += 1,
                Found::Empty(_) | Found::Full => census.misses += 1,
            }
        }
    }
}
