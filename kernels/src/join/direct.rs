//! An array that an integer key indexes. Nothing is hashed, and no key is compared.

use super::Config;
use super::engine::{AHEAD, Batch, BuildRows, Duplicates, Key, Noted, Output};
use super::steps::{CACHED_ROWS, STEP, Steps};
use crate::key::{Shortened, Sought};
use crate::memory::{Array, prefetch_outer};

/// Places up to which the array stays in the second-level cache.
const CACHED_PLACES: u32 = 1 << 17;

/// The build keys are among `places` numbers from `lowest` on, 2^`shift` apart.
#[derive(Clone, Copy)]
pub(super) struct Span<K> {
    lowest: K,
    shift: u32,
    places: u32,
    /// Each row has the key of its own place, as an unfiltered dimension has. Then no array is needed.
    is_row_number: bool,
}

impl<'a, K: Key<'a>> Span<K> {
    /// `None` unless the keys are integers that need at most `most_places`, which is below 2³¹. Scattered
    /// keys show that within a few rows.
    pub(super) fn of(rows: &BuildRows<'a, K>, most_places: usize) -> Option<Self> {
        let count = rows.count() as u32;
        let first = (0..count).find_map(|number| rows.key_at(number)).unwrap_or_default();
        let mut lowest = first;
        let mut least = 0;
        let mut greatest = first.distance(first)?;
        let mut all_bits = 0;
        let mut is_row_number = true;
        let shift = |all_bits: i64| all_bits.trailing_zeros() % 64;
        for start in (0..count).step_by(256) {
            for number in start..count.min(start + 256) {
                let Some(key) = rows.key_at(number) else {
                    is_row_number = false;
                    continue;
                };
                let distance = key.distance(first)?;
                if distance < least {
                    (least, lowest) = (distance, key);
                }
                (greatest, all_bits) = (greatest.max(distance), all_bits | distance);
                is_row_number &= distance == number.into();
            }
            if greatest.abs_diff(least) >> shift(all_bits) >= most_places as u64 {
                return None;
            }
        }
        let places = (greatest.abs_diff(least) >> shift(all_bits)) as u32 + 1;
        Some(Self { lowest, shift: shift(all_bits), places, is_row_number: is_row_number && count > 0 })
    }

    /// Fills `short_hashes` with each key's place. A key that has none gets the one after the last.
    #[inline(always)]
    fn locate<'p>(self, batch: &mut Batch<impl Sought<'p, K>>) {
        for (place, &key) in batch.short_hashes.iter_mut().zip(&batch.keys[..batch.len]) {
            *place = key.steps_above(Shortened::from_longer(self.lowest), self.shift, self.places);
        }
    }
}

pub(super) struct DirectTable<'a, K, T> {
    tier: T,
    rows: BuildRows<'a, K>,
    span: Span<K>,
    /// For each place its entry plus one, or zero; then a zero for all other keys.
    slots: Array<u32>,
    duplicates: Duplicates,
    prefetch: bool,
}

impl<'a, K: Key<'a>, T: Steps> DirectTable<'a, K, T> {
    pub(super) fn new(rows: BuildRows<'a, K>, span: Span<K>, config: &Config) -> Self {
        let mut slots =
            Array::<u32>::new(if span.is_row_number { 0 } else { span.places as usize + 1 }, config.allocate);
        let mut noted = Noted::new(rows.count(), config);
        let should_prefetch = config.prefetch && span.places > CACHED_PLACES;
        if !span.is_row_number {
            rows.for_batches(|batch| {
                span.locate(batch);
                for (index, &number) in batch.numbers[..batch.len].iter().enumerate() {
                    if should_prefetch {
                        prefetch_outer(slots.as_ptr().wrapping_add(batch.short_hashes[index + AHEAD] as usize));
                    }
                    match &mut slots[batch.short_hashes[index] as usize] {
                        slot @ 0 => *slot = number + 1,
                        first => noted.note(*first - 1, number),
                    }
                }
            });
        }
        let duplicates = noted.finish(|entries| {
            slots.iter_mut().filter(|slot| **slot != 0).for_each(|slot| *slot = entries[*slot as usize - 1] + 1);
        });
        Self { tier: T::get(), rows, span, slots, duplicates, prefetch: config.prefetch }
    }

    pub(super) fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        let tier = self.tier;
        let slots = &self.slots[..];
        let count = self.rows.count();
        tier.enter(
            #[inline(always)]
            || {
                self.span.locate(batch);
                let places =
                    |first: usize| *batch.short_hashes[first..].first_chunk::<STEP>().expect("a batch is whole steps");
                if self.span.is_row_number {
                    return tier.collect(batch.len, count as u32, &mut batch.found, places);
                }
                let should_prefetch = self.prefetch && self.span.places > CACHED_PLACES;
                tier.collect(
                    batch.len,
                    count as u32,
                    &mut batch.found,
                    #[inline(always)]
                    |first| {
                        if should_prefetch {
                            places(first + AHEAD)
                                .into_iter()
                                .for_each(|place| prefetch_outer(slots.as_ptr().wrapping_add(place as usize)));
                        }
                        let mut entries = tier.gather(slots, places(first));
                        // An empty slot wraps around to no entry.
                        entries.iter_mut().for_each(|entry| *entry = entry.wrapping_sub(1));
                        entries
                    },
                );
            },
        );
        out.push_entries((&self.rows, &self.duplicates), &batch.found, self.prefetch && count > 4 * CACHED_ROWS);
    }

    pub(super) fn bytes(&self) -> usize {
        self.slots.bytes() + self.duplicates.bytes()
    }
}
