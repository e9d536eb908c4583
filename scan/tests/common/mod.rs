//! A table with a column of each kind, the layouts that it is written in, and clauses with their meanings.

use arrow_array::builder::{Int32Builder, ListBuilder};
use arrow_array::types::Int32Type;
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use std::sync::Arc;

/// Every value of a row follows from its number. This one is NULL in a row of every seven.
pub fn number(row: usize, seed: u64) -> Option<i64> {
    let mixed = (row as u64 + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    (!mixed.is_multiple_of(7)).then_some(mixed as i64 % 2000 - 1000)
}

fn text(number: i64) -> String {
    format!("{}é{number}", ["", "Long Enough To Lie Apart ", "a"][number.rem_euclid(3) as usize])
}

pub fn table(rows: usize, seed: u64) -> RecordBatch {
    let numbers = || (0..rows).map(|row| number(row, seed));
    macro_rules! column {
        ($array:ty, $value:expr) => {
            numbers().map(|number| number.map($value)).collect::<$array>()
        };
    }
    let mut lists = ListBuilder::new(Int32Builder::new());
    numbers().for_each(|number| lists.append_option(number.map(|n| (0..n % 4).map(|item| Some(item as i32)))));
    let inner: ArrayRef = Arc::new(column!(Int32Array, |n| n as i32));
    let columns: [(&str, ArrayRef); 15] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("n", inner.clone()),
        ("tiny", Arc::new(column!(Int8Array, |n| n as i8))),
        ("unsigned", Arc::new(column!(UInt64Array, |n| n as u64))),
        ("x", Arc::new(column!(Float64Array, |n| n as f64 / 4.0))),
        ("flag", Arc::new(column!(BooleanArray, |n| n % 2 == 0))),
        ("s", Arc::new(column!(StringViewArray, text))),
        ("bytes", Arc::new(column!(BinaryViewArray, |n| vec![n as u8; n.rem_euclid(15) as usize]))),
        ("price", Arc::new(column!(Decimal128Array, i128::from).with_precision_and_scale(15, 2).unwrap())),
        ("wide", Arc::new(column!(Decimal128Array, |n| i128::from(n) << 70).with_precision_and_scale(30, 0).unwrap())),
        ("day", Arc::new(column!(Date32Array, |n| n as i32))),
        (
            "at",
            Arc::new(column!(TimestampSecondArray, |n| n * 3600).reinterpret_cast::<types::TimestampMicrosecondType>()),
        ),
        ("list", Arc::new(lists.finish())),
        ("outer", Arc::new(StructArray::try_from(vec![("inner", inner)]).unwrap())),
        ("half", Arc::new(PrimitiveArray::<Int32Type>::from_iter_values((0..rows as i32).map(|row| row / 2 - 500)))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub const LAYOUTS: usize = 12;

/// Each codec, with and without dictionaries, in pages of both versions.
pub fn file(table: &RecordBatch, layout: usize) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_compression(
            [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::ZSTD(Default::default())][layout % 3],
        )
        .set_dictionary_enabled(layout % 2 == 1)
        .set_writer_version(if layout < 6 { WriterVersion::PARQUET_1_0 } else { WriterVersion::PARQUET_2_0 })
        .set_bloom_filter_enabled(layout == 1)
        .set_write_batch_size(50)
        .set_data_page_row_count_limit(table.num_rows() / 9 + 1)
        .set_max_row_group_row_count(Some(table.num_rows() * 2 / 3 + 1));
    let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties.build())).unwrap();
    writer.write(table).unwrap();
    writer.into_inner().unwrap()
}

pub fn saved(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

/// Whether a row passes, given its place and its number.
type Meaning = fn(i64, Option<i64>) -> bool;

pub const CLAUSES: &[(&str, Meaning)] = &[
    ("true", |_, _| true),
    ("id between 100 and 140", |row, _| (100..=140).contains(&row)),
    ("id = 77", |row, _| row == 77),
    ("n is distinct from 5 and (id < 9 or n > 900)", |row, n| n != Some(5) && (row < 9 || n > Some(900))),
    ("s ilike 'long%É1%'", |_, n| n.is_some_and(|n| text(n).starts_with("Long") && text(n).contains("é1"))),
    ("outer.inner in (1, 2, 3, 500, -77)", |_, n| n.is_some_and(|n| [1, 2, 3, 500, -77].contains(&n))),
    ("price < -9.5 and flag", |_, n| n.is_some_and(|n| n < -950 && n % 2 == 0)),
    ("day >= cast('1972-01-01' as date) or x is null", |_, n| n.is_none_or(|n| n >= 730)),
    ("bytes = '\\x01'", |_, n| n.is_some_and(|n| n as u8 == 1 && n.rem_euclid(15) == 1)),
    ("x > half", |row, n| n.is_some_and(|n| n as f64 / 4.0 > (row / 2 - 500) as f64)),
];
