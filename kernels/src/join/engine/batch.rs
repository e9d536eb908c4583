//! Keys as a table gets them: evaluated a batch at a time, without the NULLs.

use super::found::{AHEAD, BATCH, Candidates};
use super::row::BuildRows;
use crate::hash::{multiply, multiply_short};
use crate::join::{Config, Relation};
use crate::key::Key;

/// Up to [`BATCH`] keys that are not NULL, with room for a table's passes over them.
#[repr(C, align(64))]
pub struct Batch<K> {
    /// Working memory for the table.
    pub hashes: [u64; BATCH],
    /// Working memory for the table.
    pub candidates: [(u32, u32); BATCH],
    /// Working memory for a table of row numbers. What lies past the keys' hashes may be prefetched.
    pub short_hashes: [u32; BATCH + AHEAD],
    /// Working memory for a table of row numbers.
    pub found: Candidates,
    /// The first [`Self::len`] are the keys.
    pub keys: [K; BATCH],
    /// Each key's row number.
    pub numbers: [u32; BATCH],
    /// How many keys.
    pub len: usize,
}

impl<'a, K: Key<'a>> Batch<K> {
    /// Fills [`Self::hashes`] with the 64-bit hash that all but Impala's tables use.
    #[inline(always)]
    pub fn hash(&mut self, config: &Config) -> &[u64] {
        let mask = config.hash_mask;
        for (out, &key) in self.hashes.iter_mut().zip(&self.keys[..self.len]) {
            *out = multiply(key) & mask;
        }
        &self.hashes[..self.len]
    }

    /// Fills [`Self::short_hashes`] with the 32-bit hash, which is enough for a table of 4-byte slots.
    #[inline(always)]
    pub fn hash_short(&mut self, config: &Config) {
        let mask = config.hash_mask as u32;
        for (out, &key) in self.short_hashes.iter_mut().zip(&self.keys[..self.len]) {
            *out = multiply_short(key) & mask;
        }
    }

    #[inline(always)]
    fn evaluate_nullable(&mut self, (bytes, width): (&[u8], usize), text: &'a [u8], first: u32) {
        let mut len = 0;
        for (row, number) in bytes.chunks_exact(width).zip(first..) {
            (self.keys[len % BATCH], self.numbers[len % BATCH]) = (K::read(row, text), number);
            len += usize::from(row[width - 1] == 0);
        }
        self.len = len;
    }

    #[inline(always)]
    fn evaluate(&mut self, relation: &Relation<'a>, bytes: &[u8], first: u32) {
        if relation.nullable && relation.width == K::SIZE + 1 {
            return self.evaluate_nullable((bytes, K::SIZE + 1), relation.text, first);
        } else if relation.nullable {
            return self.evaluate_nullable((bytes, relation.width), relation.text, first);
        }
        self.len = bytes.len() / relation.width;
        let mut read = |width| {
            self.keys
                .iter_mut()
                .zip(bytes.chunks_exact(width))
                .for_each(|(key, row)| *key = K::read(row, relation.text))
        };
        // A constant width lets a bare column of keys be copied by vectors.
        if relation.width == K::SIZE {
            read(K::SIZE)
        } else {
            read(relation.width)
        }
        self.numbers.iter_mut().enumerate().for_each(|(index, number)| *number = first + index as u32);
    }
}

/// Calls `visit` with each batch of the relation and the bytes of its rows.
#[inline(always)]
pub(super) fn for_batches<'a, K: Key<'a>>(relation: &Relation<'a>, mut visit: impl FnMut(&mut Batch<K>, &[u8], u32)) {
    let mut batch = Batch {
        hashes: [0; _],
        candidates: [(0, 0); _],
        short_hashes: [0; _],
        found: Candidates::new(),
        keys: [K::default(); _],
        numbers: [0; _],
        len: 0,
    };
    for (index, bytes) in relation.bytes.chunks(relation.width.saturating_mul(BATCH)).enumerate() {
        let first = (index * BATCH) as u32;
        batch.evaluate(relation, bytes, first);
        visit(&mut batch, bytes, first);
    }
}

impl<'a, K: Key<'a>> BuildRows<'a, K> {
    /// Calls `visit` with the keys that are not NULL, in row order.
    #[inline(always)]
    pub fn for_batches(&self, mut visit: impl FnMut(&mut Batch<K>)) {
        for_batches(
            &self.relation,
            #[inline(always)]
            |batch, _, _| visit(batch),
        );
    }
}
