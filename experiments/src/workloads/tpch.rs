//! TPC-H's tables at scale factor 1, generated in process by `tpchgen`.

use super::written;
use crate::parquet_io::ParquetTable;
use crate::{Axis, Case, Context, Result};
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use std::sync::Arc;
use tpchgen::generators::{LineItemGenerator, OrderGenerator, PartGenerator};

pub(crate) const WRITER: Axis = Axis::choice(
    "writer",
    &["arrow-rs", "pyarrow", "polars", "duckdb"],
    "the program that writes the file, with its defaults",
);
pub(crate) const ROWS: Axis =
    Axis::count("rows", (1, 6_001_215), "6001215", "the most rows that are taken of a table; by default it is whole")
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

/// Row groups as `tpchgen-cli` sizes those of `lineitem`.
const GROUP_ROWS: usize = 113_231;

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

    /// The generator's text, which all tables share.
    fn lines(self) -> Box<dyn Iterator<Item = String>> {
        match self {
            Self::Lineitem => Box::new(LineItemGenerator::new(1.0, 1, 1).into_iter().map(|row| row.to_string())),
            Self::Orders => Box::new(OrderGenerator::new(1.0, 1, 1).into_iter().map(|row| row.to_string())),
            Self::Part => Box::new(PartGenerator::new(1.0, 1, 1).into_iter().map(|row| row.to_string())),
        }
    }
}

fn parse(field: &str, kind: &str) -> Option<i64> {
    let number = |digits: &str| digits.parse::<i64>().ok();
    Some(match (kind, field.split_once('.')) {
        (DATE, _) => {
            let [year, month, day] = [0..4, 5..7, 8..10].map(|place| field.get(place).and_then(number));
            chrono::NaiveDate::from_ymd_opt(year? as i32, month? as u32, day? as u32)?.to_epoch_days().into()
        }
        (MONEY, Some((whole, cents))) => 100 * number(whole)? + number(cents)?,
        (MONEY, None) => 100 * number(field)?,
        _ => number(field)?,
    })
}

/// With the `parquet` crate's defaults: pages of 20,000 rows, a dictionary of up to 1 MiB for every column, and a page
/// index.
fn write(table: Table, rows: usize, codec: Compression) -> parquet::errors::Result<Vec<u8>> {
    let declared = table.columns();
    let fields: String = declared.iter().map(|(name, kind)| format!("required {};", kind.replace('@', name))).collect();
    let schema = parquet::schema::parser::parse_message_type(&format!("message tpch {{ {fields} }}"))?;
    let properties = WriterProperties::builder().set_compression(codec).build();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
    let mut lines = table.lines().take(rows).peekable();
    while lines.peek().is_some() {
        let lines: Vec<String> = lines.by_ref().take(GROUP_ROWS).collect();
        let mut fields: Vec<_> = lines.iter().map(|line| line.split('|')).collect();
        let mut group = file.next_row_group()?;
        for (_, kind) in &declared {
            let texts = fields.iter_mut().filter_map(Iterator::next);
            let number = |field| parse(field, kind).expect("the generator writes numbers and dates");
            let mut writer = group.next_column()?.expect("the schema has these columns");
            match writer.untyped() {
                ColumnWriter::Int32ColumnWriter(writer) => {
                    writer.write_batch(&Vec::from_iter(texts.map(|field| number(field) as i32)), None, None)
                }
                ColumnWriter::Int64ColumnWriter(writer) => {
                    writer.write_batch(&Vec::from_iter(texts.map(number)), None, None)
                }
                ColumnWriter::ByteArrayColumnWriter(writer) => {
                    writer.write_batch(&Vec::from_iter(texts.map(ByteArray::from)), None, None)
                }
                _ => unreachable!("the schema has only integers and strings"),
            }?;
            writer.close()?;
        }
        group.close()?;
    }
    file.into_inner()
}

/// The generator keeps 300 MiB of text, from which it cuts its comments. A writer may hold the whole table.
pub(crate) fn memory(case: &Case) -> usize {
    (400 << 20) + 500 * case.count(ROWS.name)
}

/// The table in a file by the case's writer, unless that is not installed.
pub(crate) fn parquet(table: Table, codec: &str, case: &Case, context: &Context) -> Result<Option<ParquetTable>> {
    let rows = case.count(ROWS.name);
    written::table(
        (&format!("{table:?}-{rows}").to_lowercase(), codec),
        &|codec| write(table, rows, codec),
        case,
        context,
    )
}
