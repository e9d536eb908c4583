//! What `run` prints: the decisions on one screen, and with `--verbose` every table.

use super::{sentences, tables, warnings};
use crate::judge::decision::decide;
use crate::record::Record;
use crate::text::printable;
use indexmap::IndexSet;
use std::path::Path;

const COLUMNS: usize = 100;
const LINES: usize = 33;

pub(crate) fn wrap(text: &str, indent: &str) -> Vec<String> {
    let hanging = format!("{indent}  ");
    let options = textwrap::Options::new(COLUMNS)
        .initial_indent(indent)
        .subsequent_indent(&hanging)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

/// Blocks of lines that follow the decisions as far as they fit, the most needed first.
fn extras(records: &[&Record]) -> Vec<Vec<String>> {
    let rows = records.iter().flat_map(|record| warnings::notes_table(record).rows);
    let is_needed = |note: &String| {
        note.starts_with("warning: ")
            || note.contains(" skipped: ") && !records[0].is_diff()
            || note.starts_with("sample")
            || note.starts_with("keys: ")
    };
    let notes = IndexSet::<String>::from_iter(rows.map(|mut row| row.remove(1)).filter(is_needed));
    let mut blocks = vec![notes.iter().take(4).flat_map(|note| wrap(note, "")).collect()];
    if let [record] = records
        && !record.is_diff()
    {
        let claims =
            tables::claims_table(record, &record.definition.claims).rows.into_iter().filter(|row| !row[3].is_empty());
        let claim =
            |row: Vec<String>| wrap(&format!("{} ({}, {}): {}, {}", row[0], row[2], row[3], row[4], row[5]), "");
        // The slowest case is too wide a column for one screen.
        let mut variants = tables::variants_tables(record).pop();
        variants
            .iter_mut()
            .flat_map(|table| table.rows.iter_mut().chain([&mut table.header]))
            .for_each(|row| row.truncate(row.len() - 1));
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
        lines.extend(decision.reasons().iter().flat_map(|reason| wrap(reason, "  ")));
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
    let cases = if records[0].is_diff() { "" } else { "A case is one combination of input settings. " };
    let mut end = wrap(&format!("{cases}Ranges in brackets are 95% intervals."), "");
    end.extend(wrap(
        &format!(
            "Charts and every case: {}{}",
            out.join("index.html").display(),
            if verbose { "" } else { "; --verbose prints the tables" }
        ),
        "",
    ));

    for record in records.iter().filter(|_| verbose) {
        lines.push(format!("\n== {} ==", record.name()));
        lines.extend(tables::all(record).iter().map(ToString::to_string));
    }
    for block in if verbose { Vec::new() } else { extras(records) } {
        if !block.is_empty()
            && lines.len() + block.len() + end.len() + 2 <= LINES
            && block.iter().all(|line| line.chars().count() <= COLUMNS)
        {
            lines.extend([String::new()].into_iter().chain(block));
        }
    }
    [lines, vec![String::new()], end].concat().join("\n")
}
