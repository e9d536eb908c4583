//! Which rows a file's statistics and Bloom filters rule out.
//!
//! A row is ruled out only if all that the file says of it agrees: the footer, the page index, and the page headers.
//! Counts of NULLs are not read, since several writers leave them at 0.
//!
//! Unsigned integers are read as signed, as a scan compares them. That is right in either order unless the column
//! crosses the sign bit, and then the least value reads as greater than the greatest, and both are dropped.

use super::bloom::BloomFilter;
use super::form::{Form, Input, number};
use super::spans::Spans;
use super::writers::{Trust, fits_type, trust};
use crate::file::ParquetFile;
use crate::file::column::Column;
use crate::file::footer::guarded;
use crate::file::page::{Headers, Kind};
use crate::file::table::Table;
use bytemuck::bytes_of;
use lanebench_kernels::column::ValueType;
use lanebench_kernels::filter::{Constant, Term, Test};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as ColumnIndex;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use std::cell::OnceCell;
use std::ops::Range;

/// Without a page index, this many page headers are set against the footer.
const CHECKED_HEADERS: usize = 4;
/// A Bloom filter is asked about this many values at most. Each takes a read, and some would get through anyway.
const MOST_PROBES: usize = 256;

/// The least value and the greatest.
type Bounds = [Constant; 2];

/// A column's chunk in the file.
struct ChunkInFooter<'f> {
    file: &'f ParquetFile,
    group: usize,
    place: usize,
    metadata: &'f ColumnChunkMetaData,
    has_trusted_pages: bool,
    /// Each page's bounds in the page index, if there is one.
    pages: OnceCell<Option<Vec<Option<Bounds>>>>,
}

/// What is known of one column in one row group.
#[derive(Default)]
pub struct Statistics<'f> {
    pub bounds: Option<Bounds>,
    chunk: Option<ChunkInFooter<'f>>,
}

fn bounds(column: &Column, least: &[u8], most: &[u8]) -> Option<Bounds> {
    let constant = |stored: &[u8]| match (column.stored_type().ok()?, stored.len()) {
        (ValueType::String, _) => Some(Constant::Text(stored.into())),
        (ValueType::Fixed(len), stored_len) if len != stored_len => None,
        (ValueType::Bits32, 4) | (ValueType::Bits64, 8) | (ValueType::Fixed(_), _) => {
            Some(Constant::Number(number(column, stored)))
        }
        _ => None,
    };
    Some([constant(least)?, constant(most)?])
        .filter(|[least, most]| least <= most && fits_type(column, least) && fits_type(column, most))
}

/// The values that it lists, if a test passes only those.
fn listed(test: &Test) -> Option<&[Constant]> {
    match test {
        Test::In(constants) => Some(constants),
        Test::InSet(set, true) => Some(set.constants()),
        _ => None,
    }
}

/// Those of some ascending values that may lie within the bounds.
fn within<'c>(values: &'c [Constant], bounds: &Bounds) -> &'c [Constant] {
    let rest = &values[values.partition_point(|value| *value < bounds[0])..];
    &rest[..rest.partition_point(|value| reaches(bounds, value))]
}

/// A writer may have cut a long greatest string short.
fn reaches([_, most]: &Bounds, value: &Constant) -> bool {
    value <= most || matches!((value, most), (Constant::Text(value), Constant::Text(most)) if value.starts_with(most))
}

fn may_pass(test: &Test, bounds: &Bounds) -> bool {
    match test {
        Test::Between(low, high) => reaches(bounds, low) && bounds[0] <= *high,
        Test::Ranges(ranges) => {
            ranges.iter().any(|(low, end)| reaches(bounds, low) && end.as_ref().is_none_or(|end| bounds[0] < *end))
        }
        _ => listed(test).is_none_or(|values| !within(values, bounds).is_empty()),
    }
}

