//! Which of the cases that were asked for a pass could not rest on, and why.

use crate::record::{BASELINE, CaseRecord, Gap, Measured, Record};

/// With fewer, the scatter between workers says too little of how a rerun would differ.
pub(crate) const FEWEST_WORKERS: usize = 4;

/// Why a case supports no pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lack<'a> {
    /// The run ended before it.
    NotMeasured,
    FewWorkers,
    /// Its input is so short that the branch predictor learns it.
    Learnable,
    /// The variant or the baseline did not run it, for this reason.
    Skipped(&'a str),
    BaselineWrong,
    Observed(&'a Gap),
}

impl CaseRecord {
    /// Whether the variant's speedup here can show a gain or a loss.
    pub(crate) fn has_a_say(&self, variant: usize) -> bool {
        self.workers_of(variant).min(self.workers_of(BASELINE)) >= FEWEST_WORKERS
            && !self.is_learnable
            && !self.gaps.iter().any(Gap::voids_times)
    }
}

impl Record {
    /// Whether a pass may do without the case: nothing was there to get slower, or the user has let it go.
    pub(crate) fn excuses(&self, case: &CaseRecord) -> bool {
        let allows_removed = self.project.as_ref().is_some_and(|project| project.allows_removed);
        case.gaps.contains(&Gap::Added) || allows_removed && case.gaps.contains(&Gap::Removed)
    }

    /// What keeps the case from supporting a pass of the variant, if anything does. A wrong variant lacks nothing: it
    /// has been judged.
    pub(crate) fn lack<'a>(&self, case: &'a CaseRecord, variant: usize) -> Option<Lack<'a>> {
        Some(match [&case.results[variant], &case.results[BASELINE]] {
            [_, Measured::Wrong { .. }] => Lack::BaselineWrong,
            [Measured::Wrong { .. }, _] => return None,
            _ if !case.gaps.is_empty() => Lack::Observed(&case.gaps[0]),
            [Measured::Skipped { reason }, _] | [_, Measured::Skipped { reason }] => Lack::Skipped(reason),
            // Neither needs a time: the baseline is proposed only for its claims.
            _ if variant == BASELINE || self.is_same_code(case, variant) => return None,
            _ if case.is_learnable => Lack::Learnable,
            _ if !case.has_a_say(variant) => Lack::FewWorkers,
            _ => return None,
        })
    }

    /// The numbers of the cases that the record was to have, and has not.
    pub(crate) fn unmeasured(&self) -> impl Iterator<Item = usize> {
        self.planned().filter(|&index| self.case(index).is_none())
    }
}
