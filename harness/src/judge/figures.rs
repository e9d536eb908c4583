//! A measure in one case, and its mean over several.
//!
//! Each worker gives one number for a variant: the baseline's median time, times the median of the
//! rounds' ratios to it. Every time and ratio follows from those numbers, so none contradicts another.

use super::outliers::{self, SlowCalls};
use super::stats::{Estimate, average, median, median_ratio};
use crate::record::{BASELINE, CPU_TIME, CaseRecord, Measured, PEAK_MEMORY, WorkerRecord};

pub(crate) const SPEEDUP: &str = "speedup";
pub(crate) const TIME: &str = "ns_per_item";
pub(crate) const CYCLES: &str = "cycles_per_item";
pub(crate) const THROUGHPUT: &str = "bytes_per_second";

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

    /// The same figure times a factor that has no error of its own.
    fn scaled(self, factor: f64) -> Self {
        Self { estimate: self.estimate.scaled(factor), logs: self.logs.iter().map(|log| log + factor.ln()).collect() }
    }

    /// The ratio of two figures from separate workers.
    pub(super) fn over(&self, other: &Self) -> Self {
        Self::whole(self.estimate.over(other.estimate))
    }

    pub(super) fn inverse(self) -> Self {
        Self { estimate: self.estimate.inverse(), logs: self.logs.iter().map(|log| -log).collect() }
    }

    /// Its estimate, with what `others` of the same workers say about how far workers scatter. A few workers tell
    /// little of that by themselves, and may agree by chance.
    pub(super) fn steadied_by<'f>(&self, others: impl Iterator<Item = &'f Self>) -> Estimate {
        let others: Vec<_> = others.map(|other| (other.estimate, other.logs.len())).collect();
        self.estimate.steadied_by(self.logs.len(), &others)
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

/// One variant's time in each worker of one case, ready to be set against any other's.
pub(crate) struct Timings<'a> {
    pub(crate) case: &'a CaseRecord,
    pub(crate) variant: usize,
    /// For each worker that ran it, the logarithm of its time per item.
    logs: Vec<Option<f64>>,
    /// Whether it pays for rare slow calls, so that a slow worker is no accident.
    has_slow_calls: bool,
}

