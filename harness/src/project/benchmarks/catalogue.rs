//! Which benchmarks the two sides have.

use super::observation::{Observation, observe};
use crate::project::drivers::{Attempt, Driver, Failure, Id, Listing, driver_of};
use crate::project::working_copy::WorkingCopy;
use crate::project::{NEW, OLD, Program, UNKNOWN_FRAMEWORK, Way};
use crate::record::Breach;
use anyhow::{Result, bail};
use indexmap::IndexMap;
use std::collections::HashMap;
use std::path::PathBuf;

/// A program is given this many tries at what old must be able to do.
pub(super) const TRIES: usize = 5;

/// One program, as each side has it.
pub(super) struct Pair<'a> {
    pub(super) name: &'a str,
    /// As it was typed.
    pub(super) line: &'a str,
    pub(super) drivers: [Option<Box<dyn Driver + 'a>>; 2],
    /// The files that its command line names.
    pub(super) named: Vec<PathBuf>,
    pub(super) seen: [Observation; 2],
    /// What holds for each of its benchmarks, whatever their runs show.
    pub(super) breaches: Vec<Breach>,
    /// The same, if both sides turn out to run the same bytes.
    pub(super) breaches_if_same: Vec<Breach>,
}

pub(super) struct Benchmark {
    /// Its program's place among the pairs.
    pub(super) pair: usize,
    pub(super) id: Id,
    /// Whether old has it, and whether new has.
    pub(super) is_on: [bool; 2],
    /// Why new could not even list its benchmarks, where old could.
    pub(super) failure: Option<Failure>,
    /// Why it cannot be timed, if it cannot.
    pub(super) obstacle: Option<String>,
    /// Whether it stands for benchmarks whose names are not known, so that no filter can leave it out.
    pub(super) is_nameless: bool,
}

fn named_files(program: &Program) -> Vec<PathBuf> {
    let words = program.launch.arguments.iter().filter_map(|line| shlex::split(line.to_str()?)).flatten();
    words
        .filter_map(|word| {
            word.rsplit(['=', '<']).next().filter(|name| !name.is_empty() && !name.contains("..")).map(PathBuf::from)
        })
        .collect()
}

type Listed<'a> = Option<(Box<dyn Driver + 'a>, Attempt<Listing>)>;

fn list<'a>(copy: &'a WorkingCopy<'a>, program: &'a Program, tries: usize) -> Result<Listed<'a>> {
    let Some(driver) = driver_of(copy, program)? else { return Ok(None) };
    let mut ids = driver.list()?;
    for _ in 1..tries {
        if ids.as_ref().is_err_and(Failure::may_pass) {
            ids = driver.list()?;
        }
    }
    Ok(Some((driver, ids)))
}

