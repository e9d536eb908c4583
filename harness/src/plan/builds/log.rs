//! What a build was seen to do. That tells whether it still holds, whether it can be brought up to date, and what went
//! into each of its programs.

use super::compilers::{self, Unit};
use crate::files::{FilePath, Stamp, digest, is_machine_code};
use crate::process::trace::{PathId, Step, Trace};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

/// A compile that reads one of these holds benchmarks.
const FRAMEWORK_HEADERS: [&str; 6] = [
    "benchmark/benchmark.h",
    "catch_benchmark.hpp",
    "catch.hpp",
    "catch_amalgamated.hpp",
    "folly/Benchmark.h",
    "nanobench.h",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Role {
    /// Running it again is all that a change to its input needs.
    Compiler,
    /// Between them, these two know exactly what to redo.
    Cargo,
    Rustc,
    /// It gives a file another name.
    Move,
    /// It may have drawn any conclusion from what it read, as `make` does from a Makefile.
    Other,
}

/// A linker's call, which can be repeated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    pub(crate) program: FilePath,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) folder: FilePath,
}

/// A compiler with all that it started, or any other program by itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Task {
    /// The same when the same command runs again.
    key: String,
    role: Role,
    /// The paths of the tree that it read, ran or looked for.
    reads: BTreeSet<PathId>,
    writes: BTreeSet<PathId>,
    has_failed: bool,
    makes_a_tool: bool,
    folder: FilePath,
    has_benchmarks: bool,
    pub(crate) unit: Option<Unit>,
    pub(crate) link: Option<Link>,
}

/// What a build found at a path outside its tree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Found {
    Nothing,
    Folder,
    /// A file, or a folder that it listed.
    Content(Stamp),
}

