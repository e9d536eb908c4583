//! Starts one worker, and learns its answer or how it died.

use super::worker::protocol::{Answer, Job, Message, Task};
use crate::process::scratch::Scratch;
use crate::process::{Heard, Launch, Patience, executable};
use anyhow::{Context, Result, ensure};
use lanebench_experiments::abi::process::{Blame, Death, last_words};
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

/// One arena, from which no memory goes back to the system: as an engine's allocator behaves, and
/// the same whatever the worker allocated before.
const ALLOCATOR: [(&str, &str); 3] =
    [("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "33554432"), ("MALLOC_TRIM_THRESHOLD_", "268435456")];
/// Small blocks come from a cache that glibc does not poison, so a check does without it.
const NO_BLOCK_CACHE: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");

pub(crate) enum Ending {
    Answered(Box<Answer>),
    /// The user's input or library cannot be used.
    Refused(String),
    /// With the built-in variant that was running, if one was.
    Died(Death, Option<usize>),
}

/// Runs a job, under the command `wrapper` if there is one.
pub(crate) fn launch(job: &Job, scratch: &Scratch, wrapper: &[String], deadline: Option<Instant>) -> Result<Ending> {
    let job_file = tempfile::NamedTempFile::new_in(scratch.path())?;
    std::fs::write(&job_file, serde_json::to_string(job).context("a path is not UTF-8")?)?;
    let launch = match wrapper {
        [program, arguments @ ..] => Launch::new(program).args(arguments).args([executable()]),
        [] => Launch::new(executable()),
    };
    let variables = ALLOCATOR.into_iter().chain(matches!(job.task, Task::Examine(_)).then_some(NO_BLOCK_CACHE));
    let launch = variables.fold(launch, |launch, (name, value)| launch.env(name, value)).env("RUST_BACKTRACE", "0");
    let (messages, writer) = std::io::pipe()?;
    let worker = launch.args(["worker"]).args([job_file.path()]).start(scratch.path(), Some(writer.into()))?;
    let mut messages = BufReader::new(messages);
    let mut running = None;
    let heard = loop {
        // A loaded kernel has a watchdog in the worker. Built-in code has only this one.
        let patience = Patience { timeout: running.map_or(Duration::MAX, |_| job.context.patience), deadline };
        if messages.buffer().is_empty() {
            match worker.listen(Some(messages.get_ref().as_fd()), patience, &mut |_| {})? {
                Heard::Input => {}
                heard => break heard,
            }
        }
        let mut line = Vec::new();
        if messages.read_until(b'\n', &mut line)? == 0 {
            break worker.listen(None, patience, &mut |_| {})?;
        }
        match serde_json::from_slice(&line) {
            Ok(Message::Running(variant)) => running = variant,
            Ok(Message::Refused(cause)) => return Ok(Ending::Refused(cause)),
            Ok(Message::Done(answer)) => return Ok(Ending::Answered(answer)),
            Err(_) => {}
        }
    };
    let ended = worker.finish(heard)?;
    let words = last_words(ended.stderr.tail().as_bytes());
    let death = ended.death(&words)?.unwrap_or_else(|| Death::of(ended.status, &words));
    ensure!(
        death.blame != Blame::Memory,
        "a worker is gone: {}; choose smaller values with --set, or fewer --variants",
        death.cause
    );
    Ok(Ending::Died(death, running))
}
