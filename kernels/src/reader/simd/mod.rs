//! The SIMD readers: one algorithm, compiled for each tier.
//!
//! A window's levels become a bitmap. Its indices are unpacked across runs and expanded under the
//! bitmap, so one loop without branches looks up and stores every row. Null bits are set from a list.

mod ahead;
pub(super) mod arrays;
pub(crate) mod decoder;
pub(super) mod whole_tuples;
mod window;

use super::cursor::Cursor;
use super::{Options, Reader};
use crate::column::value::{Value, with_value};
use crate::column::{Bitmap, Chunk, Encoding, Result, Rows, Tuples, WINDOW, resolve_string};
use crate::dictionary::small::Shuffles;
use crate::encodings::RunningSums;
use crate::nesting::masks::Masks;
use crate::scatter::spread::Spread;
use ahead::{Ahead, SHORT_BATCH};
use arrays::DenseReader;
use decoder::Decoder;

/// A tier with every vector step of a reader.
pub(crate) trait SimdTier: RunningSums + Masks + Spread + Shuffles {}

impl<T: RunningSums + Masks + Spread + Shuffles> SimdTier for T {}

struct SimdReader<'a, T, V: Value> {
    chunk: &'a Chunk<'a>,
    cursor: Cursor<'a>,
    decoder: Decoder<'a, T, V>,
    /// `None` where rows cannot be read ahead.
    ahead: Option<Box<Ahead<V::Slot>>>,
}

impl<'a, T: SimdTier, V: Value> SimdReader<'a, T, V> {
    fn new(value: V, chunk: &'a Chunk<'a>, options: Options<'a>) -> Result<Box<Self>> {
        options.check(chunk)?;
        Ok(Box::new(Self {
            chunk,
            cursor: Cursor::new(&chunk.pages, options.row_ranges)?,
            decoder: Decoder::new(value, chunk, options.collection)?,
            ahead: None,
        }))
    }

    fn for_tuples(value: V, chunk: &'a Chunk<'a>, options: Options<'a>) -> Result<Box<Self>> {
        let mut reader = Self::new(value, chunk, options)?;
        // A string that is put together lasts only for the batch in which it is decoded.
        let is_direct = !V::POINTS
            || chunk.pages.iter().all(|page| matches!(page.encoding, Encoding::Plain | Encoding::Dictionary));
        reader.ahead =
            (is_direct && options.row_ranges.is_none() && options.collection.is_none()).then(|| Box::new(Ahead::new()));
        Ok(reader)
    }

    /// Serves a short batch, and what is left over from one. Returns how many rows it filled.
    #[inline(never)]
    fn read_ahead(&mut self, ahead: &mut Ahead<V::Slot>, batch: &mut Rows<'_, V::Slot>) -> Result<usize> {
        let len = batch.len();
        let mut filled = ahead.serve(batch.slice(0..len), self.cursor.row());
        if filled < len && len < SHORT_BATCH {
            let present = &mut Bitmap::default();
            present.set_absent(WINDOW);
            let rows = DenseReader::read(self, bytemuck::cast_slice_mut(&mut ahead.slots), present.words_mut())?;
            present.finish(rows);
            let Decoder { tier, scratch, .. } = &mut self.decoder;
            tier.enter(
                #[inline(always)]
                || ahead.start(rows, scratch.list::<true>(*tier, present)),
            );
            filled += ahead.serve(batch.slice(filled..len), self.cursor.row());
        }
        Ok(filled)
    }
}

impl<T: SimdTier, V: Value> Reader for SimdReader<'_, T, V> {
    fn read(&mut self, tuples: &mut Tuples<'_>) -> Result<usize> {
        let tier = self.decoder.tier;
        let mut batch = Rows::new(tuples)?;
        let len = batch.len();
        let mut served = 0;
        if let Some(mut ahead) = self.ahead.take_if(|ahead| len < SHORT_BATCH || !ahead.unread.is_empty()) {
            served = self.read_ahead(&mut ahead, &mut batch)?;
            self.ahead = Some(ahead);
            if served == len {
                return Ok(len);
            }
        }
        let mut batch = batch.slice(served..len);
        self.decoder.encoded.start_batch();
        tier.enter(
            #[inline(always)]
            || {
                self.cursor.fill_items(
                    &mut self.decoder,
                    batch.len(),
                    #[inline(always)]
                    |decoder, stretch| {
                        let entries = stretch.batch.len().min(WINDOW);
                        let is_null_run = decoder.take_null_run(entries)?;
                        let len = if is_null_run { entries } else { decoder.read_levels(entries)? };
                        let mut rows = batch.slice(stretch.batch.start..stretch.batch.start + len);
                        let count = if is_null_run { 0 } else { decoder.read_window(rows.slots.slice(0..len))? };
                        decoder.scratch.set_nulls(tier, &decoder.present, count, &mut rows);
                        if decoder.item_level == 0 {
                            rows.set_positions(stretch.first_row);
                        }
                        Ok((entries, len))
                    },
                )
            },
        )
        .map(|filled| served + filled)
    }

    fn string<'s>(&'s self, slot: &'s [u8]) -> Option<&'s [u8]> {
        resolve_string(slot.try_into().ok()?, self.decoder.encoded.blocks())
    }
}

pub(super) fn open<'a, T: SimdTier>(chunk: &'a Chunk<'a>, options: Options<'a>) -> Result<Box<dyn Reader + 'a>> {
    with_value!(chunk.value_type, |value| Ok(SimdReader::<T, _>::for_tuples(value, chunk, options)?))
}