impl ChunkInFooter<'_> {
    fn column(&self) -> &Column {
        &self.file.columns[self.place]
    }

    fn read_page_index(&self) -> Option<Vec<Option<Bounds>>> {
        let bytes = self.file.bytes_at(self.metadata.column_index_offset(), self.metadata.column_index_length())?;
        let index = guarded(|| Ok(decode_column_index(&bytes, self.metadata.column_type())?)).ok()?;
        let column = self.column();
        let of_page = |page: usize| match &index {
            ColumnIndex::INT32(index) => {
                bounds(column, bytes_of(index.min_value(page)?), bytes_of(index.max_value(page)?))
            }
            ColumnIndex::INT64(index) => {
                bounds(column, bytes_of(index.min_value(page)?), bytes_of(index.max_value(page)?))
            }
            ColumnIndex::BYTE_ARRAY(index) | ColumnIndex::FIXED_LEN_BYTE_ARRAY(index) => {
                bounds(column, index.min_value(page)?, index.max_value(page)?)
            }
            _ => None,
        };
        Some((0..index.num_pages() as usize).map(of_page).collect())
    }

    /// The rows of each data page, and the bounds that its header states.
    fn headers(&self, most: usize) -> Option<Vec<(usize, Option<Bounds>)>> {
        let entries = Headers::new(self.file, self.group, self.place).ok()?;
        let data = entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.kind == Kind::Dictionary));
        let stated = |entry: &crate::file::page::PageEntry| {
            let statistics = entry.statistics.as_ref()?;
            bounds(self.column(), statistics.min_value.as_ref()?, statistics.max_value.as_ref()?)
        };
        data.take(most).map(|entry| entry.ok().map(|entry| (entry.entries, stated(&entry)))).collect()
    }

    /// The rows of the pages that are open, unless the offset index or the headers have other pages than the bounds.
    fn rows_of(&self, is_open: &[bool], test: &Test) -> Option<Spans<usize>> {
        let bytes = self.file.bytes_at(self.metadata.offset_index_offset(), self.metadata.offset_index_length())?;
        let offsets = guarded(|| Ok(decode_offset_index(&bytes)?)).ok()?;
        let headers = self
            .headers(usize::MAX)
            .filter(|headers| [is_open.len(), offsets.page_locations().len()] == [headers.len(); 2])?;
        let (mut first, mut spans) = (0, Vec::new());
        for (((rows, stated), location), &is_open) in headers.into_iter().zip(offsets.page_locations()).zip(is_open) {
            (location.first_row_index == first as i64).then_some(())?;
            spans.extend(
                (is_open || stated.is_some_and(|bounds| may_pass(test, &bounds)))
                    .then_some((first, Some(first + rows))),
            );
            first += rows;
        }
        Some(Spans::union(spans))
    }

    /// Whether the Bloom filter lacks all these values. One that lacks the chunk's own least number is not believed.
    fn lacks_all(&self, values: &[Constant], bounds: Option<&Bounds>) -> Option<bool> {
        let values = Some(bounds.map_or(values, |bounds| within(values, bounds)))
            .filter(|values| values.len() <= MOST_PROBES)?;
        let filter = BloomFilter::of(self.file, self.metadata)?;
        let value_type = self.column().stored_type().ok()?;
        let may_hold = |value: &Constant| match (value, value_type) {
            (Constant::Text(text), _) => filter.may_hold(text),
            (Constant::Number(number), ValueType::Fixed(len)) => filter.may_hold(&number.to_be_bytes()[16 - len..]),
            (Constant::Number(number), _) => filter.may_hold(&number.to_le_bytes()[..value_type.slot_size()]),
        };
        let least = bounds.map(|[least, _]| least).filter(|least| matches!(least, Constant::Number(_)));
        Some(!values.iter().any(may_hold) && least.is_none_or(may_hold))
    }
}

