//! Impala's reader, with the handling of a cached window of levels left to a [`Strategy`].

use super::cursor::{Cursor, Stretch};
use super::repetition::Repetition;
use super::state::{Column, FillLimit, State, Strategy};
use super::{Options, Reader, per_value};
use crate::column::value::{Value, with_value};
use crate::column::{Chunk, Hybrid, Result, Rows, Tuples, resolve_string};
use crate::dictionary::buffered::Decoder;
use crate::encodings::Encoded;
use bytemuck::Zeroable;

type Materialize<V> = fn(&mut Column<'_, V>, &[u8], Rows<'_, <V as Value>::Stored>) -> Result<()>;

/// A [`Strategy`] as data, so that all strategies share one compiled reader for each type.
#[derive(Clone, Copy)]
struct Steps<V: Value> {
    fill_limit: FillLimit,
    /// `None` where every window takes the per-value path.
    materialize: Option<Materialize<V>>,
}

impl<V: Value> Steps<V> {
    fn of<S: Strategy>() -> Self {
        let materialize: Option<Materialize<V>> = if S::PER_VALUE || V::CHECKED { None } else { Some(S::materialize) };
        Self { fill_limit: S::FILL_LIMIT, materialize }
    }
}

impl<V: Value> State<'_, V> {
    #[inline(always)]
    fn read(&mut self, steps: Steps<V>, stretch: Stretch, batch: &mut Rows<'_, V::Slot>) -> Result<usize> {
        let Stretch { batch: space, first_row, page_left } = stretch;
        if let Some(level) = self.repeated_level(page_left, steps.fill_limit)? {
            let count = self.levels.take(space.len())?.1;
            let mut rows = batch.slice(space.start..space.start + count);
            rows.set_positions(first_row);
            if level >= self.column.max_level.into() {
                self.column.read_slots(rows)?;
            } else {
                rows.set_all_null();
            }
            return Ok(count);
        }
        let count = space.len().min(self.cache_len - self.cache_next);
        let mut rows = batch.slice(space.start..space.start + count);
        if is_eligible::<V>(&self.options, rows.positions.is_some())
            && let Some(materialize) = steps.materialize
            && let Some(rows) = rows.retyped()
        {
            materialize(&mut self.column, &self.cache[self.cache_next..][..count], rows)?;
            self.cache_next += count;
            return Ok(count);
        }
        self.current_row = first_row;
        self.range_end = self.options.row_ranges.map_or(usize::MAX, |_| first_row + space.len());
        per_value::materialize(self, rows)
    }
}

/// The ticket's rule for leaving the per-value path.
fn is_eligible<V: Value>(options: &Options<'_>, has_position: bool) -> bool {
    !has_position && options.row_ranges.is_none() && !V::CHECKED
}

pub(crate) struct ImpalaReader<'a, V: Value> {
    cursor: Cursor<'a>,
    state: State<'a, V>,
    steps: Steps<V>,
}

impl<V: Value> Reader for ImpalaReader<'_, V> {
    fn read(&mut self, tuples: &mut Tuples<'_>) -> Result<usize> {
        let mut batch = Rows::new(tuples)?;
        self.state.column.encoded.start_batch();
        if self.state.repetition.is_some() {
            return super::collection::read(&mut self.cursor, &mut self.state, batch);
        }
        self.cursor.fill(&mut self.state, batch.len(), |state, stretch| state.read(self.steps, stretch, &mut batch))
    }

    fn string<'s>(&'s self, slot: &'s [u8]) -> Option<&'s [u8]> {
        resolve_string(slot.try_into().ok()?, self.state.column.encoded.blocks())
    }
}

pub(super) fn open<'a, S: Strategy>(chunk: &'a Chunk<'a>, options: Options<'a>) -> Result<Box<dyn Reader + 'a>> {
    with_value!(chunk.value_type, |value| ImpalaReader::boxed(value, chunk, options, Steps::of::<S>()))
}

impl<'a, V: Value> ImpalaReader<'a, V> {
    /// Impala's reader as it is today, over every row.
    pub(crate) fn per_value(value: V, chunk: &Chunk<'a>, cursor: Cursor<'a>) -> Result<Self> {
        Self::new(value, (chunk, cursor), Options::default(), Steps::of::<per_value::PerValue>())
    }

    #[inline(never)]
    fn boxed(value: V, chunk: &'a Chunk<'a>, options: Options<'a>, steps: Steps<V>) -> Result<Box<dyn Reader + 'a>> {
        Ok(Box::new(Self::new(value, (chunk, Cursor::new(&chunk.pages, options.row_ranges)?), options, steps)?))
    }

    fn new(value: V, (chunk, cursor): (&Chunk<'a>, Cursor<'a>), options: Options<'a>, steps: Steps<V>) -> Result<Self> {
        options.check(chunk)?;
        let dictionary = Decoder::new(value.dictionary(chunk)?);
        let column = Column {
            value,
            max_level: chunk.max_level,
            plain: None,
            dictionary,
            dense: Box::new([V::Stored::zeroed(); _]),
            is_encoded: false,
            dense_next: 0,
            encoded: Box::new(Encoded::new(chunk)),
        };
        let state = State {
            column,
            levels: Hybrid::default(),
            cache: [0; _],
            cache_next: 0,
            cache_len: 0,
            current_row: 0,
            range_end: usize::MAX,
            pages: 0,
            options,
            repetition: options.collection.map(|collection| Box::new(Repetition::new(collection))),
        };
        Ok(Self { cursor, state, steps })
    }

    /// `SkipRows`, then `ReadValueBatch` for rows that lie within one page.
    pub(crate) fn read_from(&mut self, first_row: usize, mut batch: Rows<'_, V::Slot>) -> Result<()> {
        let page_left = self.cursor.claim(&mut self.state, first_row..first_row + batch.len())?;
        let mut done = 0;
        while done < batch.len() {
            let stretch =
                Stretch { batch: done..batch.len(), first_row: first_row + done, page_left: page_left - done };
            done += self.state.read(self.steps, stretch, &mut batch)?;
        }
        Ok(())
    }

    pub(crate) fn page_values(&self) -> &'a [u8] {
        self.cursor.page_values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::value::{Date, Int96, Native, Rescaled};

    #[test]
    fn each_exclusion_of_the_ticket_keeps_a_column_on_the_per_value_path() {
        let plain = Options::default();
        assert!(is_eligible::<Native<u32>>(&plain, false));
        assert!(!is_eligible::<Native<u32>>(&plain, true));

        assert!(!is_eligible::<Native<u32>>(&Options { row_ranges: Some(&[]), ..plain }, false));
        assert!(!is_eligible::<Date>(&plain, false));
        assert!(!is_eligible::<Int96<true>>(&plain, false));
        assert!(!is_eligible::<Rescaled>(&plain, false));
    }
}
