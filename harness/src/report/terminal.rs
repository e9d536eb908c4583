//! What `run` prints: the decisions on one screen, and with `--verbose` every table.

use super::opening::findings;
use super::table::Table;
use super::{sentences, tables, warnings};
use crate::record::Record;
use crate::text::printable;
use std::path::Path;

const COLUMNS: usize = 100;
const LINES: usize = 33;
const MOST_NOTES: usize = 4;
/// The most rows of an answer's table, and the most characters in one of its cells.
const MOST_ROWS: usize = 36;
const LONGEST_CELL: usize = 48;

pub(crate) fn wrap(text: &str, indent: &str) -> Vec<String> {
    wrap_with(text, indent, &format!("{indent}  "))
}

/// With later lines under the text's start, and not under the `label` before it.
pub(crate) fn wrap_hanging(text: &str, label: &str) -> Vec<String> {
    wrap_with(text, label, &" ".repeat(label.chars().count()))
}

fn wrap_with(text: &str, indent: &str, hanging: &str) -> Vec<String> {
    let options = textwrap::Options::new(COLUMNS)
        .initial_indent(indent)
        .subsequent_indent(hanging)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

/// Blocks of lines that follow an experiment's decisions as far as they fit, the most needed first.
fn extras(records: &[&Record]) -> Vec<Vec<String>> {
    let mut blocks = Vec::new();
    if let [record] = records {
        let notes = warnings::notes_table(record).rows.into_iter().take(MOST_NOTES);
        blocks.push(notes.flat_map(|row| wrap(&format!("Note on {}: {}", row[0], row[1]), "")).collect());
        let claims =
            tables::claims_table(record, &record.definition.claims).rows.into_iter().filter(|row| !row[3].is_empty());
        let claim =
            |row: Vec<String>| wrap(&format!("{} ({}, {}): {}, {}", row[0], row[2], row[3], row[4], row[5]), "");
        // The slowest case is too wide a column for one screen.
        let variants =
            tables::variants_tables(record).pop().filter(|_| !record.asks_for_best()).map(Table::without_last_column);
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
        blocks.push(
            tables::placement_table(record)
                .rows
                .into_iter()
                .filter(|_| record.params().is_empty())
                .flat_map(placement)
                .collect(),
        );
    }
    blocks
}

/// As much of a table as a terminal can show.
fn clipped(table: &Table) -> Vec<String> {
    let clip = |text: &String| match text.char_indices().nth(LONGEST_CELL) {
        // A choice is told from the others by its last parameter.
        Some((end, _)) if text.matches('(').count() != 1 || text.contains(" or ") => format!("{}…", &text[..end]),
        _ => text.clone(),
    };
    let rows = table.rows.iter().take(MOST_ROWS).map(|row| row.iter().map(clip).collect());
    let mut lines: Vec<String> =
        Table::new(&table.title, &table.header, rows).to_string().lines().map(String::from).collect();
    lines.extend(
        (table.rows.len() > MOST_ROWS)
            .then(|| format!(" and {} more, which the page has", table.rows.len() - MOST_ROWS)),
    );
    lines
}

/// The warnings, then the answers and the rulings.
pub(crate) fn answers(records: &[&Record]) -> Vec<String> {
    let mut lines: Vec<_> = warnings::leading(records).iter().flat_map(|warning| wrap(warning, "")).collect();
    for (place, finding) in findings(records).iter().enumerate() {
        lines.extend((place > 0).then(String::new));
        let subject = if records.len() > 1 && !finding.is_ruling {
            format!("{}: ", finding.records[0].name())
        } else {
            String::new()
        };
        lines.extend(wrap(&format!("{subject}{}", finding.headline), ""));
        lines.extend(finding.reasons.iter().chain(&finding.opening).flat_map(|reason| wrap(reason, "  ")));
        let is_shown = |table: &&Table| match finding.is_ruling {
            true => table.rows.len() > sentences::NAMED,
            false => records.len() == 1 && finding.records[0].asks_for_best(),
        };
        for table in finding.tables.iter().filter(is_shown) {
            lines.extend((!table.title.is_empty()).then(String::new).into_iter().chain(clipped(table)));
        }
    }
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