/// Lists one program on both sides, watched.
fn open_pair<'a>(
    copies: [&'a WorkingCopy<'a>; 2],
    programs: [Option<&'a Program>; 2],
    place: usize,
    [mut breaches, breaches_if_same]: [Vec<Breach>; 2],
) -> Result<(Pair<'a>, Vec<Benchmark>)> {
    let any = programs[NEW].or(programs[OLD]).expect("one side has it");
    let named = named_files(any);
    let (mut listed, mut seen) = (None, Default::default());
    // Only a failure that is not for lack of data is tried again.
    for tries in [1, TRIES] {
        let mut work = |side: usize| {
            let listing = programs[side]
                .map(|program| list(copies[side], program, if side == OLD { tries } else { 1 }))
                .transpose()?
                .flatten();
            let went_well = listing.as_ref().is_none_or(|(_, ids)| ids.is_ok());
            Ok((listing, went_well))
        };
        let (listing, observed) = observe(copies, &named, &mut work)?;
        let may_pass = listing[OLD].as_ref().is_some_and(|(_, ids)| ids.as_ref().is_err_and(Failure::may_pass));
        (listed, seen) = (Some(listing), observed);
        if !may_pass {
            break;
        }
    }
    let [(old_driver, old_ids), (new_driver, new_ids)] = listed.expect("it ran once").map(Option::unzip);
    let [old, new] = [old_ids, new_ids].map(|listing| listing.unwrap_or(Ok(Listing::default())));
    let (old, new) = match (old, new) {
        (Err(old), new) => {
            let sides = if new.is_err() { "on both sides" } else { "at the old revision" };
            bail!("{} fails {sides}: {}{}", any.name, old.cause, old.told())
        }
        (Ok(old), Err(new)) if old.ids.is_empty() => {
            bail!("{} fails at the new revision: {}{}", any.name, new.cause, new.told())
        }
        (Ok(old), new) => (old, new),
    };
    let drivers = [old_driver, new_driver];
    let obstacle = |side: usize| match &programs[side]?.way {
        Way::None(reason) => Some(reason.clone()),
        _ => drivers[side].is_none().then(|| UNKNOWN_FRAMEWORK.into()),
    };
    let obstacle = obstacle(NEW).or(obstacle(OLD));
    let failure = new.as_ref().err().cloned();
    let new = new.unwrap_or_default();
    breaches
        .extend(new.failing.difference(&old.failing).take(1).map(|name| Breach::FailingTest { name: name.clone() }));
    let benchmark = |id: Id, is_on: [bool; 2]| Benchmark {
        pair: place,
        id,
        is_on,
        failure: failure.clone(),
        obstacle: None,
        is_nameless: false,
    };
    let mut found: IndexMap<Id, Benchmark> =
        old.ids.into_iter().map(|id| (id.clone(), benchmark(id, [true, failure.is_some()]))).collect();
    for id in new.ids {
        found.entry(id.clone()).or_insert(benchmark(id, [false; 2])).is_on[NEW] = true;
    }
    let mut untimed = [old.untimed, new.untimed].concat();
    untimed.extend((found.is_empty() && obstacle.is_none()).then_some((None, "it lists no benchmark")));
    for (name, reason) in untimed {
        let is_nameless = name.is_none();
        let id = Id { name: name.unwrap_or(format!("the rest of {}", any.name)), repeat: 0 };
        found.insert(id.clone(), Benchmark { obstacle: Some(reason.into()), is_nameless, ..benchmark(id, [true; 2]) });
    }
    if obstacle.is_some() {
        // Nobody knows what it holds, so it stands for its benchmarks.
        let id = Id { name: any.name.clone(), repeat: 0 };
        let whole = benchmark(id.clone(), programs.map(|program| program.is_some()));
        found = [(id, Benchmark { obstacle, ..whole })].into();
    }
    let pair = Pair { name: &any.name, line: &any.line, drivers, named, seen, breaches, breaches_if_same };
    Ok((pair, found.into_values().collect()))
}

/// Every program and every benchmark of either side. A name that two programs have gets its program's in front.
/// `doubts` are those of [`crate::project::Project::doubts_of_the_change`].
pub(super) fn find<'a>(
    copies: [&'a WorkingCopy<'a>; 2],
    doubts: &[Vec<Breach>; 2],
) -> Result<(Vec<Pair<'a>>, IndexMap<String, Benchmark>)> {
    let mut programs: IndexMap<(&str, usize), [Option<&Program>; 2]> = IndexMap::new();
    for (side, copy) in copies.iter().enumerate() {
        // Two commands may start the same program.
        let mut repeats: HashMap<&str, usize> = HashMap::new();
        for program in &copy.side.programs {
            let repeat = *repeats.entry(&program.name).and_modify(|seen| *seen += 1).or_default();
            programs.entry((&program.name, repeat)).or_default()[side] = Some(program);
        }
    }
    let opened =
        programs.into_values().enumerate().map(|(place, programs)| open_pair(copies, programs, place, doubts.clone()));
    let (pairs, benchmarks): (Vec<Pair<'a>>, Vec<Vec<Benchmark>>) = opened.collect::<Result<_>>()?;
    let mut uses: HashMap<Id, usize> = HashMap::new();
    benchmarks.iter().flatten().for_each(|benchmark| *uses.entry(benchmark.id.clone()).or_default() += 1);
    let mut named = IndexMap::new();
    for benchmark in benchmarks.into_iter().flatten() {
        let program = pairs[benchmark.pair].name;
        let name = if uses[&benchmark.id] > 1 && program != benchmark.id.name {
            format!("{program}: {}", benchmark.id)
        } else {
            benchmark.id.to_string()
        };
        let free =
            (0..).map(|repeat| Id { name: name.clone(), repeat }.to_string()).find(|name| !named.contains_key(name));
        named.insert(free.expect("some number is free"), benchmark);
    }
    Ok((pairs, named))
}
