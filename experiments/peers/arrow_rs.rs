//! The `parquet` crate as a peer, through its array readers and its row filter.

mod scan;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrowPrimitiveType, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::array_reader::{ArrayReader, PrimitiveArrayReader};
use parquet::arrow::arrow_reader::{
    ArrowPredicate, ArrowPredicateFn, ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
    RowFilter,
};
use parquet::file::reader::{FilePageIterator, SerializedFileReader};
use scan::{Batch, Deliver, Outcome, Query, Term};
use std::sync::Arc;

fn hand_over(column: usize, array: &dyn Array, deliver: Deliver<'_>) {
    let batch = Batch::of(column, array.len(), array.nulls().map(|nulls| (nulls.validity(), nulls.offset())));
    match array.data_type() {
        DataType::Int32 => deliver(batch.with(scan::AS_NUMBERS, array.as_primitive::<Int32Type>().values())),
        DataType::Int64 => deliver(batch.with(scan::AS_NUMBERS, array.as_primitive::<Int64Type>().values())),
        DataType::Boolean => {
            let bits = array.as_boolean().values();
            deliver(Batch { first_value: bits.offset(), ..batch.with(scan::AS_BITS, bits.values()) });
        }
        DataType::BinaryView => {
            let views = array.as_binary_view();
            let buffers: Vec<*const u8> = views.data_buffers().iter().map(|buffer| buffer.as_ptr()).collect();
            deliver(Batch { text: buffers.as_ptr(), ..batch.with(scan::AS_VIEWS, views.views()) });
        }
        DataType::List(_) => {
            deliver(batch.with(scan::AS_LISTS, array.as_list::<i32>().value_offsets()));
            hand_over(column, array.as_list::<i32>().values(), deliver);
        }
        _ => deliver(batch.with(scan::AS_NUMBERS, array.as_primitive::<Decimal128Type>().values())),
    }
}

/// Strings as views, which is what ours and Polars write, and spares it a copy.
fn with_views(field: &Field) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Binary => DataType::BinaryView,
        DataType::List(item) => DataType::List(Arc::new(with_views(item))),
        other => other.clone(),
    })
}

/// One pass for a range, which is quicker than its two comparison kernels and an AND.
fn test_numbers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(array: &dyn Array, term: &Term) -> BooleanBuffer {
    let values: &[T::Native] = array.as_primitive::<T>().values();
    let constants: Vec<T::Native> = term.constants.get().iter().filter_map(|c| c.number.try_into().ok()).collect();
    // SAFETY: `collect_bool` asks only for rows below the length.
    let value = |row: usize| unsafe { *values.get_unchecked(row) };
    if let (scan::BETWEEN, &[low, high]) = (term.test, &constants[..]) {
        return BooleanBuffer::collect_bool(values.len(), |row| (low <= value(row)) & (value(row) <= high));
    }
    let equal =
        constants.iter().map(|&constant| BooleanBuffer::collect_bool(values.len(), |row| value(row) == constant));
    equal.reduce(|any, next| &any | &next).unwrap_or_else(|| BooleanBuffer::new_unset(values.len()))
}

fn test_strings(array: &dyn Array, term: &Term) -> BooleanBuffer {
    use arrow_ord::cmp::{eq, gt_eq, lt_eq};
    let constants: Vec<_> =
        term.constants.get().iter().map(|c| arrow_array::BinaryViewArray::new_scalar(c.text.get())).collect();
    let bits = |compared: Result<BooleanArray, _>| compared.expect("both sides are views").values().clone();
    if term.test == scan::BETWEEN {
        return &bits(gt_eq(&array, &constants[0])) & &bits(lt_eq(&array, &constants[1]));
    }
    let equal = constants.iter().map(|constant| bits(eq(&array, constant)));
    equal.reduce(|any, next| &any | &next).unwrap_or_else(|| BooleanBuffer::new_unset(array.len()))
}

fn test(array: &dyn Array, term: &Term) -> BooleanArray {
    let present = || array.nulls().map_or_else(|| BooleanBuffer::new_set(array.len()), |nulls| nulls.inner().clone());
    let passing = match (term.test, array.data_type()) {
        (scan::BETWEEN | scan::IN, DataType::Int32) => test_numbers::<Int32Type>(array, term),
        (scan::BETWEEN | scan::IN, DataType::Int64) => test_numbers::<Int64Type>(array, term),
        (scan::BETWEEN | scan::IN, DataType::BinaryView) => test_strings(array, term),
        (scan::BETWEEN | scan::IN, _) => test_numbers::<Decimal128Type>(array, term),
        (scan::IS_NULL, _) => return (!&present()).into(),
        _ => return present().into(),
    };
    BooleanArray::new(passing, array.nulls().cloned())
}

pub struct Reader {
    query: Query,
    file: Bytes,
    metadata: ArrowReaderMetadata,
    pages: Arc<SerializedFileReader<Bytes>>,
}

impl Reader {
    fn open(query: Query) -> Outcome<Self> {
        let file = Bytes::from_static(query.file.get());
        let stored = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
        let fields: Vec<Field> = stored.schema().fields().iter().map(|field| with_views(field)).collect();
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
        let metadata = ArrowReaderMetadata::load(&file, options)?;
        Ok(Self { query, pages: Arc::new(SerializedFileReader::new(file.clone())?), file, metadata })
    }

    /// Its lowest entry point, which spares one column the cost of record batches.
    fn scan_integers(&self, deliver: Deliver<'_>) -> Outcome<()> {
        let pages = Box::new(FilePageIterator::new(0, self.pages.clone())?);
        let column = self.metadata.parquet_schema().column(0);
        let rows = self.query.batch_rows;
        let mut arrays = PrimitiveArrayReader::<parquet::data_type::Int32Type>::new(pages, column, None, rows, None)?;
        loop {
            match arrays.next_batch(rows)? {
                array if array.is_empty() => return Ok(()),
                array => hand_over(0, &array, deliver),
            }
        }
    }

    fn scan(&self, deliver: Deliver<'_>) -> Outcome<()> {
        let terms = self.query.terms.get();
        if terms.is_empty()
            && self.query.selected == 1
            && self.metadata.schema().field(0).data_type() == &DataType::Int32
        {
            return self.scan_integers(deliver);
        }
        let schema = self.metadata.parquet_schema();
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.metadata.clone())
            .with_batch_size(self.query.batch_rows)
            .with_projection(ProjectionMask::roots(schema, 0..self.query.selected));
        if !terms.is_empty() {
            let predicate = |&term: &Term| -> Box<dyn ArrowPredicate> {
                let column = ProjectionMask::roots(schema, [term.column]);
                Box::new(ArrowPredicateFn::new(column, move |batch: RecordBatch| Ok(test(batch.column(0), &term))))
            };
            builder = builder.with_row_filter(RowFilter::new(terms.iter().map(predicate).collect()));
        }
        for batch in builder.build()? {
            batch?.columns().iter().enumerate().for_each(|(column, array)| hand_over(column, array, deliver));
        }
        Ok(())
    }
}
