//! One experiment's report, before it takes the form of Markdown, Jira or HTML.

use super::charts;
use super::table::{Table, jira, markdown, printable};
use crate::analysis::claims::{self, Outcome};
use crate::analysis::stats::{Estimate, Verdict};
use crate::analysis::{SPEEDUP, TIME, mean, show_ratio};
use crate::record::{CellRecord, Measured, Record};
use indexmap::IndexMap;
use lanebench_experiments::{Claim, Role, Summary};
use lanebench_plots::format_number;
use serde::Serialize;

pub(super) const CONTROL_STRAYS: &str = "the control strays, so this cell's ratios are suspect";

#[derive(Serialize)]
pub(crate) struct DrawnChart {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) svg: String,
}

#[derive(Serialize)]
pub(crate) struct Page {
    pub(crate) name: String,
    pub(crate) folder: String,
    pub(crate) question: String,
    pub(crate) advice: String,
    pub(crate) verdict: Vec<String>,
    pub(crate) charts: Vec<DrawnChart>,
    pub(crate) tables: Vec<Table>,
    pub(crate) method: String,
    pub(crate) command: String,
}

fn worst_cell(record: &Record, variant: usize) -> Option<(&CellRecord, Estimate)> {
    record
        .cells
        .iter()
        .filter_map(|cell| Some((cell, cell.estimate(variant, SPEEDUP)?)))
        .min_by(|a, b| a.1.value.total_cmp(&b.1.value))
}

pub(crate) fn verdict(record: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    let wrong = record
        .cells
        .iter()
        .flat_map(|cell| &cell.results)
        .filter(|result| matches!(result, Measured::Wrong { .. }))
        .count();
    lines.extend((wrong > 0).then(|| format!("WRONG: {wrong} results differ from the oracle's, and have no time.")));
    lines.extend(
        (record.cells.len() < record.total_cells)
            .then(|| format!("Partial: {} of {} cells.", record.cells.len(), record.total_cells)),
    );
    let means = record
        .with_roles(&[Role::Candidate, Role::Peer])
        .into_iter()
        .filter_map(|variant| Some((variant, mean(&record.cells, variant, SPEEDUP)?, worst_cell(record, variant)?)));
    lines.push(match means.max_by(|a, b| a.1.value.total_cmp(&b.1.value)) {
        Some((best, mean, (cell, worst))) => format!(
            "The best variant is {}: {} over {} ({}), and {} in its worst cell ({}).",
            record.variants[best].name,
            show_ratio(mean.value),
            record.variants[0].name,
            mean.verdict(record.threshold).name(),
            show_ratio(worst.value),
            record.cell_label(cell)
        ),
        None => "No variant was timed beside the baseline.".into(),
    });
    let outcomes: Vec<Outcome> =
        record.definition.claims.iter().filter_map(|claim| Some(claims::judge(record, claim)?.outcome)).collect();
    let count = |wanted: &[Outcome]| outcomes.iter().filter(|outcome| wanted.contains(outcome)).count();
    let (held, missed, unclear) =
        (count(&[Outcome::Held]), count(&[Outcome::MissedAbove, Outcome::MissedBelow]), count(&[Outcome::Unclear]));
    lines.extend(
        (held + missed + unclear > 0).then(|| format!("Claims: {held} held, {missed} missed, {unclear} unclear.")),
    );
    let strays = record.cells.iter().filter(|cell| record.control_strays(cell)).count();
    lines.extend((strays > 0).then(|| format!("The control strays in {strays} of {} cells.", record.cells.len())));
    lines
}

