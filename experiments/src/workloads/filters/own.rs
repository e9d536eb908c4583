//! The built-in scans of one row group, as batches.

use crate::Checked;
use crate::workloads::arrays::batch::{Batch, Sink, is_set};
use lanebench_kernels::column::{Chunk, Layout, ValueType, WINDOW};
use lanebench_kernels::filter::{self, Array, Open, Query};

/// A batch is filled by whole windows, so it gets room for one more than its rows.
fn capacity(batch_rows: usize) -> usize {
    batch_rows.next_multiple_of(64) + WINDOW
}

fn value<'s>(query: &Query<'s>, column: usize, slot: &'s [u8]) -> Option<&'s [u8]> {
    if query.chunks[column].value_type == ValueType::String { query.string(column, slot) } else { Some(slot) }
}

pub(super) fn read_arrays(open: Open, query: Query<'_>, batch_rows: usize, sink: Sink<'_>) -> Checked<()> {
    let size = |chunk: &Chunk<'_>| match chunk.value_type {
        ValueType::Bits32 | ValueType::Bits64 => chunk.value_type.slot_size(),
        _ => 16,
    };
    let sizes: Vec<usize> = query.chunks[..query.selected].iter().map(size).collect();
    let capacity = capacity(batch_rows);
    let mut scan = open(query)?;
    loop {
        let allocate = |size: &usize| [vec![0_u64; capacity * size / 8], vec![0; capacity / 64]];
        let mut buffers: Vec<[Vec<u64>; 2]> = sizes.iter().map(allocate).collect();
        let arrays =
            buffers.iter_mut().map(|[values, validity]| Array { values: bytemuck::cast_slice_mut(values), validity });
        let mut arrays: Vec<Array<'_>> = arrays.collect();
        let rows = scan.read(filter::Batch::Arrays(&mut arrays))?;
        if rows == 0 {
            return Ok(());
        }
        for (column, (array, size)) in arrays.iter().zip(&sizes).enumerate() {
            let slot = |row: usize| value(&query, column, &array.values[row * size..][..*size]);
            sink(column, Batch::Values(rows, &|row| is_set(array.validity, row).then(|| slot(row)).flatten()));
        }
    }
}

pub(super) fn read_tuples(
    open: Open,
    query: Query<'_>,
    layouts: &[Layout],
    batch_rows: usize,
    sink: Sink<'_>,
) -> Checked<()> {
    let width = layouts[0].width();
    let mut tuples = vec![0xa5; capacity(batch_rows) * width];
    let mut scan = open(Query { layouts: Some(layouts), ..query })?;
    loop {
        let rows = scan.read(filter::Batch::Tuples(&mut tuples))?;
        if rows == 0 {
            return Ok(());
        }
        for (column, layout) in layouts.iter().enumerate() {
            let (null_byte, null_mask) = layout.null_flag();
            let read = |row: usize| {
                let tuple = &tuples[row * width..][..width];
                (tuple[null_byte] & null_mask == 0).then(|| value(&query, column, &tuple[layout.slot()])).flatten()
            };
            sink(column, Batch::Values(rows, &read));
        }
    }
}
