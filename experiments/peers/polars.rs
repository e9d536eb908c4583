//! Polars as a peer, through its lowest public entry point. A filter takes the steps of its prefiltered scan. The
//! terms are tested in the given order, each pushed into its column's decoder or on the rows that are left. The other
//! columns are decoded under the mask.

mod scan;

use polars_arrow::array::{Array, BinaryViewArray, BooleanArray, Int32Array, Int64Array, Int128Array, ListArray, Splitable};
use polars_arrow::bitmap::{Bitmap, BitmapBuilder};
use polars_arrow::compute::concatenate::concatenate;
use polars_arrow::datatypes::{ArrowDataType, Field};
use polars_buffer::Buffer;
use polars_compute::comparisons::{TotalEqKernel, TotalOrdKernel};
use polars_compute::filter::{filter_boolean_kernel, filter_with_bitmap};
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
        let constants = if term.test <= scan::IN { term.constants.get() } else { &[] };
        let scalars: Option<Vec<ParquetScalar>> = constants.iter().map(scalar).collect();
        let specialized = scalars.and_then(|scalars| match (term.test, &scalars[..]) {
            (scan::BETWEEN, [low, high]) => Some(Specialized::Between(low.clone(), high.clone())),
            (scan::IN, [only]) => Some(Specialized::Equal(only.clone())),
            (scan::IN, [_, ..]) => Some(Specialized::EqualOneOf(scalars.into())),
            (scan::IS_NULL, _) => Some(Specialized::Equal(ParquetScalar::Null)),
            _ => None,
        });
        Self(term, specialized)
    }
}

fn any(parts: impl Iterator<Item = Bitmap>, rows: usize) -> Bitmap {
    parts.reduce(|any, next| &any | &next).unwrap_or_else(|| Bitmap::new_zeroed(rows))
}

/// `None` if the array is no `A`.
fn compare<A, S, V>(term: &Term, array: &dyn Array, other: Option<&dyn Array>, value: impl Fn(&Constant) -> V) -> Option<Bitmap>
where
    A: TotalOrdKernel<Scalar = S> + TotalEqKernel<Scalar = S> + 'static,
    S: ?Sized,
    V: Borrow<S>,
{
    let typed = array.as_any().downcast_ref::<A>()?;
    let constants: Vec<V> = term.constants.get().iter().map(value).collect();
    let from = |low: &V| typed.tot_ge_kernel_broadcast(low.borrow());
    let within = |pair: &[V]| match pair {
        [low, end] => &from(low) & &typed.tot_lt_kernel_broadcast(end.borrow()),
        _ => from(&pair[0]),
    };
    Some(match (term.test, other.and_then(|other| other.as_any().downcast_ref::<A>())) {
        (scan::BELOW, Some(other)) => typed.tot_lt_kernel(other),
        (_, Some(other)) => typed.tot_le_kernel(other),
        (scan::BETWEEN, _) => &from(&constants[0]) & &typed.tot_le_kernel_broadcast(constants[1].borrow()),
        (scan::IN, _) => any(constants.iter().map(|own| typed.tot_eq_kernel_broadcast(own.borrow())), array.len()),
        _ if term.excluded_text().is_some() => typed.tot_ne_kernel_broadcast(constants[1].borrow()),
        _ => any(constants.chunks(2).map(within), array.len()),
    })
}

/// Those of so many rows that pass. `column` gives an array by its number in the file.
fn test<'a>(term: &Term, rows: usize, column: &dyn Fn(usize) -> &'a dyn Array) -> Bitmap {
    let present = |array: &dyn Array, passing: Bitmap| array.validity().map_or(passing.clone(), |own| &passing & own);
    let all = || Bitmap::new_with_value(true, rows);
    let parts = term.parts().iter().map(|part| test(part, rows, column));
    let other = term.other_column().map(column);
    let passing = match term.test {
        scan::ANY => return any(parts, rows),
        scan::ALL => return parts.reduce(|all, next| &all & &next).unwrap_or_else(all),
        scan::IS_NULL => return !&present(column(term.column), all()),
        scan::IS_NOT_NULL => Some(all()),
        scan::LIKE | scan::NOT_LIKE => {
            let views = column(term.column).as_any().downcast_ref::<BinaryViewArray>();
            views.map(|views| Bitmap::from_trusted_len_iter(views.values_iter().map(term.pattern())))
        }
        _ => (compare::<Int32Array, i32, _>(term, column(term.column), other, |own| own.number as i32))
            .or_else(|| compare::<Int64Array, i64, _>(term, column(term.column), other, |own| own.number))
            .or_else(|| compare::<Int128Array, i128, _>(term, column(term.column), other, |own| i128::from(own.number)))
            .or_else(|| compare::<BinaryViewArray, [u8], _>(term, column(term.column), other, |own| own.text.get())),
    };
    other.into_iter().chain([column(term.column)]).fold(passing.expect("a term is on a number or a string"), |own, array| present(array, own))
}

