//! Polars as a peer, through its lowest public entry point. A filter takes the steps of its prefiltered scan: each
//! term is pushed into its column's decoder, and the other columns are decoded under the mask.

mod scan;

use polars_arrow::array::{Array, BinaryViewArray, BooleanArray, Int32Array, Int64Array, Int128Array, ListArray};
use polars_arrow::bitmap::{Bitmap, BitmapBuilder};
use polars_arrow::datatypes::{ArrowDataType, Field};
use polars_buffer::Buffer;
use polars_compute::comparisons::{TotalEqKernel, TotalOrdKernel};
use polars_compute::filter::filter_with_bitmap;
use polars_parquet::read::expr::{ParquetColumnExpr, ParquetScalar, SpecializedParquetColumnExpr as Specialized};
use polars_parquet::read::{
    BasicDecompressor, FileMetadata, Filter, PageReader, PredicateFilter, RowGroupMetadata, column_iter_to_arrays,
    infer_schema, read_metadata,
};
use scan::{Batch, Constant, Deliver, Outcome, Query, Term};
use std::borrow::Borrow;
use std::io::Cursor;
use std::sync::Arc;

fn hand_over(column: usize, array: &dyn Array, deliver: Deliver<'_>) {
    let validity = array.validity().map(Bitmap::as_slice).map(|(bits, first, _)| (bits, first));
    let batch = Batch::of(column, array.len(), validity);
    let any = array.as_any();
    if let Some(numbers) = any.downcast_ref::<Int32Array>() {
        deliver(batch.with(scan::AS_NUMBERS, numbers.values()));
    } else if let Some(numbers) = any.downcast_ref::<Int64Array>() {
        deliver(batch.with(scan::AS_NUMBERS, numbers.values()));
    } else if let Some(numbers) = any.downcast_ref::<Int128Array>() {
        deliver(batch.with(scan::AS_NUMBERS, numbers.values()));
    } else if let Some(booleans) = any.downcast_ref::<BooleanArray>() {
        let (bits, first_value, _) = booleans.values().as_slice();
        deliver(Batch { first_value, ..batch.with(scan::AS_BITS, bits) });
    } else if let Some(views) = any.downcast_ref::<BinaryViewArray>() {
        let buffers: Vec<*const u8> = views.data_buffers().iter().map(|buffer| buffer.as_ptr()).collect();
        deliver(Batch { text: buffers.as_ptr(), ..batch.with(scan::AS_VIEWS, views.views()) });
    } else if let Some(lists) = any.downcast_ref::<ListArray<i64>>() {
        deliver(batch.with(scan::AS_LISTS, lists.offsets().as_slice()));
        hand_over(column, &**lists.values(), deliver);
    }
}

/// A term, with the form that lets a decoder test it in its own loop, where it has one.
struct Predicate(Term, Option<Specialized>);

impl Predicate {
    fn new(term: Term, data_type: &ArrowDataType) -> Self {
        let scalar = |constant: &Constant| match data_type {
            ArrowDataType::Int32 => Some(ParquetScalar::Int32(constant.number as i32)),
            ArrowDataType::Int64 => Some(ParquetScalar::Int64(constant.number)),
            ArrowDataType::BinaryView if term.test == scan::IN => {
                Some(ParquetScalar::Binary(constant.text.get().into()))
            }
            _ => None,
        };
        let scalars: Option<Vec<ParquetScalar>> = term.constants.get().iter().map(scalar).collect();
        let specialized = scalars.and_then(|scalars| match (term.test, &scalars[..]) {
            (scan::BETWEEN, [low, high]) => Some(Specialized::Between(low.clone(), high.clone())),
            (scan::IN, [only]) => Some(Specialized::Equal(only.clone())),
            (scan::IN, [_, ..]) => Some(Specialized::EqualOneOf(scalars.into())),
            (scan::IS_NULL, _) => Some(Specialized::Equal(ParquetScalar::Null)),
            _ => None,
        });
        Self(term, specialized)
    }

    /// `None` if the array is no `A`.
    fn compare<A, S, V>(&self, array: &dyn Array, value: impl Fn(&Constant) -> V) -> Option<Bitmap>
    where
        A: TotalOrdKernel<Scalar = S> + TotalEqKernel<Scalar = S> + 'static,
        S: ?Sized,
        V: Borrow<S>,
    {
        let typed = array.as_any().downcast_ref::<A>()?;
        let constants: Vec<V> = self.0.constants.get().iter().map(value).collect();
        if self.0.test == scan::BETWEEN {
            let from_low = typed.tot_ge_kernel_broadcast(constants[0].borrow());
            return Some(&from_low & &typed.tot_le_kernel_broadcast(constants[1].borrow()));
        }
        let equal = constants.iter().map(|constant| typed.tot_eq_kernel_broadcast(constant.borrow()));
        Some(equal.reduce(|any, next| &any | &next).unwrap_or_else(|| Bitmap::new_zeroed(array.len())))
    }
}

