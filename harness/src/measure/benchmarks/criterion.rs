//! criterion, through the protocol that it speaks to `cargo criterion`.
//!
//! It then sends raw samples, skips its analysis, and waits after each benchmark. So processes can take turns, and
//! each pays for its set-up once.

use super::child::{Child, Launcher};
use super::{Turn, escaped, undisturbed};

use crate::plan::project::Program;
use anyhow::{Result, ensure};
use lanebench_experiments::abi::process::Death;
use lanebench_experiments::{Checked, Refusal};
use serde::Deserialize;
use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

const SHORT: [&str; 6] = ["--warm-up-time", "0.0005", "--measurement-time", "0.002", "--sample-size", "10"];
/// criterion's own quick mode stops after about a tenth of a second.
const QUICK: [&str; 1] = ["--quick"];
/// Before version 0.4 it has no such mode, and this is the least that it takes.
const WHOLE_SECONDS: [&str; 6] = ["--warm-up-time", "1", "--measurement-time", "1", "--sample-size", "10"];
/// A longer warm-up than this was set in the code, where flags cannot reach.
const LONGEST_WARM_UP_NS: f64 = 5e7;
const MOST_MESSAGE_BYTES: u32 = 64 << 20;
/// Version 1 of the protocol, in CBOR.
const PROTOCOL: [u8; 4] = [0, 1, 0, 1];

#[derive(Default, Deserialize)]
struct Id {
    group_id: String,
    function_id: Option<String>,
    value_str: Option<String>,
}

/// The fields that matter here, of every kind of message.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Id,
    nanos: f64,
    iters: Vec<f64>,
    times: Vec<f64>,
}

impl Message {
    fn name(&self) -> String {
        let parts = [Some(&self.id.group_id), self.id.function_id.as_ref(), self.id.value_str.as_ref()];
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/")
    }
}

/// A live process.
struct Session {
    child: Child,
    socket: TcpStream,
    /// Whether it waits to be told to go on.
    is_waiting: bool,
}

/// Why a process has nothing more to say.
fn ending(child: Child, error: &std::io::Error, timeout: Duration) -> Result<Option<Refusal>> {
    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
        return Ok(Some(Refusal::Wrong(Death::hang(timeout).cause)));
    }
    Ok(child.wait(timeout)?.map_or_else(Some, |ended| (!ended.status.success()).then(|| ended.failure())))
}

impl Session {
    fn start(program: &Program, launcher: &Launcher<'_>, filter: &str, flags: &[&str]) -> Result<Checked<Self>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let mut command = launcher.command(program);
        command
            .env("CARGO_CRITERION_PORT", listener.local_addr()?.port().to_string())
            .args(["--bench", "--noplot"])
            .args(flags)
            .arg(filter);
        let mut child = launcher.start(&mut command)?;
        let started = Instant::now();
        let mut socket = loop {
            match listener.accept() {
                Ok((socket, _)) => break socket,
                Err(_) if child.has_ended() || started.elapsed() > launcher.timeout => {
                    let failure = child.wait(Duration::ZERO)?.map_or_else(|hang| hang, |ended| ended.failure());
                    return Ok(Err(failure));
                }
                Err(_) => std::thread::sleep(Duration::from_micros(300)),
            }
        };
        socket.set_nonblocking(false).and_then(|()| socket.set_nodelay(true))?;
        socket.set_read_timeout(Some(launcher.timeout))?;
        let mut hello = [0; 16];
        socket.write_all(b"cargo-criterion\x01\x01\x00").and_then(|()| socket.read_exact(&mut hello))?;
        ensure!(
            hello.starts_with(b"Criterion") && hello.ends_with(&PROTOCOL),
            "{} has a criterion that is newer than this lanebench knows",
            program.name
        );
        Ok(Ok(Self { child, socket, is_waiting: false }))
    }

    /// Lets it go on, up to its next message.
    fn next(&mut self) -> std::io::Result<(String, Message)> {
        if std::mem::take(&mut self.is_waiting) {
            // A length, then the text "Continue" in CBOR.
            self.socket.write_all(b"\0\0\0\x09\x68Continue")?;
        }
        let mut len = [0; 4];
        self.socket.read_exact(&mut len)?;
        // It sends the length and the rest apart, and holds the rest back until the length is acknowledged.
        #[cfg(target_os = "linux")]
        std::os::linux::net::TcpStreamExt::set_quickack(&self.socket, true)?;
        let mut bytes = vec![0; u32::from_be_bytes(len).min(MOST_MESSAGE_BYTES) as usize];
        self.socket.read_exact(&mut bytes)?;
        let tagged: HashMap<String, Message> = ciborium::from_reader(&bytes[..]).map_err(std::io::Error::other)?;
        let (kind, message) = tagged.into_iter().next().unwrap_or_default();
        self.is_waiting = kind == "MeasurementComplete" || kind == "FinishedBenchmarkGroup";
        Ok((kind, message))
    }
}

