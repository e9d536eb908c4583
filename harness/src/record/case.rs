//! What the workers measured in one case.

use super::explanation::Explanation;
use super::{Breach, Fact};
use lanebench_experiments::{Case, Metrics, Refusal};
use serde::{Deserialize, Serialize, Serializer};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CaseRecord {
    pub(crate) index: usize,
    pub(crate) axes: Case,
    pub(crate) items: usize,
    /// The bytes of input in one run, where throughput is stated in those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bytes: Option<usize>,
    /// Whether its one input is so short that a CPU learns it. It has times, and no say in a ruling.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_learnable: bool,
    /// Whether its workers have too few rounds to outvote a disturbance, so that outliers among them are trimmed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_trimmed: bool,
    /// Whether both sides were seen to run the same bytes on the same files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_same_code: bool,
    /// The facts that were looked at. Each is seen, unless a breach breaks it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) observed: BTreeSet<Fact>,
    #[serde(default, alias = "gaps", skip_serializing_if = "Vec::is_empty")]
    pub(crate) breaches: Vec<Breach>,
    /// A benchmark's time in one long, ordinary run of old and of new.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ordinary_ns: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
    /// The name of work that comes before every variant's, and of the metric for a speedup that counts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "prelude")]
    pub(crate) prior_work: Option<[String; 2]>,
    /// What `explain` has found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Box<Explanation>>,
    /// What it has found for kernels: each variant's name, and how that differs from the baseline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) kernel_explanations: Vec<(String, Explanation)>,
    /// In the order of their samples.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) workers: Vec<WorkerRecord>,
    /// One for each of the record's variants, in their order.
    pub(crate) results: Vec<Measured>,
}

/// One process's visit to a case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct WorkerRecord {
    pub(crate) pass: usize,
    /// How many of each variant's samples are its own.
    pub(crate) rounds: usize,
    /// Whether it was added because an answer was open.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_further: bool,
    /// Whether it came after the best choice was picked, to give that choice a figure that its luck had no part in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_confirming: bool,
    /// Equal in all the cases that it timed in the same rounds, if there were several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) process: Option<u32>,
    /// The places of the variants that it ran, if it was added only for those. Empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) only: Vec<usize>,
    /// The share of its timing that the machine took for other work, which no variant was charged.
    pub(crate) off_cpu: f64,
    /// The core that it was pinned to, if pinning worked.
    pub(crate) core: Option<usize>,
    /// The time of the case's prior work over that of the baseline: the median of its rounds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "prelude_share")]
    pub(crate) prior_share: Option<f64>,
    /// From its start to its end.
    pub(crate) seconds: f64,
}

impl WorkerRecord {
    pub(crate) fn ran(&self, variant: usize) -> bool {
        self.only.is_empty() || self.only.contains(&variant)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub(crate) enum Measured {
    Ok {
        /// One run's time in each round.
        #[serde(serialize_with = "without_trailing_zeros")]
        samples_ns: Vec<f64>,
        /// The CPU time of each sample, threads and children included. Empty where that is the same.
        #[serde(default, skip_serializing_if = "Vec::is_empty", serialize_with = "without_trailing_zeros")]
        cpu_ns: Vec<f64>,
        /// The most resident memory in each sample, where a sample is a whole process.
        #[serde(default, skip_serializing_if = "Vec::is_empty", serialize_with = "without_trailing_zeros")]
        peak_bytes: Vec<f64>,
        /// The core's clock rate beside its samples, in cycles a nanosecond: the median of each worker.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        clock_ghz: Vec<f64>,
        /// Multiplies its stated time, and none of its ratios. A migration sets it to keep what a record has said.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        time_scale: Option<f64>,
        #[serde(default, skip_serializing_if = "Metrics::is_empty")]
        metrics: Metrics,
    },
    Skipped {
        reason: String,
    },
    Wrong {
        reason: String,
    },
}

fn without_trailing_zeros<S: Serializer>(samples: &[f64], out: S) -> Result<S::Ok, S::Error> {
    let number = |&time: &f64| if time.fract() == 0.0 { serde_json::Value::from(time as u64) } else { time.into() };
    out.collect_seq(samples.iter().map(number))
}

impl From<Refusal> for Measured {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Skipped(reason) => Self::Skipped { reason },
            Refusal::Wrong(reason) => Self::Wrong { reason },
        }
    }
}

impl Measured {
    #[cfg(test)]
    pub(crate) fn timed(samples_ns: Vec<f64>) -> Self {
        Self::Ok {
            samples_ns,
            cpu_ns: Vec::new(),
            peak_bytes: Vec::new(),
            clock_ghz: Vec::new(),
            time_scale: None,
            metrics: Metrics::new(),
        }
    }

