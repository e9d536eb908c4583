//! The one rule. The headline, `decisions.json`, the gate and further sampling all follow from it.

use super::stats::Estimate;
use serde::Serialize;

/// From the best to the worst. A worse time never gives a better one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ruling {
    Merge,
    NoChange,
    CannotTell,
    TradeOff,
    DoNotMerge,
}

/// What one piece of evidence says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) is_gain: bool,
    pub(crate) is_loss: bool,
    /// No loss is shown, and one of twice the limit is not ruled out.
    pub(crate) may_lose: bool,
    /// The same of a gain.
    pub(crate) may_gain: bool,
}

/// How a speedup is weighed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    /// The least change that counts.
    pub(crate) limit: f64,
    /// How many speedups are weighed alike, any of which could be off by chance.
    pub(crate) tests: usize,
    /// The share of the time that the machine took. Caches and cores were then shared too, which may move a speedup
    /// by as much in every worker alike.
    pub(crate) disturbance: f64,
}

impl Finding {
    /// A change is shown by the interval that holds for all the tests together. One is ruled out by the speedup's own
    /// interval, since to be missed it must slip through that very one. Between the limit and twice the limit either
    /// answer will do, which is what lets sampling end, and a rerun agree.
    pub(crate) fn of(speedup: Estimate, Scale { limit, tests, disturbance }: Scale) -> Self {
        let joint = speedup.among(tests);
        let doubt = 1.0 + disturbance;
        let is_gain = joint.low / doubt > 1.0 + limit;
        let is_loss = joint.high * doubt < 1.0 / (1.0 + limit);
        Self {
            is_gain,
            is_loss,
            may_lose: !is_loss && speedup.low / doubt < 1.0 / (1.0 + 2.0 * limit),
            may_gain: !is_gain && speedup.high * doubt > 1.0 + 2.0 * limit,
        }
    }

    /// What holds of both.
    pub(crate) fn and(self, other: Self) -> Self {
        let is_gain = self.is_gain && other.is_gain;
        let is_loss = self.is_loss && other.is_loss;
        Self {
            is_gain,
            is_loss,
            may_lose: !is_loss && (self.is_loss || self.may_lose) && (other.is_loss || other.may_lose),
            may_gain: !is_gain && (self.is_gain || self.may_gain) && (other.is_gain || other.may_gain),
        }
    }
}

pub(crate) fn rule(is_wrong: bool, findings: &[Finding]) -> Ruling {
    let gains = findings.iter().any(|finding| finding.is_gain);
    let loses = findings.iter().any(|finding| finding.is_loss);
    let is_open = findings.is_empty() || findings.iter().any(|finding| finding.may_lose);
    match (gains, loses) {
        _ if is_wrong => Ruling::DoNotMerge,
        (false, true) => Ruling::DoNotMerge,
        (true, true) => Ruling::TradeOff,
        _ if is_open => Ruling::CannotTell,
        (true, false) => Ruling::Merge,
        (false, false) => Ruling::NoChange,
    }
}