impl ParquetColumnExpr for Predicate {
    fn evaluate_mut(&self, array: &dyn Array, passing: &mut BitmapBuilder) {
        let present = array.validity().cloned().unwrap_or_else(|| Bitmap::new_with_value(true, array.len()));
        passing.extend_from_bitmap(&match self.0.test {
            scan::BETWEEN | scan::IN => {
                let compared = (self.compare::<Int32Array, i32, _>(array, |constant| constant.number as i32))
                    .or_else(|| self.compare::<Int64Array, i64, _>(array, |constant| constant.number))
                    .or_else(|| self.compare::<Int128Array, i128, _>(array, |constant| i128::from(constant.number)))
                    .or_else(|| self.compare::<BinaryViewArray, [u8], _>(array, |constant| constant.text.get()));
                &compared.expect("a term is on a number or a string") & &present
            }
            scan::IS_NULL => !&present,
            _ => present,
        });
    }

    fn evaluate_null(&self) -> bool {
        self.0.test == scan::IS_NULL
    }

    fn as_specialized(&self) -> Option<&Specialized> {
        self.1.as_ref()
    }
}

type Arrays = Vec<Box<dyn Array>>;

pub struct Reader {
    selected: usize,
    file: Buffer<u8>,
    metadata: FileMetadata,
    fields: Vec<Field>,
    predicates: Vec<Arc<Predicate>>,
}

impl Reader {
    fn open(query: Query) -> Outcome<Self> {
        let metadata = read_metadata(&mut Cursor::new(query.file.get()))?;
        let fields: Vec<Field> = infer_schema(&metadata)?.iter_values().cloned().collect();
        let predicate = |&term: &Term| Arc::new(Predicate::new(term, &fields[term.column].dtype));
        let predicates = query.terms.get().iter().map(predicate).collect();
        Ok(Self { selected: query.selected, file: Buffer::from_static(query.file.get()), metadata, fields, predicates })
    }

    fn decode(&self, group: &RowGroupMetadata, column: usize, filter: Option<Filter>) -> Outcome<(Arrays, Bitmap)> {
        let chunk = &group.parquet_columns()[column];
        let range = chunk.byte_range();
        let bytes = self.file.clone().sliced(range.start as usize..range.end as usize);
        let pages =
            BasicDecompressor::new(PageReader::new(Cursor::new(bytes), chunk, Vec::new(), usize::MAX), Vec::new());
        let types = vec![&chunk.descriptor().descriptor.primitive_type];
        Ok(column_iter_to_arrays(vec![pages], types, self.fields[column].clone(), filter)?)
    }

    /// The rows that pass, and their values if the column is selected.
    fn apply(&self, group: &RowGroupMetadata, predicate: &Arc<Predicate>) -> Outcome<(Arrays, Bitmap)> {
        let column = predicate.0.column;
        // Its own scan asks for no values under an equality, and its decoders then give wrong ones.
        let include_values = column < self.selected && !matches!(predicate.1, Some(Specialized::Equal(_)));
        // As in its own scan, a decimal is decoded first: its decoder sees only bytes.
        if !matches!(self.fields[column].dtype, ArrowDataType::Decimal(..)) {
            let filter = Filter::Predicate(PredicateFilter { predicate: predicate.clone(), include_values });
            return self.decode(group, column, Some(filter));
        }
        let mut passing = BitmapBuilder::new();
        let mut kept = Arrays::new();
        for array in self.decode(group, column, None)?.0 {
            let mask = predicate.evaluate(&*array);
            passing.extend_from_bitmap(&mask);
            kept.extend(include_values.then(|| filter_with_bitmap(&*array, &mask)));
        }
        Ok((kept, passing.freeze()))
    }

    fn scan(&self, deliver: Deliver<'_>) -> Outcome<()> {
        let predicate_is_equality = self.predicates.iter().any(|own| matches!(own.1, Some(Specialized::Equal(_))));
        for group in &self.metadata.row_groups {
            let applied = self.predicates.iter().map(|predicate| self.apply(group, predicate));
            let applied: Vec<(Arrays, Bitmap)> = applied.collect::<Outcome<_>>()?;
            let mask = applied.iter().map(|(_, mask)| mask.clone()).reduce(|all, next| &all & &next);
            if mask.as_ref().is_some_and(|mask| mask.set_bits() == 0) {
                continue;
            }
            for column in 0..self.selected {
                let arrays = match (&applied[..], &mask) {
                    ([(kept, _)], _) if self.predicates[0].0.column == column && !predicate_is_equality => kept.clone(),
                    (_, Some(mask)) if mask.unset_bits() > 0 => {
                        self.decode(group, column, Some(Filter::Mask(mask.clone())))?.0
                    }
                    _ => self.decode(group, column, None)?.0,
                };
                arrays.iter().for_each(|array| hand_over(column, &**array, deliver));
            }
        }
        Ok(())
    }
}
