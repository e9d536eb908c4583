//! `lanebench reproduce`

use super::exit::{Brief, tell_wrong};
use super::session::run_into;
use super::{Exit, IsaLimit, print_result};
use crate::judge::across::{self, Observed};
use crate::judge::claims;
use crate::judge::labels::size_groups;
use crate::judge::verdict::{Verdict, stray};
use crate::judge::{SPEEDUP, TIME};
use crate::measure::Source;
use crate::measure::scratch::Scratch;
use crate::note::Note;
use crate::plan::kernel;
use crate::plan::{Settings, Sweep};
use crate::record::Record;
use crate::report::table::Table;
use crate::report::warnings;
use crate::text::file_name;
use anyhow::{Context as _, Result, ensure};
use lanebench_experiments::{Case, Choices, Claim, Context, Definition, Filter, Plan, Recipe, Role};
use std::collections::HashSet;
use std::path::PathBuf;

/// The most cases of each experiment under `--quick`.
const QUICK_CASES: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A finding
    #[arg(value_name = "NOTE.md")]
    note: PathBuf,
    /// Rerun a few cases, and compare with the record's figures for those
    #[arg(long)]
    quick: bool,
    /// The table, if the finding was made on one
    #[arg(long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// The build side, if the finding was made on a join of two
    #[arg(long, value_name = "PATH", num_args = 1..)]
    build: Vec<PathBuf>,
    #[command(flatten)]
    limit: IsaLimit,
    /// Where the new results go
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Exit 1 if a figure differs, and 3 if one cannot be told or was not measured
    #[arg(long)]
    gate: bool,
    /// Build arrow-rs and Polars if they are not built yet, which takes several minutes once
    #[arg(long)]
    build_peers: bool,
    /// Build and run the kernels that the records name, with their paths starting from DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true, default_missing_value = ".")]
    run_kernels: Option<PathBuf>,
}

fn observe(record: &Record, claim: &Claim) -> Option<Observed> {
    let cases: Vec<_> = record.cases.iter().filter(|case| claim.filter.admits(&case.axes)).collect();
    let figure = claims::judge(record, claim)?.mean;
    // A counted figure is the same however the clock strays.
    Some(Observed { figure, stray: if figure.spread() > 0.0 { stray(&cases) } else { 1.0 } })
}

/// Each variant's mean speedup at each size.
fn overall(record: &Record) -> Vec<Claim> {
    let mut figures = Vec::new();
    for group in size_groups(record, &record.cases.iter().collect::<Vec<_>>()) {
        let sizes = group.cases[0].axes.0.iter().filter(|(axis, _)| record.definition.sizes.contains(axis));
        let filter = Filter(sizes.map(|(axis, value)| (axis.clone(), vec![value.clone()])).collect());
        figures.extend(record.competitors().into_iter().skip(1).map(|variant| Claim {
            text: group.label.clone(),
            variant: record.variants[variant].name.clone(),
            measure: SPEEDUP.into(),
            filter: filter.clone(),
            ..Claim::default()
        }));
    }
    figures
}

/// Sets the figures side by side, over the cases that both records have.
fn comparison(
    folder: &str,
    [recorded, here]: [&Record; 2],
    figures: &[Claim],
    tests: usize,
    brief: &mut Brief,
) -> Table {
    // An axis that only a later release has does not keep two cases apart.
    let known = |case: &Case| {
        recorded.cases.first().map(|first| {
            Case(first.axes.0.keys().filter_map(|axis| Some((axis.clone(), case.0.get(axis)?.clone()))).collect())
        })
    };
    let [ours, theirs] =
        [recorded, here].map(|record| HashSet::<_>::from_iter(record.cases.iter().map(|case| known(&case.axes))));
    let [mut then, mut now] = [recorded.clone(), here.clone()];
    then.cases.retain(|case| theirs.contains(&known(&case.axes)));
    now.cases.retain(|case| ours.contains(&known(&case.axes)));

    let row = |claim: &Claim| {
        let [then, now] = [&then, &now].map(|record| observe(record, claim));
        let then = then?;
        let show = |Observed { figure, .. }| {
            if claim.measure == SPEEDUP { figure.show() } else { claims::show(claim, figure.value) }
        };
        let text = if claim.text.is_empty() { "all cases" } else { &claim.text };
        let name = format!("{folder}, {} {text}", claim.variant);
        let result = match now {
            _ if claim.measure == TIME && claim.over.is_empty() => "a time: not judged",
            None => {
                brief.add_missing(format!("{name} was not measured here"));
                "not measured here"
            }
            Some(now) => {
                let verdict = across::repeats(recorded, then, now, tests);
                brief.add(verdict, || format!("{name}: {} was {}", show(now), show(then)));
                match verdict {
                    Verdict::Loss => "differs",
                    Verdict::MayLose => "cannot tell",
                    _ => "repeats",
                }
            }
        };
        Some(vec![claim.variant.clone(), text.into(), show(then), now.map(show).unwrap_or_default(), result.into()])
    };
    let rows: Vec<_> = figures.iter().filter_map(row).collect();
    let title = format!(
        "{folder}: {} of {} cases; recorded on {}",
        then.cases.len(),
        recorded.total_cases,
        recorded.machine.cpu
    );
    Table::new(&title, ["Variant", "Figure", "Recorded", "Here", "Result"], rows)
}

