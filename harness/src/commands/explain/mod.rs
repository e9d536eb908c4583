//! `lanebench explain`

mod kernels;
pub(super) mod project;

use super::Exit;
use super::selection::Selection;
use crate::record::explanation::Explanation;
use crate::report::terminal::wrap;
use anyhow::{Result, ensure};
use regex_lite::Regex;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Of a diff's results: explain the benchmarks whose names match, whether or not they moved
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    filter: Option<Regex>,
    /// Of kernels: the results folder, in which they go to NAME-explain
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: std::path::PathBuf,
}

/// For the terminal.
fn told(explanation: &Explanation, names: [&str; 2]) -> String {
    let summary = wrap(&explanation.summary()[0], "  ").join("\n");
    format!("{summary}\n\n{}\n{}", explanation.table(names), explanation.listing(names))
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    if let Some(folder) = arguments.selection.folder() {
        return project::execute(folder, arguments.filter.as_ref()).map(|()| Exit::Done);
    }
    ensure!(arguments.filter.is_none(), "--filter needs the results of a diff, as in: lanebench explain results/");
    kernels::execute(&arguments.selection, &arguments.out)
}
