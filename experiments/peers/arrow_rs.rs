//! The `parquet` crate as a peer, through its array readers and its row filter.

mod scan;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryViewArray, BooleanArray, RecordBatch};
use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use arrow_ord::cmp::{eq, gt_eq, lt, lt_eq, neq};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use bytes::Bytes;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::array_reader::{ArrayReader, PrimitiveArrayReader};
use parquet::arrow::arrow_reader::{
    ArrowPredicate, ArrowPredicateFn, ArrowReaderBuilder, ArrowReaderMetadata, ArrowReaderOptions,
    ParquetRecordBatchReaderBuilder, RowFilter, RowSelection,
};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::reader::{ChunkReader, FilePageIterator, SerializedFileReader};
use scan::{Batch, Deliver, Outcome, Query, Term};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs::File;
use std::sync::Arc;
use std::time::Instant;

fn as_bytes(array: &dyn Array) -> Option<BinaryViewArray> {
    array.as_binary_view_opt().cloned().or_else(|| Some(array.as_string_view_opt()?.clone().to_binary_view()))
}

fn hand_over(column: usize, array: &dyn Array, deliver: Deliver<'_>) -> Outcome<()> {
    let batch = Batch::of(column, array.len(), array.nulls().map(|nulls| (nulls.validity(), nulls.offset())));
    if let Some(views) = as_bytes(array) {
        let buffers: Vec<*const u8> = views.data_buffers().iter().map(|buffer| buffer.as_ptr()).collect();
        deliver(Batch { text: buffers.as_ptr(), ..batch.with(scan::AS_VIEWS, views.views()) });
    } else if let Some(bits) = array.as_boolean_opt().map(BooleanArray::values) {
        deliver(Batch { first_value: bits.offset(), ..batch.with(scan::AS_BITS, bits.values()) });
    } else if let Some(lists) = array.as_list_opt::<i32>() {
        deliver(batch.with(scan::AS_LISTS, lists.value_offsets()));
        hand_over(column, lists.values(), deliver)?;
    } else {
        let data = array.to_data();
        let size = array
            .data_type()
            .primitive_width()
            .filter(|&size| size >= 4)
            .ok_or("it has a type that is not handled here")?;
        deliver(Batch { size, first_value: data.offset(), ..batch.with(scan::AS_NUMBERS, &data.buffers()[0]) });
    }
    Ok(())
}

/// Strings as views, which is what ours and Polars write, and spares it a copy.
fn with_views(field: &Field) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::List(item) => DataType::List(Arc::new(with_views(item))),
        other => other.clone(),
    })
}

/// One pass for a range, which is quicker than its two comparison kernels and an AND.
fn test_numbers<T: ArrowNativeType + TryFrom<i64>>(array: &dyn Array, term: &Term) -> BooleanBuffer {
    let data = array.to_data();
    let values: &[T] = &data.buffer(0)[..data.len()];
    let constants: Vec<T> = term.constants.get().iter().filter_map(|c| c.number.try_into().ok()).collect();
    // SAFETY: `collect_bool` asks only for rows below the length.
    let value = |row: usize| unsafe { *values.get_unchecked(row) };
    if let (scan::BETWEEN, &[low, high]) = (term.test, &constants[..]) {
        return BooleanBuffer::collect_bool(values.len(), |row| (low <= value(row)) & (value(row) <= high));
    }
    let within = |pair: &[T]| match *pair {
        [low, end] => BooleanBuffer::collect_bool(values.len(), |row| (low <= value(row)) & (value(row) < end)),
        _ => BooleanBuffer::collect_bool(values.len(), |row| pair[0] <= value(row)),
    };
    let equal = |&constant: &T| BooleanBuffer::collect_bool(values.len(), |row| value(row) == constant);
    match term.test {
        scan::IN => any(constants.iter().map(equal), values.len()),
        _ => any(constants.chunks(2).map(within), values.len()),
    }
}

fn any(parts: impl Iterator<Item = BooleanBuffer>, rows: usize) -> BooleanBuffer {
    parts.reduce(|any, next| &any | &next).unwrap_or_else(|| BooleanBuffer::new_unset(rows))
}

fn bits(compared: Result<BooleanArray, ArrowError>) -> Result<BooleanBuffer, ArrowError> {
    Ok(compared?.values().clone())
}