/// A peer's figures are then not measured, and the others need no code of the record's to be run.
fn leave_out_loaded_peers(definition: &mut Definition) {
    let is_spare = |kernel: &mut Recipe| kernel.role == Role::Peer && kernel.name != definition.baseline;
    for peer in definition.kernels.extract_if(.., is_spare) {
        definition.variants.retain(|name| *name != peer.name);
        definition.quick_variants.retain(|name| *name != peer.name);
    }
}

impl Arguments {
    /// Why the record cannot be rerun by this command, if it cannot.
    fn obstacle(&self, record: &Record) -> Option<String> {
        let brings_its_file = record.definition.custom.is_some() && !record.command.contains("--input");
        if record.project.is_some() {
            Some(format!("is of a project's own benchmarks; repeat it there with: {}", record.command))
        } else if record.input.is_some() && self.input.is_empty() && !brings_its_file {
            Some("was made on a file; give it with --input".into())
        } else {
            None
        }
    }

    /// The record's experiment, under a name that no other of the note has.
    fn definition(&self, record: &Record, taken: &[Sweep<'_>]) -> Result<Definition> {
        let mut definition = record.definition.clone();
        if self.run_kernels.is_none() {
            leave_out_loaded_peers(&mut definition);
        }
        for code in definition.kernels.iter_mut().chain(definition.custom.as_mut().map(|custom| &mut custom.code)) {
            let folder = self.run_kernels.as_ref().with_context(|| {
                format!(
                    "the record of {} names code to compile and run; if you trust it, allow that with --run-kernels",
                    record.name()
                )
            })?;
            kernel::anchor(code, folder);
            // A branch may have moved since.
            let built = record.variant(&code.name).and_then(|variant| record.variants[variant].kernel.as_ref());
            code.revision = built.map_or(code.revision.clone(), |built| built.revision.clone());
        }
        let names =
            (1..).map(|number| if number == 1 { record.name().into() } else { format!("{}-{number}", record.name()) });
        definition.name =
            names.into_iter().find(|name| taken.iter().all(|sweep| sweep.header.name() != name)).unwrap_or_default();
        Ok(definition)
    }
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    let mut note = Note::load(&arguments.note)?;
    let scratch = Scratch::new()?;
    ensure!(!note.records.is_empty(), "{} is not a finding: it names no record", arguments.note.display());
    let obstacle =
        |(folder, record): (&String, &Record)| Some(format!("the record {folder} {}", arguments.obstacle(record)?));
    let left_out: Vec<String> = note.records.iter().filter_map(obstacle).collect();
    note.records.retain(|_, record| arguments.obstacle(record).is_none());
    ensure!(!note.records.is_empty(), "{}", left_out.join("\n"));
    let mut brief = Brief::default();
    for cause in left_out {
        crate::tell(&format!("left out: {cause}"));
        brief.add_missing(cause);
    }
    let command =
        format!("lanebench reproduce {}{}", file_name(&arguments.note), if arguments.quick { " --quick" } else { "" });
    let mut sweeps = Vec::new();
    let mut figures = Vec::new();
    for (folder, record) in &note.records {
        let context = Context {
            seed: record.seed,
            input: arguments.input.clone(),
            build: arguments.build.clone(),
            ..Context::default()
        };
        let mut stated = note.figures(folder)?;
        let mut definition = arguments.definition(record, &sweeps)?;
        if note.has_only_figures(folder) && !stated.is_empty() {
            definition
                .variants
                .retain(|name| stated.iter().any(|figure| figure.variant == *name || figure.over.contains(name)));
        } else {
            stated.extend(overall(record));
        }
        let mut plan = Plan::new(definition, &Choices::default(), &context)?;
        plan.cases.retain(|case| stated.iter().any(|figure| figure.filter.admits(case)));
        if arguments.quick && !plan.cases.is_empty() {
            plan.keep_cheap_cases(QUICK_CASES);
        }
        let settings = Settings::new(context, arguments.quick || record.quick, arguments.limit.max_isa);
        sweeps.push(Sweep::new(
            plan,
            Settings {
                threshold: record.threshold,
                tolerance: record.tolerance,
                builds_peers: arguments.build_peers,
                ..settings
            },
            &scratch,
            command.clone(),
        )?);
        figures.push(stated);
    }
    let reruns =
        run_into(&arguments.out, &sweeps.iter().map(|sweep| sweep as &dyn Source).collect::<Vec<_>>(), false, None)?;
    let tests = figures.iter().map(Vec::len).sum();
    let whole = note.records.values().filter(|record| record.cases.len() == record.total_cases);
    let mut lines = warnings::leading(&reruns.iter().chain(whole).collect::<Vec<_>>());
    for (((folder, recorded), here), figures) in note.records.iter().zip(&reruns).zip(&figures) {
        lines.push(comparison(folder, [recorded, here], figures, tests, &mut brief).to_string());
    }
    let printed = print_result(lines.join("\n"));
    let wrong = reruns.iter().map(|record| tell_wrong(record, None, &arguments.out)).max().unwrap_or(Exit::Done);
    if arguments.gate { wrong.max(brief.gate()) } else { wrong }.unless(printed)
}
