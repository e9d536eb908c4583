//! A measure in one case, and its mean over several.
//!
//! Each worker gives one number for a variant: the baseline's median time, times the median of the
//! rounds' ratios to it. Every time and ratio follows from those numbers, so none contradicts another.

use super::outliers::{self, SlowCalls};
use super::stats::{Estimate, average, median, median_ratio};
use crate::record::{BASELINE, CPU_TIME, CaseRecord, Measured, PEAK_MEMORY};

pub(crate) const SPEEDUP: &str = "speedup";
pub(crate) const TIME: &str = "ns_per_item";

/// A figure of one case.
#[derive(Clone)]
pub(crate) struct Figure {
    pub(crate) estimate: Estimate,
    /// Its logarithm in each pass; empty if it was counted, or measured in one process.
    logs: Vec<f64>,
}

impl Figure {
    fn whole(estimate: Estimate) -> Self {
        Self { estimate, logs: Vec::new() }
    }

    fn of_workers(logs: Vec<f64>) -> Self {
        Self { estimate: Estimate::of_workers(&logs), logs }
    }

    /// The geometric mean. The cases of one pass share the machine's state at that time, which does
    /// not average out. So the interval is at least as wide as the passes' own means make it.
    pub(crate) fn mean(figures: &[Self]) -> Option<Estimate> {
        let independent = Estimate::geomean(&figures.iter().map(|figure| figure.estimate).collect::<Vec<_>>())?;
        let passes = figures.iter().map(|figure| figure.logs.len()).min()?;
        if figures.len() < 2 || passes == 0 {
            return Some(independent);
        }
        // A case with more workers than the others gives the mean of as many in a row.
        let share = |figure: &Self, pass: usize| {
            average(&figure.logs[pass * figure.logs.len() / passes..(pass + 1) * figure.logs.len() / passes])
        };
        let in_pass = |pass| figures.iter().map(|figure| share(figure, pass)).sum::<f64>() / figures.len() as f64;
        Some(independent.at_least_as_wide_as(Estimate::of_workers(&(0..passes).map(in_pass).collect::<Vec<_>>())))
    }
}

impl CaseRecord {
    /// A variant's samples from each worker; none from one that did not run it.
    pub(crate) fn samples_by_worker(&self, variant: usize) -> impl Iterator<Item = &[f64]> {
        self.by_worker(variant, self.results[variant].samples().unwrap_or_default())
    }

