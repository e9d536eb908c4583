//! Tests the verdicts themselves, with real workers on cases whose answer is known.

use super::Check;
use crate::commands::session::run_in_memory;
use crate::judge::SPEEDUP;
use crate::judge::decision::decide;
use crate::judge::rule::Ruling;
use crate::judge::stats::{Estimate, median};
use crate::measure::SampleSource;
use crate::measure::Sweep;
use crate::plan::Settings;
use crate::process::scratch::Scratch;
use crate::record::{CONTROL, Record};
use anyhow::{Result, ensure};
use lanebench_experiments::{Choices, Context, Custom, Definition, HEADLINE, Isa, Plan, Recipe, cores};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

const PLANTED: &str = include_str!("planted.c");
/// Small enough that 1% counts.
const KEEN_THRESHOLD: f64 = 0.002;
/// The planted kernel takes about 0.5 ms over the first number of values, and 7 ms over the second.
const PLANTED_VALUES: [usize; 2] = [125_000, 1_750_000];
const FIRST_RUNS: u64 = 10;

fn settings(seed: u64, quick: bool) -> Settings {
    Settings::new(Context { seed, ..Context::default() }, quick, Isa::Any)
}

/// A built-in experiment with these variants and axes.
fn sweep<'a>(
    name: &str,
    variants: &[&str],
    set: &[(&str, &str)],
    settings: Settings,
    scratch: &'a Scratch,
) -> Result<Sweep<'a>> {
    let choices = Choices {
        quick: settings.quick,
        set: set.iter().map(|&(axis, values)| (axis.into(), values.into())).collect(),
        variants: variants.iter().map(|&name| name.into()).collect(),
        ..Choices::default()
    };
    Sweep::new(Plan::new(Definition::built_in(name)?, &choices, &settings.context)?, settings, scratch, String::new())
}

fn run(sweeps: &[Sweep<'_>]) -> Result<Vec<Record>> {
    let records = run_in_memory(&sweeps.iter().map(|sweep| sweep as &dyn SampleSource).collect::<Vec<_>>())?;
    ensure!(
        records.iter().all(|record| (0..record.variants.len()).all(|variant| !record.is_ever_wrong(variant))),
        "a right variant was called wrong"
    );
    Ok(records)
}

/// Every candidate's speedup in every case.
fn speedups(record: &Record) -> Vec<Estimate> {
    let of_case = |case: &crate::record::CaseRecord| -> Vec<Estimate> {
        (CONTROL + 1..record.variants.len()).filter_map(|variant| case.estimate(variant, SPEEDUP)).collect()
    };
    record.cases.iter().flat_map(of_case).collect()
}

/// How many of the reruns' intervals hold the median of the other reruns, and of how many.
fn coverage(reruns: &[Vec<Estimate>]) -> (usize, usize) {
    let holds = |&(run, figure): &(usize, usize)| {
        let others = (0..reruns.len()).filter(|&other| other != run);
        reruns[run][figure].holds(median(others.map(|other| reruns[other][figure].value).collect()))
    };
    let all = (0..reruns.len()).flat_map(|run| (0..reruns[0].len()).map(move |figure| (run, figure)));
    (all.filter(holds).count(), reruns.len() * reruns[0].len())
}

/// Runs the sweep with two spinning threads on each core.
fn run_busy(sweep: Sweep<'_>) -> Result<Record> {
    let is_done = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        for core in cores::allowed().repeat(2) {
            scope.spawn(move || {
                cores::confine(&[core]);
                while !is_done.load(Relaxed) {}
            });
        }
        let records = run(&[sweep]);
        is_done.store(true, Relaxed);
        Ok(records?.remove(0))
    })
}

fn best_tier() -> &'static str {
    Isa::ALL.iter().rfind(|isa| isa.is_supported() && **isa != Isa::Scalar).map_or("wide", |isa| isa.name())
}

fn width_check(name: &'static str, subject: &str, speedups: &[Estimate], most: f64) -> Check {
    let spread = median(speedups.iter().map(|speedup| speedup.spread()).collect());
    (
        name,
        format!("the median interval of {subject} is ±{:.1}%", spread * 100.0),
        spread > most,
        "small changes will be unclear".into(),
    )
}

