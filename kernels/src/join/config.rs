//! What a join is, and how its table is tuned.

use crate::Isa;
use crate::hash::HashFunction;
use crate::memory::Block;

/// Which rows a join gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinKind {
    /// Each pair with equal keys.
    Inner,
    /// Each probe row that has a match, once.
    Semi,
    /// Each probe row that has none.
    Anti,
    /// Full outer: the pairs, and the unmatched rows of both sides.
    Outer,
}

impl JoinKind {
    /// Whether one match settles a probe, so that duplicates do not matter.
    pub(super) fn needs_one_match(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }
}

/// Which hash bits make a tag. The top 4 bits of 32 choose the partition, and the low `k` the bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TagSource {
    /// The top bits, four of which are constant within a partition.
    Top,
    /// The `28 − k` bits between partition and bucket, and no more.
    Unspent,
    /// Those, then the low bucket bits, which tell apart rows displaced from other buckets.
    UnspentAndLow,
    /// Bits 32 and up of a 64-bit hash.
    WideHash,
}

/// Start from `Config::default()`: an inner join, tuned as Impala is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Config {
    pub(super) policy: Policy,
    /// Which rows the join gives.
    pub kind: JoinKind,
    /// Whether NULL matches NULL, as with `IS NOT DISTINCT FROM`.
    pub nulls_equal: bool,
    /// Whether tables prefetch.
    pub prefetch: bool,
    pub(super) allocate: fn(usize) -> Block,
    /// Applied to every hash. Tests clear bits to force collisions.
    pub hash_mask: u64,
    /// Tables of Impala's shape: the hash function.
    pub hash: HashFunction,
    /// Tables of Impala's shape: linear probing instead of quadratic.
    pub linear: bool,
    /// Tables of Impala's shape: the highest load, from 0.05 to 1, before rounding up to a power of two.
    pub max_load: f64,
    /// Tagged pointers of Impala's shape: hash bits to keep, if there is room for that many.
    pub tag_bits: u32,
    /// Tags of Impala's shape: which hash bits.
    pub tag_source: TagSource,
    /// Tables that choose their own tier: the most that they may use.
    pub max_isa: Isa,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            policy: Policy::Adaptive,
            kind: JoinKind::Inner,
            nulls_equal: false,
            prefetch: true,
            allocate: crate::memory::from_heap,
            hash_mask: u64::MAX,
            hash: HashFunction::Crc,
            linear: false,
            max_load: 2.0 / 3.0,
            tag_bits: 14,
            tag_source: TagSource::UnspentAndLow,
            max_isa: Isa::Any,
        }
    }
}

impl Config {
    /// Takes table memory from `allocate` instead of the heap, so that the caller chooses the page size.
    ///
    /// # Safety
    /// A block must have at least the size asked, start zeroed, and always dereference to the same
    /// bytes, which nothing else changes. Tables follow the addresses that they find in it.
    pub unsafe fn set_allocator(&mut self, allocate: fn(usize) -> Block) {
        self.allocate = allocate;
    }

    /// Memory as the tables get it.
    pub fn allocate(&self, bytes: usize) -> Block {
        (self.allocate)(bytes)
    }
}

/// What a table that chooses as it builds may choose. Its variant sets it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Policy {
    Adaptive,
    AlwaysDirect,
    Crc,
    Partitioned,
}
