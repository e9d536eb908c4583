//! Everything that follows from a record: tables, charts and the files that hold them.

pub(crate) mod charts;
mod csv;
pub(crate) mod page;
pub(crate) mod table;

use crate::record::Record;
use crate::store::{self, write_file};
use anyhow::Result;
use minijinja::{Environment, context, value::Serde};
use page::Page;
use std::path::Path;

/// Writes all but the record into an experiment's folder.
pub(crate) fn write_files(record: &Record, folder: &Path) -> Result<()> {
    let page = Page::new(record);
    write_file(&folder.join("summary.csv"), &csv::summary(record)?)?;
    write_file(&folder.join("report.md"), &page.to_markdown())?;
    write_file(&folder.join("report.jira"), &page.to_jira())?;
    page.charts.iter().try_for_each(|chart| write_file(&folder.join(format!("{}.svg", chart.name)), &chart.svg))
}

/// Writes the page of every result in `out`. Runs that end together take turns.
pub(crate) fn write_index(out: &Path) -> Result<()> {
    let lock = store::lock_file(out, "index.html")?;
    lock.lock()?;
    let mut pages = Vec::new();
    for folder in store::experiment_folders(out)? {
        match store::load(&folder) {
            Ok(record) => pages.extend(record.map(|record| Page {
                folder: folder.file_name().unwrap_or_default().to_string_lossy().into(),
                ..Page::new(&record)
            })),
            Err(error) => crate::tell(&format!("left out of the index: {error:#}")),
        }
    }
    let mut templates = Environment::new();
    templates.add_template("index.html", include_str!("../../templates/index.html"))?;
    write_file(
        &out.join("index.html"),
        &templates.get_template("index.html")?.render(context! { pages => Serde(&pages) })?,
    )
}
