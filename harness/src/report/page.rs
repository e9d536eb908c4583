//! One experiment's report, and the page of a whole results folder.

use super::chart::{self, Dataset};
use super::explanation::Explained;
use super::opening::{Finding, findings};
use super::table::{Table, markdown};
use super::{comment, explanation, tables, warnings};
use crate::judge::stats::average;
use crate::record::bisection::Bisection;
use crate::record::{BASELINE, Record};
use crate::text::printable;
use lanebench_plots::format_number;
use minijinja::{Environment, context, value::Serde};
use serde::Serialize;

/// A table on the page ends here, and points to `summary.csv`.
const MOST_ROWS: usize = 500;
/// A longer one is folded, so that it does not stand between an answer and its charts.
const MOST_OPEN_ROWS: usize = 26;
/// The name of the chart of an explanation.
const BY_FUNCTION: &str = "functions";

#[derive(Clone, Serialize)]
pub(super) struct DrawnChart {
    pub(super) name: String,
    title: String,
    pub(super) svg: String,
}

/// A question, its answer or ruling, and the charts that bear it out.
#[derive(Default, Serialize)]
pub(crate) struct Section {
    pub(crate) questions: Vec<String>,
    pub(crate) headline: String,
    /// For a project: what was compared.
    pub(crate) opening: Vec<String>,
    pub(crate) reasons: Vec<String>,
    pub(crate) tables: Vec<Table>,
    /// As SVG.
    pub(crate) charts: Vec<String>,
    /// Tables that a reader opens.
    pub(crate) folded: Vec<Table>,
}

/// Why one benchmark moved.
#[derive(Serialize)]
struct Why {
    benchmark: String,
    summary: Vec<String>,
    chart: String,
    table: Table,
    listing: String,
}

#[derive(Serialize)]
pub(super) struct Page {
    causes: Vec<Why>,
    name: String,
    folder: String,
    question: String,
    advice: String,
    pub(super) charts: Vec<DrawnChart>,
    tables: Vec<Table>,
    method: String,
    command: String,
}