/// With a filter that matches nothing, it names each benchmark as it passes it over.
pub(super) fn list(program: &Program, launcher: &Launcher<'_>) -> Result<Checked<Vec<String>>> {
    let mut session = match Session::start(program, launcher, "^$", &[])? {
        Ok(session) => session,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let mut names = Vec::new();
    loop {
        match session.next() {
            Ok((kind, message)) => names.extend((kind == "SkippingBenchmark").then(|| message.name())),
            Err(error) => return Ok(ending(session.child, &error, launcher.timeout)?.map_or(Ok(names), Err)),
        }
    }
}

/// Gives up short times for a program. Says whether that is news, and so worth another try.
fn slow_down(program: &Program, launcher: &Launcher<'_>) -> Result<bool> {
    if launcher.slower_flags.borrow().contains_key(&program.path) {
        return Ok(false);
    }
    let help = launcher.output(launcher.command(program).arg("--help"))?;
    let lacks_quick = help.is_ok_and(|(text, _)| text.contains("--warm-up-time") && !text.contains(QUICK[0]));
    launcher.slower_flags.borrow_mut().insert(program.path.clone(), if lacks_quick { &WHOLE_SECONDS } else { &QUICK });
    Ok(true)
}

/// One variant's way through some benchmarks. After a crash, another process takes the rest.
pub(super) struct Run<'i> {
    left: Vec<&'i str>,
    session: Option<Session>,
    /// Those that have come before their turn.
    done: HashMap<String, Checked<Turn>>,
}

impl<'i> Run<'i> {
    pub(super) fn new(ids: &[&'i str]) -> Self {
        Self { left: ids.into(), session: None, done: HashMap::new() }
    }

    fn finish(&mut self, id: &str, outcome: Checked<Turn>) {
        self.left.retain(|left| *left != id);
        self.done.insert(id.into(), outcome);
    }

    /// Ends its part in a benchmark. A process that is yet to run it would, so that one is ended.
    pub(super) fn pass_over(&mut self, id: &str) {
        if self.left.contains(&id) {
            self.left.retain(|left| *left != id);
            self.session = None;
        }
    }

    fn start(&self, program: &Program, launcher: &Launcher<'_>) -> Result<Checked<Session>> {
        let filter = format!("^(?:{})$", self.left.iter().map(|id| escaped(id)).collect::<Vec<_>>().join("|"));
        let flags = launcher.slower_flags.borrow().get(&program.path).copied().unwrap_or(&SHORT);
        match Session::start(program, launcher, &filter, flags)? {
            Err(_) if slow_down(program, launcher)? => self.start(program, launcher),
            outcome => Ok(outcome),
        }
    }

    pub(super) fn turn(&mut self, program: &Program, id: &str, launcher: &Launcher<'_>) -> Result<Checked<Turn>> {
        let mut running: Option<(String, Instant, f64)> = None;
        while !self.done.contains_key(id) {
            let mut session =
                match self.session.take().map_or_else(|| self.start(program, launcher), |session| Ok(Ok(session)))? {
                    Ok(session) => session,
                    Err(refusal) => return Ok(Err(refusal)),
                };
            match session.next() {
                Ok((kind, message))
                    if kind == "Warmup" && message.nanos > LONGEST_WARM_UP_NS && slow_down(program, launcher)? =>
                {
                    continue;
                }
                Ok((kind, message)) if kind == "BeginningBenchmark" => {
                    running = Some((message.name(), Instant::now(), session.child.queued_ns()))
                }
                Ok((kind, message)) if kind == "MeasurementComplete" => {
                    let queued = running.take().map_or(0.0, |(_, started, before)| {
                        (session.child.queued_ns() - before) / started.elapsed().as_nanos() as f64
                    });
                    let times: Vec<f64> = message
                        .times
                        .iter()
                        .zip(&message.iters)
                        .map(|(time, iterations)| time / iterations)
                        .filter(|time| *time > 0.0)
                        .collect();
                    let turn = (!times.is_empty()).then(|| Turn { time: undisturbed(times), cpu: None, queued });
                    self.finish(&message.name(), turn.ok_or(Refusal::Skipped("it reports no time".into())));
                }
                Ok(_) => {}
                Err(error) => {
                    let failure = ending(session.child, &error, launcher.timeout)?;
                    // Up to version 0.4 it takes only whole seconds, and says so after it has connected.
                    if running.is_none() && failure.is_some() && slow_down(program, launcher)? {
                        continue;
                    }
                    let culprit = running.take().map_or(id.into(), |(name, ..)| name);
                    self.finish(
                        &culprit,
                        Err(failure.unwrap_or(Refusal::Skipped("its program did not run it".into()))),
                    );
                    continue;
                }
            }
            self.session = Some(session);
        }
        Ok(self.done.remove(id).expect("the loop has ended"))
    }
}
