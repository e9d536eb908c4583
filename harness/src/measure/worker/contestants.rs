//! Checks the variants of a case, and times them in interleaved rounds.

use super::host::{Host, Question, Reply};
use super::protocol::{Answer, Job, Profile, running};
use crate::judge::stats::{median, median_ratio};
use crate::measure::rounded;
use crate::measure::rounds::{Rotation, Rounds};
use crate::record::{BASELINE, CONTROL, CaseRecord, Measured, WorkerRecord};
use crate::store::RESUMABLE;
use anyhow::{Result, bail, ensure};
use lanebench_experiments::abi::Interface;
use lanebench_experiments::abi::process::Blame;
use lanebench_experiments::stopwatch::{Instructions, Sampler, scatter};
use lanebench_experiments::{Checked, ENOUGH_ITEMS, Metrics, PriorWork, Refusal, Role, Trial, Variant, cores};
use std::hash::{BuildHasher, RandomState};

/// A sample repeats a short run until it is as long as the longest, but within these nanoseconds.
/// Samples of similar length meet a disturbance equally often.
const SAMPLE_LENGTH: (f64, f64) = (2e5, 1e6);
/// A run this long, over memory that all variants share, needs a warm-up only in the first round.
const SELF_WARMING: f64 = 1e6;
/// An input that comes round sooner cannot be timed fairly: a predictor that has forgotten it has forgotten the
/// kernel's loops too, and that would be much of the time.
const SHORTEST_PERIOD: usize = 10_000;

/// One variant in one worker.
struct Entry<'a> {
    host: Checked<Host<'a>>,
    /// Whether it does the whole work, and so has an output.
    has_output: bool,
    is_loaded: bool,
    metrics: Metrics,
    times: Vec<f64>,
    cpu_times: Vec<f64>,
    clock_rates: Vec<f64>,
    has_helpers: bool,
}

impl<'a> Entry<'a> {
    fn new(host: Checked<Host<'a>>, has_output: bool, is_loaded: bool) -> Self {
        Self {
            host,
            has_output,
            is_loaded,
            metrics: Metrics::new(),
            times: Vec::new(),
            cpu_times: Vec::new(),
            clock_rates: Vec::new(),
            has_helpers: false,
        }
    }

    fn result(self) -> Measured {
        if let Err(refusal) = self.host {
            return refusal.into();
        }
        let is_all_cpu = self.times.is_empty() || (median_ratio(&self.cpu_times, &self.times) - 1.0).abs() < 0.02;
        let cpu_ns = if is_all_cpu { Vec::new() } else { self.cpu_times };
        let rate = (!self.clock_rates.is_empty()).then(|| (median(self.clock_rates) * 1e3).round() / 1e3);
        let clock_ghz = rate.into_iter().collect();
        Measured::Ok {
            samples_ns: self.times,
            cpu_ns,
            clock_ghz,
            peak_bytes: Vec::new(),
            time_scale: None,
            metrics: self.metrics,
        }
    }
}

/// The variants of one case, ready to run.
pub(super) struct Contestants<'t, 'a> {
    trial: &'t Trial<'a>,
    job: &'t Job,
    /// The job's variants, then the prior work if there is one.
    entries: Vec<Entry<'a>>,
    core: Option<usize>,
    hung: Vec<usize>,
    variants: &'t [Variant],
    interface: Option<Interface>,
    /// Whether other cases take turns with it, and push its input out of the caches.
    has_siblings: bool,
    /// The nanoseconds of its samples that the variants paid for, and those that the machine took.
    charged: f64,
    taken: f64,
}

impl<'t, 'a> Contestants<'t, 'a> {
    /// Opens each variant, and verifies all of its output once. Built-in code is the same in every worker, so the
    /// first does that for all.
    pub(super) fn new(
        trial: &'t Trial<'a>,
        variants: &'t [Variant],
        interface: Option<Interface>,
        job: &'t Job,
        has_siblings: bool,
    ) -> Result<Self> {
        if job.context.pass == 0 || job.context.has_loaded {
            (trial.consult_oracle)();
        }
        let core = cores::stay();
        let mut contestants = Self {
            trial,
            job,
            entries: Vec::new(),
            core,
            hung: Vec::new(),
            variants,
            interface,
            has_siblings,
            charged: 0.0,
            taken: 0.0,
        };
        for (place, variant) in variants.iter().enumerate() {
            let host = contestants.host(place, false)?;
            contestants.entries.push(Entry::new(host, variant.role != Role::Bound, variant.is_loaded));
            if variant.is_loaded || job.context.pass == 0 && place != CONTROL {
                contestants.ask(place, Question::Check)?;
            }
        }
        Ok(contestants)
    }

