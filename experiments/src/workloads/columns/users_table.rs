//! Whole readers on the user's table.

use super::scan;
use super::table_scan::{self, ALL, COLUMN, ORDER, SAMPLE_BYTES, SCAN_SPEEDUP};
use crate::abi::Interface;
use crate::parquet_io::ParquetTable;
use crate::parquet_io::table::spread;
use crate::workloads::columns::synthetic::{BATCH_SIZE, ROWS, TUPLE_WIDTH};
use crate::{Axis, Case, Context, Discovered, InputError, Reads, Result, Trial, Variant, Workload};
use lanebench_scan::Unreadable;
use lanebench_scan::file::column::Column;

/// Of a wider table, an even sample of this many columns is swept.
const MOST_COLUMNS: usize = 40;

pub(crate) struct UsersTable;

/// The value of `column` for the whole tuple. A real column of the usual name keeps it.
fn whole_name(table: &ParquetTable) -> &'static str {
    if table.columns().iter().any(|column| column.name == ALL) { "all-columns" } else { ALL }
}

/// The case's columns, and whether it asks for all the chosen ones.
pub(crate) fn columns<'t>(table: &'t ParquetTable, case: &Case, context: &Context) -> Result<(Vec<&'t Column>, bool)> {
    let name = case.name(COLUMN.name);
    let whole = whole_name(table);
    let mut names: Vec<String> = if name == whole {
        context.chosen.iter().filter(|name| *name != whole).cloned().collect()
    } else {
        vec![name.into()]
    };
    if names.is_empty() {
        names = spread(&table.column_names(), MOST_COLUMNS);
    }
    let columns = names.iter().map(|name| Ok(table.find(name)?)).collect::<Result<Vec<_>>>()?;
    Ok((columns, name == whole))
}

impl Workload for UsersTable {
    fn name(&self) -> &'static str {
        "file"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![COLUMN, TUPLE_WIDTH, BATCH_SIZE, ROWS, ORDER]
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

    fn reads(&self) -> Reads {
        Reads::Table
    }

    fn discover(&self, _axis: &str, context: &Context) -> Result<Discovered> {
        let table = ParquetTable::open(&context.input)?;
        let columns = table.column_names();
        let whole = vec![whole_name(&table).to_string()];
        if columns.is_empty() {
            return Err(InputError("the file has no columns".into()));
        }
        let note = (columns.len() > MOST_COLUMNS).then(|| {
            format!(
                "sample: {MOST_COLUMNS} of the {} columns, evenly spread; --set column=A,B chooses others",
                columns.len()
            )
        });
        Ok(Discovered {
            swept: [whole.clone(), spread(&columns, MOST_COLUMNS)].concat(),
            names: [whole, columns].concat(),
            note,
        })
    }

    /// One damaged column is skipped, but with none left there is nothing to run.
    fn check_input(&self, cases: &[&Case], context: &Context) -> Result<()> {
        let table = ParquetTable::open(&context.input)?;
        let mut first_damage = Ok(());
        for case in cases.iter().filter(|case| case.name(COLUMN.name) != whole_name(&table)) {
            let column = table.find(case.name(COLUMN.name))?;
            let parts = table.choose(&[column], case.count(ROWS.name), SAMPLE_BYTES);
            match column
                .scanned_type()
                .and_then(|scanned| table_scan::sample(&table, (column, scanned), &parts, case, true))
            {
                Err(cause @ Unreadable::Damaged(_)) => {
                    first_damage = first_damage.and(Err(InputError(format!(
                        "{}, column `{}`: {cause}",
                        context.input[0].display(),
                        column.name
                    ))))
                }
                _ => return Ok(()),
            }
        }
        first_damage
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        3 * SAMPLE_BYTES
            + 48 * case.count(ROWS.name)
            + 4 * case.count(BATCH_SIZE.name) * case.count(TUPLE_WIDTH.name).max(128)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let table = &ParquetTable::open(&context.input)?;
        let (columns, is_whole) = columns(table, case, context)?;
        table_scan::visit_scan(table, (&columns, is_whole), case, context, visit)
    }
}
