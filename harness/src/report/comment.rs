//! A decision as a comment for a ticket or a pull request, which stands alone and is posted as it is.

use super::opening::findings;
use super::table::{Table, jira, markdown};
use super::{evidence, explanation, project, tables, warnings};
use crate::judge::decision::{Decision, decide};
use crate::judge::rule::Ruling;
use crate::record::Record;
use crate::text::{command_line, printable};
use indexmap::IndexMap;

/// GitHub's limit on a comment, less some room for a bot's own words.
const MOST_CHARACTERS: usize = 64_000;
const MOST_ROWS: usize = 400;
/// No sentence or cell needs more.
const LONGEST_TEXT: usize = 1200;

#[derive(Clone, Copy)]
pub(crate) enum Markup {
    Jira,
    Markdown,
}

/// The commands that repeat the records. Experiments that ran with the same flags share one.
pub(crate) fn commands(records: &[&Record]) -> String {
    let mut by_flags: IndexMap<Vec<String>, Vec<String>> = IndexMap::new();
    for record in records {
        let mut words = shlex::split(&record.command).unwrap_or_default();
        let flags = words.split_off(words.len().min(3));
        let names = by_flags.entry([&words[..words.len().min(2)], &flags].concat()).or_default();
        names.extend(words.get(2).filter(|name| !names.contains(name)).cloned());
    }
    let whole = |(mut words, names): (Vec<String>, Vec<String>)| {
        words.splice(words.len().min(2)..words.len().min(2), names);
        printable(&command_line(&words))
    };
    by_flags.into_iter().map(whole).collect::<Vec<_>>().join(" && ")
}

pub(crate) fn machine(record: &Record) -> String {
    let machine = &record.machine;
    let build = &record.build;
    let isa = machine.instruction_sets.last().map_or("", String::as_str);
    let rustc = build.rustc.split(" (").next().unwrap_or_default();
    format!("Machine: {}, up to {isa}. Judged by lanebench {} ({}, {rustc}).", machine.cpu, build.version, build.commit)
}

struct Comment {
    headline: String,
    /// What was compared, and what moved, where that comes before the reasons.
    opening: Option<(Vec<String>, Table)>,
    reasons: Vec<String>,
    tables: Vec<Table>,
    /// Those that a reader opens.
    folded: Vec<Table>,
    /// What was measured, and how.
    facts: Vec<String>,
    command: String,
}

fn clipped(text: &str) -> String {
    text.chars().take(LONGEST_TEXT).collect()
}

impl Comment {
    fn new(headline: String, reasons: Vec<String>, records: &[&Record]) -> Self {
        let experiments = records.iter().filter(|record| record.project.is_none());
        let facts = experiments.flat_map(|record| evidence::facts(record)).chain([machine(records[0])]);
        Self {
            headline,
            opening: None,
            reasons: [warnings::leading(records), reasons].concat(),
            tables: Vec::new(),
            folded: Vec::new(),
            facts: facts.collect::<indexmap::IndexSet<_>>().into_iter().collect(),
            command: commands(records),
        }
    }

    fn of_decision(decision: &Decision<'_>) -> Self {
        let records: Vec<&Record> = decision.evidence.iter().map(|evidence| evidence.record).collect();
        let mut comment = Self::new(decision.headline(), decision.reasons(), &records);
        let gate = match decision.ruling {
            _ if decision.baseline_is_wrong() => "fails (exit code 1)",
            Ruling::Merge | Ruling::NoChange => "passes",
            Ruling::CannotTell => "cannot tell (exit code 3)",
            Ruling::TradeOff | Ruling::DoNotMerge => "fails (exit code 1)",
        };
        let [threshold, tolerance] =
            [records[0].threshold, records[0].tolerance].map(|share| lanebench_plots::format_number(100.0 * share));
        let noun = decision.noun();
        comment.facts.insert(0, format!("The gate {gate}. A change counts from {threshold}% in a mean, and from {tolerance}% in one {noun} among many. Ranges in brackets are 95% confidence intervals."));
        if records[0].project.is_some() {
            comment.reasons.splice(0..0, explanation::first_lines(records[0]));
            comment.opening = Some((project::opening(records[0]), evidence::moved_table(decision)));
        } else {
            comment.tables = vec![
                evidence::stated_table(decision),
                evidence::split_table(decision),
                evidence::peers_table(decision),
            ];
            // A built-in workload counts much that only its own report explains.
            let is_users = records[0].definition.custom.is_some();
            if is_users { &mut comment.tables } else { &mut comment.folded }.push(tables::metrics_table(records[0]));
        }
        comment.folded.push(evidence::cases_table(decision));
        comment
    }

