//! criterion, through the protocol that it speaks to `cargo criterion`.
//!
//! It then sends raw samples, skips its analysis, and waits after each benchmark. So processes can take turns, and
//! each pays for its set-up once.

use super::{
    Attempt, Driver, Failure, Framework, Id, Kind, Listing, Numbering, Pace, Runner, Session, Turn, Wanted, pattern,
};
use crate::judge::stats::median;
use crate::process::{Heard, Running, Usage, schedule};
use anyhow::{Result, ensure};
use serde::Deserialize;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::Instant;

pub(super) const FRAMEWORK: Framework = Framework {
    marks: &["CARGO_CRITERION_PORT"],
    driver: |runner| {
        let has_quick = runner.help()?.contains("--quick");
        let takes_fractions = runner.run(runner.with(["--bench", "--list", "--warm-up-time", "0.5", "^$"]))?.is_ok();
        Ok(Box::new(Criterion { runner, has_quick, takes_fractions, timed_in_code: RefCell::default() }))
    },
};

/// It takes no fewer samples than this, each of at least one iteration.
const SAMPLES: f64 = 10.0;
/// Its quick mode, which no setting in the code overrides, doubles its iterations until about this long has passed.
const QUICK_NS: f64 = 1.5e8;
const MOST_MESSAGE_BYTES: u32 = 64 << 20;
/// Version 1 of the protocol, in CBOR.
const PROTOCOL: [u8; 4] = [0, 1, 0, 1];

struct Criterion<'a> {
    runner: Runner<'a>,
    /// From version 0.4 on.
    has_quick: bool,
    /// From version 0.5 on. Earlier ones take only whole seconds.
    takes_fractions: bool,
    /// The benchmarks whose groups set their own times, where flags cannot reach.
    timed_in_code: RefCell<HashSet<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name {
    group_id: String,
    function_id: Option<String>,
    value_str: Option<String>,
    throughput: Vec<HashMap<String, ciborium::Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    #[serde(skip)]
    kind: String,
    id: Name,
    nanos: f64,
    estimate_ns: f64,
    iters: Vec<f64>,
    times: Vec<f64>,
}

impl Message {
    fn name(&self) -> String {
        let parts = [Some(&self.id.group_id), self.id.function_id.as_ref(), self.id.value_str.as_ref()];
        parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/")
    }

    /// Whether it announces far more time than `asked_ns`, although fewer samples or iterations would have been shorter.
    fn is_overlong(&self, asked_ns: f64) -> bool {
        match &self.kind[..] {
            "Warmup" => self.nanos > asked_ns + QUICK_NS / 2.0,
            "MeasurementStart" => self.estimate_ns > 2.0 * asked_ns + 3.0 * QUICK_NS,
            _ => false,
        }
    }

    fn turn(&self, pace: Pace, usage: &Usage) -> Attempt<Turn> {
        let covered: f64 = self.times.iter().sum();
        let each: Vec<f64> = self.times.iter().zip(&self.iters).map(|(time, iterations)| time / iterations).collect();
        let time = match pace {
            _ if each.is_empty() => return Err(Failure::silent()),
            // The two samples of quick mode follow a first call and all its doublings. The later is the longer.
            _ if each.len() == 2 => each[1],
            Pace::Short(_) => median(each.clone()),
            Pace::Ordinary(_) => covered / self.iters.iter().sum::<f64>(),
        };
        let counted = |(thing, amount): (&String, &ciborium::Value)| {
            let thing = if thing.starts_with("Elements") {
                "item"
            } else if thing == "Bits" {
                "bit"
            } else {
                "byte"
            };
            // One that counts both has the items first.
            let amount = amount.as_map().and_then(|both| both.first()).map_or(amount, |(_, first)| first);
            Some((u64::try_from(amount.as_integer()?).ok()? as f64, thing.into()))
        };
        let work = self.id.throughput.iter().flatten().find_map(counted);
        Ok(Turn { work, ..Turn::new(time, covered, usage) }.by_the_wall_clock(pace, covered / each.len() as f64))
    }
}

