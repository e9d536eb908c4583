//! `lanebench plot`

use super::print;
use crate::record::Record;
use crate::report::chart::words::ChartWords;
use crate::report::chart::{Dataset, table};
use crate::store::{self, write_file};
use crate::text::{count, listed};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Folders that each hold a record.json
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Where the chart goes
    #[arg(short, long, value_name = "FILE.svg", default_value = "plot.svg")]
    output: PathBuf,
    /// Also write the plotted points
    #[arg(long, value_name = "FILE.csv")]
    data: Option<PathBuf>,
    #[command(flatten)]
    words: ChartWords,
}

/// The one record in a folder, or in a results folder, or in the file itself.
fn load(path: &Path) -> Result<Record> {
    let folder = path
        .parent()
        .filter(|_| store::is_record(path))
        .map_or(path, |folder| if folder == "" { ".".as_ref() } else { folder });
    let mut found = store::load_all(folder)?;
    let names: Vec<String> = found.iter().map(|(folder, _)| folder.display().to_string()).collect();
    ensure!(found.len() == 1, "{} holds several experiments; name one of {}", folder.display(), listed(&names));
    Ok(found.swap_remove(0).1)
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    for path in arguments.data.iter().chain([&arguments.output]) {
        ensure!(!store::is_record(path), "{} is a record, and is never written over", path.display());
    }
    ensure!(arguments.data.as_ref() != Some(&arguments.output), "the chart and its data need a file each");
    let records = arguments.folders.iter().map(|folder| load(folder)).collect::<Result<Vec<_>>>()?;
    let names: Vec<String> =
        arguments.folders.iter().map(|folder| folder.display().to_string().trim_end_matches('/').into()).collect();
    let data = Dataset::new(&names.iter().map(String::as_str).zip(&records).collect::<Vec<_>>());
    let drawn = arguments.words.draw(&data)?;
    if let Some(asked) = drawn.figure.size.filter(|&asked| asked != drawn.figure.drawn_size()) {
        let needed = drawn.figure.drawn_size().height;
        crate::tell(&format!(
            "the text would overlap at a height of {}, so the chart is {needed} pixels high",
            asked.height
        ));
    }
    write_file(&arguments.output, &drawn.figure.to_svg())?;
    arguments.data.iter().try_for_each(|path| write_file(path, &table::to_csv(&drawn)?))?;
    Ok(print(format!("Wrote {}, with {}.", arguments.output.display(), count(drawn.points.len(), "point")))?)
}
