//! A project's own benchmarks as variants. A worker is a fresh process for each of old, its control and new, which
//! take turns.

mod child;
mod command;
mod criterion;
mod divan;
mod google;

use super::scratch::Scratch;
use super::{Request, Source, order_of_turns, rounded};
use crate::plan::Settings;
use crate::plan::project::{self, Framework, Program, Side};
use crate::record::{BASELINE, CONTROL, CaseRecord, Measured, Record, WorkerRecord};
use anyhow::{Context, Result, bail, ensure};
use child::Launcher;
use indexmap::IndexMap;
use lanebench_experiments::{Case, Checked, Refusal};
use regex_lite::Regex;
use std::cell::RefCell;
use std::time::{Duration, Instant};

const NEW: usize = CONTROL + 1;
const MOST_BENCHMARKS: usize = 10_000;
/// One process of criterion runs at most this many, whose names must fit one argument.
const BATCH: usize = 200;
const USUAL_TIMEOUT: f64 = 300.0;
/// A worker starts another round while it has used less than this, and has not done the most.
const WORKER_TIME: Duration = Duration::from_millis(100);
const MOST_ROUNDS: usize = 12;
/// A process of criterion gives each benchmark one turn, so each of its rounds has processes of its own.
const CRITERION_ROUNDS: usize = 5;

/// One benchmark's turn, in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Turn {
    /// Of one iteration.
    time: f64,
    cpu: Option<f64>,
    /// The share of the turn in which it waited for a core.
    queued: f64,
}

struct Benchmark {
    /// As its program knows it.
    id: String,
    /// Its place among the programs of old and of new, where they have it.
    programs: [Option<usize>; 2],
}

pub(crate) struct Diff<'a> {
    sides: [Side; 2],
    benchmarks: IndexMap<String, Benchmark>,
    header: Record,
    launcher: Launcher<'a>,
    /// What the old command printed, and how it ended.
    expected: RefCell<Option<command::Result>>,
}

/// The lower quartile of a turn's samples. A turn is short, so that its neighbours meet the same machine; whatever
/// disturbs it meanwhile only adds time.
fn undisturbed(mut times: Vec<f64>) -> f64 {
    times.sort_unstable_by(f64::total_cmp);
    times[times.len() / 4]
}

