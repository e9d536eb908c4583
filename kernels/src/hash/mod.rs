//! Hashing of join keys, a batch at a time.

mod crc;

use crate::key::Key;

/// The function that Impala's tables and their tagged forms hash with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HashFunction {
    /// CRC32C with its halves swapped, as Impala's first partitioning level. 32 bits.
    Crc,
    /// A MurmurHash2-64 round per 8 bytes, as on Impala's deeper levels.
    Murmur,
    /// A product and a fold per 8 bytes, and one more at the end. Most other tables and peers always use it.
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

/// A product carries each bit upward, and the fold brings the upper half down again. One round leaves
/// a key such as `i << 32` with the same bits in both halves, so a second follows.
#[inline(always)]
pub(crate) fn multiply<'a, K: Key<'a>>(key: K) -> u64 {
    #[inline(always)]
    fn round(bits: u64) -> u64 {
        let product = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ product >> 32
    }
    round(key.fold(
        0x243f_6a88_85a3_08d3,
        #[inline(always)]
        |state, word, _| round(state ^ word),
    ))
}

/// The same in 32 bits, so that a vector holds twice the keys and AVX2 has the product as one instruction.
#[inline(always)]
pub(crate) fn multiply_short<'a, K: Key<'a>>(key: K) -> u32 {
    #[inline(always)]
    fn round(bits: u32, factor: u32) -> u32 {
        let product = bits.wrapping_mul(factor);
        product ^ product >> 15
    }
    if !K::IS_FIXED {
        return multiply(key) as u32;
    }
    let state = key.fold(
        0x243f_6a88,
        #[inline(always)]
        |state, word, size| {
            let low = round((state ^ word) as u32, 0x7feb_352d);
            if size == 4 { low } else { round(low.wrapping_add((word >> 32) as u32), 0x9e37_79b1) }.into()
        },
    );
    round(state as u32, 0x846c_a68b)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A table of these keys takes some of a hash's top bits for the place, and some low ones for the tag.
    #[test]
    fn ordinary_structure_collides_no_more_than_chance() {
        const KEYS: u64 = 1 << 15;
        let mut patterns: Vec<Box<dyn Fn(u64) -> u64>> = vec![
            Box::new(|id| id << 32 | id),
            Box::new(|id| (id / 200) << 32 | (id % 200)),
            Box::new(|id| (id as f64).to_bits()),
            Box::new(|id| 1_700_000_000_000_000_000 + id * 1_000_000_000),
        ];
        patterns.extend((0..=48).map(|shift| Box::new(move |id| id << shift) as _));
        let hashes: [fn(u64) -> u32; 3] = [
            multiply_short,
            |key| multiply(key) as u32,
            |key| (multiply(key) >> 32 << 8 ^ multiply(key) & 0xff) as u32,
        ];
        for (number, (pattern, hash)) in
            patterns.iter().flat_map(|pattern| hashes.map(|hash| (pattern, hash))).enumerate()
        {
            let mut seen = vec![false; 1 << 20];
            let places = (0..KEYS).map(|id| hash(pattern(id))).map(|hash| hash >> 20 << 8 | hash & 0xff);
            let collisions = places.filter(|&place| std::mem::replace(&mut seen[place as usize], true)).count();
            // Chance gives KEYS² / 2²¹, which is 512.
            assert!(collisions < 1024, "{collisions} in trial {number}");
        }
    }
}
