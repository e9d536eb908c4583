//! A speedup in the words that an engineer would use.

use crate::judge::stats::Estimate;
use crate::judge::verdict::{Verdict, Weighed};
use crate::record::Record;
use crate::text::{show_percent, show_ratio};

/// Nobody would call a change of this share "about the same", however wide the threshold is.
const NOTICEABLE: f64 = 0.03;

impl Estimate {
    /// `1.50x (1.44 to 1.56)`
    pub(crate) fn show(self) -> String {
        format!("{} {}", self.show_value(), self.show_interval())
    }

    /// A small, sharp change needs a third decimal.
    fn places(self) -> usize {
        match self.value {
            9.995.. => 1,
            value if value.ln().abs() < 0.02 && (1e-6..0.02).contains(&self.spread()) => 3,
            _ => 2,
        }
    }

    pub(crate) fn show_value(self) -> String {
        if self.places() == 3 { format!("{:.3}x", self.value) } else { show_ratio(self.value) }
    }

    pub(super) fn show_interval(self) -> String {
        let places = self.places();
        format!("({:.places$} to {:.places$})", self.low, self.high)
    }
}

/// A ratio of times as `+7%` or `-3%`.
fn signed(ratio: f64) -> String {
    format!("{}{}", if ratio < 1.0 { "-" } else { "+" }, show_percent((ratio - 1.0).abs()))
}

/// One change, in parts that a sentence can take apart: `takes`, `7% longer`, `(5% to 9%)`.
pub(crate) struct Change {
    verb: &'static str,
    pub(crate) amount: String,
    pub(crate) interval: String,
}

impl Record {
    /// A report gives every change in one form: a project's as a share of the time, and an experiment's as a speedup.
    pub(super) fn speaks_of_time(&self) -> bool {
        self.project.is_some()
    }

    /// It says "longer" or "as fast" only where the verdict does.
    pub(crate) fn change(&self, weighed: &Weighed) -> Change {
        let (speedup, time) = (weighed.speedup, weighed.speedup.inverse());
        let shares = |low: f64, high: f64| format!("({} to {})", show_percent(low), show_percent(high));
        let around = if self.speaks_of_time() {
            format!("({} to {})", signed(time.low), signed(time.high))
        } else {
            speedup.show_interval()
        };
        let (verb, amount, interval) = match weighed.verdict {
            Verdict::Same if time.value.ln().abs() > NOTICEABLE => {
                ("changes", "by less than the threshold".into(), around)
            }
            Verdict::Same => ("is", "about as fast".into(), around),
            Verdict::MayLose | Verdict::MayGain => ("is", "too noisy to call".into(), around),
            _ if !self.speaks_of_time() => ("is", format!("{} as fast", speedup.show_value()), around),
            Verdict::Loss | Verdict::SmallLoss => {
                ("takes", format!("{} longer", show_percent(time.value - 1.0)), shares(time.low - 1.0, time.high - 1.0))
            }
            Verdict::Gain | Verdict::SmallGain => (
                "takes",
                format!("{} less time", show_percent(1.0 - time.value)),
                shares(1.0 - time.high, 1.0 - time.low),
            ),
        };
        Change { verb, amount, interval }
    }
}

impl Change {
    /// `takes 7% longer`
    pub(crate) fn predicate(&self) -> String {
        format!("{} {}", self.verb, self.amount)
    }

    /// `takes 7% longer with PLAIN strings (5% to 9%)`
    pub(crate) fn at(&self, place: &str) -> String {
        super::places::phrase(&[&self.predicate(), place, &self.interval])
    }

    /// `7% longer (5% to 9%)`, for a table.
    pub(crate) fn cell(&self) -> String {
        format!("{} {}", self.amount, self.interval)
    }
}

/// `between -3% and +14%`, of the time.
pub(super) fn range(speedup: Estimate) -> String {
    format!("between {} and {}", signed(speedup.inverse().low), signed(speedup.inverse().high))
}
