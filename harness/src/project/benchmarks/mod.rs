//! A project's own benchmarks as variants. A worker is a set of fresh processes for old, its control and new, which
//! take turns.

mod answers;
mod breaches;
mod calibration;
mod catalogue;
mod observation;
mod profile;
mod turns;

use super::drivers::{Failure, Id, Kind, Pace, Trouble, Turn};
use crate::judge::coverage::{FEWEST_WORKERS, Lack};
use crate::judge::sampling::is_hard_to_settle;
use crate::judge::verdict::MUST_RULE_OUT;
use crate::measure::{Keep, Request, SampleSource, rounded};
use crate::plan::Settings;
use crate::plan::builds::Log;
use crate::plan::linking::PADDINGS;
use crate::project::header::Findings;
use crate::project::origin::Origin;
use crate::project::working_copy::WorkingCopy;
use crate::project::{NEW, OLD, Project};
use crate::record::{BENCHMARK, Breach, CaseRecord, DIFF, Fact, Measured, Record, WorkerRecord};
use crate::text::{count, listed};
use anyhow::{Result, ensure};
use calibration::{Calibrated, Calibration};
use catalogue::{Benchmark, Pair};
use indexmap::IndexMap;
use lanebench_experiments::Case;
use regex_lite::Regex;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};
use turns::{Batch, History, Played};

/// The side of the baseline, of the control and of the candidate.
const VARIANTS: [usize; 3] = [OLD, OLD, NEW];
const MOST_BENCHMARKS: usize = 10_000;
/// One process runs at most this many, whose names must fit one argument.
const BATCH: usize = 200;
/// A worker gives a benchmark as many rounds as fit in these seconds: at first, and once it is hard to settle.
const WORKER_SECONDS: [f64; 2] = [0.1, 0.25];
/// A command's first workers take these, since each run is a chance to see an answer that is only sometimes wrong.
const CHECKED_SECONDS: f64 = 0.4;
const MOST_ROUNDS: usize = 12;
/// Each round of a batch has processes of its own, which may all be alive at once.
const MOST_ROUNDS_OF_A_BATCH: usize = 5;
/// The long runs of one side share this many seconds, with `--quick` and without,
const LONG_RUNS_SECONDS: [f64; 2] = [5.0, 10.0];
/// but none is shorter or longer than these. The longer is what Google Benchmark runs for by itself.
const LONG_RUN_SECONDS: (f64, f64) = (0.2, 0.7);
/// The most lent files that are named.
const NAMED: usize = 3;

pub(crate) struct Diff<'a> {
    copies: [&'a WorkingCopy<'a>; 2],
    pairs: Vec<Pair<'a>>,
    benchmarks: IndexMap<String, Benchmark>,
    header: Record,
    origin: Origin,
    /// By benchmark, from its first worker on.
    calibrated: RefCell<HashMap<usize, Calibrated>>,
}

