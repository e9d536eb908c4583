//! TPC-H tables, generated in process by `tpchgen`, and written as two writers lay them out.

use crate::parquet_io::{ParquetFile, ParquetTable};
use crate::{Axis, Case, Context, InputError, Result};
use parquet::basic::{Compression, ZstdLevel};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use std::collections::HashSet;
use std::fmt::{Display, Write};
use std::sync::Arc;
use tpchgen::generators::{LineItemGenerator, OrderGenerator, PartGenerator};

pub(crate) const CODEC: Axis =
    Axis::choice("codec", &["snappy", "zstd", "none"], "how the file's pages are compressed");
pub(crate) const WRITER: Axis =
    Axis::choice("writer", &["arrow-rs", "duckdb"], "whose row groups, pages, dictionaries and indexes the file has");
pub(crate) const ROWS: Axis =
    Axis::count("rows", (1, 6_001_215), "1M", "the table's first rows, at the least scale factor that has them")
        .sizing();

#[derive(Clone, Copy, Debug)]
pub(crate) enum Table {
    Lineitem,
    Orders,
    Part,
}

/// How a column is declared, with `@` for its name.
const KEY: &str = "int64 @";
const COUNT: &str = "int32 @";
const MONEY: &str = "int64 @ (DECIMAL(15,2))";
const DATE: &str = "int32 @ (DATE)";
const TEXT: &str = "binary @ (UTF8)";

/// Row groups as `tpchgen-cli` sizes those of `lineitem`, and as DuckDB sizes all.
const GROUP_ROWS: [usize; 2] = [113_231, 122_880];

#[derive(PartialEq, Eq, Hash)]
enum Value {
    Number(i64),
    Text(Box<str>),
}

impl Table {
    fn columns(self) -> Vec<(&'static str, &'static str)> {
        let (names, types): (&str, &[&str]) = match self {
            Self::Lineitem => (
                "l_orderkey l_partkey l_suppkey l_linenumber l_quantity l_extendedprice l_discount l_tax l_returnflag \
                 l_linestatus l_shipdate l_commitdate l_receiptdate l_shipinstruct l_shipmode l_comment",
                &[KEY, KEY, KEY, COUNT, MONEY, MONEY, MONEY, MONEY, TEXT, TEXT, DATE, DATE, DATE, TEXT, TEXT, TEXT],
            ),
            Self::Orders => (
                "o_orderkey o_custkey o_orderstatus o_totalprice o_orderdate o_orderpriority o_clerk o_shippriority o_comment",
                &[KEY, KEY, TEXT, MONEY, DATE, TEXT, TEXT, COUNT, TEXT],
            ),
            Self::Part => (
                "p_partkey p_name p_mfgr p_brand p_type p_size p_container p_retailprice p_comment",
                &[KEY, TEXT, TEXT, TEXT, TEXT, COUNT, TEXT, MONEY, TEXT],
            ),
        };
        names.split(' ').zip(types.iter().copied()).collect()
    }

    /// Its first `rows`, a list for each column. They are parsed from the generator's text, which all tables share.
    fn generate(self, rows: usize) -> Vec<Vec<Value>> {
        let declared = self.columns();
        let mut columns: Vec<Vec<Value>> = declared.iter().map(|_| Vec::with_capacity(rows)).collect();
        let mut line = String::new();
        let mut add = |row: &dyn Display| {
            line.clear();
            write!(line, "{row}").expect("a string takes any text");
            for ((field, (_, kind)), column) in line.split('|').zip(&declared).zip(&mut columns) {
                column.push(parse(field, kind).expect("the generator writes numbers and dates"));
            }
        };
        let scale = |rows_at_one: usize| rows.div_ceil(rows_at_one) as f64;
        match self {
            Self::Lineitem => LineItemGenerator::new(1.0, 1, 1).iter().take(rows).for_each(|row| add(&row)),
            Self::Orders => OrderGenerator::new(scale(1_500_000), 1, 1).iter().take(rows).for_each(|row| add(&row)),
            Self::Part => PartGenerator::new(scale(200_000), 1, 1).iter().take(rows).for_each(|row| add(&row)),
        }
        columns
    }
}

