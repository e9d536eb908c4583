//! The one way to run a process whose time or whose files matter: a worker, a build or a project's program.
//!
//! Each runs under a *keeper*, which is this program again. The keeper adopts every descendant, so it can wait for
//! them all, bill them all, and end them all, even if lanebench itself is killed.

mod family;
pub(crate) mod keeper;
mod order;
pub(crate) mod samples;
pub(crate) mod scratch;
mod tasks;
pub(crate) mod trace;
mod tracer;

pub(crate) use order::{Launch, Usage, Watch};
pub(crate) use tasks::schedule;

use crate::store::RESUMABLE;
use anyhow::{Context, Result, ensure};
use lanebench_experiments::abi::process::{Blame, Death, Watchdog};
use order::{Order, Report, receive, send};
use samples::Samples;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use trace::Trace;

/// How much of the end of a process's output is looked at to explain its failure.
const TAIL_BYTES: u64 = 4096;

/// The error with which a wait ends once `--time-limit` has passed.
#[derive(Debug)]
pub(crate) struct OutOfTime;

impl std::fmt::Display for OutOfTime {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the time limit has passed")
    }
}

impl std::error::Error for OutOfTime {}

/// How long to wait.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    /// After this, the process has hung.
    pub(crate) timeout: Duration,
    /// After this, nobody wants its answer.
    pub(crate) deadline: Option<Instant>,
}

impl Patience {
    pub(crate) const ENDLESS: Self = Self { timeout: Duration::MAX, deadline: None };

    pub(crate) fn check_deadline(&self) -> Result<()> {
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) { Err(OutOfTime.into()) } else { Ok(()) }
    }
}

/// This program, even if a build has replaced its file.
pub(crate) fn executable() -> PathBuf {
    let running = format!("/proc/{}/exe", std::process::id());
    std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or(running.into())
}

/// What a process printed to one stream.
pub(crate) struct Output(File);

impl Output {
    #[cfg(test)]
    pub(crate) fn of_text(text: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        Self(file)
    }

    pub(crate) fn bytes(&self) -> std::io::Result<impl Read> {
        (&self.0).seek(SeekFrom::Start(0)).map(|_| &self.0)
    }

