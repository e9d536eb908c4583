//! Arrow's types for a file's columns, the type that holds those of two files, and arrays brought to it.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type};
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, GenericListArray, MapArray, StructArray, make_array, new_null_array,
};
use arrow_array::{BinaryViewArray, StringViewArray};
use arrow_buffer::Buffer;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields};
use std::sync::Arc;

/// The field of a list's items or of a map's entries.
fn item_of(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => Some(item),
        _ => None,
    }
}

fn with_item(data_type: &DataType, item: FieldRef) -> DataType {
    match *data_type {
        DataType::LargeList(_) => DataType::LargeList(item),
        DataType::FixedSizeList(_, len) => DataType::FixedSizeList(item, len),
        DataType::Map(_, is_sorted) => DataType::Map(item, is_sorted),
        _ => DataType::List(item),
    }
}

pub(super) fn with_views(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(with_views).collect()),
        other => item_of(other).map_or(other.clone(), |item| with_item(other, with_views(item))),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

fn named<'f>(fields: &'f Fields, name: &str) -> Option<(usize, &'f FieldRef)> {
    fields
        .find(name)
        .or_else(|| fields.iter().enumerate().find(|(_, field)| field.name().to_lowercase() == name.to_lowercase()))
}

/// The bits of a signed integer that holds every value of this integer type.
fn signed_bits(data_type: &DataType) -> Option<usize> {
    let bits = 8 * data_type.primitive_width().filter(|_| data_type.is_integer())?;
    Some(if data_type.is_signed_integer() { bits } else { 2 * bits })
}

pub(super) fn precision_and_scale(data_type: &DataType) -> Option<(u8, i8)> {
    use DataType::{Decimal32, Decimal64, Decimal128};
    if let Decimal32(precision, scale) | Decimal64(precision, scale) | Decimal128(precision, scale) = *data_type {
        Some((precision, scale))
    } else {
        None
    }
}

fn wider_type(known: &DataType, other: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (known, other) {
        _ if known == other => known.clone(),
        (Null, only) | (only, Null) => only.clone(),
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => {
            wider_type(with_views(&Field::new("", (**values).clone(), true).into()).data_type(), other)?
        }
        (Float32 | Float64, Float32 | Float64) => Float64,
        (Utf8View | BinaryView, Utf8View | BinaryView) => known.clone(),
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) if unit == other_unit => {
            Timestamp(*unit, zone.clone().or(other_zone.clone()))
        }
        (Struct(known), Struct(other)) => {
            let merged = known.iter().map(|field| wider(field, named(other, field.name()).map(|(_, field)| field)));
            let added =
                other.iter().filter(|field| named(known, field.name()).is_none()).map(|field| wider(field, None));
            Struct(merged.chain(added).collect::<Option<_>>()?)
        }
        (List(a) | LargeList(a), List(b) | LargeList(b)) | (Map(a, _), Map(b, _)) => {
            with_item(known, wider(a, Some(b))?)
        }
        (FixedSizeList(a, len), FixedSizeList(b, other_len)) if len == other_len => {
            with_item(known, wider(a, Some(b))?)
        }
        _ if known.is_unsigned_integer() && other.is_unsigned_integer() => known.max(other).clone(),
        _ if known.is_integer() => {
            let bits = signed_bits(known)?.max(signed_bits(other)?);
            [Int16, Int32, Int64].into_iter().find(|signed| signed_bits(signed) == Some(bits))?
        }
        _ => {
            let ((precision, scale), (other_precision, other_scale)) =
                precision_and_scale(known).zip(precision_and_scale(other))?;
            (scale == other_scale).then_some(Decimal128(precision.max(other_precision), scale))?
        }
    })
}

/// The field that holds the values of both, if there is one. `other` is `None` where a file lacks it.
pub(super) fn wider(known: &FieldRef, other: Option<&FieldRef>) -> Option<FieldRef> {
    let data_type =
        other.map_or(Some(known.data_type().clone()), |other| wider_type(known.data_type(), other.data_type()))?;
    let is_nullable = known.is_nullable() || other.is_none_or(|other| other.is_nullable());
    Some(Arc::new(Field::clone(known).with_data_type(data_type).with_nullable(is_nullable)))
}

