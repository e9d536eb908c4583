//! A column as text, for the rows that a filtered scan keeps.

use super::own::{self, Request};
use crate::filtering::lazy::Workspace;
use crate::filtering::statistics::{Statistics, candidates};
use crate::filtering::{predicate, recode};
use crate::parquet_io::column::Column;
use crate::parquet_io::print::{choose, print_rows};
use crate::parquet_io::stored::StoredChunk;
use crate::parquet_io::{ParquetFile, ParquetTable};
use crate::workloads::arrays::batch::Batch;
use crate::{InputError, Isa, Refusal};
use lanebench_kernels::column::{ValueType, WINDOW};
use lanebench_kernels::{filter, reader};
use lanebench_oracle::columns::Row;
use parquet::basic::Type;
use std::io::{self, Write};

fn scannable(table: &ParquetTable, file: &ParquetFile, group: usize, column: &Column) -> crate::Result<StoredChunk> {
    let rewritten = || Ok((&recode::as_piece(table, file, (group, file.group_rows(group)), column)?).into());
    recode::as_stored(table, file, group, column)?.map_or_else(rewritten, Ok)
}

/// A column that a scan cannot select, such as a list, as one of the lines that stand for its rows.
fn as_lines(
    table: &ParquetTable,
    file: &ParquetFile,
    group: usize,
    column: &Column,
    max_isa: Isa,
) -> io::Result<StoredChunk> {
    let open = choose(reader::VARIANTS, None, max_isa)?;
    let mut text = Vec::new();
    table
        .pieces(file, group, column, None)?
        .iter()
        .try_for_each(|piece| print_rows(piece, (file, column), open, &mut text))?;
    let lines: Vec<Row<'_>> = text.split_inclusive(|&byte| byte == b'\n').map(Some).collect();
    Ok((&recode::plain_piece(&lines, ValueType::String, ValueType::String)).into())
}

/// As `decode` prints it without a predicate.
fn print_value(column: &Column, row: Row<'_>, out: &mut impl Write) -> io::Result<()> {
    let Some(slot) = row else { return writeln!(out, "NULL") };
    let mut print_byte = |byte: &u8| write!(out, "{byte:02x}");
    match column.descriptor.physical_type() {
        Type::INT32 => write!(out, "{}", bytemuck::pod_read_unaligned::<i32>(slot))?,
        Type::INT64 => write!(out, "{}", bytemuck::pod_read_unaligned::<i64>(slot))?,
        Type::FIXED_LEN_BYTE_ARRAY => {
            slot[..column.descriptor.type_length() as usize].iter().rev().try_for_each(print_byte)?
        }
        _ => slot.iter().try_for_each(&mut print_byte)?,
    }
    writeln!(out)
}

/// Writes a line for each row that passes. Bad input is an [`io::Error`] that wraps an [`InputError`].
pub fn print_where(
    table: &ParquetTable,
    (column, predicate): (&str, &str),
    variant: Option<&str>,
    max_isa: Isa,
    out: &mut impl Write,
) -> io::Result<()> {
    let open = choose(filter::VARIANTS, variant, max_isa)?;
    let printed = table.find(column)?;
    let is_scanned = recode::keeps_type(printed);
    let mut columns = vec![is_scanned.then_some(printed)];
    let terms = &predicate::terms(predicate, table, &mut columns)?;
    let request = Request { open, selected: 1, terms, layouts: None, batch_rows: WINDOW };
    let workspace = Workspace::new(max_isa);
    for file in table.files() {
        let file = &file?;
        for (group, rows) in file.groups() {
            let statistics =
                |own: &Option<&Column>| own.map(|own| Statistics::of(table, file, group, own)).unwrap_or_default();
            let open_rows = candidates(terms, &columns.iter().map(statistics).collect::<Vec<_>>(), rows);
            if open_rows.is_empty() {
                continue;
            }
            let chunk = |own: &Option<&Column>| match own {
                Some(own) => Ok(scannable(table, file, group, own)?),
                None => as_lines(table, file, group, printed, max_isa),
            };
            let chunks: Vec<StoredChunk> = columns.iter().map(chunk).collect::<io::Result<_>>()?;
            let mut written = Ok(());
            let mut print = |row: Row<'_>| {
                if is_scanned { print_value(printed, row, out) } else { out.write_all(row.unwrap_or_default()) }
            };
            let read = own::read_group(request, &chunks, &open_rows, &workspace, &mut |_, batch| {
                if let (Batch::Values(len, value), Ok(())) = (batch, &written) {
                    written = (0..len).map(value).try_for_each(&mut print);
                }
            });
            written?;
            read.map_err(|(Refusal::Wrong(cause) | Refusal::Skipped(cause))| {
                InputError(format!("{}: {cause}", file.name))
            })?;
        }
    }
    Ok(())
}
