//! The tables and facts that bear a decision out.

use super::stated::{Stated, noun, phrase, place_of_size};
use super::table::Table;
use super::tables::{show_build, show_time};
use crate::judge::decision::{Decision, Effect, Evidence};
use crate::judge::labels::{size_groups, varying};
use crate::judge::stats::{Estimate, Verdict};
use crate::judge::{SPEEDUP, full_mean, mean};
use crate::record::{BASELINE, CONTROL, CaseRecord, Record};
use crate::text::{count, show_setting};
use indexmap::IndexMap;
use lanebench_experiments::{Role, Setting};

/// The most cases that moved which a comment leads with.
const MOST_MOVED: usize = 12;
const BAR_BLOCKS: f64 = 8.0;

/// A chart in one cell, since a comment cannot hold a picture: a bar for the change, against the `largest` one.
fn bar(speedup: Estimate, largest: f64, verdict: Verdict) -> String {
    let blocks = (BAR_BLOCKS * speedup.value.ln().abs() / largest).round().max(1.0) as usize;
    match verdict {
        Verdict::Faster => "🟦".repeat(blocks) + " faster",
        Verdict::Slower => "🟧".repeat(blocks) + " slower",
        other => other.name().into(),
    }
}

/// Some cases of one experiment, and their name.
struct Row<'a> {
    name: String,
    evidence: &'a Evidence<'a>,
    cases: Vec<&'a CaseRecord>,
    /// Where it is not that of the interval.
    verdict: Option<Verdict>,
}

fn table(title: &str, first: &str, decision: &Decision<'_>, rows: Vec<Row<'_>>) -> Table {
    let speedup = |row: &Row<'_>| mean(&row.cases, row.evidence.variant, SPEEDUP);
    let largest = rows.iter().filter_map(speedup).map(|speedup| speedup.value.ln().abs()).fold(0.1, f64::max);
    let texts = |row: &Row<'_>| {
        let record = row.evidence.record;
        let speedup = speedup(row)?;
        let [before, after] = [BASELINE, row.evidence.variant].map(|variant| show_time(record, &row.cases, variant));
        let verdict = row.verdict.unwrap_or(speedup.verdict(record.threshold));
        Some(vec![row.name.clone(), before?, after?, speedup.show(), bar(speedup, largest, verdict)])
    };
    let Evidence { record, variant, .. } = decision.evidence[0];
    let header = [first, &record.variants[BASELINE].name, &record.variants[variant].name, "Speedup", "Change"];
    Table::new(title, header, rows.iter().filter_map(texts))
}

fn case_row<'a>(decision: &'a Decision<'a>, effect: &Effect<'a>) -> Row<'a> {
    let place = decision.place(effect);
    let name = place.split_once(' ').map_or(&place[..], |(_, name)| name).into();
    Row {
        name,
        evidence: &decision.evidence[effect.evidence],
        cases: effect.cases.clone(),
        verdict: decision.moved(effect),
    }
}

/// The stated figures, and the cases that moved against them.
pub(super) fn main_table<'a>(decision: &'a Decision<'a>) -> Table {
    let mut rows = Vec::new();
    for Stated { evidence, text, groups } in Stated::all(decision) {
        let row = |(group, _)| Row {
            name: phrase(&[&text, &place_of_size(&group)]),
            evidence,
            cases: group.cases,
            verdict: None,
        };
        rows.extend(groups.into_iter().map(row));
    }
    let record = decision.evidence[0].record;
    let is_news = |effect: &&Effect<'_>| {
        decision.moved(effect).is_some_and(|verdict| verdict == Verdict::Slower || record.is_diff())
    };
    let mut moved: Vec<_> = decision.cases().filter(is_news).collect();
    moved.retain(|effect| rows.iter().all(|row| row.cases != effect.cases));
    if moved.len() > MOST_MOVED {
        moved.drain(MOST_MOVED * 2 / 3..moved.len() - MOST_MOVED / 3);
    }
    rows.extend(moved.into_iter().map(|effect| case_row(decision, effect)));
    table("", "Where", decision, rows)
}

/// The speedup by the axis that moves it most, at the largest size.
pub(super) fn split_table<'a>(decision: &'a Decision<'a>) -> Table {
    let evidence = &decision.evidence[0];
    let cases = size_groups(evidence.record, &evidence.cases).pop().map(|group| group.cases).unwrap_or_default();
    let split = |axis: &'a String| {
        let mut parts: IndexMap<&Setting, Vec<&CaseRecord>> = IndexMap::new();
        cases.iter().for_each(|&case| parts.entry(&case.axes.0[axis]).or_default().push(case));
        let logs = || parts.values().filter_map(|cases| Some(mean(cases, evidence.variant, SPEEDUP)?.value.ln()));
        (logs().fold(f64::MIN, f64::max) - logs().fold(f64::MAX, f64::min), axis, parts.clone())
    };
    let axes = varying(cases.iter().map(|case| &case.axes)).into_iter().filter(|_| !evidence.record.is_diff());
    let Some((_, axis, parts)) = axes.map(split).max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return Table::new("", [""], []);
    };
    let rows = parts.into_iter().take(MOST_MOVED).map(|(value, cases)| Row {
        name: show_setting(axis, value),
        evidence,
        cases,
        verdict: None,
    });
    let name = axis.replace('_', " ");
    table(&format!("By {name}, which matters most:"), &name, decision, rows.collect())
}

pub(super) fn peers_table(decision: &Decision<'_>) -> Table {
    let Evidence { record, variant, cases, .. } = &decision.evidence[0];
    let cases = size_groups(record, cases).pop().map(|group| group.cases).unwrap_or_default();
    let row = |peer: usize| {
        let lead = full_mean(&cases, *variant, SPEEDUP)?.over(full_mean(&cases, peer, SPEEDUP)?);
        Some(vec![record.variants[peer].name.clone(), show_time(record, &cases, peer)?, lead.show()])
    };
    let lead = format!("Speedup of {} over it", record.variants[*variant].name);
    Table::new(
        "Beside other people's code:",
        ["Peer", "Time", &lead],
        record.with_roles(&[Role::Peer]).into_iter().filter_map(row),
    )
}

/// Every case, the slowest first.
pub(super) fn cases_table<'a>(decision: &'a Decision<'a>) -> Table {
    let rows: Vec<Row<'_>> = decision.cases().map(|effect| case_row(decision, effect)).collect();
    let title = format!("All {}, the slowest first", count(rows.len(), noun(decision.evidence[0].record)));
    table(&title, "Where", decision, if rows.len() > 1 { rows } else { Vec::new() })
}

/// What was measured, and how each side was built.
pub(super) fn facts(record: &Record) -> Vec<String> {
    let definition = &record.definition;
    let input = record.input.as_ref().map(|input| format!(", on {input}")).unwrap_or_default();
    let cases = count(record.cases.len(), noun(record));
    let subject = format!("Measured: {cases} of {}{input}. {}", definition.name, definition.question);
    let is_shown = |place: &usize| *place == BASELINE || *place != CONTROL && record.proposed.contains(place);
    let sides = (0..record.variants.len()).filter(is_shown).map(|place| &record.variants[place]);
    let checked = (!record.is_unchecked && record.variants.iter().all(|variant| variant.contract.is_none())).then(
        || match record.is_diff() {
            true => "Standard output and exit status were compared in every run.".into(),
            false => "Each variant's output was checked against a naive decoder's or join's.".into(),
        },
    );
    [subject.trim().into()]
        .into_iter()
        .chain(sides.map(|variant| format!("{}: {}.", variant.name, show_build(variant))))
        .chain(checked)
        .collect()
}