impl Found {
    fn at(path: &Path, is_read: bool) -> Self {
        match path.metadata() {
            Err(_) => Self::Nothing,
            Ok(file) if file.is_dir() && !is_read => Self::Folder,
            Ok(file) => Self::Content(Stamp::new(&file)),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Log {
    /// From the root of the tree.
    paths: IndexSet<FilePath>,
    /// In the order in which they ran.
    tasks: Vec<Task>,
    /// The paths at which it wrote machine code, or a file that it removed again.
    code: BTreeSet<PathId>,
    outside_inputs: BTreeMap<FilePath, Found>,
    pub(crate) outside_outputs: BTreeMap<FilePath, Stamp>,
}

/// The steps of each task, its first step first.
fn group(steps: &[Step]) -> Vec<Vec<&Step>> {
    let mut heads: Vec<usize> = Vec::new();
    let mut tasks: IndexMap<usize, Vec<&Step>> = IndexMap::new();
    for (place, step) in steps.iter().enumerate() {
        let compiler = step.parent.map(|parent| heads[parent]).filter(|&head| compilers::is_compiler(&steps[head]));
        heads.push(compiler.unwrap_or(place));
        tasks.entry(heads[place]).or_default().push(step);
    }
    tasks.into_values().collect()
}

impl Log {
    /// Adds what a run of the build did in `tree`. Nothing in `ignored` is an input.
    pub(super) fn add(&mut self, trace: &Trace, tree: &Path, ignored: &[&Path]) {
        let mut versions: HashMap<FilePath, String> = HashMap::new();
        let mut version =
            |step: &Step| versions.entry(step.program.clone()).or_insert_with(|| compilers::version(step)).clone();
        let ids: Vec<Option<PathId>> = trace
            .paths
            .iter()
            .map(|path| Some(self.paths.insert_full(path.strip_prefix(tree).ok()?.into()).0))
            .collect();
        let task = |steps: Vec<&Step>| {
            let first = steps[0];
            let programs = steps.iter().filter_map(|step| trace.paths.get_index_of(&step.program));
            let reads = steps.iter().flat_map(|step| step.reads.iter().chain(&step.misses).copied()).chain(programs);
            let is_header = |path: &Path| FRAMEWORK_HEADERS.iter().any(|header| path.ends_with(header));
            let link = |step: &&Step| {
                Some(Link { program: step.program.clone(), arguments: step.link.clone()?, folder: step.folder.clone() })
            };
            Task {
                key: digest(
                    format!(
                        "{:?} {:?} {:?}",
                        first.arguments,
                        first.folder,
                        first.is_move().then(|| trace.paths(&first.writes).next())
                    )
                    .as_bytes(),
                ),
                role: match () {
                    _ if first.is_move() => Role::Move,
                    _ if first.name() == "cargo" => Role::Cargo,
                    _ if compilers::is_rustc(first) => Role::Rustc,
                    _ if compilers::is_compiler(first) => Role::Compiler,
                    _ => Role::Other,
                },
                reads: reads.filter_map(|id| ids[id]).collect(),
                writes: steps.iter().flat_map(|step| &step.writes).filter_map(|&id| ids[id]).collect(),
                has_failed: first.has_failed,
                makes_a_tool: compilers::makes_a_tool(first),
                folder: first.folder.strip_prefix(tree).unwrap_or(&first.folder).into(),
                has_benchmarks: steps.iter().any(|step| trace.paths(&step.reads).any(is_header)),
                unit: compilers::is_compiler(first).then(|| compilers::unit(&steps, &mut version)).flatten(),
                link: steps.iter().find_map(link),
            }
        };
        let tasks: Vec<Task> = group(&trace.steps).into_iter().map(task).collect();
        let keys: HashSet<&String> = tasks.iter().map(|task| &task.key).collect();
        self.tasks.retain(|task| !keys.contains(&task.key));
        self.tasks.extend(tasks.into_iter().filter(|task| !task.reads.is_empty() || !task.writes.is_empty()));
        let is_code = |id: &&PathId| !trace.paths[**id].exists() || is_machine_code(&trace.paths[**id]);
        self.code.extend(trace.written.iter().filter(is_code).filter_map(|&id| ids[id]));
        self.add_outside(trace, ignored);
    }

    fn add_outside(&mut self, trace: &Trace, ignored: &[&Path]) {
        let is_outside =
            |path: &Path| !ignored.iter().any(|folder| path.starts_with(folder) || folder.starts_with(path));
        // Cargo's own books change whenever it runs anywhere. What they lead to, rustc reads too.
        let of_others: BTreeSet<PathId> = (trace.steps.iter().filter(|step| step.name() != "cargo"))
            .flat_map(|step| step.reads.iter().chain(&step.misses).copied())
            .collect();
        let is_of_a_registry = |path: &Path| {
            path.iter()
                .any(|part| ["registry", "git", ".global-cache-journal"].iter().any(|of_cargo| part == *of_cargo))
                || path.join(".global-cache").exists()
        };
        for (ids, is_read) in [(&trace.missing, false), (&trace.probed, false), (&trace.inputs, true)] {
            for id in ids.iter().filter(|id| !trace.written.contains(id)) {
                let path = &trace.paths[*id];
                if is_outside(path) && (of_others.contains(id) || !is_of_a_registry(path)) {
                    self.outside_inputs.insert(path.clone(), Found::at(path, is_read));
                }
            }
        }
        for path in trace.paths(&trace.written).filter(|path| is_outside(path)) {
            self.outside_inputs.remove(path);
            self.outside_outputs.extend(Stamp::of(path).filter(|_| path.is_file()).map(|stamp| (path.into(), stamp)));
        }
    }

    /// The first file outside the tree that is no longer as the build found it.
    pub(super) fn changed_outside(&self) -> Option<&Path> {
        let has_changed =
            |(path, found): &(&FilePath, &Found)| Found::at(path, matches!(found, Found::Content(_))) != **found;
        self.outside_inputs.iter().find(has_changed).map(|(path, _)| &**path)
    }

    pub(crate) fn has_read_outside(&self, path: &Path) -> bool {
        self.outside_inputs.contains_key(path)
    }

    fn ids<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> BTreeSet<PathId> {
        paths.filter_map(|path| self.paths.get_index_of(path)).collect()
    }

    /// Whether only compilers have seen these files and folders, so that building again may take in a change to them.
    pub(super) fn only_compilers_read<'p>(&self, paths: impl Iterator<Item = &'p Path>) -> bool {
        let ids = self.ids(paths);
        self.tasks.iter().all(|task| task.role != Role::Other || task.reads.is_disjoint(&ids))
    }

    /// The paths that got new content. Cargo links each program to its public name on every run, which changes nothing.
    fn made_anew(&self, changed: &BTreeSet<&Path>) -> BTreeSet<&Path> {
        let mut made: BTreeSet<&Path> = BTreeSet::new();
        for task in self.tasks.iter().filter(|task| task.role != Role::Cargo) {
            let is_old = |id: &PathId| !made.contains(&*self.paths[*id]) && !changed.contains(&*self.paths[*id]);
            if task.role != Role::Move || task.reads.is_empty() || !task.reads.iter().all(is_old) {
                made.extend(task.writes.iter().map(|&id| &*self.paths[id]));
            }
        }
        made
    }

    /// Whether `later`, a log of the next run alone, repeated every task that had used one of the `changed` files, or
    /// machine code that it made anew. A Makefile that lacks a dependency does not.
    pub(super) fn is_redone_by(&self, later: &Self, changed: &BTreeSet<&Path>) -> bool {
        // A build may go on after a compile has failed, and so leave the earlier program in place.
        let failed: HashSet<&String> =
            later.tasks.iter().filter(|task| task.has_failed).map(|task| &task.key).collect();
        if self.tasks.iter().any(|task| task.role != Role::Other && !task.has_failed && failed.contains(&task.key)) {
            return false;
        }
        let repeated: HashSet<&String> = later.tasks.iter().map(|task| &task.key).collect();
        let rewritten = self.ids(later.made_anew(changed).into_iter());
        let changed = self.ids(changed.iter().copied());
        let is_stale = |task: &&Task| {
            let matters = |id: &PathId| task.role == Role::Compiler || self.code.contains(id);
            task.reads
                .iter()
                .any(|id| changed.contains(id) || rewritten.contains(id) && matters(id) && !task.writes.contains(id))
        };
        self.tasks
            .iter()
            .filter(|task| matches!(task.role, Role::Compiler | Role::Other))
            .filter(is_stale)
            .all(|task| repeated.contains(&task.key))
    }

    /// Every path of the tree that the build made or changed.
    pub(crate) fn written(&self) -> HashSet<&Path> {
        self.tasks.iter().flat_map(|task| &task.writes).map(|&id| &*self.paths[id]).collect()
    }

    /// The tasks whose machine code went into these files, the last ones first.
    pub(crate) fn makers<'p>(&self, files: impl Iterator<Item = &'p Path>) -> Vec<&Task> {
        let mut wanted = self.ids(files);
        let mut found = Vec::new();
        for task in self.tasks.iter().rev() {
            if !task.writes.is_disjoint(&wanted) && !task.makes_a_tool {
                // A task that also reads the file changes it, as `strip` and `ar` do, so its earlier writer counts too.
                wanted.retain(|id| !task.writes.contains(id));
                wanted.extend(task.reads.intersection(&self.code));
                found.push(task);
            }
        }
        found
    }

    /// What tells these compiles from the same ones with other flags.
    pub(crate) fn digest_of_commands(tasks: &[&Task]) -> String {
        let keys: BTreeSet<&String> = tasks.iter().filter(|task| task.unit.is_some()).map(|task| &task.key).collect();
        digest(format!("{keys:?}").as_bytes())
    }

    pub(crate) fn reads_any(&self, task: &Task, files: &BTreeSet<&Path>) -> bool {
        task.reads.iter().any(|&id| files.contains(&*self.paths[id]))
    }

    /// The source files that include a benchmark framework, from the root of `tree`.
    pub(crate) fn benchmark_sources(&self, tree: &Path) -> BTreeSet<FilePath> {
        let sources = |task: &Task| -> Vec<FilePath> {
            // One call may compile the library too, which includes no framework itself.
            let named = task.unit.iter().filter(|unit| unit.sources.len() == 1).flat_map(|unit| &unit.sources);
            let named = named.map(|source| tree.join(&task.folder).join(source));
            named.filter_map(|path| Some(crate::files::normalised(&path).strip_prefix(tree).ok()?.into())).collect()
        };
        self.tasks.iter().filter(|task| task.has_benchmarks).flat_map(sources).collect()
    }
}
