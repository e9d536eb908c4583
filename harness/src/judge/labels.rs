//! Names for cases, and groups of cases that may be averaged.

use crate::record::{CaseRecord, Record};
use crate::text::label;
use indexmap::IndexMap;
use lanebench_experiments::{Case, Setting};

/// The axes in which some of `cases` differ.
pub(crate) fn varying<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> Vec<&'a String> {
    let Some(first) = cases.clone().next() else { return Vec::new() };
    first
        .0
        .iter()
        .filter(|(axis, value)| cases.clone().any(|other| other.0.get(*axis) != Some(value)))
        .map(|(axis, _)| axis)
        .collect()
}

/// Names each case of a record by what tells it from the others.
#[derive(Clone)]
pub(crate) struct Labels<'a> {
    record: &'a Record,
    varying: Vec<&'a String>,
}

impl<'a> Labels<'a> {
    pub(crate) fn new(record: &'a Record) -> Self {
        Self { record, varying: varying(record.cases.iter().map(|case| &case.axes)) }
    }

    /// The axes that tell it from the others.
    pub(crate) fn axes<'c>(&self, case: &'c CaseRecord) -> Vec<&'c String> {
        let definition = &self.record.definition;
        let tells = |axis: &&String| match definition.axes.0.get(*axis).map(Vec::as_slice) {
            Some([only]) if !definition.vary.is_empty() => case.axes.0[*axis] != *only,
            _ => self.varying.contains(axis),
        };
        let axes: Vec<&String> = case.axes.0.keys().filter(tells).collect();
        if axes.is_empty() && definition.vary.is_empty() { case.axes.0.keys().take(1).collect() } else { axes }
    }

    pub(crate) fn of(&self, case: &CaseRecord) -> String {
        Some(label(&self.record.definition.words, &case.axes, self.axes(case)))
            .filter(|label| !label.is_empty())
            .unwrap_or("base".into())
    }
}

/// Cases of one size and one number of threads.
pub(crate) struct SizeGroup<'a> {
    /// Empty if there is only this group.
    pub(crate) label: String,
    /// The sizes that tell it from the others.
    pub(crate) axes: Vec<&'a String>,
    pub(crate) cases: Vec<&'a CaseRecord>,
}

/// Splits `cases` so that no mean covers two sizes. The smallest come first.
pub(crate) fn size_groups<'a>(record: &Record, cases: &[&'a CaseRecord]) -> Vec<SizeGroup<'a>> {
    let mut axes = varying(cases.iter().map(|case| &case.axes));
    axes.retain(|axis| record.definition.sizes.contains(axis));
    let mut groups: IndexMap<Vec<&Setting>, Vec<&CaseRecord>> = IndexMap::new();
    for case in cases {
        groups.entry(axes.iter().map(|axis| &case.axes.0[*axis]).collect()).or_default().push(case);
    }
    groups.sort_by_cached_key(|sizes, _| {
        sizes.iter().map(|size| size.number().unwrap_or(0.0) as u64).collect::<Vec<_>>()
    });
    groups
        .into_values()
        .map(|cases| SizeGroup {
            label: label(&record.definition.words, &cases[0].axes, axes.iter().copied()),
            axes: axes.clone(),
            cases,
        })
        .collect()
}
