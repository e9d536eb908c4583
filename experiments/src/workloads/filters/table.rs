//! Filtered scans of real pages: those of TPC-DS `store_sales`, or of the user's table.

use super::query::{MOST_COLUMNS, TableQuery};
use super::variants::{OUTPUT, THREADS, filtered_workload};
use crate::parquet_io::ParquetTable;
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::{BATCH_SIZE, ROWS};
use crate::workloads::columns::table_scan::SAMPLE_BYTES;
use crate::workloads::columns::{StoreSales, store_sales};
use crate::workloads::written;
use crate::{Axis, Case, Context, InputError, Reads, Result, Trial, Workload};

const QUERY: Axis = Axis::choice(
    "query",
    &["q9", "q13", "q28", "q44", "q48", "q76", "q98"],
    "the TPC-DS query whose scan of store_sales it is",
);

/// For each, the columns that it needs, and its terms on `store_sales`. Of an OR they are the first branch, and for
/// q98 the range of dates that its join gives.
const QUERIES: [(&str, &str); 7] = [
    ("ss_ext_discount_amt+ss_net_paid", "ss_quantity between 1 and 20"),
    (
        "ss_quantity+ss_ext_sales_price+ss_ext_wholesale_cost+ss_sold_date_sk+ss_store_sk+ss_cdemo_sk+ss_hdemo_sk+ss_addr_sk",
        "ss_net_profit between 100 and 200 and ss_sales_price between 100 and 150",
    ),
    ("ss_list_price", "ss_quantity between 0 and 5 and ss_list_price between 8 and 18"),
    ("ss_item_sk+ss_net_profit", "ss_store_sk = 4"),
    (
        "ss_quantity+ss_sold_date_sk+ss_store_sk+ss_cdemo_sk+ss_addr_sk",
        "ss_sales_price between 100 and 150 and ss_net_profit between 0 and 2000",
    ),
    ("ss_sold_date_sk+ss_item_sk+ss_ext_sales_price", "ss_store_sk is null"),
    ("ss_item_sk+ss_ext_sales_price", "ss_sold_date_sk between 2451232 and 2451262"),
];

const PREDICATE: Axis =
    Axis::text("predicate", "", "a WHERE clause, such as: price between 10 and 20 and state in ('CA', 'NY')");
const SELECT: Axis =
    Axis::text("select", "*", "the columns to read, with + between them; * is the first 40 that can be");
const CODEC: Axis =
    Axis::choice("codec", &["stored", "none"], "stored times the pages as they are, and none decompresses them first");

pub(crate) struct FilteredStoreSales;

impl Workload for FilteredStoreSales {
    filtered_workload!("filtered-store-sales");

    fn axes(&self) -> Vec<Axis> {
        let rows = StoreSales.axes().into_iter().filter(|axis| axis.name == ROWS.name);
        [QUERY, written::CODEC, store_sales::WRITER, THREADS, OUTPUT, BATCH_SIZE, ARROW_BATCH]
            .into_iter()
            .chain(rows)
            .collect()
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        (300 << 20) + 500 * case.count(ROWS.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (select, predicate) = case.pick(&QUERY, &QUERIES);
        let Some(table) = &store_sales::written(case.name(written::CODEC.name), case, context)? else {
            return Trial::skip(written::NO_WRITER, visit);
        };
        TableQuery { table, select, predicate: Some(predicate), keeps_codec: true }.visit(case, context, visit)
    }
}

pub(crate) struct FilteredUsersTable;

fn users_query<'a>(table: &'a ParquetTable, case: &'a Case) -> Result<TableQuery<'a>> {
    let (select, predicate) = (case.name(SELECT.name), case.name(PREDICATE.name));
    if predicate.is_empty() {
        return Err(InputError("give a WHERE clause, as in: --set 'predicate=price between 10 and 20'".into()));
    }
    let predicate = Some(predicate).filter(|text| !text.eq_ignore_ascii_case("true"));
    Ok(TableQuery { table, select, predicate, keeps_codec: case.name(CODEC.name) == "stored" })
}

impl Workload for FilteredUsersTable {
    filtered_workload!("filtered-file");

    fn axes(&self) -> Vec<Axis> {
        vec![PREDICATE, SELECT, CODEC, THREADS, OUTPUT, BATCH_SIZE, ARROW_BATCH, ROWS]
    }

    fn reads(&self) -> Reads {
        Reads::Table
    }

    fn check_input(&self, cases: &[&Case], context: &Context) -> Result<()> {
        let table = &ParquetTable::open(&context.input)?;
        cases.iter().try_for_each(|case| users_query(table, case)?.bind().map(drop))
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        4 * SAMPLE_BYTES + (40 * MOST_COLUMNS * case.count(ROWS.name)).min(16 * SAMPLE_BYTES)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        users_query(&ParquetTable::open(&context.input)?, case)?.visit(case, context, visit)
    }
}
