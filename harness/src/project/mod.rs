//! All that only `diff` and `bisect` need: a project's own programs, built at two revisions and driven as variants.

pub(crate) mod benchmarks;
mod cargo;
mod drivers;
pub(crate) mod explain;
mod flags;
mod header;
mod layouts;
pub(crate) mod origin;
mod tool_files;
pub(crate) mod working_copy;

pub(crate) use flags::Flags;

use crate::files::{FilePath, is_machine_code, normalised};
use crate::plan::builds::{Build, BuildCache, Manifest, Procedure, Sources, Variables, is_environment};
use crate::process::Launch;
use crate::record::Breach;
use anyhow::{Context, Result, bail, ensure};
use drivers::Times;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Places in a pair of sides.
pub(crate) const OLD: usize = 0;
pub(crate) const NEW: usize = 1;

pub(crate) const UNKNOWN_FRAMEWORK: &str = "it uses no framework that lanebench can drive. If it prints its own timings, \
                                            give it as --command with --times; in a Cargo project, --bench chooses the others";
/// Files that decide how Cargo builds, and that git often ignores. Both sides get the checkout's where they have none.
const CARGO_SETTINGS: [&str; 2] = ["Cargo.lock", ".cargo/config.toml"];

/// How a program gives its times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Way {
    /// Through a framework, which is yet to be recognised.
    Executable,
    /// It is timed whole.
    Command,
    /// It prints them.
    Prints(Times),
    /// It cannot be timed, for this reason.
    None(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    /// The same on both sides, and fit for a record.
    pub(crate) name: String,
    /// As it was typed, which only `--filter` looks at.
    pub(crate) line: String,
    pub(crate) way: Way,
    pub(crate) launch: Launch,
}

/// One revision, built.
pub(crate) struct Side {
    /// `None` for the work tree.
    pub(crate) commit: Option<String>,
    /// Of its source files.
    pub(crate) digest: String,
    /// The files that an overlay has changed or added, each with whether the revision had another.
    overlaid: Vec<(FilePath, bool)>,
    /// Whether it differs from its commit in files that git does not track, if in any.
    has_no_tracked_edit: bool,
    pub(crate) build: Rc<Build>,
    pub(crate) environment: Variables,
    pub(crate) programs: Vec<Program>,
    cargo: cargo::Found,
}

/// A repository, with what the user said of how to build it and what to run.
pub(crate) struct Project<'w> {
    pub(crate) cache: &'w BuildCache,
    pub(crate) flags: &'w Flags,
    /// Where the command was given, from the repository's root.
    pub(crate) here: PathBuf,
}

impl<'w> Project<'w> {
    pub(crate) fn new(cache: &'w BuildCache, flags: &'w Flags, here: &Path) -> Result<Self> {
        let project = Self { cache, flags, here: here.strip_prefix(&cache.repository.root)?.into() };
        flags.check()?;
        if flags.is_cargo() {
            project.cargo_folder()?;
        }
        Ok(project)
    }

    fn root(&self) -> &Path {
        &self.cache.repository.root
    }

    fn cargo_folder(&self) -> Result<&Path> {
        self.here.ancestors().find(|folder| self.root().join(folder).join("Cargo.toml").exists()).context(
            "there are no benchmarks here: no Cargo.toml was found. For another kind of project, give --build with --exe or --command",
        )
    }

    /// A path that the user typed, from the repository's root. A relative one starts from `start`.
    fn inside(&self, flag: &str, typed: &Path, start: &Path) -> Result<PathBuf> {
        let tree = self.cache.tree();
        let path = normalised(&tree.join(start).join(self.cache.redirection.apply(typed.as_os_str())));
        let inside = path.strip_prefix(&tree).ok().with_context(|| {
            format!("{flag} {} is outside the repository, so both sides would have the same file", typed.display())
        })?;
        Ok(inside.into())
    }

