//! Arrays from real pages: those of the user's table, or of TPC-DS `store_sales`.

use super::trial::{self, ARROW_BATCH, Input};
use crate::abi::Interface;
use crate::parquet_io::ParquetTable;
use crate::parquet_io::table::Part;
use crate::workloads::columns::synthetic::{BATCH_SIZE, ROWS};
use crate::workloads::columns::table_scan::{self, COLUMN, SAMPLE_BYTES};
use crate::workloads::columns::{StoreSales, UsersTable, store_sales, users_table};
use crate::{Axis, Case, Context, Discovered, Reads, Result, Trial, Variant, Workload};
use lanebench_kernels::column::ValueType;
use lanebench_scan::file::column::Column;

/// It finds its table and columns as the workload that reads them into tuples does.
pub(crate) struct DenseTable<const IS_USERS: bool>;

impl<const IS_USERS: bool> DenseTable<IS_USERS> {
    const SOURCE: &dyn Workload = if IS_USERS { &UsersTable } else { &StoreSales };
}

/// The sampled pages in a file of their own, with values as they are stored; or why there can be none.
fn input(
    table: &ParquetTable,
    column: &Column,
    parts: &[Part],
    case: &Case,
    context: &Context,
) -> std::result::Result<Input, String> {
    let value_type = column.stored_type().map_err(|cause| cause.to_string())?;
    if column.descriptor.max_def_level() > 1 || !column.item_levels.is_empty() {
        return Err("it is in a list or an optional struct".into());
    }
    if matches!(value_type, ValueType::Int96 | ValueType::Fixed(17..)) {
        return Err(format!("the array readers take no {}", column.signature()));
    }
    let sample = table_scan::sample(table, (column, value_type), parts, case, !context.input.is_empty());
    Input::new(value_type, sample.map_err(|cause| cause.to_string())?.pieces).map_err(|error| error.0)
}

impl<const IS_USERS: bool> Workload for DenseTable<IS_USERS> {
    fn name(&self) -> &'static str {
        if IS_USERS { "dense-file" } else { "dense-store-sales" }
    }

    fn item(&self) -> &'static str {
        "value"
    }

    fn axes(&self) -> Vec<Axis> {
        let rows = Self::SOURCE.axes().into_iter().filter(|axis| axis.name == ROWS.name);
        let column = Axis { summary: "the column's path; `all` reads the chosen ones in turn", ..COLUMN };
        [column, BATCH_SIZE, ARROW_BATCH].into_iter().chain(rows).collect()
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Arrays)
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        Self::SOURCE.starter_axes()
    }

    fn reads(&self) -> Reads {
        Self::SOURCE.reads()
    }

    fn discover(&self, axis: &str, context: &Context) -> Result<Discovered> {
        Self::SOURCE.discover(axis, context)
    }

    fn check_input(&self, cases: &[&Case], context: &Context) -> Result<()> {
        Self::SOURCE.check_input(cases, context)
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        4 * SAMPLE_BYTES + 100 * case.count(ROWS.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let table = &if IS_USERS { ParquetTable::open(&context.input)? } else { store_sales::table(case, context)? };
        let (columns, is_whole) =
            if IS_USERS { users_table::columns(table, case, context)? } else { store_sales::columns(table, case) };
        let parts = table.choose(&columns, case.count(ROWS.name), SAMPLE_BYTES);
        if parts.is_empty() {
            return Trial::skip("the file has no rows", visit);
        }
        let mut inputs = Vec::new();
        let mut notes: Vec<_> = table.describe_sample(&parts).into_iter().collect();
        // A peer takes a page's rows from its values too, so none may be cut short.
        let parts: Vec<_> = parts.into_iter().map(Part::in_whole_pages).collect();
        for column in columns {
            match input(table, column, &parts, case, context) {
                Ok(input) => inputs.push(input),
                Err(cause) if is_whole => notes.push(format!("{} is left out: {cause}", column.name)),
                Err(cause) => return Trial::skip(&cause, visit),
            }
        }
        if inputs.is_empty() {
            return Trial::skip("none of the columns is flat and readable", visit);
        }
        trial::visit(&inputs, notes, case, context, visit);
        Ok(())
    }
}
