//! `lanebench inspect`

use crate::report::table::Table;
use lanebench_experiments::parquet_io::{Description, ParquetTable, describe};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The Parquet files or folders of one table
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

fn row(found: Description) -> Vec<String> {
    let share = |rows: usize| {
        if found.sampled == 0 { String::new() } else { format!("{:.1}%", 100.0 * rows as f64 / found.sampled as f64) }
    };
    let runs = |(runs, rows): (usize, usize)| {
        if runs == 0 {
            String::new()
        } else {
            format!("{} of rows, mean {:.0}", share(rows), rows as f64 / runs as f64)
        }
    };
    let bits = found
        .index_bits
        .first()
        .zip(found.index_bits.last())
        .map(|(least, most)| if least == most { least.to_string() } else { format!("{least}-{most}") });
    vec![
        found.column,
        found.physical_type,
        found.logical_type,
        found.codecs.into_iter().collect::<Vec<_>>().join(", "),
        found.bytes.to_string(),
        found.rows.to_string(),
        share(found.nulls),
        found.encodings.into_iter().collect::<Vec<_>>().join(", "),
        bits.unwrap_or_default(),
        runs(found.repeated),
        runs(found.literal),
        found.fix,
        found.problem.or(found.sample).unwrap_or_default(),
    ]
}

pub(crate) fn execute(arguments: &Arguments) -> anyhow::Result<()> {
    let columns = describe(&ParquetTable::open_whole(&arguments.paths)?)?;
    let header = [
        "Column",
        "Type",
        "Logical type",
        "Codec",
        "Bytes",
        "Rows",
        "NULLs",
        "Encodings",
        "Index bits",
        "Repeated level runs",
        "Literal level runs",
        "IMPALA-15427 applies",
        "Note",
    ];
    Ok(super::print(Table::new(&arguments.paths[0].display().to_string(), header, columns.into_iter().map(row)))?)
}
