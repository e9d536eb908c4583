//! Which of the cases that were asked for a pass could not rest on, and why.

use crate::record::{BASELINE, Breach, CaseRecord, Fact, Measured, Record};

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
    Broken(&'a Breach),
    Unobserved(Fact),
}

impl Lack<'_> {
    /// Whether the case was timed all the same.
    pub(crate) fn has_times(self) -> bool {
        use Breach::{Added, Removed, Stopped};
        matches!(self, Self::Broken(_) | Self::Unobserved(_))
            && !matches!(self, Self::Broken(Added | Removed | Stopped { .. }))
    }

    /// The fact that the user would have to accept.
    pub(crate) fn fact(self) -> Option<Fact> {
        match self {
            Self::NotMeasured | Self::FewWorkers | Self::Skipped(_) => Some(Fact::All),
            Self::Learnable | Self::BaselineWrong => None,
            Self::Broken(breach) => Some(breach.fact()),
            Self::Unobserved(fact) => Some(fact),
        }
    }
}

impl Record {
    fn accepts(&self, fact: Fact) -> bool {
        self.project.as_ref().is_some_and(|project| project.accepted.contains(&fact))
    }

    /// Whether the variant's speedup here can show a gain or a loss.
    pub(crate) fn has_a_say(&self, case: &CaseRecord, variant: usize) -> bool {
        // A build without optimisation is still the side's own, and a loss in it is a loss.
        let voids_times = |breach: &Breach| {
            matches!(breach.fact(), Fact::Code | Fact::Work)
                && !matches!(breach, Breach::Unoptimised { .. })
                && !self.accepts(breach.fact())
        };
        case.workers_of(variant).min(case.workers_of(BASELINE)) >= FEWEST_WORKERS
            && !case.is_learnable
            && !case.breaches.iter().any(voids_times)
    }

    /// Whether a pass may do without what is lacking: nothing was there to get slower, or the user has let it go.
    pub(crate) fn excuses(&self, lack: Lack<'_>) -> bool {
        let allows_removed = self.project.as_ref().is_some_and(|project| project.allows_removed);
        lack == Lack::Broken(&Breach::Added)
            || lack == Lack::Broken(&Breach::Removed) && allows_removed
            || lack.fact().is_some_and(|fact| self.accepts(fact))
    }

    /// All that the case lacks to support a pass of the variant, excused or not. A wrong variant lacks nothing: it has
    /// been judged.
    pub(crate) fn lacks<'a>(&self, case: &'a CaseRecord, variant: usize) -> Vec<Lack<'a>> {
        let mut lacks: Vec<Lack<'a>> = case.breaches.iter().map(Lack::Broken).collect();
        let is_one_sided = [Breach::Added, Breach::Removed].iter().any(|breach| case.breaches.contains(breach));
        match [&case.results[variant], &case.results[BASELINE]] {
            [_, Measured::Wrong { .. }] => return vec![Lack::BaselineWrong],
            [Measured::Wrong { .. }, _] => return Vec::new(),
            _ if is_one_sided => return lacks,
            [Measured::Skipped { reason }, _] | [_, Measured::Skipped { reason }] => {
                return vec![Lack::Skipped(reason)];
            }
            // Neither needs a time: the baseline is proposed only for its claims.
            _ if variant == BASELINE || self.is_same_code(case, variant) => {}
            _ if case.is_learnable => lacks.push(Lack::Learnable),
            _ if case.workers_of(variant).min(case.workers_of(BASELINE)) < FEWEST_WORKERS => {
                lacks.push(Lack::FewWorkers)
            }
            _ => {}
        }
        // A kernel's facts hold by the way in which it is run. A project's have to be observed.
        let is_unobserved = |fact: &Fact| {
            self.project.is_some()
                && !case.observed.contains(fact)
                && case.breaches.iter().all(|breach| breach.fact() != *fact)
        };
        lacks.extend(Fact::EVERY.into_iter().filter(is_unobserved).map(Lack::Unobserved));
        lacks
    }

    /// Whether a pass of the variant can rest on the case.
    pub(crate) fn covers(&self, case: &CaseRecord, variant: usize) -> bool {
        self.has_a_say(case, variant) && self.lacks(case, variant).into_iter().all(|lack| self.excuses(lack))
    }

    /// The numbers of the cases that the record was to have, and has not.
    pub(crate) fn unmeasured(&self) -> impl Iterator<Item = usize> {
        self.planned().filter(|&index| self.case(index).is_none())
    }
}
