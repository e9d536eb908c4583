//! One lookup in a table of Impala's shape, and the lists of duplicates behind its buckets.

use super::ArrayTag;
use super::directory::Directory;
use crate::bucket::{Bucket, Format};
use crate::join::Config;
use crate::join::engine::{BuildRows, Key, Output, Row};
use crate::key::Sought;
use crate::memory::{Array, prefetch_outer};
use bytemuck::{Pod, Zeroable};

/// Sixteen bytes, as in Impala.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    address: u64,
    /// Its address is the number of the next node plus one, and it holds this node's matched flag.
    next: Bucket,
}

/// The buckets, and the array beside them.
pub(super) type Arrays<'t, S> = (&'t [Bucket], &'t [S]);

/// All of a table but its two arrays, so that a method can hold this while those are borrowed.
///
/// A bucket is *its own* if it is not empty and was made from one of `rows` or by [`Self::add_duplicate`].
/// Invariant: the first `node_count` nodes hold addresses of `rows`, and link only among themselves.
pub(super) struct Index<'a, K, const WIDE_ADDRESS: bool> {
    pub(super) rows: BuildRows<'a, K>,
    pub(super) directory: Directory,
    pub(super) config: Config,
    /// Room for every row once a key repeats. Only what is used gets touched.
    nodes: Array<Node>,
    node_count: usize,
}

pub(super) enum Found {
    Key(usize),
    Empty(usize),
    /// Every bucket of the partition holds another key.
    Full,
}

