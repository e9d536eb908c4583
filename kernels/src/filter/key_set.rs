//! A long IN list, such as a join's keys, in which a value is found in constant time.

use super::query::Constant;
use std::collections::HashSet;
use std::hash::{BuildHasherDefault, Hasher};

/// Numbers get a bitmap of their own if that takes at most this many bits for each, or [`SMALL_BITMAP`] in all.
const BITS_FOR_A_KEY: u128 = 512;
const SMALL_BITMAP: u128 = 1 << 22;
/// The filter in front of a hash table has this many bits for each key, so one miss in as many gets through.
const FILTER_BITS_FOR_A_KEY: usize = 16;

/// Multiplies by the golden ratio, and folds the product's upper half onto its lower, so that every bit counts.
#[derive(Default)]
struct Folding(u64);

impl Hasher for Folding {
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline(always)]
    fn write_i128(&mut self, number: i128) {
        self.write_u64(number as u64 ^ ((number >> 64) as u64).rotate_left(32));
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        (0..bytes.len()).step_by(8).for_each(|start| self.write_u64(crate::column::load_word(bytes, start)));
    }
}

type Table<K> = HashSet<K, BuildHasherDefault<Folding>>;

#[derive(Debug, PartialEq, Eq)]
enum Lookup {
    /// A bit for each number from the least on. The last word is clear, and stands for all numbers outside.
    Bitmap {
        least: i64,
        words: Vec<u64>,
    },
    /// Most misses stop at a bit of `filter`, which stays in the cache and needs no comparison.
    Numbers {
        filter: Vec<u64>,
        table: Table<i128>,
    },
    Strings(Table<Vec<u8>>),
}

/// Numbers, or else strings.
#[derive(Debug, PartialEq, Eq)]
pub struct KeySet {
    sorted: Vec<Constant>,
    lookup: Lookup,
}

#[inline(always)]
fn place_in_filter(number: i128, words: usize) -> (usize, u64) {
    let mut hasher = Folding::default();
    hasher.write_i128(number);
    ((hasher.0 >> 6) as usize & (words - 1), 1 << (hasher.0 % 64))
}

impl KeySet {
    /// The constants may repeat, and come in any order.
    pub fn new(mut constants: Vec<Constant>) -> Self {
        constants.sort_unstable();
        constants.dedup();
        let numbers =
            || constants.iter().filter_map(|key| if let Constant::Number(key) = *key { Some(key) } else { None });
        let texts =
            constants.iter().filter_map(|key| if let Constant::Text(key) = key { Some(key.clone()) } else { None });
        let ends = numbers().next().zip(numbers().next_back());
        let narrow_ends = ends.and_then(|(least, most)| i64::try_from(least).ok().zip(i64::try_from(most).ok()));
        let most_bits = SMALL_BITMAP.max(BITS_FOR_A_KEY * constants.len() as u128);
        let lookup = match narrow_ends {
            _ if ends.is_none() => Lookup::Strings(texts.collect()),
            Some((least, most)) if u128::from(most.abs_diff(least)) < most_bits => {
                let mut words = vec![0; most.abs_diff(least) as usize / 64 + 2];
                for bit in numbers().map(|number| (number as i64).abs_diff(least) as usize) {
                    words[bit / 64] |= 1 << (bit % 64);
                }
                Lookup::Bitmap { least, words }
            }
            _ => {
                let mut filter = vec![0; (FILTER_BITS_FOR_A_KEY * constants.len()).div_ceil(64).next_power_of_two()];
                for number in numbers() {
                    let (word, bit) = place_in_filter(number, filter.len());
                    filter[word] |= bit;
                }
                Lookup::Numbers { filter, table: numbers().collect() }
            }
        };
        Self { sorted: constants, lookup }
    }

    /// Each once, in ascending order.
    pub fn constants(&self) -> &[Constant] {
        &self.sorted
    }

    /// Sets each verdict to whether its number is in the set.
    #[inline(always)]
    pub(super) fn judge_numbers(&self, numbers: impl Iterator<Item = i128>, verdicts: &mut [u8]) {
        let pairs = verdicts.iter_mut().zip(numbers);
        match &self.lookup {
            Lookup::Bitmap { least, words } => pairs.for_each(|(verdict, number)| {
                // A number below the least wraps around, and so lands in the last word too.
                let bit = (number as i64).wrapping_sub(*least) as u64;
                let word = words[((bit / 64) as usize).min(words.len() - 1)];
                *verdict = (word >> (bit % 64)) as u8 & u8::from(number == i128::from(number as i64));
            }),
            Lookup::Numbers { filter, table } => pairs.for_each(|(verdict, number)| {
                let (word, bit) = place_in_filter(number, filter.len());
                *verdict = (filter[word] & bit != 0 && table.contains(&number)).into();
            }),
            Lookup::Strings(_) => pairs.for_each(|(verdict, _)| *verdict = 0),
        }
    }

    pub(super) fn has_text(&self, text: &[u8]) -> bool {
        matches!(&self.lookup, Lookup::Strings(table) if table.contains(text))
    }
}
