//! Impala's reader, with the handling of a cached window of levels left to a [`Strategy`].

use super::collection::Repetition;
use super::cursor::{Cursor, PageDecoder, Stretch};
use super::{Options, Reader, per_value};
use crate::column::value::{Source, Value, with_value};
use crate::column::{Chunk, Hybrid, Page, Result, Rows, Run, Strided, Tuples, WINDOW, resolve_string};
use crate::dictionary::buffered::Decoder;
use crate::encodings::Encoded;
use crate::isa::Plain;
use crate::{level_count, level_decode};
use bytemuck::Zeroable;
use std::marker::PhantomData;

pub(super) trait Strategy: 'static {
    /// The most levels to cache, given that the stream stands in a literal run.
    fn fill_limit(_levels: &Hybrid<'_>, _options: &Options<'_>) -> usize {
        WINDOW
    }

    /// Fills all of `rows` from as many cached levels. The column passes the ticket's rule, so it
    /// needs no conversion, position or filtering.
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()>;

    /// Whether every column takes the per-value path.
    const PER_VALUE: bool = false;
}

/// The values of a column.
pub(super) struct Column<'a, V: Value> {
    pub(super) value: V,
    pub(super) max_level: u8,
    /// The rest of a PLAIN page; `None` on any other.
    pub(super) plain: Option<&'a [u8]>,
    pub(super) dictionary: Decoder<'a, V::Stored>,
    /// The ticket puts this on the stack. Rust would clear it there on every call, and C++ does not.
    pub(super) dense: Box<[V::Stored; WINDOW]>,
    /// Whether the page has an encoding that Impala lacks, so that [`Self::encoded`] has its values.
    pub(super) is_encoded: bool,
    /// The place in `dense` of the next such value, on the per-value path.
    pub(super) dense_next: usize,
    encoded: Box<Encoded<'a>>,
}

impl<V: Value> Column<'_, V> {
    /// `DecodeValues`.
    #[inline(always)]
    pub(super) fn decode(&mut self, out: Strided<'_, V::Stored>) -> Result<()> {
        match &mut self.plain {
            Some(bytes) => self.value.take_all(bytes, out),
            None if self.is_encoded => self.decode_encoded(out),
            None => self.dictionary.next_values(out),
        }
    }

    #[inline(never)]
    fn decode_encoded(&mut self, mut out: Strided<'_, V::Stored>) -> Result<()> {
        for start in (0..out.len()).step_by(WINDOW) {
            let count = WINDOW.min(out.len() - start);
            self.decode_dense(count)?;
            out.slice(start..start + count).copy_from(&self.dense[..], |value| value);
        }
        Ok(())
    }

    /// `DecodeValues` into the first `count` of [`Self::dense`].
    #[inline(always)]
    pub(super) fn decode_dense(&mut self, count: usize) -> Result<()> {
        let out = &mut self.dense[..count];
        match &mut self.plain {
            Some(bytes) => self.value.take_dense(bytes, out),
            None if self.is_encoded => self.encoded.take(Plain, self.value, out),
            None => self.dictionary.next_values(Strided::dense(out)),
        }
    }

    pub(super) fn count_present(&self, levels: &[u8]) -> usize {
        level_count::scalar::count(levels, self.max_level)
    }

    /// `ReadSlots`: a repeated run of present rows.
    pub(super) fn read_slots(&mut self, mut rows: Rows<'_, V::Slot>) -> Result<()> {
        let (value, len) = (self.value, rows.len());
        if let Some(mut rows) = rows.retyped::<V::Stored>() {
            self.decode(rows.slots.slice(0..len))?;
            for row in 0..if V::CHECKED { rows.len() } else { 0 } {
                if !value.is_valid(rows.slots.get(row)) {
                    rows.set_null(row);
                }
            }
            return Ok(());
        }
        for start in (0..rows.len()).step_by(WINDOW) {
            let count = WINDOW.min(rows.len() - start);
            self.decode_dense(count)?;
            rows.slots.slice(start..start + count).copy_from(&self.dense[..], |stored| value.convert(stored));
        }
        Ok(())
    }
}

/// The members of Impala's reader object.
pub(super) struct State<'a, V: Value> {
    pub(super) column: Column<'a, V>,
    pub(super) levels: Hybrid<'a>,
    pub(super) cache: [u8; WINDOW],
    pub(super) cache_next: usize,
    pub(super) cache_len: usize,
    pub(super) current_row: usize,
    /// Where the current row range ends, under page filtering.
    pub(super) range_end: Option<usize>,
    options: Options<'a>,
    pub(super) repetition: Option<Box<Repetition<'a>>>,
}

