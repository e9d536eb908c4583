//! The SIMD readers: one algorithm, compiled for each tier.
//!
//! A window's levels become a bitmap. Its indices are unpacked across runs and expanded under the
//! bitmap, so one loop without branches looks up and stores every row. Null bits are set from a list.

use super::cursor::{Cursor, PageDecoder};
use super::{Options, Reader};
use crate::bit_unpack::Unpack;
use crate::column::value::{Source, Value, with_value};
use crate::column::{Bitmap, Chunk, Hybrid, Page, Result, Rows, Run, Strided, Tuples, WINDOW};
use crate::dictionary::indices::{Indices, look_up_runs};
use crate::level_decode::bitmap;
use crate::memory::prefetch;
use crate::scatter::spread::{Scratch, Spread};
use bytemuck::Zeroable;

/// How far ahead wide PLAIN values are prefetched.
const BYTES_AHEAD: usize = 2048;

pub(super) struct Decoder<'a, T, V: Value> {
    tier: T,
    value: V,
    max_level: u8,
    dictionary: Vec<V::Stored>,
    /// Validating the entries once spares validating each row.
    dictionary_is_valid: bool,
    levels: Hybrid<'a>,
    source: Source<'a>,
    pub(super) present: Bitmap,
    indices: Indices,
    scratch: Scratch,
    dense: [V::Stored; WINDOW],
}

impl<'a, T: Unpack + Spread, V: Value> Decoder<'a, T, V> {
    pub(super) fn new(value: V, chunk: &Chunk<'a>) -> Result<Self> {
        let dictionary = value.dictionary(chunk)?;
        Ok(Self {
            tier: T::get(),
            value,
            max_level: chunk.max_level,
            dictionary_is_valid: dictionary.iter().all(|&entry| value.is_valid(entry)),
            dictionary,
            levels: Hybrid::default(),
            source: Source::Plain(&[]),
            present: Bitmap::default(),
            indices: Indices::new(),
            scratch: Scratch::new(),
            dense: [V::Stored::zeroed(); _],
        })
    }

    /// Decodes the levels of `rows` rows and returns how many are present.
    #[inline(always)]
    fn read_levels(&mut self, rows: usize) -> Result<usize> {
        bitmap::decode(self.tier, &mut self.levels, self.max_level, rows, &mut self.present)?;
        Ok(self.present.count())
    }

    /// Consumes `rows` levels if one run makes them all NULL, which spares making a bitmap.
    #[inline(always)]
    fn take_null_run(&mut self, rows: usize) -> Result<bool> {
        let is_null_run = self.levels.left >= rows
            && matches!(self.levels.run, Run::Repeated(level) if level < self.max_level.into());
        if is_null_run { self.levels.take(rows).map(|_| true) } else { Ok(false) }
    }