impl Timings<'_> {
    /// For each of the chosen workers that ran both, as it measured them.
    fn raw_log_ratios(&self, other: &Self, is_chosen: &dyn Fn(&WorkerRecord) -> bool) -> Vec<f64> {
        let ratio = |(place, worker): (usize, &WorkerRecord)| {
            let is_same = |theirs: &WorkerRecord| theirs.process.is_some() && theirs.process == worker.process;
            let is_one_case = std::ptr::eq(self.case, other.case);
            let their_place = if is_one_case { place } else { other.case.workers.iter().position(is_same)? };
            Some(self.logs[place]? - other.logs[their_place]?)
        };
        self.case.workers.iter().enumerate().filter(|(_, worker)| is_chosen(worker)).filter_map(ratio).collect()
    }

    fn log_ratios(&self, other: &Self, is_chosen: &dyn Fn(&WorkerRecord) -> bool) -> Vec<f64> {
        let logs = self.raw_log_ratios(other, is_chosen);
        match self.has_slow_calls || other.has_slow_calls {
            true => logs,
            false if self.case.is_trimmed => outliers::trimmed(outliers::without_accidents(logs)),
            false => outliers::without_accidents(logs),
        }
    }

    /// This time over the other's, from two or more of the chosen workers that ran both.
    pub(super) fn paired_over(&self, other: &Self, is_chosen: &dyn Fn(&WorkerRecord) -> bool) -> Option<Figure> {
        Some(self.log_ratios(other, is_chosen)).filter(|logs| logs.len() > 1).map(Figure::of_workers)
    }

    /// The same, or where there are no such workers, from whatever the two have.
    pub(super) fn over(&self, other: &Self, is_chosen: &dyn Fn(&WorkerRecord) -> bool) -> Figure {
        let is_one_case = std::ptr::eq(self.case, other.case);
        if is_one_case && self.variant == other.variant {
            return Figure::whole(Estimate::exact(1.0));
        }
        self.paired_over(other, is_chosen).unwrap_or_else(|| {
            Figure::whole(match is_one_case {
                // One worker alone has only its rounds to go by.
                true => Estimate::of_ratios(self.samples(), other.samples()),
                false => self.time().estimate.over(other.time().estimate),
            })
        })
    }

    fn samples(&self) -> &[f64] {
        self.case.results[self.variant].samples().unwrap_or_default()
    }

    /// Its time per item. A variant that only some workers ran is moved by as much as their baseline differs from that
    /// of all.
    pub(crate) fn time(&self) -> Figure {
        let (case, anchor) = (self.case, self.case.anchor(self.variant));
        let Measured::Ok { time_scale, .. } = case.results[self.variant] else { unreachable!("it was timed") };
        let anchor =
            Self { case, variant: anchor, logs: case.log_times(anchor, &SlowCalls::default()), has_slow_calls: false };
        let level = average(&outliers::without_accidents(anchor.logs.iter().copied().flatten().collect()))
            + average(&self.log_ratios(&anchor, &|_| true))
            + time_scale.unwrap_or(1.0).ln();
        let logs: Vec<f64> = self.logs.iter().copied().flatten().collect();
        if logs.len() < 2 {
            let rounds = Estimate::of_rounds(self.samples().iter().copied());
            return Figure::whole(rounds.map(|time| time / rounds.value * level.exp()));
        }
        let logs = outliers::without_accidents(logs);
        let shift = level - average(&logs);
        Figure::of_workers(logs.iter().map(|log| log + shift).collect())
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
        let log_time = |(worker, (timed, anchor)): (usize, (&[f64], &[f64]))| {
            let usual = || median(anchor.to_vec()) * median_ratio(timed, anchor) / self.items as f64;
            (!timed.is_empty()).then(|| usual().ln() + slow_calls.cost_in(worker))
        };
        let both = self.samples_by_worker(variant).zip(self.samples_by_worker(self.anchor(variant)));
        both.enumerate().map(log_time).collect()
    }

    /// `None` if the variant was not timed.
    pub(crate) fn timings(&self, variant: usize) -> Option<Timings<'_>> {
        let slow_calls = self.is_timed(variant).then(|| SlowCalls::of(self, variant))?;
        let logs = self.log_times(variant, &slow_calls);
        Some(Timings { case: self, variant, logs, has_slow_calls: slow_calls.are_confirmed() })
    }

    /// Whether its figure leaves out slow samples that more workers could show to be the variant's own.
    pub(super) fn hides_slow_samples(&self, variant: usize) -> bool {
        let Some((timings, baseline)) = self.timings(variant).zip(self.timings(BASELINE)) else { return false };
        let has_accident = outliers::has_slow_accident(&timings.raw_log_ratios(&baseline, &|_| true));
        !timings.has_slow_calls && (has_accident || SlowCalls::of(self, variant).are_suspected())
    }

    /// The core's cycles in a nanosecond while the variant ran, if the record has them.
    pub(crate) fn clock_ghz(&self, variant: usize) -> Option<f64> {
        let Measured::Ok { clock_ghz, .. } = &self.results[variant] else { return None };
        (!clock_ghz.is_empty()).then(|| average(clock_ghz))
    }

    /// The logarithm of each worker's median peak of memory.
    fn log_peaks(&self, variant: usize) -> Option<Vec<f64>> {
        let Measured::Ok { peak_bytes, .. } = &self.results[variant] else { return None };
        let peaks = self.by_worker(variant, peak_bytes).filter(|peaks| !peaks.is_empty());
        Some(peaks.map(|peaks| median(peaks.to_vec()).ln()).collect::<Vec<_>>()).filter(|logs| logs.len() > 1)
    }

    /// The time of `above` over that of `below`.
    pub(crate) fn ratio(&self, above: usize, below: usize) -> Option<Figure> {
        Some(self.timings(above)?.over(&self.timings(below)?, &|_| true))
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

    /// A measure of one variant: `speedup` over the baseline, its time, cycles or throughput, or a metric.
    pub(crate) fn figure(&self, variant: usize, measure: &str) -> Option<Figure> {
        let Measured::Ok { metrics, .. } = &self.results[variant] else { return None };
        match measure {
            SPEEDUP => self.ratio(BASELINE, variant),
            TIME => Some(self.timings(variant)?.time()),
            CYCLES => Some(self.figure(variant, TIME)?.scaled(self.clock_ghz(variant)?)),
            THROUGHPUT => {
                let bytes_per_item = self.bytes.filter(|&bytes| bytes > 0)? as f64 / self.items as f64;
                Some(self.figure(variant, TIME)?.inverse().scaled(1e9 * bytes_per_item))
            }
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
            SPEEDUP | THROUGHPUT => self.ratio(other, variant),
            CYCLES => Some(self.ratio(variant, other)?.scaled(self.clock_ghz(variant)? / self.clock_ghz(other)?)),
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
    fn a_run_that_was_cut_off_after_one_round_gives_no_exact_figure() {
        let case = CaseRecord {
            items: 10,
            workers: vec![WorkerRecord { rounds: 1, ..Default::default() }],
            results: [1000.0, 1000.0, 500.0].map(|time| Measured::timed(vec![time])).into(),
            ..Default::default()
        };
        let speedup = case.estimate(2, SPEEDUP).unwrap();
        assert!(speedup.value == 2.0 && speedup.holds(1.0), "{speedup:?}");
        assert!(case.estimate(2, TIME).unwrap().spread() > 1.0);
        assert!(mean(&[&case; 33], 2, SPEEDUP).unwrap().spread() > 0.2);
    }

    #[test]
    fn an_error_that_cases_share_does_not_average_out() {
        let case = case(&[1.8, 2.2, 2.0, 2.1]);
        let spread = |cases: usize| mean(&vec![&case; cases], 2, SPEEDUP).unwrap().spread();
        assert!((spread(100) - spread(1)).abs() < 1e-9);
    }
}
