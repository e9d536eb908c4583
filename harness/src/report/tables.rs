//! The tables of one record.

use super::table::Table;
use crate::judge::claims;
use crate::judge::labels::{Labels, size_groups};
use crate::judge::stats::{Estimate, average};
use crate::judge::verdict::Weighed;
use crate::judge::{CYCLES, SPEEDUP, TIME, mean};
use crate::record::{BASELINE, CaseRecord, Record, VariantRecord};
use crate::text::{count, show_nanoseconds, show_ratio};
use lanebench_experiments::{Claim, Summary};
use lanebench_plots::format_number;

/// A table that would list more sizes shows only the first and the last of them.
const MOST_SIZES: usize = 12;

/// Records of format 1 hold the speed targets of lanebench's own development, which claim nothing for a user.
const OWN_TARGET: &str = "lanebench target";

/// The cases in which every variant that is compared has a time, and those variants.
fn common_ground<'a>(record: &Record, cases: &[&'a CaseRecord]) -> (Vec<&'a CaseRecord>, Vec<usize>) {
    let timed = |variant: usize| cases.iter().filter(|case| case.is_timed(variant)).count();
    let mut variants: Vec<_> =
        (0..record.variants.len()).filter(|&variant| !record.is_ever_wrong(variant) && timed(variant) > 0).collect();
    let shared = |variants: &[usize]| {
        cases.iter().copied().filter(|case| variants.iter().all(|&variant| case.is_timed(variant))).collect::<Vec<_>>()
    };
    while shared(&variants).is_empty()
        && let Some(rarest) = variants.iter().copied().min_by_key(|&variant| timed(variant))
    {
        variants.retain(|&variant| variant != rarest);
    }
    (shared(&variants), variants)
}

/// A table for each size.
pub(crate) fn variants_tables(record: &Record) -> Vec<Table> {
    let labels = Labels::new(record);
    let mut groups = size_groups(record, &record.swept_cases());
    if groups.len() > MOST_SIZES {
        groups.drain(MOST_SIZES / 2..groups.len() - MOST_SIZES / 2);
    }
    let memory =
        record.definition.proposal.as_ref().map(|proposal| &proposal.memory).filter(|metric| !metric.is_empty());
    let table = |label: &str, all: &[&CaseRecord]| {
        let (cases, variants) = common_ground(record, all);
        let row = |&variant: &usize| {
            let entry = &record.variants[variant];
            let time = mean(&cases, variant, TIME)?.value;
            let mut row = vec![
                entry.name.clone(),
                entry.role.name().into(),
                format_number(time),
                mean(&cases, variant, CYCLES)
                    .map(|cycles| format_number(cycles.value))
                    .unwrap_or("not measured".into()),
                show_throughput(record, &cases, time),
            ];
            let megabytes = |metric: &String| Some(format_number(mean(&cases, variant, metric)?.value / 1e6));
            row.extend(memory.map(|metric| megabytes(metric).unwrap_or_default()));
            let speedups = cases.iter().filter_map(|case| Some((case, case.estimate(variant, SPEEDUP)?)));
            if let Some((case, worst)) =
                speedups.min_by(|a, b| a.1.value.total_cmp(&b.1.value)).filter(|_| variant != BASELINE)
            {
                let verdicts: Vec<_> =
                    cases.iter().filter_map(|case| Some(record.weigh(&[case], variant)?.verdict)).collect();
                let mut tallies = std::collections::BTreeMap::<&str, usize>::new();
                verdicts.iter().for_each(|verdict| *tallies.entry(verdict.name()).or_default() += 1);
                row.push(record.weigh(&cases, variant)?.speedup.show());
                row.push(tallies.iter().map(|(name, cases)| format!("{cases} {name}")).collect::<Vec<_>>().join(", "));
                row.push(format!("{} at {}", show_ratio(worst.value), labels.of(case)));
            }
            row.resize(8 + usize::from(memory.is_some()), String::new());
            Some(row)
        };
        let which =
            if cases.len() < all.len() { format!(" of {} that all of them ran", all.len()) } else { String::new() };
        let title = format!(
            "Variants{}{label}, as geometric means over {}{which}",
            if label.is_empty() { "" } else { " at " },
            count(cases.len(), "case")
        );
        let time = format!("ns/{}", record.item);
        let header = ["Variant", "Role", &time, "Cycles", "Throughput"].into_iter().chain(memory.map(|_| "MB"));
        let header = header.chain(["Speedup (95% interval)", "Cases", "Slowest case"]);
        Table::new(&title, header, variants.iter().filter_map(row))
    };
    groups.iter().map(|group| table(&group.label, &group.cases)).collect()
}