    pub(crate) fn refusal(&self) -> Option<Refusal> {
        match self {
            Self::Ok { .. } => None,
            Self::Skipped { reason } => Some(Refusal::Skipped(reason.clone())),
            Self::Wrong { reason } => Some(Refusal::Wrong(reason.clone())),
        }
    }

    pub(crate) fn samples(&self) -> Option<&[f64]> {
        if let Self::Ok { samples_ns, .. } = self { Some(samples_ns) } else { None }
    }

    pub(crate) fn status(&self) -> &'static str {
        match self {
            Self::Ok { .. } => "ok",
            Self::Skipped { .. } => "skipped",
            Self::Wrong { .. } => "wrong",
        }
    }

    pub(crate) fn reason(&self) -> Option<&str> {
        if let Self::Skipped { reason } | Self::Wrong { reason } = self { Some(reason) } else { None }
    }

    pub(crate) fn is_wrong(&self) -> bool {
        matches!(self, Self::Wrong { .. })
    }
}

impl CaseRecord {
    /// Its name, if it is one of a project's benchmarks.
    pub(crate) fn benchmark(&self) -> String {
        self.axes.0.get(super::BENCHMARK).map(ToString::to_string).unwrap_or_default()
    }

    pub(crate) fn is_timed(&self, variant: usize) -> bool {
        self.results[variant].samples().is_some()
    }

    /// Its workers without the confirming ones.
    pub(crate) fn deciding_workers(&self) -> impl DoubleEndedIterator<Item = &WorkerRecord> {
        self.workers.iter().filter(|worker| !worker.is_confirming)
    }

    /// How many workers timed the variant.
    pub(crate) fn workers_of(&self, variant: usize) -> usize {
        let has_samples = |worker: &&WorkerRecord| worker.rounds > 0 && worker.ran(variant) && self.is_timed(variant);
        self.workers.iter().filter(has_samples).count()
    }

    /// Whether each timed variant has a sample for every round of every worker that ran it.
    pub(super) fn is_paired(&self) -> bool {
        let rounds = |variant: usize| {
            let mut workers = self.workers.iter().filter(|worker| worker.ran(variant));
            workers
                .try_fold(0_usize, |sum, worker| sum.checked_add(worker.rounds).filter(|_| worker.ran(super::BASELINE)))
        };
        let are_sound = |variant: usize, samples: &[f64]| {
            Some(samples.len()) == rounds(variant)
                && !samples.is_empty()
                && samples.iter().all(|time| (1e-9..1e18).contains(time))
                && self.items > 0
        };
        let is_sound = |(variant, result): (usize, &Measured)| match result {
            Measured::Ok { samples_ns, peak_bytes, clock_ghz, .. } => {
                clock_ghz.iter().all(|rate| (1e-3..1e3).contains(rate))
                    && are_sound(variant, samples_ns)
                    && (peak_bytes.is_empty() || are_sound(variant, peak_bytes))
            }
            _ => true,
        };
        self.workers.first().is_some_and(|first| first.only.is_empty()) && self.results.iter().enumerate().all(is_sound)
    }

    /// A variant that any worker found wrong keeps none of its times. A worker that timed nothing erases nothing else.
    pub(super) fn absorb(&mut self, part: Self) {
        let is_new = |worker: &WorkerRecord| self.workers.iter().all(|known| known.pass != worker.pass);
        if !part.workers.first().is_some_and(is_new) {
            return;
        }
        let is_idle = part.workers[0].rounds == 0;
        let has_wrong = part.results.iter().any(Measured::is_wrong);
        let mut breaches = part.breaches;
        self.observed.retain(|fact| is_idle || part.observed.contains(fact));
        for (variant, results) in self.results.iter_mut().zip(part.results).enumerate() {
            match results {
                _ if !part.workers[0].ran(variant) => {}
                (
                    Measured::Ok { samples_ns, cpu_ns, peak_bytes, clock_ghz, .. },
                    Measured::Ok {
                        samples_ns: more,
                        cpu_ns: more_cpu,
                        peak_bytes: more_peaks,
                        clock_ghz: more_rates,
                        ..
                    },
                ) => {
                    if !(cpu_ns.is_empty() && more_cpu.is_empty()) {
                        cpu_ns.extend(samples_ns.iter().skip(cpu_ns.len()));
                        cpu_ns.extend(if more_cpu.is_empty() { &more } else { &more_cpu });
                    }
                    samples_ns.extend(more);
                    peak_bytes.extend(more_peaks);
                    clock_ghz.extend(more_rates);
                }
                (Measured::Ok { .. }, Measured::Skipped { reason }) if is_idle => {
                    breaches.extend((!has_wrong).then_some(Breach::Stopped { reason }));
                }
                (known @ Measured::Ok { .. }, refused) => *known = refused,
                _ => {}
            }
        }
        add_new(&mut self.breaches, breaches);
        add_new(&mut self.notes, part.notes);
        self.workers.extend(part.workers);
    }
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
