//! A project's own benchmarks as variants. A worker is a set of fresh processes for old, its control and new, which
//! take turns.

mod answers;
mod calibration;
mod catalogue;
mod observation;
mod profile;
mod turns;

use super::drivers::{Failure, Id, Kind, Pace, Trouble, Turn};
use super::site::Site;
use super::{Keep, Request, Source, rounded};
use crate::judge::coverage::FEWEST_WORKERS;
use crate::judge::sampling::is_hard_to_settle;
use crate::judge::verdict::MUST_RULE_OUT;
use crate::plan::Settings;
use crate::plan::linking::PADDINGS;
use crate::plan::project::header::Findings;
use crate::plan::project::{NEW, OLD, Project};
use crate::record::{BENCHMARK, CaseRecord, Gap, Measured, Record, WorkerRecord};
use crate::text::{count, listed};
use anyhow::{Result, ensure};
use calibration::{Calibrated, Calibration};
use catalogue::{Benchmark, Pair};
use indexmap::IndexMap;
use lanebench_experiments::Case;
use regex_lite::Regex;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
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
    sites: [&'a Site<'a>; 2],
    pairs: Vec<Pair<'a>>,
    benchmarks: IndexMap<String, Benchmark>,
    header: Record,
    /// By benchmark, from its first worker on.
    calibrated: RefCell<HashMap<usize, Calibrated>>,
}

