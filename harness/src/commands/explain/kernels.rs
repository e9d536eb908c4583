//! `lanebench explain` of an experiment's variants in one case.

use crate::commands::exit::tell_wrong;
use crate::commands::selection::Selection;
use crate::commands::session::run_in_memory;
use crate::commands::{Exit, print};
use crate::explain::profile::{Images, Profile, SAMPLE_NS};
use crate::explain::{callgrind, explain};
use crate::judge::{CYCLES, SPEEDUP, TIME};
use crate::measure::Sweep;
use crate::measure::worker::protocol::{self, Job, Task};
use crate::process::samples::{Place, Samples};
use crate::process::scratch::Scratch;
use crate::record::{CONTROL, CaseRecord, FRACTIONS, Measured, Record};
use crate::report::table::Table;
use crate::report::{self, warnings};
use crate::store::Claimed;
use crate::text::{label, printable};
use anyhow::{Result, bail};
use lanebench_experiments::{Case, Isa, Refusal, Setting};
use lanebench_plots::format_number;
use std::path::Path;

/// The metrics that it adds to the record, each with its column's heading.
const EVENTS: [(&str, &str); 4] = [
    ("instructions_per_item", "Instructions"),
    ("branches_per_item", "Branches"),
    ("mispredictions_per_item", "Mispredictions"),
    ("cache_misses_per_item", "Cache misses"),
];
/// The input is shortened until a run takes about so many cycles, before it is stepped through,
const STEPPED_CYCLES: f64 = 60_000.0;
/// but to a multiple of these items, so that the loops' tails stay as small a part as they were.
const ITEMS_STEP: f64 = 2048.0;

/// A job in which only these variants run. They are checked already.
fn job(sweep: &Sweep<'_>, case: &Case, task: Task, variants: &[usize]) -> Job {
    let mut job = sweep.job(case, 1, task);
    for (_, entrant) in job.entrants().enumerate().filter(|(place, _)| !variants.contains(place)) {
        entrant.refused = Some(Refusal::Skipped(String::new()));
    }
    job
}

/// Each variant's simulated events, or why there are none. The built-in ones share a process.
fn simulate(sweep: &Sweep<'_>, case: &Case, variants: &[usize]) -> Vec<Result<[f64; 4], String>> {
    let run = |variants: &[usize]| {
        callgrind::simulate(&job(sweep, case, Task::Simulate, variants), sweep.scratch)
            .map_err(|error| error.to_string())
    };
    let is_shared =
        |variant: &usize| sweep.header.variants[*variant].kernel.is_none() && sweep.isa(*variant) != Isa::Avx512;
    let shared: Vec<_> = variants.iter().copied().filter(is_shared).collect();
    let counts = if shared.is_empty() { Ok(Vec::new()) } else { run(&shared) };
    let pick = |counts: Result<Vec<[f64; 4]>, String>, place: usize| {
        counts?.get(place).copied().ok_or("callgrind counted nothing".into())
    };
    let of = |variant: &usize| match shared.iter().position(|other| other == variant) {
        Some(place) => pick(counts.clone(), place),
        None if sweep.isa(*variant) == Isa::Avx512 => Err("valgrind cannot run AVX-512".into()),
        None => pick(run(&[*variant]), 0),
    };
    variants.iter().map(of).collect()
}

/// How often each of a variant's instructions runs for an item. The axis that gives the number of items is turned down
/// for this, if there is one.
fn step(sweep: &Sweep<'_>, case: &CaseRecord, variant: usize) -> Result<protocol::Profile> {
    let cycles = case.estimate(variant, CYCLES).map_or(1.0, |cycles| cycles.value);
    let items = (STEPPED_CYCLES / cycles / ITEMS_STEP).ceil() * ITEMS_STEP;
    let mut short = case.axes.clone();
    let is_length = |(axis, value): &(&String, &mut Setting)| {
        sweep.header.definition.sizes.contains(axis) && value.number() == Some(case.items as f64)
    };
    if let Some((_, length)) = short.0.iter_mut().rfind(is_length) {
        *length = Setting::Number(items.min(case.items as f64));
    }
    Ok(sweep.answer(job(sweep, &short, Task::Step, &[variant]), None)?.profiles.pop().unwrap_or_default())
}

/// A variant's time by function, with its instructions' counts.
fn by_function(
    record: &Record,
    variant: usize,
    sampled: &protocol::Profile,
    stepped: &protocol::Profile,
    images: &Images,
) -> Result<Profile> {
    let mut samples = Samples::default();
    for (file, offset) in &sampled.samples {
        *samples.nanoseconds.entry(Place::Code(file.as_path().into(), *offset)).or_default() += SAMPLE_NS;
    }
    let time = record.cases[0].estimate(variant, TIME).map_or(0.0, |time| time.value);
    let profile = Profile::new(&samples, images, &|path| path.into())?.scaled_to(time);
    profile.of_variant(&record.variants[variant].name).with_executions(&stepped.executions, images)
}

