//! Watches an untimed run of each side: what it executes, loads, reads and writes.

use crate::files::{Stamp, digest_file, is_executable, is_machine_code};
use crate::plan::builds::{Task, environments, refuse_checkout, untracked_at};
use crate::plan::linking::code_digest;
use crate::process::OutOfTime;
use crate::process::trace::{Step, Trace};
use crate::project::tool_files::forget_cargos_books;
use crate::project::working_copy::{TEMPORARY, WorkingCopy};
use crate::project::{NEW, OLD};
use anyhow::{Result, bail};
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A program that is given one missing file may then miss another. This many rounds of that are enough for any.
const MOST_SHARINGS: usize = 8;
/// What another program than the project's own reads is code if it ends so. If in doubt it is data, which costs a flag.
const CODE_ENDINGS: &str = ".sh .bash .awk .py .pyc .rb .pl .pm .lua .js .mjs .cjs .ts .php .r .jl .sql .go .rs .java .c .h .cc \
                            .cpp .hpp makefile cargo.toml cargo.lock go.mod go.sum package.json pyproject.toml";
/// The folders whose files belong to the system, and are no benchmark's data.
const OF_THE_SYSTEM: [&str; 6] = ["/usr", "/etc", "/lib", "/opt", "/nix", "/run"];

/// What one side's runs used.
#[derive(Default, PartialEq)]
pub(super) struct Observation {
    pub(super) is_watched: bool,
    /// A digest of all that they can have learnt of each path that is the side's own.
    pub(super) files: BTreeMap<PathBuf, String>,
    pub(super) reads_the_tree: bool,
    /// The files of the tree that they ran or loaded.
    pub(super) code: BTreeSet<PathBuf>,
    /// The files that they read as data. Those outside the tree have absolute paths.
    pub(super) data: BTreeSet<PathBuf>,
    /// The files outside the tree that they read,
    pub(super) outside: BTreeSet<PathBuf>,
    /// and the files and folders there that they only asked about.
    pub(super) outside_probed: BTreeSet<PathBuf>,
    /// Those that they both looked for and left behind.
    pub(super) outside_state: BTreeSet<PathBuf>,
    /// The programs that failed in a run that went well, each with whether `|| true` follows it.
    pub(super) hidden_failures: BTreeMap<String, bool>,
    /// The program that they started last.
    pub(super) last_program: PathBuf,
}

/// What the traces of one side say, by absolute paths.
#[derive(Default)]
struct Paths {
    inputs: BTreeSet<PathBuf>,
    missing: BTreeSet<PathBuf>,
    probed: BTreeSet<PathBuf>,
    written: BTreeSet<PathBuf>,
    replaced: BTreeSet<PathBuf>,
}

impl Paths {
    fn new(traces: &[Trace]) -> Self {
        let all = |ids: fn(&Trace) -> &BTreeSet<usize>| {
            traces.iter().flat_map(|trace| trace.paths(ids(trace))).map(PathBuf::from).collect()
        };
        Self {
            inputs: all(|trace| &trace.inputs),
            missing: all(|trace| &trace.missing),
            probed: all(|trace| &trace.probed),
            written: all(|trace| &trace.written),
            replaced: all(|trace| &trace.replaced),
        }
    }
}

fn inside<'p>(paths: &'p BTreeSet<PathBuf>, tree: &'p Path) -> impl Iterator<Item = &'p Path> {
    paths.iter().filter_map(move |path| path.strip_prefix(tree).ok())
}

/// The files of the checkout that a run has looked for, or would have found in a folder that it listed.
fn wanted_data(copy: &WorkingCopy<'_>, paths: &Paths) -> Result<BTreeSet<PathBuf>> {
    let tree = copy.enter()?;
    let listed = inside(&paths.inputs, &tree).filter(|path| tree.join(path).is_dir());
    untracked_at(&copy.cache.repository, inside(&paths.missing, &tree).chain(listed).map(PathBuf::from).collect())
}

/// The programs that failed without failing the run, as one at the start of a pipeline does. Scripts ask questions of
/// `grep`, `cmp` and `git` that way, so one counts only if it is the project's own or has missed a file of the project.
fn hidden_failures(trace: &Trace, tree: &Path) -> Vec<(String, bool)> {
    let lacks_data = |step: &Step| {
        step.name() != "git" && step.misses.difference(&trace.written).any(|&id| trace.paths[id].starts_with(tree))
    };
    let Some(whole) = trace.steps.first().filter(|whole| !whole.has_failed) else { return Vec::new() };
    let line = whole.arguments.last().map(|line| line.to_string_lossy()).unwrap_or_default();
    let is_expected = |name: &str| {
        let pattern = format!(r"{}\b(?:[^;|&]|>&)*\|\|\s*(?:true\b|:)", regex_lite::escape(name));
        Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(&line))
    };
    let failed =
        trace.steps.iter().filter(|step| step.has_failed && (step.program.starts_with(tree) || lacks_data(step)));
    failed.map(|step| (step.name(), step.program.starts_with(tree) && is_expected(&step.name()))).collect()
}