pub(crate) fn variants_table(record: &Record) -> Table {
    let row = |variant: usize| {
        let mut row = vec![record.variants[variant].name.clone(), record.variants[variant].role.name().into()];
        row.push(format_number(mean(&record.cells, variant, TIME)?.value));
        let Some((speedup, (cell, worst))) =
            mean(&record.cells, variant, SPEEDUP).zip(worst_cell(record, variant)).filter(|_| variant > 0)
        else {
            return Some([row, vec![String::new(); 3]].concat());
        };
        let count = |verdict| {
            record.cells.iter().filter(|cell| record.verdict(cell, variant) == Some(verdict)).count().to_string()
        };
        row.push(format!("{} ({:.2}–{:.2})", show_ratio(speedup.value), speedup.low, speedup.high));
        row.push(format!("{} at {}", show_ratio(worst.value), record.cell_label(cell)));
        row.push([Verdict::Faster, Verdict::Same, Verdict::Unclear, Verdict::Slower].map(count).join(" / "));
        Some(row)
    };
    let header = [
        "Variant",
        "Role",
        &format!("ns/{}", record.item),
        "Speedup",
        "Worst cell",
        "Faster / same / unclear / slower",
    ];
    Table::new("Variants, as geometric means over the cells", header, (0..record.variants.len()).filter_map(row))
}

pub(crate) fn claims_table<'a>(record: &Record, chosen: impl IntoIterator<Item = &'a Claim>) -> Table {
    let row = |claim: &Claim| {
        let show = |value| claims::show(claim, value);
        let span =
            |low, high| if show(low) == show(high) { show(low) } else { format!("{} to {}", show(low), show(high)) };
        let claimed = match (claim.low, claim.high) {
            (Some(low), Some(high)) => span(low, high),
            (Some(low), None) => format!("at least {}", show(low)),
            (None, Some(high)) => format!("at most {}", show(high)),
            (None, None) => String::new(),
        };
        let (measured, outcome) = claims::judge(record, claim).map_or((String::new(), "not measured"), |found| {
            let cells = span(found.range.0, found.range.1);
            let is_enough = claim.summary == Summary::Each || cells == show(found.mean.value);
            (
                if is_enough { cells } else { format!("{} (cells {cells})", show(found.mean.value)) },
                found.outcome.name(),
            )
        });
        vec![claim.text.clone(), claim.source.clone(), claim.variant.clone(), claimed, measured, outcome.into()]
    };
    Table::new("Claims", ["Claim", "Source", "Variant", "Claimed", "Measured", "Outcome"], chosen.into_iter().map(row))
}

/// The leader stays until another variant is faster than it beyond the threshold.
fn winners_table(record: &Record) -> Table {
    let (mut rows, mut leader): (_, Option<usize>) = (Vec::new(), None);
    for cell in &record.cells {
        let Some(fastest) = cell.fastest(record.competitors()) else { continue };
        let lead = leader.and_then(|leader| {
            Some(Estimate::of_ratios(cell.results[leader].samples()?, cell.results[fastest].samples()?))
        });
        if lead.is_none_or(|lead| lead.verdict(record.threshold) == Verdict::Faster) {
            rows.push(vec![
                record.cell_label(cell),
                record.variants[fastest].name.clone(),
                lead.map(|lead| show_ratio(lead.value)).unwrap_or_default(),
            ]);
            leader = Some(fastest);
        }
    }
    Table::new(
        "Where the winner changes, in the order of the sweep",
        ["From cell", "Winner", "Over the last winner"],
        rows,
    )
}

fn cells_table(record: &Record) -> Table {
    let row = |cell: &CellRecord| {
        let time = cell.estimate(0, TIME).map_or(cell.results[0].status().into(), |time| format_number(time.value));
        let speedup = |variant| {
            cell.estimate(variant, SPEEDUP)
                .map_or(cell.results[variant].status().into(), |speedup| show_ratio(speedup.value))
        };
        [record.cell_label(cell), time].into_iter().chain((1..record.variants.len()).map(speedup)).collect()
    };
    let header = ["Cell".into(), format!("{}, ns/{}", record.variants[0].name, record.item)]
        .into_iter()
        .chain(record.variants[1..].iter().map(|variant| variant.name.clone()));
    Table::new("Speedup in each cell", header, record.cells.iter().map(row))
}

fn metrics_table(record: &Record) -> Table {
    let row = |variant: usize| {
        let means = record.metrics.iter().map(|metric| {
            mean(&record.cells, variant, metric).map(|mean| format_number(mean.value)).unwrap_or_default()
        });
        [record.variants[variant].name.clone()].into_iter().chain(means).collect::<Vec<_>>()
    };
    let rows = record.competitors().into_iter().map(row).filter(|row| row[1..].iter().any(|text| !text.is_empty()));
    Table::new(
        "Counted figures, as means over the cells",
        ["Variant"].into_iter().chain(record.metrics.iter().map(String::as_str)),
        rows,
    )
}

