//! A worker: a fresh process that makes one case's input, and checks and times its variants. It holds the oracle and
//! the built-in variants, and never a user's code.

mod exam;
mod growth;
mod profile;
pub(crate) mod protocol;
mod seat;
mod simulation;
mod system;
mod table;

pub(crate) use simulation::SIMULATED_FUNCTION;

use anyhow::{Context as _, Result};
use lanebench_experiments::abi::process;
use lanebench_experiments::{Trial, Variant, cores, known_variants, workload_of};
use protocol::{Answer, Job, Message, Task};
use std::path::Path;
use table::Table;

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
    let find =
        |name: &str| known.iter().find(|known| known.name == name).cloned().context("the workload has no such variant");
    let variants: Vec<Variant> = job.variants.iter().map(|entrant| find(&entrant.name)).collect::<Result<_>>()?;
    let run = |trial: &Trial<'_>| {
        let seated = || Table::new(trial, &variants, interface, &job);
        let profiles = match job.task {
            Task::Time(rounds) => return seated()?.time(rounds),
            Task::Simulate => simulation::simulate(trial, &variants, interface, &job)?,
            _ => seated()?.profile()?,
        };
        Ok(Answer { profiles, ..Answer::default() })
    };
    let mut answer = Ok(Answer::default());
    workload.prepare(&job.case, &job.context, &mut |trial| answer = run(&trial))?;
    answer
}

/// Does the job in this file. The supervisor ends the process once it has the answer.
pub(crate) fn serve(job_file: &Path) -> Result<()> {
    let job = crate::record::store::read_text(job_file)?;
    system::run_bare(Box::new(move || {
        let answer = serde_json::from_str(&job).map_err(anyhow::Error::from).and_then(work);
        answer
            .map_or_else(|error| Message::Refused(format!("{error:#}")), |answer| Message::Done(answer.into()))
            .send();
    }))
}
