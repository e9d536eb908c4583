//! `lanebench check`

use super::{Exit, print_result, run};
use crate::measure::Sweep;
use crate::process::scratch::Scratch;
use crate::record::{CONTROL, DOES_NOT_COMPILE};
use crate::report::terminal::wrap;
use crate::report::{describe_check, wrong_file, wrong_input};
use crate::store::write_file;
use crate::text::{count, label};
use anyhow::{Context, Result};
use lanebench_experiments::Refusal;
use std::path::Path;

/// Whether a variant is right, and the sentences that say so.
type Outcome = (Exit, String);

/// The user's kernels, which planning has put through their contract.
fn of_kernels(sweep: &Sweep<'_>, out: &Path) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for (place, variant) in sweep.header.variants.iter().enumerate().filter(|(_, variant)| variant.kernel.is_some()) {
        let name = &variant.name;
        outcomes.push(match (sweep.refusal(place), &variant.contract) {
            (Some(Refusal::Wrong(reason)), _) => {
                let saved = out.join(wrong_file(variant).context("a kernel that fails a check has an input")?);
                std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
                write_file(&saved, &wrong_input(&sweep.header, variant))?;
                (Exit::Failed, format!("{name} is wrong. It fails {reason}. That input is in {}.", saved.display()))
            }
            (Some(Refusal::Skipped(reason)), _) if reason == DOES_NOT_COMPILE => {
                (Exit::Done, format!("{name} does not compile."))
            }
            (Some(Refusal::Skipped(reason)), _) => (Exit::Undecided, format!("{name} was not checked: {reason}.")),
            (None, Some(contract)) if contract.passed > 0 => {
                (Exit::Done, format!("{name} is right. {}", describe_check(contract, "")))
            }
            (None, _) => (Exit::Undecided, format!("{name} was not checked: it declines every test input.")),
        });
    }
    Ok(outcomes)
}

/// Built-in variants have no contract to pass here, so each runs once on every case.
fn of_built_in(sweep: &Sweep<'_>) -> Result<Vec<Outcome>> {
    let cases = sweep.cases().map(|case| sweep.check(case)).collect::<Result<Vec<_>>>()?;
    let outcome = |variant: usize| {
        let name = &sweep.header.variants[variant].name;
        let wrong = cases.iter().find(|case| case.results[variant].is_wrong());
        let reason = |case: &crate::record::CaseRecord| case.results[variant].reason().unwrap_or_default().to_string();
        match (wrong, cases.iter().filter(|case| case.is_timed(variant)).count()) {
            (Some(case), _) => {
                let place = label(&sweep.header.definition.words, &case.axes, case.axes.0.keys());
                (Exit::Failed, format!("{name} is wrong at {place}: {}.", reason(case)))
            }
            (None, 0) => {
                (Exit::Done, format!("{name} was not checked: {}.", cases.first().map(reason).unwrap_or_default()))
            }
            (None, right) => (Exit::Done, format!("{name} is right in {}.", count(right, "case"))),
        }
    };
    Ok(sweep.header.competitors().into_iter().filter(|&variant| variant != CONTROL).map(outcome).collect())
}

pub(crate) fn execute(arguments: &run::Arguments) -> Result<Exit> {
    let scratch = Scratch::new()?;
    let selected = arguments.select(&scratch)?;
    let mut lines = Vec::new();
    let mut exit = Exit::Done;
    for sweep in selected.iter().map(|selected| &selected.sweep) {
        let has_kernels = !sweep.header.definition.kernels.is_empty();
        let outcomes = if has_kernels { of_kernels(sweep, &arguments.judging.out)? } else { of_built_in(sweep)? };
        for (outcome, text) in outcomes {
            exit = exit.max(outcome);
            lines.extend(wrap(&format!("{}: {text}", sweep.header.name()), ""));
        }
    }
    exit.unless(print_result(lines.join("\n")))
}
