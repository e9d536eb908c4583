//! From a record to estimates, a ruling, and the samples that are still needed. All of it is pure: it reads no clock,
//! file or process.

pub(crate) mod across;
pub(crate) mod answer;
#[cfg(test)]
mod answer_simulation;
pub(crate) mod bisection;
pub(crate) mod claims;
pub(crate) mod coverage;
pub(crate) mod crossover;
pub(crate) mod decision;
pub(crate) mod figures;
pub(crate) mod labels;
mod outliers;
pub(crate) mod rule;
pub(crate) mod sampling;
#[cfg(test)]
pub(crate) mod simulation;
pub(crate) mod stats;
pub(crate) mod verdict;

pub(crate) use figures::{CYCLES, SPEEDUP, THROUGHPUT, TIME, full_mean, mean};

use crate::record::Record;
use lanebench_experiments::Role;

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

    /// The share of the timing that the machine took for other work, if that makes the run busy.
    pub(crate) fn busy_share(&self) -> Option<f64> {
        let workers = self.cases.iter().flat_map(|case| &case.workers).filter(|worker| worker.rounds > 0);
        let shares: Vec<f64> = workers.map(|worker| worker.off_cpu).collect();
        let disturbed = shares.iter().filter(|&&share| share > DISTURBED).count();
        (disturbed > 2 && disturbed as f64 >= BUSY * shares.len() as f64).then(|| stats::average(&shares).min(1.0))
    }
}
