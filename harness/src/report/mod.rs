//! Everything that follows from a record: words, tables, charts and the files that hold them.

mod answer;
pub(crate) mod bisection;
mod caveats;
pub(crate) mod change;
pub(crate) mod chart;
mod choices;
pub(crate) mod comment;
mod csv;
mod evidence;
pub(crate) mod explanation;
mod headline;
pub(crate) mod lacks;
pub(crate) mod opening;
pub(crate) mod page;
mod places;
pub(crate) mod project;
mod sentences;
pub(crate) mod table;
pub(crate) mod tables;
pub(crate) mod terminal;
pub(crate) mod warnings;
#[cfg(test)]
mod wording;

pub(crate) use caveats::describe_check;

use crate::judge::answer::Answer;
use crate::judge::decision::{Decision, decide};
use crate::record::bisection::Bisection;
use crate::record::{BASELINE, Record, VariantRecord};
use crate::store::{self, write_file};
use crate::text::{file_name, printable};
use anyhow::{Result, ensure};
use comment::Markup;
use page::Page;
use std::io::Read;
use std::path::Path;

const INDEX: &str = "index.html";

const DECISIONS: &str = "decisions.json";

/// The file for the input on which a kernel failed its contract, if it did.
pub(crate) fn wrong_file(variant: &VariantRecord) -> Option<String> {
    variant
        .contract
        .as_ref()?
        .failure
        .as_ref()
        .map(|_| format!("wrong-{:.200}.txt", lanebench_experiments::to_name(variant.name.trim_end_matches(']'))))
}

/// The text of that file.
pub(crate) fn wrong_input(record: &Record, variant: &VariantRecord) -> String {
    let repeat = format!("To repeat it: {}", record.command);
    let lines = variant.contract.iter().flat_map(|contract| contract.failure.iter().chain(&contract.saved));
    lines.chain([&repeat]).map(|line| printable(line) + "\n").collect()
}

fn decisions_json(records: &[&Record]) -> Result<String> {
    let entry = |decision: &Decision<'_>| {
        let first = &decision.evidence[0];
        serde_json::json!({
            "proposal": decision.proposal,
            "ruling": decision.ruling,
            "variant": first.record.variants[first.variant].name,
            "baseline": first.record.variants[BASELINE].name,
            "experiments": decision.evidence.iter().map(|evidence| evidence.record.name()).collect::<Vec<_>>(),
            "cases_judged": decision.asked() - decision.cases_not_judged(),
            "cases_not_judged": decision.cases_not_judged(),
            "close_call": decision.close_call().is_some(),
            "headline": decision.headline(),
            "reasons": decision.reasons(),
        })
    };
    Ok(serde_json::to_string_pretty(&decide(records).iter().map(entry).collect::<Vec<_>>())? + "\n")
}

/// Writes all but the record into an experiment's folder.
pub(crate) fn write_files(record: &Record, folder: &Path) -> Result<()> {
    let page = Page::new(record, record.name());
    write_file(&folder.join("summary.csv"), &csv::summary(record)?)?;
    if record.project.is_none() {
        write_file(&folder.join("answers.json"), &Answer::of(record).to_json()?)?;
    }
    write_file(&folder.join("report.md"), &page.to_markdown(record))?;
    write_file(&folder.join("report.jira"), &comment::comments(&[record], Markup::Jira))?;
    if !explanation::explained(record).is_empty() {
        write_file(&folder.join("explain.json"), &explanation::to_json(record)?)?;
    }
    for variant in &record.variants {
        wrong_file(variant).map_or(Ok(()), |name| write_file(&folder.join(name), &wrong_input(record, variant)))?;
    }
    page.charts.iter().try_for_each(|chart| write_file(&folder.join(format!("{}.svg", chart.name)), &chart.svg))
}

/// Marks `out` as a results folder before anything is in it, so that `diff` never takes it for a project's source.
pub(crate) fn claim_index(out: &Path) -> Result<()> {
    check_index(out).and_then(|()| store::lock_file(out, INDEX).map(drop))
}

/// Fails if `out` has a page or a list of decisions that lanebench did not write.
pub(crate) fn check_index(out: &Path) -> Result<()> {
    for (name, marks) in [(INDEX, &["<title>lanebench results</title>"][..]), (DECISIONS, &["[]\n", "\"baseline\": "])]
    {
        let path = out.join(name);
        let mut start = Vec::new();
        let _ = std::fs::File::open(&path).and_then(|file| file.take(1024).read_to_end(&mut start));
        let is_free = !path.exists() || marks.iter().any(|mark| String::from_utf8_lossy(&start).contains(mark));
        ensure!(is_free, "{} is not lanebench's, and would be overwritten; choose another --out", path.display());
    }
    Ok(())
}

/// Writes a page that is not of one folder's results.
pub(crate) fn write_page(out: &Path, page: &str) -> Result<()> {
    let holds_results =
        store::experiment_folders(out).is_ok_and(|folders| folders.iter().any(|folder| store::holds_record(folder)));
    ensure!(
        !holds_results,
        "{} holds results, whose own page would be overwritten; choose another --out",
        out.display()
    );
    claim_index(out).and_then(|()| write_file(&out.join(INDEX), page))
}

/// Writes the page and the decisions of every result in `out`. Runs that end together take turns.
pub(crate) fn write_index(out: &Path) -> Result<()> {
    let lock = store::lock_file(out, INDEX)?;
    lock.lock()?;
    check_index(out)?;
    let mut results = Vec::new();
    for folder in store::experiment_folders(out)? {
        match store::load(&folder) {
            Ok(record) => results.extend(record.map(|record| (file_name(&folder), record))),
            Err(error) => crate::tell(&format!("left out of the index: {error:#}")),
        }
    }
    write_file(&out.join(DECISIONS), &decisions_json(&results.iter().map(|(_, record)| record).collect::<Vec<_>>())?)?;
    // A later `diff` into the same folder leaves the bisection behind.
    let is_current = |bisection: &Bisection| results.iter().any(|(_, record)| bisection.has_led_to(record));
    write_file(&out.join(INDEX), &page::index(&results, Bisection::load(out).filter(is_current).as_ref())?)
}
