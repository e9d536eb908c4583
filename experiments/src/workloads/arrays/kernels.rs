//! The built-in readers and users' kernels, writing arrays.

use super::batch::{Batch, Sink, is_set, truth};
use crate::abi::reader::ArrayReader;
use crate::parquet_io::{ParquetFile, pieces};
use crate::{Checked, Refusal};
use lanebench_kernels::column::ValueType;
use lanebench_kernels::nesting::{self, Lists};
use lanebench_kernels::reader::OpenDense;
use lanebench_oracle::columns::{OwnedChunk, PageRun};
use std::ops::ControlFlow;

/// A tier's reader of values, and its reader of lists.
#[derive(Clone, Copy)]
pub(super) struct BuiltIn(pub(super) OpenDense, pub(super) nesting::Open);

/// Parses the file's page headers, and hands `read` each piece.
pub(super) fn for_pieces(file: &ParquetFile, mut read: impl FnMut(&PageRun) -> Checked<()>) -> Checked<()> {
    let mut outcome = Ok(());
    let pieces = pieces::for_each(file, 0, |piece| {
        outcome = read(&piece);
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    pieces.map_err(Refusal::wrong).and(outcome)
}

pub(super) fn read_built_in(
    piece: &PageRun,
    BuiltIn(open, open_lists): BuiltIn,
    batch_rows: usize,
    sink: Sink<'_>,
) -> Checked<()> {
    let chunk = piece.chunk.view();
    let mut reader = open(&chunk)?;
    let mut total = piece.chunk.rows();
    let bits = match chunk.value_type {
        ValueType::Boolean => 1,
        ValueType::Bits32 => 32,
        ValueType::Bits64 => 64,
        _ => 128,
    };
    // Booleans come in whole words.
    let batch_rows = if bits == 1 { batch_rows.next_multiple_of(64) } else { batch_rows };
    if let Some(collection) = piece.collection() {
        let mut lists = [Lists::default()];
        open_lists(&chunk, &collection)?.read(total, &mut lists)?;
        let [Lists { starts, validity, items, .. }] = &lists;
        let length = |row: usize| (starts.get(row + 1).unwrap_or(items) - starts[row]) as usize;
        sink(0, Batch::Lists(starts.len(), &|row| is_set(validity, row).then(|| length(row))));
        total = *items as usize;
        reader.flatten(&collection)?;
    }
    for first in (0..total).step_by(batch_rows) {
        let rows = batch_rows.min(total - first);
        let mut words = vec![0_u64; (rows * bits).div_ceil(64)];
        let mut validity = vec![0_u64; rows.div_ceil(64)];
        let len = if bits == 1 { 8 * words.len() } else { rows * bits / 8 };
        let rows = reader.read(&mut bytemuck::cast_slice_mut(&mut words)[..len], &mut validity)?;
        let slot = |row: usize| &bytemuck::cast_slice(&words)[row * bits / 8..][..bits / 8];
        let value = |row: usize| match chunk.value_type {
            ValueType::Boolean => Some(truth(is_set(&words, row))),
            ValueType::String => reader.string(slot(row)),
            _ => Some(slot(row)),
        };
        sink(0, Batch::Values(rows, &|row| is_set(&validity, row).then(|| value(row)).flatten()));
        [&words, &validity].into_iter().for_each(|buffer| sink(0, Batch::Buffer(buffer)));
    }
    Ok(())
}

pub(super) fn read_loaded(chunk: &OwnedChunk, code: ArrayReader, batch_rows: usize, sink: Sink<'_>) -> Checked<()> {
    if !matches!(chunk.value_type, ValueType::Bits32 | ValueType::Bits64) || chunk.max_level > 1 {
        return Err(Refusal::Skipped("lanebench.h covers only flat arrays of 4 or 8 bytes a value".into()));
    }
    // SAFETY: a run starts with a whole audit, which reads only pages that the oracle has.
    let mut reader = unsafe { code.open(&chunk.view()) }?;
    let mut rows_left = chunk.rows();
    let size = chunk.value_type.slot_size();
    while rows_left > 0 {
        let (values, validity) = reader.read(batch_rows.min(rows_left));
        let is_valid = |row: usize| validity.is_none_or(|bits| bits[row / 8] >> (row % 8) & 1 == 1);
        sink(0, Batch::Values(values.len() / size, &|row| is_valid(row).then(|| &values[row * size..][..size])));
        // Too few rows, or too many, fail the comparison.
        rows_left = if values.is_empty() { 0 } else { rows_left.saturating_sub(values.len() / size) };
    }
    Ok(())
}