    fn host(&self, place: usize, has_helpers: bool) -> Result<Checked<Host<'a>>> {
        let (variant, entrant) = (&self.variants[place], &self.job.variants[place]);
        Ok(match (&entrant.refused, entrant.library.as_ref().zip(self.interface)) {
            (Some(refusal), _) => Err(refusal.clone()),
            (None, Some(library)) => Ok(Host::apart(self.trial, variant, library, self.job, self.core, has_helpers)?),
            (None, None) => running(self.job.first_number + place, || Host::here(self.trial, variant, self.job)),
        })
    }

    /// The variant's reply, once what it was to verify is verified. One that fails runs no more.
    fn ask(&mut self, place: usize, question: Question) -> Result<Option<Reply>> {
        let entry = &mut self.entries[place];
        let Ok(host) = &mut entry.host else { return Ok(None) };
        let is_variant = place < self.job.variants.len();
        let reply = if entry.is_loaded || !is_variant {
            host.ask(question)
        } else {
            running(self.job.first_number + place, || host.ask(question))
        };
        let mut reply = match reply {
            Err(death) if death.blame == Blame::Outside => {
                bail!("the process of {} is gone: {}; {RESUMABLE}", self.job.variants[place].name, death.cause)
            }
            Err(death) => {
                self.hung.extend((death.blame == Blame::Hang).then_some(place));
                Err(Refusal::Wrong(death.cause))
            }
            Ok(reply) => reply,
        };
        let is_check = matches!(question, Question::Check);
        let is_audited = is_check || matches!(question, Question::Sample(Instructions { secret: Some(_), .. }));
        match (self.trial.supply, &reply) {
            (Some(supply), Ok(_)) if is_audited => match supply.verify(is_check)? {
                Ok(metrics) => entry.metrics.extend(metrics),
                Err(refusal) => reply = Err(refusal),
            },
            (None, Ok(reply)) if is_audited && entry.has_output => {
                ensure!(reply.sample.has_verified, "the workload did not verify a run, which is a bug in lanebench");
            }
            _ => {}
        }
        match reply {
            Ok(reply) => {
                entry.metrics.extend(reply.sample.metrics.clone());
                entry.has_helpers |= reply.sample.cost.had_helpers;
                return Ok(Some(reply));
            }
            Err(Refusal::Wrong(reason)) if !is_check => {
                entry.host = Err(Refusal::Wrong(format!("in a timed call: {reason}")))
            }
            // What it has taken once it must take again, or it could decline whatever is hard.
            Err(Refusal::Skipped(reason)) if !is_check => {
                entry.host = Err(Refusal::Wrong(format!("after it had run: {reason}")))
            }
            Err(refusal) => entry.host = Err(refusal),
        }
        Ok(None)
    }

    /// Whether a kernel could remember this round's answers from an earlier one.
    fn repeats_inputs(&self) -> bool {
        self.trial.supply.is_some_and(|supply| supply.repeats())
    }

    fn instructions(&self, place: usize, round: usize) -> Instructions {
        let trial = self.trial;
        let entry = &self.entries[place];
        let length = |entry: &Entry<'_>| entry.times.last().copied();
        let longest =
            self.entries.iter().filter_map(length).fold(0.0, f64::max).clamp(SAMPLE_LENGTH.0, SAMPLE_LENGTH.1);
        let forgets = (SHORTEST_PERIOD..ENOUGH_ITEMS).contains(&trial.period);
        let can_repeat = !forgets && trial.supply.is_none();
        let is_audited = entry.has_output && (entry.is_loaded || self.job.context.pass == 0 && round == 0);
        Instructions {
            placement: scatter(self.job.shuffle + round),
            warms_up: !trial.shares_all_memory
                || self.has_siblings
                || self.repeats_inputs()
                || entry.has_helpers
                || length(entry).is_none_or(|length| length < SELF_WARMING),
            forgets,
            runs: length(entry).filter(|_| can_repeat).map_or(1, |length| (longest / length).round().max(1.0) as usize),
            secret: is_audited.then(|| RandomState::new().hash_one(round) as u32 as usize),
        }
    }

    fn prior_work(&self) -> Option<PriorWork<'a>> {
        self.trial.prior_work.filter(|_| self.entries[BASELINE].host.is_ok())
    }

    /// Has the case's prior work take turns too, as one more entry.
    fn add_prior_work(&mut self) {
        if let Some(prior_work) = self.prior_work() {
            let runner = Box::new(move |_: &mut lanebench_experiments::Turn<'_>| {
                (prior_work.run)();
                Ok(())
            });
            self.entries.push(Entry::new(Ok(Host::Here(Sampler::new(runner, 0))), false, false));
        }
    }

    fn into_record(mut self, rounds: usize) -> CaseRecord {
        let prior_times = self.entries.split_off(self.variants.len()).pop().map(|entry| entry.times);
        let baseline_times = Some(&self.entries[BASELINE].times).filter(|times| !times.is_empty());
        let prior_share = prior_times
            .zip(baseline_times)
            .map(|(earlier, baseline)| (median_ratio(&earlier, baseline) * 1e4).round() / 1e4);
        let mut results: Vec<Measured> = self.entries.into_iter().map(Entry::result).collect();
        // The two are one code.
        if let Some(wrong) = results[..=CONTROL].iter().find(|result| result.is_wrong()).cloned() {
            results[..=CONTROL].fill(wrong);
        }
        let off_cpu = (self.taken / (self.taken + self.charged).max(1.0) * 1e3).round() / 1e3;
        CaseRecord {
            axes: self.job.case.clone(),
            items: self.trial.items,
            bytes: self.trial.bytes,
            is_learnable: rounds > 0 && self.trial.period < SHORTEST_PERIOD,
            notes: self.trial.notes.clone(),
            prior_work: self.trial.prior_work.map(|prior_work| [prior_work.name.into(), prior_work.metric.into()]),
            workers: vec![WorkerRecord {
                pass: self.job.context.pass,
                rounds,
                off_cpu,
                core: self.core,
                prior_share,
                ..WorkerRecord::default()
            }],
            results,
            ..CaseRecord::default()
        }
    }

    pub(super) fn profile(mut self, question: Question) -> Result<Vec<Profile>> {
        let replies = (0..self.entries.len()).map(|place| self.ask(place, question));
        Ok(replies.collect::<Result<Vec<_>>>()?.into_iter().flatten().map(|reply| reply.profile).collect())
    }
}

