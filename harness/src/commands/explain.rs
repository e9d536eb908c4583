//! `lanebench explain`

use super::exit::tell_wrong;
use super::selection::Selection;
use super::session::run_in_memory;
use super::{Exit, print};
use crate::inspection::{callgrind, hot_loop};
use crate::judge::{SPEEDUP, TIME};
use crate::measure::scratch::Scratch;
use crate::measure::worker::protocol::{Job, Task};
use crate::plan::Sweep;
use crate::record::{CONTROL, FRACTIONS, Record};
use crate::report::table::Table;
use crate::report::warnings;
use crate::text::label;
use anyhow::{Result, bail};
use lanebench_experiments::{Isa, Refusal};
use lanebench_plots::format_number;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
}

/// A job in which only these variants run. They are checked already.
fn job(sweep: &Sweep<'_>, task: Task, variants: &[usize]) -> Job {
    let mut job = sweep.job(0, 1, task);
    for (_, entrant) in job.variants.iter_mut().enumerate().filter(|(place, _)| !variants.contains(place)) {
        entrant.refused = Some(Refusal::Skipped(String::new()));
    }
    job
}

/// Each variant's simulated events, or why there are none. The built-in ones share a process.
fn simulate(sweep: &Sweep<'_>, record: &Record, variants: &[usize]) -> Vec<Result<[f64; 4], String>> {
    let run = |variants: &[usize]| {
        callgrind::simulate(&job(sweep, Task::Simulate, variants), sweep.scratch).map_err(|error| error.to_string())
    };
    let is_shared = |variant: &usize| record.variants[*variant].kernel.is_none() && sweep.isa(*variant) < Isa::Avx512;
    let shared: Vec<_> = variants.iter().copied().filter(is_shared).collect();
    let counts = if shared.is_empty() { Ok(Vec::new()) } else { run(&shared) };
    let pick = |counts: Result<Vec<[f64; 4]>, String>, place: usize| {
        counts?.get(place).copied().ok_or("callgrind counted nothing".into())
    };
    let of = |variant: &usize| match shared.iter().position(|own| own == variant) {
        Some(place) => pick(counts.clone(), place),
        None if sweep.isa(*variant) == Isa::Avx512 => Err("valgrind cannot run AVX-512".into()),
        None => pick(run(&[*variant]), 0),
    };
    variants.iter().map(of).collect()
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    let scratch = Scratch::new()?;
    let mut settings = arguments.selection.settings();
    // The first of as many shards as there can be cases.
    settings.shard = Some((1, usize::MAX));
    settings.quick = true;
    // No ruling is made, so none is worth further workers.
    settings.threshold = FRACTIONS.1;
    let selected = arguments.selection.select(&settings, &scratch)?;
    let [own] = &selected[..] else {
        bail!("explain takes one experiment, as in: lanebench explain scatter --set null_ratio=4%")
    };
    let record = &Record { total_cases: 1, shard: None, ..run_in_memory(&[&own.sweep])?.remove(0) };
    let case = &record.cases[0];

    let variants: Vec<_> =
        (0..record.variants.len()).filter(|&variant| variant != CONTROL && case.is_timed(variant)).collect();
    let profiles = own.sweep.answer(job(&own.sweep, Task::Profile, &variants), None)?.profiles;
    let (source, misses, events) =
        match profiles.iter().map(|profile| profile.counters.map(Ok)).collect::<Option<Vec<_>>>() {
            Some(counted) => ("hardware counters", "Cache misses", counted),
            None => (
                "simulated by callgrind, whose predictor and caches are simpler than a real CPU's",
                "L1 cache misses",
                simulate(&own.sweep, record, &variants),
            ),
        };
    let row = |(&variant, events): (&usize, &Result<[f64; 4], String>)| {
        let figures = [
            case.estimate(variant, TIME).map(|time| format_number(time.value)),
            case.estimate(variant, SPEEDUP).map(|speedup| speedup.show()),
        ];
        let counts = events.as_ref().map_or([(); 4].map(|()| "-".into()), |events| {
            events.map(|count| format!("{:.3}", count / case.items as f64))
        });
        [record.variants[variant].name.clone()]
            .into_iter()
            .chain(figures.map(Option::unwrap_or_default))
            .chain(counts)
            .collect()
    };
    let header = ["Variant", "ns", "Speedup", "Instructions", "Branches", "Mispredictions", misses];

    warnings::leading(&[record]).iter().try_for_each(print)?;
    let others = if own.sweep.header.total_cases > 1 {
        format!("\nThis is the first of {} cases; --set chooses another.", own.sweep.header.total_cases)
    } else {
        String::new()
    };
    print(format!(
        "{}: {}{others}\n",
        record.name(),
        crate::text::printable(&label(&record.definition.words, &case.axes, case.axes.0.keys()))
    ))?;
    print(Table::new(
        &format!("Per {}; events: {source}", record.item),
        header,
        variants.iter().zip(&events).map(row),
    ))?;
    for (&variant, cause) in
        variants.iter().zip(&events).filter_map(|(variant, events)| Some((variant, events.as_ref().err()?)))
    {
        print(format!("No events for {}: {cause}.", record.variants[variant].name))?;
    }
    for (&variant, profile) in variants.iter().zip(&profiles) {
        let assembly = hot_loop::show(&profile.samples).unwrap_or_else(|error| format!("not shown: {error}\n"));
        print(format!("\nThe hottest loop of {}: {}", record.variants[variant].name, assembly.trim_end()))?;
    }
    Ok(tell_wrong(record, Some(&own.command), scratch.path()))
}
