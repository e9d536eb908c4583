//! A file's footer, whose statistics are read apart, since many writers get them wrong.

use super::old_fields::WithoutOldFields;
use bytes::Bytes;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use polars_parquet_format::thrift::protocol::{TCompactInputProtocol, TCompactOutputProtocol, TInputProtocol};
use polars_parquet_format::{FileMetaData, SchemaElement};
use std::cell::Cell;
use std::error::Error;
use std::panic;

/// Thrift's compact form needs a byte for a structure that takes some hundred in memory.
const MOST_GROWTH: usize = 1024;

/// No row group has more rows.
const MOST_ROWS: i64 = 1 << 40;
/// The last converted type that Parquet has. Arrow once wrote a later number for a column of NULLs.
const LAST_CONVERTED_TYPE: i32 = 21;

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread would become an error, so that a program's panic hook need not report it.
pub fn is_guarded() -> bool {
    IS_GUARDED.get()
}

/// The `parquet` crate asserts on some damaged files. Here that is bad input, not a bug.
pub fn guarded<T>(read: impl FnOnce() -> Result<T, Box<dyn Error>>) -> Result<T, String> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err("its metadata contradicts itself".into())).map_err(|cause| cause.to_string())
}

/// The deepest that a schema may be nested. The `parquet` crate builds its tree by recursion.
const MOST_DEPTH: usize = 256;

/// How deep the schema is, from the flat list in which a footer stores it, or a depth past the limit.
fn schema_depth(footer: &[u8]) -> polars_parquet_format::thrift::Result<usize> {
    const SCHEMA_FIELD: i16 = 2;
    let mut reader = TCompactInputProtocol::new(footer, footer.len() * MOST_GROWTH);
    reader.read_struct_begin()?;
    loop {
        match reader.read_field_begin()? {
            field if field.id == Some(SCHEMA_FIELD) => break,
            field => reader.skip(field.field_type)?,
        }
    }
    // For each open group, its children that are still to come.
    let mut open: Vec<i32> = Vec::new();
    for _ in 0..reader.read_list_begin()?.size {
        while open.pop_if(|left| *left <= 0).is_some() {}
        open.last_mut().into_iter().for_each(|left| *left -= 1);
        open.push(SchemaElement::read_from_in_protocol(&mut reader)?.num_children.unwrap_or(0));
        if open.len() > MOST_DEPTH {
            break;
        }
    }
    Ok(open.len())
}

fn decode(footer: &[u8]) -> Result<ParquetMetaData, Box<dyn Error>> {
    if schema_depth(footer).is_ok_and(|depth| depth > MOST_DEPTH) {
        return Err(format!("its schema is nested deeper than the limit of {MOST_DEPTH}").into());
    }
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    Ok(ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options))?)
}

/// The footer with its statistics.
pub fn decode_whole(footer: &[u8]) -> Option<ParquetMetaData> {
    let options = ParquetMetaDataOptions::new()
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    guarded(|| Ok(ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options))?)).ok()
}

/// The same footer as a strict reader wants it. The generated Thrift code takes a list of any integer type.
fn rewrite(footer: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut reader = WithoutOldFields(TCompactInputProtocol::new(footer, footer.len() * MOST_GROWTH));
    let mut metadata = FileMetaData::read_from_in_protocol(&mut reader)?;
    for element in &mut metadata.schema {
        element.converted_type.take_if(|converted| converted.0 > LAST_CONVERTED_TYPE);
    }
    let mut clean = Vec::new();
    metadata.write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut clean))?;
    Ok(clean)
}

/// The footer's bytes, and what they say.
pub(super) fn read(
    file_len: u64,
    read_at: impl Fn(u64, usize) -> std::io::Result<Bytes>,
) -> Result<(Bytes, ParquetMetaData), String> {
    let tail = file_len.checked_sub(8).and_then(|start| read_at(start, 8).ok()).unwrap_or_default();
    let len = match tail.split_first_chunk() {
        _ if file_len == 0 => return Err("the file is empty".into()),
        Some((&len, b"PAR1")) => u32::from_le_bytes(len),
        Some((_, b"PARE")) => return Err("it is encrypted".into()),
        _ => return Err("it is not a Parquet file, or is cut short: it does not end with PAR1".into()),
    };
    let read = || {
        let start = file_len.checked_sub(8 + u64::from(len)).ok_or("it is longer than the file")?;
        let footer = read_at(start, len as usize)?;
        let metadata = decode(&footer)
            .or_else(|refusal| rewrite(&footer).and_then(|clean| decode(&clean)).map_err(|_| refusal))?;
        match metadata.row_groups().iter().find(|group| !(0..=MOST_ROWS).contains(&group.num_rows())) {
            Some(group) => Err(format!("a row group claims {} rows", group.num_rows()).into()),
            None => Ok((footer, metadata)),
        }
    };
    guarded(read).map_err(|cause| format!("its Parquet footer is damaged or encrypted: {cause}"))
}