/// Integers or decimals in more bytes.
fn widened(array: &dyn Array, wanted: &DataType) -> Result<ArrayRef, ArrowError> {
    let data = array.to_data();
    let [from, to] = [array.data_type(), wanted].map(|data_type| data_type.primitive_width().unwrap_or(1));
    let is_signed = !array.data_type().is_unsigned_integer();
    let extended = |value: &[u8]| {
        let mut bytes = [if is_signed && value[from - 1] >= 0x80 { 0xff } else { 0 }; 16];
        bytes[..from].copy_from_slice(value);
        bytes.into_iter().take(to)
    };
    let values: Buffer =
        data.buffers()[0][data.offset() * from..].chunks_exact(from).take(data.len()).flat_map(extended).collect();
    data.into_builder()
        .data_type(wanted.clone())
        .offset(0)
        .buffers(vec![values])
        .align_buffers(true)
        .build()
        .map(make_array)
}

fn relisted<O: arrow_array::OffsetSizeTrait>(array: &dyn Array, item: &FieldRef) -> Result<ArrayRef, ArrowError> {
    let (lengths, values, first): (Vec<usize>, _, _) = match array.as_list_opt::<i32>() {
        Some(lists) => (lists.offsets().lengths().collect(), lists.values(), lists.offsets()[0] as usize),
        None => {
            let lists = array.as_list::<i64>();
            (lists.offsets().lengths().collect(), lists.values(), lists.offsets()[0] as usize)
        }
    };
    let values = conform(values.slice(first, lengths.iter().sum()), item.data_type())?;
    Ok(Arc::new(GenericListArray::<O>::try_new(
        item.clone(),
        arrow_buffer::OffsetBuffer::from_lengths(lengths),
        values,
        array.nulls().cloned(),
    )?))
}

/// A file's array in the type that [`wider`] has given the table.
pub(super) fn conform(array: ArrayRef, wanted: &DataType) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    Ok(match (array.data_type(), wanted) {
        (stored, _) if stored == wanted => array,
        (Null, _) => new_null_array(wanted, array.len()),
        (Dictionary(..), _) => {
            let coded = array.as_any_dictionary();
            arrow_select::take::take(&conform(coded.values().clone(), wanted)?, coded.keys(), None)?
        }
        (Float32, Float64) => Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from)),
        (Utf8, _) => conform(Arc::new(StringViewArray::from(array.as_string::<i32>())), wanted)?,
        (LargeUtf8, _) => conform(Arc::new(StringViewArray::from(array.as_string::<i64>())), wanted)?,
        (Binary, _) => conform(Arc::new(BinaryViewArray::from(array.as_binary::<i32>())), wanted)?,
        (LargeBinary, _) => conform(Arc::new(BinaryViewArray::from(array.as_binary::<i64>())), wanted)?,
        (Utf8View, BinaryView) => Arc::new(array.as_string_view().clone().to_binary_view()),
        (BinaryView, Utf8View) => Arc::new(array.as_binary_view().clone().to_string_view()?),
        (Timestamp(..), Timestamp(..)) => make_array(array.to_data().into_builder().data_type(wanted.clone()).build()?),
        (Decimal128(..), Decimal128(..)) => {
            Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(wanted.clone()))
        }
        (Struct(stored), Struct(fields)) => {
            let column = |field: &FieldRef| match named(stored, field.name()) {
                Some((place, _)) => conform(array.as_struct().column(place).clone(), field.data_type()),
                None => Ok(new_null_array(field.data_type(), array.len())),
            };
            Arc::new(StructArray::try_new(
                fields.clone(),
                fields.iter().map(column).collect::<Result<_, _>>()?,
                array.nulls().cloned(),
            )?)
        }
        (List(_) | LargeList(_), List(item)) => relisted::<i32>(&array, item)?,
        (List(_) | LargeList(_), LargeList(item)) => relisted::<i64>(&array, item)?,
        (FixedSizeList(..), FixedSizeList(item, len)) => {
            let values = conform(array.as_fixed_size_list().values().clone(), item.data_type())?;
            Arc::new(FixedSizeListArray::try_new(item.clone(), *len, values, array.nulls().cloned())?)
        }
        (Map(..), Map(entry, is_sorted)) => {
            let maps = array.as_map();
            let entries = conform(Arc::new(maps.entries().clone()), entry.data_type())?.as_struct().clone();
            Arc::new(MapArray::try_new(
                entry.clone(),
                maps.offsets().clone(),
                entries,
                array.nulls().cloned(),
                *is_sorted,
            )?)
        }
        (stored, _) if wider_type(stored, wanted).as_ref() == Some(wanted) && wanted.is_primitive() => {
            widened(&array, wanted)?
        }
        (stored, _) => return Err(ArrowError::CastError(format!("it is {stored} here, and {wanted} in the table"))),
    })
}