    fn by_worker<'s>(&self, variant: usize, mut rest: &'s [f64]) -> impl Iterator<Item = &'s [f64]> {
        self.workers.iter().map(move |worker| {
            rest.split_off(..if worker.ran(variant) { worker.rounds } else { 0 }).unwrap_or_default()
        })
    }

    /// What a variant's samples are paired with.
    fn anchor(&self, variant: usize) -> usize {
        if self.is_timed(BASELINE) { BASELINE } else { variant }
    }

    /// For each worker that ran it, the logarithm of the variant's time per item.
    fn log_times(&self, variant: usize, slow_calls: &SlowCalls) -> Vec<Option<f64>> {
        let log_time = |(worker, (own, anchor)): (usize, (&[f64], &[f64]))| {
            let usual = || median(anchor.to_vec()) * median_ratio(own, anchor) / self.items as f64;
            (!own.is_empty()).then(|| usual().ln() + slow_calls.cost_in(worker))
        };
        let both = self.samples_by_worker(variant).zip(self.samples_by_worker(self.anchor(variant)));
        both.enumerate().map(log_time).collect()
    }

    /// For each worker that ran both, as it measured them.
    fn raw_log_ratios(&self, [above, below]: [usize; 2], slow_calls: &[SlowCalls; 2]) -> Vec<f64> {
        let both = self.log_times(above, &slow_calls[0]).into_iter().zip(self.log_times(below, &slow_calls[1]));
        both.filter_map(|(above, below)| Some(above? - below?)).collect()
    }

    fn log_ratios(&self, above: usize, below: usize) -> Vec<f64> {
        let slow_calls = [above, below].map(|variant| SlowCalls::of(self, variant));
        let logs = self.raw_log_ratios([above, below], &slow_calls);
        match slow_calls.iter().any(SlowCalls::are_its_own) {
            true => logs,
            false if self.is_trimmed => outliers::trimmed(outliers::without_accidents(logs)),
            false => outliers::without_accidents(logs),
        }
    }

    /// Whether its figure leaves out slow samples that more workers could show to be the variant's own.
    pub(super) fn hides_slow_samples(&self, variant: usize) -> bool {
        let slow_calls = [variant, BASELINE].map(|variant| SlowCalls::of(self, variant));
        let logs = self.raw_log_ratios([variant, BASELINE], &slow_calls);
        !slow_calls[0].are_its_own() && (outliers::has_slow_accident(&logs) || slow_calls[0].are_suspected())
    }

    /// The logarithm of each worker's median peak of memory.
    fn log_peaks(&self, variant: usize) -> Option<Vec<f64>> {
        let Measured::Ok { peak_bytes, .. } = &self.results[variant] else { return None };
        let peaks = self.by_worker(variant, peak_bytes).filter(|peaks| !peaks.is_empty());
        Some(peaks.map(|peaks| median(peaks.to_vec()).ln()).collect::<Vec<_>>()).filter(|logs| logs.len() > 1)
    }

    /// A variant that only some workers ran is moved by as much as their baseline differs from that of all.
    fn time(&self, variant: usize, samples: &[f64], scale: f64) -> Figure {
        let anchor = self.anchor(variant);
        let of_anchor: Vec<f64> = self.log_times(anchor, &SlowCalls::default()).into_iter().flatten().collect();
        let level =
            average(&outliers::without_accidents(of_anchor)) + average(&self.log_ratios(variant, anchor)) + scale.ln();
        let logs: Vec<f64> = self.log_times(variant, &SlowCalls::of(self, variant)).into_iter().flatten().collect();
        if logs.len() < 2 {
            let rounds = Estimate::of_rounds(samples.iter().copied());
            return Figure::whole(rounds.map(|time| time / rounds.value * level.exp()));
        }
        let logs = outliers::without_accidents(logs);
        let shift = level - average(&logs);
        Figure::of_workers(logs.iter().map(|log| log + shift).collect())
    }

    /// The time of `above` over that of `below`. One worker alone has only its rounds to go by.
    pub(crate) fn ratio(&self, above: usize, below: usize) -> Option<Figure> {
        let samples = self.results[above].samples().zip(self.results[below].samples())?;
        let logs = self.log_ratios(above, below);
        Some(match logs.len() {
            _ if above == below => Figure::whole(Estimate::exact(1.0)),
            0 | 1 => Figure::whole(Estimate::of_ratios(samples.0, samples.1)),
            _ => Figure::of_workers(logs),
        })
    }

    /// The variant's CPU time over its time: above 1 with threads, and below if it waits.
    pub(crate) fn cpu_share(&self, variant: usize) -> Option<f64> {
        let Measured::Ok { samples_ns, cpu_ns, .. } = &self.results[variant] else { return None };
        Some(if cpu_ns.is_empty() { 1.0 } else { median_ratio(cpu_ns, samples_ns) })
    }

    /// The time of the case's prior work, as a share of the baseline's.
    pub(crate) fn prior_share(&self) -> Option<f64> {
        let shares: Vec<_> = self.workers.iter().filter_map(|worker| worker.prior_share).collect();
        (!shares.is_empty()).then(|| average(&shares))
    }

    /// The speedup and its interval once both sides have the prior work added.
    fn speedup_with_prior_work(&self, variant: usize) -> Option<Figure> {
        let share = self.prior_share()?;
        let alone = self.ratio(BASELINE, variant)?;
        let diluted = |speedup: f64| (share + 1.0) / (share + 1.0 / speedup);
        Some(Figure {
            estimate: alone.estimate.map(diluted),
            logs: alone.logs.iter().map(|log| diluted(log.exp()).ln()).collect(),
        })
    }

    /// A measure of one variant: `speedup` over the baseline, `ns_per_item`, or a metric.
    pub(crate) fn figure(&self, variant: usize, measure: &str) -> Option<Figure> {
        let Measured::Ok { samples_ns, metrics, time_scale, .. } = &self.results[variant] else { return None };
        match measure {
            SPEEDUP => self.ratio(BASELINE, variant),
            TIME => Some(self.time(variant, samples_ns, time_scale.unwrap_or(1.0))),
            CPU_TIME => {
                let share = self.cpu_share(variant)?;
                Some(Figure::whole(self.estimate(variant, TIME)?.map(|time| time * share)))
            }
            PEAK_MEMORY => self.log_peaks(variant).map(Figure::of_workers),
            metric if self.prior_work.as_ref().is_some_and(|[_, name]| name == metric) => {
                self.speedup_with_prior_work(variant)
            }
            metric => metrics.get(metric).map(|&value| Figure::whole(Estimate::exact(value))),
        }
    }

    pub(crate) fn estimate(&self, variant: usize, measure: &str) -> Option<Estimate> {
        self.figure(variant, measure).map(|figure| figure.estimate)
    }

    /// The variant's figure over that of `other`; for a speedup, how much faster it is.
    pub(crate) fn relative(&self, variant: usize, other: usize, measure: &str) -> Option<Figure> {
        match measure {
            SPEEDUP => self.ratio(other, variant),
            TIME => self.ratio(variant, other),
            metric => Some(self.estimate(variant, metric)?.value / self.estimate(other, metric)?.value)
                .filter(|ratio| ratio.is_finite())
                .map(|ratio| Figure::whole(Estimate::exact(ratio))),
        }
    }

    /// The one of `variants` with the least time.
    pub(crate) fn fastest(&self, variants: impl IntoIterator<Item = usize>) -> Option<usize> {
        let rank = |variant| {
            self.estimate(variant, SPEEDUP)
                .map(|speedup| -speedup.value)
                .or_else(|| Some(self.estimate(variant, TIME)?.value))
        };
        let ranked = variants.into_iter().filter_map(|variant| Some((variant, rank(variant)?)));
        ranked.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(variant, _)| variant)
    }
}