impl<'f> Statistics<'f> {
    pub fn of(table: &Table, file: &'f ParquetFile, group: usize, input: &Input) -> Self {
        let column = &input.column;
        let known = || {
            let Some(place) = table.place_in(file, column) else {
                let plain = table.value_in_path(file, column).filter(|_| input.form == Form::Compared)?;
                let value = &plain[if column.stored_type().ok()? == ValueType::String { 4 } else { 0 }..];
                return Some(Self { bounds: bounds(column, value, value), chunk: None });
            };
            let column = Some(&file.columns[place])
                .filter(|column| input.form == Form::Compared && input.form.is_as_stored(column))?;
            let footer = file.whole_footer()?;
            let metadata = footer.row_groups().get(group)?.columns().get(place)?;
            let trust = trust(footer.file_metadata(), place, column, metadata);
            let is_integer = matches!(column.stored_type(), Ok(ValueType::Bits32 | ValueType::Bits64));
            let stated = metadata
                .statistics()
                .filter(|stated| trust == Trust::All && (is_integer || !stated.is_min_max_deprecated()));
            Some(Self {
                bounds: stated.and_then(|stated| bounds(column, stated.min_bytes_opt()?, stated.max_bytes_opt()?)),
                chunk: Some(ChunkInFooter {
                    file,
                    group,
                    place,
                    metadata,
                    has_trusted_pages: trust != Trust::Nothing,
                    pages: OnceCell::new(),
                }),
            })
        };
        known().unwrap_or_default()
    }

    /// Whether the pages' bounds reach as far as the footer's. Those of strings may be cut short either way.
    fn is_covered_by(&self, pages: &[Option<Bounds>]) -> bool {
        let is_in_a_page =
            |value: &Constant| pages.iter().flatten().any(|[least, most]| least <= value && value <= most);
        self.bounds.iter().flatten().all(|bound| matches!(bound, Constant::Text(_)) || is_in_a_page(bound))
    }

    fn rows_that_may_pass(&self, test: &Test) -> Spans<usize> {
        let all_if = |is_open: bool| Spans::union(is_open.then_some((0, None)));
        let is_open = self.bounds.as_ref().is_none_or(|bounds| may_pass(test, bounds));
        let is_by_value = matches!(test, Test::Between(..) | Test::Ranges(_)) || listed(test).is_some();
        let Some(chunk) = self.chunk.as_ref().filter(|_| is_by_value) else { return all_if(is_open) };
        let pages = chunk
            .pages
            .get_or_init(|| chunk.read_page_index().filter(|pages| chunk.has_trusted_pages && !pages.is_empty()));
        let page_is_open = |page: &Option<Bounds>| page.as_ref().map_or(is_open, |bounds| may_pass(test, bounds));
        let open_pages: Vec<bool> = match pages {
            Some(pages) if !is_open || self.is_covered_by(pages) => pages.iter().map(page_is_open).collect(),
            _ if is_open => vec![true],
            _ => vec![
                chunk.headers(CHECKED_HEADERS).is_none_or(|headers| headers.iter().any(|(_, page)| page_is_open(page))),
            ],
        };
        let bounds = self.bounds.as_ref().filter(|_| is_open);
        if !is_open && !open_pages.contains(&true)
            || listed(test).and_then(|values| chunk.lacks_all(values, bounds)) == Some(true)
        {
            return all_if(false);
        }
        open_pages.contains(&false).then(|| chunk.rows_of(&open_pages, test)).flatten().unwrap_or(all_if(true))
    }
}

fn open_rows(terms: &[Term], columns: &[Statistics<'_>]) -> Spans<usize> {
    let of_term = |term: &Term| match &term.test {
        Test::Any(branches) => Spans::union(branches.iter().flat_map(|terms| open_rows(terms, columns).0)),
        test => columns[term.column].rows_that_may_pass(test),
    };
    Spans::intersection(terms.iter().map(of_term), &0)
}

/// The rows of a row group, of so many, that may pass the terms.
pub fn candidates(terms: &[Term], columns: &[Statistics<'_>], rows: usize) -> Vec<Range<usize>> {
    let ranges = open_rows(terms, columns).0.into_iter().map(|(start, end)| start..end.unwrap_or(rows).min(rows));
    ranges.filter(|range| !range.is_empty()).collect()
}