impl Rotation for Contestants<'_, '_> {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn begin_round(&mut self) -> Result<bool> {
        self.trial.supply.map_or(Ok(()), |supply| supply.renew())?;
        Ok(self.entries.iter().any(|entry| entry.host.is_ok()))
    }

    fn take_turn(&mut self, place: usize, round: usize) -> Result<()> {
        // A process that has never seen the input has nothing to remember, in its state or anywhere else.
        if self.repeats_inputs() && self.entries[place].host.is_ok() {
            self.entries[place].host = self.host(place, self.entries[place].has_helpers)?;
        }
        let instructions = self.instructions(place, round);
        if let Some(Reply { sample, .. }) = self.ask(place, Question::Sample(instructions))? {
            self.entries[place].times.push(rounded(sample.cost.time));
            self.entries[place].cpu_times.push(rounded(sample.cost.cpu));
            self.entries[place].clock_rates.extend(sample.clock_ghz);
            self.taken += sample.cost.taken * instructions.runs as f64;
            self.charged += sample.cost.time * instructions.runs as f64;
        }
        Ok(())
    }
}

/// Several cases, whose variants all take their turns in the same rounds.
struct Siblings<'t, 'a>(Vec<Contestants<'t, 'a>>);

impl Rotation for Siblings<'_, '_> {
    fn count(&self) -> usize {
        self.0.iter().map(Contestants::count).sum()
    }

    fn begin_round(&mut self) -> Result<bool> {
        self.0.iter_mut().try_fold(false, |goes_on, case| Ok(case.begin_round()? || goes_on))
    }

    fn take_turn(&mut self, mut place: usize, round: usize) -> Result<()> {
        for case in &mut self.0 {
            if place < case.count() {
                return case.take_turn(place, round);
            }
            place -= case.count();
        }
        Ok(())
    }
}

pub(super) fn time(mut cases: Vec<Contestants<'_, '_>>, rounds: Rounds) -> Result<Answer> {
    cases.iter_mut().for_each(Contestants::add_prior_work);
    let rotation = cases[0].job.shuffle % 1024;
    let mut siblings = Siblings(cases);
    let rounds = rounds.play(&mut siblings, rotation)?;
    let hung = siblings.0.iter().flat_map(|case| case.hung.clone()).collect();
    let cases = siblings.0.into_iter().map(|case| case.into_record(rounds)).collect();
    Ok(Answer { cases, hung, ..Answer::default() })
}
