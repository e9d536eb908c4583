//! A growing table for `GROUP BY key` with `COUNT(*)`: the case that IMPALA-15718 leaves out.
//!
//! As in Impala, 16 partitions start at 1,024 buckets and double at three quarters full. With
//! stored hashes a resize reads only the table. With tags alone it must hash every group's key again.

use crate::bucket::{Bucket, Format};
use crate::hash::{HashFunction, hash_all};
use crate::isa::{Variant, variant};
use crate::memory::prefetch_outer;

/// The variants.
pub static VARIANTS: &[Variant<Aggregate>] = &[
    variant!("split", Scalar, aggregate::<true>, "Impala today: a resize reinserts by stored hash"),
    variant!("tagged", Scalar, aggregate::<false>, "14-bit tags alone: a resize reads and hashes each key"),
];

/// `(keys, expected_groups)` to each distinct key and its count, in order of first appearance. The
/// table starts large enough for `expected_groups`; with 0 it starts as Impala's does.
pub type Aggregate = fn(&[u64], usize) -> Vec<(u64, u64)>;

/// Keys per batch: Impala's prefetch group.
const BATCH: usize = 1024;
const PARTITIONS: usize = 16;
const FORMAT: Format = Format::NARROW;

/// A bucket's address field holds the group's number plus one.
struct Partition<const STORES_HASHES: bool> {
    buckets: Vec<Bucket>,
    hashes: Vec<u32>,
    filled: usize,
}

impl<const STORES_HASHES: bool> Partition<STORES_HASHES> {
    fn new(size: usize) -> Self {
        Self { buckets: bytemuck::zeroed_vec(size), hashes: vec![0; if STORES_HASHES { size } else { 0 }], filled: 0 }
    }

    /// The unspent bits, then the low bucket bits.
    #[inline(always)]
    fn tag(&self, hash: u32) -> u64 {
        let below_partition = u64::from(hash << 4 >> 4);
        FORMAT.place_tag((below_partition | below_partition << 28) >> self.buckets.len().trailing_zeros())
            & FORMAT.tag_mask()
    }

    #[inline(always)]
    fn prefetch(&self, hash: u32) {
        let home = hash as usize & (self.buckets.len() - 1);
        prefetch_outer(self.buckets.as_ptr().wrapping_add(home));
        if STORES_HASHES {
            prefetch_outer(self.hashes.as_ptr().wrapping_add(home));
        }
    }

    /// The group that `is_key` accepts, or else `new_group`, which is then entered.
    #[inline(always)]
    fn find_or_insert(&mut self, hash: u32, new_group: usize, is_key: impl Fn(usize) -> bool) -> usize {
        let tag = if STORES_HASHES { 0 } else { self.tag(hash) };
        let mut at = hash as usize;
        let mut step = 0;
        loop {
            at = (at + step) & (self.buckets.len() - 1);
            let bucket = self.buckets[at];
            if bucket.is_empty() {
                self.buckets[at] = Bucket::new(new_group as u64 + 1, tag);
                if STORES_HASHES {
                    self.hashes[at] = hash;
                }
                self.filled += 1;
                return new_group;
            }
            let tags_match = if STORES_HASHES { self.hashes[at] == hash } else { bucket.tag(FORMAT) == tag };
            if tags_match && is_key(group_of(bucket)) {
                return group_of(bucket);
            }
            step += 1;
        }
    }

    #[cold]
    fn double(&mut self, groups: &[(u64, u64)]) {
        let old = std::mem::replace(self, Self::new(2 * self.buckets.len()));
        if STORES_HASHES {
            for (&bucket, &hash) in old.buckets.iter().zip(&old.hashes).filter(|(bucket, _)| !bucket.is_empty()) {
                self.find_or_insert(hash, group_of(bucket), |_| false);
            }
            return;
        }
        let mut numbers = [0; BATCH];
        let mut keys = [0; BATCH];
        let mut hashes = [0; BATCH];
        for buckets in old.buckets.chunks(BATCH) {
            let mut len = 0;
            for &bucket in buckets {
                numbers[len % BATCH] = group_of(bucket);
                len += usize::from(!bucket.is_empty());
            }
            keys.iter_mut().zip(&numbers[..len]).for_each(|(key, &number)| *key = groups[number].0);
            hash_all(HashFunction::Crc, false, &keys[..len], &mut hashes);
            for (&number, &hash) in numbers[..len].iter().zip(&hashes) {
                self.find_or_insert(hash as u32, number, |_| false);
            }
        }
    }
}

#[inline(always)]
fn group_of(bucket: Bucket) -> usize {
    (bucket.address(FORMAT) as usize).wrapping_sub(1)
}

fn aggregate<const STORES_HASHES: bool>(keys: &[u64], expected_groups: usize) -> Vec<(u64, u64)> {
    let size = (expected_groups.min(keys.len()) / PARTITIONS * 4 / 3).next_power_of_two().max(1024);
    let mut partitions: [Partition<STORES_HASHES>; PARTITIONS] = std::array::from_fn(|_| Partition::new(size));
    let mut groups = Vec::<(u64, u64)>::with_capacity(keys.len());
    let mut hashes = [0; BATCH];
    for keys in keys.chunks(BATCH) {
        hash_all(HashFunction::Crc, false, keys, &mut hashes);
        hashes[..keys.len()].iter().for_each(|&hash| partitions[hash as usize >> 28].prefetch(hash as u32));
        for (&key, &hash) in keys.iter().zip(&hashes) {
            let partition = &mut partitions[hash as usize >> 28];
            if partition.filled * 4 >= partition.buckets.len() * 3 {
                partition.double(&groups);
            }
            let group = partition.find_or_insert(hash as u32, groups.len(), |group| groups[group].0 == key);
            match groups.get_mut(group) {
                Some((_, count)) => *count += 1,
                None => groups.push((key, 1)),
            }
        }
    }
    groups
}
