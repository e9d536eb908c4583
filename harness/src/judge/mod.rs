//! From a record to estimates, a ruling, and the samples that are still needed. All of it is pure: it reads no clock,
//! file or process.

pub(crate) mod claims;
pub(crate) mod decision;
pub(crate) mod figures;
pub(crate) mod labels;
pub(crate) mod rule;
pub(crate) mod sampling;
#[cfg(test)]
pub(crate) mod simulation;
pub(crate) mod stats;

pub(crate) use figures::{SPEEDUP, TIME, full_mean, mean};

use crate::record::{CONTROL, CaseRecord, Record};
use lanebench_experiments::Role;
use stats::Verdict;

/// A worker from which the machine took more of its time shared its core.
const DISTURBED: f64 = 0.1;
/// A run is busy if this share of its workers were disturbed.
const BUSY: f64 = 0.25;

impl Record {
    pub(crate) fn is_ever_wrong(&self, variant: usize) -> bool {
        self.cases.iter().any(|case| case.results[variant].is_wrong())
    }

    /// Those that do the whole work and are never wrong: the only ones that may be named best.
    pub(crate) fn competitors(&self) -> Vec<usize> {
        let mut variants = self.with_roles(&[Role::Baseline, Role::Candidate, Role::Peer]);
        variants.retain(|&variant| !self.is_ever_wrong(variant));
        variants
    }

    /// The control is asked only whether it shows a bias, and is unclear only if a large one could hide.
    pub(crate) fn verdict(&self, case: &CaseRecord, variant: usize) -> Option<Verdict> {
        let speedup = case.estimate(variant, SPEEDUP)?;
        let is_level = variant == CONTROL
            && case.workers.len() > 1
            && !self.control_strays(case)
            && speedup.spread() < 2.0 * self.tolerance;
        Some(if is_level { Verdict::Same } else { speedup.verdict(self.threshold) })
    }

    /// Whether the baseline differed from itself, so that the case's ratios are suspect.
    pub(crate) fn control_strays(&self, case: &CaseRecord) -> bool {
        case.estimate(CONTROL, SPEEDUP)
            .is_some_and(|control| control.value.ln().abs() > self.threshold.ln_1p() && !control.holds(1.0))
    }

    /// The share of the timing that the machine took for other work, if that makes the run busy.
    pub(crate) fn busy_share(&self) -> Option<f64> {
        let workers = self.cases.iter().flat_map(|case| &case.workers).filter(|worker| worker.rounds > 0);
        let shares: Vec<f64> = workers.map(|worker| worker.off_cpu).collect();
        let disturbed = shares.iter().filter(|&&share| share > DISTURBED).count();
        (disturbed > 2 && disturbed as f64 >= BUSY * shares.len() as f64).then(|| stats::average(&shares).min(1.0))
    }
}
