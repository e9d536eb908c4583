//! The flags that say how to judge, which `run` and `diff` share, and how those two end.

use super::outcome::{Outcome, Remark, tell_gate, tell_wrong};
use super::{print_result, session};
use crate::judge::decision::decide;
use crate::judge::rule::Ruling;
use crate::measure::Source;
use crate::plan::Settings;
use crate::record::{DEFAULT_THRESHOLD, DEFAULT_TOLERANCE, FRACTIONS, Record};
use crate::report::terminal;
use anyhow::{Context as _, Result};
use lanebench_experiments::{Axis, Setting};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Judging {
    /// Where results go; an earlier one is moved aside
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Go on from what an interrupted run measured
    #[arg(long)]
    resume: bool,
    /// Exit 1 for a ruling of trade-off or do-not-merge, and 3 for cannot-tell
    #[arg(long)]
    pub(super) gate: bool,
    /// The least change that counts in a mean
    #[arg(long, value_name = "FRACTION", default_value_t = DEFAULT_THRESHOLD, value_parser = parse_fraction)]
    threshold: f64,
    /// The least change that counts in one case among many
    #[arg(long, value_name = "FRACTION", default_value_t = DEFAULT_TOLERANCE, value_parser = parse_fraction)]
    tolerance: f64,
    /// Print every table
    #[arg(long, short)]
    verbose: bool,
}

fn parse_fraction(text: &str) -> Result<f64> {
    Axis::real("it", FRACTIONS, "", "").parse(&Setting::Name(text.into()), &[])?.number().context("not a number")
}

impl Judging {
    pub(super) fn apply(&self, settings: Settings) -> Settings {
        Settings { threshold: self.threshold, tolerance: self.tolerance, ..settings }
    }

    /// Measures, decides and tells. Each source may come with the command that repeats it.
    pub(super) fn run(&self, sources: &[(&dyn Source, Option<&str>)]) -> Result<Outcome> {
        let records =
            session::run_into(&self.out, &sources.iter().map(|(source, _)| *source).collect::<Vec<_>>(), self.resume)?;
        let records: Vec<&Record> = records.iter().collect();
        let printed = print_result(terminal::summary(&records, &self.out, self.verbose));
        let wrong =
            records.iter().zip(sources).map(|(record, (_, command))| tell_wrong(record, *command, &self.out)).max();
        let remark = |decision: &crate::judge::decision::Decision<'_>| Remark {
            outcome: match decision.ruling {
                Ruling::Merge | Ruling::NoChange => Outcome::Done,
                Ruling::CannotTell => Outcome::Undecided,
                Ruling::TradeOff | Ruling::DoNotMerge => Outcome::Failed,
            },
            text: decision.headline(),
        };
        let mut remarks: Vec<Remark> = decide(&records).iter().map(remark).collect();
        if wrong == Some(Outcome::Failed) {
            remarks.push(Remark { outcome: Outcome::Failed, text: "a variant is wrong".into() });
        } else if remarks.is_empty() {
            remarks.push(Remark {
                outcome: Outcome::Undecided,
                text: "no chosen candidate was timed beside the baseline".into(),
            });
        }
        if self.gate { tell_gate(&remarks) } else { wrong.unwrap_or(Outcome::Done) }.unless(printed)
    }
}
