//! Which of a file's bounds cannot be trusted, going by its writer and the column's type.

use super::domain::Domain;
use crate::file::column::Column;
use lanebench_kernels::filter::Constant;
use parquet::basic::{ColumnOrder, Type};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};

#[derive(PartialEq)]
pub(super) enum Trust {
    Nothing,
    PagesOnly,
    All,
}

/// The major version of Arrow's C++ writer, which pyarrow uses. It was called parquet-cpp until version 4.
fn arrow_version(writer: &str) -> Option<u32> {
    let numbered = || writer.strip_prefix("parquet-cpp-arrow version ")?.split('.').next()?.parse().ok();
    writer.starts_with("parquet-cpp version").then_some(1).or_else(numbered)
}

pub(super) fn trust(footer: &FileMetaData, place: usize, column: &Column, chunk: &ColumnChunkMetaData) -> Trust {
    let writer = footer.created_by().unwrap_or_default();
    let is_bytes = matches!(column.descriptor.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
    let is_decimal = column.logical_type().starts_with("DECIMAL");
    let states_order =
        matches!(footer.column_orders().and_then(|orders| orders.get(place)), Some(ColumnOrder::TYPE_DEFINED_ORDER(_)));
    let has_dictionary = chunk.dictionary_page_offset().is_some()
        || chunk.encodings().any(|encoding| format!("{encoding}").contains("DICTIONARY"));
    match () {
        // They may or may not count a NaN.
        _ if matches!(Domain::of(column), Domain::Float | Domain::Double | Domain::Opaque) => Trust::Nothing,
        // Writers that state no order compared bytes as signed.
        _ if is_bytes && !states_order => Trust::Nothing,
        // PARQUET-1655: it compared decimals of a fixed length wrongly.
        _ if is_bytes && is_decimal && arrow_version(writer) < Some(4) && arrow_version(writer).is_some() => {
            Trust::Nothing
        }
        // It took the bounds of a dictionary array from its first chunk alone.
        _ if is_bytes && !is_decimal && has_dictionary && arrow_version(writer).is_some_and(|version| version < 11) => {
            Trust::Nothing
        }
        // It states a categorical's first and last category, whatever their order.
        _ if writer.starts_with("fastparquet") && has_dictionary => Trust::Nothing,
        // It states a float's bits.
        _ if writer.starts_with("hyparquet") && is_decimal => Trust::Nothing,
        // It merges the bounds of a decimal's pages as unsigned bytes.
        _ if writer.starts_with("Polars") && is_bytes && is_decimal => Trust::PagesOnly,
        _ => Trust::All,
    }
}

/// Whether a value of the column's type could be this one.
pub(super) fn fits_type(column: &Column, bound: &Constant) -> bool {
    let Constant::Number(number) = *bound else { return true };
    match (&column.logical_type()[..], Domain::of(column)) {
        ("INT_8", _) => i8::try_from(number).is_ok(),
        ("INT_16", _) => i16::try_from(number).is_ok(),
        ("UINT_8", _) => u8::try_from(number).is_ok(),
        ("UINT_16", _) => u16::try_from(number).is_ok(),
        (_, Domain::Time(unit)) => (0..=86_400_000_000_000 / unit).contains(&number),
        (logical, _) if logical.starts_with("DECIMAL") => {
            number.unsigned_abs() < 10_u128.pow(column.descriptor.type_precision().clamp(0, 38) as u32)
        }
        _ => true,
    }
}
