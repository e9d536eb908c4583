//! Samples one of a project's benchmarks on both sides until it is clear which function moved most.

use crate::explain::profile::{Function, Images, Profile};
use crate::explain::{Probe, counter, explain, is_first_open};
use crate::judge::TIME;
use crate::process::samples::{Counter, Samples};
use crate::project::benchmarks::Diff;
use crate::project::drivers::Pace;
use crate::record::explanation::Explanation;
use crate::record::{BASELINE, CONTROL, Record};
use crate::text::count;
use anyhow::{Context, Result, ensure};
use std::time::{Duration, Instant};

/// One sampled turn lasts this long, or for this many iterations if that is longer, within the limit.
const TURN: Duration = Duration::from_millis(500);
const ITERATIONS: f64 = 50.0;
const LONGEST_TURN: Duration = Duration::from_secs(3);
/// A turn this short holds little but what a process does besides its benchmark.
const EMPTY_TURN: Duration = Duration::from_millis(1);
/// Each side is sampled for at least the first of these, and both together stop after the second.
const LEAST_SAMPLED_NS: f64 = 0.9e9;
const MOST_TIME: Duration = Duration::from_secs(12);
/// With fewer calls, those at the ends of the counting matter too much.
const FEWEST_CALLS: f64 = 10.0;

struct Subject<'s> {
    diff: &'s Diff<'s>,
    name: &'s str,
    iteration_ns: [f64; 2],
    images: &'s Images,
}

/// One side's sampled turns, and as many empty ones.
#[derive(Default)]
struct Turns {
    full: Samples,
    empty: Samples,
}

impl Subject<'_> {
    fn take_turn(&self, side: usize, turns: &mut Turns, counter: Option<Counter>) -> Result<()> {
        let iteration_ns = self.iteration_ns[side];
        let length = Duration::from_secs_f64(ITERATIONS * iteration_ns / 1e9).clamp(TURN, LONGEST_TURN);
        let full = self.diff.sample(self.name, side, iteration_ns, Pace::Ordinary(length), counter.clone())?;
        if self.diff.can_be_paced(self.name) {
            let empty = self.diff.sample(self.name, side, iteration_ns, Pace::Short(EMPTY_TURN), counter)?;
            // Where the framework decides the length, the two turns are alike, and neither is overhead.
            if full.total() - empty.total() > 0.3 * length.as_nanos() as f64 {
                turns.empty.add(empty);
            }
        }
        turns.full.add(full);
        Ok(())
    }

    fn profile(&self, side: usize, turns: &Turns) -> Result<Profile> {
        let by_function = |samples| Profile::new(samples, self.images, &|path| self.diff.kept_file(side, path));
        Ok(by_function(&turns.full)?.without(&by_function(&turns.empty)?))
    }
}

impl Probe for Subject<'_> {
    fn mentions(&self, side: usize, name: &str) -> usize {
        let is_of_a_name = |sign: char| sign.is_alphanumeric() || sign == '_';
        let texts = self.diff.changed_files(side).into_iter().filter_map(|file| std::fs::read_to_string(file).ok());
        texts.map(|text| text.split(|sign| !is_of_a_name(sign)).filter(|word| *word == name).count()).sum()
    }

    fn time_per_call(&self, side: usize, function: &Function) -> Result<Option<f64>> {
        let Some(counter) = counter::for_calls_of(function) else { return Ok(None) };
        let mut turns = Turns::default();
        let started = Instant::now();
        while started.elapsed() < TURN {
            // A program may not bear the change, which then only goes without a count.
            if self.take_turn(side, &mut turns, Some(counter.clone())).is_err() {
                return Ok(None);
            }
        }
        let calls = turns.full.calls as f64 - turns.empty.calls as f64;
        let time = self.profile(side, &turns)?.time_of(&function.name);
        Ok((calls >= FEWEST_CALLS && time > 0.0).then_some(time / calls))
    }
}

/// Explains one benchmark of a record that `diff`'s two sides have given.
pub(crate) fn explain_benchmark(diff: &Diff<'_>, record: &Record, name: &str, images: &Images) -> Result<Explanation> {
    let times = |name: &str| {
        let case = record.cases.iter().find(|case| case.benchmark() == name)?;
        Some([case.estimate(BASELINE, TIME)?.value, case.estimate(CONTROL + 1, TIME)?.value])
    };
    let subject = Subject { diff, name, iteration_ns: times(name).context("it was not timed")?, images };
    let together = diff.sampled_with(name);
    let totals = [0, 1].map(|side| together.iter().filter_map(|name| Some(times(name)?[side])).sum::<f64>());
    let mut turns: [Turns; 2] = Default::default();
    let started = Instant::now();
    let profiles = loop {
        (0..2).try_for_each(|side| subject.take_turn(side, &mut turns[side], None))?;
        let is_late = started.elapsed() > MOST_TIME;
        if is_late || turns.iter().all(|turn| turn.full.total() - turn.empty.total() > LEAST_SAMPLED_NS) {
            let profiles = [subject.profile(0, &turns[0])?, subject.profile(1, &turns[1])?];
            ensure!(profiles.iter().all(|profile| profile.total > 0.0), "it ends before a sample can be taken");
            let [old, new] = profiles;
            let profiles = [old.scaled_to(totals[0]), new.scaled_to(totals[1])];
            if is_late || !is_first_open(&profiles) {
                break profiles;
            }
        }
    };
    let mut explanation = explain(&profiles, &subject)?;
    explanation.remarks.extend((together.len() > 1).then(|| {
        format!(
            "Its command runs {}, so these times are of them all. A command that runs only this one gives a sharper answer.",
            count(together.len(), "benchmark")
        )
    }));
    Ok(explanation)
}