/// Clears those of the set bits of `mask` whose own bit in `passing` is clear.
fn narrow(mask: &Bitmap, passing: &Bitmap) -> Bitmap {
    let mut narrowed = polars_arrow::bitmap::MutableBitmap::from_len_zeroed(mask.len());
    mask.true_idx_iter().zip(passing).for_each(|(row, passes)| narrowed.set(row, passes));
    narrowed.freeze()
}

impl ParquetColumnExpr for Predicate {
    fn evaluate_mut(&self, array: &dyn Array, passing: &mut BitmapBuilder) {
        passing.extend_from_bitmap(&test(&self.0, array.len(), &|_| array));
    }

    fn evaluate_null(&self) -> bool {
        self.0.test == scan::IS_NULL
    }

    fn as_specialized(&self) -> Option<&Specialized> {
        self.1.as_ref()
    }
}

type Arrays = Vec<Box<dyn Array>>;
type Known = std::collections::HashMap<usize, (Arrays, Bitmap)>;

/// A term is tested on just the rows that are left once fewer than one in this many are.
const MASKS_FROM: usize = 4;

pub struct Reader {
    query: Query,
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
        Ok(Self { query, file: Buffer::from_static(query.file.get()), metadata, fields, predicates })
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

    fn decode_under(&self, group: &RowGroupMetadata, column: usize, mask: &Bitmap) -> Outcome<Arrays> {
        Ok(self.decode(group, column, (mask.unset_bits() > 0).then(|| Filter::Mask(mask.clone())))?.0)
    }

    /// The rows of `mask` that pass. What had to be decoded for that stays in `known`, with the rows that it is of.
    fn apply(&self, group: &RowGroupMetadata, predicate: &Arc<Predicate>, mask: &Bitmap, known: &mut Known) -> Outcome<Bitmap> {
        let Predicate(term, specialized) = &**predicate;
        let is_sparse = mask.set_bits() * MASKS_FROM < mask.len();
        // As in its own scan, a decimal is decoded first: its decoder sees only bytes.
        let is_decimal = matches!(self.fields[term.column].dtype, ArrowDataType::Decimal(..));
        if term.test < scan::BELOW && !is_sparse && !is_decimal && !known.contains_key(&term.column) {
            // Its own scan asks for no values under an equality, and its decoders then give wrong ones.
            let include_values = term.column < self.query.selected && !matches!(specialized, Some(Specialized::Equal(_)));
            let filter = Filter::Predicate(PredicateFilter { predicate: predicate.clone(), include_values });
            let (arrays, passing) = self.decode(group, term.column, Some(filter))?;
            known.extend(include_values.then(|| (term.column, (arrays, passing.clone()))));
            return Ok(mask & &passing);
        }
        let is_held_back = |column: &usize| known.get(column).is_some_and(|(_, rows)| rows.unset_bits() > 0);
        let rows = if is_sparse || term.columns().iter().any(is_held_back) { mask.clone() } else { Bitmap::new_with_value(true, mask.len()) };
        for column in term.columns() {
            let arrays = self.take(group, column, &rows, known)?;
            let whole = if arrays.len() == 1 { arrays } else { vec![concatenate(&arrays.iter().map(|own| &**own).collect::<Vec<_>>())?] };
            known.insert(column, (whole, rows.clone()));
        }
        let passing = test(term, rows.set_bits(), &|column| &*known[&column].0[0]);
        Ok(if rows.unset_bits() > 0 { narrow(mask, &passing) } else { mask & &passing })
    }

    /// The column's values in the rows of `mask`, decoded only if no term has done that.
    fn take(&self, group: &RowGroupMetadata, column: usize, mask: &Bitmap, known: &mut Known) -> Outcome<Arrays> {
        let Some((arrays, rows)) = known.remove(&column) else { return self.decode_under(group, column, mask) };
        if rows.set_bits() == mask.set_bits() {
            return Ok(arrays);
        }
        let mut left = filter_boolean_kernel(mask, &rows);
        let filter = |array: &Box<dyn Array>| {
            let own;
            (own, left) = left.split_at(array.len());
            filter_with_bitmap(&**array, &own)
        };
        Ok(arrays.iter().map(filter).collect())
    }

    fn scan(&self, deliver: Deliver<'_>) -> Outcome<()> {
        for candidates in self.query.candidates() {
            let group = &self.metadata.row_groups[candidates[0].group];
            let mut mask = BitmapBuilder::with_capacity(group.num_rows());
            for range in candidates {
                mask.extend_constant(range.first - mask.len(), false);
                mask.extend_constant(range.end - range.first, true);
            }
            mask.extend_constant(group.num_rows() - mask.len(), false);
            let (mut mask, mut known) = (mask.freeze(), Known::new());
            for predicate in &self.predicates {
                if mask.set_bits() > 0 {
                    mask = self.apply(group, predicate, &mask, &mut known)?;
                }
            }
            for column in (0..self.query.selected).filter(|_| mask.set_bits() > 0) {
                self.take(group, column, &mask, &mut known)?.iter().for_each(|array| hand_over(column, &**array, deliver));
            }
        }
        Ok(())
    }
}
