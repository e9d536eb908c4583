//! Pointers to build rows. The tables' unsafe code comes down to this file.

use crate::bucket::Format;
use crate::join::{JoinError, Relation};
use crate::key::Key;
use std::marker::PhantomData;

const PAYLOAD: usize = size_of::<u32>();

/// A build row. Invariant: a key `K` and a payload can be read at the pointer for `'a`.
#[derive(Clone, Copy)]
pub struct Row<'a, K>(*const u8, PhantomData<(&'a [u8], K)>);

// SAFETY: a `Row` is a shared borrow of plain bytes.
unsafe impl<K> Send for Row<'_, K> {}
// SAFETY: as for `Send`.
unsafe impl<K> Sync for Row<'_, K> {}

impl<'a, K: Key<'a>> Row<'a, K> {
    /// Its payload.
    #[inline(always)]
    pub fn payload(self) -> u32 {
        // SAFETY: the invariant.
        unsafe { self.0.add(K::SIZE).cast::<u32>().read_unaligned() }
    }

    /// Asks for its cache line.
    #[inline(always)]
    pub fn prefetch(self) {
        crate::memory::prefetch_outer(self.0);
    }

    /// The bits of its address that fit a bucket of today's format.
    #[inline(always)]
    pub(crate) fn address(self) -> u64 {
        self.0.addr() as u64 & Format::WIDE.address_mask()
    }
}

/// The build side, checked to be wide enough for a key `K` and a payload.
#[derive(Clone, Copy)]
pub struct BuildRows<'a, K> {
    pub(super) relation: Relation<'a>,
    len: usize,
    /// The rows' pointer with only the address bits that no bucket stores: a tagged top byte, or
    /// nothing. Adding a stored address gives a pointer with the rows' own provenance.
    origin: Row<'a, ()>,
    key: PhantomData<K>,
}

impl<'a, K: Key<'a>> BuildRows<'a, K> {
    pub(super) fn new(relation: Relation<'a>) -> Result<Self, JoinError> {
        if relation.width < K::SIZE + PAYLOAD + usize::from(relation.nullable) {
            return Err(JoinError::BadRows);
        }
        let origin = Row(
            relation.bytes.as_ptr().map_addr(|address| address & !(Format::WIDE.address_mask() as usize)),
            PhantomData,
        );
        Ok(Self { relation, len: relation.rows(), origin, key: PhantomData })
    }

    /// How many rows, those with NULL keys too.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.len
    }

    /// Row `number`.
    #[inline(always)]
    pub fn row(&self, number: u32) -> Row<'a, K> {
        assert!((number as usize) < self.len);
        Row(self.relation.bytes.as_ptr().wrapping_add(number as usize * self.relation.width), PhantomData)
    }

    /// Row `number`, if there is one.
    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<Row<'a, K>> {
        if (number as usize) < self.len { Some(self.row(number)) } else { None }
    }

    /// Asks for the cache line of row `number`, which need not exist.
    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        crate::memory::prefetch_outer(
            self.relation.bytes.as_ptr().wrapping_add((number as usize).wrapping_mul(self.relation.width)),
        );
    }

    /// The key of row `number`, unless it is NULL.
    #[inline(always)]
    pub(crate) fn key_at(&self, number: u32) -> Option<K> {
        let row = &self.relation.bytes[number as usize * self.relation.width..][..self.relation.width];
        (!self.relation.is_null(row)).then(|| K::read(row, self.relation.text))
    }

    /// The inverse of [`Self::row`]. It divides, so tables use it for duplicates and outer joins only.
    #[inline(always)]
    pub fn number(&self, row: Row<'a, K>) -> u32 {
        (row.0.addr().wrapping_sub(self.relation.bytes.as_ptr().addr()) / self.relation.width) as u32
    }

    /// The row's key.
    #[inline(always)]
    pub fn key(&self, row: Row<'a, K>) -> K {
        // SAFETY: the invariant of `Row`.
        K::read(unsafe { std::slice::from_raw_parts(row.0, K::SIZE) }, self.relation.text)
    }

    /// # Safety
    /// `address` must be the [`Row::address`] of one of these rows.
    #[inline(always)]
    pub(crate) unsafe fn at(&self, address: u64) -> Row<'a, K> {
        Row(self.origin.0.wrapping_add(address as usize), PhantomData)
    }
}