    /// Fills at most a window of slots. Leaves the rows that are not NULL in [`Self::present`], and
    /// returns how many they are.
    #[inline(always)]
    pub(super) fn read_window(&mut self, slots: &mut Strided<'_, V::Slot>) -> Result<usize> {
        let count = self.read_levels(slots.len())?;
        if count == 0 {
            return Ok(0);
        }
        let (tier, value, dense) = (self.tier, self.value, &mut self.dense[..count]);
        let convert = |stored| value.convert(stored);
        match &mut self.source {
            Source::Indices(stream) => {
                // Short runs are better decoded into a buffer, so the run before is taken as a hint.
                let in_literals = matches!(stream.run, Run::Literal { .. });
                if (!T::EXPANDS || slots.is_sparse() || !T::BEATS_FUSED && in_literals)
                    && !V::CHECKED
                    && count == slots.len()
                    && let Some(slots) = slots.retyped()
                {
                    return look_up_runs(stream, &self.dictionary, slots).map(|()| count);
                }
                let indices = self.indices.decode(tier, stream, count)?;
                if !V::CHECKED || self.dictionary_is_valid {
                    self.scratch.look_up(tier, (&self.present, count), (indices, &self.dictionary), slots, convert)?;
                    return Ok(count);
                }
                Strided::dense(dense).look_up(indices, &self.dictionary, |entry| entry)?;
            }
            Source::Plain(bytes) => {
                if !V::CHECKED
                    && count == slots.len()
                    && let Some(slots) = slots.retyped()
                {
                    return value.take_all(bytes, slots).map(|()| count);
                }
                if !V::IS_ARRAY {
                    // Each value needs work of its own, so one pass does it all.
                    let (mut rest, mut valid) = (*bytes, count);
                    for &row in self.scratch.list::<false>(tier, &self.present) {
                        prefetch(rest.as_ptr().wrapping_add(BYTES_AHEAD));
                        let stored = value.take(&mut rest)?;
                        slots.set(row.into(), convert(stored));
                        if !value.is_valid(stored) {
                            crate::unlikely();
                            self.present.clear(row.into(), 1);
                            valid -= 1;
                        }
                    }
                    *bytes = rest;
                    return Ok(valid);
                }
                value.take_dense(bytes, dense)?;
            }
        }
        self.scratch.place(tier, &self.present, dense, slots, convert);
        if dense.iter().fold(true, |valid, &stored| valid & value.is_valid(stored)) {
            return Ok(count);
        }
        for (&row, &stored) in self.scratch.list::<false>(tier, &self.present).iter().zip(&*dense) {
            self.present.clear(row.into(), u64::from(!value.is_valid(stored)));
        }
        Ok(self.present.count())
    }
}

impl<'a, T: Unpack + Spread, V: Value> PageDecoder<'a> for Decoder<'a, T, V> {
    fn start_page(&mut self, page: &Page<'a>) -> Result<()> {
        self.levels = Hybrid::levels(page.levels, self.max_level);
        self.source = self.value.source(page)?;
        Ok(())
    }

    #[inline(always)]
    fn skip(&mut self, most: usize, _page_left: usize) -> Result<usize> {
        let rows = most.min(WINDOW);
        let count = self.read_levels(rows)?;
        match &mut self.source {
            Source::Indices(stream) => stream.skip(count)?,
            Source::Plain(bytes) => self.value.take_dense(bytes, &mut self.dense[..count])?,
        }
        Ok(rows)
    }
}

pub(super) struct SimdReader<'a, T, V: Value> {
    pub(super) cursor: Cursor<'a>,
    pub(super) decoder: Decoder<'a, T, V>,
}

impl<'a, T: Unpack + Spread, V: Value> SimdReader<'a, T, V> {
    pub(super) fn new(value: V, chunk: &'a Chunk<'a>, options: Options<'a>) -> Result<Box<Self>> {
        Ok(Box::new(Self {
            cursor: Cursor::new(&chunk.pages, options.row_ranges)?,
            decoder: Decoder::new(value, chunk)?,
        }))
    }
}

impl<T: Unpack + Spread, V: Value> Reader for SimdReader<'_, T, V> {
    fn read(&mut self, tuples: &mut Tuples<'_>) -> Result<usize> {
        let (tier, mut batch) = (self.decoder.tier, Rows::new(tuples)?);
        tier.enter(
            #[inline(always)]
            || {
                self.cursor.fill(
                    &mut self.decoder,
                    batch.len(),
                    #[inline(always)]
                    |decoder, stretch| {
                        let len = stretch.batch.len().min(WINDOW);
                        let mut rows = batch.slice(stretch.batch.start..stretch.batch.start + len);
                        let count =
                            if decoder.take_null_run(len)? { 0 } else { decoder.read_window(&mut rows.slots)? };
                        decoder.scratch.set_nulls(tier, &decoder.present, count, &mut rows);
                        rows.set_positions(stretch.first_row);
                        Ok(len)
                    },
                )
            },
        )
    }
}

pub(super) fn open<'a, T: Unpack + Spread>(chunk: &'a Chunk<'a>, options: Options<'a>) -> Result<Box<dyn Reader + 'a>> {
    with_value!(chunk.value_type, |value| Ok(SimdReader::<T, _>::new(value, chunk, options)?))
}
