//! The values of one window, by the path that suits its page, its NULLs and its output.
//!
//! ```text
//! dictionary   up to 16 entries    into an array: unpack, expand and look up as bytes
//!              past the caches     unpack, prefetch the entries, then as otherwise
//!              words, up to 16 KiB into an array: unpack and look up, which gives dense values
//!              NULLs in few runs   unpack, look up and store in one pass, as Impala does
//!              otherwise           unpack, expand the indices under the bitmap, look up
//! PLAIN        strings, timestamps one pass over a list of the present rows
//!              otherwise           dense values
//! dense values into an array       expand the values under the bitmap
//!              into tuples         expand their numbers, and look those up
//! ```

use super::SimdTier;
use super::decoder::Decoder;
use crate::column::value::{Source, Unaligned, Value};
use crate::column::{Hybrid, Result, Run, Strided};
use crate::dictionary::indices::look_up_runs;
use crate::dictionary::words::look_up_words;
use crate::memory::{BYTES_AHEAD, LINE, prefetch, prefetch_outer};
use crate::scatter::spread::look_up_stretch;

/// A larger dictionary is past the second-level cache, so a window's entries are asked for before they are read.
const CACHED_BYTES: usize = 1 << 20;
/// Lookups in a larger dictionary wait for the second-level cache, and expanding indices meanwhile costs nothing.
const NEAR_BYTES: usize = 16 << 10;

impl<'a, T: SimdTier, V: Value> Decoder<'a, T, V> {
    /// Fills the slots whose levels were read last. Leaves the rows that are not NULL in `present`, and
    /// returns how many they are.
    #[inline(never)]
    pub(crate) fn read_window(&mut self, mut slots: Strided<'_, V::Slot>) -> Result<usize> {
        self.tier.enter(
            #[inline(always)]
            move || {
                let count = self.present.count();
                let slots = &mut slots;
                let filled = match self.source {
                    _ if count == 0 => Some(0),
                    Source::Indices(mut stream) => {
                        let filled = self.read_indices(&mut stream, count, slots)?;
                        self.source = Source::Indices(stream);
                        filled
                    }
                    Source::Plain(mut bytes) => {
                        let filled = self.read_plain(&mut bytes, count, slots)?;
                        self.source = Source::Plain(bytes);
                        filled
                    }
                    Source::Encoded => {
                        self.encoded.take(self.tier, self.value, &mut self.dense[..count]).map(|()| None)?
                    }
                };
                Ok(match filled {
                    Some(count) => count,
                    None => self.place_dense(count, slots),
                })
            },
        )
    }

    /// Returns how many slots it filled, or `None` if it left the values in `dense`.
    #[inline(always)]
    fn read_indices(
        &mut self,
        stream: &mut Hybrid<'a>,
        count: usize,
        slots: &mut Strided<'_, V::Slot>,
    ) -> Result<Option<usize>> {
        let tier = self.tier;
        let value = self.value;
        let dictionary = &self.dictionary[..];
        if size_of::<V::Slot>() == 4
            && let Some(small) = &self.small
            && let Some(out) = slots.as_words()
            && tier.look_up_small(small, (&mut self.indices, stream), (&self.present, count), out)?
        {
            return Ok(Some(count));
        }
        // Short runs are better decoded into a buffer, so the run before is taken as a hint.
        let in_literals = matches!(stream.run, Run::Literal { .. });
        let is_large = size_of_val(dictionary) > CACHED_BYTES;
        let looks_up_words = Self::looks_up_words(dictionary, slots);
        let has_costly_stores = slots.is_sparse() || !T::BEATS_FUSED && in_literals && slots.as_words().is_none();
        let is_fused_faster = !is_large && !looks_up_words && (!T::EXPANDS || has_costly_stores);
        if is_fused_faster
            && !V::CHECKED
            && let Some(mut slots) = slots.retyped()
        {
            if count == slots.len() {
                return look_up_runs(stream, dictionary, slots).map(|()| Some(count));
            }
            if let Some(mut stretches) = self.present.few_stretches() {
                stretches.try_for_each(|stretch| look_up_runs(stream, dictionary, slots.slice(stretch)))?;
                return Ok(Some(count));
            }
        }
        let indices = self.indices.decode(tier, stream, count)?;
        if is_large {
            for &index in &indices[..count] {
                prefetch_outer(dictionary.as_ptr().wrapping_add(index as usize));
            }
        }
        if looks_up_words && let Some(out) = slots.as_words().filter(|out| out.len() == count) {
            return look_up_words(tier, indices, bytemuck::cast_slice(dictionary), out).map(|()| Some(count));
        }
        // Words expand as cheaply as indices do, and then no NULL row is looked up. With little else, nothing is expanded.
        if looks_up_words && count >= slots.len() / 8 {
            let dense = bytemuck::cast_slice_mut(&mut self.dense[..count]);
            return look_up_words(tier, indices, bytemuck::cast_slice(dictionary), dense).map(|()| None);
        }
        if !V::CHECKED || self.dictionary_is_valid {
            self.scratch
                .look_up(tier, (&self.present, count), (indices, dictionary), slots, value.conversion())
                .map(|()| Some(count))
        } else {
            look_up_stretch(tier, (indices, dictionary), Strided::dense(&mut self.dense[..count]), bytemuck::cast)
                .map(|()| None)
        }
    }

