//! Gives each case of a sweep a fresh worker when it is asked to.

use super::launch::{Ending, launch};
use super::rounds::Rounds;
use super::worker::protocol::{Answer, Job, Task};
use super::{Keep, Request, SampleSource};
use crate::judge::sampling::is_hard_to_settle;
use crate::measure::Sweep;
use crate::privacy::without_variables;
use crate::process::OutOfTime;
use crate::record::{CaseRecord, Measured, Record, WorkerRecord};
use anyhow::{Result, bail};
use indexmap::IndexMap;
use lanebench_experiments::abi::process::Blame;
use lanebench_experiments::{Case, Refusal};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

const QUICK_ROUNDS: Rounds = Rounds { least: 3, most: 25, seconds: 0.06 };
const FULL_ROUNDS: Rounds = Rounds { least: 5, most: 41, seconds: 0.2 };

/// For a close call. The median of a few rounds follows one burst of noise, and more workers make up for that slowly.
const LONG_ROUNDS: Rounds = Rounds { least: 11, most: 101, seconds: 0.25 };

fn rounds(record: &Record, pass: usize) -> Rounds {
    match record.quick {
        _ if is_hard_to_settle(record, pass) => LONG_ROUNDS,
        true => QUICK_ROUNDS,
        false => FULL_ROUNDS,
    }
}

impl Sweep<'_> {
    /// Launches workers until one survives. Each death rules out a built-in variant.
    pub(crate) fn answer(&self, mut job: Job, deadline: Option<Instant>) -> Result<Answer> {
        loop {
            let name = self.header.name();
            match launch(&job, self.scratch, &[], deadline)? {
                Ending::Answered(answer) => return Ok(*answer),
                Ending::Refused(cause) => bail!("{name}: {cause}"),
                Ending::Died(death, None) => {
                    bail!("{name}: the workload's generator or reference failed: {}", death.cause)
                }
                Ending::Died(death, Some(number)) => {
                    self.hung.borrow_mut().extend((death.blame == Blame::Hang).then_some(number % job.variants.len()));
                    job.entrants().nth(number).expect("it was running").refused = Some(Refusal::Wrong(death.cause));
                }
            }
        }
    }

    /// Has each variant's whole output on a case verified, and nothing timed.
    pub(crate) fn check(&self, case: &Case) -> Result<CaseRecord> {
        Ok(self.answer(self.job(case, 0, Task::Time(Rounds::exactly(0))), None)?.cases.swap_remove(0))
    }

    /// What one worker does for these cases, and for each variant of each case, the one whose timing it shares.
    fn timing_job(&self, requests: &[&Request]) -> (Job, Vec<usize>) {
        let cases: Vec<&Case> = requests.iter().map(|request| self.case_of(request)).collect();
        let pass = requests[0].pass;
        let mut job = self.job(cases[0], pass, Task::Time(rounds(&self.header, pass)));
        job.siblings = cases[1..].iter().map(|&case| (case.clone(), job.variants.clone())).collect();
        let variants = job.variants.len();
        let mut timed: HashMap<(usize, Case), usize> = HashMap::new();
        let mut originals = Vec::new();
        for (number, entrant) in job.entrants().enumerate() {
            let (place, variant) = (number / variants, number % variants);
            let hung =
                self.hung.borrow().contains(&variant).then(|| "it hung in another case, and was not run again".into());
            let known = requests[place].refused[variant].clone();
            entrant.refused = known.or(entrant.refused.take()).or(hung.map(Refusal::Wrong));
            let work = entrant.refused.is_none().then(|| self.work_of(variant, cases[place]));
            originals.push(work.map_or(number, |work| *timed.entry(work).or_insert(number)));
            if originals[number] != number {
                entrant.refused = Some(Refusal::Skipped(String::new()));
            }
        }
        (job, originals)
    }

    /// Has one worker time these cases in the same rounds.
    fn time_together(&self, requests: &[&Request], deadline: Option<Instant>) -> Result<Vec<CaseRecord>> {
        let (job, originals) = self.timing_job(requests);
        let variants = job.variants.len();
        let answer = self.answer(job, deadline);
        self.check_stamp()?;
        let Answer { mut cases, hung, .. } = match answer {
            // A workload of the user's need not take a value that nobody has swept.
            Err(error) if requests[0].refined.is_some() && !error.is::<OutOfTime>() => {
                let skipped = |request: &&Request| CaseRecord {
                    axes: self.case_of(request).clone(),
                    workers: vec![WorkerRecord::default()],
                    results: vec![Measured::Skipped { reason: format!("{error:#}") }; variants],
                    ..CaseRecord::default()
                };
                Answer { cases: requests.iter().map(skipped).collect(), ..Answer::default() }
            }
            answer => answer?,
        };
        self.hung.borrow_mut().extend(hung);
        for (number, original) in originals.into_iter().enumerate().filter(|(number, original)| number != original) {
            cases[number / variants].results[number % variants] =
                cases[original / variants].results[original % variants].clone();
        }
        let process = (requests.len() > 1).then(|| RandomState::new().hash_one(0) as u32);
        for (case, request) in cases.iter_mut().zip(requests) {
            case.index = request.index;
            (case.workers[0].pass, case.workers[0].process) = (request.pass, process);
            for result in &mut case.results {
                // It may hold a kernel's last words.
                if let Measured::Wrong { reason } = result {
                    *reason = without_variables(reason);
                }
            }
        }
        Ok(cases)
    }
}

impl SampleSource for Sweep<'_> {
    fn header(&self) -> &Record {
        &self.header
    }

    fn measure(&self, requests: &[Request], deadline: Option<Instant>, keep: Keep<'_>) -> Result<()> {
        let mut groups: IndexMap<Case, Vec<&Request>> = IndexMap::new();
        for request in requests {
            groups.entry(self.header.inputs_of(self.case_of(request))).or_default().push(request);
        }
        groups.values().try_for_each(|group| keep(self.time_together(group, deadline)?))
    }
}
