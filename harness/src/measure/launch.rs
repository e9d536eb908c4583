//! Starts one worker, and learns its answer or how it died.

use super::scratch::Scratch;
use super::worker::executable;
use super::worker::protocol::{Answer, Job, Message};
use anyhow::{Context, Result, bail};
use lanebench_experiments::abi::process::{Blame, Death, last_words};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// Waiting is counted in these, not by a clock, so that a suspended run does not look like a hang.
const TICK: Duration = Duration::from_millis(100);
/// One arena, from which no memory goes back to the system: as an engine's allocator behaves, and
/// the same whatever the worker allocated before.
const ALLOCATOR: [(&str, &str); 3] =
    [("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "33554432"), ("MALLOC_TRIM_THRESHOLD_", "268435456")];
pub(super) const RESUMABLE: &str = "what was measured is safe, and --resume goes on";

pub(crate) enum Ending {
    Answered(Box<Answer>),
    /// The user's input or library cannot be used.
    Refused(String),
    /// With the built-in variant that was running, if one was.
    Died(Death, Option<usize>),
}

/// Follows the worker until it answers. Otherwise returns how long it was silent, unless it closed its end.
fn listen(
    messages: &Receiver<Message>,
    running: &mut Option<usize>,
    limit: Duration,
) -> Result<Ending, Option<Duration>> {
    let mut waited = Duration::ZERO;
    while running.is_none() || waited <= limit {
        match messages.recv_timeout(TICK) {
            Ok(Message::Running(variant)) => {
                *running = variant;
                waited = Duration::ZERO;
            }
            Ok(Message::Refused(cause)) => return Ok(Ending::Refused(cause)),
            Ok(Message::Done(answer)) => return Ok(Ending::Answered(answer)),
            Err(RecvTimeoutError::Disconnected) => return Err(None),
            Err(RecvTimeoutError::Timeout) => waited += TICK,
        }
    }
    Err(Some(waited))
}

/// Runs a job, under the command `wrapper` if there is one.
pub(crate) fn launch(job: &Job, scratch: &Scratch, wrapper: &[String]) -> Result<Ending> {
    let mut command = Command::new(wrapper.first().map_or(executable(), Into::into));
    if let Some(arguments) = wrapper.get(1..) {
        command.args(arguments).arg(executable());
    }
    // In a group of its own, Ctrl-C reaches it as a closed stdin, and it cleans up.
    command.arg("worker").arg(scratch.path()).envs(ALLOCATOR).env("RUST_BACKTRACE", "0").process_group(0);
    let line = serde_json::to_string(job).context("a path is not UTF-8")? + "\n";
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start a worker")?;
    let mut stdin = child.stdin.take().expect("piped");
    let stdout = child.stdout.take().expect("piped");
    let mut stderr = child.stderr.take().expect("piped");
    let (sender, messages) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(stdout).lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|message| sender.send(message))
    });
    let words = std::thread::spawn(move || {
        let mut printed = Vec::new();
        stderr.read_to_end(&mut printed).map(|_| last_words(&printed)).unwrap_or_default()
    });
    // A worker that is dead already is found below.
    let _ = stdin.write_all(line.as_bytes());
    let mut running = None;
    let heard = listen(&messages, &mut running, job.context.patience);
    if matches!(heard, Err(None)) {
        // It has closed its pipes, and needs a moment to end by itself.
        std::thread::sleep(TICK / 10);
    }
    let _ = child.kill();
    let status = child.wait()?;
    drop(stdin);
    let death = match heard {
        Ok(ending) => return Ok(ending),
        Err(Some(waited)) => Death::hang(waited),
        Err(None) => Death::of(status, &words.join().unwrap_or_default()),
    };
    if death.blame == Blame::Outside {
        bail!("a worker is gone: {}; {RESUMABLE}", death.cause);
    } else if death.cause.contains("memory allocation of") {
        bail!("a worker is gone: {}; choose smaller values with --set, or fewer --variants", death.cause);
    }
    Ok(Ending::Died(death, running))
}
