//! Weighs a figure of one run against the same figure of another, for `compare` and `reproduce`.

use super::stats::Estimate;
use super::verdict::{MUST_RULE_OUT, Scale, Verdict, Weighed};
use crate::record::Record;

/// Times from separate runs are not paired, and the machine's state alone moves them by up to this.
const UNPAIRED_LIMIT: f64 = 0.1;

/// A figure, and the factor by which its run's control strayed.
#[derive(Clone, Copy)]
pub(crate) struct Observed {
    pub(crate) figure: Estimate,
    pub(crate) stray: f64,
}

/// How much of its earlier speedup a variant has kept. Separate runs may differ by the tolerance, but a small gain
/// gets a tighter limit, so that a pass always rules out the loss of half of it.
pub(crate) fn speedups(first: &Record, earlier: Observed, later: Observed, tests: usize) -> Weighed {
    let half_the_gain = earlier.figure.value.ln().abs() / 2.0;
    let limit = (half_the_gain / MUST_RULE_OUT).min(first.tolerance).max(first.threshold);
    let scale = Scale { threshold: first.threshold, limit, tests };
    Weighed::new(later.figure.over(earlier.figure), earlier.stray.max(later.stray), scale)
}

/// How many times as fast a variant has become, on one CPU.
pub(crate) fn times(first: &Record, earlier: Observed, later: Observed, tests: usize) -> Weighed {
    let limit = UNPAIRED_LIMIT.max(first.tolerance).max(first.threshold);
    let scale = Scale { threshold: limit, limit, tests };
    Weighed::new(earlier.figure.over(later.figure), earlier.stray.max(later.stray), scale)
}

/// A finding's figure is to repeat, so a change in either direction is a loss. One that `is_unpaired` is a cost by
/// itself, and no ratio.
pub(crate) fn repeats(first: &Record, recorded: Observed, here: Observed, tests: usize, is_unpaired: bool) -> Verdict {
    if recorded.figure.value <= 0.0 || here.figure.value <= 0.0 {
        return if recorded.figure.value == here.figure.value { Verdict::Same } else { Verdict::Loss };
    }
    let weigh = if is_unpaired { times } else { speedups };
    match weigh(first, recorded, here, tests).verdict {
        Verdict::Loss | Verdict::Gain => Verdict::Loss,
        Verdict::MayLose | Verdict::MayGain => Verdict::MayLose,
        Verdict::SmallLoss | Verdict::Same | Verdict::SmallGain => Verdict::Same,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_that_has_gone_never_repeats() {
        let record = crate::judge::simulation::header(1);
        let observed = |value: f64, noise: f64| Observed {
            figure: Estimate::of_workers(&[-1.0, 1.0, -1.0, 1.0, 0.0, 0.0].map(|sign| value.ln() + sign * noise)),
            stray: 1.0,
        };
        let result = |then, now, noise| repeats(&record, observed(then, noise), observed(now, noise), 20, false);
        assert_eq!([result(1.09, 1.0, 0.01), result(1.09, 1.2, 0.01)], [Verdict::Loss; 2]);
        assert_eq!([result(1.09, 1.08, 0.01), result(3.0, 2.9, 0.02)], [Verdict::Same; 2]);
        for noise in [0.02, 0.05, 0.2] {
            assert_ne!(result(1.09, 1.0, noise), Verdict::Same, "{noise}");
        }
    }
}
