//! Building and probing as Impala does: hash and prefetch a group, then take its rows one by one.

use super::Side;
use super::buckets::{Directory, PARTITIONS, partition_of};
use crate::hash::hash_all;
use crate::join::engine::{BATCH, Batch, BuildRows, Key, Output, Row, Table};
use crate::join::{Census, Config, TagSource};
use crate::memory::{Array, prefetch};
use crate::tagged_pointer::{DUPLICATES, Format, MATCHED};

/// Sixteen bytes: a row, then the matched flag and the number of the next node plus one.
struct Node<'a, K> {
    row: Row<'a, K>,
    next: u64,
}

/// Invariant: a bucket that is not zero and lacks `DUPLICATES` holds the address of one of `rows`.
pub(in crate::join) struct Partitioned<'a, K, S, const WIDE_ADDRESS: bool> {
    pub(super) index: Index<'a, K, WIDE_ADDRESS>,
    pub(super) buckets: Array<u64>,
    side: Array<S>,
}

/// All but the two arrays, so that a method can hold this while those are borrowed.
pub(super) struct Index<'a, K, const WIDE_ADDRESS: bool> {
    pub(super) rows: BuildRows<'a, K>,
    pub(super) directory: Directory,
    pub(super) config: Config,
    nodes: Vec<Node<'a, K>>,
}

pub(super) enum Found {
    Key(usize),
    Empty(usize),
    /// Every bucket of the partition holds another key.
    Full,
}

/// Otherwise the upper half of a hash is ignored.
fn needs_wide_hash<S: Side>(config: &Config) -> bool {
    S::BITS < 32 && config.tag_source == TagSource::WideHash
}

fn hash_keys<'a, K: Key<'a>, S: Side>(config: &Config, keys: &[K], hashes: &mut [u64]) {
    hash_all(config.hash, needs_wide_hash::<S>(config), keys, hashes);
    if config.hash_mask != u64::MAX {
        hashes.iter_mut().for_each(|hash| *hash &= config.hash_mask);
    }
}

pub(super) fn hash_batch<'a, K: Key<'a>, S: Side>(config: &Config, batch: &mut Batch<K>) {
    hash_keys::<K, S>(config, &batch.keys[..batch.len], &mut batch.hashes);
}

