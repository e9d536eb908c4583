//! A worker: a fresh process that makes one case's input, and checks and times its variants. It holds the oracle and
//! the built-in variants, and never a user's code.

mod exam;
mod profile;
pub(crate) mod protocol;
mod rounds;
mod seat;
mod system;

pub(crate) use profile::SIMULATED_FUNCTION;

use super::scratch::is_scratch;
use anyhow::{Context as _, Result};
use lanebench_experiments::abi::process;
use lanebench_experiments::{Trial, Variant, cores, known_variants, workload_of};
use protocol::{Answer, Job, Message, Task};
use rounds::Table;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The way to the supervisor.
struct Channel;

impl Channel {
    /// If the supervisor is gone, the main thread ends the process.
    fn send(&self, message: &Message) {
        let _ = std::io::stdout().write_all((serde_json::to_string(message).expect("plain data") + "\n").as_bytes());
    }

    /// Runs a built-in variant's code, so that a death meanwhile is put down to it.
    fn running<T>(&self, variant: usize, code: impl FnOnce() -> T) -> T {
        self.send(&Message::Running(Some(variant)));
        let result = code();
        self.send(&Message::Running(None));
        result
    }
}

fn work(mut job: Job) -> Result<Answer> {
    job.context.cores = cores::allowed();
    cores::confine(&cores::fast(job.context.cores.clone()));
    process::limit_memory(job.most_bytes);
    // Moves all that this worker allocates from now on.
    std::mem::forget(lanebench_stopwatch::shift_heap(job.shuffle));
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
        let seated = || Table::new(trial, &variants, interface, &job, &Channel);
        let profiles = match job.task {
            Task::Time(rounds) => return seated()?.time(rounds),
            Task::Simulate => profile::simulate(trial, &variants, interface, &job)?,
            _ => seated()?.profile()?,
        };
        Ok(Answer { profiles, ..Answer::default() })
    };
    let mut answer = Ok(Answer::default());
    workload.prepare(&job.case, &job.context, &mut |trial| answer = run(&trial))?;
    answer
}

/// Does the job on stdin. When stdin closes first, the supervisor has died: it removes `scratch` and ends.
pub(crate) fn serve(scratch: &Path) -> Result<()> {
    let mut lines = std::io::stdin().lines();
    if let Some(line) = lines.next().transpose()?.filter(|line| serde_json::from_str::<Job>(line).is_ok()) {
        system::spawn_bare(Box::new(move || {
            let answer = work(serde_json::from_str(&line).expect("it was read above"));
            Channel.send(
                &answer
                    .map_or_else(|error| Message::Refused(format!("{error:#}")), |answer| Message::Done(answer.into())),
            );
        }))?;
        lines.for_each(drop);
    }
    process::end_all();
    if is_scratch(scratch) {
        let _ = std::fs::remove_dir_all(scratch);
    }
    system::end()
}

/// This program, even if a build has replaced its file.
pub(crate) fn executable() -> PathBuf {
    std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or("/proc/self/exe".into())
}