fn test_strings(array: &BinaryViewArray, term: &Term) -> Result<BooleanBuffer, ArrowError> {
    let scalar = |constant: &scan::Constant| BinaryViewArray::new_scalar(constant.text.get());
    let constants = term.constants.get();
    let within = |pair: &[scan::Constant]| match pair {
        [low, end] if low.text.get().is_empty() => bits(lt(array, &scalar(end))),
        [low, end] => Ok(&bits(gt_eq(array, &scalar(low)))? & &bits(lt(array, &scalar(end)))?),
        _ => bits(gt_eq(array, &scalar(&pair[0]))),
    };
    let parts: Result<Vec<_>, _> = match term.test {
        scan::BETWEEN => {
            return Ok(&bits(gt_eq(array, &scalar(&constants[0])))? & &bits(lt_eq(array, &scalar(&constants[1])))?);
        }
        scan::LIKE | scan::NOT_LIKE => return Ok(BooleanArray::from_unary(array, term.pattern()).values().clone()),
        scan::IN => constants.iter().map(|constant| bits(eq(array, &scalar(constant)))).collect(),
        _ if term.excluded_text().is_some() => return bits(neq(array, &scalar(&constants[1]))),
        _ => constants.chunks(2).map(within).collect(),
    };
    Ok(any(parts?.into_iter(), array.len()))
}

/// Some of a query's columns. A batch has them in the order of their places in the file.
#[derive(Clone)]
struct Projection {
    query: Query,
    places: Vec<usize>,
}

impl Projection {
    fn place(query: &Query, column: usize) -> usize {
        query.columns.get().get(column).copied().unwrap_or(column)
    }

    fn new(query: Query, columns: impl IntoIterator<Item = usize>) -> Self {
        let places = BTreeSet::from_iter(columns.into_iter().map(|column| Self::place(&query, column)));
        Self { query, places: places.into_iter().collect() }
    }

    fn column<'b>(&self, batch: &'b RecordBatch, column: usize) -> &'b dyn Array {
        batch.column(self.places.binary_search(&Self::place(&self.query, column)).unwrap_or(0))
    }

    /// The rows that pass.
    fn test(&self, batch: &RecordBatch, term: &Term) -> Result<BooleanBuffer, ArrowError> {
        let present = |array: &dyn Array, passing: BooleanBuffer| {
            array.nulls().map_or(passing.clone(), |nulls| &passing & nulls.inner())
        };
        let (array, all) = (self.column(batch, term.column), || BooleanBuffer::new_set(batch.num_rows()));
        let parts = term.parts().iter().map(|part| self.test(batch, part)).collect::<Result<Vec<_>, _>>()?.into_iter();
        let other = term.other_column().map(|other| self.column(batch, other));
        let passing = match (term.test, other, array.data_type().primitive_width()) {
            (scan::ANY, ..) => return Ok(any(parts, batch.num_rows())),
            (scan::ALL, ..) => return Ok(parts.reduce(|all, next| &all & &next).unwrap_or_else(all)),
            (scan::IS_NULL, ..) => return Ok(!&present(array, all())),
            (scan::IS_NOT_NULL, ..) => all(),
            (scan::BELOW, Some(other), _) => present(other, bits(lt(&array, &other))?),
            (_, Some(other), _) => present(other, bits(lt_eq(&array, &other))?),
            (.., Some(4)) => test_numbers::<i32>(array, term),
            (.., Some(8)) => test_numbers::<i64>(array, term),
            (.., Some(16)) => test_numbers::<i128>(array, term),
            _ => test_strings(
                &as_bytes(array).ok_or(ArrowError::CastError("the type is not handled here".into()))?,
                term,
            )?,
        };
        Ok(present(array, passing))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// Reads every column for all the open rows, and filters the batches.
    FilterBatches,
    RowFilter,
    /// Through the push decoder, which alone has the cache for columns that are both tested and selected.
    PushDecoder,
}

/// An open scan.
pub struct Reader {
    query: Query,
    /// A file in memory, whose footer is read before the timing as it is for the other variants.
    in_memory: Option<(Bytes, ArrowReaderMetadata, Arc<SerializedFileReader<Bytes>>)>,
    fastest: OnceCell<Way>,
}

fn read_footer(file: &impl ChunkReader) -> Outcome<ArrowReaderMetadata> {
    // With the offset index it passes over a page without reading its header.
    let stored =
        ArrowReaderMetadata::load(file, ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Optional))?;
    let fields: Vec<Field> = stored.schema().fields().iter().map(|field| with_views(field)).collect();
    Ok(ArrowReaderMetadata::try_new(
        stored.metadata().clone(),
        ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields))),
    )?)
}

impl Reader {
    fn open(query: Query) -> Outcome<Self> {
        let file = Bytes::from_static(query.file.get());
        let in_memory = match file.is_empty() {
            true => None,
            false => Some((file.clone(), read_footer(&file)?, Arc::new(SerializedFileReader::new(file)?))),
        };
        Ok(Self { query, in_memory, fastest: OnceCell::new() })
    }

    /// Its lowest entry point, which spares one column the cost of record batches.
    fn scan_integers(
        &self,
        metadata: &ArrowReaderMetadata,
        pages: Arc<SerializedFileReader<Bytes>>,
        deliver: Deliver<'_>,
    ) -> Outcome<()> {
        let (pages, column) = (Box::new(FilePageIterator::new(0, pages)?), metadata.parquet_schema().column(0));
        let rows = self.query.batch_rows;
        let mut arrays = PrimitiveArrayReader::<parquet::data_type::Int32Type>::new(pages, column, None, rows, None)?;
        loop {
            match arrays.next_batch(rows)? {
                array if array.is_empty() => return Ok(()),
                array => hand_over(0, &array, deliver)?,
            }
        }
    }

