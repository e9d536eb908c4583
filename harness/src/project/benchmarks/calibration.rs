//! Finds the shortest turn that gives a benchmark's real cost.
//!
//! Short turns pair well, and many fit in a minute. But one may never meet a flush that comes every ten thousand
//! calls, or may time little besides a cold start. So each benchmark also gets a long, ordinary run on each side, and
//! its turns are lengthened until they agree with that.

use super::breaches::Comparison;
use super::catalogue::Pair;
use super::observation::observe;
use super::turns::{Batch, History, Played};
use crate::judge::stats::median;
use crate::project::drivers::{Failure, Id, Kind, Pace, Turn};
use crate::project::working_copy::WorkingCopy;
use crate::project::{NEW, OLD};
use crate::record::{Breach, CaseRecord, Fact};
use anyhow::Result;
use std::time::{Duration, Instant};

/// The lengths of a short turn, in the order in which they are tried.
const LENGTHS: [Duration; 3] = [Duration::from_millis(2), Duration::from_millis(12), Duration::from_millis(70)];
/// How many short turns of each side are set against the long run.
const TRIAL_ROUNDS: usize = 3;
/// They agree with it if each side's time is within this share of it,
const AGREEMENT: f64 = 0.1;
/// and the ratio of the two sides within this, which is the loss that one benchmark is allowed by default.
const RATIO_AGREEMENT: f64 = 0.05;
/// A long run may itself have been disturbed, which only adds time. Up to this many are made before it is believed.
const MOST_LONG_RUNS: usize = 3;
/// A long run whose figure rests on less than this share of its length was cut short by a slow first call. It is
/// repeated, this many times as long.
const LEAST_COVERED: f64 = 0.02;
const LENGTHENING: u32 = 4;
/// No real work takes less: it is about two cycles.
const NO_WORK_NS: f64 = 0.4;
/// An empty loop that keeps its counter takes up to this, so a time under it that has fallen so many times over is
/// no work either.
const EMPTY_LOOP: (f64, f64) = (1.5, 50.0);
/// Work that the compiler has moved out of the loop is done once, and divided by the iterations. That leaves a time of
/// any size, but one that has fallen more times over than this.
const DONE_ONCE: f64 = 1e4;
/// Counters are printed to a few digits, and may depend on random input, so they may differ by this share.
const SAME_WORK: f64 = 0.02;

/// One benchmark, ready for its workers.
pub(super) struct Calibrated {
    pub(super) history: History,
    pub(super) pace: Pace,
    /// The seconds that one turn takes, with its share of starting the process.
    pub(super) turn_seconds: f64,
    /// What every worker's record of it starts from.
    pub(super) facts: CaseRecord,
    /// The side that failed, and how.
    pub(super) failure: Option<(usize, Failure)>,
    /// By side: the last turn, and the least time of a long run.
    last: [Turn; 2],
    long_ns: [f64; 2],
    /// Whether old's own runs report different amounts of work, as when a count is not scaled by the iterations.
    is_amount_unsteady: bool,
}

/// Whether two turns report amounts of work that differ by more than their rounding.
fn amounts_differ(first: &Turn, second: &Turn) -> bool {
    let allowed = SAME_WORK + first.work_error + second.work_error;
    let amounts = first.work.as_ref().zip(second.work.as_ref());
    amounts.is_some_and(|(first, second)| first.1 != second.1 || (first.0 / second.0).ln().abs() > allowed)
}

impl Calibrated {
    fn new(id: &Id) -> Self {
        Self {
            history: History { id: id.clone(), ..History::default() },
            pace: Pace::Short(LENGTHS[0]),
            turn_seconds: 0.0,
            facts: CaseRecord::default(),
            failure: None,
            last: Default::default(),
            long_ns: [f64::INFINITY; 2],
            is_amount_unsteady: false,
        }
    }

