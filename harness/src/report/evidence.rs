//! The tables and facts that bear a decision out.

use super::places::{Stated, phrase, place_of_size};
use super::table::Table;
use super::tables::{show_build, show_time};
use crate::judge::decision::{Decision, Effect, Evidence};
use crate::judge::labels::{size_groups, varying};
use crate::judge::verdict::Weighed;
use crate::judge::{SPEEDUP, full_mean, mean};
use crate::record::{BASELINE, CONTROL, CaseRecord, Record};
use crate::text::{capitalised, count, show_setting};
use indexmap::IndexMap;
use lanebench_experiments::{Role, Setting};

/// The most cases that moved which a comment leads with.
const MOST_MOVED: usize = 20;
/// The squares of a drawn interval on each side of the one for no change.
const SQUARES: i32 = 5;
/// A drawn interval's scale reaches at least this change, so that noise does not look large.
const LEAST_REACH: f64 = 0.1;

/// A chart in one cell, since a comment cannot hold a picture: the interval of the change in time, on a log scale that
/// reaches `reach` to each side. Squares are as wide as each other in any font.
fn drawn(weighed: &Weighed, reach: f64) -> String {
    let time = weighed.speedup.inverse();
    let square = |ratio: f64| ((f64::from(SQUARES) * ratio.ln() / reach).round() as i32).clamp(-SQUARES, SQUARES);
    let paint = |place: i32| match place {
        _ if !(square(time.low)..=square(time.high)).contains(&place) => {
            if place == 0 {
                '🔲'
            } else {
                '⬜'
            }
        }
        _ if weighed.verdict.is_slower() => '🟧',
        _ if weighed.verdict.is_faster() => '🟦',
        _ => '⬛',
    };
    (-SQUARES..=SQUARES).map(paint).collect()
}

/// Some cases of one experiment, and their name.
struct Row<'a> {
    name: String,
    evidence: &'a Evidence<'a>,
    cases: Vec<&'a CaseRecord>,
    weighed: Weighed,
}

fn table(title: &str, first: &str, decision: &Decision<'_>, rows: Vec<Row<'_>>) -> Table {
    let reach = rows.iter().map(|row| row.weighed.speedup.value.ln().abs()).fold(LEAST_REACH, f64::max);
    let texts = |row: &Row<'_>| {
        let time = |variant| show_time(row.evidence.record, &row.cases, variant);
        let change = row.evidence.record.change(&row.weighed).cell();
        Some(vec![row.name.clone(), time(BASELINE)?, time(row.evidence.variant)?, change, drawn(&row.weighed, reach)])
    };
    let Evidence { record, variant, .. } = decision.evidence[0];
    let header = [first, &record.variants[BASELINE].name, &record.variants[variant].name, "Change", "Faster · slower"];
    Table::new(title, header, rows.iter().filter_map(texts))
}

fn case_row<'a>(decision: &'a Decision<'a>, effect: &Effect<'a>) -> Row<'a> {
    let evidence = &decision.evidence[effect.evidence];
    let name = decision.name_of(evidence, effect.cases[0]);
    Row { name, evidence, cases: effect.cases.clone(), weighed: effect.weighed }
}

/// The cases that moved, the worst first. Every slower one comes before any faster one is shown.
pub(super) fn moved_table<'a>(decision: &'a Decision<'a>) -> Table {
    let slower = decision.cases().filter(|effect| effect.verdict().is_slower());
    let mut moved: Vec<_> = slower.clone().take(MOST_MOVED).collect();
    let faster: Vec<_> = decision.cases().filter(|effect| effect.verdict().is_faster()).collect();
    moved.extend(&faster[faster.len().saturating_sub(MOST_MOVED - moved.len())..]);
    let all = slower.count() + faster.len();
    let title = if all > moved.len() { format!("{} of the {all} that moved:", moved.len()) } else { String::new() };
    let rows = moved.into_iter().map(|effect| case_row(decision, effect)).collect();
    table(&title, &capitalised(decision.noun()), decision, rows)
}

/// The stated figures, and the slower cases.
pub(super) fn stated_table<'a>(decision: &'a Decision<'a>) -> Table {
    let mut rows = Vec::new();
    for Stated { evidence, text, groups } in Stated::all(decision) {
        let row = |(group, weighed)| Row {
            name: phrase(&[&text, &place_of_size(evidence.record, &group)]),
            evidence,
            cases: group.cases,
            weighed,
        };
        rows.extend(groups.into_iter().map(row));
    }
    let slower = decision.cases().filter(|effect| effect.verdict().is_slower()).take(MOST_MOVED);
    let slower: Vec<_> = slower.filter(|effect| rows.iter().all(|row| row.weighed != effect.weighed)).collect();
    rows.extend(slower.into_iter().map(|effect| case_row(decision, effect)));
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
    let axes = varying(cases.iter().map(|case| &case.axes)).into_iter();
    let Some((_, axis, parts)) = axes.map(split).max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return Table::new("", [""], []);
    };
    let row = |(value, cases): (&Setting, Vec<&'a CaseRecord>)| {
        let name = show_setting(&evidence.record.definition.words, axis, value);
        Some(Row { name, evidence, weighed: evidence.record.weigh(&cases, evidence.variant)?, cases })
    };
    let rows = parts.into_iter().take(MOST_MOVED).filter_map(row);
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
    let title = format!("All {}, the slowest first", count(rows.len(), decision.noun()));
    table(&title, &capitalised(decision.noun()), decision, if rows.len() > 1 { rows } else { Vec::new() })
}

/// What was measured, and how each side was built.
pub(super) fn facts(record: &Record) -> Vec<String> {
    let definition = &record.definition;
    let input = record.input.as_ref().map(|input| format!(", on {input}")).unwrap_or_default();
    let cases = count(record.cases.len(), record.noun());
    let subject = format!("Measured: {cases} of {}{input}. {}", definition.name, definition.question);
    let is_shown = |place: &usize| *place == BASELINE || *place != CONTROL && record.proposed.contains(place);
    let sides = (0..record.variants.len()).filter(is_shown).map(|place| &record.variants[place]);
    let checked = (record.variants.iter().all(|variant| variant.contract.is_none()))
        .then(|| "Each variant's output was checked against a naive decoder's or join's.".into());
    [subject.trim().into()]
        .into_iter()
        .chain(sides.map(|variant| format!("{}: {}.", variant.name, show_build(variant))))
        .chain(checked)
        .collect()
}