    /// The files of a commit, or of the work tree.
    pub(crate) fn sources(&self, commit: Option<String>) -> Result<Sources> {
        let mut sources = Sources::gather(&self.cache.repository, commit, &self.cache.passing())?;
        if self.flags.is_cargo() {
            let settings =
                self.cargo_folder()?.ancestors().flat_map(|folder| CARGO_SETTINGS.map(|name| folder.join(name)));
            let is_tracked = |file: &Path| self.cache.repository.tracks(file);
            for file in settings.filter(|file| self.root().join(file).is_file()) {
                if !sources.listing.contains_key(&*file) && (file.ends_with(CARGO_SETTINGS[0]) || !is_tracked(&file)) {
                    sources.lay_over(self.root(), &file)?;
                }
            }
        }
        for path in self.overlay()? {
            if self.root().join(&path).exists() && !sources.has(&path) && !self.cache.repository.tracks(&path) {
                sources.lay_over(self.root(), &path)?;
            }
        }
        Ok(sources)
    }

    /// What `--overlay` names, from the root.
    pub(crate) fn overlay(&self) -> Result<Vec<PathBuf>> {
        self.flags.overlay.iter().map(|typed| self.inside("--overlay", typed, &self.here)).collect()
    }

    /// Lays new's copy of what `--overlay` names over `old`, and returns the files that this has changed.
    fn lay_over(&self, old: &mut Sources, new: &Sources) -> Result<Vec<(FilePath, bool)>> {
        let before = old.listing.clone();
        for path in self.overlay()? {
            ensure!(new.has(&path), "--overlay {}: {} has no such file", path.display(), new.name());
            old.lay_over(new.path(), &path)?;
        }
        Ok(old.changes(&before).into_iter().map(|file| (file.into(), before.contains_key(file))).collect())
    }

    fn programs(&self, build: &Build) -> Result<Vec<Program>> {
        let tree = self.cache.tree();
        let mut programs = Vec::new();
        for typed in &self.flags.exe {
            let path = self.inside("--exe", typed, Path::new(""))?;
            if build.tree.join(&path).symlink_metadata().is_ok() {
                let launch = Launch::new(tree.join(&path)).within(&tree);
                let name = path.display().to_string();
                programs.push(Program { line: name.clone(), name, way: Way::Executable, launch });
            }
        }
        for (line, times) in self.flags.commands() {
            programs.push(Program {
                name: self.flags.public_name(line, self.root()),
                line: line.clone(),
                way: times.cloned().map_or(Way::Command, Way::Prints),
                launch: Launch::shell(&self.cache.redirection.apply(line.as_ref()).to_string_lossy()).within(&tree),
            });
        }
        Ok(programs)
    }

    /// Builds `sources` as old or as new, unless an earlier run has. `newest` has the files that `--overlay` names.
    pub(crate) fn side(&self, sources: &mut Sources, side: usize, newest: Option<&Sources>) -> Result<Side> {
        let overlaid = newest.map_or(Ok(Vec::new()), |newest| self.lay_over(sources, newest))?;
        let digest = sources.digest();
        let cache = self.cache;
        let environment = cache.redirection.environment(self.flags.environment(side));
        let line = cache.redirection.apply(self.flags.build_of(side).as_ref()).to_string_lossy().into_owned();
        let folder = if self.flags.is_cargo() { Some(self.cargo_folder()?) } else { None };
        let cargo = folder.map(|folder| cargo::Cargo { selection: &self.flags.cargo, folder, cache });
        let procedure = cargo.as_ref().map_or(&line as &dyn Procedure, |cargo| cargo);
        let build = cache.build(sources, procedure, &environment)?;
        let mut cargo: cargo::Found = ciborium::from_reader(&build.manifest.result[..]).unwrap_or_default();
        let programs = [std::mem::take(&mut cargo.programs), self.programs(&build)?].concat();
        let has_no_tracked_edit = sources.commit.is_some() || !cache.repository.work_tree_base().ends_with("-modified");
        Ok(Side {
            commit: sources.commit.clone(),
            digest,
            overlaid,
            has_no_tracked_edit,
            build,
            environment,
            programs,
            cargo,
        })
    }

    /// Builds two commits, or a commit and the work tree.
    pub(crate) fn sides(&self, old: String, new: Option<String>) -> Result<[Side; 2]> {
        let [mut old, mut new] = [self.sources(Some(old))?, self.sources(new)?];
        let old = self.side(&mut old, OLD, Some(&new))?;
        old.build.manifest.log.iter().for_each(|log| new.drop_products(&log.written()));
        let sides = [old, self.side(&mut new, NEW, None)?];
        self.check(sides.each_ref())?;
        Ok(sides)
    }

