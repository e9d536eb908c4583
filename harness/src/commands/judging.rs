//! The flags that say how to judge, which `run` and `diff` share, and how those two end.

use super::exit::{Exit, gate, tell_wrong};
use super::selection::parse_seconds;
use super::{print_result, session};
use crate::judge::decision::decide;
use crate::judge::rule::Ruling;
use crate::measure::SampleSource;
use crate::plan::Settings;
use crate::record::{DEFAULT_THRESHOLD, DEFAULT_TOLERANCE, FRACTIONS, Record};
use crate::report::terminal;
use anyhow::{Context as _, Result};
use lanebench_experiments::{Axis, Setting};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub(crate) struct Judging {
    /// Where results go; an earlier one is moved aside
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub(super) out: PathBuf,
    /// Go on from what an interrupted run measured
    #[arg(long)]
    pub(super) resume: bool,
    /// Exit 1 for a ruling of trade-off or do-not-merge, and 3 for cannot-tell
    #[arg(long)]
    pub(super) gate: bool,
    /// A change in a mean, or in an only case, counts from here; a pass rules out a loss of twice as much
    #[arg(long, value_name = "FRACTION", default_value_t = DEFAULT_THRESHOLD, value_parser = parse_fraction)]
    threshold: f64,
    /// A change in one case among many counts from here; a pass rules out a loss of twice as much, not of this much
    #[arg(long, value_name = "FRACTION", default_value_t = DEFAULT_TOLERANCE, value_parser = parse_fraction)]
    tolerance: f64,
    /// Stop sampling after this long, not counting builds, and rule on what there is; --resume goes on
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<f64>,
    /// Print every table
    #[arg(long, short)]
    verbose: bool,
}

fn parse_fraction(text: &str) -> Result<f64> {
    Axis::real("it", FRACTIONS, "", "").parse(&Setting::Name(text.into()), &[])?.number().context("not a number")
}

impl Judging {
    pub(super) fn time_limit(&self) -> Option<Duration> {
        self.time_limit.map(Duration::from_secs_f64)
    }

    pub(super) fn apply(&self, settings: Settings) -> Settings {
        Settings { threshold: self.threshold, tolerance: self.tolerance, ..settings }
    }

    /// Measures, decides and tells. Each source may come with the command that repeats it.
    pub(super) fn run(
        &self,
        sources: &[(&dyn SampleSource, Option<&str>)],
        time_limit: Option<Duration>,
    ) -> Result<(Exit, Vec<Record>)> {
        let measured = session::run_into(
            &self.out,
            &sources.iter().map(|(source, _)| *source).collect::<Vec<_>>(),
            self.resume,
            time_limit,
            &crate::judge::sampling::next,
        )?;
        let records: Vec<&Record> = measured.iter().collect();
        let printed = print_result(terminal::summary(&records, &self.out, self.verbose));
        let wrong =
            records.iter().zip(sources).map(|(record, (_, command))| tell_wrong(record, *command, &self.out)).max();
        let mut rulings: Vec<_> =
            decide(&records).iter().map(|decision| (decision.ruling, vec![decision.headline()])).collect();
        if wrong == Some(Exit::Failed) && rulings.iter().all(|(ruling, _)| *ruling != Ruling::DoNotMerge) {
            rulings.push((Ruling::DoNotMerge, vec!["a variant is wrong".into()]));
        } else if rulings.is_empty() {
            rulings.push((Ruling::CannotTell, vec!["no chosen candidate was timed beside the baseline".into()]));
        }
        let exit = if self.gate { gate(&rulings) } else { wrong.unwrap_or(Exit::Done) };
        Ok((exit.unless(printed)?, measured))
    }
}