/// Only these need a backslash in the dialects of both criterion and Google Benchmark.
fn escaped(name: &str) -> String {
    name.chars()
        .flat_map(|letter| r"\.+*?()|[]{}^$".contains(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

fn list(program: &Program, launcher: &Launcher<'_>) -> Result<Checked<Vec<String>>> {
    match program.framework {
        Framework::Criterion => criterion::list(program, launcher),
        Framework::Divan => divan::list(program, launcher),
        Framework::Google => google::list(program, launcher),
        Framework::Command => Ok(Ok(vec![crate::plan::kernel::portable_flag(&program.name)])),
    }
}

/// Every benchmark of either side. A name that two programs have gets its program's in front.
fn find_benchmarks(sides: &[Side; 2], launcher: &Launcher<'_>) -> Result<IndexMap<String, Benchmark>> {
    let mut found: IndexMap<(&str, String), [Option<usize>; 2]> = IndexMap::new();
    for (number, side) in sides.iter().enumerate() {
        for (place, program) in side.programs().iter().enumerate() {
            let ids = match list(program, launcher)? {
                Ok(ids) => ids,
                Err(Refusal::Wrong(cause) | Refusal::Skipped(cause)) => {
                    bail!("cannot list the benchmarks of {} in {}: {cause}", program.name, side.name)
                }
            };
            ids.into_iter().for_each(|id| found.entry((&program.name, id)).or_default()[number] = Some(place));
        }
    }
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    found.keys().for_each(|(_, id)| *counts.entry(id).or_default() += 1);
    let named = |((program, id), programs): (&(&str, String), &[Option<usize>; 2])| {
        (
            if counts[&id[..]] > 1 { format!("{program}: {id}") } else { id.clone() },
            Benchmark { id: id.clone(), programs: *programs },
        )
    };
    Ok(found.iter().map(named).collect())
}

impl<'a> Diff<'a> {
    pub(crate) fn new(
        sides: [Side; 2],
        filter: Option<&Regex>,
        settings: &Settings,
        scratch: &'a Scratch,
        command: String,
    ) -> Result<Self> {
        let launcher = Launcher::new(scratch, Duration::from_secs_f64(settings.timeout.unwrap_or(USUAL_TIMEOUT)));
        let mut benchmarks = find_benchmarks(&sides, &launcher)?;
        let examples = benchmarks.keys().take(5).cloned().collect::<Vec<_>>().join(", ");
        ensure!(
            !benchmarks.is_empty(),
            "there are no benchmarks at either revision. A Cargo project needs a [[bench]] of criterion or divan with \
             `harness = false`; for any other, give --build with --exe or --command"
        );
        if let Some(filter) = filter {
            benchmarks.retain(|name, _| filter.is_match(name));
            ensure!(
                !benchmarks.is_empty(),
                "--filter '{filter}' matches no benchmark; their names are like: {examples}"
            );
        }
        ensure!(
            benchmarks.len() <= MOST_BENCHMARKS,
            "there are {} benchmarks, and the limit is {MOST_BENCHMARKS}; choose some with --filter",
            benchmarks.len()
        );
        let header = project::header(&sides, &benchmarks.keys().cloned().collect::<Vec<_>>(), settings, command)?;
        Ok(Self { sides, benchmarks, header, launcher, expected: RefCell::new(None) })
    }

    fn program(&self, index: usize, variant: usize) -> Option<&Program> {
        let side = usize::from(variant == NEW);
        self.benchmarks[index].programs[side].map(|place| &self.sides[side].programs()[place])
    }

    /// Runs one worker's rounds. `turn` gives a variant its turn in a round.
    fn worker(
        &self,
        request: &Request,
        most_rounds: usize,
        mut turn: impl FnMut(usize, usize) -> Result<Checked<Turn>>,
    ) -> Result<CaseRecord> {
        let index = request.index;
        let absence = match self.benchmarks[index].programs {
            [None, _] => Some(Refusal::Skipped("it was added".into())),
            [_, None] => Some(Refusal::Skipped("it was removed".into())),
            _ => None,
        };
        let mut turns: Vec<Checked<Vec<Turn>>> =
            request.refused.iter().map(|known| known.clone().or(absence.clone()).map_or(Ok(Vec::new()), Err)).collect();
        // Its first benchmark waits for every process to start, and a round that is left out must start them again.
        let time = if most_rounds == CRITERION_ROUNDS { 4 * WORKER_TIME } else { WORKER_TIME };
        let started = Instant::now();
        let mut rounds = 0;
        while rounds < most_rounds && (rounds == 0 || started.elapsed() < time) && turns.iter().all(Result::is_ok) {
            for variant in order_of_turns(turns.len(), request.pass + rounds) {
                let outcome = turn(rounds, variant)?;
                turns[variant] = turns[variant].clone().and_then(|earlier| Ok([earlier, vec![outcome?]].concat()));
            }
            rounds += 1;
        }
        // What fails before the change is not the change's fault.
        if let Some(Refusal::Wrong(cause) | Refusal::Skipped(cause)) =
            turns[..=CONTROL].iter().find_map(|own| own.clone().err())
        {
            let is_failure = turns[..=CONTROL].iter().any(|own| matches!(own, Err(Refusal::Wrong(_))));
            turns.fill(Err(Refusal::Skipped(if is_failure { format!("in old, {cause}") } else { cause })));
        } else if rounds == 0 || turns[NEW].is_err() {
            turns[..=CONTROL].fill(Err(Refusal::Skipped("new has no time to set beside it".into())));
        }
        let queued: Vec<f64> = turns.iter().flatten().flatten().map(|turn| turn.queued).collect();
        let off_cpu = (queued.iter().sum::<f64>() / queued.len().max(1) as f64 * 1e3).round() / 1e3;
        let result = |turns: Checked<Vec<Turn>>| match turns {
            Ok(turns) => Measured::Ok {
                samples_ns: turns.iter().map(|turn| rounded(turn.time)).collect(),
                cpu_ns: turns.iter().filter_map(|turn| turn.cpu.map(rounded)).collect(),
                time_scale: None,
                metrics: Default::default(),
            },
            Err(refusal) => refusal.into(),
        };
        let [old, new] = [BASELINE, NEW].map(|variant| self.program(index, variant).map(|program| &program.code));
        let is_same = old == new && old.is_some_and(|code| !code.is_empty());
        Ok(CaseRecord {
            index,
            axes: Case([("benchmark".into(), self.benchmarks.keys()[index][..].into())].into()),
            items: 1,
            is_trimmed: true,
            notes: is_same.then(|| crate::record::SAME_CODE.into()).into_iter().collect(),
            workers: vec![WorkerRecord {
                pass: request.pass,
                rounds: if queued.is_empty() { 0 } else { rounds },
                off_cpu,
                ..WorkerRecord::default()
            }],
            results: turns.into_iter().map(result).collect(),
            ..CaseRecord::default()
        })
    }

    /// Benchmarks of one program in one pass.
    fn measure_batch(&self, requests: &[&Request], keep: &mut dyn FnMut(CaseRecord) -> Result<()>) -> Result<()> {
        self.sides.iter().try_for_each(|side| side.lay_out(requests[0].pass))?;
        let id = |request: &Request| &self.benchmarks[request.index].id[..];
        let program = |variant| self.program(requests[0].index, variant).context("it has a program");
        let ids: Vec<&str> = requests.iter().map(|request| id(request)).collect();
        let mut runs = [[(); 3]; CRITERION_ROUNDS].map(|round| round.map(|()| criterion::Run::new(&ids)));
        let is_once = |variant| program(variant).is_ok_and(|program| program.framework == Framework::Criterion);
        let most_rounds = if is_once(BASELINE) || is_once(NEW) { CRITERION_ROUNDS } else { MOST_ROUNDS };
        for request in requests {
            keep(self.worker(request, most_rounds, |round, variant| {
                let program = program(variant)?;
                match program.framework {
                    Framework::Criterion => runs[round][variant].turn(program, id(request), &self.launcher),
                    Framework::Divan => divan::turn(program, id(request), &self.launcher),
                    Framework::Google => google::turn(program, id(request), &self.launcher),
                    Framework::Command => command::turn(
                        program,
                        &self.sides[0].programs()[0],
                        variant == NEW,
                        &self.expected,
                        &self.launcher,
                    ),
                }
            })?)?;
            runs.as_flattened_mut().iter_mut().for_each(|run| run.pass_over(id(request)));
        }
        Ok(())
    }
}

impl Source for Diff<'_> {
    fn header(&self) -> &Record {
        &self.header
    }

    fn measure(&self, requests: &[Request], keep: &mut dyn FnMut(CaseRecord) -> Result<()>) -> Result<()> {
        let mut batches: IndexMap<_, Vec<&Request>> = IndexMap::new();
        for request in requests {
            batches.entry((self.benchmarks[request.index].programs, request.pass)).or_default().push(request);
        }
        for requests in batches.values_mut() {
            // A process runs its benchmarks in the order of its code.
            requests.sort_by_key(|request| request.index);
            requests.chunks(BATCH).try_for_each(|batch| self.measure_batch(batch, keep))?;
        }
        Ok(())
    }
}
