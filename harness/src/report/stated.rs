//! The figures that a decision states, and the words for where each was measured.

use crate::judge::decision::{Decision, Evidence};
use crate::judge::labels::{Labels, SizeGroup, size_groups};
use crate::judge::stats::Estimate;
use crate::judge::{SPEEDUP, mean};
use crate::record::{CaseRecord, Record};
use crate::text::{count, in_words};
use lanebench_experiments::Filter;

/// What a record's cases are to its reader.
pub(super) fn noun(record: &Record) -> &'static str {
    if record.is_diff() { "benchmark" } else { "case" }
}

/// `with null ratio 4%`
pub(super) fn place_of_case(record: &Record, case: &CaseRecord) -> String {
    match Labels::new(record).axes(case) {
        axes if axes.is_empty() => "with the default settings".into(),
        axes if record.is_diff() => format!("in {}", case.axes.0[axes[0]]),
        axes => format!("with {}", in_words(&case.axes, axes)),
    }
}

/// `with 2M build rows`; empty if there is only one size.
pub(super) fn place_of_size(group: &SizeGroup<'_>) -> String {
    if group.axes.is_empty() {
        String::new()
    } else {
        format!("with {}", in_words(&group.cases[0].axes, group.axes.iter().copied()))
    }
}

/// The words that are not empty, with spaces between them.
pub(super) fn phrase(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A mean speedup that the decision states.
pub(super) struct Stated<'a> {
    pub(super) evidence: &'a Evidence<'a>,
    /// Where, as the end of a sentence.
    pub(super) text: String,
    /// With their speedups, the smallest size first.
    pub(super) groups: Vec<(SizeGroup<'a>, Estimate)>,
}

impl<'a> Stated<'a> {
    fn new(evidence: &'a Evidence<'a>, text: &str, filter: &Filter) -> Option<Self> {
        let record = evidence.record;
        let cases: Vec<_> = evidence.cases.iter().copied().filter(|case| filter.admits(&case.axes)).collect();
        let with_mean =
            |group: SizeGroup<'a>| mean(&group.cases, evidence.variant, SPEEDUP).map(|speedup| (group, speedup));
        let groups: Vec<_> = size_groups(record, &cases).into_iter().filter_map(with_mean).collect();
        let text = match (text, &groups[..]) {
            ("", [(only, _)]) if only.cases.len() == 1 => place_of_case(record, only.cases[0]),
            ("", [(only, _)]) => format!("on average over {}", count(only.cases.len(), noun(record))),
            _ => text.strip_suffix(':').map_or(text.into(), |subject| format!("for {subject}")),
        };
        (!groups.is_empty()).then_some(Self { evidence, text, groups })
    }

    /// The experiments' own highlights, or else each one's mean.
    pub(super) fn all(decision: &'a Decision<'a>) -> Vec<Self> {
        let highlights = |evidence: &'a Evidence<'a>| {
            let figures = evidence.proposal.into_iter().flat_map(|proposal| &proposal.figures);
            figures.filter_map(move |figure| Self::new(evidence, &figure.text, &figure.filter))
        };
        let stated: Vec<Self> = decision.evidence.iter().flat_map(highlights).collect();
        let overall = |evidence: &'a Evidence<'a>| {
            let stated = Self::new(evidence, "", &Filter::default())?;
            Some(Self { text: phrase(&[&stated.text, &place_of_experiment(decision, evidence)]), ..stated })
        };
        if stated.is_empty() { decision.evidence.iter().filter_map(overall).collect() } else { stated }
    }
}

/// Empty if the decision has only one.
pub(super) fn place_of_experiment(decision: &Decision<'_>, evidence: &Evidence<'_>) -> String {
    if decision.evidence.len() > 1 { format!("in the experiment {}", evidence.record.name()) } else { String::new() }
}