    /// Keeps each side's median turn.
    fn take(&mut self, sides: &[usize], played: Played) {
        match played {
            Ok(turns) => {
                for (&side, turns) in sides.iter().zip(turns) {
                    let time = median(turns.iter().map(|turn| turn.time.max(f64::MIN_POSITIVE.sqrt())).collect());
                    self.history.expected_ns[side] = Some(time);
                    let rounding = turns.iter().map(|turn| turn.rounding).fold(f64::INFINITY, f64::min);
                    self.is_amount_unsteady |=
                        side == OLD && turns.iter().any(|turn| amounts_differ(turn, &self.last[OLD]));
                    self.last[side] = Turn { time, rounding, ..turns[0].clone() };
                }
            }
            Err(failure) => _ = self.failure.get_or_insert(failure),
        }
    }

    fn slower_ns(&self) -> f64 {
        self.last[OLD].time.max(self.last[NEW].time)
    }

    fn agrees(&self, short_ns: [f64; 2]) -> bool {
        let [old, new] = [OLD, NEW].map(|side| (short_ns[side] / self.long_ns[side]).ln());
        old.abs().max(new.abs()) <= AGREEMENT.ln_1p() && (old - new).abs() <= RATIO_AGREEMENT.ln_1p()
    }

    fn does_no_work(&self) -> bool {
        let [old, new] = &self.last;
        let (faster, slower) = (old.time.min(new.time), old.time.max(new.time));
        let is_empty_loop = faster < NO_WORK_NS || faster < EMPTY_LOOP.0 && slower > EMPTY_LOOP.1 * faster;
        new.per.is_none() && is_empty_loop || slower > DONE_ONCE * faster
    }

    /// Whether rounding alone could hide a loss of this share, where the figures show no gain beyond it.
    fn is_rounded_past(&self, loss: f64) -> bool {
        let [old, new] = &self.last;
        let hidden = (1.0 + new.rounding) / (1.0 - old.rounding);
        hidden > 1.0 + loss && new.time * hidden > old.time * (1.0 + loss)
    }

    /// What the two sides' turns say against their doing the same work.
    fn breaches(&self) -> impl Iterator<Item = Breach> + use<> {
        let [old, new] = &self.last;
        let amount = |turn: &Turn| turn.work.iter().map(|(amount, thing)| format!("{amount:.0} {thing}s")).collect();
        let amounts = (amounts_differ(old, new) && !self.is_amount_unsteady).then(|| [old, new].map(amount));
        let units =
            (old.per != new.per).then(|| [old, new].map(|turn| format!("one {}", turn.thing().unwrap_or("operation"))));
        // Read as a decimal point, a dot between thousands makes the larger figure the smaller.
        let may_have_thousands = |whole: &Turn, dotted: &Turn| {
            [whole.decimals, dotted.decimals] == [Some(0), Some(3)] && (dotted.time < whole.time) == whole.per.is_none()
        };
        let breaches = [
            (self.does_no_work() && units.is_none()).then_some(Breach::NoWork),
            amounts.or(units).map(|[old, new]| Breach::OtherWork { old, new }),
            (old.setting != new.setting).then_some(Breach::OtherLine),
            (may_have_thousands(old, new) || may_have_thousands(new, old)).then_some(Breach::AmbiguousFigure),
            (new.left_children && !old.left_children).then_some(Breach::LeavesWork),
        ];
        breaches.into_iter().flatten()
    }
}

/// Calibrates benchmarks of one program.
pub(super) struct Calibration<'c> {
    pub(super) copies: [&'c WorkingCopy<'c>; 2],
    pub(super) pair: &'c Pair<'c>,
    pub(super) kind: Kind,
    /// Of a long run.
    pub(super) length: Duration,
    /// The loss in one benchmark that a pass rules out.
    pub(super) ruled_out: f64,
    pub(super) accepts_answer: bool,
}

