//! `lanebench decode`

use super::IsaLimit;
use lanebench_experiments::columns::{ParquetFile, print_column};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A Parquet file
    file: PathBuf,
    /// The column; a struct's child is `outer.inner`
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    column: String,
    /// The reader [default: the best that this CPU has]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    #[command(flatten)]
    limit: IsaLimit,
}

pub(crate) fn execute(arguments: &Arguments) -> anyhow::Result<()> {
    let (file, mut out) = (ParquetFile::open(&arguments.file)?, BufWriter::new(std::io::stdout().lock()));
    print_column(&file, &arguments.column, arguments.variant.as_deref(), arguments.limit.max_isa, &mut out)?;
    Ok(out.flush()?)
}
