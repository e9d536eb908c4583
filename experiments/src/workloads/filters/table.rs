//! Filtered scans of real pages: those of TPC-DS `store_sales`, or of the user's table.

use super::sample::{MOST_COLUMNS, TableQuery};
use super::trial::{self, KEPT, OUTPUT};
use crate::abi::Interface;
use crate::parquet_io::ParquetTable;
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::{BATCH_SIZE, ROWS};
use crate::workloads::columns::table_scan::SAMPLE_BYTES;
use crate::workloads::columns::{StoreSales, store_sales};
use crate::{Axis, Case, Context, InputError, Reads, Result, Trial, Variant, Workload};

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
    fn name(&self) -> &'static str {
        "filtered-store-sales"
    }

    fn axes(&self) -> Vec<Axis> {
        let rows = StoreSales.axes().into_iter().filter(|axis| axis.name == ROWS.name);
        [QUERY, OUTPUT, BATCH_SIZE, ARROW_BATCH].into_iter().chain(rows).collect()
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Scan)
    }

    fn metrics(&self) -> Vec<&str> {
        vec![KEPT]
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        (300 << 20) + 500 * case.count(ROWS.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (select, predicate) = case.pick(&QUERY, &QUERIES);
        let table = &store_sales::table(case, context)?;
        TableQuery { table, select, predicate, keeps_codec: false, must_check: false }.visit(case, context, visit)
    }
}

pub(crate) struct FilteredUsersTable;

fn users_query<'a>(table: &'a ParquetTable, case: &'a Case, must_check: bool) -> Result<TableQuery<'a>> {
    let (select, predicate) = (case.name(SELECT.name), case.name(PREDICATE.name));
    if predicate.is_empty() {
        return Err(InputError("give a WHERE clause, as in: --set 'predicate=price between 10 and 20'".into()));
    }
    Ok(TableQuery { table, select, predicate, keeps_codec: case.name(CODEC.name) == "stored", must_check })
}

impl Workload for FilteredUsersTable {
    fn name(&self) -> &'static str {
        "filtered-file"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![PREDICATE, SELECT, CODEC, OUTPUT, BATCH_SIZE, ARROW_BATCH, ROWS]
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Scan)
    }

    fn metrics(&self) -> Vec<&str> {
        vec![KEPT]
    }

    fn reads(&self) -> Reads {
        Reads::Table
    }

    fn check_input(&self, cases: &[&Case], context: &Context) -> Result<()> {
        let table = &ParquetTable::open(&context.input)?;
        cases.iter().try_for_each(|case| users_query(table, case, false)?.input(case).map(drop))
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        4 * SAMPLE_BYTES + 40 * MOST_COLUMNS * case.count(ROWS.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        users_query(&ParquetTable::open(&context.input)?, case, context.pass == 0)?.visit(case, context, visit)
    }
}