fn is_script(path: &Path) -> bool {
    let name = crate::text::file_name(path).to_lowercase();
    let mut start = [0; 2];
    let read = std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    CODE_ENDINGS.split_whitespace().any(|ending| name.ends_with(ending))
        || is_executable(path)
        || read.is_ok() && start == *b"#!"
}

/// Fails if a side's runs used a file that is not that side's own.
fn refuse_foreign(copies: [&WorkingCopy<'_>; 2], side: usize, traces: &[Trace]) -> Result<()> {
    let copy = copies[side];
    let who = format!("a run of {}", ["old", "new"][side]);
    let readable = copy.cache.readable(copy.lent().iter().map(PathBuf::as_path));
    let made =
        |side: usize, path: &Path| copies[side].side.build.manifest.log.as_ref()?.outside_outputs.get(path).copied();
    let is_one_build = copies[OLD].side.build.home == copies[NEW].side.build.home;
    for trace in traces {
        refuse_checkout(trace, &copy.cache.redirection.watch, &readable, &who)?;
        let is_shared = |path: &&Path| {
            !is_one_build && made(1 - side, path).is_some()
                || made(side, path).is_some_and(|stamp| Stamp::of(path) != Some(stamp))
        };
        if let Some(path) = trace.paths(&trace.inputs).find(is_shared) {
            copies.iter().for_each(|copy| copy.side.build.discard());
            bail!(
                "{who} uses {}, which another build has written. Have each build write inside the repository's folder",
                path.display()
            );
        }
    }
    Ok(())
}

impl Observation {
    fn new(copy: &WorkingCopy<'_>, paths: &Paths, traces: &[Trace]) -> Result<Self> {
        copy.reset()?;
        let tree = copy.enter()?;
        let mut found = Self { is_watched: true, ..Self::default() };
        let built = copy.side.build.manifest.log.as_ref().map(|log| log.written()).unwrap_or_default();
        let mut read_by_own_code = BTreeSet::new();
        for trace in traces {
            let steps = trace.steps.iter().filter(|step| step.program.starts_with(&tree));
            read_by_own_code.extend(steps.flat_map(|step| trace.paths(&step.reads)));
        }
        for (path, is_read) in inside(&paths.probed, &tree)
            .map(|path| (path, false))
            .chain(inside(&paths.inputs, &tree).map(|path| (path, true)))
        {
            let real = tree.join(path);
            let learnt = match is_read {
                _ if is_machine_code(&real) => code_digest([&*real]),
                true if real.is_dir() => format!(
                    "{:?}",
                    std::fs::read_dir(&real)?.flatten().map(|entry| entry.file_name()).collect::<BTreeSet<_>>()
                ),
                true => digest_file(&real).unwrap_or_default(),
                false => format!("{:?}", real.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())),
            };
            found.files.insert(path.into(), learnt);
            if is_read && real.is_file() && !real.is_symlink() && !path.starts_with(".git") {
                found.reads_the_tree = true;
                if is_machine_code(&real) {
                    found.code.insert(path.into());
                } else if read_by_own_code.contains(&*real) || !is_script(&real) && !built.contains(path) {
                    found.data.insert(path.into());
                }
            }
        }
        let stage = copy.cache.stage();
        let is_temporary =
            |path: &Path| path.strip_prefix(&stage).is_ok_and(|rest| rest.to_string_lossy().starts_with(TEMPORARY));
        let is_elsewhere = |path: &&PathBuf| {
            let mut folders = [&tree, &copy.cache.scratch].into_iter();
            folders.all(|folder| !path.starts_with(folder) && !folder.starts_with(path)) && !is_temporary(path)
        };
        let is_outside = |path: &&PathBuf| is_elsewhere(path) && path.is_file();
        found.outside = paths.inputs.iter().filter(is_outside).cloned().collect();
        found.outside_probed = paths.probed.iter().filter(is_elsewhere).cloned().collect();
        for path in &found.outside {
            // A build may put its programs beside the tree, where each side has its own.
            if path.canonicalize().is_ok_and(|real| real.starts_with(&stage)) {
                found.files.insert(path.clone(), digest_file(path)?);
            }
            let is_data = !OF_THE_SYSTEM.iter().any(|folder| path.starts_with(folder)) && !is_machine_code(path);
            found.data.extend((is_data && read_by_own_code.contains(&**path)).then(|| path.clone()));
        }
        found.hidden_failures = traces.iter().flat_map(|trace| hidden_failures(trace, &tree)).collect();
        let is_sought = |path: &&PathBuf| [&paths.inputs, &paths.missing].iter().any(|sought| sought.contains(*path));
        found.outside_state = paths.written.iter().filter(is_outside).filter(is_sought).cloned().collect();
        let mut outputs = copy.outside_outputs.borrow_mut();
        *outputs = paths
            .replaced
            .iter()
            .filter(is_outside)
            .chain(&*outputs)
            .cloned()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let last = traces.iter().flat_map(|trace| &trace.steps).rfind(|step| !step.is_move());
        found.last_program = last.map(|step| step.program.0.clone()).unwrap_or_default();
        Ok(found)
    }

    /// The steps of the build that went into the code that it ran.
    pub(super) fn makers<'s>(&self, copy: &WorkingCopy<'s>) -> Vec<&'s Task> {
        let log = copy.side.build.manifest.log.iter();
        log.flat_map(|log| log.makers(self.code.iter().map(PathBuf::as_path))).collect()
    }
}

