//! A selected column: only its survivors are looked up, converted and stored.

use crate::column::value::{Source, Value, split};
use crate::column::{Result, Strided, WINDOW};
use crate::filter::design::{Picker, with_picked_value};
use crate::filter::selection::Selection;
use crate::filter::source;
use crate::filter::steps::Select;
use crate::filter::survivors::Survivors;
use crate::filter::target::Target;
use crate::reader::cursor::Cursor;
use crate::reader::simd::decoder::Decoder;
use crate::scatter::spread::look_up_stretch;
use bytemuck::Zeroable;

/// With fewer survivors than one in this many, each PLAIN value is read by itself.
const DECODES_FROM: usize = 8;

struct Column<'a, T, V: Value> {
    cursor: Cursor<'a>,
    decoder: Decoder<'a, T, V>,
    survivors: Survivors,
    /// Room for a whole window, if every row is decoded before the survivors are kept.
    decoded: Option<Box<[V::Slot; WINDOW]>>,
}

impl<T: Select, V: Value> Column<'_, T, V> {
    #[inline(always)]
    fn read_survivors(&mut self, selection: &mut Selection, mut slots: Strided<'_, V::Slot>) -> Result<()> {
        let Self { decoder, survivors, .. } = self;
        let Decoder { tier, value, .. } = *decoder;
        let values = decoder.present.count();
        if values == 0 {
            survivors.valid.set_absent(selection.count);
            return Ok(());
        }
        if let Source::Indices(stream) = &mut decoder.source {
            survivors.read(tier, (&mut decoder.indices, stream), &decoder.present, selection, &mut decoder.scratch)?;
            return look_up_stretch(tier, (&survivors.indices, &decoder.dictionary), slots, value.conversion());
        }
        if V::IS_ARRAY
            && values == selection.bits.rows()
            && Survivors::compresses_plain::<T>(selection)
            && let (Source::Plain(bytes), Some(out)) = (&mut decoder.source, slots.as_words())
        {
            match size_of::<V::Slot>() {
                4 => survivors.compress_plain::<T, 1>(tier, split(bytes, 4 * values)?, selection, out),
                _ => survivors.compress_plain::<T, 2>(tier, split(bytes, 8 * values)?, selection, out),
            }
            return Ok(());
        }
        survivors.number(tier, &decoder.present, selection, &mut decoder.scratch);
        if let (Source::Plain(bytes), Some(size)) = (&mut decoder.source, value.plain_size()) {
            let page = *bytes;
            if V::IS_ARRAY {
                let stored = bytemuck::cast_slice(split(bytes, values * size)?);
                return look_up_stretch(tier, (&survivors.indices, stored), slots, value.conversion());
            }
            if selection.is_rarer_than(DECODES_FROM) {
                split(bytes, values * size)?;
                for (place, &number) in survivors.indices[..selection.count].iter().enumerate() {
                    slots.set(place, value.convert(value.take(&mut &page[number as usize * size..])?));
                }
                return Ok(());
            }
        }
        decoder.decode_dense(values)?;
        let decoded = bytemuck::cast_slice(&decoder.dense[..values]);
        look_up_stretch(tier, (&survivors.indices, decoded), slots, value.conversion())
    }

    /// Keeps the survivors of a window that is decoded whole.
    #[inline(always)]
    fn keep_survivors(&mut self, selection: &mut Selection, mut slots: Strided<'_, V::Slot>) -> Result<()> {
        let Self { decoder, survivors, decoded: Some(decoded), .. } = self else { return Ok(()) };
        let tier = decoder.tier;
        decoder.read_window(Strided::dense(&mut decoded[..selection.bits.rows()]))?;
        if T::EXPANDS && size_of::<V::Slot>() == 4 && !selection.is_rarer_than(4) {
            let mut kept = 0;
            for (&bits, rows) in selection.bits.words().iter().zip(bytemuck::cast_slice(&decoded[..])) {
                tier.compress(bits, rows, survivors.indices[kept..].first_chunk_mut().expect("there is slack"));
                kept += bits.count_ones() as usize;
            }
            match slots.as_words() {
                Some(words) => words.copy_from_slice(&survivors.indices[..kept]),
                None => slots.copy_from(&survivors.indices, bytemuck::cast),
            }
            survivors.find_valid(tier, &decoder.present, selection, &mut decoder.scratch);
            return Ok(());
        }
        slots.copy_from(selection.list(tier), |row| decoded[usize::from(row) % WINDOW]);
        if selection.is_rarer_than(4) {
            let present = decoder.present.all_words();
            survivors.valid.set_absent(selection.count);
            for (rows, valid) in selection.list(tier).chunks(64).zip(survivors.valid.words_mut()) {
                *valid = rows
                    .iter()
                    .rev()
                    .fold(0, |bits, &row| 2 * bits + (present[usize::from(row) / 64] >> (row % 64) & 1));
            }
        } else {
            survivors.find_valid(tier, &decoder.present, selection, &mut decoder.scratch);
        }
        Ok(())
    }
}

impl<T: Select, V: Value> Picker for Column<'_, T, V> {
    fn pick(&mut self, first_row: usize, selection: &mut Selection, mut target: Target<'_>) -> Result<()> {
        let tier = self.decoder.tier;
        let rows = selection.bits.rows();
        self.cursor.claim(&mut self.decoder, first_row..first_row + rows)?;
        tier.enter(
            #[inline(always)]
            || {
                self.decoder.read_levels(rows)?;
                if selection.is_all() {
                    self.decoder.read_window(target.slots()?)?;
                } else if self.decoded.is_some() {
                    self.keep_survivors(selection, target.slots()?)?;
                } else {
                    self.read_survivors(selection, target.slots()?)?;
                }
                let valid = if selection.is_all() { &self.decoder.present } else { &self.survivors.valid };
                target.set_nulls::<V::Slot>(tier, &mut self.decoder.scratch, valid)
            },
        )
    }
}

pub(super) fn open<'a, T: Select>(
    source: source::ColumnSource<'a>,
    into_tuples: bool,
    is_eager: bool,
) -> Result<Box<dyn Picker + 'a>> {
    let (chunk, cursor) = source.open()?;
    with_picked_value!(chunk, into_tuples, |value| {
        Ok(Box::new(Column::<T, _> {
            cursor,
            decoder: Decoder::new(value, &chunk, None)?,
            survivors: Survivors::new(),
            decoded: is_eager.then(|| Box::new([Zeroable::zeroed(); WINDOW])),
        }))
    })
}