    /// Whether near entries of four bytes go into an array, four to a store.
    #[inline(always)]
    fn looks_up_words(dictionary: &[Unaligned<V::Stored>], slots: &mut Strided<'_, V::Slot>) -> bool {
        let is_word = !V::CHECKED && size_of::<V::Stored>() == 4 && size_of::<V::Slot>() == 4;
        T::EXPANDS && is_word && size_of_val(dictionary) <= NEAR_BYTES && slots.as_words().is_some()
    }

    /// As [`Self::read_indices`].
    #[inline(always)]
    fn read_plain(
        &mut self,
        bytes: &mut &'a [u8],
        count: usize,
        slots: &mut Strided<'_, V::Slot>,
    ) -> Result<Option<usize>> {
        let value = self.value;
        if !V::CHECKED
            && count == slots.len()
            && !V::POINTS
            && let Some(slots) = slots.retyped()
            && (V::IS_ARRAY || !V::HAS_BULK)
        {
            return value.take_all(bytes, slots).map(|()| Some(count));
        }
        if V::HAS_BULK {
            value.take_bulk(bytes, &mut self.dense[..count])?;
            // The next window's bytes arrive while this one's values are placed.
            bytes
                .chunks(LINE)
                .take((count * size_of::<V::Stored>()).div_ceil(LINE))
                .for_each(|line| prefetch_outer(line.as_ptr()));
            return Ok(None);
        }
        // Each value needs work of its own, so one pass does it all.
        let rows = self.scratch.list::<false>(self.tier, &self.present);
        let mut valid = count;
        for &row in &rows[value.take_listed(bytes, rows, slots)?..] {
            prefetch(bytes.as_ptr().wrapping_add(BYTES_AHEAD));
            let stored = value.take(bytes)?;
            slots.set(row.into(), value.convert(stored));
            if !value.is_valid(stored) {
                crate::unlikely();
                self.present.clear(row.into(), 1);
                valid -= 1;
            }
        }
        Ok(Some(valid))
    }

    /// Gives the present rows the first `count` of `dense`, and returns how many of those are valid.
    #[inline(always)]
    fn place_dense(&mut self, count: usize, slots: &mut Strided<'_, V::Slot>) -> usize {
        let tier = self.tier;
        let value = self.value;
        let size = size_of::<V::Stored>();
        let dense = &self.dense[..count];
        match slots.as_words().filter(|_| size == size_of::<V::Slot>()) {
            Some(out) if count == self.present.rows() => {
                bytemuck::cast_slice_mut::<_, u8>(out).copy_from_slice(bytemuck::cast_slice(dense))
            }
            Some(out) if T::EXPANDS && size == 4 => {
                self.scratch.expand_into::<1>(tier, &self.present, bytemuck::cast_slice(&self.dense), out)
            }
            Some(out) if T::EXPANDS && size == 8 => {
                self.scratch.expand_into::<2>(tier, &self.present, bytemuck::cast_slice(&self.dense), out)
            }
            _ => self.scratch.place(tier, &self.present, dense, slots, value.conversion()),
        }
        if dense.iter().fold(true, |valid, &stored| valid & value.is_valid(stored)) {
            return count;
        }
        for (&row, &stored) in self.scratch.list::<false>(tier, &self.present).iter().zip(dense) {
            self.present.clear(row.into(), u64::from(!value.is_valid(stored)));
        }
        self.present.count()
    }
}
