//! From two sides' samples to where the time went, what changed there, and what kind of change that is.

pub(crate) mod callgrind;
mod cause;
mod code;
pub(crate) mod counter;
mod image;
pub(crate) mod profile;

use crate::record::explanation::{Explanation, FunctionTime, HotLoop, Line};
use anyhow::Result;
use indexmap::IndexSet;
use profile::{Function, Profile};

/// The most functions that are kept. The others have moved less than any of them.
const MOST_FUNCTIONS: usize = 25;
/// A function that has under this share of its time on the other side is taken not to run there.
const ABSENT: f64 = 0.05;

/// What can be found out about the two sides besides their samples.
pub(crate) trait Probe {
    /// The nanoseconds that one call of a function takes on a side, if its calls can be counted.
    fn time_per_call(&self, _side: usize, _function: &Function) -> Result<Option<f64>> {
        Ok(None)
    }
    /// How often a name stands in those of a side's source files that the other side has otherwise.
    fn mentions(&self, _side: usize, _name: &str) -> usize {
        0
    }
}

/// For two kernels, of which there is nothing more to ask.
impl Probe for () {}

/// Every function of either side, the one that moved most first. Their code is not compared yet.
fn movers(profiles: &[Profile; 2]) -> Vec<FunctionTime> {
    let names: IndexSet<&String> = profiles.iter().flat_map(|profile| profile.functions.keys()).collect();
    let time = |name: &String| FunctionTime {
        name: name.clone(),
        ns: profiles.each_ref().map(|profile| profile.time_of(name)),
        error_ns: 2.0 * profiles.iter().map(|profile| profile.variance_of(name)).sum::<f64>().sqrt(),
        same_code: false,
    };
    let mut times: Vec<FunctionTime> = names.into_iter().map(time).collect();
    times.sort_by(|a, b| b.change().abs().total_cmp(&a.change().abs()).then(a.name.cmp(&b.name)));
    times
}

/// Among many functions, chance alone moves some by as much as a small real change. Of those that the samples cannot
/// tell from the first, one whose code has changed is the likeliest to have moved most.
fn break_tie_by_code(times: &mut [FunctionTime], profiles: &[Profile; 2]) {
    let has_other_code = |time: &FunctionTime| {
        let [old, new] = profiles.each_ref().map(|profile| profile.functions.get(&time.name));
        old.zip(new).is_some_and(|(old, new)| old.code().is_some() && !old.has_code_of(new))
    };
    let is_tied =
        |time: &&FunctionTime| times[0].change().abs() - time.change().abs() < times[0].error_ns.hypot(time.error_ns);
    if let Some(place) = times.iter().take_while(is_tied).take(MOST_FUNCTIONS).position(has_other_code) {
        times[..=place].rotate_right(1);
    }
}

/// Whether more samples could put another function first.
pub(crate) fn is_first_open(profiles: &[Profile; 2]) -> bool {
    let times = movers(profiles);
    let lead = |other: &FunctionTime| times[0].change().abs() - other.change().abs();
    times.iter().skip(1).any(|other| lead(other) < times[0].error_ns.hypot(other.error_ns))
}

/// The two hot loops as one list, in which the instructions that they share stand once.
fn hot_loop(profiles: &[Profile; 2], functions: [&Function; 2]) -> Option<HotLoop> {
    let codes = [functions[0].code()?, functions[1].code()?];
    let loops = [0, 1].map(|side| codes[side].hot_loop(&functions[side].hits));
    let texts = loops.map(|found| found.iter().map(|instruction| &instruction.text).collect::<Vec<_>>());
    let mut left = loops.map(<[_]>::iter);
    let mut share = |side: usize| {
        let time = functions[side].hits.get(&left[side].next()?.address).unwrap_or(&0.0);
        Some((time / profiles[side].total * 1e3).round() / 1e3)
    };
    let line = |step: diff::Result<&&String>| match step {
        diff::Result::Left(text) => Line { text: text.to_string(), shares: [share(0), None] },
        diff::Result::Right(text) => Line { text: text.to_string(), shares: [None, share(1)] },
        diff::Result::Both(text, _) => Line { text: text.to_string(), shares: [share(0), share(1)] },
    };
    Some(HotLoop {
        functions: functions.map(|function| function.name.clone()),
        vector_bits: loops.map(code::vector_bits),
        items: functions[0]
            .items_per_iteration(loops[0])
            .zip(functions[1].items_per_iteration(loops[1]))
            .map(<[f64; 2]>::from),
        lines: diff::slice(&texts[0], &texts[1]).into_iter().map(line).collect(),
        sources: [0, 1].map(|side| functions[side].source_lines(profiles[side].total)),
    })
}

/// Explains the difference between old and new.
pub(crate) fn explain(profiles: &[Profile; 2], probe: &dyn Probe) -> Result<Explanation> {
    let mut functions = movers(profiles);
    break_tie_by_code(&mut functions, profiles);
    let is_slower = profiles[1].total >= profiles[0].total;
    let [fast, slow] = if is_slower { [0, 1] } else { [1, 0] };
    let growth = |time: &FunctionTime| time.ns[slow] - time.ns[fast];
    let find = |side: usize, time: &FunctionTime| profiles[side].functions.get(&time.name);
    // The function that grew most, and what does its work on the faster side.
    let grown = functions.iter().find(|time| growth(time) > 0.0);
    let shrunk = functions.iter().find(|time| growth(time) < 0.0);
    let counterpart = grown.filter(|time| time.ns[fast] > ABSENT * time.ns[slow]).or(shrunk);
    let pair = counterpart.and_then(|time| find(fast, time)).zip(grown.and_then(|time| find(slow, time)));
    let inquiry = cause::Inquiry { profiles, fast, slow, functions: &functions, probe };
    let cause = inquiry.cause(pair.map(|(before, _)| before))?;
    let hot_loop =
        pair.and_then(|(fast, slow)| hot_loop(profiles, if is_slower { [fast, slow] } else { [slow, fast] }));
    functions.truncate(MOST_FUNCTIONS);
    for time in &mut functions {
        let [old, new] = profiles.each_ref().map(|profile| profile.functions.get(&time.name));
        time.same_code = old.zip(new).is_some_and(|(old, new)| old.has_code_of(new));
        time.ns = time.ns.map(|ns| if ns > 0.0 { crate::measure::rounded(ns) } else { 0.0 });
    }
    let mut remarks: IndexSet<String> = profiles.iter().filter_map(Profile::lack_of_symbols).collect();
    if remarks.is_empty() && hot_loop.as_ref().is_some_and(|found| found.sources.iter().all(Vec::is_empty)) {
        remarks.insert(
            "For source lines and inlined functions, build with -g, or with CARGO_PROFILE_BENCH_DEBUG=1.".into(),
        );
    }
    Ok(Explanation { functions, is_slower, cause, hot_loop, remarks: remarks.into_iter().collect(), item: None })
}