    /// With at most `rows` in each table.
    fn write(&self, markup: Markup, rows: usize) -> String {
        let shortened = |table: &Table| {
            let rest = table.rows.len().saturating_sub(rows);
            let title =
                if rest > 0 { format!("{} (summary.csv has {rest} more)", table.title) } else { table.title.clone() };
            let rows = table.rows.iter().take(rows).map(|row| row.iter().map(|text| clipped(text)).collect());
            (!table.rows.is_empty()).then(|| Table::new(title.trim(), &table.header, rows))
        };
        let list = |lines: &[String], bullet: &str, escape: fn(&str) -> String| -> String {
            lines.iter().take(rows.max(12)).map(|line| format!("{bullet} {}\n", escape(&clipped(line)))).collect()
        };
        let write_table = |table: Table| match markup {
            Markup::Jira => format!("{}\n{}\n", jira(&table.title).trim(), table.to_jira()).trim_start().to_string(),
            Markup::Markdown => {
                format!("{}\n\n{}\n", markdown(&table.title), table.to_markdown()).trim_start().to_string()
            }
        };
        let bullets = |lines: &[String]| match markup {
            Markup::Jira => list(lines, "*", jira),
            Markup::Markdown => list(lines, "-", markdown),
        };
        let open = |(lines, moved): &(Vec<String>, Table)| {
            format!("{}\n{}", bullets(lines), shortened(moved).map(write_table).unwrap_or_default())
        };
        let opening = self.opening.as_ref().map(open).unwrap_or_default();
        let tables: String = self.tables.iter().filter_map(shortened).map(write_table).collect();
        let body = format!("{opening}{}\n{tables}", bullets(&self.reasons));
        let facts = bullets(&self.facts);
        let command = self.command.chars().take(4 * LONGEST_TEXT).collect::<String>();
        if let Markup::Jira = markup {
            return format!("h3. {}\n{body}{facts}\n{{{{{}}}}}\n", jira(&self.headline), jira(&command));
        }
        let fold = |table: Table| {
            format!("<details><summary>{}</summary>\n\n{}\n</details>\n\n", markdown(&table.title), table.to_markdown())
        };
        let folded: String = self.folded.iter().filter_map(shortened).map(fold).collect();
        let fence = "`".repeat(command.matches('`').count() + 3);
        // Two lists with nothing between them would read as one.
        let rule = if tables.is_empty() && folded.is_empty() { "---\n\n" } else { "" };
        format!("### {}\n\n{body}{folded}{rule}{facts}\n{fence}\n{command}\n{fence}\n", markdown(&self.headline))
    }
}

/// A comment for each decision, and for each answer. Tables are cut until all fit in one.
pub(crate) fn comments(records: &[&Record], markup: Markup) -> String {
    let answers =
        findings(records).into_iter().filter(|finding| !finding.is_ruling && finding.records[0].asks_for_best());
    let answers = answers.map(|answer| Comment {
        tables: answer.tables,
        ..Comment::new(answer.headline, answer.reasons, &answer.records)
    });
    let all: Vec<Comment> = decide(records).iter().map(Comment::of_decision).chain(answers).collect();
    let fits = |text: &String| text.chars().count() <= MOST_CHARACTERS;
    let write = |rows: usize| all.iter().map(|comment| comment.write(markup, rows)).collect::<Vec<_>>().join("\n");
    let headlines = || {
        all.iter()
            .map(|comment| format!("- {}\n", markdown(&comment.headline)))
            .collect::<String>()
            .chars()
            .take(MOST_CHARACTERS)
            .collect()
    };
    (0..9).map(|halvings| write(MOST_ROWS >> halvings)).find(fits).unwrap_or_else(headlines)
}