impl<'a, K: Key<'a>, const WIDE_ADDRESS: bool> Index<'a, K, WIDE_ADDRESS> {
    pub(super) const FORMAT: Format = if WIDE_ADDRESS { Format::WIDE } else { Format::NARROW };

    pub(super) fn new(rows: BuildRows<'a, K>, directory: Directory, config: &Config) -> Self {
        Self { rows, directory, config: *config, nodes: Array::default(), node_count: 0 }
    }

    /// The hash with its tag above its 32 bits, where a bucket would have it if there is no side array.
    #[inline(always)]
    fn with_tag<S: ArrayTag>(&self, hash: u64) -> u64 {
        let low = hash & u64::from(u32::MAX);
        let tag = self.directory.tag(hash);
        match S::BITS {
            0 => low | Self::FORMAT.place_tag(tag),
            32 => hash,
            _ => low | tag << 32,
        }
    }

    /// The tag of a prepared hash as it is compared: in its place in a bucket, or as an element of the side array.
    #[inline(always)]
    pub(super) fn tag<S: ArrayTag>(&self, hash: u64) -> u64 {
        match S::BITS {
            0 => hash & Self::FORMAT.tag_mask(),
            32 => hash,
            _ => hash >> 32,
        }
    }

    /// The row whose key stands for a bucket.
    ///
    /// # Safety
    /// The bucket must be its own.
    #[inline(always)]
    pub(super) unsafe fn first_row(&self, bucket: Bucket) -> Row<'a, K> {
        let address = bucket.address(Self::FORMAT);
        // SAFETY: the caller's promise, or for a node the invariant.
        unsafe {
            self.rows.at(if bucket.has_duplicates() { self.nodes[address as usize - 1].address } else { address })
        }
    }

    /// Gives each hash its tag, and prefetches its bucket. In this pass, which has no branch to mispredict,
    /// the freedom to choose the tag's bits costs the proposal next to nothing.
    #[inline(always)]
    pub(super) fn prepare<S: ArrayTag>(&self, (buckets, side): Arrays<'_, S>, hashes: &mut [u64]) {
        for place in hashes {
            let hash = *place;
            *place = self.with_tag::<S>(hash);
            if self.config.prefetch {
                let home = self.directory.partition(hash).bucket(hash, 0);
                prefetch_outer(buckets.as_ptr().wrapping_add(home));
                if S::BITS > 0 {
                    prefetch_outer(side.as_ptr().wrapping_add(home));
                }
            }
        }
    }

    /// Emptiness first, then the tag, then the key. `observe` hears of each bucket read, and
    /// whether its tag matched falsely.
    ///
    /// # Safety
    /// The arrays must have the directory's size, unless `S` has none, and each bucket must be empty or its own.
    #[inline(always)]
    pub(super) unsafe fn find<'p, P: Sought<'p, K>, S: ArrayTag>(
        &self,
        (buckets, side): Arrays<'_, S>,
        hash: u64,
        key: impl Fn() -> P,
        mut observe: impl FnMut(bool),
    ) -> Found {
        let partition = self.directory.partition(hash);
        let tag = self.tag::<S>(hash);
        let mut offset = 0_u32;
        let mut stride = 1;
        let mut step = 0;
        loop {
            let at = partition.bucket(hash, offset);
            // SAFETY: the caller's promise, and a partition's buckets lie within the directory's size.
            let bucket = unsafe { *buckets.get_unchecked(at) };
            if bucket.is_empty() {
                observe(false);
                return Found::Empty(at);
            }
            let tags_match = match S::BITS {
                0 => bucket.tag(Self::FORMAT) == tag,
                // SAFETY: as above.
                _ => S::from_tag(tag) == unsafe { *side.get_unchecked(at) },
            };
            // SAFETY: the caller's promise, for a bucket that is not empty.
            if tags_match && key().is(self.rows.key(unsafe { self.first_row(bucket) })) {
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

    /// Emits the rows of a bucket.
    ///
    /// # Safety
    /// The bucket must be its own.
    #[inline(always)]
    pub(super) unsafe fn emit(&self, probe: usize, bucket: Bucket, out: &mut Output<'_>) {
        if !bucket.has_duplicates() || out.first_only {
            // SAFETY: the caller's promise.
            return out.push(probe, unsafe { self.first_row(bucket) }.payload());
        }
        let mut next = bucket.address(Self::FORMAT);
        while next != 0 {
            let node = &self.nodes[next as usize - 1];
            // SAFETY: the invariant.
            out.push(probe, unsafe { self.rows.at(node.address) }.payload());
            next = node.next.address(Self::FORMAT);
        }
    }

    /// Returns the new node's number plus one.
    fn push_node(&mut self, address: u64, next: u64) -> u64 {
        if self.nodes.is_empty() {
            self.nodes = Array::new(self.rows.count(), self.config.allocate);
        }
        self.nodes[self.node_count] = Node { address, next: Bucket::new(next, 0) };
        self.node_count += 1;
        self.node_count as u64
    }

    /// A key's first duplicate makes two nodes; later ones go to the front. The tag stays.
    ///
    /// # Safety
    /// The bucket must be its own, and `row` one of its rows.
    pub(super) unsafe fn add_duplicate(&mut self, bucket: &mut Bucket, row: Row<'a, K>) {
        let address = bucket.address(Self::FORMAT);
        let next = if bucket.has_duplicates() { address } else { self.push_node(address, 0) };
        *bucket = bucket.with_duplicates(self.push_node(row.address(), next), Self::FORMAT);
    }

    #[inline(always)]
    pub(super) fn flag(&mut self, bucket: &mut Bucket) {
        if !bucket.has_duplicates() {
            return bucket.set_matched();
        }
        let mut next = bucket.address(Self::FORMAT);
        while next != 0 {
            let node = &mut self.nodes[next as usize - 1];
            next = node.next.address(Self::FORMAT);
            node.next.set_matched();
        }
    }

    pub(super) fn unmatched_duplicates(&self) -> impl Iterator<Item = Row<'a, K>> {
        let unmatched = self.nodes[..self.node_count].iter().filter(|node| !node.next.is_matched());
        // SAFETY: the invariant.
        unmatched.map(|node| unsafe { self.rows.at(node.address) })
    }

    pub(super) fn node_bytes(&self) -> usize {
        self.node_count * size_of::<Node>()
    }
}
