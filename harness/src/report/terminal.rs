//! What `run` prints: the decisions on one screen, and with `--verbose` every table.

use super::table::Table;
use super::{evidence, project, sentences, tables, warnings};
use crate::judge::decision::decide;
use crate::record::Record;
use crate::text::printable;
use indexmap::IndexSet;
use std::path::Path;

const COLUMNS: usize = 100;
const LINES: usize = 33;
const MOST_NOTES: usize = 4;

pub(crate) fn wrap(text: &str, indent: &str) -> Vec<String> {
    let hanging = format!("{indent}  ");
    let options = textwrap::Options::new(COLUMNS)
        .initial_indent(indent)
        .subsequent_indent(&hanging)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

/// Blocks of lines that follow an experiment's decisions as far as they fit, the most needed first.
fn extras(records: &[&Record]) -> Vec<Vec<String>> {
    let rows = records.iter().flat_map(|record| warnings::notes_table(record).rows);
    let notes = IndexSet::<String>::from_iter(rows.map(|mut row| row.remove(1)));
    let mut blocks = vec![notes.iter().take(MOST_NOTES).flat_map(|note| wrap(note, "")).collect()];
    if let [record] = records {
        let claims =
            tables::claims_table(record, &record.definition.claims).rows.into_iter().filter(|row| !row[3].is_empty());
        let claim =
            |row: Vec<String>| wrap(&format!("{} ({}, {}): {}, {}", row[0], row[2], row[3], row[4], row[5]), "");
        // The slowest case is too wide a column for one screen.
        let variants = tables::variants_tables(record).pop().map(Table::without_last_column);
        blocks.extend(
            variants
                .filter(|table| !table.rows.is_empty())
                .map(|table| table.to_string().lines().map(String::from).collect()),
        );
        blocks.push(claims.flat_map(claim).collect());
        let placement = |row: Vec<String>| {
            wrap(
                &format!("With a single code placement, the speedup of {} would have been off by {}.", row[0], row[1]),
                "",
            )
        };
        blocks.push(tables::placement_table(record).rows.into_iter().flat_map(placement).collect());
    }
    blocks
}

/// The warnings, then the decisions.
pub(crate) fn answers(records: &[&Record]) -> Vec<String> {
    let mut lines: Vec<_> = warnings::leading(records).iter().flat_map(|warning| wrap(warning, "")).collect();
    for decision in decide(records) {
        lines.extend(wrap(&decision.headline(), ""));
        let opening = project::opening(decision.evidence[0].record);
        lines.extend(decision.reasons().iter().chain(&opening).flat_map(|reason| wrap(reason, "  ")));
        let moved = (!opening.is_empty()).then(|| evidence::moved_table(&decision).without_last_column());
        let moved = moved.filter(|table| table.rows.len() > sentences::NAMED).map(|table| table.to_string());
        lines.extend(moved.iter().flat_map(|table| table.lines().map(String::from)));
    }
    lines.extend(
        records
            .iter()
            .filter(|record| record.proposed.is_empty())
            .flat_map(|record| wrap(&sentences::comparison(record), "")),
    );
    lines
}

pub(crate) fn summary(records: &[&Record], out: &Path, verbose: bool) -> String {
    let mut lines = answers(records);
    let is_experiment = records[0].project.is_none();
    let cases = if is_experiment { "A case is one combination of input settings. " } else { "" };
    let mut end = wrap(&format!("{cases}Ranges in brackets are 95% confidence intervals."), "");
    end.extend(wrap(
        &format!(
            "Charts and every {}: {}{}",
            records[0].noun(),
            out.join("index.html").display(),
            if verbose { "" } else { "; --verbose prints the tables" }
        ),
        "",
    ));

    for record in records.iter().filter(|_| verbose) {
        lines.push(format!("\n== {} ==", record.name()));
        lines.extend(tables::all(record).iter().map(ToString::to_string));
    }
    for block in if is_experiment && !verbose { extras(records) } else { Vec::new() } {
        if !block.is_empty()
            && lines.len() + block.len() + end.len() + 2 <= LINES
            && block.iter().all(|line| line.chars().count() <= COLUMNS)
        {
            lines.extend([String::new()].into_iter().chain(block));
        }
    }
    [lines, vec![String::new()], end].concat().join("\n")
}