    pub(crate) fn text(&self) -> std::io::Result<String> {
        let mut bytes = Vec::new();
        self.bytes()?.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// Its last lines. It can be asked while the process still writes.
    pub(crate) fn tail(&self) -> String {
        let len = self.0.metadata().map_or(0, |file| file.len());
        let mut bytes = vec![0; len.min(TAIL_BYTES) as usize];
        let _ = self.0.read_exact_at(&mut bytes, len.saturating_sub(TAIL_BYTES));
        String::from_utf8_lossy(&bytes).into()
    }
}

/// A process and all that it started. Dropping it ends them.
pub(crate) struct Running {
    keeper: Child,
    line: UnixStream,
    pub(crate) pid: u32,
    /// Its standard output and its standard error.
    outputs: Option<[Output; 2]>,
}

/// Why a wait ended.
pub(crate) enum Heard {
    Input,
    Ending,
    /// Nothing, for this long.
    Silence(Duration),
}

/// A process that has ended, or was ended.
pub(crate) struct Ended {
    pub(crate) status: ExitStatus,
    /// For how long it was waited for in vain, if it was.
    pub(crate) hang: Option<Duration>,
    pub(crate) usage: Usage,
    /// If it was to be watched, and the system permits that.
    pub(crate) trace: Option<Trace>,
    /// The same, if it was to be sampled.
    pub(crate) samples: Option<Samples>,
    pub(crate) stdout: Output,
    pub(crate) stderr: Output,
}

impl Launch {
    /// Starts it, with its output going to files in `scratch`, or its standard output to `stdout`.
    pub(crate) fn start(self, scratch: &Path, stdout: Option<OwnedFd>) -> Result<Running> {
        let output =
            || tempfile::tempfile_in(scratch).with_context(|| format!("cannot write in {}", scratch.display()));
        let outputs = [Output(output()?), Output(output()?)];
        let (line, far_end) = UnixStream::pair()?;
        let mut command = Command::new(executable());
        // In a group of its own, Ctrl-C reaches the keeper as a closed line, and it cleans up.
        command.arg("keep").process_group(0).stdin(OwnedFd::from(far_end)).stderr(outputs[1].0.try_clone()?);
        command.stdout(stdout.map_or(outputs[0].0.try_clone().map(Stdio::from), |pipe| Ok(pipe.into()))?);
        let keeper = command.spawn().context("cannot start a process")?;
        drop(command);
        let mut running = Running { keeper, line, pid: 0, outputs: Some(outputs) };
        let name = self.program.display().to_string();
        send(&running.line, &Order { launch: self, scratch: scratch.into() })?;
        let started: Result<u32, String> = receive(&running.line).context("a process was lost at its start")?;
        running.pid = started.map_err(anyhow::Error::msg).with_context(|| format!("cannot run {name}"))?;
        Ok(running)
    }
}

/// Whether a trace shows what a program does here. Some containers allow `ptrace`, and deny the calls that read what
/// the program asks for.
pub(crate) fn can_trace(scratch: &Path) -> Result<bool> {
    let folder = tempfile::tempdir_in(scratch)?;
    let [read, written] = ["read", "written"].map(|name| folder.path().join(name));
    fs_err::write(&read, "\n")?;
    let launch = Launch::shell("(read line < read; echo > written)").within(folder.path());
    let watch = Watch { protected: folder.path().join("unused").as_path().into(), ..Watch::default() };
    let running = Launch { watch: Some(watch), ..launch }.start(scratch, None)?;
    let heard = running.listen(None, Patience::ENDLESS, &mut |_| {})?;
    Ok(running.finish(heard)?.trace.is_some_and(|trace| {
        trace.paths(&trace.inputs).any(|path| path == read) && trace.paths(&trace.written).any(|path| path == written)
    }))
}

impl Running {
    /// Waits until `input` can be read, or the process has ended. `tick` is called now and then with its output so far.
    pub(crate) fn listen(
        &self,
        input: Option<BorrowedFd<'_>>,
        patience: Patience,
        tick: &mut dyn FnMut(&[Output; 2]),
    ) -> Result<Heard> {
        let files: Vec<_> = [self.line.as_fd()].into_iter().chain(input).collect();
        let mut watchdog = Watchdog::new(patience.timeout);
        loop {
            patience.check_deadline()?;
            match watchdog.wait(&files)[..] {
                [_, true] => return Ok(Heard::Input),
                [true, ..] => return Ok(Heard::Ending),
                _ if watchdog.ticks() => self.outputs.iter().for_each(&mut *tick),
                _ => {}
            }
            if let Some(waited) = watchdog.overdue() {
                return Ok(Heard::Silence(waited));
            }
        }
    }

    /// Ends whatever is left of it, after a wait that ended so.
    pub(crate) fn finish(mut self, heard: Heard) -> Result<Ended> {
        self.stop();
        let Report { status, usage, trace, samples } =
            receive(&self.line).context("a process was ended from outside")?;
        let [stdout, stderr] = self.outputs.take().expect("it is finished once");
        let hang = if let Heard::Silence(waited) = heard { Some(waited) } else { None };
        Ok(Ended { status: ExitStatus::from_raw(status), hang, usage, trace, samples, stdout, stderr })
    }

    fn stop(&self) {
        let _ = (&self.line).write_all(&[0]);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
        // The keeper must not wait for a reader of its report.
        let _ = self.line.shutdown(std::net::Shutdown::Both);
        let _ = self.keeper.wait();
    }
}

impl Ended {
    /// Why it did not end well, if it did not. `words` are what it last said. It is an error if that was not its fault.
    pub(crate) fn death(&self, words: &str) -> Result<Option<Death>> {
        let death = match self.hang {
            Some(waited) => Death::hang(waited),
            None if self.status.success() => return Ok(None),
            None => Death::of(self.status, words),
        };
        ensure!(death.blame != Blame::Outside, "a process is gone: {}; {RESUMABLE}", death.cause);
        Ok(Some(death))
    }
}
