//! Filtered scans of real pages: those of TPC-DS `store_sales`, or of the user's table.

use super::predicate;
use super::trial::{self, Input, KEPT, OUTPUT};
use crate::abi::Interface;
use crate::parquet_io::ParquetTable;
use crate::parquet_io::column::Column;
use crate::parquet_io::table::Part;
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::{BATCH_SIZE, ROWS};
use crate::workloads::columns::table_scan::{self, SAMPLE_BYTES};
use crate::workloads::columns::{StoreSales, store_sales};
use crate::{Axis, Case, Context, InputError, Result, Trial, Variant, Workload};
use lanebench_kernels::column::ValueType;
use lanebench_kernels::filter::Term;
use lanebench_oracle::columns::{self as oracle, Piece};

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
const MOST_COLUMNS: usize = 40;

/// A column's share of the sample, or why a filtered scan cannot take it.
fn sample(table: &ParquetTable, column: &Column, parts: &[Part], case: &Case, must_check: bool) -> Result<Vec<Piece>> {
    let refuse =
        |cause: &dyn std::fmt::Display| InputError(format!("the column `{}` cannot be scanned: {cause}", column.name));
    let value_type = column.stored_type().map_err(|cause| refuse(&cause))?;
    if column.descriptor.max_def_level() > 1 || !column.item_levels.is_empty() {
        return Err(refuse(&"it is in a list or an optional struct"));
    }
    if matches!(value_type, ValueType::Boolean | ValueType::Int96 | ValueType::Fixed(17..)) {
        return Err(refuse(&format!("a filtered scan takes no {}", column.signature())));
    }
    let pieces = table_scan::sample(table, (column, value_type), parts, case, must_check)
        .map_err(|cause| refuse(&cause))?
        .pieces;
    let is_direct = |piece: &Piece| piece.chunk.view().pages.iter().all(oracle::is_direct);
    if value_type == ValueType::String && !pieces.iter().all(is_direct) {
        return Err(refuse(&"a filtered scan takes no strings in DELTA pages"));
    }
    pieces.into_iter().map(|piece| oracle::rewrite_last_page(piece).ok_or_else(|| refuse(&oracle::DAMAGED))).collect()
}

/// The query's input and what a reader should know of it, unless the table has no rows.
fn input(
    table: &ParquetTable,
    select: &str,
    predicate: &str,
    case: &Case,
    must_check: bool,
) -> Result<Option<(Input, Vec<String>)>> {
    let tests = predicate::parse(predicate, table)?;
    let wanted: Vec<&Column> = match select {
        "*" => table.columns().iter().take(MOST_COLUMNS).collect(),
        _ => table.find_several(select)?,
    };
    let all: Vec<&Column> = wanted.iter().copied().chain(tests.iter().map(|(column, _)| *column)).collect();
    let parts = table.choose(&all, case.count(ROWS.name), SAMPLE_BYTES);
    if parts.is_empty() {
        return Ok(None);
    }
    let mut notes: Vec<String> = table.describe_sample(&parts).into_iter().collect();
    let mut columns = indexmap::IndexMap::new();
    for column in wanted {
        match sample(table, column, &parts, case, must_check) {
            Ok(pieces) => _ = columns.insert(&column.name, pieces),
            Err(cause) if select == "*" => notes.push(cause.0),
            Err(cause) => return Err(cause),
        }
    }
    let selected = columns.len();
    let mut terms = Vec::new();
    for (column, test) in tests {
        if !columns.contains_key(&column.name) {
            columns.insert(&column.name, sample(table, column, &parts, case, must_check)?);
        }
        terms.push(Term { column: columns.get_index_of(&column.name).expect("it was added"), test });
    }
    Ok(Some((Input::new(columns.into_values().collect(), selected.max(1), terms)?, notes)))
}

fn visit_input(
    input: Option<(Input, Vec<String>)>,
    case: &Case,
    context: &Context,
    visit: &mut dyn FnMut(Trial<'_>),
) -> Result<()> {
    let Some((input, notes)) = input else { return Trial::skip("the file has no rows", visit) };
    input.visit(notes, case, context, visit);
    Ok(())
}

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
        visit_input(input(&store_sales::table(case, context)?, select, predicate, case, false)?, case, context, visit)
    }
}

pub(crate) struct FilteredUsersTable;

fn users_input(case: &Case, context: &Context, must_check: bool) -> Result<Option<(Input, Vec<String>)>> {
    let table = &ParquetTable::open(&context.input)?;
    if case.name(PREDICATE.name).is_empty() {
        return Err(InputError("give a WHERE clause, as in: --set 'predicate=price between 10 and 20'".into()));
    }
    input(table, case.name(SELECT.name), case.name(PREDICATE.name), case, must_check)
}

impl Workload for FilteredUsersTable {
    fn name(&self) -> &'static str {
        "filtered-file"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![PREDICATE, SELECT, OUTPUT, BATCH_SIZE, ARROW_BATCH, ROWS]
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

    fn needs_input(&self) -> bool {
        true
    }

    fn check_input(&self, cases: &[&Case], context: &Context) -> Result<()> {
        cases.iter().try_for_each(|case| users_input(case, context, false).map(drop))
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        4 * SAMPLE_BYTES + 40 * MOST_COLUMNS * case.count(ROWS.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let must_check = context.pass == 0 || case.name(SELECT.name) == "*";
        visit_input(users_input(case, context, must_check)?, case, context, visit)
    }
}
