//! One experiment's report, and the page of a whole results folder.

use super::table::{Table, markdown};
use super::{charts, comment, evidence, explanation, project, sentences, tables, warnings};
use crate::judge::decision::{Decision, decide};
use crate::record::Record;
use crate::record::bisection::Bisection;
use crate::text::printable;
use lanebench_plots::format_number;
use minijinja::{Environment, context, value::Serde};
use serde::Serialize;

/// A table on the page ends here, and points to `summary.csv`.
const MOST_ROWS: usize = 500;

#[derive(Clone, Serialize)]
pub(super) struct DrawnChart {
    pub(super) name: String,
    title: String,
    pub(super) svg: String,
}

/// A decision, or the fastest variant where there is none.
#[derive(Serialize)]
struct Answer {
    headline: String,
    /// For a project: what was compared, and what moved.
    opening: Vec<String>,
    moved: Option<Table>,
    reasons: Vec<String>,
    chart: Option<String>,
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
    let workers = || record.cases.iter().map(|case| case.workers.len());
    let figure = match workers().min().zip(workers().max()).unwrap_or_default() {
        (_, 0 | 1) => "a median of paired rounds in one process".into(),
        (least, most) if least == most => format!("a mean over {least} processes of paired rounds"),
        (least, most) => format!("a mean over {least} to {most} processes of paired rounds"),
    };
    format!(
        "Measured on {} with {}; {}, {}, wide compiled for {}; commit {}, seed {}{}. Each figure is {figure}, with a 95% confidence interval. A change is named from {}%.",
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

/// `pages` are those of `records`, in their order.
fn answers(records: &[&Record], pages: &[Page]) -> Vec<Answer> {
    let chart = |record: &Record, name: &str| {
        let charts = &pages[records.iter().position(|own| std::ptr::eq(*own, record))?].charts;
        charts.iter().find(|chart| chart.name == name).or(charts.first()).map(|chart| chart.svg.clone())
    };
    let decided = |decision: Decision<'_>| {
        let names_one = decision
            .evidence
            .iter()
            .find_map(|own| Some((own.record, &own.proposal?.chart[..])).filter(|(_, name)| !name.is_empty()));
        let (record, name) = names_one.unwrap_or((decision.evidence[0].record, ""));
        let opening = project::opening(record);
        let mut moved = (!opening.is_empty()).then(|| evidence::moved_table(&decision).without_last_column());
        moved.take_if(|table| table.rows.is_empty());
        Answer {
            headline: decision.headline(),
            opening,
            moved,
            reasons: decision.reasons(),
            chart: chart(record, name),
        }
    };
    let undecided = records.iter().filter(|record| record.proposed.is_empty());
    let fastest = |record: &&Record| Answer {
        headline: sentences::comparison(record),
        opening: Vec::new(),
        moved: None,
        reasons: Vec::new(),
        chart: chart(record, ""),
    };
    decide(records).into_iter().map(decided).chain(undecided.map(fastest)).collect()
}

impl Page {
    pub(super) fn new(record: &Record, folder: &str) -> Self {
        let drawn = |(name, figure): (String, lanebench_plots::Figure)| DrawnChart {
            name,
            svg: figure.to_svg(),
            title: figure.title,
        };
        let shortened = |mut table: Table| {
            if table.rows.len() > MOST_ROWS {
                table.title +=
                    &format!(": the first {MOST_ROWS} of {} rows; summary.csv has every case", table.rows.len());
                table.rows.truncate(MOST_ROWS);
            }
            table
        };
        let explained = explanation::explained(record);
        let causes = explained.iter().map(|(case, own)| Why {
            benchmark: case.benchmark(),
            summary: own.summary(),
            chart: own.chart(record, case).to_svg(),
            table: own.table(["old", "new"]),
            listing: own.listing(["old", "new"]),
        });
        let by_function = explained.first().map(|(case, own)| ("functions".into(), own.chart(record, case)));
        Self {
            causes: causes.collect(),
            name: record.name().into(),
            folder: folder.into(),
            question: record.definition.question.clone(),
            advice: record.definition.advice.clone(),
            charts: charts::all(record).into_iter().chain(by_function).map(drawn).collect(),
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
        for answer in answers(&[record], std::slice::from_ref(self)) {
            let lines = answer.opening.iter().chain(&answer.reasons);
            let reasons = String::from_iter(lines.map(|reason| format!("- {}\n", markdown(reason))));
            text += &format!("# {}\n\n{reasons}\n", markdown(&answer.headline));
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
    let answers = answers(&records, &pages);
    let warnings = warnings::leading(&records);
    let machine = records.first().map(|record| comment::machine(record));
    let bisection = bisection.map(|own| {
        let chart = own.chart().map(|chart| chart.to_svg());
        context! { headline => own.headline(), reasons => Serde(own.reasons()), chart }
    });
    let mut templates = Environment::new();
    templates.add_template("index.html", include_str!("../../templates/index.html"))?;
    let context = context! { pages => Serde(&pages), answers => Serde(&answers), warnings => Serde(&warnings), machine, bisection, glossary => GLOSSARY };
    let page = templates.get_template("index.html")?.render(context)?;
    Ok(page.split_inclusive('\n').map(|line| printable(line.trim_end_matches('\n')) + "\n").collect())
}
