//! Whole readers on TPC-DS `store_sales`.

use super::scan;
use super::table_scan::{self, ALL, COLUMN, ORDER, SCAN_SPEEDUP};
use crate::abi::Interface;
use crate::parquet_io::{ParquetFile, ParquetTable};
use crate::workloads::columns::synthetic::{BATCH_SIZE, ROWS, TUPLE_WIDTH};
use crate::workloads::tpcds::{STORE_SALES_COLUMNS, STORE_SALES_ROWS, store_sales_file};
use crate::workloads::written;
use crate::{Axis, Case, Context, Discovered, InputError, Result, Trial, Variant, Workload};
use lanebench_scan::file::column::Column;
use parquet::basic::Compression;

pub(crate) struct StoreSales;

pub(crate) fn table(case: &Case, context: &Context) -> Result<ParquetTable> {
    let rows = case.count(ROWS.name);
    let generate = || store_sales_file(rows, Compression::SNAPPY).map_err(|error| InputError(error.to_string()));
    Ok(ParquetFile::over(context.cached(&format!("store_sales-{rows}"), generate)?, "store_sales")?.into())
}

pub(crate) const WRITER: Axis = Axis::choice(
    "writer",
    &["impala", "pyarrow", "polars", "duckdb"],
    "who writes the file; `impala` is a copy of its layout",
);

/// The table in a file by the case's writer, unless that is not installed.
pub(crate) fn written(codec: &str, case: &Case, context: &Context) -> Result<Option<ParquetTable>> {
    let rows = case.count(ROWS.name);
    written::table((&format!("store_sales-{rows}"), codec), &|codec| store_sales_file(rows, codec), case, context)
}

/// The case's columns, and whether it asks for them all.
pub(crate) fn columns<'t>(table: &'t ParquetTable, case: &Case) -> (Vec<&'t Column>, bool) {
    let name = case.name(COLUMN.name);
    (table.columns().iter().filter(|column| name == ALL || column.name == name).collect(), name == ALL)
}

impl Workload for StoreSales {
    fn name(&self) -> &'static str {
        "store-sales"
    }

    fn axes(&self) -> Vec<Axis> {
        let rows = Axis::count(ROWS.name, (1, STORE_SALES_ROWS as u64), "2880404", "the first rows of scale factor 1")
            .sizing();
        vec![
            Axis { summary: "the column; `all` reads the 23 into one tuple", ..COLUMN },
            TUPLE_WIDTH,
            BATCH_SIZE,
            rows,
            ORDER,
        ]
    }

    fn variants(&self) -> Vec<Variant> {
        scan::variants()
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Tuples)
    }

    fn metrics(&self) -> Vec<&str> {
        vec![SCAN_SPEEDUP]
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["column = [\"ss_customer_sk\", \"ss_quantity\"]", "rows = \"1M\""]
    }

    fn discover(&self, _axis: &str, _context: &Context) -> Result<Discovered> {
        let nullable = STORE_SALES_COLUMNS.iter().filter(|(_, declaration)| declaration.starts_with("optional"));
        let swept: Vec<String> = nullable.map(|(name, _)| *name).chain([ALL]).map(String::from).collect();
        let mut names = swept.clone();
        names.rotate_right(1);
        Ok(Discovered { names, swept, note: None })
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        (300 << 20)
            + 500 * case.count(ROWS.name)
            + 4 * case.count(BATCH_SIZE.name) * case.count(TUPLE_WIDTH.name).max(128)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let table = &table(case, context)?;
        let (columns, is_whole) = columns(table, case);
        table_scan::visit_scan(table, (&columns, is_whole), case, context, visit)
    }
}
