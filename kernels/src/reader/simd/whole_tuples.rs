//! All of a table's columns into one batch of tuples.
//!
//! Column by column, each tuple is visited once for every column, and a batch of wide tuples does not
//! stay in the first-level cache. Here each column is decoded into an array of its own, a few thousand
//! rows at a time so that its dictionary stays near. The arrays are then transposed into a few tuples
//! at a time, each of which is written once.

use super::SimdTier;
use super::arrays::{DenseReader, open_slots};
use crate::column::{Chunk, DecodeError, Layout, Result};
use crate::isa::{self, Variant, variant};
use crate::level_decode::widened::Widen;
use crate::transpose::{MOST_COLUMNS, Store, Transpose, widest};
use std::ops::Range;

/// The variants that read whole tuples.
pub static TUPLE_VARIANTS: &[Variant<OpenTuples>] = &[
    variant!("wide", Scalar, open::<isa::Wide>, "columns to arrays, then 16 bytes of a tuple at a time"),
    variant!("avx2", Avx2, open::<isa::Avx2>, "the same, 32 bytes at a time"),
    variant!("avx512", Avx512, open::<isa::Avx512>, "the same, 64 bytes at a time"),
];

/// `(columns, batch_rows)`. The chunks are flat and have equal rows. Their layouts have one width and no
/// position, and are fastest with slots of one size side by side. A batch has 1 to 2²⁰ rows.
pub type OpenTuples = for<'a> fn(&[(&'a Chunk<'a>, Layout)], usize) -> Result<Box<dyn TupleReader + 'a>>;

/// A position in the chunks of one row group.
pub trait TupleReader {
    /// Fills a batch from the start of `tuples`, and returns its rows: fewer only where the chunks end.
    /// A byte that holds a null bit is written whole, so the caller need not clear it.
    fn read(&mut self, tuples: &mut [u8]) -> Result<usize>;

    /// As [`Reader::string`](crate::reader::Reader::string).
    fn string<'s>(&'s self, slot: &'s [u8]) -> Option<&'s [u8]>;
}

/// About this many rows of each column are decoded at a time.
const BLOCK_ROWS: usize = 4096;
/// Tuples of about this many bytes get all their slots before the next.
const TILE_BYTES: usize = 12 << 10;

/// A block's values for one place in the tuple: a slot, or a byte of null bits.
struct Field {
    offset: usize,
    size: usize,
    array: Vec<u128>,
}

struct Column<'a> {
    reader: Box<dyn DenseReader + 'a>,
    validity: Vec<u64>,
    /// The field of its null bit, and that bit's number.
    null_bit: (usize, u32),
}

struct WholeTuples<'a, T> {
    tier: T,
    /// In the order of their slots, which are the first fields.
    columns: Vec<Column<'a>>,
    fields: Vec<Field>,
    /// Each with the fields that it takes.
    stores: Vec<(Store, Range<usize>)>,
    width: usize,
    batch_rows: usize,
    block_rows: usize,
    /// The rows of the block that no batch has had.
    unread: Range<usize>,
    failure: Result<()>,
}

/// Covers each run of neighbouring fields of one size. Its last store reaches back over the one before,
/// which is cheaper than narrower stores for the rest.
fn plan_stores<T: Transpose>(fields: &[Field]) -> Vec<(Store, Range<usize>)> {
    let mut stores = Vec::new();
    let mut start = 0;
    for run in fields.chunk_by(|a, b| a.size == b.size && a.offset + a.size == b.offset) {
        let (store, taken) = widest::<T>(run[0].size, run.len());
        let firsts = (0..run.len()).step_by(taken).map(|first| start + first.min(run.len() - taken));
        stores.extend(firsts.map(|first| (store, first..first + taken)));
        start += run.len();
    }
    stores
}

