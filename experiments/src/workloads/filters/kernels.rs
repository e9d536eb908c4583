//! The built-in scans of one row group, as batches.

use crate::Checked;
use crate::workloads::arrays::batch::{Batch, Sink, is_set};
use lanebench_kernels::column::{Chunk, Layout, ValueType, WINDOW};
use lanebench_kernels::filter::{self, Array, Open, Query, Scan, Term};
use lanebench_scan::{Group, Slice};
use std::ops::Range;
use std::sync::Arc;

/// A query without its columns.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) open: Open,
    pub(super) selected: usize,
    pub(super) terms: &'a [Term],
    pub(super) layouts: Option<&'a [Layout]>,
    pub(super) batch_rows: usize,
}

pub(super) fn read_group(
    Request { open, selected, terms, layouts, batch_rows }: Request<'_>,
    (group, rows): (Group, usize),
    candidates: &[Range<usize>],
    sink: Sink<'_>,
) -> Checked<()> {
    let pages = Slice::new(Arc::new(group), 0..rows);
    let chunks = &pages.outline;
    let scan = open(Query { chunks, selected, terms, layouts })?.with_pages(&pages).within(candidates);
    // A batch is filled by whole windows, so it gets room for one more than its rows.
    let capacity = batch_rows.next_multiple_of(64) + WINDOW;
    let mut reader = Reader { scan, chunks: &chunks[..selected], capacity };
    match layouts {
        Some(layouts) => reader.read_tuples(layouts, sink),
        None => reader.read_arrays(sink),
    }
}

/// Words as the allocator has them. No peer clears an array before it writes it either.
fn uncleared(len: usize) -> Vec<u64> {
    let mut words = Vec::<u64>::with_capacity(len);
    // SAFETY: the assembly is a comment, but the compiler must assume that it wrote every word, which may have any value.
    unsafe {
        std::arch::asm!("/* {0} */", in(reg) words.as_mut_ptr(), options(nostack, preserves_flags));
        words.set_len(len);
    }
    words
}

struct Reader<'a> {
    scan: Scan<'a>,
    chunks: &'a [Chunk<'a>],
    capacity: usize,
}

impl Reader<'_> {
    fn value<'s>(&'s self, column: usize, slot: &'s [u8]) -> Option<&'s [u8]> {
        if self.chunks[column].value_type == ValueType::String { self.scan.string(column, slot) } else { Some(slot) }
    }

    fn read_arrays(&mut self, sink: Sink<'_>) -> Checked<()> {
        let size = |chunk: &Chunk<'_>| match chunk.value_type {
            ValueType::Bits32 | ValueType::Bits64 => chunk.value_type.slot_size(),
            _ => 16,
        };
        let sizes: Vec<usize> = self.chunks.iter().map(size).collect();
        loop {
            let allocate = |size: &usize| [uncleared(self.capacity * size / 8), vec![0; self.capacity / 64]];
            let mut buffers: Vec<[Vec<u64>; 2]> = sizes.iter().map(allocate).collect();
            let arrays = buffers
                .iter_mut()
                .map(|[values, validity]| Array { values: bytemuck::cast_slice_mut(values), validity });
            let mut arrays: Vec<Array<'_>> = arrays.collect();
            let rows = self.scan.read(filter::Batch::Arrays(&mut arrays))?;
            if rows == 0 {
                return Ok(());
            }
            for (column, (array, size)) in arrays.iter().zip(&sizes).enumerate() {
                let slot = |row: usize| self.value(column, &array.values[row * size..][..*size]);
                sink(column, Batch::Values(rows, &|row| is_set(array.validity, row).then(|| slot(row)).flatten()));
            }
        }
    }

    fn read_tuples(&mut self, layouts: &[Layout], sink: Sink<'_>) -> Checked<()> {
        let width = layouts[0].width();
        let mut tuples = vec![0xa5; self.capacity * width];
        loop {
            let rows = self.scan.read(filter::Batch::Tuples(&mut tuples))?;
            if rows == 0 {
                return Ok(());
            }
            for (column, layout) in layouts.iter().enumerate() {
                let (null_byte, null_mask) = layout.null_flag();
                let read = |row: usize| {
                    let tuple = &tuples[row * width..][..width];
                    (tuple[null_byte] & null_mask == 0).then(|| self.value(column, &tuple[layout.slot()])).flatten()
                };
                sink(column, Batch::Values(rows, &read));
            }
        }
    }
}
