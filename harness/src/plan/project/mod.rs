//! A project's own programs, built at two revisions.

mod cargo;
mod flags;
pub(crate) mod header;
pub(crate) mod layouts;

pub(crate) use flags::Flags;

use super::workshop::{Build, Procedure, Sources, Variables, Workshop};
use crate::files::{FilePath, is_machine_code, normalised};
use crate::measure::drivers::Times;
use crate::measure::process::Launch;
use crate::privacy::public_from;
use anyhow::{Context, Result, bail, ensure};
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
    pub(crate) way: Way,
    pub(crate) launch: Launch,
}

/// One revision, built.
pub(crate) struct Side {
    /// `None` for the work tree.
    pub(crate) commit: Option<String>,
    /// Of its source files.
    pub(crate) digest: String,
    pub(crate) build: Rc<Build>,
    pub(crate) environment: Variables,
    pub(crate) programs: Vec<Program>,
    cargo: cargo::Found,
}

/// A repository, with what the user said of how to build it and what to run.
pub(crate) struct Project<'w> {
    pub(crate) workshop: &'w Workshop,
    pub(crate) flags: &'w Flags,
    /// Where the command was given, from the repository's root.
    pub(crate) here: PathBuf,
}

impl<'w> Project<'w> {
    pub(crate) fn new(workshop: &'w Workshop, flags: &'w Flags, here: &Path) -> Result<Self> {
        let project = Self { workshop, flags, here: here.strip_prefix(&workshop.repository.root)?.into() };
        flags.check()?;
        if flags.is_cargo() {
            project.cargo_folder()?;
        }
        Ok(project)
    }

    fn root(&self) -> &Path {
        &self.workshop.repository.root
    }

    fn cargo_folder(&self) -> Result<&Path> {
        self.here.ancestors().find(|folder| self.root().join(folder).join("Cargo.toml").exists()).context(
            "there are no benchmarks here: no Cargo.toml was found. For another kind of project, give --build with --exe or --command",
        )
    }

    /// A path that the user typed, from the repository's root. A relative one starts from `start`.
    fn inside(&self, flag: &str, typed: &Path, start: &Path) -> Result<PathBuf> {
        let tree = self.workshop.tree();
        let path = normalised(&tree.join(start).join(self.workshop.redirection.apply(typed.as_os_str())));
        let inside = path.strip_prefix(&tree).ok().with_context(|| {
            format!("{flag} {} is outside the repository, so both sides would have the same file", typed.display())
        })?;
        Ok(inside.into())
    }

    /// The files of a commit, or of the work tree.
    pub(crate) fn sources(&self, commit: Option<String>) -> Result<Sources> {
        let mut sources = Sources::gather(&self.workshop.repository, commit, &self.workshop.passing())?;
        if self.flags.is_cargo() {
            let settings =
                self.cargo_folder()?.ancestors().flat_map(|folder| CARGO_SETTINGS.map(|name| folder.join(name)));
            let is_tracked = |file: &Path| self.workshop.repository.tracks(file);
            for file in settings.filter(|file| self.root().join(file).is_file()) {
                if !sources.listing.contains_key(&*file) && (file.ends_with(CARGO_SETTINGS[0]) || !is_tracked(&file)) {
                    sources.lay_over(self.root(), &file)?;
                }
            }
        }
        for path in self.overlay()? {
            if self.root().join(&path).exists() && !sources.has(&path) && !self.workshop.repository.tracks(&path) {
                sources.lay_over(self.root(), &path)?;
            }
        }
        Ok(sources)
    }

    /// What `--overlay` names, from the root.
    pub(crate) fn overlay(&self) -> Result<Vec<PathBuf>> {
        self.flags.overlay.iter().map(|typed| self.inside("--overlay", typed, &self.here)).collect()
    }

    /// Lays new's copy of what `--overlay` names over `old`.
    pub(crate) fn lay_over(&self, old: &mut Sources, new: &Sources) -> Result<()> {
        for path in self.overlay()? {
            ensure!(new.has(&path), "--overlay {}: {} has no such file", path.display(), new.name());
            old.lay_over(new.path(), &path)?;
        }
        Ok(())
    }

    fn programs(&self, build: &Build) -> Result<Vec<Program>> {
        let tree = self.workshop.tree();
        let mut programs = Vec::new();
        for typed in &self.flags.exe {
            let path = self.inside("--exe", typed, Path::new(""))?;
            if build.tree().join(&path).symlink_metadata().is_ok() {
                let launch = Launch::new(tree.join(&path)).within(&tree);
                programs.push(Program { name: path.display().to_string(), way: Way::Executable, launch });
            }
        }
        for (line, times) in self.flags.commands() {
            programs.push(Program {
                name: public_from(self.root(), line),
                way: times.cloned().map_or(Way::Command, Way::Prints),
                launch: Launch::shell(&self.workshop.redirection.apply(line.as_ref()).to_string_lossy()).within(&tree),
            });
        }
        Ok(programs)
    }

    /// Builds `sources` as old or as new, unless an earlier run has.
    pub(crate) fn side(&self, sources: &Sources, side: usize) -> Result<Side> {
        let workshop = self.workshop;
        let environment = workshop.redirection.environment(self.flags.environment(side));
        let line = workshop.redirection.apply(self.flags.build_of(side).as_ref()).to_string_lossy().into_owned();
        let folder = if self.flags.is_cargo() { Some(self.cargo_folder()?) } else { None };
        let cargo = folder.map(|folder| cargo::Cargo { selection: &self.flags.cargo, folder, workshop });
        let procedure = cargo.as_ref().map_or(&line as &dyn Procedure, |cargo| cargo);
        let build = workshop.build(sources, procedure, &environment)?;
        let mut cargo: cargo::Found = ciborium::from_reader(&build.manifest.result[..]).unwrap_or_default();
        let programs = [std::mem::take(&mut cargo.programs), self.programs(&build)?].concat();
        Ok(Side { commit: sources.commit.clone(), digest: sources.digest(), build, environment, programs, cargo })
    }

    /// Builds two commits, or a commit and the work tree.
    pub(crate) fn sides(&self, old: String, new: Option<String>) -> Result<[Side; 2]> {
        let [mut old, mut new] = [self.sources(Some(old))?, self.sources(new)?];
        self.lay_over(&mut old, &new)?;
        let old = self.side(&old, OLD)?;
        old.build.manifest.log.iter().for_each(|log| new.drop_products(&log.written()));
        let sides = [old, self.side(&new, NEW)?];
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
            if let Some(path) =
                maker.outside_outputs.keys().find(|path| user.has_read_outside(path) && is_machine_code(path))
            {
                sides.iter().for_each(|side| side.build.discard());
                bail!(
                    "one side's build wrote {}, and the other's used it. Build inside the repository's folder",
                    path.display()
                );
            }
        }
        Ok(())
    }

    /// The files that hold benchmarks and differ between the sides, with the manifests that declare new ones.
    pub(crate) fn changed_benchmarks(&self, [old, new]: [&Side; 2]) -> Vec<FilePath> {
        let [before, after] = [old, new].map(|side| &side.build.manifest.listing);
        let mut files: Vec<FilePath> =
            new.build.manifest.log.iter().flat_map(|log| log.benchmark_sources(&self.workshop.tree())).collect();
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
