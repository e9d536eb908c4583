//! Columns that a filtered scan cannot take as they are stored, written anew as PLAIN pages that it can.

use crate::parquet_io::column::Column;
use crate::parquet_io::stored::StoredChunk;
use crate::parquet_io::{ParquetFile, ParquetTable, conform};
use crate::{InputError, Result};
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_oracle::columns::encode::{Writer, hybrid};
use lanebench_oracle::columns::{self as oracle, OwnedChunk, OwnedPage, Piece, Row};

const PAGE_ROWS: usize = 20_000;
const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// The type in which a scan gets the column.
pub(crate) fn scanned_type(column: &Column) -> Result<ValueType> {
    let refuse = |cause: &str| InputError(format!("the column `{}` cannot be scanned: {cause}", column.name));
    let is_decimal = column.logical_type().starts_with("DECIMAL") && column.descriptor.type_precision() <= 38;
    Ok(match column.stored_type().map_err(|cause| refuse(&cause.to_string()))? {
        _ if !column.item_levels.is_empty() => return Err(refuse("it is in a list")),
        ValueType::Boolean => ValueType::Bits32,
        ValueType::Int96 => ValueType::Bits64,
        ValueType::String | ValueType::Fixed(17..) if is_decimal => ValueType::Fixed(16),
        ValueType::Fixed(_) if !is_decimal => ValueType::String,
        stored => stored,
    })
}

/// Whether the scan's values are the stored ones.
pub(crate) fn keeps_type(column: &Column) -> bool {
    scanned_type(column).ok().is_some_and(|scanned| Some(scanned) == column.stored_type().ok())
}

/// A stored value as PLAIN has it in the scan's type.
fn convert(stored: &[u8], from: ValueType, to: ValueType) -> Vec<u8> {
    match (from, to) {
        (_, ValueType::String) => [&(stored.len() as u32).to_le_bytes()[..], stored].concat(),
        _ if from == to => stored.into(),
        (ValueType::Boolean, _) => u32::from(stored[0]).to_le_bytes().into(),
        // To microseconds, as DuckDB reads it.
        (ValueType::Int96, _) => {
            let days = i64::from(bytemuck::pod_read_unaligned::<i32>(&stored[8..12])) - JULIAN_DAY_OF_1970;
            let nanoseconds: i64 = bytemuck::pod_read_unaligned(&stored[..8]);
            days.wrapping_mul(86_400_000_000).wrapping_add(nanoseconds / 1000).to_le_bytes().into()
        }
        _ => {
            let sign = if stored.first() >= Some(&0x80) { -1_i128 } else { 0 };
            stored.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte)).to_be_bytes().into()
        }
    }
}

/// An optional column of these rows, which have the type `from`.
pub(crate) fn plain_piece(rows: &[Row<'_>], from: ValueType, to: ValueType) -> Piece {
    let page = |rows: &[Row<'_>]| OwnedPage {
        rows: rows.len(),
        levels: hybrid(&rows.iter().map(|row| row.is_some().into()).collect::<Vec<u32>>(), 1, Writer::Impala).into(),
        values: rows.iter().flatten().flat_map(|stored| convert(stored, from, to)).collect(),
        encoding: Encoding::Plain,
    };
    let pages = rows.chunks(PAGE_ROWS).map(page).collect();
    OwnedChunk { value_type: to, max_level: 1, dictionary: Default::default(), dictionary_len: 0, pages }.into()
}

fn is_scannable(chunk: &StoredChunk) -> bool {
    let is_direct = chunk.pages.iter().all(|page| matches!(page.encoding, Encoding::Plain | Encoding::Dictionary));
    chunk.max_level <= 1 && (is_direct || chunk.value_type != ValueType::String)
}

/// A row group's share of a column as it lies in the file, if a scan can take it so.
pub(crate) fn as_stored(
    table: &ParquetTable,
    file: &ParquetFile,
    group: usize,
    column: &Column,
) -> Result<Option<StoredChunk>> {
    let place = table.place_in(file, column);
    let place = place.filter(|&place| keeps_type(column) && conform::is_stored_alike(&file.columns[place], column));
    let chunk = place.map(|place| file.stored_chunk(group, place)).transpose();
    Ok(chunk.map_err(|cause| file.explain(column, cause))?.filter(is_scannable))
}

/// Its first `rows`, decompressed, in a form that a scan can take.
pub(crate) fn as_piece(
    table: &ParquetTable,
    file: &ParquetFile,
    (group, rows): (usize, usize),
    column: &Column,
) -> Result<Piece> {
    let to = scanned_type(column)?;
    let damaged = || file.explain(column, oracle::DAMAGED);
    let piece = table.pieces(file, group, column, Some(rows))?.into_iter().next().ok_or_else(damaged)?;
    let from = piece.chunk.value_type;
    let piece = match from == to && is_scannable(&StoredChunk::from(&piece)) {
        true if rows == file.group_rows(group) => Some(piece),
        true => oracle::rewrite_last_page(piece),
        false => oracle::with_rows(&piece.chunk.view(), 0, |rows| plain_piece(rows, from, to)),
    };
    piece.ok_or_else(damaged)
}