impl<'a, K: Key<'a>, const WIDE_ADDRESS: bool> Index<'a, K, WIDE_ADDRESS> {
    const FORMAT: Format = if WIDE_ADDRESS { Format::WIDE } else { Format::NARROW };

    /// The tag as it is compared: in its place in a bucket, or as an element of the side array.
    #[inline(always)]
    pub(super) fn tag<S: Side>(&self, hash: u64) -> u64 {
        match S::BITS {
            0 => Self::FORMAT.place_tag(self.directory.tag(hash)),
            32 => hash,
            _ => self.directory.tag(hash),
        }
    }

    /// The row whose key stands for a bucket of this table that is not empty.
    #[inline(always)]
    pub(super) fn first_row(&self, bucket: u64) -> Row<'a, K> {
        let address = bucket & Self::FORMAT.address_mask();
        if bucket & DUPLICATES != 0 {
            return self.nodes[address as usize - 1].row;
        }
        // SAFETY: callers pass only filled buckets of this table, so its invariant applies.
        unsafe { self.rows.at(address) }
    }

    #[inline(always)]
    pub(super) fn prefetch<S: Side>(&self, (buckets, side): (&[u64], &[S]), hashes: impl Iterator<Item = u64>) {
        if self.config.prefetch {
            for hash in hashes {
                let home = self.directory.partition(hash).bucket(hash, 0);
                prefetch(buckets.as_ptr().wrapping_add(home));
                if S::BITS > 0 {
                    prefetch(side.as_ptr().wrapping_add(home));
                }
            }
        }
    }

    /// Emptiness first, then the tag, then the key. `observe` hears of each bucket read, and
    /// whether its tag matched falsely.
    #[inline(always)]
    pub(super) fn find<S: Side>(
        &self,
        (buckets, side): (&[u64], &[S]),
        hash: u64,
        key: impl Fn() -> K,
        mut observe: impl FnMut(bool),
    ) -> Found {
        let (partition, tag) = (self.directory.partition(hash), self.tag::<S>(hash));
        let (mut offset, mut stride, mut step) = (0_u32, 1, 0);
        loop {
            let at = partition.bucket(hash, offset);
            // SAFETY: the arrays have the directory's size, and a partition's buckets lie within it.
            let bucket = unsafe { *buckets.get_unchecked(at) };
            if bucket == 0 {
                observe(false);
                return Found::Empty(at);
            }
            let tags_match = match S::BITS {
                0 => bucket & Self::FORMAT.tag_mask() == tag,
                // SAFETY: as above.
                _ => S::from_tag(tag) == unsafe { *side.get_unchecked(at) },
            };
            if tags_match && self.rows.key(self.first_row(bucket)) == key() {
                observe(false);
                return Found::Key(at);
            }
            observe(tags_match);
            if step == partition.mask {
                return Found::Full;
            }
            step += 1;
            offset = offset.wrapping_add(stride);
            stride += u32::from(!self.config.linear);
        }
    }

    /// Emits the rows of a filled bucket.
    #[inline(always)]
    pub(super) fn emit(&self, probe: usize, bucket: u64, out: &mut Output<'_>) {
        if bucket & DUPLICATES == 0 || out.first_only {
            return out.push(probe, self.first_row(bucket).payload());
        }
        let mut next = bucket & Self::FORMAT.address_mask();
        while next != 0 {
            let node = &self.nodes[next as usize - 1];
            out.push(probe, node.row.payload());
            next = node.next & !MATCHED;
        }
    }

    /// A key's first duplicate makes two nodes; later ones go to the front. The tag stays.
    fn add_duplicate(&mut self, bucket: &mut u64, row: Row<'a, K>) {
        let mut next = *bucket & Self::FORMAT.address_mask();
        if *bucket & DUPLICATES == 0 {
            self.nodes.push(Node { row: self.first_row(*bucket), next: 0 });
            next = self.nodes.len() as u64;
        }
        self.nodes.push(Node { row, next });
        *bucket = *bucket & Self::FORMAT.tag_mask() | DUPLICATES | self.nodes.len() as u64;
    }

    #[inline(always)]
    pub(super) fn flag(&mut self, bucket: &mut u64) {
        if *bucket & DUPLICATES == 0 {
            *bucket |= MATCHED;
            return;
        }
        let mut next = *bucket & Self::FORMAT.address_mask();
        while next != 0 {
            let node = &mut self.nodes[next as usize - 1];
            next = node.next & !MATCHED;
            node.next |= MATCHED;
        }
    }
}

