//! Which rows a file's statistics rule out. Statistics that may be wrong are not read at all:
//!
//! - those of floats, which may or may not count a NaN;
//! - those of strings and fixed lengths from writers that do not state an order, and compared bytes as signed;
//! - those of decimals from Arrow's C++ before version 4 (PARQUET-1655);
//! - counts of NULLs, which several writers leave at 0.
//!
//! Unsigned integers are read as signed, as a scan compares them. That is right in either order unless the column
//! crosses the sign bit, and then the least value reads as greater than the greatest, and both are dropped.

use super::recode;
use super::spans::Spans;
use crate::parquet_io::column::Column;
use crate::parquet_io::footer::guarded;
use crate::parquet_io::{ParquetFile, ParquetTable, conform};
use bytemuck::bytes_of;
use lanebench_kernels::column::ValueType;
use lanebench_kernels::filter::{Constant, Term, Test};
use lanebench_oracle::columns as oracle;
use parquet::basic::{ColumnOrder, Type};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as ColumnIndex;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use std::ops::Range;

/// No value from `first_row` to the next zone lies outside the bounds, if there are any.
#[derive(Clone, Debug)]
struct Zone {
    first_row: usize,
    bounds: Option<[Constant; 2]>,
}

/// What is known of one column in one row group.
#[derive(Clone, Debug, Default)]
pub(crate) struct Statistics {
    pub(crate) bounds: Option<[Constant; 2]>,
    pages: Vec<Zone>,
}

fn bounds(value_type: ValueType, least: &[u8], most: &[u8]) -> Option<[Constant; 2]> {
    let constant = |stored: &[u8]| match (value_type, stored.len()) {
        (ValueType::String, _) => Some(Constant::Text(stored.into())),
        (ValueType::Fixed(len), own) if len != own => None,
        (ValueType::Bits32, 4) | (ValueType::Bits64, 8) | (ValueType::Fixed(_), _) => {
            Some(Constant::Number(oracle::number(value_type, stored)))
        }
        _ => None,
    };
    Some([constant(least)?, constant(most)?]).filter(|[least, most]| least <= most)
}

fn page_zones(file: &ParquetFile, chunk: &ColumnChunkMetaData, value_type: ValueType) -> Option<Vec<Zone>> {
    let columns = file.bytes_at(chunk.column_index_offset()?, chunk.column_index_length()?)?;
    let offsets = file.bytes_at(chunk.offset_index_offset()?, chunk.offset_index_length()?)?;
    let index = guarded(|| Ok(decode_column_index(&columns, chunk.column_type())?)).ok()?;
    let offsets = guarded(|| Ok(decode_offset_index(&offsets)?)).ok()?;
    let pages = offsets.page_locations();
    let is_sound = index.num_pages() == pages.len() as u64
        && pages.first()?.first_row_index == 0
        && pages.is_sorted_by_key(|page| page.first_row_index);
    let of_page = |page: usize| match &index {
        ColumnIndex::INT32(own) => bounds(value_type, bytes_of(own.min_value(page)?), bytes_of(own.max_value(page)?)),
        ColumnIndex::INT64(own) => bounds(value_type, bytes_of(own.min_value(page)?), bytes_of(own.max_value(page)?)),
        ColumnIndex::BYTE_ARRAY(own) | ColumnIndex::FIXED_LEN_BYTE_ARRAY(own) => {
            bounds(value_type, own.min_value(page)?, own.max_value(page)?)
        }
        _ => None,
    };
    let zone = |page: usize| Zone { first_row: pages[page].first_row_index as usize, bounds: of_page(page) };
    is_sound.then(|| (0..pages.len()).map(zone).collect())
}

