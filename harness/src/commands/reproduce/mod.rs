//! `lanebench reproduce`

mod account;
mod rerun;

use super::exit::tell_wrong;
use super::selection::parse_seconds;
use super::session::run_into;
use super::{Exit, IsaLimit, PeerFlags, print_result};
use crate::judge::sampling;
use crate::measure::SampleSource;
use crate::measure::Sweep;
use crate::note::Note;
use crate::process::scratch::Scratch;
use crate::record::Record;
use crate::report::warnings;
use crate::store;
use crate::text::{count, file_name};
use account::{Account, Outcome};
use anyhow::{Result, ensure};
use rerun::Rerun;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How the record of a rerun says that it is one.
const COMMAND: &str = "lanebench reproduce";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A finding
    #[arg(value_name = "NOTE.md")]
    note: PathBuf,
    /// Rerun a few cases of each figure, and compare with the record's figure for those
    #[arg(long)]
    quick: bool,
    /// Stop sampling after this long, not counting builds, and account for what there is
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<f64>,
    /// Only say what would be rerun, and what would be left out
    #[arg(long)]
    dry_run: bool,
    /// The table, if the finding was made on one
    #[arg(long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// The build side, if the finding was made on a join of two
    #[arg(long, value_name = "PATH", num_args = 1..)]
    build: Vec<PathBuf>,
    #[command(flatten)]
    limit: IsaLimit,
    /// Where the new results go; in DIR/reproduced if they would displace another run's
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Exit 1 if a figure differs, and 3 if one cannot be told or is left out
    #[arg(long)]
    gate: bool,
    #[command(flatten)]
    peers: PeerFlags,
    /// Build and run the kernels that the records name, with their paths starting from DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true, default_missing_value = ".")]
    run_kernels: Option<PathBuf>,
}

/// The first of `out`, `out/reproduced` and so on that holds nothing which a note may cite: only earlier reruns, and
/// none that this note names.
fn free_folder(out: &Path, note: &Note) -> PathBuf {
    let cited: Vec<PathBuf> =
        note.records.keys().filter_map(|folder| note.locate(folder).canonicalize().ok()).collect();
    let is_precious = |folder: &PathBuf| match store::load(folder) {
        Ok(None) => false,
        Ok(Some(record)) => {
            !record.command.starts_with(COMMAND) || folder.canonicalize().is_ok_and(|real| cited.contains(&real))
        }
        Err(_) => true,
    };
    let is_free = |folder: &PathBuf| {
        !is_precious(folder) && !store::experiment_folders(folder).unwrap_or_default().iter().any(is_precious)
    };
    std::iter::successors(Some(out.to_path_buf()), |folder| Some(folder.join("reproduced")))
        .find(is_free)
        .expect("the search has no end")
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    let note = Note::load(&arguments.note)?;
    let figures = note.figures()?;
    ensure!(!figures.is_empty(), "{} is not a finding: it states no figure of a record", arguments.note.display());
    let mut reruns: Vec<Rerun<'_>> = Vec::new();
    for (folder, record) in &note.records {
        let stated = figures.iter().filter(|figure| figure.folder == *folder).collect();
        let taken: Vec<&str> =
            reruns.iter().filter_map(|rerun| Some(&rerun.plan.as_ref()?.0.definition.name[..])).collect();
        reruns.push(Rerun::new(folder, record, stated, arguments, &taken));
    }
    if arguments.dry_run {
        let lines = reruns.iter().flat_map(Rerun::intentions).collect::<Vec<_>>();
        let left_out = reruns.iter().flat_map(|rerun| &rerun.figures).filter(|(_, cause)| cause.is_some()).count();
        let total = format!(
            "Of {}, {} would be rerun and {left_out} left out.",
            count(figures.len(), "figure"),
            figures.len() - left_out
        );
        return Exit::Done.unless(print_result([lines, vec![total]].concat().join("\n")));
    }

    let scratch = Scratch::new()?;
    let command = format!("{COMMAND} {}{}", file_name(&arguments.note), if arguments.quick { " --quick" } else { "" });
    let mut sweeps: Vec<Sweep<'_>> = Vec::new();
    let mut running: Vec<usize> = Vec::new();
    for (place, rerun) in reruns.iter_mut().enumerate() {
        let Some((plan, settings)) = rerun.plan.take() else { continue };
        let mut sweep = Sweep::new(plan, settings, &scratch, command.clone())?;
        sweep.header.definition = sweep.header.definition.clone().presented_as(&rerun.recorded.definition);
        sweeps.push(sweep);
        running.push(place);
    }
    let out = free_folder(&arguments.out, &note);
    let open = |records: &[&Record], place: usize| {
        Account::new(&reruns[running[place]], Some(records[place]), figures.len()).open_cases()
    };
    let next = |records: &[&Record]| sampling::next_for_figures(records, &|place| open(records, place));
    let sources: Vec<&dyn SampleSource> = sweeps.iter().map(|sweep| sweep as &dyn SampleSource).collect();
    let time_limit = arguments.time_limit.map(Duration::from_secs_f64);
    let measured = if sources.is_empty() { Vec::new() } else { run_into(&out, &sources, false, time_limit, &next)? };

    let here = |place: usize| running.iter().position(|&ran| ran == place).map(|ran| &measured[ran]);
    let accounts: Vec<Account<'_>> =
        reruns.iter().enumerate().map(|(place, rerun)| Account::new(rerun, here(place), figures.len())).collect();
    let mut lines = warnings::of_machine(&measured.iter().collect::<Vec<_>>());
    lines
        .extend(accounts.iter().filter(|account| !account.lines.is_empty()).map(|account| account.table().to_string()));
    lines.extend(
        (!measured.is_empty()).then(|| format!("The new results are in {}.", out.join("index.html").display())),
    );
    lines.push(account::totals(&accounts));
    let printed = print_result(lines.join("\n"));
    let causes: indexmap::IndexSet<&str> = accounts
        .iter()
        .flat_map(|account| &account.lines)
        .filter_map(|line| match &line.outcome {
            Outcome::LeftOut(cause) => Some(&cause[..]),
            _ => None,
        })
        .collect();
    ensure!(
        !measured.is_empty(),
        "no figure of {} can be rerun: {}",
        arguments.note.display(),
        Vec::from_iter(causes).join("; ")
    );
    let wrong = measured.iter().map(|record| tell_wrong(record, None, &out)).max().unwrap_or(Exit::Done);
    if arguments.gate { wrong.max(account::brief(&accounts).gate()) } else { wrong }.unless(printed)
}
