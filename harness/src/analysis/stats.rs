//! Medians with distribution-free intervals, and verdicts.

/// A value with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Faster,
    Slower,
    Same,
    Unclear,
}

impl Verdict {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Same => "same",
            Self::Unclear => "unclear",
        }
    }
}

/// How many values the sign test lets go from each end, missing the median at most 2.5% of the
/// time on that side. Under six values even the whole range falls short of 95%.
fn trimmed(count: usize) -> usize {
    let (mut exactly, mut at_most) = (0.5_f64.powi(count as i32), 0.0);
    let is_rare = |below: &usize| {
        at_most += exactly;
        exactly *= (count - below) as f64 / (below + 1) as f64;
        at_most <= 0.025
    };
    (0..count / 2).take_while(is_rare).last().unwrap_or(0)
}

impl Estimate {
    pub(crate) fn exact(value: f64) -> Self {
        Self { value, low: value, high: value }
    }

    /// The median of at least one value. A few disturbed rounds move neither it nor its interval.
    pub(crate) fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let (last, trim) = (values.len() - 1, trimmed(values.len()));
        Self {
            value: (values[last / 2] * values[values.len() / 2]).sqrt(),
            low: values[trim],
            high: values[last - trim],
        }
    }

    /// Paired by round, so that what slows both cancels.
    pub(crate) fn of_ratios(numerators: &[u64], denominators: &[u64]) -> Self {
        Self::of(numerators.iter().zip(denominators).map(|(&above, &below)| above as f64 / below as f64))
    }

    /// The geometric mean of independent estimates; their errors add in quadrature.
    pub(crate) fn geomean(estimates: &[Self]) -> Option<Self> {
        let count = estimates.len() as f64;
        if estimates.len() < 2 {
            return estimates.first().copied();
        }
        if estimates.iter().any(|estimate| estimate.low <= 0.0) {
            // Counts can be zero, which would hide all the others.
            return Some(Self::exact(estimates.iter().map(|estimate| estimate.value).sum::<f64>() / count));
        }
        let value = (estimates.iter().map(|estimate| estimate.value.ln()).sum::<f64>() / count).exp();
        let reach = |end: fn(&Self) -> f64| {
            (estimates.iter().map(|estimate| (end(estimate) / estimate.value).ln().powi(2)).sum::<f64>().sqrt() / count)
                .exp()
        };
        Some(Self { value, low: value / reach(|estimate| estimate.low), high: value * reach(|estimate| estimate.high) })
    }

    /// Half the interval's width, as a fraction.
    pub(crate) fn spread(self) -> f64 {
        (self.high / self.low).sqrt() - 1.0
    }

    /// Of a speedup: the whole interval must clear the threshold, or lie within it.
    pub(crate) fn verdict(self, threshold: f64) -> Verdict {
        let (below, above) = (1.0 / (1.0 + threshold), 1.0 + threshold);
        if self.low > above {
            Verdict::Faster
        } else if self.high < below {
            Verdict::Slower
        } else if self.low >= below && self.high <= above {
            Verdict::Same
        } else {
            Verdict::Unclear
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn intervals_use_the_ranks_of_the_sign_test_tables() {
        for (count, rank) in [(6, 1), (8, 1), (9, 2), (12, 3), (20, 6), (30, 10), (45, 16)] {
            let estimate = Estimate::of((1..=count).map(f64::from));
            assert_eq!((estimate.low, estimate.high), (f64::from(rank), f64::from(count + 1 - rank)), "{count}");
        }
    }

    /// Rounds that drift by a third together, with 2% noise each and a doubled time in twenty.
    fn trials(slowdown: f64) -> Vec<Estimate> {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut trial = |_| {
            let drift: Vec<f64> = (0..21).map(|_| rng.random_range(1e6..1.33e6)).collect();
            let mut side = |factor: f64| {
                Vec::from_iter(drift.iter().map(|time| {
                    (time * factor * rng.random_range(0.98..1.02) * if rng.random_bool(0.05) { 2.0 } else { 1.0 })
                        as u64
                }))
            };
            Estimate::of_ratios(&side(1.0), &side(slowdown))
        };
        (0..1000).map(&mut trial).collect()
    }

    #[test]
    fn intervals_cover_the_truth_and_equal_sides_get_no_verdict() {
        let equal = trials(1.0);
        assert!(equal.iter().filter(|estimate| (estimate.low..=estimate.high).contains(&1.0)).count() >= 950);
        assert!(equal.iter().all(|estimate| matches!(estimate.verdict(0.02), Verdict::Same | Verdict::Unclear)));
    }

    #[test]
    fn five_percent_either_way_is_found() {
        for (factor, verdict) in [(1.05, Verdict::Slower), (1.0 / 1.05, Verdict::Faster)] {
            assert!(trials(factor).iter().filter(|estimate| estimate.verdict(0.02) == verdict).count() >= 900);
        }
    }

    #[test]
    fn a_geometric_mean_balances_a_doubling_and_a_halving() {
        let mean = Estimate::geomean(&[Estimate { value: 2.0, low: 1.0, high: 4.0 }, Estimate::exact(0.5)]).unwrap();
        assert!((mean.value - 1.0).abs() < 1e-12 && (mean.high - 2_f64.sqrt()).abs() < 1e-12);
    }
}