impl<V: Value> State<'_, V> {
    /// The level of the repeated run at hand, which counts only once the cache has drained.
    /// Otherwise the cache has levels on return.
    #[inline(always)]
    pub(super) fn repeated_level(
        &mut self,
        page_left: usize,
        fill_limit: impl Fn(&Hybrid<'_>, &Options<'_>) -> usize,
    ) -> Result<Option<u32>> {
        if self.cache_next == self.cache_len {
            if let Run::Repeated(level) = self.levels.peek()? {
                return Ok(Some(level));
            }
            let len = fill_limit(&self.levels, &self.options).clamp(1, WINDOW).min(page_left);
            level_decode::byte_cache::fill(&mut self.levels, &mut self.cache[..len])?;
            (self.cache_next, self.cache_len) = (0, len);
        }
        Ok(None)
    }

    #[inline(always)]
    fn read<S: Strategy>(&mut self, stretch: Stretch, batch: &mut Rows<'_, V::Slot>) -> Result<usize> {
        let Stretch { batch: space, first_row, page_left } = stretch;
        if let Some(level) = self.repeated_level(page_left, S::fill_limit)? {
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
        let eligible = !S::PER_VALUE && is_eligible::<V>(&self.options, rows.positions.is_some());
        if eligible && let Some(rows) = rows.retyped() {
            S::materialize(&mut self.column, &self.cache[self.cache_next..][..count], rows)?;
            self.cache_next += count;
            return Ok(count);
        }
        self.current_row = first_row;
        self.range_end = self.options.row_ranges.map(|_| first_row + space.len());
        per_value::materialize(self, rows)
    }
}

/// The ticket's rule for leaving the per-value path.
fn is_eligible<V: Value>(options: &Options<'_>, has_position: bool) -> bool {
    !options.in_collection && !has_position && options.row_ranges.is_none() && !V::CHECKED
}

impl<'a, V: Value> PageDecoder<'a> for State<'a, V> {
    fn start_page(&mut self, page: &Page<'a>) -> Result<()> {
        self.levels = Hybrid::levels(page.levels, self.column.max_level);
        (self.cache_next, self.cache_len, self.column.plain, self.column.is_encoded) = (0, 0, None, false);
        self.repetition.iter_mut().for_each(|repetition| repetition.start_page(page));
        match self.column.value.source(page)? {
            Source::Plain(bytes) => self.column.plain = Some(bytes),
            Source::Indices(stream) => self.column.dictionary.start(stream),
            Source::Encoded => {
                self.column.is_encoded = true;
                self.column.encoded.start(self.column.value, page)?;
            }
        }
        Ok(())
    }

    fn skip(&mut self, most: usize, page_left: usize) -> Result<usize> {
        let (count, present) = if let Some(level) = self.repeated_level(page_left, |_, _| WINDOW)? {
            let count = self.levels.take(most.min(WINDOW))?.1;
            (count, if level >= self.column.max_level.into() { count } else { 0 })
        } else {
            let count = most.min(self.cache_len - self.cache_next);
            self.cache_next += count;
            (count, self.column.count_present(&self.cache[self.cache_next - count..self.cache_next]))
        };
        match self.column.plain {
            None if !self.column.is_encoded => self.column.dictionary.skip(present)?,
            _ => self.column.decode_dense(present)?,
        }
        Ok(count)
    }
}

struct ImpalaReader<'a, V: Value, S> {
    cursor: Cursor<'a>,
    state: State<'a, V>,
    strategy: PhantomData<S>,
}

impl<V: Value, S: Strategy> Reader for ImpalaReader<'_, V, S> {
    fn read(&mut self, tuples: &mut Tuples<'_>) -> Result<usize> {
        let mut batch = Rows::new(tuples)?;
        self.state.column.encoded.start_batch();
        if self.state.repetition.is_some() {
            return super::collection::read(&mut self.cursor, &mut self.state, batch);
        }
        self.cursor.fill(&mut self.state, batch.len(), |state, stretch| state.read::<S>(stretch, &mut batch))
    }

    fn string<'s>(&'s self, slot: &'s [u8]) -> Option<&'s [u8]> {
        resolve_string(slot.try_into().ok()?, self.state.column.encoded.blocks())
    }
}

pub(super) fn open<'a, S: Strategy>(chunk: &'a Chunk<'a>, options: Options<'a>) -> Result<Box<dyn Reader + 'a>> {
    with_value!(chunk.value_type, |value| open_typed::<_, S>(value, chunk, options))
}

fn open_typed<'a, V: Value, S: Strategy>(
    value: V,
    chunk: &'a Chunk<'a>,
    options: Options<'a>,
) -> Result<Box<dyn Reader + 'a>> {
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
        range_end: None,
        options,
        repetition: options.collection.map(|collection| Box::new(Repetition::new(collection))),
    };
    Ok(Box::new(ImpalaReader {
        cursor: Cursor::new(&chunk.pages, options.row_ranges)?,
        state,
        strategy: PhantomData::<S>,
    }))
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
        assert!(!is_eligible::<Native<u32>>(&Options { in_collection: true, ..plain }, false));
        assert!(!is_eligible::<Native<u32>>(&Options { row_ranges: Some(&[]), ..plain }, false));
        assert!(!is_eligible::<Date>(&plain, false));
        assert!(!is_eligible::<Int96<true>>(&plain, false));
        assert!(!is_eligible::<Rescaled>(&plain, false));
    }
}
