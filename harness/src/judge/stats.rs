//! Estimates with intervals. Times and ratios are averaged as logarithms.

/// The chance that a 95% interval misses on one given side.
const TAIL: f64 = 0.025;
/// A case is looked at each time its workers have doubled, five times at most, and sampling may stop at any look.
/// Later looks repeat much of the earlier ones, so a quarter of the error rate for each is enough, as the tests show.
const TAIL_AT_A_LOOK: f64 = TAIL / 4.0;
/// Degrees of freedom past which Student's distribution is as good as the normal one.
const MANY: usize = 200;
/// The most stretches of time between which workers are compared.
const STRETCHES: usize = 8;
/// Choices scatter alike but not equally, so the others count as no more than this many degrees of freedom.
const MOST_BORROWED_FREEDOM: usize = 8;
/// One round shows no scatter, but an interval without width means that a figure was counted. So a lone round's reaches
/// this factor to each side, which is too far for anything to be concluded from it.
const LONE_ROUND_REACH: f64 = 4.0;

/// A value with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// The standard error of the value's logarithm, and its degrees of freedom.
    error: f64,
    freedom: usize,
}

/// How many standard errors a mean exceeds its true value by, with the chance `tail`.
fn student(tail: f64, freedom: usize) -> f64 {
    distrs::StudentsT::ppf(1.0 - tail, freedom.clamp(1, MANY) as f64)
}

/// How many values the sign test lets go from each end, missing the median at most 2.5% of the
/// time on that side. Under six values even the whole range falls short of 95%.
fn trimmed(count: usize) -> usize {
    let mut exactly = 0.5_f64.powi(count as i32);
    let mut at_most = 0.0;
    let is_rare = |below: &usize| {
        at_most += exactly;
        exactly *= (count - below) as f64 / (below + 1) as f64;
        at_most <= TAIL
    };
    (0..count / 2).take_while(is_rare).last().unwrap_or(0)
}

pub(crate) fn average(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Of an even count, the geometric mean of the middle two.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    let [below, above] = middle_pair(&mut values);
    (below * above).sqrt()
}

