//! From a hash to a partition, a home bucket and a tag.

use crate::join::TagSource;

pub(super) const PARTITIONS: usize = 16;

/// Hash bits below the partition's.
const BELOW_PARTITION: u32 = 28;

#[inline(always)]
pub(super) fn partition_of(hash: u64) -> usize {
    (hash as u32 >> BELOW_PARTITION) as usize
}

/// One partition's stretch of the bucket array.
#[derive(Clone, Copy, Default)]
pub(super) struct Partition {
    pub(super) start: usize,
    /// Its buckets, less one.
    pub(super) mask: u32,
    tag_shift: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Directory {
    pub(super) partitions: [Partition; PARTITIONS],
    pub(super) buckets: usize,
    pub(super) tag_bits: u32,
    // Every `TagSource` is a mask, a product, a shift and a mask, so none needs a branch.
    keep: u64,
    factor: u64,
    tag_mask: u64,
}

impl Directory {
    /// Sizes each partition once, for its rows, duplicates included.
    pub(super) fn new(rows: [usize; PARTITIONS], max_load: f64, source: TagSource, tag_bits: u32) -> Self {
        let mut buckets = 0;
        let partitions = rows.map(|rows| {
            let size = ((rows as f64 / max_load) as usize).clamp(1, 1 << 31).next_power_of_two();
            let tag_shift = match source {
                TagSource::Top => 32 - tag_bits,
                TagSource::Unspent | TagSource::UnspentAndLow => size.ilog2(),
                TagSource::WideHash => 32,
            };
            buckets += size;
            Partition { start: buckets - size, mask: size as u32 - 1, tag_shift }
        });
        let (keep, factor) = match source {
            TagSource::Top | TagSource::WideHash => (u64::MAX, 1),
            TagSource::Unspent => ((1 << BELOW_PARTITION) - 1, 1),
            // A second copy above the first makes the shift a rotation.
            TagSource::UnspentAndLow => ((1 << BELOW_PARTITION) - 1, (1 << BELOW_PARTITION) + 1),
        };
        Self { partitions, buckets, tag_bits, keep, factor, tag_mask: (1 << tag_bits) - 1 }
    }

    #[inline(always)]
    pub(super) fn partition(&self, hash: u64) -> Partition {
        self.partitions[partition_of(hash)]
    }

    #[inline(always)]
    pub(super) fn tag(&self, hash: u64) -> u64 {
        (hash & self.keep).wrapping_mul(self.factor) >> self.partition(hash).tag_shift & self.tag_mask
    }
}

impl Partition {
    /// The bucket `offset` after the hash's home.
    #[inline(always)]
    pub(super) fn bucket(self, hash: u64, offset: u32) -> usize {
        self.start + ((hash as u32).wrapping_add(offset) & self.mask) as usize
    }
}