/// Each partition's rows, as a number above a 32-bit hash. Impala copies whole rows here and hashes
/// them again to insert them, so this is the cheaper form.
fn partition<'a, K: Key<'a>, S: Side>(rows: &BuildRows<'a, K>, config: &Config) -> [Vec<u64>; PARTITIONS] {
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

impl<'a, K: Key<'a>, S: Side, const WIDE_ADDRESS: bool> Table<'a, K> for Partitioned<'a, K, S, WIDE_ADDRESS> {
    const HAS_FLAGS: bool = true;

    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let lists = partition::<K, S>(&rows, config);
        let tag_bits =
            if S::BITS > 0 { S::BITS } else { config.tag_bits.min(Index::<K, WIDE_ADDRESS>::FORMAT.tag_bits()) };
        let directory = Directory::new(lists.each_ref().map(Vec::len), config.max_load, config.tag_source, tag_bits);
        let mut table = Self {
            index: Index { rows, directory, config: *config, nodes: Vec::new() },
            buckets: Array::new(directory.buckets, config.allocate),
            side: Array::new(if S::BITS > 0 { directory.buckets } else { 0 }, config.allocate),
        };
        let (index, buckets, side) = (&mut table.index, table.buckets.get_mut(), table.side.get_mut());
        let mut hashes = [0; BATCH];
        for group in lists.iter().flat_map(|list| list.chunks(BATCH)) {
            let row_of = |entry: u64| rows.row((entry >> 32) as u32);
            if needs_wide_hash::<S>(config) {
                let keys: Vec<K> = group.iter().map(|&entry| rows.key(row_of(entry))).collect();
                hash_keys::<K, S>(config, &keys, &mut hashes);
            } else {
                hashes[..group.len()].copy_from_slice(group);
            }
            index.prefetch((buckets, side), hashes[..group.len()].iter().copied());
            for (&entry, &hash) in group.iter().zip(&hashes) {
                let row = row_of(entry);
                match index.find((buckets, side), hash, || rows.key(row), |_| {}) {
                    Found::Empty(at) if S::BITS == 0 => buckets[at] = row.address() | index.tag::<S>(hash),
                    Found::Empty(at) => (buckets[at], side[at]) = (row.address(), S::from_tag(index.tag::<S>(hash))),
                    Found::Key(at) => index.add_duplicate(&mut buckets[at], row),
                    Found::Full => unreachable!("a partition has a bucket for each row"),
                }
            }
        }
        index.nodes.shrink_to_fit();
        table
    }

    fn probe(&self, batch: &mut Batch<K>, out: &mut Output<'_>) {
        let (index, arrays) = (&self.index, (self.buckets.get(), self.side.get()));
        hash_batch::<K, S>(&index.config, batch);
        index.prefetch(arrays, batch.hashes[..batch.len].iter().copied());
        for (probe, (&hash, &key)) in batch.hashes[..batch.len].iter().zip(&batch.keys).enumerate() {
            if let Found::Key(at) = index.find(arrays, hash, || key, |_| {}) {
                index.emit(probe, arrays.0[at], out);
            }
        }
    }

    fn probe_and_flag(&mut self, batch: &mut Batch<K>, out: &mut Output<'_>) {
        let (index, buckets, side) = (&mut self.index, self.buckets.get_mut(), self.side.get());
        hash_batch::<K, S>(&index.config, batch);
        index.prefetch((buckets, side), batch.hashes[..batch.len].iter().copied());
        for probe in 0..batch.len {
            if let Found::Key(at) = index.find((buckets, side), batch.hashes[probe], || batch.keys[probe], |_| {}) {
                index.emit(probe, buckets[at], out);
                index.flag(&mut buckets[at]);
            }
        }
    }

    fn for_unmatched(&self, visit: &mut dyn FnMut(Row<'a, K>)) {
        let single = self.buckets.get().iter().filter(|&&bucket| bucket != 0 && bucket & (MATCHED | DUPLICATES) == 0);
        let duplicated = self.index.nodes.iter().filter(|node| node.next & MATCHED == 0);
        single.map(|&bucket| self.index.first_row(bucket)).chain(duplicated.map(|node| node.row)).for_each(visit);
    }

    fn bytes(&self) -> usize {
        self.buckets.bytes() + self.side.bytes() + self.index.nodes.capacity() * size_of::<Node<'a, K>>()
    }

    fn census(&self) -> Option<Census> {
        let stretches = self
            .index
            .directory
            .partitions
            .iter()
            .map(|partition| &self.buckets.get()[partition.start..][..=partition.mask as usize]);
        Some(Census {
            partitions: stretches
                .map(|buckets| (buckets.len(), buckets.iter().filter(|&&bucket| bucket != 0).count()))
                .collect(),
            bucket_bytes: size_of_val(self.buckets.get()) + size_of_val(self.side.get()),
            tag_bits: self.index.directory.tag_bits,
            ..Census::default()
        })
    }

    fn count(&self, batch: &mut Batch<K>, census: &mut Census) {
        let arrays = (self.buckets.get(), self.side.get());
        hash_batch::<K, S>(&self.index.config, batch);
        self.index.prefetch(arrays, batch.hashes[..batch.len].iter().copied());
        for (&hash, &key) in batch.hashes[..batch.len].iter().zip(&batch.keys) {
            let observe = |false_match| {
                census.buckets_visited += 1;
                census.false_matches += usize::from(false_match);
            };
            match self.index.find(arrays, hash, || key, observe) {
                Found::Key(_) => census.hits += 1,
                Found::Empty(_) | Found::Full => census.misses += 1,
            }
        }
    }
}
