//! Pages as the table has a column, where a file has it narrower or not at all.

use bytes::Bytes;
use lanebench_kernels::column::{Chunk, Encoding, ValueType};
use lanebench_oracle::columns::{self as oracle, OwnedChunk, OwnedPage, PageRun};
use lanebench_scan::Unreadable;
use lanebench_scan::convert::{first_entries, repeated};
use lanebench_scan::file::column::Column;
use parquet::basic::Type;

/// Rows that all have one PLAIN value, or are all NULL.
pub(super) fn constant(column: &Column, value_type: ValueType, value: Option<Vec<u8>>, rows: usize) -> PageRun {
    let page = OwnedPage {
        rows,
        levels: repeated(rows, &[value.is_some().into()]).into(),
        values: value.as_ref().map_or(Bytes::new(), |_| first_entries(rows)),
        encoding: if value.is_some() { Encoding::Dictionary } else { Encoding::Plain },
    };
    let chunk = OwnedChunk {
        value_type,
        max_level: (column.descriptor.max_def_level() as u8).max(column.item_levels.last().copied().unwrap_or(1)),
        dictionary_len: value.iter().len(),
        dictionary: value.unwrap_or_default().into(),
        pages: vec![page],
    };
    let repetition = if column.item_levels.is_empty() { Bytes::new() } else { repeated(rows, &[0]).into() };
    PageRun { chunk, item_levels: column.item_levels.clone(), repetition: vec![repetition] }
}

/// Whether their values are the same bytes.
pub(crate) fn is_stored_alike(in_file: &Column, wanted: &Column) -> bool {
    in_file.descriptor.physical_type() == wanted.descriptor.physical_type()
        && in_file.stored_type().ok() == wanted.stored_type().ok()
}

/// A value of `own` as PLAIN stores it for `wanted`.
fn widen_value(stored: &[u8], in_file: &Column, wanted: &Column) -> Vec<u8> {
    let mut highest_first = stored.to_vec();
    match in_file.descriptor.physical_type() {
        Type::FLOAT => return f64::from(bytemuck::pod_read_unaligned::<f32>(stored)).to_le_bytes().into(),
        Type::INT32 | Type::INT64 => highest_first.reverse(),
        _ => {}
    }
    let sign = if highest_first[0] >= 0x80 && !in_file.is_unsigned() { 0xff } else { 0 };
    let extended =
        |len: usize| highest_first.iter().rev().copied().chain(std::iter::repeat(sign)).take(len).collect::<Vec<u8>>();
    match wanted.stored_type() {
        Ok(ValueType::Fixed(len)) => extended(len).into_iter().rev().collect(),
        Ok(ValueType::String) => [&(stored.len() as u32).to_le_bytes()[..], &highest_first].concat(),
        _ => extended(8),
    }
}

/// A dictionary's entries are widened and its pages kept. Any other page becomes PLAIN.
pub(super) fn widen(
    mut piece: PageRun,
    in_file: &Column,
    wanted: &Column,
    value_type: ValueType,
) -> Result<PageRun, Unreadable> {
    let widened = |chunk: &Chunk<'_>| {
        let values = oracle::with_rows(chunk, 0, |rows| {
            rows.iter().flatten().flat_map(|stored| widen_value(stored, in_file, wanted)).collect()
        });
        values.ok_or_else(|| Unreadable::Damaged("a page cannot be decoded".into()))
    };
    let narrow = piece.chunk.clone();
    let narrow = narrow.view();
    let alone = |page, max_level| Chunk {
        value_type: narrow.value_type,
        max_level,
        dictionary: &[],
        dictionary_len: 0,
        pages: vec![page],
    };
    let entries = lanebench_kernels::column::Page {
        rows: narrow.dictionary_len,
        levels: &[],
        values: narrow.dictionary,
        encoding: Encoding::Plain,
    };
    if narrow.dictionary_len > narrow.dictionary.len() {
        return Err(Unreadable::Damaged("its dictionary is cut short".into()));
    }
    piece.chunk.dictionary = widened(&alone(entries, 0))?;
    for (page, &stored) in
        piece.chunk.pages.iter_mut().zip(&narrow.pages).filter(|(page, _)| page.encoding != Encoding::Dictionary)
    {
        page.values = widened(&alone(stored, narrow.max_level))?;
        page.encoding = Encoding::Plain;
    }
    piece.chunk.value_type = value_type;
    Ok(piece)
}