/// A live process.
struct Live<'a> {
    runner: &'a Runner<'a>,
    running: Option<Running>,
    socket: TcpStream,
    /// Whether it waits to be told to go on.
    is_waiting: bool,
    is_quick: bool,
    numbering: Numbering,
}

impl<'a> Live<'a> {
    fn start(runner: &'a Runner<'a>, flags: &[String], filter: &str) -> Result<Attempt<Self>> {
        let copy = runner.copy;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let launch =
            runner.with(["--bench", "--noplot"]).args(flags).args([filter]).env("CRITERION_HOME", copy.report_file()?);
        let running = copy.start(launch.env("CARGO_CRITERION_PORT", listener.local_addr()?.port().to_string()))?;
        let mut socket = match running.listen(Some(listener.as_fd()), copy.patience.get(), &mut |_| {})? {
            Heard::Input => listener.accept()?.0,
            heard => return Ok(Err(Failure::of(&copy.finish(running, heard)?)?.unwrap_or_else(Failure::silent))),
        };
        let mut hello = [0; 16];
        socket.set_nodelay(true)?;
        socket.write_all(b"cargo-criterion\x01\x01\x00").and_then(|()| socket.read_exact(&mut hello))?;
        ensure!(
            hello.starts_with(b"Criterion") && hello.ends_with(&PROTOCOL),
            "its criterion is newer than this lanebench knows"
        );
        let is_quick = flags.iter().any(|flag| flag == "--quick");
        Ok(Ok(Self {
            runner,
            running: Some(running),
            socket,
            is_waiting: false,
            is_quick,
            numbering: Numbering::default(),
        }))
    }

    fn read(&mut self) -> std::io::Result<Message> {
        let mut len = [0; 4];
        self.socket.read_exact(&mut len)?;
        // It sends the length and the rest apart, and holds the rest back until the length is acknowledged.
        std::os::linux::net::TcpStreamExt::set_quickack(&self.socket, true)?;
        let mut bytes = vec![0; u32::from_be_bytes(len).min(MOST_MESSAGE_BYTES) as usize];
        self.socket.read_exact(&mut bytes)?;
        let tagged: HashMap<String, Message> = ciborium::from_reader(&bytes[..]).map_err(std::io::Error::other)?;
        let (kind, message) = tagged.into_iter().next().unwrap_or_default();
        self.is_waiting = kind == "MeasurementComplete" || kind == "FinishedBenchmarkGroup";
        Ok(Message { kind, ..message })
    }

    /// Lets it go on, up to its next message. At its end, gives its failure if it has one.
    fn next(&mut self) -> Result<std::result::Result<Message, Option<Failure>>> {
        let copy = self.runner.copy;
        copy.enter()?;
        if std::mem::take(&mut self.is_waiting) {
            // A length, then the text "Continue" in CBOR. If it is dead, listening finds out why.
            let _ = self.socket.write_all(b"\0\0\0\x09\x68Continue");
        }
        let running = self.running.take().expect("nobody asks after its end");
        let mut heard = running.listen(Some(self.socket.as_fd()), copy.patience.get(), &mut |_| {})?;
        if let Heard::Input = heard {
            if let Ok(message) = self.read() {
                self.running = Some(running);
                return Ok(Ok(message));
            }
            heard = running.listen(None, copy.patience.get(), &mut |_| {})?;
        }
        Ok(Err(Failure::of(&copy.finish(running, heard)?)?))
    }

    /// Its nanoseconds on a core so far, and those for which it has waited for one.
    fn schedule(&self) -> [f64; 2] {
        self.running.as_ref().and_then(|running| schedule(running.pid)).unwrap_or_default()
    }
}

impl Drop for Live<'_> {
    fn drop(&mut self) {
        // A watched process gives its trace only this way.
        self.running.take().map(|running| self.runner.copy.finish(running, Heard::Ending));
    }
}

/// One variant's way through some benchmarks. After a crash, another process takes the rest.
struct Walk<'a> {
    driver: &'a Criterion<'a>,
    pace: Pace,
    all: Vec<Wanted>,
    live: Option<Live<'a>>,
}

