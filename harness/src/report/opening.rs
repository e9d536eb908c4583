//! What every report opens with: the answers of sweeps, and the rulings on proposals.

use super::table::Table;
use super::{evidence, project};
use crate::judge::answer::Answer;
use crate::judge::decision::{Decision, decide};
use crate::record::Record;

/// An answer or a ruling, ready for any medium.
pub(crate) struct Finding<'a> {
    /// The records that it rests on.
    pub(crate) records: Vec<&'a Record>,
    pub(crate) is_ruling: bool,
    pub(crate) headline: String,
    /// For a project: what was compared.
    pub(crate) opening: Vec<String>,
    pub(crate) reasons: Vec<String>,
    /// The ranking and the best in each case, or the benchmarks that moved.
    pub(crate) tables: Vec<Table>,
}

impl<'a> Finding<'a> {
    fn of_decision(decision: &Decision<'a>) -> Self {
        let opening = project::opening(decision.evidence[0].record);
        let moved = (!opening.is_empty()).then(|| evidence::moved_table(decision).without_last_column());
        Self {
            records: decision.evidence.iter().map(|evidence| evidence.record).collect(),
            is_ruling: true,
            headline: decision.headline(),
            opening,
            reasons: decision.reasons(),
            tables: moved.into_iter().filter(|table| !table.rows.is_empty()).collect(),
        }
    }

    pub(crate) fn of_answer(answer: &Answer<'a>) -> Self {
        let tables = [answer.ranking_table(), answer.cases_table()];
        Self {
            records: vec![answer.record],
            is_ruling: false,
            headline: answer.headline(),
            opening: Vec::new(),
            reasons: answer.reasons(),
            tables: tables.into_iter().filter(|table| table.rows.len() > 1).collect(),
        }
    }
}

/// A sweep without a proposal comes first, with its answer. One with a proposal has an answer after the rulings if it
/// also asks for one, or if its best choice changes with the input.
pub(crate) fn findings<'a>(records: &[&'a Record]) -> Vec<Finding<'a>> {
    let (mut first, mut last) = (Vec::new(), Vec::new());
    for &record in records.iter().filter(|record| record.project.is_none()) {
        let has_proposal = record.definition.proposal.is_some() && !record.proposed.is_empty();
        if record.asks_for_best() {
            if has_proposal { &mut last } else { &mut first }.push(Finding::of_answer(&Answer::of(record)));
        } else if !has_proposal {
            last.extend(
                Some(Answer::of(record))
                    .filter(|answer| !answer.crossovers.is_empty())
                    .as_ref()
                    .map(Finding::of_answer),
            );
        }
    }
    first.into_iter().chain(decide(records).iter().map(Finding::of_decision)).chain(last).collect()
}
