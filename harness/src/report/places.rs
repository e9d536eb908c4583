//! The words for where something was measured, and the figures that a decision states.

use super::change::Change;
use crate::judge::decision::{Decision, Effect, Evidence, Scope};
use crate::judge::labels::{SizeGroup, size_groups};
use crate::judge::verdict::Weighed;
use crate::record::{CaseRecord, Record};
use crate::text::{count, listed};
use lanebench_experiments::Filter;

/// The words that are not empty, with spaces between them.
pub(super) fn phrase(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

impl Record {
    /// What its cases are to its reader, and the word that leads to one of them.
    fn case_words(&self) -> [&'static str; 2] {
        if self.project.is_some() { ["benchmark", "in"] } else { ["case", "with"] }
    }

    pub(super) fn noun(&self) -> &'static str {
        self.case_words()[0]
    }
}

/// `with 2 million build rows`; empty if there is only one size.
pub(super) fn place_of_size(record: &Record, group: &SizeGroup<'_>) -> String {
    let phrases = record.definition.words.phrases(&group.cases[0].axes, group.axes.iter().copied());
    if phrases.is_empty() { String::new() } else { format!("with {}", listed(&phrases)) }
}

impl Decision<'_> {
    pub(super) fn noun(&self) -> &'static str {
        self.evidence[0].record.noun()
    }

    pub(super) fn change(&self, effect: &Effect<'_>) -> Change {
        self.evidence[effect.evidence].record.change(&effect.weighed)
    }

    /// A kernel may meet the same settings in several experiments. A ticket's experiments each vary their own.
    fn experiment(&self, evidence: &Evidence<'_>) -> String {
        let is_needed = self.evidence.len() > 1 && evidence.record.definition.ticket.is_empty();
        if is_needed { format!("in {}", evidence.record.name()) } else { String::new() }
    }

    /// `PLAIN strings`, or a benchmark's name.
    pub(super) fn name_of(&self, evidence: &Evidence<'_>, case: &CaseRecord) -> String {
        match &evidence.record.definition.words.phrases(&case.axes, evidence.labels.axes(case))[..] {
            [] => format!("the base settings of {}", evidence.record.name()),
            phrases => phrase(&[&listed(phrases), &self.experiment(evidence)]),
        }
    }

    /// `with PLAIN strings`
    pub(super) fn place_of(&self, evidence: &Evidence<'_>, case: &CaseRecord) -> String {
        format!("{} {}", evidence.record.case_words()[1], self.name_of(evidence, case))
    }

    /// Where an effect lies; empty if there is nowhere else.
    pub(super) fn place(&self, effect: &Effect<'_>) -> String {
        let evidence = &self.evidence[effect.evidence];
        let size = || {
            let mut groups = size_groups(evidence.record, &evidence.cases).into_iter();
            let group = groups.find(|group| group.cases.iter().any(|case| case.index == effect.cases[0].index));
            group.filter(|_| effect.scope == Scope::Mean).map(|group| place_of_size(evidence.record, &group))
        };
        match &effect.cases[..] {
            _ if effect.scope == Scope::EverySize => phrase(&["at every size", &self.experiment(evidence)]),
            [_] if self.evidence.len() == 1 && evidence.record.total_cases == 1 => String::new(),
            [case] => self.place_of(evidence, case),
            cases => {
                let among = format!("on average over {}", count(cases.len(), self.noun()));
                let experiment =
                    if self.evidence.len() > 1 { format!("of {}", evidence.record.name()) } else { String::new() };
                phrase(&[&among, &experiment, &size().unwrap_or_default()])
            }
        }
    }
}

/// A mean speedup that the decision states.
pub(super) struct Stated<'a> {
    pub(super) evidence: &'a Evidence<'a>,
    /// Where, as the end of a sentence.
    pub(super) text: String,
    /// With their speedups, the smallest size first.
    pub(super) groups: Vec<(SizeGroup<'a>, Weighed)>,
}

impl<'a> Stated<'a> {
    fn new(decision: &Decision<'_>, evidence: &'a Evidence<'a>, text: &str, filter: &Filter) -> Option<Self> {
        let record = evidence.record;
        let cases: Vec<_> = evidence.cases.iter().copied().filter(|case| filter.admits(&case.axes)).collect();
        let groups = size_groups(record, &cases);
        let of_means = record.scale_of_means(groups.len());
        let with_mean = |group: SizeGroup<'a>| {
            let scale = if group.cases.len() == 1 { record.scale_of_cases() } else { of_means };
            record.weigh_on(&group.cases, evidence.variant, scale).map(|weighed| (group, weighed))
        };
        let groups: Vec<_> = groups.into_iter().filter_map(with_mean).collect();
        let text = match (text, &groups[..]) {
            ("", [(only, _)]) if only.cases.len() == 1 => decision.place_of(evidence, only.cases[0]),
            ("", [(only, _)]) => {
                let among = format!("on average over {}", count(only.cases.len(), record.noun()));
                phrase(&[&among, &decision.experiment(evidence)])
            }
            ("", _) => decision.experiment(evidence),
            _ => text.strip_suffix(':').map_or(text.into(), |subject| format!("for {subject}")),
        };
        (!groups.is_empty()).then_some(Self { evidence, text, groups })
    }

    /// The experiments' own highlights, or else each one's mean.
    pub(super) fn all(decision: &'a Decision<'a>) -> Vec<Self> {
        let highlights = |evidence: &'a Evidence<'a>| {
            let figures = evidence.proposal.into_iter().flat_map(|proposal| &proposal.figures);
            figures.filter_map(move |figure| Self::new(decision, evidence, &figure.text, &figure.filter))
        };
        let stated: Vec<Self> = decision.evidence.iter().flat_map(highlights).collect();
        let overall = |evidence: &'a Evidence<'a>| Self::new(decision, evidence, "", &Filter::default());
        if stated.is_empty() { decision.evidence.iter().filter_map(overall).collect() } else { stated }
    }
}