/// The geometric mean of a measure over those of `cases` that have it.
pub(crate) fn mean(cases: &[&CaseRecord], variant: usize, measure: &str) -> Option<Estimate> {
    Figure::mean(&cases.iter().filter_map(|case| case.figure(variant, measure)).collect::<Vec<_>>())
}

/// The mean only if the variant has every case that the baseline has, so that it can stand beside another's.
pub(crate) fn full_mean(cases: &[&CaseRecord], variant: usize, measure: &str) -> Option<Estimate> {
    cases
        .iter()
        .all(|case| case.is_timed(variant) || !case.is_timed(BASELINE))
        .then(|| mean(cases, variant, measure))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::WorkerRecord;

    /// A worker for each speedup, with three rounds that drift together.
    fn case(speedups: &[f64]) -> CaseRecord {
        let samples = |divisor: &dyn Fn(f64) -> f64| {
            Measured::timed(
                speedups
                    .iter()
                    .flat_map(|&speedup| [900.0, 1000.0, 5000.0].map(|time| time / divisor(speedup)))
                    .collect(),
            )
        };
        CaseRecord {
            items: 10,
            workers: (0..speedups.len()).map(|pass| WorkerRecord { pass, rounds: 3, ..Default::default() }).collect(),
            results: vec![samples(&|_| 1.0), samples(&|_| 1.0), samples(&|speedup| speedup)],
            ..Default::default()
        }
    }

    #[test]
    fn the_interval_comes_from_the_workers_and_times_agree_with_the_speedup() {
        let case = case(&[1.8, 2.2, 2.0, 2.1]);
        let value = |variant, measure| case.estimate(variant, measure).unwrap().value;
        assert!(case.estimate(2, SPEEDUP).unwrap().spread() > 0.1);
        assert!((value(0, TIME) / value(2, TIME) - value(2, SPEEDUP)).abs() < 1e-12);
    }

    #[test]
    fn an_error_that_cases_share_does_not_average_out() {
        let case = case(&[1.8, 2.2, 2.0, 2.1]);
        let spread = |cases: usize| mean(&vec![&case; cases], 2, SPEEDUP).unwrap().spread();
        assert!((spread(100) - spread(1)).abs() < 1e-9);
    }
}