fn events_table(record: &Record, variants: &[usize]) -> Table {
    let case = &record.cases[0];
    let row = |&variant: &usize| {
        let value =
            |measure: &str| case.estimate(variant, measure).map_or("-".into(), |figure| format_number(figure.value));
        let speedup = case.estimate(variant, SPEEDUP).map(|speedup| speedup.show()).unwrap_or_default();
        let events = EVENTS.map(|(metric, _)| value(metric));
        [record.variants[variant].name.clone(), speedup, value(TIME), value(CYCLES)].into_iter().chain(events).collect()
    };
    let header = ["Variant", "Speedup", "ns", "Cycles"].into_iter().chain(EVENTS.map(|(_, heading)| heading));
    Table::new(&format!("For each {}", record.item), header, variants.iter().map(row))
}

/// Adds the events and the explanations to the record of one case. Returns what a reader should know of the events.
fn investigate(sweep: &Sweep<'_>, record: &mut Record, variants: &[usize]) -> Result<Vec<String>> {
    let case = record.cases[0].clone();
    let sampled = sweep.answer(job(sweep, &case.axes, Task::Profile, variants), None)?.profiles;
    let (mut remarks, events) = match sampled.iter().map(|profile| profile.counters.map(Ok)).collect::<Option<Vec<_>>>()
    {
        Some(counted) => (vec!["The events come from hardware counters.".to_string()], counted),
        None => {
            let remark = "This machine has no hardware counters. Mispredictions and first-level cache misses are \
                          simulated by callgrind, whose predictor and caches are simpler than a real CPU's.";
            (vec![remark.into()], simulate(sweep, &case.axes, variants))
        }
    };
    let images = Images::default();
    let mut profiles = Vec::new();
    for ((&variant, sampled), events) in variants.iter().zip(&sampled).zip(events) {
        let profile = by_function(record, variant, sampled, &step(sweep, &case, variant)?, &images)?;
        let name = &record.variants[variant].name;
        let counts: Vec<f64> = match events {
            Ok(events) => events.map(|count| count / case.items as f64).into(),
            Err(cause) => {
                remarks.push(format!(
                    "For {name}, instructions and branches were counted by stepping through them, since {cause}."
                ));
                profile.instructions_and_branches().into_iter().flatten().collect()
            }
        };
        if let Measured::Ok { metrics, .. } = &mut record.cases[0].results[variant] {
            metrics.extend(EVENTS.iter().zip(counts).map(|((metric, _), count)| (metric.to_string(), count)));
        }
        profiles.push(profile);
    }
    record.metrics.extend(EVENTS.map(|(metric, _)| metric.into()));
    let mut profiles = variants.iter().zip(profiles);
    let Some((_, mut baseline)) = profiles.next() else { return Ok(remarks) };
    for (&variant, profile) in profiles {
        let pair = [baseline, profile];
        let mut explanation = explain(&pair, &())?;
        explanation.item = Some(record.item.clone());
        record.cases[0].kernel_explanations.push((record.variants[variant].name.clone(), explanation));
        [baseline, _] = pair;
    }
    Ok(remarks)
}

pub(super) fn execute(selection: &Selection, out: &Path) -> Result<Exit> {
    let scratch = Scratch::new()?;
    let mut settings = selection.settings();
    settings.quick = true;
    let mut selected = selection.select(&settings, &scratch)?;
    let [selected] = &mut selected[..] else {
        bail!("explain takes one experiment, as in: lanebench explain scatter --set null_ratio=4%")
    };
    let header = &mut selected.sweep.header;
    let all_cases = std::mem::replace(&mut header.total_cases, 1);
    header.definition.name += "-explain";
    header.command = header.command.replacen(" run ", " explain ", 1);
    (header.groups, header.definition.choose, header.definition.refine) = (Vec::new(), Vec::new(), false);
    // No ruling is made, so none is worth further workers.
    let threshold = std::mem::replace(&mut header.threshold, FRACTIONS.1);
    report::claim_index(out)?;
    let folder = Claimed::new(out, header.name())?;
    let sweep = &selected.sweep;
    let mut record = Record { threshold, proposed: Vec::new(), ..run_in_memory(&[sweep])?.remove(0) };
    let is_shown = |variant: &usize| {
        *variant != CONTROL && !record.variants[*variant].is_floor && record.cases[0].is_timed(*variant)
    };
    let variants: Vec<usize> = (0..record.variants.len()).filter(is_shown).collect();
    let remarks = investigate(sweep, &mut record, &variants)?;
    folder.put(&record)?;
    report::write_files(&record, &folder.folder)?;
    report::write_index(out)?;

    let case = &record.cases[0];
    warnings::leading(&[&record]).iter().try_for_each(print)?;
    print(printable(&format!(
        "{}: {}",
        record.name(),
        label(&record.definition.words, &case.axes, case.axes.0.keys())
    )))?;
    if all_cases > 1 {
        print(format!("This is the first of {all_cases} cases; --set chooses another."))?;
    }
    print(format!("\n{}", events_table(&record, &variants)))?;
    remarks.iter().flat_map(|remark| report::terminal::wrap(remark, "")).try_for_each(print)?;
    for (name, explanation) in &case.kernel_explanations {
        let names = [&record.variants[variants[0]].name[..], name];
        print(format!("\nFrom {} to {name}, for each {}:", names[0], record.item))?;
        print(super::told(explanation, names))?;
    }
    print(format!("The record is in {}, where a note can cite it.", folder.folder.display()))?;
    Ok(tell_wrong(&record, Some(&selected.command), out))
}
