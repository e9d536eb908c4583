//! The one rule. The headline, `decisions.json`, every gate, `bisect` and further sampling all follow from it.

use super::verdict::Verdict;
use serde::{Deserialize, Serialize};

/// From the best to the worst. A worse time never gives a better one, and less evidence never gives a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ruling {
    Merge,
    NoChange,
    CannotTell,
    TradeOff,
    DoNotMerge,
}

/// All that the rule reads.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grounds {
    pub(crate) is_wrong: bool,
    /// Of everything that was measured. Each has taken its control into account.
    pub(crate) verdicts: Vec<Verdict>,
    /// How much of what was asked for has no verdict that a pass could rest on.
    pub(crate) missing: usize,
}

impl Grounds {
    /// A loss needs only to be shown. A pass needs evidence for everything.
    pub(crate) fn ruling(&self) -> Ruling {
        let has = |verdict: Verdict| self.verdicts.contains(&verdict);
        let is_complete = self.missing == 0 && !self.verdicts.is_empty() && !has(Verdict::MayLose);
        match (has(Verdict::Gain), has(Verdict::Loss)) {
            _ if self.is_wrong => Ruling::DoNotMerge,
            (false, true) => Ruling::DoNotMerge,
            (true, true) => Ruling::TradeOff,
            (true, false) if is_complete => Ruling::Merge,
            (false, false) if is_complete => Ruling::NoChange,
            _ => Ruling::CannotTell,
        }
    }
}