/// Reruns of readers and joins, quiet and then busy.
fn rerun_checks(full: bool, scratch: &Scratch) -> Result<[Check; 3]> {
    let reader_axes = [
        ("null_ratio", if full { "4%,1%,30%" } else { "4%" }),
        ("tuple_width", if full { "16,128" } else { "16" }),
        ("dict_bits", "12"),
    ];
    let join_axes = [("build_rows", if full { "32k,500k" } else { "32k" }), ("hit_rate", "1")];
    let readers = || sweep("nullable-decode", &["forward", best_tier()], &reader_axes, settings(1, !full), scratch);
    let joins = || {
        sweep("join-probe", &["tagged", &format!("compact-{}", best_tier())], &join_axes, settings(1, !full), scratch)
    };
    let reruns = (0..if full { 6 } else { 4 }).map(|_| run(&[readers()?, joins()?])).collect::<Result<Vec<_>>>()?;
    let [of_readers, of_joins] =
        [0, 1].map(|place| reruns.iter().map(|records| speedups(&records[place])).collect::<Vec<_>>());
    let [readers_held, joins_held] = [coverage(&of_readers), coverage(&of_joins)];
    let busy = run_busy(readers()?)?;
    let shift = |(figure, speedup): (usize, &Estimate)| {
        (speedup.value / median(of_readers.iter().map(|run| run[figure].value).collect()) - 1.0).abs()
    };
    let shift = speedups(&busy).iter().enumerate().map(shift).fold(0.0, f64::max);
    let is_flagged = busy.busy_share().is_some();
    Ok([
        (
            "Reruns",
            format!(
                "intervals held the median of the other reruns: readers {} of {}, joins {} of {}",
                readers_held.0, readers_held.1, joins_held.0, joins_held.1
            ),
            (readers_held.0 + joins_held.0) * 10 < (readers_held.1 + joins_held.1) * 9,
            "the machine drifts; rerun close calls".into(),
        ),
        width_check("Noise", "a reader", &of_readers.concat(), if full { 0.05 } else { 0.1 }),
        (
            "Busy machine",
            format!(
                "two spinners a core moved a speedup by up to {:.0}%; {}",
                shift * 100.0,
                if is_flagged { "flagged" } else { "not flagged" }
            ),
            shift > 0.2 || !is_flagged,
            "measure only when idle".into(),
        ),
    ])
}

/// The ruling on a loaded kernel with `extra` hundredths more work, and the seconds from its source to that ruling.
fn judge_planted(values: usize, extra: usize, seed: u64, scratch: &Scratch) -> Result<(Ruling, f64)> {
    let started = Instant::now();
    let source = scratch.path().join("planted.c");
    std::fs::write(&source, PLANTED)?;
    let recipe = |name: &str, extra: usize| Recipe {
        name: name.into(),
        sources: vec![source.display().to_string()],
        flags: vec![format!("-DEXTRA={extra}"), format!("-DSALT={}", if name == "new" { 5 } else { 3 })],
        ..Recipe::default()
    };
    let definition = Definition {
        workload: "custom".into(),
        axes: lanebench_experiments::Filter([("count".into(), vec![values.into()])].into()),
        custom: Some(Custom { code: recipe("", 0), output: "u64".into(), ..Custom::default() }),
        kernels: vec![recipe("old", 0), recipe("new", extra)],
        ..Definition::default()
    };
    let settings = Settings { threshold: KEEN_THRESHOLD, ..settings(seed, true) };
    let plan = Plan::new(definition, &Choices::default(), &settings.context)?;
    let records = run(&[Sweep::new(plan, settings, scratch, String::new())?])?;
    Ok((decide(&[&records[0]])[0].ruling, started.elapsed().as_secs_f64()))
}