impl Walk<'_> {
    /// Whether quick mode is the shorter way to time it.
    fn needs_quick(&self, wanted: &Wanted) -> bool {
        let is_slow = wanted.expected_ns.is_some_and(|expected| SAMPLES * expected > 3.0 * QUICK_NS.max(expected));
        let is_fixed = !self.driver.takes_fractions || self.driver.timed_in_code.borrow().contains(&wanted.id.name);
        self.driver.has_quick && (is_slow || is_fixed)
    }

    fn flags(&self, is_quick: bool) -> Vec<String> {
        let seconds = |share: f64| {
            let seconds = share * self.pace.length().as_secs_f64();
            if self.driver.takes_fractions { format!("{seconds:.6}") } else { seconds.ceil().to_string() }
        };
        match is_quick {
            // With any other level it goes on until its two samples agree, which on a busy machine takes seconds.
            true => ["--quick", "--significance-level", "0.99"].map(String::from).into(),
            false => vec![
                format!("--warm-up-time={}", seconds(0.2)),
                format!("--measurement-time={}", seconds(0.8)),
                format!("--sample-size={SAMPLES}"),
            ],
        }
    }
}

impl Session for Walk<'_> {
    fn turn(&mut self, id: &Id) -> Result<Attempt<Turn>> {
        let place = self.all.iter().position(|benchmark| benchmark.id == *id).expect("it is wanted");
        let is_quick = self.needs_quick(&self.all[place]);
        let reused = self.live.take().filter(|live| live.is_quick == is_quick);
        let is_fresh = reused.is_none();
        let alike = self.all[place..].iter().take_while(|benchmark| self.needs_quick(benchmark) == is_quick);
        let filter =
            format!("^(?:{})$", alike.map(|benchmark| pattern(&benchmark.id.name)).collect::<Vec<_>>().join("|"));
        let mut live = match reused
            .map_or_else(|| Live::start(&self.driver.runner, &self.flags(is_quick), &filter), |live| Ok(Ok(live)))?
        {
            Ok(live) => live,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut current = (Id::default(), Instant::now(), [0.0; 2]);
        loop {
            let message = match live.next()? {
                Ok(message) => message,
                Err(failure) if is_fresh || current.0 == *id => {
                    return Ok(Err(failure.unwrap_or_else(Failure::silent)));
                }
                // That process had passed it by, or died of another.
                Err(_) => return self.turn(id),
            };
            match &message.kind[..] {
                "BeginningBenchmark" => {
                    current = (live.numbering.next(message.name()), Instant::now(), live.schedule())
                }
                "MeasurementComplete" if current.0 == *id => {
                    let now = live.schedule();
                    let [cpu_ns, taken_ns] = [0, 1].map(|kind| now[kind] - current.2[kind]);
                    let usage =
                        Usage { wall_ns: current.1.elapsed().as_nanos() as f64, cpu_ns, taken_ns, ..Usage::default() };
                    self.live = Some(live).filter(|_| place + 1 < self.all.len());
                    return Ok(message.turn(self.pace, &usage));
                }
                _ if current.0 == *id
                    && self.driver.has_quick
                    && !is_quick
                    && message.is_overlong(self.pace.nanoseconds()) =>
                {
                    self.driver.timed_in_code.borrow_mut().insert(id.name.clone());
                    drop(live);
                    return self.turn(id);
                }
                _ => {}
            }
        }
    }
}

impl Driver for Criterion<'_> {
    fn kind(&self) -> Kind {
        // Version 0.3 takes two seconds at least, so no turn of it is short.
        if self.has_quick || self.takes_fractions { Kind::Paced } else { Kind::Unpaced }
    }

    /// With a filter that matches nothing, it names each benchmark as it passes it over.
    fn list(&self) -> Result<Attempt<Listing>> {
        let mut live = match Live::start(&self.runner, &[], "^$")? {
            Ok(live) => live,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut names = Vec::new();
        loop {
            match live.next()? {
                Ok(message) => names.extend((message.kind == "SkippingBenchmark").then(|| message.name())),
                Err(failure) => return Ok(failure.map_or(Ok(Numbering::all(names).into()), Err)),
            }
        }
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, pace: Pace) -> Box<dyn Session + 's> {
        Box::new(Walk { driver: self, pace, all: wanted, live: None })
    }

    fn keeps_processes(&self) -> bool {
        true
    }
}