/// Does `work` on each side, watched. Where it misses data that only the checkout has, both sides are given that, and
/// it is done again. `work` says whether it went well. Where nothing can be watched, they are given the `named` files.
pub(super) fn observe<T>(
    copies: [&WorkingCopy<'_>; 2],
    named: &[PathBuf],
    work: &mut dyn FnMut(usize) -> Result<(T, bool)>,
) -> Result<([T; 2], [Observation; 2])> {
    for sharings in 0.. {
        let mut watch = |side: usize| {
            copies[side].traces.replace(Some(Vec::new()));
            let result = work(side);
            (result, copies[side].traces.take().unwrap_or_default().into_iter().collect::<Option<Vec<Trace>>>())
        };
        let [(old, old_traces), (new, new_traces)] = [watch(OLD), watch(NEW)];
        let is_watched = old_traces.is_some() && new_traces.is_some();
        let mut traces = [old_traces, new_traces].map(Option::unwrap_or_default);
        traces.iter_mut().flatten().for_each(forget_cargos_books);
        let mut paths = traces.each_ref().map(|traces| Paths::new(traces));
        let has_failed = [&old, &new].iter().any(|result| !result.as_ref().is_ok_and(|(_, went_well)| *went_well));
        let tree = copies[OLD].cache.tree();
        paths[OLD].missing.extend(named.iter().filter(|_| !is_watched).map(|path| tree.join(path)));
        paths[OLD].missing.extend(
            environments(&copies[OLD].cache.repository.root).filter(|_| has_failed).map(|path| tree.join(path)),
        );
        let mut wanted = BTreeSet::new();
        for (side, copy) in copies.iter().enumerate() {
            // A large file is lent as a link, until a run is stopped on its way to changing it.
            let stopped_at = traces[side]
                .iter()
                .find_map(|trace| trace.trespass.as_ref()?.strip_prefix(&copy.cache.repository.root).ok());
            let linked = stopped_at.filter(|path| !copy.writes.get() && copy.lent().iter().any(|lent| lent == path));
            if linked.is_none() {
                refuse_foreign(copies, side, &traces[side])?;
            }
            wanted.extend(wanted_data(copy, &paths[side])?.into_iter().chain(linked.map(PathBuf::from)));
            let writes = !is_watched || linked.is_some() || inside(&paths[side].written, &tree).next().is_some();
            copy.writes.update(|known| known || writes);
        }
        let is_made =
            |path: &&PathBuf| !has_failed && paths.iter().any(|paths| paths.written.contains(&tree.join(path)));
        copies[OLD].makes_itself.borrow_mut().extend(wanted.iter().filter(is_made).cloned());
        let is_late = [&old, &new].iter().any(|result| result.as_ref().is_err_and(|error| error.is::<OutOfTime>()));
        let mut has_shared = false;
        for copy in copies.iter().filter(|_| sharings < MOST_SHARINGS && !is_late) {
            for path in &wanted {
                has_shared |= copy.share(path)?;
            }
        }
        if !has_shared {
            let observe = |side: usize| {
                if is_watched {
                    Observation::new(copies[side], &paths[side], &traces[side])
                } else {
                    Ok(Observation::default())
                }
            };
            return Ok(([old?.0, new?.0], [observe(OLD)?, observe(NEW)?]));
        }
    }
    unreachable!("the last round shares nothing")
}