fn planted_checks(values: usize, trials: usize, scratch: &Scratch) -> Result<[Check; 2]> {
    let runs = |extra, count: usize| {
        (0..count as u64).map(|seed| judge_planted(values, extra, seed, scratch)).collect::<Result<Vec<_>>>()
    };
    let slowed = runs(1, trials)?;
    let found = slowed.iter().filter(|(ruling, _)| *ruling == Ruling::DoNotMerge).count();
    let seconds = median(slowed.iter().map(|(_, seconds)| *seconds).collect());
    let same = runs(0, trials)?;
    let count = |rulings: &[Ruling]| same.iter().filter(|(ruling, _)| rulings.contains(ruling)).count();
    let alarms = count(&[Ruling::Merge, Ruling::DoNotMerge]);
    Ok([
        (
            "Power",
            format!(
                "1% more work on {values} values was found in {found} of {trials} runs, in {seconds:.1} s each, at --threshold {KEEN_THRESHOLD}"
            ),
            found * 10 < trials * 9,
            "small changes will be missed".into(),
        ),
        (
            "False verdicts",
            format!(
                "equal work in other machine code was called different in {alarms} of {trials} such runs; {} could not tell",
                count(&[Ruling::CannotTell])
            ),
            alarms * 20 > trials,
            "raise --threshold".into(),
        ),
    ])
}

/// The README's first command, with a seed for each run.
fn first_run_checks() -> Result<Vec<Check>> {
    let mut rulings: indexmap::IndexMap<String, Vec<(Ruling, bool)>> = indexmap::IndexMap::new();
    let started = Instant::now();
    for seed in 1..=FIRST_RUNS {
        let scratch = Scratch::new()?;
        let sweeps = HEADLINE.iter().map(|name| sweep(name, &[], &[], settings(seed, true), &scratch));
        let records = run(&sweeps.collect::<Result<Vec<_>>>()?)?;
        for decision in decide(&records.iter().collect::<Vec<_>>()) {
            rulings
                .entry(decision.proposal.into())
                .or_default()
                .push((decision.ruling, decision.close_call().is_some()));
        }
    }
    let seconds = started.elapsed().as_secs_f64() / FIRST_RUNS as f64;
    let check = |(ticket, outcomes): (String, Vec<(Ruling, bool)>)| {
        let show = |&(ruling, is_close): &(Ruling, bool)| {
            serde_json::json!(ruling).to_string().replace('"', "") + if is_close { " (close)" } else { "" }
        };
        let differ = outcomes.iter().any(|(ruling, _)| *ruling != outcomes[0].0);
        let is_trouble = outcomes.iter().any(|&(ruling, is_close)| ruling == Ruling::CannotTell || differ && !is_close);
        let found =
            format!("{ticket}, in {seconds:.0} s a run: {}", outcomes.iter().map(show).collect::<Vec<_>>().join(", "));
        ("First runs", found, is_trouble, "a quick run is not enough here".into())
    };
    Ok(rulings.into_iter().map(check).collect())
}

pub(super) fn checks(trials: usize, full: bool) -> Result<Vec<Check>> {
    let scratch = &Scratch::new()?;
    let mut checks = Vec::from(rerun_checks(full, scratch)?);
    for &values in &PLANTED_VALUES[..if full { 2 } else { 1 }] {
        checks.extend(planted_checks(values, if full { trials.max(10) } else { trials }, scratch)?);
    }
    if full {
        let table = run(&[sweep(
            "store-sales",
            &["forward", best_tier()],
            &[("column", "all")],
            settings(1, false),
            scratch,
        )?])?;
        checks.push(width_check("Whole table", "all of store_sales", &speedups(&table[0]), 0.05));
        checks.extend(first_run_checks()?);
    }
    Ok(checks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_scored_against_the_other_reruns_alone() {
        let rerun = |value: f64| vec![Estimate::of_rounds([value - 0.1, value, value + 0.1].into_iter())];
        // The middle one is the median of all three, and far from that of the other two.
        assert_eq!(coverage(&[rerun(1.0), rerun(1.5), rerun(9.0)]), (0, 3));
        assert_eq!(coverage(&[rerun(1.0), rerun(1.05), rerun(1.02)]), (3, 3));
    }
}