    fn configure<T>(&self, builder: ArrowReaderBuilder<T>, read: &Projection, way: Way) -> ArrowReaderBuilder<T> {
        let mask =
            |projection: &Projection| ProjectionMask::leaves(builder.parquet_schema(), projection.places.clone());
        let predicate = |&term: &Term| -> Box<dyn ArrowPredicate> {
            let tested = Projection::new(self.query, term.columns());
            Box::new(ArrowPredicateFn::new(mask(&tested), move |batch: RecordBatch| {
                Ok(tested.test(&batch, &term)?.into())
            }))
        };
        let filter =
            (way != Way::FilterBatches).then(|| RowFilter::new(self.query.terms.get().iter().map(predicate).collect()));
        let (mut rows, mut ranges, mask) = (0, Vec::new(), mask(read));
        for of_group in self.query.candidates() {
            ranges.extend(of_group.iter().map(|range| rows + range.first..rows + range.end));
            rows += builder.metadata().row_group(of_group[0].group).num_rows() as usize;
        }
        let selection = Some(RowSelection::from_consecutive_ranges(ranges.into_iter(), rows))
            .filter(|open| open.row_count() < rows);
        let groups = self.query.candidates().map(|of_group| of_group[0].group).collect();
        let builder = builder.with_batch_size(self.query.batch_rows).with_projection(mask).with_row_groups(groups);
        let builder = filter.into_iter().fold(builder, ArrowReaderBuilder::with_row_filter);
        selection.into_iter().fold(builder, ArrowReaderBuilder::with_row_selection)
    }

    fn scan_file(
        &self,
        file: impl ChunkReader + 'static,
        metadata: ArrowReaderMetadata,
        way: Way,
        deliver: Deliver<'_>,
    ) -> Outcome<()> {
        let later_terms = if way == Way::FilterBatches { self.query.terms.get() } else { &[] };
        let read =
            Projection::new(self.query, (0..self.query.selected).chain(later_terms.iter().flat_map(Term::columns)));
        let finish = |batch: RecordBatch| {
            let passing = later_terms
                .iter()
                .map(|term| read.test(&batch, term))
                .reduce(|all, next| Ok(&all? & &next?))
                .transpose()?;
            let filter =
                passing.map(|passing| arrow_select::filter::FilterBuilder::new(&passing.into()).optimize().build());
            (0..self.query.selected).try_for_each(|column| match (read.column(&batch, column), &filter) {
                (array, Some(filter)) => hand_over(column, &filter.filter(array)?, deliver),
                (array, None) => hand_over(column, array, deliver),
            })
        };
        if way != Way::PushDecoder {
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
            return self.configure(builder, &read, way).build()?.try_for_each(|batch| finish(batch?));
        }
        let mut decoder = self.configure(ParquetPushDecoderBuilder::new_with_metadata(metadata), &read, way).build()?;
        loop {
            match decoder.try_decode()? {
                DecodeResult::NeedsData(ranges) => {
                    let bytes =
                        ranges.iter().map(|range| file.get_bytes(range.start, (range.end - range.start) as usize));
                    decoder.push_ranges(ranges.clone(), bytes.collect::<Result<_, _>>()?)?;
                }
                DecodeResult::Data(batch) => finish(batch)?,
                DecodeResult::Finished => return Ok(()),
            }
        }
    }

    fn scan_by(&self, way: Way, deliver: Deliver<'_>) -> Outcome<()> {
        let Some((file, metadata, pages)) = &self.in_memory else {
            // SAFETY: the query's path is a C string, which lasts until the scan is closed.
            let file = File::open(unsafe { CStr::from_ptr(self.query.path) }.to_str()?)?;
            let metadata = read_footer(&file)?;
            return self.scan_file(file, metadata, way, deliver);
        };
        match (self.query.terms.get(), self.query.selected, metadata.schema().field(0).data_type()) {
            ([], 1, DataType::Int32) => self.scan_integers(metadata, pages.clone(), deliver),
            _ => self.scan_file(file.clone(), metadata.clone(), way, deliver),
        }
    }

    /// The first call, which is a check and is not timed, tries each way twice.
    fn scan(&self, deliver: Deliver<'_>) -> Outcome<()> {
        let time = |&way: &Way| {
            let started = Instant::now();
            self.scan_by(way, &|_| {}).map_or(u128::MAX, |()| started.elapsed().as_nanos())
        };
        let fastest = || match self.query.terms.get() {
            [] => Way::FilterBatches,
            _ => [Way::FilterBatches, Way::RowFilter, Way::PushDecoder]
                .repeat(2)
                .into_iter()
                .min_by_key(time)
                .unwrap_or(Way::RowFilter),
        };
        self.scan_by(*self.fastest.get_or_init(fastest), deliver)
    }
}