/// The two values in the middle, which of an odd count are one.
pub(crate) fn middle_pair(values: &mut [f64]) -> [f64; 2] {
    let count = values.len();
    let (smaller, &mut above, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    [if count % 2 == 1 { above } else { smaller.iter().copied().fold(f64::NEG_INFINITY, f64::max) }, above]
}

/// Paired by round, so that what slows both cancels.
pub(crate) fn median_ratio(above: &[f64], below: &[f64]) -> f64 {
    median(above.iter().zip(below).map(|(above, below)| above / below).collect())
}

impl Estimate {
    pub(crate) fn exact(value: f64) -> Self {
        Self { value, low: value, high: value, error: 0.0, freedom: MANY }
    }

    fn new(value: f64, error: f64, freedom: usize) -> Self {
        let reach = (student(TAIL_AT_A_LOOK, freedom) * error).exp();
        Self { value, low: value / reach, high: value * reach, error, freedom }
    }

    fn between(value: f64, low: f64, high: f64) -> Self {
        Self { value, low, high, error: (high / low).ln() / 2.0 / student(TAIL_AT_A_LOOK, MANY), freedom: MANY }
    }

    /// From a logarithm for each of two workers or more, in the order in which they ran.
    ///
    /// Workers that are near in time share the machine's state, which does not average out among them. So the error
    /// comes from the scatter between stretches of the run.
    pub(crate) fn of_workers(logs: &[f64]) -> Self {
        let mean = average(logs);
        let stretches = logs.len().min(STRETCHES);
        let mut sums = vec![0.0; stretches];
        logs.iter().enumerate().for_each(|(worker, log)| sums[worker * stretches / logs.len()] += log - mean);
        let squares: f64 = sums.iter().map(|sum| sum * sum).sum();
        let error = (squares * stretches as f64 / (stretches - 1) as f64).sqrt() / logs.len() as f64;
        Self::new(mean.exp(), error, stretches - 1)
    }

    /// The median of one process's rounds, with the sign test's interval. A few disturbed rounds move neither.
    pub(crate) fn of_rounds(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        if let [value] = values[..] {
            return Self::between(value, value / LONE_ROUND_REACH, value * LONE_ROUND_REACH);
        }
        let trim = trimmed(values.len());
        let (low, high) = (values[trim], values[values.len() - 1 - trim]);
        Self::between(median(values), low, high)
    }

    /// Paired by round, so that what slows both cancels.
    pub(crate) fn of_ratios(numerators: &[f64], denominators: &[f64]) -> Self {
        Self::of_rounds(numerators.iter().zip(denominators).map(|(above, below)| above / below))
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
        let errors: Vec<_> = estimates.iter().map(|estimate| (estimate.error / count, estimate.freedom)).collect();
        Some(Self::with_errors(value, &errors))
    }

    /// Independent errors add in quadrature, with Welch's degrees of freedom.
    fn with_errors(value: f64, errors: &[(f64, usize)]) -> Self {
        let variance: f64 = errors.iter().map(|(error, _)| error.powi(2)).sum();
        let shares: f64 = errors.iter().map(|&(error, freedom)| error.powi(4) / freedom.max(1) as f64).sum();
        Self::new(
            value,
            variance.sqrt(),
            if shares > 0.0 { (variance.powi(2) / shares).round() as usize } else { MANY },
        )
    }

    /// The estimate of an increasing function of its value.
    pub(crate) fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::between(function(self.value), function(self.low), function(self.high))
    }

    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self { value: self.value * factor, low: self.low * factor, high: self.high * factor, ..self }
    }

    /// The same value from so many `workers`, whose variance is blended with the typical one of `others`, each of which
    /// has its own count of workers (as in Smyth's moderated t, 2004). The error never shrinks, but it is better known.
    pub(crate) fn steadied_by(self, workers: usize, others: &[(Self, usize)]) -> Self {
        /// The median of variances with few degrees of freedom lies under their mean by about this factor.
        const MEDIAN_TO_MEAN: f64 = 1.3;
        let others = || others.iter().filter(|(other, workers)| other.error > 0.0 && *workers > 1);
        let borrowed = others().map(|(other, _)| other.freedom).sum::<usize>().min(MOST_BORROWED_FREEDOM);
        if borrowed == 0 || workers < 2 || self.error == 0.0 {
            return self;
        }
        let of_one_worker = median(others().map(|(other, workers)| other.error.powi(2) * *workers as f64).collect());
        let typical = MEDIAN_TO_MEAN * of_one_worker / workers as f64;
        let freedom = self.freedom + borrowed;
        let blended = (self.error.powi(2) * self.freedom as f64 + typical * borrowed as f64) / freedom as f64;
        Self::new(self.value, blended.sqrt().max(self.error), freedom)
    }

    /// The same value, with the error of `other` if that gives the wider interval.
    pub(crate) fn at_least_as_wide_as(self, other: Self) -> Self {
        if other.spread() > self.spread() { Self::new(self.value, other.error, other.freedom) } else { self }
    }

    /// The ratio of two estimates from separate runs.
    pub(crate) fn over(self, other: Self) -> Self {
        Self::with_errors(self.value / other.value, &[(self.error, self.freedom), (other.error, other.freedom)])
    }

    /// The interval that holds for all of `tests` estimates together, 95% of the time (Bonferroni's).
    pub(crate) fn among(self, tests: usize) -> Self {
        self.reaching((student(TAIL_AT_A_LOOK / tests.max(1) as f64, self.freedom) * self.error).exp())
    }

    /// Half the interval's width, as a fraction.
    pub(crate) fn spread(self) -> f64 {
        (self.high / self.low).sqrt() - 1.0
    }

    pub(crate) fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// The same value, with an interval that reaches at least the factor `reach` to each side.
    pub(crate) fn reaching(self, reach: f64) -> Self {
        Self { low: self.low.min(self.value / reach), high: self.high.max(self.value * reach), ..self }
    }

    pub(crate) fn inverse(self) -> Self {
        Self { value: 1.0 / self.value, low: 1.0 / self.high, high: 1.0 / self.low, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_use_the_published_tables() {
        for (count, rank) in [(6, 1), (8, 1), (9, 2), (12, 3), (20, 6), (30, 10), (45, 16)] {
            let estimate = Estimate::of_rounds((1..=count).map(f64::from));
            assert_eq!((estimate.low, estimate.high), (f64::from(rank), f64::from(count + 1 - rank)), "{count}");
        }
        for (tail, freedom, quantile) in [(0.025, 3, 3.182), (0.025, 30, 2.042), (0.0005, 5, 6.869)] {
            assert!((student(tail, freedom) - quantile).abs() < 1e-3);
        }
    }

    #[test]
    fn an_error_that_neighbours_share_does_not_average_out() {
        let spread = |sign: fn(usize) -> bool| {
            Estimate::of_workers(&(0..64).map(|worker| if sign(worker) { 0.01 } else { -0.01 }).collect::<Vec<_>>())
                .spread()
        };
        let independent = 3.2 * 0.01 / 8.0;
        assert!(spread(|worker| worker < 32) > 2.5 * independent && spread(|worker| worker % 3 == 0) < independent);
    }

    #[test]
    fn a_geometric_mean_balances_a_doubling_and_a_halving() {
        let mean = Estimate::geomean(&[Estimate::between(2.0, 1.0, 4.0), Estimate::exact(0.5)]).unwrap();
        assert!((mean.value - 1.0).abs() < 1e-12 && (mean.high - 2_f64.sqrt()).abs() < 1e-12);
    }
}