pub(crate) fn notes_table(record: &Record) -> Table {
    let mut places: IndexMap<String, Vec<String>> = IndexMap::new();
    for cell in &record.cells {
        let mut refused: IndexMap<(&str, &str), Vec<&str>> = IndexMap::new();
        for (variant, result) in record.variants.iter().zip(&cell.results) {
            result.reason().inspect(|reason| refused.entry((result.status(), reason)).or_default().push(&variant.name));
        }
        let refusals = refused.iter().map(|((status, reason), names)| {
            format!(
                "{} {status}: {reason}",
                if names.len() == record.variants.len() { "all".into() } else { names.join(", ") }
            )
        });
        for note in
            refusals.chain(cell.notes.iter().cloned()).chain(record.control_strays(cell).then(|| CONTROL_STRAYS.into()))
        {
            places.entry(note).or_default().push(record.cell_label(cell));
        }
    }
    let rows = places.into_iter().flat_map(|(note, cells)| {
        let cells =
            if cells.len() > 1 && cells.len() == record.cells.len() { vec!["every cell".into()] } else { cells };
        cells.into_iter().map(move |cell| vec![cell, note.clone()])
    });
    Table::new("Notes", ["Cell", "Note"], rows)
}

pub(crate) fn method(record: &Record) -> String {
    let (machine, build) = (&record.machine, &record.build);
    format!(
        "Measured on {} with {}; {}, {}, wide compiled for {}; commit {}, seed {}{}. Each figure is a median of paired rounds, with a 95% interval; a verdict needs a difference of {}%.",
        machine.cpu,
        machine.instruction_sets.join(", "),
        build.rustc.split(" (").next().unwrap_or_default(),
        build.flags,
        build.wide_backend,
        build.commit,
        record.seed,
        record.input.as_ref().map(|input| format!("; input {input}")).unwrap_or_default(),
        format_number(record.threshold * 100.0)
    )
}

impl Page {
    pub(crate) fn new(record: &Record) -> Self {
        let definition = &record.definition;
        let tables = [
            claims_table(record, &definition.claims),
            variants_table(record),
            notes_table(record),
            metrics_table(record),
            winners_table(record),
            cells_table(record),
        ];
        Self {
            name: definition.name.clone(),
            folder: definition.name.clone(),
            question: definition.question.clone(),
            advice: definition.advice.clone(),
            verdict: verdict(record),
            charts: charts::all(record)
                .into_iter()
                .map(|(name, figure)| DrawnChart { name, svg: figure.to_svg(), title: figure.title })
                .collect(),
            tables: tables.into_iter().filter(|table| !table.rows.is_empty()).collect(),
            method: method(record),
            command: printable(&record.command),
        }
    }

    fn opening(&self, escape: fn(&str) -> String) -> String {
        [&self.question, &self.verdict.join(" "), &self.advice]
            .into_iter()
            .filter(|text| !text.is_empty())
            .map(|text| escape(text.trim()) + "\n\n")
            .collect()
    }

    pub(crate) fn to_markdown(&self) -> String {
        let charts: String =
            self.charts.iter().map(|chart| format!("![{}]({}.svg)\n\n", markdown(&chart.title), chart.name)).collect();
        let tables: String =
            self.tables.iter().map(|table| format!("## {}\n\n{}\n", table.title, table.to_markdown())).collect();
        format!(
            "# {}\n\n{}{charts}{tables}## Method\n\n{}\n\n    {}\n",
            markdown(&self.name),
            self.opening(markdown),
            markdown(&self.method),
            self.command
        )
    }

    pub(crate) fn to_jira(&self) -> String {
        let tables: String =
            self.tables.iter().map(|table| format!("h3. {}\n{}\n", table.title, table.to_jira())).collect();
        format!(
            "h2. {}\n{}{tables}{}\n\n{}\n",
            jira(&self.name),
            self.opening(jira),
            jira(&self.method),
            jira(&self.command)
        )
    }
}
