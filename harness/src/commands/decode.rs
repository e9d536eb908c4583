//! `lanebench decode`

use super::IsaLimit;
use lanebench_experiments::parquet_io::{ParquetTable, print_column};
use lanebench_experiments::print_where;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The Parquet files or folders of one table
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The column; a struct's child is `outer.inner`, and a list's `tags.list.element`
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    column: String,
    /// Print only the rows that pass this WHERE clause, through the filtered reader
    #[arg(long = "where", value_name = "PREDICATE", allow_hyphen_values = true)]
    predicate: Option<String>,
    /// The reader [default: the best that this CPU has]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    #[command(flatten)]
    limit: IsaLimit,
}

pub(crate) fn execute(arguments: &Arguments) -> anyhow::Result<()> {
    let table = ParquetTable::open_whole(&arguments.paths)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    let (column, variant, max_isa) = (&arguments.column[..], arguments.variant.as_deref(), arguments.limit.max_isa);
    match &arguments.predicate {
        Some(predicate) => print_where(&table, (column, predicate), variant, max_isa, &mut out)?,
        None => print_column(&table, column, variant, max_isa, &mut out)?,
    }
    Ok(out.flush()?)
}
