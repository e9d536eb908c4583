//! A SIMD reader's place in its page, and the levels of its next window.

use super::SimdTier;
use crate::column::value::{Source, Unaligned, Value, split};
use crate::column::{Bitmap, Chunk, Collection, Hybrid, Page, Result, Run, WINDOW};
use crate::dictionary::indices::{Indices, SLACK};
use crate::dictionary::small::SmallDictionary;
use crate::encodings::Encoded;
use crate::level_decode::bitmap;
use crate::nesting::masks::present_items;
use crate::reader::cursor::PageDecoder;
use crate::scatter::spread::Scratch;
use bytemuck::Zeroable;
use std::borrow::Cow;

pub(crate) struct Decoder<'a, T, V: Value> {
    pub(crate) tier: T,
    pub(crate) value: V,
    max_level: u8,
    pub(crate) dictionary: Cow<'a, [Unaligned<V::Stored>]>,
    /// Validating the entries once spares validating each row.
    pub(crate) dictionary_is_valid: bool,
    pub(crate) small: Option<SmallDictionary>,
    levels: Hybrid<'a>,
    pub(crate) source: Source<'a>,
    pub(crate) present: Bitmap,
    pub(crate) indices: Indices,
    pub(crate) scratch: Scratch,
    pub(crate) dense: [V::Stored; WINDOW + SLACK],
    pub(crate) encoded: Encoded<'a>,
    /// Pages that have begun.
    pages: usize,
    /// The definition level from which an entry is an item and fills a row; 0 outside a collection.
    pub(crate) item_level: u8,
    /// With tuples, the top-level rows are counted from the repetition levels, as Impala counts them.
    collection: Option<&'a Collection<'a>>,
    repetition: Hybrid<'a>,
    continuing_entries: usize,
}

/// Where the dictionary page is an array of entries already, it is not copied.
fn dictionary<'a, V: Value>(value: V, chunk: &Chunk<'a>) -> Result<Cow<'a, [Unaligned<V::Stored>]>> {
    Ok(if V::IS_ARRAY {
        let bytes = chunk.dictionary_len.saturating_mul(size_of::<V::Stored>());
        Cow::Borrowed(bytemuck::cast_slice(split(&mut { chunk.dictionary }, bytes)?))
    } else {
        Cow::Owned(value.dictionary(chunk)?.into_iter().map(Unaligned).collect())
    })
}

impl<'a, T: SimdTier, V: Value> Decoder<'a, T, V> {
    pub(crate) fn new(value: V, chunk: &Chunk<'a>, collection: Option<&'a Collection<'a>>) -> Result<Self> {
        let dictionary = dictionary(value, chunk)?;
        let dictionary_is_valid = dictionary.iter().all(|&entry| value.is_valid(entry.0));
        let slots = dictionary.iter().map(|&entry| value.convert(entry.0));
        Ok(Self {
            tier: T::get(),
            value,
            max_level: chunk.max_level,
            small: SmallDictionary::new(slots).filter(|_| dictionary_is_valid),
            dictionary_is_valid,
            dictionary,
            levels: Hybrid::default(),
            source: Source::Plain(&[]),
            present: Bitmap::default(),
            indices: Indices::new(),
            scratch: Scratch::new(),
            dense: [V::Stored::zeroed(); _],
            encoded: Encoded::new(chunk),
            pages: 0,
            item_level: collection.map_or(0, Collection::innermost),
            collection,
            repetition: Hybrid::default(),
            continuing_entries: 0,
        })
    }

    /// Decodes the levels of at most a window of entries, and returns how many rows they fill.
    #[inline(always)]
    pub(crate) fn read_levels(&mut self, entries: usize) -> Result<usize> {
        if self.item_level == 0 {
            return bitmap::decode(self.tier, &mut self.levels, self.max_level, entries, &mut self.present)
                .map(|()| entries);
        }
        if self.collection.is_some() {
            bitmap::decode(self.tier, &mut self.repetition, 1, entries, &mut self.present)?;
            self.continuing_entries += self.present.count();
        }
        let thresholds = [self.item_level, self.max_level];
        present_items(self.tier, (&mut self.indices, &mut self.levels), entries, thresholds, &mut self.present)?;
        Ok(self.present.rows())
    }

    /// Decodes the next `count` values into `dense`, from a page without a dictionary.
    #[inline(always)]
    pub(crate) fn decode_dense(&mut self, count: usize) -> Result<()> {
        match &mut self.source {
            Source::Plain(bytes) => self.value.take_bulk(bytes, &mut self.dense[..count]),
            _ => self.encoded.take(self.tier, self.value, &mut self.dense[..count]),
        }
    }

    /// Consumes `rows` levels if one run makes them all NULL, which spares making a bitmap.
    #[inline(always)]
    pub(crate) fn take_null_run(&mut self, rows: usize) -> Result<bool> {
        let is_null_run = self.item_level == 0
            && self.levels.left >= rows
            && matches!(self.levels.run, Run::Repeated(level) if level < self.max_level.into());
        if is_null_run { self.levels.take(rows).map(|_| true) } else { Ok(false) }
    }
}

impl<'a, T: SimdTier, V: Value> PageDecoder<'a> for Decoder<'a, T, V> {
    fn pass_page(&mut self) {
        self.pages += 1;
    }

    fn start_page(&mut self, page: &Page<'a>) -> Result<()> {
        self.levels = Hybrid::levels(page.levels, self.max_level);
        self.repetition = self.collection.map_or(Hybrid::default(), |collection| collection.repetition(self.pages));
        self.pages += 1;
        self.value = self.value.within(self.pages, page.values);
        self.source = self.value.source(page)?;
        if matches!(self.source, Source::Encoded) { self.encoded.start(self.value, page) } else { Ok(()) }
    }

    #[inline(always)]
    fn skip(&mut self, most: usize, _page_left: usize) -> Result<usize> {
        let rows = most.min(WINDOW);
        self.read_levels(rows)?;
        let count = self.present.count();
        match (&mut self.source, self.value.plain_size()) {
            (Source::Indices(stream), _) => stream.skip(count)?,
            (Source::Plain(bytes), Some(size)) => _ = split(bytes, count.saturating_mul(size))?,
            _ => self.decode_dense(count)?,
        }
        Ok(rows)
    }
}
