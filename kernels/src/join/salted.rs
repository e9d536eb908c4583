//! In the style of DuckDB: one table at most half full, a 16-bit salt above each 48-bit pointer,
//! linear probing, and keys compared in a pass of their own. Unlike DuckDB it prefetches.

use super::Config;
use super::engine::{BATCH, Batch, BuildRows, Chains, Design, Key, Output, Row, Table};
use crate::key::Sought;
use crate::memory::{Array, prefetch_outer};

pub(super) struct Salted;

impl Design for Salted {
    const ADDRESS_BITS: u32 = 48;
    type Table<'a, K: Key<'a>> = SaltedTable<'a, K>;
}

const SALT: u64 = !0 << 48;
const LEAST_SLOTS: usize = 16_384;

/// Invariant: a slot that is not zero holds the address of one of `rows` below its salt.
pub(super) struct SaltedTable<'a, K> {
    rows: BuildRows<'a, K>,
    slots: Array<u64>,
    chains: Chains,
    config: Config,
}

/// The first slot from `at` on that is empty or has the hash's salt.
#[inline(always)]
fn next_salted(slots: &[u64], hash: u64, mut at: usize) -> usize {
    loop {
        at &= slots.len() - 1;
        if slots[at] == 0 || (slots[at] ^ hash) & SALT == 0 {
            return at;
        }
        at += 1;
    }
}

/// The key's row, or the empty slot where it belongs.
#[inline(always)]
fn find<'p, 'a, K: Key<'a>>(
    rows: &BuildRows<'a, K>,
    slots: &[u64],
    hash: u64,
    key: impl Sought<'p, K>,
) -> Result<Row<'a, K>, usize> {
    let mut at = next_salted(slots, hash, hash as usize);
    while slots[at] != 0 {
        // SAFETY: the table's invariant.
        let row = unsafe { rows.at(slots[at] & !SALT) };
        if key.is(rows.key(row)) {
            return Ok(row);
        }
        at = next_salted(slots, hash, at + 1);
    }
    Err(at)
}

#[inline(always)]
fn hash_and_prefetch<'a, K: Key<'a>>(slots: &[u64], batch: &mut Batch<K>, config: &Config) {
    let hashes = batch.hash(config);
    if config.prefetch {
        hashes.iter().for_each(|&hash| prefetch_outer(slots.as_ptr().wrapping_add(hash as usize & (slots.len() - 1))));
    }
}

impl<'a, K: Key<'a>> Table<'a, K> for SaltedTable<'a, K> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        let mut array = Array::new((2 * rows.count()).next_power_of_two().max(LEAST_SLOTS), config.allocate);
        let slots = &mut array[..];
        let mut chains = Chains::new(config);
        rows.for_batches(|batch| {
            hash_and_prefetch(slots, batch, config);
            for ((&hash, &key), &number) in batch.hashes[..batch.len].iter().zip(&batch.keys).zip(&batch.numbers) {
                match find(&rows, slots, hash, key) {
                    Ok(first) => chains.link(&rows, first, number),
                    Err(at) => slots[at] = hash & SALT | rows.row(number).address(),
                }
            }
        });
        Self { rows, slots: array, chains, config: *config }
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        let slots = &self.slots[..];
        let mut found = 0;
        hash_and_prefetch(slots, batch, &self.config);
        for (probe, &hash) in batch.hashes[..batch.len].iter().enumerate() {
            let at = next_salted(slots, hash, hash as usize);
            batch.candidates[found % BATCH] = (probe as u32, at as u32);
            found += usize::from(slots[at] != 0);
        }
        out.confirm(
            (&self.rows, &self.chains),
            (&batch.keys, &batch.candidates[..found]),
            self.config.prefetch,
            // SAFETY: the table's invariant; only filled slots became candidates, and there are at most 2³¹.
            |(probe, at)| (probe as usize, unsafe { self.rows.at(slots[at as usize] & !SALT) }),
            |probe| find(&self.rows, slots, batch.hashes[probe], batch.keys[probe]).ok(),
        );
    }

    fn bytes(&self) -> usize {
        self.slots.bytes() + self.chains.bytes()
    }
}