pub(crate) fn method(record: &Record) -> String {
    let machine = &record.machine;
    let build = &record.build;
    let workers =
        || record.cases.iter().filter(|case| case.is_timed(crate::record::BASELINE)).map(|case| case.workers.len());
    let figure = match workers().min().zip(workers().max()).unwrap_or_default() {
        (_, 0 | 1) => "a median of paired rounds in one process".into(),
        (least, most) if least == most => format!("a mean over {least} processes of paired rounds"),
        (least, most) => format!("a mean over {least} to {most} processes of paired rounds"),
    };
    let rates: Vec<f64> = record.cases.iter().filter_map(|case| case.clock_ghz(BASELINE)).collect();
    let clock = match &record.clock {
        Some(method) if !rates.is_empty() => format!(" The clock ran at {:.2} GHz, by {method}.", average(&rates)),
        _ if record.project.is_some() => String::new(),
        _ => " The clock rate was not measured, so there are no cycles.".into(),
    };
    format!(
        "Measured on {} with {}; {}, {}, wide compiled for {}; commit {}, seed {}{}. Each figure is {figure}, with a 95% confidence interval. A change is named from {}%.{clock}",
        if machine.cpu.contains(&machine.name()) {
            machine.cpu.clone()
        } else {
            format!("{}, {},", machine.name(), machine.cpu)
        },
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

/// `pages` are those of `records`, in their order. A record's charts follow the last finding that rests on it.
fn sections(records: &[&Record], pages: &[Page]) -> Vec<Section> {
    let findings = findings(records);
    let rests_on =
        |finding: &Finding<'_>, record: &Record| finding.records.iter().any(|other| std::ptr::eq(*other, record));
    let section = |(place, finding): (usize, &Finding<'_>)| {
        let is_last = |(record, _): &(&&Record, &Page)| {
            rests_on(finding, record) && !findings[place + 1..].iter().any(|later| rests_on(later, record))
        };
        let mut charts: Vec<(&&Record, &DrawnChart)> = Vec::new();
        for (record, page) in records.iter().zip(pages).filter(is_last) {
            charts.extend(
                page.charts
                    .iter()
                    .filter(|chart| page.causes.is_empty() || chart.name != BY_FUNCTION)
                    .map(|chart| (record, chart)),
            );
        }
        charts.sort_by_key(|(record, chart)| {
            record.definition.proposal.as_ref().is_none_or(|proposal| proposal.chart != chart.name)
        });
        let is_new = |record: &&&Record| !findings[..place].iter().any(|earlier| rests_on(earlier, record));
        let (tables, folded) =
            finding.tables.iter().cloned().map(shortened).partition(|table| table.rows.len() <= MOST_OPEN_ROWS);
        Section {
            questions: finding
                .records
                .iter()
                .filter(is_new)
                .map(|record| record.definition.question.clone())
                .filter(|text| !text.is_empty())
                .collect(),
            headline: finding.headline.clone(),
            opening: finding.opening.clone(),
            reasons: finding.reasons.clone(),
            tables,
            charts: charts.into_iter().map(|(_, chart)| chart.svg.clone()).collect(),
            folded,
        }
    };
    findings.iter().enumerate().map(section).collect()
}

pub(crate) fn shortened(mut table: Table) -> Table {
    if table.rows.len() > MOST_ROWS {
        table.title += &format!(": the first {MOST_ROWS} of {} rows; summary.csv has every case", table.rows.len());
        table.rows.truncate(MOST_ROWS);
    }
    table
}

impl Page {
    pub(super) fn new(record: &Record, folder: &str) -> Self {
        let drawn = |(name, figure): (String, lanebench_plots::Figure)| DrawnChart {
            name,
            svg: figure.to_svg(),
            title: figure.title,
        };
        let explained = explanation::explained(record);
        let chart = |found: &Explained<'_>| found.explanation.chart(record, &found.subject, found.sides);
        let causes = explained.iter().map(|found| Why {
            benchmark: found.subject.clone(),
            summary: found.explanation.summary(),
            chart: chart(found).to_svg(),
            table: found.explanation.table(found.sides),
            listing: found.explanation.listing(found.sides),
        });
        let by_function = explained.first().map(|found| (BY_FUNCTION.into(), chart(found)));
        Self {
            causes: causes.collect(),
            name: record.name().into(),
            folder: folder.into(),
            question: record.definition.question.clone(),
            advice: record.definition.advice.clone(),
            charts: chart::all(&Dataset::of(record)).into_iter().chain(by_function).map(drawn).collect(),
            tables: tables::all(record).into_iter().map(shortened).collect(),
            method: method(record),
            command: printable(&record.command),
        }
    }

    pub(super) fn to_markdown(&self, record: &Record) -> String {
        let paragraph = |text: &String| if text.is_empty() { String::new() } else { markdown(text.trim()) + "\n\n" };
        let mut text = String::from_iter(
            warnings::leading(&[record]).iter().map(|warning| format!("**{}**\n\n", markdown(warning))),
        );
        for finding in findings(&[record]) {
            let lines = finding.opening.iter().chain(&finding.reasons);
            let reasons = String::from_iter(lines.map(|reason| format!("- {}\n", markdown(reason))));
            text += &format!("# {}\n\n{reasons}\n", markdown(&finding.headline));
            for table in finding.tables.into_iter().filter(|_| !finding.is_ruling).map(shortened) {
                text += &format!("{}:\n\n{}\n", markdown(&table.title), table.to_markdown());
            }
        }
        for why in &self.causes {
            let listing: String = why.listing.lines().map(|line| format!("    {line}\n")).collect();
            let [title, summary] = [&why.benchmark, &why.summary.join(" ")].map(|text| markdown(text));
            text += &format!("## Why {title} moved\n\n{summary}\n\n{}\n{listing}\n", why.table.to_markdown());
        }
        text += &format!(
            "## {}\n\n{}{}{GLOSSARY}\n\n",
            markdown(&self.name),
            paragraph(&self.question),
            paragraph(&self.advice)
        );
        if !record.definition.ticket.is_empty() {
            text +=
                "The decision above rests on this experiment alone. That in index.html covers all in the folder.\n\n";
        }
        text.extend(self.charts.iter().map(|chart| format!("![{}]({}.svg)\n\n", markdown(&chart.title), chart.name)));
        text.extend(
            self.tables.iter().map(|table| format!("## {}\n\n{}\n", markdown(&table.title), table.to_markdown())),
        );
        text + &format!("## Method\n\n{}\n\n    {}\n", markdown(&self.method), self.command)
    }
}

const GLOSSARY: &str = "A case is one benchmark, or one combination of input settings. A speedup is the baseline's time \
    divided by the variant's, and brackets hold its 95% confidence interval. A case is called faster or slower if the \
    change is larger than the threshold and too large to be chance. It is unclear if a change that matters could still \
    hide in the noise.";

/// `index.html`, from each record and its folder's name.
pub(super) fn index(results: &[(String, Record)], bisection: Option<&Bisection>) -> anyhow::Result<String> {
    let records: Vec<_> = results.iter().map(|(_, record)| record).collect();
    let pages: Vec<_> = results.iter().map(|(folder, record)| Page::new(record, folder)).collect();
    let sections = sections(&records, &pages);
    let warnings = warnings::leading(&records);
    let machine = records.first().map(|record| comment::machine(record));
    let bisection = bisection.map(|found| {
        let chart = found.chart().map(|chart| chart.to_svg());
        context! { headline => found.headline(), reasons => Serde(found.reasons()), chart }
    });
    render(
        context! { pages => Serde(&pages), sections => Serde(&sections), warnings => Serde(&warnings), machine, bisection, glossary => GLOSSARY },
    )
}

/// The same page for experiments that ran on several machines.
pub(crate) fn of_sections(sections: &[Section], warnings: &[String]) -> anyhow::Result<String> {
    render(context! { sections => Serde(sections), warnings => Serde(warnings), glossary => GLOSSARY })
}

fn render(context: minijinja::Value) -> anyhow::Result<String> {
    let mut templates = Environment::new();
    templates.add_template("index.html", include_str!("../../templates/index.html"))?;
    let page = templates.get_template("index.html")?.render(context)?;
    Ok(page.split_inclusive('\n').map(|line| printable(line.trim_end_matches('\n')) + "\n").collect())
}
