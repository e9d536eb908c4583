//! `lanebench explain` of an experiment's variants in one case.

use crate::commands::exit::tell_wrong;
use crate::commands::selection::Selection;
use crate::commands::session::run_in_memory;
use crate::commands::{Exit, print};
use crate::explain::profile::{Images, Profile};
use crate::explain::{callgrind, explain};
use crate::judge::{SPEEDUP, TIME};
use crate::measure::process::samples::{Place, Samples};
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

/// About the time between two samples of a kernel.
const SAMPLE_NS: f64 = 2e5;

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

pub(super) fn execute(selection: &Selection) -> Result<Exit> {
    let scratch = Scratch::new()?;
    let mut settings = selection.settings();
    // The first of as many shards as there can be cases.
    settings.shard = Some((1, usize::MAX));
    settings.quick = true;
    // No ruling is made, so none is worth further workers.
    settings.threshold = FRACTIONS.1;
    let selected = selection.select(&settings, &scratch)?;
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
    let images = Images::default();
    let by_function = |place: usize| -> Result<Profile> {
        let mut samples = Samples::default();
        for (file, offset) in &profiles[place].samples {
            *samples.nanoseconds.entry(Place::Code(file.as_path().into(), *offset)).or_default() += SAMPLE_NS;
        }
        let time = case.estimate(variants[place], TIME).map_or(0.0, |time| time.value);
        Ok(Profile::new(&samples, &images, &|path| path.into())?.scaled_to(time))
    };
    for place in 1..variants.len() {
        let names = [0, place].map(|place| &record.variants[variants[place]].name[..]);
        let explanation = explain(&[by_function(0)?, by_function(place)?], &|_, _| Ok(None))?;
        print(format!("\nFrom {} to {}, per {}:", names[0], names[1], record.item))?;
        print(super::told(&explanation, names))?;
    }
    Ok(tell_wrong(record, Some(&own.command), scratch.path()))
}
