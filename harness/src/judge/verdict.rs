//! The one classification of a speedup. The rule, the sentences, the tables and the charts all read it.

use super::figures::{SPEEDUP, mean};
use super::stats::Estimate;
use crate::record::{BASELINE, CONTROL, CaseRecord, Record};

/// A pass must rule out a loss of this many times the limit. Ruling out the limit itself could take for ever.
pub(crate) const MUST_RULE_OUT: f64 = 2.0;
/// An interval reaches at least this many times as far as the control strayed: the control is one draw of whatever
/// biases a variant, and the variant's own may be larger.
const STRAY_ALLOWANCE: f64 = 1.5;
/// A figure is near its limit if its interval comes within this share of the limit. Reruns differ by about as much.
const NEAR_SHARE: f64 = 0.2;

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Verdict {
    /// Shown to be worse, and by more than the limit.
    Loss,
    /// No loss is shown, and one that matters is not ruled out.
    MayLose,
    /// Shown to be worse, but within the limit.
    SmallLoss,
    Same,
    /// A loss that matters is ruled out, and such a gain is not.
    MayGain,
    SmallGain,
    Gain,
}

impl Verdict {
    pub(crate) fn is_slower(self) -> bool {
        matches!(self, Self::Loss | Self::SmallLoss)
    }

    pub(crate) fn is_faster(self) -> bool {
        matches!(self, Self::Gain | Self::SmallGain)
    }

    /// As `summary.csv` has it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Loss | Self::SmallLoss => "slower",
            Self::MayLose | Self::MayGain => "unclear",
            Self::Same => "same",
            Self::SmallGain | Self::Gain => "faster",
        }
    }
}

/// How a speedup is weighed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    /// The least change that is named as one.
    pub(crate) threshold: f64,
    /// The least that counts in a ruling.
    pub(crate) limit: f64,
    /// How many speedups are weighed alike, any of which could be off by chance.
    pub(crate) tests: usize,
}

/// A speedup with its verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Weighed {
    /// With the interval that was weighed, which is the one to show.
    pub(crate) speedup: Estimate,
    pub(crate) verdict: Verdict,
    pub(crate) limit: f64,
    /// By what factor the control differed from the baseline, which is the same code.
    pub(crate) stray: f64,
    /// Whether a rerun could well put it on the other side of its limit.
    pub(crate) is_near_limit: bool,
}

impl Weighed {
    /// A change counts if it is shown to be real, by the interval that holds for all the tests together, and its
    /// estimate is past the limit. So a wider interval can take a verdict only toward doubt, never to a pass.
    pub(crate) fn new(speedup: Estimate, stray: f64, Scale { threshold, limit, tests }: Scale) -> Self {
        let speedup = speedup.reaching(stray.powf(STRAY_ALLOWANCE));
        let [log_threshold, log_limit] = [threshold.ln_1p(), limit.ln_1p()];
        let [low, change, high] = [speedup.low, speedup.value, speedup.high].map(f64::ln);
        let is_shown = !speedup.among(tests).holds(1.0);
        let verdict = match change {
            _ if is_shown && change < -log_limit => Verdict::Loss,
            _ if is_shown && change > log_limit => Verdict::Gain,
            _ if change < -log_limit || low < -MUST_RULE_OUT * log_limit || stray.ln() > log_limit => Verdict::MayLose,
            _ if is_shown && change < -log_threshold => Verdict::SmallLoss,
            _ if is_shown && change > log_threshold => Verdict::SmallGain,
            _ if change > log_limit || high > MUST_RULE_OUT * log_limit => Verdict::MayGain,
            _ => Verdict::Same,
        };
        let reach = (high - low) / 2.0 + NEAR_SHARE * log_limit;
        let is_near_limit = change.abs() > log_limit / 2.0 && (change.abs() - log_limit).abs() < reach;
        Self { speedup, verdict, limit, stray, is_near_limit }
    }

    /// The same figure, where something other than its samples gives the verdict.
    pub(crate) fn overruled(self, verdict: Verdict) -> Self {
        Self { verdict, is_near_limit: false, ..self }
    }

    /// A verdict that rests on no speedup.
    pub(crate) fn given(verdict: Verdict) -> Self {
        Self { speedup: Estimate::exact(1.0), verdict, limit: 0.0, stray: 1.0, is_near_limit: false }
    }

    pub(crate) fn control_strays(&self) -> bool {
        self.stray > 1.0 + self.limit
    }

    /// Whether more samples could take it away from its limit. Past this, only the limit's own margin is left.
    pub(crate) fn can_be_settled(&self) -> bool {
        self.is_near_limit && self.speedup.spread() > NEAR_SHARE * self.limit
    }
}

/// The factor by which the control of these cases differs from their baseline.
pub(crate) fn stray(cases: &[&CaseRecord]) -> f64 {
    mean(cases, CONTROL, SPEEDUP).map_or(1.0, |control| control.value.max(1.0 / control.value))
}

/// A ratio of times in these cases, with an interval that allows for how far their control strayed.
pub(crate) fn with_stray(ratio: Estimate, cases: &[&CaseRecord]) -> Estimate {
    ratio.reaching(stray(cases).powf(STRAY_ALLOWANCE))
}

impl Record {
    /// For a mean over some of its cases, of which `means` are taken.
    pub(crate) fn scale_of_means(&self, means: usize) -> Scale {
        Scale { threshold: self.threshold, limit: self.threshold, tests: means }
    }

    /// One case among many may lose the tolerance, and an only case no more than a mean.
    pub(crate) fn scale_of_cases(&self) -> Scale {
        let limit = if self.total_cases > 1 { self.tolerance.max(self.threshold) } else { self.threshold };
        Scale { threshold: self.threshold, limit, tests: self.total_cases }
    }

    /// The variant's mean speedup over those of `cases` that have one, on this scale.
    pub(crate) fn weigh_on(&self, cases: &[&CaseRecord], variant: usize, scale: Scale) -> Option<Weighed> {
        let stray = if variant > CONTROL { stray(cases) } else { 1.0 };
        let weighed = Weighed::new(mean(cases, variant, SPEEDUP)?, stray, scale);
        Some(match cases {
            _ if variant == BASELINE => weighed.overruled(Verdict::Same),
            _ if cases.iter().all(|case| self.is_same_code(case, variant)) => weighed.overruled(Verdict::Same),
            [case] if !self.has_a_say(case, variant) => weighed.overruled(Verdict::MayLose),
            _ => weighed,
        })
    }

    /// One case, or the mean of several.
    pub(crate) fn weigh(&self, cases: &[&CaseRecord], variant: usize) -> Option<Weighed> {
        self.weigh_on(cases, variant, if cases.len() == 1 { self.scale_of_cases() } else { self.scale_of_means(1) })
    }
}