fn of_stored(file: &ParquetFile, group: usize, place: usize, value_type: ValueType) -> Option<Statistics> {
    let footer = file.whole_footer()?;
    let chunk = footer.row_groups().get(group)?.columns().get(place)?;
    let writer = footer.file_metadata().created_by().unwrap_or_default();
    let order = footer.file_metadata().column_orders().and_then(|orders| orders.get(place));
    let is_old_arrow = writer.starts_with("parquet-cpp version")
        || (0..4).any(|version| writer.starts_with(&format!("parquet-cpp-arrow version {version}.")));
    let is_integer = matches!(value_type, ValueType::Bits32 | ValueType::Bits64);
    let is_ordered =
        matches!(order, Some(ColumnOrder::TYPE_DEFINED_ORDER(_))) && (value_type == ValueType::String || !is_old_arrow);
    (is_integer || is_ordered).then_some(())?;
    let stated = chunk.statistics().filter(|own| is_integer || !own.is_min_max_deprecated());
    let whole = stated.and_then(|own| bounds(value_type, own.min_bytes_opt()?, own.max_bytes_opt()?));
    Some(Statistics { bounds: whole, pages: page_zones(file, chunk, value_type).unwrap_or_default() })
}

impl Statistics {
    pub(crate) fn of(table: &ParquetTable, file: &ParquetFile, group: usize, column: &Column) -> Self {
        let is_float = matches!(column.descriptor.physical_type(), Type::FLOAT | Type::DOUBLE);
        let value_type = column.stored_type().ok().filter(|_| !is_float && recode::keeps_type(column));
        let known = value_type.and_then(|value_type| match table.place_in(file, column) {
            Some(place) if conform::is_stored_alike(&file.columns[place], column) => {
                of_stored(file, group, place, value_type)
            }
            Some(_) => None,
            None => {
                let plain = table.value_in_path(file, column)?;
                let value = &plain[if value_type == ValueType::String { 4 } else { 0 }..];
                Some(Self { bounds: bounds(value_type, value, value), pages: Vec::new() })
            }
        });
        known.unwrap_or_default()
    }

    fn rows_that_may_pass(&self, test: &Test) -> Spans<usize> {
        let may_hold = |bounds: &Option<[Constant; 2]>| bounds.as_ref().is_none_or(|bounds| may_pass(test, bounds));
        let whole = [Zone { first_row: 0, bounds: None }];
        let zones = if self.pages.is_empty() { &whole[..] } else { &self.pages };
        let ends = zones[1..].iter().map(|next| Some(next.first_row)).chain([None]);
        let open = zones.iter().zip(ends).filter(|(zone, _)| may_hold(&self.bounds) && may_hold(&zone.bounds));
        Spans::union(open.map(|(zone, end)| (zone.first_row, end)))
    }
}

fn may_pass(test: &Test, [least, most]: &[Constant; 2]) -> bool {
    // A writer may have cut a long greatest string short.
    let reaches = |low: &Constant| match (low, most) {
        (Constant::Text(low), Constant::Text(most)) => low <= most || low.starts_with(most),
        _ => low <= most,
    };
    match test {
        Test::Between(low, high) => reaches(low) && least <= high,
        Test::In(constants) => constants.iter().any(|own| reaches(own) && least <= own),
        Test::Ranges(ranges) => {
            ranges.iter().any(|(low, end)| reaches(low) && end.as_ref().is_none_or(|end| least < end))
        }
        _ => true,
    }
}

fn open_rows(terms: &[Term], columns: &[Statistics]) -> Spans<usize> {
    let of_term = |term: &Term| match &term.test {
        Test::Any(branches) => Spans::union(branches.iter().flat_map(|terms| open_rows(terms, columns).0)),
        test => columns[term.column].rows_that_may_pass(test),
    };
    Spans::intersection(terms.iter().map(of_term), &0)
}

/// The rows of a row group, of so many, that may pass the terms.
pub(crate) fn candidates(terms: &[Term], columns: &[Statistics], rows: usize) -> Vec<Range<usize>> {
    let ranges = open_rows(terms, columns).0.into_iter().map(|(start, end)| start..end.unwrap_or(rows).min(rows));
    ranges.filter(|range| !range.is_empty()).collect()
}
