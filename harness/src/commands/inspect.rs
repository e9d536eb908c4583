//! `lanebench inspect`

use crate::report::table::Table;
use lanebench_experiments::columns::{Description, ParquetFile, describe};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A Parquet file
    file: PathBuf,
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
    let sample = (found.sampled < found.rows).then(|| format!("from the first {} rows", found.sampled));
    vec![
        found.column,
        found.physical_type,
        found.rows.to_string(),
        share(found.nulls),
        Vec::from_iter(found.encodings).join(", "),
        bits.unwrap_or_default(),
        runs(found.repeated),
        runs(found.literal),
        found.problem.or(sample).unwrap_or_default(),
    ]
}

pub(crate) fn execute(arguments: &Arguments) -> anyhow::Result<()> {
    let file = ParquetFile::open(&arguments.file)?;
    let header = [
        "Column",
        "Type",
        "Rows",
        "NULLs",
        "Encodings",
        "Index bits",
        "Repeated level runs",
        "Literal level runs",
        "Note",
    ];
    Ok(super::print(Table::new(&arguments.file.display().to_string(), header, describe(&file).map(row)))?)
}
