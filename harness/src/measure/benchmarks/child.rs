//! One process of a project's program.

use crate::measure::launch::RESUMABLE;
use crate::measure::scratch::Scratch;
use crate::plan::project::Program;
use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use lanebench_experiments::abi::process::{Blame, Death, last_words};
use lanebench_experiments::cores;
use lanebench_experiments::{Checked, Refusal};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use std::cell::RefCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

pub(super) struct Launcher<'a> {
    pub(super) scratch: &'a Scratch,
    pub(super) timeout: Duration,
    /// The programs of criterion that take no short times, each with the flags that it gets instead.
    pub(super) slower_flags: RefCell<IndexMap<PathBuf, &'static [&'static str]>>,
}

/// Dropping it ends the process.
pub(super) struct Child {
    process: std::process::Child,
    started: Instant,
    stdout: File,
    stderr: File,
}

/// A process that ran to its end.
pub(super) struct Ended {
    pub(super) status: ExitStatus,
    pub(super) wall_ns: f64,
    /// The share of that in which it waited for a core.
    pub(super) queued: f64,
    pub(super) stdout: File,
    pub(super) words: String,
}

impl<'a> Launcher<'a> {
    pub(super) fn new(scratch: &'a Scratch, timeout: Duration) -> Self {
        Self { scratch, timeout, slower_flags: RefCell::default() }
    }

    pub(super) fn command(&self, program: &Program) -> Command {
        let mut command = Command::new(&program.path);
        // Cargo sets the first for a bench, and the others keep its files and colours out of the way.
        command.current_dir(&program.folder).env("CARGO_MANIFEST_DIR", &program.folder);
        command
            .env("CRITERION_HOME", self.scratch.path().join("criterion"))
            .env("NO_COLOR", "1")
            .env("RUST_BACKTRACE", "0");
        command
    }

    pub(super) fn start(&self, command: &mut Command) -> Result<Child> {
        let stdout = tempfile::tempfile_in(self.scratch.path())?;
        let stderr = tempfile::tempfile_in(self.scratch.path())?;
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let started = Instant::now();
        // Cores differ in what else they run, so every program starts on the same one, where a lone thread stays. It may
        // then use them all, since it may have threads.
        let allowed = cores::allowed();
        let (first, others) = allowed.split_at(allowed.len().min(1));
        cores::confine(first);
        let process = command.spawn();
        process.iter().for_each(|process| release(process, &allowed));
        cores::confine(others);
        cores::confine(&allowed);
        let process = process.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Child { process, started, stdout, stderr })
    }

    /// Runs it to its end, whatever its exit status.
    pub(super) fn run(&self, command: &mut Command) -> Result<Checked<Ended>> {
        self.start(command)?.wait(self.timeout)
    }

    /// Its standard output and how long it queued, if it ends well.
    pub(super) fn output(&self, command: &mut Command) -> Result<Checked<(String, f64)>> {
        Ok(match self.run(command)? {
            Ok(ended) if ended.status.success() => {
                Ok((std::io::read_to_string(ended.stdout).unwrap_or_default(), ended.queued))
            }
            Ok(ended) => Err(ended.failure()),
            Err(refusal) => Err(refusal),
        })
    }
}

impl Ended {
    pub(super) fn failure(&self) -> Refusal {
        Refusal::Wrong(Death::of(self.status, &self.words).cause)
    }
}

impl Child {
    /// The nanoseconds for which its main thread has waited for a core.
    pub(super) fn queued_ns(&self) -> f64 {
        lanebench_stopwatch::scheduled(&self.process.id().to_string(), 1)
    }

    pub(super) fn has_ended(&mut self) -> bool {
        !matches!(self.process.try_wait(), Ok(None))
    }

    pub(super) fn wait(mut self, timeout: Duration) -> Result<Checked<Ended>> {
        let pid = Pid::from_child(&self.process);
        let (done, ended) = mpsc::channel::<()>();
        let has_ended = self.has_ended();
        let (wall_ns, has_hung) = std::thread::scope(|scope| {
            // It is not reaped before this thread has ended, so its number stays its own.
            let watchdog = scope.spawn(move || {
                ended.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) && kill_process(pid, Signal::KILL).is_ok()
            });
            if !has_ended {
                let _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            }
            let wall_ns = self.started.elapsed().as_nanos() as f64;
            drop(done);
            (wall_ns, watchdog.join().expect("waiting does not panic"))
        });
        let queued = self.queued_ns() / wall_ns;
        let status = self.process.wait()?;
        if has_hung {
            return Ok(Err(Refusal::Wrong(Death::hang(timeout).cause)));
        }
        let mut printed = Vec::new();
        self.stderr.seek(SeekFrom::Start(self.stderr.metadata()?.len().saturating_sub(4096)))?;
        self.stderr.read_to_end(&mut printed)?;
        let words = last_words(&printed);
        let death = Death::of(status, &words);
        ensure!(death.blame != Blame::Outside, "a benchmark is gone: {}; {RESUMABLE}", death.cause);
        self.stdout.rewind()?;
        Ok(Ok(Ended { status, wall_ns, queued, stdout: self.stdout.try_clone()?, words }))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[cfg(target_os = "linux")]
fn release(process: &std::process::Child, cores: &[usize]) {
    let mut set = rustix::thread::CpuSet::new();
    cores.iter().for_each(|&core| set.set(core));
    let _ = rustix::thread::sched_setaffinity(Some(rustix::process::Pid::from_child(process)), &set);
}

#[cfg(not(target_os = "linux"))]
fn release(_process: &std::process::Child, _cores: &[usize]) {}
