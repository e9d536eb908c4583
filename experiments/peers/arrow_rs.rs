//! The `parquet` crate as a peer, through its array readers and its row filter.

mod scan;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrowPrimitiveType, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_ord::cmp::{eq, gt_eq, lt, lt_eq, neq};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::array_reader::{ArrayReader, PrimitiveArrayReader};
use parquet::arrow::arrow_reader::{
    ArrowPredicate, ArrowPredicateFn, ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
    RowFilter, RowSelection,
};
use parquet::file::metadata::PageIndexPolicy;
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
    let within = |pair: &[T::Native]| match *pair {
        [low, end] => BooleanBuffer::collect_bool(values.len(), |row| (low <= value(row)) & (value(row) < end)),
        _ => BooleanBuffer::collect_bool(values.len(), |row| pair[0] <= value(row)),
    };
    let equal = |&constant: &T::Native| BooleanBuffer::collect_bool(values.len(), |row| value(row) == constant);
    match term.test {
        scan::IN => any(constants.iter().map(equal), values.len()),
        _ => any(constants.chunks(2).map(within), values.len()),
    }
}

fn any(parts: impl Iterator<Item = BooleanBuffer>, rows: usize) -> BooleanBuffer {
    parts.reduce(|any, next| &any | &next).unwrap_or_else(|| BooleanBuffer::new_unset(rows))
}

fn bits(compared: Result<BooleanArray, arrow_schema::ArrowError>) -> BooleanBuffer {
    compared.expect("both sides have one type").values().clone()
}

fn test_strings(array: &dyn Array, term: &Term) -> BooleanBuffer {
    let scalar = |own: &scan::Constant| arrow_array::BinaryViewArray::new_scalar(own.text.get());
    let constants = term.constants.get();
    let within = |pair: &[scan::Constant]| match pair {
        [low, end] if low.text.get().is_empty() => bits(lt(&array, &scalar(end))),
        [low, end] => &bits(gt_eq(&array, &scalar(low))) & &bits(lt(&array, &scalar(end))),
        _ => bits(gt_eq(&array, &scalar(&pair[0]))),
    };
    match term.test {
        scan::BETWEEN => &bits(gt_eq(&array, &scalar(&constants[0]))) & &bits(lt_eq(&array, &scalar(&constants[1]))),
        scan::IN => any(constants.iter().map(|own| bits(eq(&array, &scalar(own)))), array.len()),
        scan::LIKE | scan::NOT_LIKE => BooleanArray::from_unary(array.as_binary_view(), term.pattern()).values().clone(),
        _ if term.excluded_text().is_some() => bits(neq(&array, &scalar(&constants[1]))),
        _ => any(constants.chunks(2).map(within), array.len()),
    }
}

/// The rows that pass, of a batch that has these of the file's columns.
fn test(batch: &RecordBatch, columns: &[usize], term: &Term) -> BooleanBuffer {
    let column = |number: usize| &**batch.column(columns.binary_search(&number).unwrap_or(0));
    let present = |array: &dyn Array, passing: BooleanBuffer| array.nulls().map_or(passing.clone(), |own| &passing & own.inner());
    let (array, all) = (column(term.column), || BooleanBuffer::new_set(batch.num_rows()));
    let parts = term.parts().iter().map(|part| test(batch, columns, part));
    let passing = match (term.test, term.other_column().map(column), array.data_type()) {
        (scan::ANY, ..) => return any(parts, batch.num_rows()),
        (scan::ALL, ..) => return parts.reduce(|all, next| &all & &next).unwrap_or_else(all),
        (scan::IS_NULL, ..) => return !&present(array, all()),
        (scan::IS_NOT_NULL, ..) => all(),
        (scan::BELOW, Some(other), _) => present(other, bits(lt(&array, &other))),
        (_, Some(other), _) => present(other, bits(lt_eq(&array, &other))),
        (.., DataType::Int32) => test_numbers::<Int32Type>(array, term),
        (.., DataType::Int64) => test_numbers::<Int64Type>(array, term),
        (.., DataType::BinaryView) => test_strings(array, term),
        _ => test_numbers::<Decimal128Type>(array, term),
    };
    present(array, passing)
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
        // With the offset index it passes over a page without reading its header.
        let options = options.with_offset_index_policy(PageIndexPolicy::Optional);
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
                let columns = term.columns();
                let mask = ProjectionMask::roots(schema, columns.clone());
                Box::new(ArrowPredicateFn::new(mask, move |batch: RecordBatch| Ok(test(&batch, &columns, &term).into())))
            };
            let (mut rows, mut ranges) = (0, Vec::new());
            for own in self.query.candidates() {
                ranges.extend(own.iter().map(|range| rows + range.first..rows + range.end));
                rows += self.metadata.metadata().row_group(own[0].group).num_rows() as usize;
            }
            let selection = RowSelection::from_consecutive_ranges(ranges.into_iter(), rows);
            builder = builder
                .with_row_groups(self.query.candidates().map(|own| own[0].group).collect())
                .with_row_filter(RowFilter::new(terms.iter().map(predicate).collect()));
            if selection.row_count() < rows {
                builder = builder.with_row_selection(selection);
            }
        }
        for batch in builder.build()? {
            batch?.columns().iter().enumerate().for_each(|(column, array)| hand_over(column, array, deliver));
        }
        Ok(())
    }
}
