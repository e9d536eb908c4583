//! Brings a record of an earlier format up to this one. Its samples are kept as they are.

use crate::judge::TIME;
use crate::judge::stats::{median, median_ratio};
use crate::record::{BASELINE, BENCHMARK, Breach, DIFF, FORMAT_VERSION, Measured, ProjectRecord, Record, WorkerRecord};
use anyhow::{Context, Result, bail};
use lanebench_experiments::{ChartKind, Definition, Role, SETUP_TIME, workload_of};
use serde::Deserialize;

/// A whole record, or the first line of a journal and then each of its `parts`.
pub(super) fn parse<'p>(text: &str, parts: impl Iterator<Item = &'p [u8]>) -> Result<Record> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u64,
    }
    let version = serde_json::from_str::<Versioned>(text).context("it is not a lanebench record")?.format_version;
    if !(1..=FORMAT_VERSION).contains(&version) {
        bail!(
            "it has format version {version}, and this lanebench reads up to version {FORMAT_VERSION}; upgrade lanebench"
        );
    }
    let mut record: Record = serde_json::from_str(text)?;
    upgrade(&mut record);
    record.check()?;
    for part in parts {
        record.absorb(serde_json::from_slice(part)?);
    }
    record.check()?;
    if version < 4 {
        add_evidence(&mut record);
    }
    Ok(record)
}

fn upgrade(record: &mut Record) {
    if record.format_version < 2 {
        add_workers(record);
        add_definitions(record);
    }
    if record.format_version < 3 {
        add_proposals(record);
        let warns_of_length = |note: &String| note.contains("the CPU can memorise");
        record.cases.iter_mut().for_each(|case| case.is_learnable = case.notes.iter().any(warns_of_length));
    }
    if record.format_version < 5 {
        let floors = record.variants.iter_mut().filter(|variant| variant.role == Role::Bound);
        floors.for_each(|variant| variant.is_floor = ["store-floor", "copy"].contains(&&variant.name[..]));
    }
    record.format_version = FORMAT_VERSION;
}

/// The step from format 3, for a record that has been checked and has all its cases.
fn add_evidence(record: &mut Record) {
    add_words(record);
    if record.definition.workload == DIFF {
        add_project(record);
    }
    for case in &mut record.cases {
        let value = |variant: usize, measure: &str| case.estimate(variant, measure).map_or(0.0, |found| found.value);
        let hides_work = |&variant: &usize| {
            value(variant, SETUP_TIME) - value(BASELINE, SETUP_TIME) > record.threshold * value(variant, TIME)
        };
        if record.proposed.iter().any(hides_work) {
            case.breaches.push(Breach::UntimedSetup);
        }
    }
}

/// Format 3 took an axis for a percentage by its name.
fn add_words(record: &mut Record) {
    let Some(first) = record.cases.first() else { return };
    let axes: Vec<&str> = first.axes.0.keys().map(String::as_str).collect();
    if record.definition.custom.is_none() {
        return record.definition.words.add_built_in(&axes);
    }
    for axis in axes.iter().filter(|axis| ["_ratio", "_rate", "selectivity"].iter().any(|end| axis.ends_with(end))) {
        if record.cases.iter().all(|case| case.axes.0[*axis].number().is_some_and(|value| value <= 1.0)) {
            record.definition.words.add_share(axis);
        }
    }
}

/// Format 3 said in words which benchmarks one side lacked, and compared code without watching what it read.
fn add_project(record: &mut Record) {
    record.project = Some(ProjectRecord { remarks: std::mem::take(&mut record.notes), ..ProjectRecord::default() });
    record.definition.words.0.insert(BENCHMARK.into(), "{}".into());
    for chart in &mut record.definition.charts {
        (chart.kind, chart.title) = (ChartKind::Intervals, String::new());
    }
    record.variants.iter_mut().flat_map(|variant| &mut variant.kernel).for_each(|kernel| kernel.code.clear());
    for case in &mut record.cases {
        match case.results[BASELINE].reason() {
            Some("it was added") => case.breaches.push(Breach::Added),
            Some("it was removed") => case.breaches.push(Breach::Removed),
            _ => {}
        }
    }
}

/// Format 1 had one process, and stated each variant's own median as its time.
fn add_workers(record: &mut Record) {
    for case in &mut record.cases {
        let rounds = case.results.iter().find_map(Measured::samples).map_or(0, <[f64]>::len);
        case.workers = vec![WorkerRecord { rounds, core: Some(0), ..WorkerRecord::default() }];
        let baseline = case.results.get(BASELINE).and_then(Measured::samples).unwrap_or_default().to_vec();
        for result in case.results.iter_mut().filter(|_| !baseline.is_empty()) {
            if let Measured::Ok { samples_ns, time_scale, .. } = result
                && !samples_ns.is_empty()
            {
                *time_scale =
                    Some(median(samples_ns.clone()) / (median(baseline.clone()) * median_ratio(samples_ns, &baseline)));
            }
        }
    }
}

/// Format 2 also took a lone candidate for a proposal, unless it only tested a ticket's claims.
fn add_proposals(record: &mut Record) {
    let candidates = record.with_roles(&[Role::Candidate]);
    let is_aside = !record.definition.ticket.is_empty() && record.definition.proposal.is_none();
    record.proposed = record.named_proposals();
    if record.proposed.is_empty() && candidates.len() == 1 && !is_aside {
        record.proposed = candidates;
    }
}

/// Fills in what later formats state, from the built-in experiment and workload of the same names.
fn add_definitions(record: &mut Record) {
    let definition = &mut record.definition;
    let Ok(workload) = workload_of(definition) else { return };
    definition.sizes = workload.axes().iter().filter(|axis| axis.is_size).map(|axis| axis.name.into()).collect();
    let known = workload.variants();
    for variant in &mut record.variants {
        variant.summary = known
            .iter()
            .find(|known| known.name == variant.name)
            .map(|known| known.summary.clone())
            .unwrap_or_default();
    }
    let is_same =
        |built_in: &Definition| built_in.workload == definition.workload && definition.baseline == known[0].name;
    if let Some(built_in) = Definition::built_in(&definition.name).ok().filter(is_same) {
        (definition.ticket, definition.proposal) = (built_in.ticket, built_in.proposal);
        for chart in &mut definition.charts {
            if let Some(current) = built_in.charts.iter().find(|current| current.name == chart.name) {
                (chart.footprint, chart.rest) = (current.footprint.clone(), current.rest.clone());
            }
        }
    }
}