/// Keeps the benchmarks that `--filter` picks, and those that `only` names.
fn choose(
    benchmarks: &mut IndexMap<String, Benchmark>,
    pairs: &[Pair<'_>],
    filter: Option<&str>,
    only: Option<&[String]>,
) -> Result<()> {
    let examples = benchmarks.keys().take(5).cloned().collect::<Vec<_>>().join(", ");
    ensure!(
        benchmarks.values().any(|benchmark| !benchmark.is_nameless),
        "there are no benchmarks at either revision. A Cargo project needs a bench of criterion or divan, or #[bench]; \
         for any other, give --build with --exe or --command"
    );
    if let Some(filter) = filter.map(Regex::new).transpose()? {
        benchmarks.retain(|name, benchmark| {
            let pair = &pairs[benchmark.pair];
            benchmark.is_nameless
                || filter.is_match(name)
                || benchmark.id.name == pair.name && filter.is_match(pair.line)
        });
        ensure!(
            benchmarks.values().any(|benchmark| !benchmark.is_nameless),
            "--filter '{filter}' matches no benchmark; their names are like: {examples}"
        );
    }
    benchmarks.retain(|name, _| only.is_none_or(|only| only.contains(name)));
    let total = benchmarks.len();
    ensure!(
        total <= MOST_BENCHMARKS,
        "there are {total} benchmarks, and the limit is {MOST_BENCHMARKS}; choose some with --filter"
    );
    Ok(())
}

impl<'a> Diff<'a> {
    /// Lists both sides' benchmarks, and times none yet.
    pub(crate) fn new(
        project: &Project<'_>,
        copies: [&'a WorkingCopy<'a>; 2],
        only: Option<&[String]>,
        settings: &Settings,
    ) -> Result<Self> {
        copies.iter().try_for_each(|copy| copy.lay_out(0))?;
        let (pairs, mut benchmarks) =
            catalogue::find(copies, &project.doubts_of_the_change(copies.map(|copy| copy.side))?)?;
        choose(&mut benchmarks, &pairs, project.flags.filter.as_deref(), only)?;
        let used: BTreeSet<usize> = benchmarks.values().map(|benchmark| benchmark.pair).collect();
        let used = || used.iter().map(|&pair| &pairs[pair]);
        if benchmarks.values().all(|benchmark| benchmark.obstacle.is_some())
            && !project.flags.exe.is_empty()
            && let Some((name, benchmark)) = benchmarks.first()
        {
            anyhow::bail!("cannot time {name}: {}", benchmark.obstacle.as_deref().unwrap_or_default());
        }
        let mut commands = project.flags.commands_digest();
        let mut remarks = Vec::new();
        let mut findings = |side: usize| -> Result<Findings<'a>> {
            let copy = copies[side];
            let code: BTreeSet<_> = used().flat_map(|pair| &pair.seen[side].code).collect();
            let moved = code.iter().map(|path| copy.add_layouts(path)).collect::<Result<Vec<bool>>>()?;
            remarks.extend(moved.contains(&false).then_some(
                "Some of the code was timed only as it was built, because linking it again gives other code. The intervals \
                 do not cover the luck of where it lies in memory.",
            ));
            let makers: Vec<_> = used().flat_map(|pair| pair.seen[side].makers(copy)).collect();
            commands += &Log::digest_of_commands(&makers);
            let units = makers.into_iter().flat_map(|task| &task.unit).collect();
            Ok(Findings { side: copy.side, units, layouts: if moved.contains(&true) { PADDINGS.len() } else { 1 } })
        };
        let findings = [findings(OLD)?, findings(NEW)?];
        remarks.dedup();
        remarks.extend(used().any(|pair| !pair.seen[OLD].is_watched).then_some(
            "This system does not permit tracing a process. A container needs ptrace and process_vm_readv for that.",
        ));
        let has_added = benchmarks.values().any(|benchmark| !benchmark.is_on[OLD]);
        let remarks = remarks.into_iter().map(String::from).collect();
        let header = Record {
            is_unchecked: used()
                .flat_map(|pair| pair.drivers.iter().flatten())
                .any(|driver| driver.kind() != Kind::Whole),
            ..project.header(findings, &benchmarks.keys().collect::<Vec<_>>(), has_added, remarks, settings)?
        };
        let words = project.words(copies.map(|copy| copy.side), settings, None);
        let origin = Origin { here: project.root().join(&project.here), words, commands };
        Ok(Self { copies, pairs, benchmarks, header, origin, calibrated: RefCell::default() })
    }

    /// Keeps its commands for `explain`, before it is timed into `out`. With `resumes`, those of the run there must be
    /// the same.
    pub(crate) fn keep_origin(&mut self, out: &Path, resumes: bool) -> Result<()> {
        let run = self.origin.keep(resumes.then(|| out.join(DIFF)).as_deref())?;
        self.header.project.iter_mut().for_each(|project| project.run.clone_from(&run));
        Ok(())
    }

    fn accepts_answer(&self) -> bool {
        self.header.excuses(Lack::Unobserved(Fact::Answer))
    }

    /// One worker's record of a benchmark.
    fn record(&self, request: &Request, facts: &CaseRecord, turns: &[Vec<Turn>], results: Vec<Measured>) -> CaseRecord {
        let taken: Vec<f64> = turns.iter().flatten().map(|turn| turn.taken).collect();
        let off_cpu = (taken.iter().sum::<f64>() / taken.len().max(1) as f64 * 1e3).round() / 1e3;
        let rounds = turns.first().map_or(0, Vec::len);
        CaseRecord {
            index: request.index,
            axes: Case([(BENCHMARK.into(), self.benchmarks.keys()[request.index][..].into())].into()),
            items: 1,
            is_trimmed: true,
            workers: vec![WorkerRecord { pass: request.pass, rounds, off_cpu, ..WorkerRecord::default() }],
            results,
            ..facts.clone()
        }
    }

    /// That of a benchmark that was not timed, because this side failed.
    fn failed(&self, request: &Request, facts: &CaseRecord, side: usize, failure: &Failure) -> CaseRecord {
        let name = ["old", "new"][side];
        if !failure.words.is_empty() {
            crate::tell(&format!(
                "{} fails in {name}: {}{}",
                self.benchmarks.keys()[request.index],
                failure.cause,
                failure.told()
            ));
        }
        let skipped = |reason: String| Measured::Skipped { reason };
        // What fails before the change is not the change's fault.
        let results = match (side, failure.trouble) {
            (NEW, Trouble::Failed | Trouble::Hung) => {
                let partner = skipped("new has no time to set beside it".into());
                vec![partner.clone(), partner, Measured::Wrong { reason: failure.cause.clone() }]
            }
            _ => vec![skipped(format!("in {name}, {}", failure.cause)); VARIANTS.len()],
        };
        self.record(request, facts, &[], results)
    }

    /// That of a benchmark that cannot be run on both sides, if it is one.
    fn unpaired(&self, request: &Request) -> Option<CaseRecord> {
        let benchmark = &self.benchmarks[request.index];
        let (reason, breach) = match (benchmark.is_on, &benchmark.obstacle) {
            ([false, _], _) => ("it was added", Some(Breach::Added)),
            ([_, false], _) => ("it was removed", Some(Breach::Removed)),
            (_, Some(obstacle)) => (&obstacle[..], None),
            _ => {
                return benchmark
                    .failure
                    .as_ref()
                    .map(|failure| self.failed(request, &CaseRecord::default(), NEW, failure));
            }
        };
        let facts = CaseRecord { breaches: breach.into_iter().collect(), ..CaseRecord::default() };
        Some(self.record(request, &facts, &[], vec![Measured::Skipped { reason: reason.into() }; VARIANTS.len()]))
    }

    fn notes(&self, history: &History, turn: &Turn) -> Result<Vec<String>> {
        let lent: BTreeSet<String> =
            self.copies.iter().flat_map(|copy| copy.lent()).map(|path| path.display().to_string()).collect();
        let mut names: Vec<String> = lent.iter().take(NAMED).cloned().collect();
        names.extend((lent.len() > NAMED).then(|| count(lent.len() - NAMED, "more file")));
        let notes = [
            history.old_failure.as_ref().map(|cause| format!("old failed at least once, and was run again: {cause}")),
            turn.thing().map(|thing| format!("each time is for one {thing}, since that is what the program counts")),
            (!names.is_empty()).then(|| {
                format!("both sides were given {} from your checkout, which git does not track", listed(&names))
            }),
        ];
        let compared = history.answer.as_ref().map_or(Ok(Vec::new()), |expected| expected.notes())?;
        Ok(compared.into_iter().chain(notes.into_iter().flatten()).collect())
    }

    fn timed(&self, request: &Request, facts: &CaseRecord, history: &History, played: Played) -> Result<CaseRecord> {
        let turns = match played {
            Ok(turns) => turns,
            Err((side, failure)) => return Ok(self.failed(request, facts, side, &failure)),
        };
        let result = |turns: &Vec<Turn>| {
            let usages = || turns.iter().filter_map(|turn| turn.usage);
            Measured::Ok {
                clock_ghz: Vec::new(),
                samples_ns: turns.iter().map(|turn| rounded(turn.time)).collect(),
                cpu_ns: usages().map(|usage| rounded(usage.cpu_ns.max(1.0))).collect(),
                peak_bytes: usages().map(|usage| usage.peak_bytes.max(1.0)).collect(),
                time_scale: None,
                metrics: Default::default(),
            }
        };
        let root = &self.copies[OLD].cache.repository.root;
        let unsteadiness = history.answer.as_ref().map_or(Ok(None), |expected| expected.unsteadiness(root))?;
        let mut record = self.record(request, facts, &turns, turns.iter().map(result).collect());
        record.breaches.extend(history.other_answer.clone().into_iter().chain(unsteadiness));
        Ok(CaseRecord { notes: self.notes(history, &turns[0][0])?, ..record })
    }

    /// Calibrates those of these benchmarks, all of one program, that have had no worker yet.
    fn calibrate(&self, requests: &[&Request]) -> Result<()> {
        let fresh: Vec<usize> = requests
            .iter()
            .map(|entry| entry.index)
            .filter(|index| !self.calibrated.borrow().contains_key(index))
            .collect();
        let Some(pair) = fresh.first().map(|&index| &self.pairs[self.benchmarks[index].pair]) else { return Ok(()) };
        let share = LONG_RUNS_SECONDS[usize::from(!self.header.quick)] / self.benchmarks.len() as f64;
        let length = Duration::from_secs_f64(share.clamp(LONG_RUN_SECONDS.0, LONG_RUN_SECONDS.1));
        let kind = pair.drivers[NEW].as_ref().expect("both sides have it").kind();
        let ids: Vec<&Id> = fresh.iter().map(|&index| &self.benchmarks[index].id).collect();
        let ruled_out = MUST_RULE_OUT * self.header.scale_of_cases().limit;
        let calibrated =
            Calibration { copies: self.copies, pair, kind, length, ruled_out, accepts_answer: self.accepts_answer() }
                .run(&ids)?;
        self.calibrated.borrow_mut().extend(fresh.into_iter().zip(calibrated));
        Ok(())
    }

    /// Whether both sides are seen to run the same bytes in every benchmark. Nothing is timed if they do.
    pub(crate) fn runs_same_code(&self) -> Result<bool> {
        let requests: Vec<Request> =
            (0..self.benchmarks.len()).map(|index| Request { index, ..Request::default() }).collect();
        if requests.iter().any(|request| self.unpaired(request).is_some()) {
            return Ok(false);
        }
        for batch in requests.chunk_by(|a, b| self.benchmarks[a.index].pair == self.benchmarks[b.index].pair) {
            let at_once = self.at_once(self.benchmarks[batch[0].index].pair);
            batch.chunks(at_once).try_for_each(|batch| self.calibrate(&batch.iter().collect::<Vec<_>>()))?;
        }
        Ok(self
            .calibrated
            .borrow()
            .values()
            .all(|benchmark| benchmark.facts.is_same_code && benchmark.failure.is_none()))
    }

    /// How many benchmarks of a program take their turns together.
    fn at_once(&self, pair: usize) -> usize {
        let mut drivers = self.pairs[pair].drivers.iter().flatten();
        match () {
            _ if drivers.clone().any(|driver| driver.kind() == Kind::Printing) => MOST_BENCHMARKS,
            // Processes that wait for their next turn would share the files that they write.
            _ if self.copies.iter().any(|copy| copy.writes.get()) && drivers.any(|driver| driver.keeps_processes()) => {
                1
            }
            _ => BATCH,
        }
    }

    /// Benchmarks of one program in one pass.
    fn measure_batch(&self, requests: &[&Request], keep: Keep<'_>) -> Result<()> {
        let pass = requests[0].pass;
        self.copies.iter().try_for_each(|copy| copy.lay_out(pass))?;
        self.calibrate(requests)?;
        let mut calibrated = self.calibrated.borrow_mut();
        let mut known: HashMap<usize, &mut Calibrated> =
            calibrated.iter_mut().map(|(index, benchmark)| (*index, benchmark)).collect();
        let mut by_pace: IndexMap<Pace, Vec<(&Request, &mut Calibrated)>> = IndexMap::new();
        for (request, benchmark) in
            requests.iter().filter_map(|&request| Some((request, known.remove(&request.index)?)))
        {
            match &benchmark.failure {
                Some((side, failure)) => keep(vec![self.failed(request, &benchmark.facts, *side, failure)])?,
                None => by_pace.entry(benchmark.pace).or_default().push((request, benchmark)),
            }
        }
        let pair = &self.pairs[self.benchmarks[requests[0].index].pair];
        for (pace, mut members) in by_pace {
            let round_seconds =
                members.iter().map(|(_, benchmark)| benchmark.turn_seconds * VARIANTS.len() as f64).sum::<f64>()
                    / members.len() as f64;
            let is_checked =
                pass < FEWEST_WORKERS && members.iter().any(|(_, benchmark)| benchmark.history.answer.is_some());
            let usual = WORKER_SECONDS[usize::from(is_hard_to_settle(&self.header, pass))];
            let fitting = if is_checked { CHECKED_SECONDS } else { usual } / round_seconds;
            let rounds = (fitting.round() as usize)
                .clamp(1, if members.len() > 1 { MOST_ROUNDS_OF_A_BATCH } else { MOST_ROUNDS });
            let batch = Batch {
                pair,
                root: &self.copies[OLD].cache.repository.root,
                sides: &VARIANTS,
                pace,
                rounds,
                rotation: pass * rounds,
                accepts_answer: self.accepts_answer(),
            };
            let (asked, mut histories): (Vec<_>, Vec<_>) = members
                .iter_mut()
                .map(|(request, benchmark)| ((*request, &benchmark.facts), &mut benchmark.history))
                .unzip();
            batch.play(&mut histories, &mut |place, history, played| {
                keep(vec![self.timed(asked[place].0, asked[place].1, history, played)?])
            })?;
        }
        Ok(())
    }
}

impl SampleSource for Diff<'_> {
    fn header(&self) -> &Record {
        &self.header
    }

    fn measure(&self, requests: &[Request], deadline: Option<Instant>, keep: Keep<'_>) -> Result<()> {
        self.copies.iter().for_each(|copy| copy.set_deadline(deadline));
        let mut batches: IndexMap<_, Vec<&Request>> = IndexMap::new();
        for request in requests {
            match self.unpaired(request) {
                Some(record) => keep(vec![record])?,
                None => batches.entry((self.benchmarks[request.index].pair, request.pass)).or_default().push(request),
            }
        }
        for (&(pair, _), requests) in &mut batches {
            // A process runs its benchmarks in the order of its code.
            requests.sort_by_key(|request| request.index);
            requests.chunks(self.at_once(pair)).try_for_each(|batch| self.measure_batch(batch, keep))?;
        }
        Ok(())
    }
}
