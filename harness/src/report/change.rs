//! A speedup in the words that an engineer would use.

use crate::judge::stats::Estimate;
use crate::judge::verdict::{Verdict, Weighed};
use crate::text::{show_percent, show_ratio};

/// From here on a loss reads better as "3 times as long" than as "200% longer",
const LARGE_LOSS: f64 = 2.0;
/// and a gain better as "1.2x as fast" than as "17% less time".
const LARGE_GAIN: f64 = 1.1;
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

    fn show_interval(self) -> String {
        let places = self.places();
        format!("({:.places$} to {:.places$})", self.low, self.high)
    }
}

/// A ratio of times as `+7%` or `-3%`.
fn signed(ratio: f64) -> String {
    format!("{}{}", if ratio < 1.0 { "-" } else { "+" }, show_percent((ratio - 1.0).abs()))
}

fn times(ratio: f64) -> String {
    show_ratio(ratio).trim_end_matches('x').into()
}

/// One change, in parts that a sentence can take apart: `takes`, `7% longer`, `(5% to 9%)`.
pub(crate) struct Change {
    verb: &'static str,
    pub(crate) amount: String,
    pub(crate) interval: String,
}

impl Change {
    /// It says "longer" or "faster" only where the verdict does.
    pub(crate) fn of(weighed: &Weighed) -> Self {
        let speedup = weighed.speedup;
        let time = speedup.inverse();
        let between = |low: String, high: String| format!("({low} to {high})");
        let shares = |low: f64, high: f64| between(show_percent(low), show_percent(high));
        let around = between(signed(time.low), signed(time.high));
        let (verb, amount, interval) = match weighed.verdict {
            Verdict::Loss | Verdict::SmallLoss if time.value >= LARGE_LOSS => {
                ("takes", format!("{} times as long", times(time.value)), between(times(time.low), times(time.high)))
            }
            Verdict::Loss | Verdict::SmallLoss => {
                ("takes", format!("{} longer", show_percent(time.value - 1.0)), shares(time.low - 1.0, time.high - 1.0))
            }
            Verdict::Gain | Verdict::SmallGain if speedup.value >= LARGE_GAIN => {
                ("is", format!("{} as fast", speedup.show_value()), speedup.show_interval())
            }
            Verdict::Gain | Verdict::SmallGain => (
                "takes",
                format!("{} less time", show_percent(1.0 - time.value)),
                shares(1.0 - time.high, 1.0 - time.low),
            ),
            Verdict::Same if time.value.ln().abs() > NOTICEABLE => {
                ("changes", "by less than the threshold".into(), around)
            }
            Verdict::Same => ("takes", "about the same time".into(), around),
            Verdict::MayLose | Verdict::MayGain => ("gives", "an unclear result".into(), around),
        };
        Self { verb, amount, interval }
    }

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
