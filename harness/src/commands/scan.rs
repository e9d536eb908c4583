//! `lanebench scan`

use anyhow::{Result, ensure};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use lanebench_scan::arrow_array::{RecordBatch, RecordBatchReader};
use lanebench_scan::arrow_schema::ArrowError;
use lanebench_scan::{Batches, Scan};
use std::fmt::Write as _;
use std::io::{BufWriter, IsTerminal, Write};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A line of names, and then a line for each row, with tabs between the values
    Text,
    /// An Arrow IPC stream
    Arrow,
}

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The Parquet files or folders of one table
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The columns; a struct's field is `outer.inner` [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    select: Option<Vec<String>>,
    /// Only the rows that pass this WHERE clause; @FILE reads a long one from a file
    #[arg(long = "where", value_name = "PREDICATE", allow_hyphen_values = true)]
    predicate: Option<String>,
    /// The threads that read row groups [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// What to write
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Skip no row on the word of the files' statistics or Bloom filters
    #[arg(long)]
    no_statistics: bool,
}

/// So that a value can neither end its line nor drive the terminal.
fn push_escaped(line: &mut String, text: &str) {
    let is_special = |letter: char| letter == '\\' || letter.is_control();
    for part in text.split_inclusive(is_special) {
        let special = part.chars().next_back().filter(|&last| is_special(last));
        line.push_str(&part[..part.len() - special.map_or(0, char::len_utf8)]);
        line.extend(special.into_iter().flat_map(char::escape_default));
    }
}

fn write_rows(batch: &RecordBatch, out: &mut impl Write) -> Result<()> {
    let options = FormatOptions::new().with_null("NULL").with_display_error(true);
    let columns = batch.columns().iter().map(|array| ArrayFormatter::try_new(array, &options));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    let (mut lines, mut value) = (String::new(), String::new());
    for row in 0..batch.num_rows() {
        for (number, column) in columns.iter().enumerate() {
            value.clear();
            write!(value, "{}", column.value(row))?;
            push_escaped(&mut lines, &value);
            lines.push(if number + 1 == columns.len() { '\n' } else { '\t' });
        }
    }
    Ok(out.write_all(lines.as_bytes())?)
}

fn write_text(mut batches: Batches, mut out: impl Write) -> Result<()> {
    let mut names = String::new();
    for field in batches.schema().fields() {
        push_escaped(&mut names, field.name());
        names.push('\t');
    }
    writeln!(out, "{}", names.trim_end_matches('\t'))?;
    std::iter::from_fn(|| batches.next_batch()).try_for_each(|batch| write_rows(&batch?, &mut out))?;
    Ok(out.flush()?)
}

fn write_stream(mut batches: Batches, out: impl Write) -> Result<()> {
    // A closed pipe must stay what it is.
    let plain = |error: ArrowError| {
        if let ArrowError::IoError(_, cause) = error { anyhow::Error::from(cause) } else { error.into() }
    };
    let mut stream = arrow_ipc::writer::StreamWriter::try_new(out, &batches.schema()).map_err(plain)?;
    while let Some(batch) = batches.next_batch() {
        // A stream that just ends looks whole to its reader, and one that ends within a message does not.
        let batch = batch.inspect_err(|_| _ = stream.get_mut().write_all(&[0xff, 0xff, 0xff, 0xff, 8, 0, 0, 0]))?;
        stream.write(&batch).map_err(plain)?;
    }
    stream.finish().map_err(plain)?;
    Ok(stream.get_mut().flush()?)
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    let mut scan =
        Scan::new(&arguments.paths).threads(arguments.threads.unwrap_or(0).into()).statistics(!arguments.no_statistics);
    if let Some(columns) = &arguments.select {
        scan = scan.select(columns);
    }
    if let Some(typed) = &arguments.predicate {
        scan = scan
            .filter(typed.strip_prefix('@').map_or(Ok(typed.clone()), |file| crate::store::read_text(file.as_ref()))?);
    }
    let stdout = std::io::stdout();
    ensure!(
        arguments.format == Format::Text || !stdout.is_terminal(),
        "an Arrow stream is binary; send it to a file or a pipe"
    );
    // Rust's own standard output looks for the end of a line in all that it is given.
    let out = BufWriter::new(std::fs::File::from(std::os::fd::AsFd::as_fd(&stdout).try_clone_to_owned()?));
    match arguments.format {
        Format::Text => write_text(scan.open()?, out),
        Format::Arrow => write_stream(scan.open()?, out),
    }
}
