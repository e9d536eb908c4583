//! Which benchmarks the two sides have.

use super::observation::{Observation, observe};
use crate::measure::drivers::{Attempt, Driver, Failure, Id, driver_of};
use crate::measure::site::Site;
use crate::plan::project::{NEW, OLD, Program, UNKNOWN_FRAMEWORK, Way};
use anyhow::{Result, bail};
use indexmap::IndexMap;
use std::collections::HashMap;
use std::path::PathBuf;

/// A program is given this many tries at what old must be able to do.
pub(super) const TRIES: usize = 5;

/// One program, as each side has it.
pub(super) struct Pair<'a> {
    pub(super) name: &'a str,
    pub(super) drivers: [Option<Box<dyn Driver + 'a>>; 2],
    /// Why it cannot be timed, if it cannot.
    pub(super) obstacle: Option<String>,
    /// The files that its command line names.
    pub(super) named: Vec<PathBuf>,
    pub(super) seen: [Observation; 2],
}

pub(super) struct Benchmark {
    /// Its program's place among the pairs.
    pub(super) pair: usize,
    pub(super) id: Id,
    /// Whether old has it, and whether new has.
    pub(super) is_on: [bool; 2],
    /// Why new could not even list its benchmarks, where old could.
    pub(super) failure: Option<Failure>,
}

fn named_files(program: &Program) -> Vec<PathBuf> {
    let words = program.launch.arguments.iter().filter_map(|line| shlex::split(line.to_str()?)).flatten();
    words
        .filter_map(|word| {
            word.rsplit(['=', '<']).next().filter(|name| !name.is_empty() && !name.contains("..")).map(PathBuf::from)
        })
        .collect()
}

type Listed<'a> = Option<(Box<dyn Driver + 'a>, Attempt<Vec<Id>>)>;

fn list<'a>(site: &'a Site<'a>, program: &'a Program, tries: usize) -> Result<Listed<'a>> {
    let Some(driver) = driver_of(site, program)? else { return Ok(None) };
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
    sites: [&'a Site<'a>; 2],
    programs: [Option<&'a Program>; 2],
    place: usize,
) -> Result<(Pair<'a>, Vec<Benchmark>)> {
    let any = programs[NEW].or(programs[OLD]).expect("one side has it");
    let named = named_files(any);
    let (mut listed, mut seen) = (None, Default::default());
    // Only a failure that is not for lack of data is tried again.
    for tries in [1, TRIES] {
        let mut work = |side: usize| {
            let own = programs[side]
                .map(|program| list(sites[side], program, if side == OLD { tries } else { 1 }))
                .transpose()?
                .flatten();
            let went_well = own.as_ref().is_none_or(|(_, ids)| ids.is_ok());
            Ok((own, went_well))
        };
        let (own, observed) = observe(sites, &named, &mut work)?;
        let may_pass = own[OLD].as_ref().is_some_and(|(_, ids)| ids.as_ref().is_err_and(Failure::may_pass));
        (listed, seen) = (Some(own), observed);
        if !may_pass {
            break;
        }
    }
    let [(old_driver, old_ids), (new_driver, new_ids)] = listed.expect("it ran once").map(Option::unzip);
    let (old_ids, new_ids) = match (old_ids.unwrap_or(Ok(Vec::new())), new_ids.unwrap_or(Ok(Vec::new()))) {
        (Err(old), new) => {
            let sides = if new.is_err() { "on both sides" } else { "at the old revision" };
            bail!("{} fails {sides}: {}{}", any.name, old.cause, old.told())
        }
        (Ok(old), Err(new)) if old.is_empty() => {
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
    let failure = new_ids.as_ref().err().cloned();
    let mut found: IndexMap<Id, [bool; 2]> = old_ids.into_iter().map(|id| (id, [true, failure.is_some()])).collect();
    new_ids.into_iter().flatten().for_each(|id| found.entry(id).or_default()[NEW] = true);
    if obstacle.is_some() {
        // Nobody knows what it holds, so it stands for its benchmarks.
        found = [(Id { name: any.name.clone(), repeat: 0 }, programs.map(|program| program.is_some()))].into();
    }
    let benchmarks =
        found.into_iter().map(|(id, is_on)| Benchmark { pair: place, id, is_on, failure: failure.clone() }).collect();
    Ok((Pair { name: &any.name, drivers, obstacle, named, seen }, benchmarks))
}

/// Every program and every benchmark of either side. A name that two programs have gets its program's in front.
pub(super) fn find<'a>(sites: [&'a Site<'a>; 2]) -> Result<(Vec<Pair<'a>>, IndexMap<String, Benchmark>)> {
    let mut programs: IndexMap<(&str, usize), [Option<&Program>; 2]> = IndexMap::new();
    for (side, site) in sites.iter().enumerate() {
        // Two commands may read alike once their secrets and paths are masked.
        let mut repeats: HashMap<&str, usize> = HashMap::new();
        for program in &site.side.programs {
            let repeat = *repeats.entry(&program.name).and_modify(|seen| *seen += 1).or_default();
            programs.entry((&program.name, repeat)).or_default()[side] = Some(program);
        }
    }
    let opened = programs.into_values().enumerate().map(|(place, programs)| open_pair(sites, programs, place));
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