fn parse(field: &str, kind: &str) -> Option<Value> {
    let number = |digits: &str| digits.parse::<i64>().ok();
    Some(Value::Number(match (kind, field.split_once('.')) {
        (TEXT, _) => return Some(Value::Text(field.into())),
        (DATE, _) => {
            let [year, month, day] = [0..4, 5..7, 8..10].map(|place| field.get(place).and_then(number));
            chrono::NaiveDate::from_ymd_opt(year? as i32, month? as u32, day? as u32)?.to_epoch_days().into()
        }
        (MONEY, Some((whole, cents))) => 100 * number(whole)? + number(cents)?,
        (MONEY, None) => 100 * number(field)?,
        _ => number(field)?,
    }))
}

/// arrow-rs writes with the `parquet` crate's defaults: pages of 20,000 rows, a dictionary of up to 1 MiB for every
/// column, and a page index. DuckDB writes one page for each chunk and no page index, and keeps a dictionary only where
/// at most one value in five is new.
fn write(table: Table, rows: usize, is_duckdb: bool, codec: &str) -> parquet::errors::Result<Vec<u8>> {
    let declared = table.columns();
    let fields: String = declared.iter().map(|(name, kind)| format!("required {};", kind.replace('@', name))).collect();
    let schema = parquet::schema::parser::parse_message_type(&format!("message tpch {{ {fields} }}"))?;
    let group_rows = GROUP_ROWS[usize::from(is_duckdb)];
    let columns = table.generate(rows);
    let mut properties = WriterProperties::builder().set_compression(match codec {
        "snappy" => Compression::SNAPPY,
        "zstd" => Compression::ZSTD(ZstdLevel::try_new(if is_duckdb { 3 } else { 1 })?),
        _ => Compression::UNCOMPRESSED,
    });
    if is_duckdb {
        properties = properties
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_data_page_size_limit(usize::MAX)
            .set_dictionary_page_size_limit(usize::MAX)
            .set_data_page_row_count_limit(usize::MAX);
        for ((name, _), values) in declared.iter().zip(&columns) {
            let first = &values[..rows.min(group_rows)];
            let repeats = HashSet::<&Value>::from_iter(first).len() <= first.len() / 5;
            properties = properties.set_column_dictionary_enabled((*name).into(), repeats);
        }
    }
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?;
    for first in (0..rows).step_by(group_rows) {
        let mut group = file.next_row_group()?;
        for column in &columns {
            let values = column[first..rows.min(first + group_rows)].iter();
            let numbers =
                values.clone().filter_map(|own| if let Value::Number(number) = *own { Some(number) } else { None });
            let texts = values
                .filter_map(|own| if let Value::Text(text) = own { Some(ByteArray::from(&**text)) } else { None });
            let mut writer = group.next_column()?.expect("the schema has these columns");
            match writer.untyped() {
                ColumnWriter::Int32ColumnWriter(own) => {
                    own.write_batch(&Vec::from_iter(numbers.map(|number| number as i32)), None, None)
                }
                ColumnWriter::Int64ColumnWriter(own) => own.write_batch(&Vec::from_iter(numbers), None, None),
                ColumnWriter::ByteArrayColumnWriter(own) => own.write_batch(&Vec::from_iter(texts), None, None),
                _ => unreachable!("the schema has only integers and strings"),
            }?;
            writer.close()?;
        }
        group.close()?;
    }
    file.into_inner()
}

/// The generator keeps 300 MiB of text, from which it cuts its comments.
pub(crate) fn memory(case: &Case) -> usize {
    (400 << 20) + 900 * case.count(ROWS.name)
}

/// The table as the case's writer lays it out, made once in a run.
pub(crate) fn parquet(table: Table, codec: &str, case: &Case, context: &Context) -> Result<ParquetTable> {
    let (rows, writer) = (case.count(ROWS.name), case.name(WRITER.name));
    let name = format!("tpch-{table:?}-{writer}-{codec}-{rows}");
    let generate = || write(table, rows, writer == "duckdb", codec).map_err(|error| InputError(error.to_string()));
    Ok(ParquetFile::over(context.cached(&name, generate)?, &name)?.into())
}