impl Calibration<'_> {
    /// Gives each of these that has not failed some rounds at this pace.
    fn play(&self, benchmarks: &mut [&mut Calibrated], sides: &[usize], pace: Pace, rounds: usize) -> Result<()> {
        let root = &self.copies[OLD].cache.repository.root;
        let mut sound: Vec<&mut Calibrated> = benchmarks
            .iter_mut()
            .map(|benchmark| &mut **benchmark)
            .filter(|benchmark| benchmark.failure.is_none())
            .collect();
        let started = Instant::now();
        let mut results = Vec::new();
        let batch =
            Batch { pair: self.pair, root, sides, pace, rounds, rotation: 0, accepts_answer: self.accepts_answer };
        batch.play(
            &mut sound.iter_mut().map(|benchmark| &mut benchmark.history).collect::<Vec<_>>(),
            &mut |_, _, played| {
                results.push(played);
                Ok(())
            },
        )?;
        let turn_seconds = started.elapsed().as_secs_f64() / (sound.len() * sides.len() * rounds) as f64;
        for (benchmark, played) in sound.into_iter().zip(results) {
            benchmark.take(sides, played);
            benchmark.turn_seconds = turn_seconds;
        }
        Ok(())
    }

    fn run_long(&self, benchmarks: &mut [&mut Calibrated], length: Duration) -> Result<()> {
        self.play(benchmarks, &[OLD, NEW], Pace::Ordinary(length), 1)?;
        for benchmark in benchmarks {
            benchmark.long_ns = [OLD, NEW].map(|side| benchmark.long_ns[side].min(benchmark.last[side].time));
        }
        Ok(())
    }

    /// Gives each a long run, and returns those that a shorter turn may do for.
    fn ordinary_runs<'b>(&self, mut open: Vec<&'b mut Calibrated>) -> Result<Vec<&'b mut Calibrated>> {
        // A few iterations of these fill a long run, so each of their turns is one.
        let is_slow = |benchmark: &Calibrated| benchmark.slower_ns() > LENGTHS[LENGTHS.len() - 1].as_nanos() as f64;
        open.iter_mut().for_each(|benchmark| benchmark.pace = Pace::Ordinary(self.length));
        open.retain(|benchmark| !is_slow(benchmark));
        self.run_long(&mut open, self.length)?;
        for length in [LENGTHENING, LENGTHENING * LENGTHENING].map(|factor| factor * self.length) {
            let is_cut_short = |benchmark: &&mut &mut Calibrated| {
                benchmark.last.iter().any(|turn| turn.covered < LEAST_COVERED * self.length.as_nanos() as f64)
                    && !benchmark.does_no_work()
            };
            let mut cut_short: Vec<&mut Calibrated> =
                open.iter_mut().filter(is_cut_short).map(|benchmark| &mut **benchmark).collect();
            cut_short.iter_mut().for_each(|benchmark| {
                (benchmark.pace, benchmark.long_ns) = (Pace::Ordinary(length), [f64::INFINITY; 2])
            });
            self.run_long(&mut cut_short, length)?;
        }
        for benchmark in open.iter_mut().filter(|benchmark| benchmark.failure.is_none()) {
            benchmark.facts.breaches.extend(benchmark.breaches());
        }
        Ok(open)
    }

    fn find_paces(&self, benchmarks: Vec<&mut Calibrated>) -> Result<()> {
        let mut open = self.ordinary_runs(benchmarks)?;
        let mut long_runs = 1;
        for length in LENGTHS {
            let long_seconds: Vec<f64> = open.iter().map(|benchmark| benchmark.turn_seconds).collect();
            self.play(&mut open, &[OLD, NEW], Pace::Short(length), TRIAL_ROUNDS)?;
            let mut trials: Vec<_> = open
                .into_iter()
                .zip(long_seconds)
                .map(|(benchmark, long)| {
                    ([OLD, NEW].map(|side| benchmark.last[side].time), benchmark.turn_seconds, long, benchmark)
                })
                .collect();
            loop {
                trials.retain_mut(|(short_ns, seconds, _, benchmark)| {
                    let is_settled = benchmark.failure.is_some()
                        || benchmark.agrees(*short_ns)
                        || benchmark.facts.breaches.contains(&Breach::NoWork);
                    benchmark.facts.ordinary_ns =
                        benchmark.long_ns[OLD].is_finite().then(|| benchmark.long_ns.map(crate::measure::rounded));
                    if is_settled {
                        (benchmark.pace, benchmark.turn_seconds) = (Pace::Short(length), *seconds);
                    }
                    !is_settled
                });
                if trials.is_empty() || long_runs == MOST_LONG_RUNS {
                    break;
                }
                long_runs += 1;
                for (.., benchmark) in &mut trials {
                    let length = benchmark.pace.length();
                    self.run_long(&mut [benchmark], length)?;
                }
            }
            open = trials
                .into_iter()
                .map(|(_, _, long, benchmark)| {
                    benchmark.turn_seconds = long;
                    benchmark
                })
                .collect();
        }
        Ok(())
    }

    pub(super) fn run(&self, ids: &[&Id]) -> Result<Vec<Calibrated>> {
        let mut all: Vec<Calibrated> = Vec::new();
        let first_pace = if self.kind == Kind::Paced { Pace::Short(LENGTHS[0]) } else { Pace::Ordinary(LENGTHS[0]) };
        let mut work = |side: usize| {
            if side == OLD {
                all = ids.iter().map(|id| Calibrated::new(id)).collect();
            }
            // A command's answer is checked only once the files that it writes outside its folder are known.
            all.iter_mut().for_each(|benchmark| benchmark.history.answer = None);
            self.play(&mut all.iter_mut().collect::<Vec<_>>(), &[side], first_pace, 1)?;
            Ok(((), all.iter().all(|benchmark| benchmark.failure.is_none())))
        };
        let (_, seen) = observe(self.copies, &self.pair.named, &mut work)?;
        let comparison = Comparison { copies: self.copies, seen: &seen, earlier: &self.pair.seen };
        let is_same_code = comparison.is_same_code();
        let mut breaches = self.pair.breaches.clone();
        breaches.extend(self.pair.breaches_if_same.iter().filter(|_| is_same_code).cloned());
        breaches.extend(comparison.breaches(matches!(self.kind, Kind::Paced | Kind::Unpaced)));
        let needs_a_trace = |fact: &Fact| matches!(fact, Fact::Code | Fact::Work | Fact::Fresh);
        let observed = Fact::EVERY.into_iter().filter(|fact| seen[OLD].is_watched || !needs_a_trace(fact)).collect();
        let facts = CaseRecord { is_same_code, observed, breaches, ..CaseRecord::default() };
        all.iter_mut().for_each(|benchmark| benchmark.facts = facts.clone());
        let mut sound: Vec<&mut Calibrated> = all.iter_mut().filter(|benchmark| benchmark.failure.is_none()).collect();
        match self.kind {
            Kind::Paced if is_same_code => {}
            Kind::Paced => self.find_paces(sound)?,
            Kind::Unpaced | Kind::Printing | Kind::Whole => {
                sound.iter_mut().for_each(|benchmark| benchmark.pace = Pace::Ordinary(self.length));
                if self.kind == Kind::Whole {
                    self.play(&mut sound, &[OLD], first_pace, 1)?;
                }
                // One figure may be short only because it ends in zeros.
                sound.retain(|benchmark| benchmark.is_rounded_past(self.ruled_out));
                self.play(&mut sound, &[OLD, NEW], first_pace, TRIAL_ROUNDS)?;
            }
        }
        for benchmark in all
            .iter_mut()
            .filter(|benchmark| benchmark.failure.is_none() && benchmark.facts.ordinary_ns.is_none() && !is_same_code)
        {
            benchmark.facts.breaches.extend(
                benchmark.breaches().chain(benchmark.is_rounded_past(self.ruled_out).then_some(Breach::Rounded)),
            );
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_was_moved_out_of_the_loop_is_no_gain() {
        let does_no_work = |times: [f64; 2]| {
            let last = times.map(|time| Turn { time, ..Turn::default() });
            Calibrated { last, ..Calibrated::new(&Id::default()) }.does_no_work()
        };
        assert_eq!(
            [[1.2e6, 52.0], [900.0, 0.9], [1.2e6, 900.0], [3.0, 1.0]].map(does_no_work),
            [true, true, false, false]
        );
    }
}
