//! Hashing of join keys, a batch at a time.

mod crc;

use crate::join::engine::Key;

/// The function that Impala's tables and their tagged forms hash with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HashFunction {
    /// CRC32C with its halves swapped, as Impala's first partitioning level. 32 bits.
    Crc,
    /// A MurmurHash2-64 round per 8 bytes, as on Impala's deeper levels.
    Murmur,
    /// One product between two folds per 8 bytes. The other tables and the peers always use it.
    Multiply,
}

/// Impala's seed for a plan's first node.
const SEED: u32 = 1;

/// Hashes each key. `widen` gives a CRC, which has no upper half, that of [`HashFunction::Multiply`].
#[inline(always)]
pub(crate) fn hash_all<'a, K: Key<'a>>(function: HashFunction, widen: bool, keys: &[K], out: &mut [u64]) {
    match function {
        HashFunction::Crc => crc::hash_all(keys, out),
        HashFunction::Murmur => out.iter_mut().zip(keys).for_each(|(out, &key)| *out = murmur(key)),
        HashFunction::Multiply => out.iter_mut().zip(keys).for_each(|(out, &key)| *out = multiply(key)),
    }
    if widen && function == HashFunction::Crc {
        out.iter_mut().zip(keys).for_each(|(out, &key)| *out |= multiply(key) >> 32 << 32);
    }
}

#[inline(always)]
pub(crate) fn multiply<'a, K: Key<'a>>(key: K) -> u64 {
    key.fold(
        0x243f_6a88_85a3_08d3,
        #[inline(always)]
        |state, word, _| {
            // Only the low half of a product, so that a batch of these vectorises.
            let bits = state ^ word;
            let product = (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            product ^ product >> 32
        },
    )
}

#[inline(always)]
fn murmur<'a, K: Key<'a>>(key: K) -> u64 {
    const FACTOR: u64 = 0xc6a4_a793_5bd1_e995;
    let shuffle = |bits: u64| bits ^ bits >> 47;
    let state = key.fold(SEED.into(), |state, word, _| {
        (state ^ shuffle(word.wrapping_mul(FACTOR)).wrapping_mul(FACTOR)).wrapping_mul(FACTOR)
    });
    shuffle(shuffle(state).wrapping_mul(FACTOR))
}