/// Those that were measured.
pub(crate) fn claims_table<'a>(record: &Record, chosen: impl IntoIterator<Item = &'a Claim>) -> Table {
    let row = |claim: &Claim| {
        let found = claims::judge(record, claim)?;
        let show = |value| claims::show(claim, value);
        let span =
            |low, high| if show(low) == show(high) { show(low) } else { format!("{} to {}", show(low), show(high)) };
        let claimed = match (claim.low, claim.high) {
            (Some(low), Some(high)) => span(low, high),
            (Some(low), None) => format!("at least {}", show(low)),
            (None, Some(high)) => format!("at most {}", show(high)),
            (None, None) => String::new(),
        };
        let measured =
            if claim.summary == Summary::Each { span(found.range.0, found.range.1) } else { show(found.mean.value) };
        Some(vec![
            claim.text.clone(),
            claim.source.clone(),
            claim.variant.clone(),
            claimed,
            measured,
            found.standing.name(claim).into(),
        ])
    };
    let rows = chosen.into_iter().filter(|claim| claim.source != OWN_TARGET).filter_map(row);
    Table::new("Claims", ["Claim", "Source", "Variant", "Claimed", "Measured", "Outcome"], rows)
}

fn cases_table(record: &Record) -> Table {
    let labels = Labels::new(record);
    let row = |case: &CaseRecord| {
        let text = |variant: usize| match variant {
            BASELINE => case.estimate(variant, TIME).map(|time| format_number(time.value)),
            _ => case.estimate(variant, SPEEDUP).map(|speedup| show_ratio(speedup.value)),
        };
        let texts =
            (0..record.variants.len()).map(|variant| text(variant).unwrap_or(case.results[variant].status().into()));
        [labels.of(case)].into_iter().chain(texts).collect()
    };
    let header = ["Case".into(), format!("{}, ns/{}", record.variants[BASELINE].name, record.item)];
    let header = header.into_iter().chain(record.variants[1..].iter().map(|variant| variant.name.clone()));
    Table::new("Speedup in each case", header, record.cases.iter().map(row))
}

pub(super) fn metrics_table(record: &Record) -> Table {
    let mut rows = Vec::new();
    for group in size_groups(record, &record.swept_cases()).iter().filter(|_| !record.metrics.is_empty()) {
        let (cases, variants) = common_ground(record, &group.cases);
        for variant in variants.into_iter().filter(|&variant| variant != crate::record::CONTROL) {
            let means = record
                .metrics
                .iter()
                .map(|metric| mean(&cases, variant, metric).map(|mean| format_number(mean.value)).unwrap_or_default());
            rows.push(
                [format!("{} {}", record.variants[variant].name, group.label).trim().into()]
                    .into_iter()
                    .chain(means)
                    .collect::<Vec<_>>(),
            );
        }
    }
    rows.retain(|row: &Vec<String>| row[1..].iter().any(|text| !text.is_empty()));
    Table::new(
        "Counted figures, as means over the cases",
        ["Variant"].into_iter().chain(record.metrics.iter().map(String::as_str)),
        rows,
    )
}