/// Keeps the benchmarks that `--filter` picks, and those that `only` names.
fn choose(benchmarks: &mut IndexMap<String, Benchmark>, filter: Option<&str>, only: Option<&[String]>) -> Result<()> {
    let examples = benchmarks.keys().take(5).cloned().collect::<Vec<_>>().join(", ");
    ensure!(
        !benchmarks.is_empty(),
        "there are no benchmarks at either revision. A Cargo project needs a bench of criterion or divan, or #[bench]; \
         for any other, give --build with --exe or --command"
    );
    if let Some(filter) = filter.map(Regex::new).transpose()? {
        benchmarks.retain(|name, _| filter.is_match(name));
        ensure!(!benchmarks.is_empty(), "--filter '{filter}' matches no benchmark; their names are like: {examples}");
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
        sites: [&'a Site<'a>; 2],
        only: Option<&[String]>,
        settings: &Settings,
    ) -> Result<Self> {
        sites.iter().try_for_each(|site| site.lay_out(0))?;
        let (pairs, mut benchmarks) = catalogue::find(sites)?;
        choose(&mut benchmarks, project.flags.filter.as_deref(), only)?;
        let used: BTreeSet<usize> = benchmarks.values().map(|benchmark| benchmark.pair).collect();
        let used = || used.iter().map(|&pair| &pairs[pair]);
        if let Some(pair) =
            used().next().filter(|_| used().all(|pair| pair.obstacle.is_some()) && !project.flags.exe.is_empty())
        {
            anyhow::bail!("cannot time {}: {}", pair.name, pair.obstacle.as_deref().unwrap_or_default());
        }
        let mut remarks = Vec::new();
        let mut findings = |side: usize| -> Result<Findings<'a>> {
            let site = sites[side];
            let code: BTreeSet<_> = used().flat_map(|pair| &pair.seen[side].code).collect();
            let moved = code.iter().map(|path| site.add_layouts(path)).collect::<Result<Vec<bool>>>()?;
            remarks.extend(moved.contains(&false).then_some(
                "Some of the code was timed only as it was built, because linking it again gives other code. The intervals \
                 do not cover the luck of where it lies in memory.",
            ));
            let units = used().flat_map(|pair| pair.seen[side].units(site)).collect();
            Ok(Findings { side: site.side, units, layouts: if moved.contains(&true) { PADDINGS.len() } else { 1 } })
        };
        let findings = [findings(OLD)?, findings(NEW)?];
        remarks.dedup();
        remarks.extend(used().any(|pair| !pair.seen[OLD].is_watched).then_some(
            "This system does not permit watching a process, so it was not checked that each side runs its own code, nor how it was compiled.",
        ));
        let has_added = benchmarks.values().any(|benchmark| !benchmark.is_on[OLD]);
        let remarks = remarks.into_iter().map(String::from).collect();
        let header = Record {
            is_unchecked: used()
                .flat_map(|pair| pair.drivers.iter().flatten())
                .any(|driver| driver.kind() != Kind::Whole),
            ..project.header(findings, &benchmarks.keys().collect::<Vec<_>>(), has_added, remarks, settings)?
        };
        Ok(Self { sites, pairs, benchmarks, header, calibrated: RefCell::default() })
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
        let (reason, gap) = match (benchmark.is_on, &self.pairs[benchmark.pair].obstacle) {
            ([false, _], _) => ("it was added", Some(Gap::Added)),
            ([_, false], _) => ("it was removed", Some(Gap::Removed)),
            (_, Some(obstacle)) => (&obstacle[..], None),
            _ => {
                return benchmark
                    .failure
                    .as_ref()
                    .map(|failure| self.failed(request, &CaseRecord::default(), NEW, failure));
            }
        };
        let facts = CaseRecord { gaps: gap.into_iter().collect(), ..CaseRecord::default() };
        Some(self.record(request, &facts, &[], vec![Measured::Skipped { reason: reason.into() }; VARIANTS.len()]))
    }

    fn notes(&self, history: &History, turn: &Turn) -> Vec<String> {
        let root = &self.sites[OLD].workshop.repository.root;
        let lent: BTreeSet<String> =
            self.sites.iter().flat_map(|site| site.lent()).map(|path| path.display().to_string()).collect();
        let mut names: Vec<String> = lent.iter().take(NAMED).cloned().collect();
        names.extend((lent.len() > NAMED).then(|| count(lent.len() - NAMED, "more file")));
        let notes = [
            history.old_failure.as_ref().map(|cause| format!("old failed at least once, and was run again: {cause}")),
            turn.thing().map(|thing| format!("each time is for one {thing}, since that is what the program counts")),
            (!names.is_empty()).then(|| {
                format!("both sides were given {} from your checkout, which git does not track", listed(&names))
            }),
        ];
        history.answer.iter().flat_map(|answer| answer.notes(root)).chain(notes.into_iter().flatten()).collect()
    }

    fn timed(&self, request: &Request, facts: &CaseRecord, history: &History, played: Played) -> CaseRecord {
        let turns = match played {
            Ok(turns) => turns,
            Err((side, failure)) => return self.failed(request, facts, side, &failure),
        };
        let result = |turns: &Vec<Turn>| {
            let usages = || turns.iter().filter_map(|turn| Some(turn.whole.as_ref()?.0));
            Measured::Ok {
                clock_ghz: Vec::new(),
                samples_ns: turns.iter().map(|turn| rounded(turn.time)).collect(),
                cpu_ns: usages().map(|usage| rounded(usage.cpu_ns.max(1.0))).collect(),
                peak_bytes: usages().map(|usage| usage.peak_bytes.max(1.0)).collect(),
                time_scale: None,
                metrics: Default::default(),
            }
        };
        CaseRecord {
            notes: self.notes(history, &turns[0][0]),
            ..self.record(request, facts, &turns, turns.iter().map(result).collect())
        }
    }

    /// Calibrates those of these benchmarks, all of one program, that have had no worker yet.
    fn calibrate(&self, requests: &[&Request]) -> Result<()> {
        let fresh: Vec<usize> = requests
            .iter()
            .map(|own| own.index)
            .filter(|index| !self.calibrated.borrow().contains_key(index))
            .collect();
        let Some(pair) = fresh.first().map(|&index| &self.pairs[self.benchmarks[index].pair]) else { return Ok(()) };
        let share = LONG_RUNS_SECONDS[usize::from(!self.header.quick)] / self.benchmarks.len() as f64;
        let length = Duration::from_secs_f64(share.clamp(LONG_RUN_SECONDS.0, LONG_RUN_SECONDS.1));
        let kind = pair.drivers[NEW].as_ref().expect("both sides have it").kind();
        let ids: Vec<&Id> = fresh.iter().map(|&index| &self.benchmarks[index].id).collect();
        let ruled_out = MUST_RULE_OUT * self.header.scale_of_cases().limit;
        let calibrated = Calibration { sites: self.sites, pair, kind, length, ruled_out }.run(&ids)?;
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
            // Benchmarks that write files must not share a process.
            let at_once = if self.sites.iter().any(|site| site.writes.get()) { 1 } else { BATCH };
            batch.chunks(at_once).try_for_each(|batch| self.calibrate(&batch.iter().collect::<Vec<_>>()))?;
        }
        Ok(self.calibrated.borrow().values().all(|own| own.facts.is_same_code && own.failure.is_none()))
    }

    /// Benchmarks of one program in one pass.
    fn measure_batch(&self, requests: &[&Request], keep: Keep<'_>) -> Result<()> {
        let pass = requests[0].pass;
        self.sites.iter().try_for_each(|site| site.lay_out(pass))?;
        self.calibrate(requests)?;
        let mut calibrated = self.calibrated.borrow_mut();
        let mut known: HashMap<usize, &mut Calibrated> =
            calibrated.iter_mut().map(|(index, own)| (*index, own)).collect();
        let mut by_pace: IndexMap<Pace, Vec<(&Request, &mut Calibrated)>> = IndexMap::new();
        for (request, own) in requests.iter().filter_map(|&request| Some((request, known.remove(&request.index)?))) {
            match &own.failure {
                Some((side, failure)) => keep(vec![self.failed(request, &own.facts, *side, failure)])?,
                None => by_pace.entry(own.pace).or_default().push((request, own)),
            }
        }
        let pair = &self.pairs[self.benchmarks[requests[0].index].pair];
        for (pace, mut members) in by_pace {
            let round_seconds = members.iter().map(|(_, own)| own.turn_seconds * VARIANTS.len() as f64).sum::<f64>()
                / members.len() as f64;
            let is_checked = pass < FEWEST_WORKERS && members.iter().any(|(_, own)| own.history.answer.is_some());
            let usual = WORKER_SECONDS[usize::from(is_hard_to_settle(&self.header, pass))];
            let fitting = if is_checked { CHECKED_SECONDS } else { usual } / round_seconds;
            let rounds = (fitting.round() as usize)
                .clamp(1, if members.len() > 1 { MOST_ROUNDS_OF_A_BATCH } else { MOST_ROUNDS });
            let batch = Batch {
                pair,
                root: &self.sites[OLD].workshop.repository.root,
                sides: &VARIANTS,
                pace,
                rounds,
                rotation: pass * rounds,
            };
            let (asked, mut histories): (Vec<_>, Vec<_>) =
                members.iter_mut().map(|(request, own)| ((*request, &own.facts), &mut own.history)).unzip();
            batch.play(&mut histories, &mut |place, history, played| {
                keep(vec![self.timed(asked[place].0, asked[place].1, history, played)])
            })?;
        }
        Ok(())
    }
}

impl Source for Diff<'_> {
    fn header(&self) -> &Record {
        &self.header
    }

    fn measure(&self, requests: &[Request], deadline: Option<Instant>, keep: Keep<'_>) -> Result<()> {
        self.sites.iter().for_each(|site| site.set_deadline(deadline));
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
            // Processes that wait for their next turn would share the files that they write.
            let shares_files = self.sites.iter().any(|site| site.writes.get())
                && self.pairs[pair].drivers.iter().flatten().any(|driver| driver.keeps_processes());
            requests
                .chunks(if shares_files { 1 } else { BATCH })
                .try_for_each(|batch| self.measure_batch(batch, keep))?;
        }
        Ok(())
    }
}
