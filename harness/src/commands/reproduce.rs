//! `lanebench reproduce`

use super::{IsaLimit, Outcome, print, run};
use crate::analysis::claims::{self, Judgement};
use crate::analysis::{SPEEDUP, TIME};
use crate::note::Note;
use crate::record::Record;
use crate::report::table::Table;
use crate::sweep::{Settings, Sweep, pin_thread};
use anyhow::{Result, ensure};
use lanebench_experiments::{Choices, Claim, Context, Plan};
use std::path::PathBuf;

/// How far a figure may move and still hold.
const TOLERANCE: f64 = 0.15;

/// The most cells of each experiment under `--quick`.
const QUICK_CELLS: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A finding
    #[arg(value_name = "NOTE.md")]
    note: PathBuf,
    /// Rerun a few cells, and compare with the record's figures for those cells
    #[arg(long)]
    quick: bool,
    /// The file, if the finding was made on one
    #[arg(long, value_name = "FILE.parquet")]
    input: Option<PathBuf>,
    #[command(flatten)]
    limit: IsaLimit,
    /// Where the new results go
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
}

fn result(claim: &Claim, recorded: &Judgement, here: &Judgement) -> &'static str {
    let is_near = here.mean.low <= recorded.mean.high * (1.0 + TOLERANCE)
        && here.mean.high >= recorded.mean.low / (1.0 + TOLERANCE);
    // Near is not enough if a gain became a loss.
    let sides = [recorded, here].map(|found| (found.mean.low > 1.0 + TOLERANCE / 3.0, found.mean.high < 1.0));
    let flips = claim.measure == SPEEDUP && (sides[0].0 && sides[1].1 || sides[0].1 && sides[1].0);
    match claim.measure == TIME && claim.over.is_empty() {
        true => "a time: not judged",
        false if is_near && !flips => "holds",
        false => "does not hold",
    }
}

fn comparison(recorded: &Record, here: &Record, mut figures: Vec<Claim>) -> Table {
    let mut recorded = recorded.clone();
    recorded.cells.retain(|cell| {
        here.cells.iter().any(|rerun| cell.axes.0.iter().all(|(axis, value)| rerun.axes.0.get(axis) == Some(value)))
    });
    let overall = |variant: usize| Claim {
        text: "all cells".into(),
        variant: recorded.variants[variant].name.clone(),
        measure: SPEEDUP.into(),
        ..Claim::default()
    };
    figures.extend(recorded.competitors().into_iter().skip(1).map(overall));
    let row = |claim: &Claim| {
        let (then, now) = (claims::judge(&recorded, claim), claims::judge(here, claim));
        let show = |found: &Option<Judgement>| {
            found.as_ref().map(|found| claims::show(claim, found.mean.value)).unwrap_or_default()
        };
        let result =
            then.as_ref().zip(now.as_ref()).map_or("not measured here", |(then, now)| result(claim, then, now));
        vec![
            claim.variant.clone(),
            if claim.text.is_empty() { "all cells".into() } else { claim.text.clone() },
            show(&then),
            show(&now),
            result.into(),
        ]
    };
    let title = format!(
        "{}: {} of {} cells; a figure holds within {}%",
        here.name(),
        here.cells.len(),
        recorded.total_cells,
        TOLERANCE * 100.0
    );
    Table::new(&title, ["Variant", "Figure", "Recorded", "Here", "Result"], figures.iter().map(row))
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Outcome> {
    let (note, cores) = (Note::load(&arguments.note)?, pin_thread());
    ensure!(!note.records.is_empty(), "{} is not a finding: it names no record", arguments.note.display());
    let (mut sweeps, mut figures) = (Vec::new(), Vec::new());
    for (folder, record) in &note.records {
        let context = Context { seed: record.seed, input: arguments.input.clone(), cores: cores.clone() };
        let mut plan = Plan::new(record.definition.clone(), &Choices::default(), &context)?;
        if arguments.quick {
            plan.keep_cheap_cells(QUICK_CELLS);
        }
        let command = format!(
            "lanebench reproduce {}{}",
            run::file_name(&arguments.note),
            if arguments.quick { " --quick" } else { "" }
        );
        let input =
            arguments.input.as_deref().filter(|_| plan.workload.needs_input()).map(run::identify).transpose()?;
        let settings = Settings {
            context,
            quick: arguments.quick || record.quick,
            max_isa: arguments.limit.max_isa,
            threshold: record.threshold,
            shard: None,
        };
        sweeps.push(Sweep::new(plan, settings, command, input)?);
        figures.push(note.figures(folder)?);
    }
    let reruns = run::run_all(&sweeps, &arguments.out, false)?;
    for ((recorded, here), figures) in note.records.values().zip(&reruns).zip(figures) {
        // As in `run`: a closed pipe must not hide a wrong result.
        let _ = print(comparison(recorded, here, figures));
    }
    Ok(run::outcome(&reruns, false))
}