impl<T: Widen> WholeTuples<'_, T> {
    /// Decodes the next block, and returns its rows.
    fn decode_block(&mut self) -> Result<usize> {
        let mut rows = None;
        let (slots, null_bytes) = self.fields.split_at_mut(self.columns.len());
        for (column, field) in self.columns.iter_mut().zip(slots) {
            let array = &mut bytemuck::cast_slice_mut(&mut field.array)[..self.block_rows * field.size];
            let read = column.reader.read(array, &mut column.validity)?;
            if *rows.get_or_insert(read) != read {
                return Err(DecodeError::BadRequest);
            }
        }
        null_bytes.iter_mut().for_each(|field| field.array.fill(0));
        self.tier.enter(
            #[inline(always)]
            || {
                for Column { validity, null_bit: (field, bit), .. } in &self.columns {
                    let bytes: &mut [[u8; 64]] = bytemuck::cast_slice_mut(&mut self.fields[*field].array);
                    let mask: u8 = 1 << bit;
                    for (bytes, &valid) in bytes.iter_mut().zip(validity) {
                        let nulls: [u8; 64] = bytemuck::cast(self.tier.widen(!valid));
                        let before = *bytes;
                        *bytes = std::array::from_fn(|row| before[row] | nulls[row].wrapping_neg() & mask);
                    }
                }
            },
        );
        Ok(rows.unwrap_or(0))
    }
}

impl<T: Widen> TupleReader for WholeTuples<'_, T> {
    fn read(&mut self, tuples: &mut [u8]) -> Result<usize> {
        self.failure?;
        if tuples.len() / self.width < self.batch_rows {
            return Err(DecodeError::BadRequest);
        }
        if self.unread.is_empty() {
            self.unread = 0..self.decode_block().inspect_err(|&error| self.failure = Err(error))?;
        }
        let rows = self.unread.len().min(self.batch_rows);
        let tile_rows = (TILE_BYTES / self.width).max(1).next_multiple_of(16);
        let mut arrays = [&[][..]; MOST_COLUMNS];
        for tile in tuples[..rows * self.width].chunks_mut(tile_rows.saturating_mul(self.width)) {
            for (store, fields) in &self.stores {
                for (array, field) in arrays.iter_mut().zip(&self.fields[fields.clone()]) {
                    *array = &bytemuck::cast_slice(&field.array)[self.unread.start * field.size..];
                }
                store(&arrays, (tile, self.width, self.fields[fields.start].offset));
            }
            self.unread.start += tile.len() / self.width;
        }
        Ok(rows)
    }

    fn string<'s>(&'s self, slot: &'s [u8]) -> Option<&'s [u8]> {
        self.columns.iter().filter(|_| slot.len() == 12).find_map(|column| column.reader.string(slot))
    }
}

fn open<'a, T: SimdTier + Widen + Transpose>(
    columns: &[(&'a Chunk<'a>, Layout)],
    batch_rows: usize,
) -> Result<Box<dyn TupleReader + 'a>> {
    let width = columns.first().ok_or(DecodeError::BadRequest)?.1.width();
    let fits = |(chunk, layout): &(&Chunk<'_>, Layout)| {
        layout.width() == width && layout.slot().len() == chunk.value_type.slot_size() && layout.position().is_none()
    };
    if !columns.iter().all(fits) || !(1..=1 << 20).contains(&batch_rows) {
        return Err(DecodeError::BadRequest);
    }
    // Whole batches, so that strings which a reader put together last as long as their batch.
    let block_rows = BLOCK_ROWS.next_multiple_of(batch_rows);
    // A spare line keeps the arrays from all starting in one set of the cache.
    let field = |offset, size: usize| Field {
        offset,
        size,
        array: vec![0; (block_rows.next_multiple_of(64) * size + 64) / 16],
    };
    let mut columns = columns.to_vec();
    columns.sort_by_key(|(_, layout)| layout.slot().start);
    let mut null_bytes: Vec<_> = columns.iter().map(|(_, layout)| layout.null_flag().0).collect();
    null_bytes.sort_unstable();
    null_bytes.dedup();
    let slots = columns.iter().map(|(_, layout)| field(layout.slot().start, layout.slot().len()));
    let fields: Vec<_> = slots.chain(null_bytes.iter().map(|&offset| field(offset, 1))).collect();
    let column = |&(chunk, layout): &(&'a Chunk<'a>, Layout)| {
        let (byte, mask) = layout.null_flag();
        let null_bit = (columns.len() + null_bytes.partition_point(|&offset| offset < byte), mask.trailing_zeros());
        Ok(Column { reader: open_slots::<T>(chunk)?, validity: vec![0; block_rows.div_ceil(64)], null_bit })
    };
    let columns = columns.iter().map(column).collect::<Result<_>>()?;
    let stores = plan_stores::<T>(&fields);
    Ok(Box::new(WholeTuples {
        tier: T::get(),
        columns,
        fields,
        stores,
        width,
        batch_rows,
        block_rows,
        unread: 0..0,
        failure: Ok(()),
    }))
}
