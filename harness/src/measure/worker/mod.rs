//! A worker: a fresh process that makes one case's input, and checks and times its variants. It holds the oracle and
//! the built-in variants, and never a user's code.

mod contestants;
mod exam;
mod growth;
mod host;
mod profile;
pub(crate) mod protocol;
mod simulation;
mod stepping;
mod system;

pub(crate) use simulation::SIMULATED_FUNCTION;

use anyhow::{Context as _, Result};
use contestants::Contestants;
use host::Question;
use lanebench_experiments::abi::process;
use lanebench_experiments::{Runner, Trial, Variant, Workload, cores, known_variants, stem, workload_of};
use protocol::{Answer, Job, Message, Task};
use std::path::Path;

fn work(mut job: Job) -> Result<Answer> {
    job.context.cores = cores::allowed();
    cores::confine(&cores::fast(job.context.cores.clone()));
    process::limit_memory(job.most_bytes);
    // Moves all that this worker allocates from now on.
    std::mem::forget(lanebench_experiments::stopwatch::shift_heap(job.shuffle));
    let workload = workload_of(&job.definition)?;
    let interface = workload.interface();
    if let (Task::Examine(cases), Some(interface)) = (&job.task, interface) {
        let exams = exam::examine(&*workload.contract(cases, &job.context)?, interface, &job)?;
        return Ok(Answer { exams, ..Answer::default() });
    }
    let known = known_variants(&*workload, &job.definition.kernels)?;
    let find = |name: &str| {
        known.iter().find(|known| known.name == stem(name)).cloned().context("the workload has no such variant")
    };
    let variants: Vec<Variant> = job.variants.iter().map(|entrant| find(&entrant.name)).collect::<Result<_>>()?;
    let jobs = job.split();
    with_trials(&*workload, &jobs, &[], &|trials| {
        let open = |(trial, job)| Contestants::new(trial, &variants, interface, job, jobs.len() > 1);
        let mut cases = trials.iter().zip(&jobs).map(open);
        let mut first = || cases.next().expect("a job has a case");
        let profiles = match jobs[0].task {
            Task::Time(rounds) => return contestants::time(cases.collect::<Result<_>>()?, rounds),
            Task::Simulate => simulation::simulate(&trials[0], &variants, interface, &jobs[0])?,
            Task::Step => first()?.profile(Question::Step(trials[0].items))?,
            _ => first()?.profile(Question::Profile)?,
        };
        Ok(Answer { profiles, ..Answer::default() })
    })
}

/// Makes the input of each job after those that are `made`, and calls `run` while all of them exist.
fn with_trials(
    workload: &dyn Workload,
    jobs: &[Job],
    made: &[Trial<'_>],
    run: &dyn Fn(&[Trial<'_>]) -> Result<Answer>,
) -> Result<Answer> {
    let Some(job) = jobs.get(made.len()) else { return run(made) };
    let mut answer = Ok(Answer::default());
    workload.prepare(&job.case, &job.context, &mut |trial| {
        // The earlier trials outlive this one, and a list needs one lifetime.
        let openers: Vec<_> = made
            .iter()
            .map(|earlier| |variant: &Variant| (earlier.open)(variant).map(|runner| runner as Runner<'_>))
            .collect();
        let open = |variant: &Variant| (trial.open)(variant).map(|runner| runner as Runner<'_>);
        let earlier = made.iter().zip(&openers).map(|(earlier, open)| earlier.opened_by(open));
        let all: Vec<Trial<'_>> = earlier.chain([trial.opened_by(&open)]).collect();
        answer = with_trials(workload, jobs, &all, run);
    })?;
    answer
}

/// Does the job in this file. The supervisor ends the process once it has the answer.
pub(crate) fn serve(job_file: &Path) -> Result<()> {
    let job = crate::store::read_text(job_file)?;
    lanebench_experiments::abi::process::NotingAllocator::report_failures();
    system::run_bare(Box::new(move || {
        let answer = serde_json::from_str(&job).map_err(anyhow::Error::from).and_then(work);
        answer
            .map_or_else(|error| Message::Refused(format!("{error:#}")), |answer| Message::Done(answer.into()))
            .send();
    }))
}