/// For each kernel that was built at several offsets, what one build alone would have said.
pub(crate) fn placement_table(record: &Record) -> Table {
    let row = |variant: usize| {
        let placements = record.variants[variant]
            .kernel
            .as_ref()
            .map(|kernel| kernel.placements)
            .filter(|&placements| placements > 1)?;
        let mut alone = Vec::new();
        let mut logs = vec![Vec::new(); placements];
        let mut together = 0;
        let mut cases = 0;
        let is_called = |weighed: Weighed| weighed.verdict.is_faster() || weighed.verdict.is_slower();
        for (case, weighed) in record.cases.iter().filter_map(|case| Some((case, record.weigh(&[case], variant)?))) {
            (together, cases) = (together + usize::from(is_called(weighed)), cases + 1);
            let mut rounds = vec![Vec::new(); placements];
            for (worker, (above, below)) in
                case.workers.iter().zip(case.samples_by_worker(BASELINE).zip(case.samples_by_worker(variant)))
            {
                rounds[worker.pass % placements].extend(above.iter().zip(below).map(|(above, below)| above / below));
            }
            for (ratios, logs) in rounds.into_iter().zip(&mut logs).filter(|(ratios, _)| !ratios.is_empty()) {
                let single = Estimate::of_rounds(ratios.into_iter());
                alone.push(is_called(Weighed::new(single, 1.0, record.scale_of_cases())));
                logs.push((single.value / weighed.speedup.value).ln());
            }
        }
        let shifts: Vec<_> = logs
            .iter()
            .filter(|logs| logs.len() == cases && cases > 0)
            .map(|logs| 100.0 * average(logs).exp_m1())
            .collect();
        let least = shifts.iter().copied().reduce(f64::min)?;
        let most = shifts.iter().copied().reduce(f64::max)?;
        let called = alone.iter().filter(|&&is_called| is_called).count();
        Some(vec![
            record.variants[variant].name.clone(),
            format!("{least:+.1}% to {most:+.1}%"),
            format!("{called} of {}", alone.len()),
            format!("{together} of {cases}"),
        ])
    };
    let header =
        ["Recipe", "One placement moves the speedup by", "Faster or slower by a single placement", "By all together"];
    Table::new("Code placement", header, (1..record.variants.len()).filter_map(row))
}

/// What a variant is, and how it was built.
pub(super) fn show_build(variant: &VariantRecord) -> String {
    let built = variant.kernel.iter().flat_map(|kernel| {
        let origin = match (&kernel.revision[..], &kernel.based_on[..]) {
            ("", "") => String::new(),
            ("", base) if base.ends_with("-modified") => format!("the work tree, with changes to commit {base:.12}"),
            ("", base) => format!("the work tree at commit {base:.12}"),
            (commit, _) => format!("commit {commit:.12}"),
        };
        [origin, kernel.version.clone(), kernel.flags.join(" "), format!("digest {}", kernel.digest)]
    });
    [variant.summary.clone()].into_iter().chain(built).filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join("; ")
}

/// `4.2 GB/s` where the cases have a size in bytes, and otherwise items a second.
fn show_throughput(record: &Record, cases: &[&CaseRecord], nanoseconds: f64) -> String {
    let bytes: Option<Vec<f64>> = cases
        .iter()
        .map(|case| Some((case.bytes.filter(|&bytes| bytes > 0)? as f64 / case.items as f64).ln()))
        .collect();
    match bytes {
        Some(logs) => format!("{} GB/s", format_number(average(&logs).exp() / nanoseconds)),
        None => format!("{} {}s/s", format_number(1e9 / nanoseconds), record.item),
    }
}

/// A variant's mean time, for an item where a run has many.
pub(super) fn show_time(record: &Record, cases: &[&CaseRecord], variant: usize) -> Option<String> {
    let shown = show_nanoseconds(mean(cases, variant, TIME)?.value);
    Some(if cases[0].items == 1 { shown } else { format!("{shown}/{}", record.item) })
}

fn legend_table(record: &Record) -> Table {
    let row = |variant: &VariantRecord| vec![variant.name.clone(), variant.role.name().into(), show_build(variant)];
    Table::new("What each variant is", ["Variant", "Role", "What it does"], record.variants.iter().map(row))
}

/// Every table that has a row.
pub(crate) fn all(record: &Record) -> Vec<Table> {
    let first = [legend_table(record), claims_table(record, &record.definition.claims)];
    let last =
        [super::warnings::notes_table(record), placement_table(record), metrics_table(record), cases_table(record)];
    first.into_iter().chain(variants_tables(record)).chain(last).filter(|table| !table.rows.is_empty()).collect()
}