    /// Fails if something that was named exists on neither side, or one side was built from the other's code.
    pub(crate) fn check(&self, sides: [&Side; 2]) -> Result<()> {
        self.flags.cargo.check_names(sides.map(|side| &side.cargo))?;
        for typed in &self.flags.exe {
            let name = self.inside("--exe", typed, Path::new(""))?.display().to_string();
            let is_made = sides.iter().flat_map(|side| &side.programs).any(|program| program.name == name);
            ensure!(is_made, "the build made no file {name}; --exe starts from the repository's root");
        }
        let [Some(old), Some(new)] = sides.map(|side| side.build.manifest.log.as_ref()) else { return Ok(()) };
        for (maker, user) in [(old, new), (new, old)] {
            if let Some(path) = maker.outside_outputs.keys().find(|path| {
                user.has_read_outside(path) && is_machine_code(path) && !tool_files::is_named_by_digest(path)
            }) {
                sides.iter().for_each(|side| side.build.discard());
                bail!(
                    "one side's build wrote {}, and the other's used it. Build inside the repository's folder",
                    path.display()
                );
            }
        }
        Ok(())
    }

    /// What may have kept the change from reaching a run: whatever the run does, and if both sides run the same bytes.
    fn doubts_of_the_change(&self, [old, new]: [&Side; 2]) -> Result<[Vec<Breach>; 2]> {
        let repository = &self.cache.repository;
        let [before, after] = [old, new].map(|side| &side.build.manifest);
        let shown = |file: &Path| file.display().to_string();
        let (mut always, mut if_same) = (Vec::new(), Vec::new());
        let old_commit = old.commit.as_deref().unwrap_or("HEAD");
        let new_commit = repository.commit(new.commit.as_deref().unwrap_or("HEAD"))?;
        if old_commit == new_commit && new.has_no_tracked_edit && !self.flags.tell_sides_apart() {
            // A stray file in the checkout is no change, unless the run uses it.
            if old.digest == new.digest && old.overlaid.is_empty() { &mut always } else { &mut if_same }
                .push(Breach::SameSides);
        }
        let overlaid = old.overlaid.iter().chain(&new.overlaid).max_by_key(|(_, had_another)| *had_another);
        if let Some((file, had_another)) = overlaid {
            if *had_another { &mut always } else { &mut if_same }.push(Breach::Overlaid { file: shown(file) });
        }
        for (given, other) in [(before, after), (after, before)] {
            // The other side has it from its revision.
            let own_file =
                given.given.iter().find(|file| other.listing.contains_key(*file) && !other.given.contains(*file));
            always.extend(own_file.map(|file| Breach::GivenToBoth { file: shown(file) }));
        }
        // An ignored file may be generated from the very source that has changed.
        let generated = after.given.iter().find(|file| !is_environment(&self.root().join(file)));
        if_same.extend(generated.map(|file| Breach::GivenToBoth { file: shown(file) }));
        for (path, lags) in repository.moved_submodules(old_commit, new.commit.as_deref())? {
            let is_empty = |manifest: &Manifest| !manifest.listing.keys().any(|file| file.starts_with(&path));
            if lags || is_empty(before) || is_empty(after) {
                always.push(Breach::StaleSubmodule { path: shown(&path) });
            }
        }
        Ok([always, if_same])
    }

    /// The files that hold benchmarks and differ between the sides, with the manifests that declare new ones.
    pub(crate) fn changed_benchmarks(&self, [old, new]: [&Side; 2]) -> Vec<FilePath> {
        let [before, after] = [old, new].map(|side| &side.build.manifest.listing);
        let mut files: Vec<FilePath> =
            new.build.manifest.log.iter().flat_map(|log| log.benchmark_sources(&self.cache.tree())).collect();
        for [source, manifest] in &new.cargo.sources {
            files.push(source.clone());
            files.extend((!before.contains_key(source)).then(|| manifest.clone()));
        }
        files.retain(|file| after.contains_key(file) && before.get(file) != after.get(file));
        files.sort();
        files.dedup();
        files
    }
}
