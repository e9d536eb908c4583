//! The members of Impala's reader, which its strategies share.

use super::Options;
use super::cursor::PageDecoder;
use super::repetition::Repetition;
use crate::column::value::{Source, Value, split};
use crate::column::{Hybrid, Page, Result, Rows, Run, Strided, WINDOW};
use crate::dictionary::buffered::Decoder;
use crate::encodings::Encoded;
use crate::isa::Plain;
use crate::{level_count, level_decode};

/// Where a fill of the level cache ends, if the page does not end before.
#[derive(Clone, Copy)]
pub(crate) enum FillLimit {
    Window,
    /// With the literal run that the stream stands in.
    RunEnd,
    /// After [`Options::cap`] levels.
    Cap,
}

pub(crate) trait Strategy: 'static {
    const FILL_LIMIT: FillLimit = FillLimit::Window;

    /// Fills all of `rows` from as many cached levels. The column passes the ticket's rule, so it
    /// needs no conversion, position or filtering.
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()>;

    /// Whether every column takes the per-value path.
    const PER_VALUE: bool = false;
}

/// The values of a column.
pub(crate) struct Column<'a, V: Value> {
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
    pub(super) encoded: Box<Encoded<'a>>,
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
        let value = self.value;
        let len = rows.len();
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
    /// Where the current row range ends, under page filtering, and otherwise no row.
    pub(super) range_end: usize,
    /// Pages that have begun.
    pub(super) pages: usize,
    pub(super) options: Options<'a>,
    pub(super) repetition: Option<Box<Repetition<'a>>>,
}

impl<V: Value> State<'_, V> {
    /// The level of the repeated run at hand, which counts only once the cache has drained.
    /// Otherwise the cache has levels on return.
    #[inline(always)]
    pub(super) fn repeated_level(&mut self, page_left: usize, limit: FillLimit) -> Result<Option<u32>> {
        if self.cache_next == self.cache_len {
            if let Run::Repeated(level) = self.levels.peek()? {
                return Ok(Some(level));
            }
            let most = match limit {
                FillLimit::Window => WINDOW,
                FillLimit::RunEnd => self.levels.left,
                FillLimit::Cap => self.options.cap,
            };
            let len = most.clamp(1, WINDOW).min(page_left);
            level_decode::byte_cache::fill(&mut self.levels, &mut self.cache[..len])?;
            (self.cache_next, self.cache_len) = (0, len);
        }
        Ok(None)
    }
}

impl<'a, V: Value> PageDecoder<'a> for State<'a, V> {
    fn pass_page(&mut self) {
        self.pages += 1;
    }

    fn start_page(&mut self, page: &Page<'a>) -> Result<()> {
        self.levels = Hybrid::levels(page.levels, self.column.max_level);
        (self.cache_next, self.cache_len, self.column.plain, self.column.is_encoded) = (0, 0, None, false);
        self.repetition.iter_mut().for_each(|repetition| repetition.start_page(page));
        self.pages += 1;
        self.column.value = self.column.value.within(self.pages, page.values);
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
        let (count, present) = if let Some(level) = self.repeated_level(page_left, FillLimit::Window)? {
            let count = self.levels.take(most.min(WINDOW))?.1;
            (count, if level >= self.column.max_level.into() { count } else { 0 })
        } else {
            let count = most.min(self.cache_len - self.cache_next);
            self.cache_next += count;
            (count, self.column.count_present(&self.cache[self.cache_next - count..self.cache_next]))
        };
        match (&mut self.column.plain, self.column.value.plain_size()) {
            (Some(bytes), Some(size)) => _ = split(bytes, present.saturating_mul(size))?,
            (None, _) if !self.column.is_encoded => self.column.dictionary.skip(present)?,
            _ => self.column.decode_dense(present)?,
        }
        Ok(count)
    }
}
