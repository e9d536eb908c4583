//! Finds a kept build of some sources, brings one up to date, or makes a clean one.

use super::cache::{BuildCache, by_last_use, mark_used};
use super::{Build, Job, LINKS, Log, MANIFEST, Manifest, Procedure, Sources, Variables};
use super::{environment, environments, untracked_at};
use crate::files::{self, digest};
use crate::process::Watch;
use anyhow::{Context, Result};
use fs_err as fs;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::time::Duration;

/// The builds of one repository that are kept.
const KEPT_BUILDS: usize = 6;
/// A build that is given one missing file may then miss another. This many rounds of that are enough for any.
const MOST_GIFTS: usize = 8;
/// The clock that stamps files moves in steps of up to this.
const FILE_CLOCK_STEP: Duration = Duration::from_millis(10);

impl BuildCache {
    fn is_in_use(&self, home: &Path) -> bool {
        self.in_use.borrow().iter().filter_map(Weak::upgrade).any(|build| build.home == home)
    }

    /// The kept builds of this setting that still hold.
    fn candidates(&self, setting: &str) -> Vec<Build> {
        let load = |home: PathBuf| {
            let manifest = ciborium::from_reader(&fs::read(home.join(MANIFEST)).ok()?[..]).ok()?;
            Some(Build { tree: self.tree_in(&home), home, manifest })
        };
        let builds = by_last_use(&self.folder.join("builds")).into_iter().filter_map(load);
        let holds = |build: &Build| {
            let changed = build.manifest.log.as_ref().and_then(Log::changed_outside);
            if let Some(path) = changed {
                crate::tell(&format!("an earlier build is out of date, since {} has changed", path.display()));
                build.discard();
            }
            changed.is_none()
        };
        builds.filter(|build| build.manifest.setting == setting).filter(holds).collect()
    }

    /// A build of `sources`, which are given the ignored files of the checkout that it looks for and does not make.
    pub(crate) fn build(
        &self,
        sources: &mut Sources,
        procedure: &dyn Procedure,
        environment: &Variables,
    ) -> Result<Rc<Build>> {
        let setting = digest(format!("{} {}", procedure.setting(), environment::digest_with(environment)).as_bytes());
        self.put_on_stage(None)?;
        let ignored = |paths: Vec<PathBuf>| -> Result<BTreeSet<PathBuf>> {
            let mut found = untracked_at(&self.repository, paths)?;
            if !found.is_empty() {
                self.repository.untracked_files()?.iter().for_each(|file| _ = found.remove(file));
            }
            Ok(found)
        };
        let earlier = self.candidates(&setting).into_iter().flat_map(|build| build.manifest.given).map(|file| file.0);
        sources.give(&self.repository.root, ignored(earlier.collect())?)?;
        for _ in 1..MOST_GIFTS {
            let built = self.build_as_given(sources, procedure, environment, &setting);
            let mut missed = self.missed.take();
            missed.extend(environments(&self.repository.root).filter(|_| built.is_err()));
            if !sources.give(&self.repository.root, ignored(missed)?)? {
                return built;
            }
            built.iter().for_each(|build| build.discard());
            crate::tell("it looked for files of your checkout that git ignores, and is built again with them");
        }
        self.build_as_given(sources, procedure, environment, &setting)
    }

    /// One that is kept, one that is brought up to date, or a clean one.
    fn build_as_given(
        &self,
        sources: &Sources,
        procedure: &dyn Procedure,
        environment: &Variables,
        setting: &str,
    ) -> Result<Rc<Build>> {
        let wanted = Manifest {
            setting: setting.into(),
            goal: procedure.goal(),
            is_of_a_commit: sources.commit.is_some(),
            head: sources.head.clone(),
            listing: sources.listing.clone(),
            given: sources.given.clone(),
            ..Manifest::default()
        };
        let mut candidates = self.candidates(setting);
        let is_it = |build @ Build { manifest, .. }: &Build| {
            let is_alike = manifest.listing == wanted.listing && manifest.goal == wanted.goal;
            manifest.log.is_some() && is_alike && !build.names_another_commit(sources)
        };
        let build = match candidates.iter().position(is_it) {
            Some(place) => candidates.swap_remove(place),
            None => {
                let made = self.make(sources, procedure, environment, wanted, &candidates);
                files::remove(&self.stage())?;
                made.with_context(|| format!("cannot build {}", sources.name()))?
            }
        };
        mark_used(&build.home);
        let build = Rc::new(build);
        self.in_use.borrow_mut().push(Rc::downgrade(&build));
        for home in
            by_last_use(&self.folder.join("builds")).iter().skip(KEPT_BUILDS).filter(|home| !self.is_in_use(home))
        {
            let _ = fs::remove_file(home.join(MANIFEST));
            let _ = files::remove(home);
        }
        Ok(build)
    }

    fn make(
        &self,
        sources: &Sources,
        procedure: &dyn Procedure,
        environment: &Variables,
        wanted: Manifest,
        candidates: &[Build],
    ) -> Result<Build> {
        let name = sources.name();
        let run = |earlier: Option<&Log>| -> Result<(Manifest, Option<Log>)> {
            let watch =
                Watch { links: Some(self.stage().join(LINKS).as_path().into()), ..self.redirection.watch.clone() };
            let mut job = Job {
                tree: self.tree(),
                environment,
                scratch: &self.scratch,
                name: &name,
                watch,
                readable: self.readable(sources.given.iter().map(|path| &**path)),
                missed: Vec::new(),
                traces: self.can_trace.then(Vec::new),
            };
            self.furnish(&sources.head)?;
            let result = procedure.run(&mut job);
            self.missed.replace(std::mem::take(&mut job.missed));
            let result = result?;
            let logged = |mut log: Log| {
                job.traces.as_ref()?.iter().for_each(|trace| log.add(trace, &job.tree, &[&self.folder, &self.scratch]));
                Some(log)
            };
            let alone = earlier.and_then(|_| logged(Log::default()));
            Ok((Manifest { log: logged(earlier.cloned().unwrap_or_default()), result, ..wanted.clone() }, alone))
        };
        let bases = candidates.iter().filter_map(|base| Some((base, base.changes_for(sources, procedure)?)));
        // That of an earlier work tree is nearest to the next one, and of no other use.
        if let Some((base, changed)) = bases.min_by_key(|(base, changed)| (changed.len(), base.manifest.is_of_a_commit))
        {
            crate::tell(&format!("building {name}, starting from an earlier build"));
            self.start_from(base, changed.is_empty() || !base.manifest.is_of_a_commit)?;
            sources.write(changed.iter().copied(), &self.tree(), false)?;
            let earlier = base.manifest.log.as_ref();
            match run(earlier) {
                Ok((manifest, alone))
                    if earlier
                        .is_none_or(|log| alone.as_ref().is_some_and(|alone| log.is_redone_by(alone, &changed))) =>
                {
                    return self.keep(manifest);
                }
                Ok(_) => crate::tell("its own build did not redo all that the change affects"),
                Err(error) if procedure.tracks_files() => return Err(error),
                Err(_) => crate::tell("that failed, which may be the earlier build's doing"),
            }
        }
        crate::tell(&format!("building {name} from nothing"));
        files::remove(&self.stage()).and_then(|()| fs::create_dir_all(self.tree()))?;
        sources.write(sources.listing.keys().map(|file| &**file), &self.tree(), true)?;
        self.keep(run(None)?.0)
    }

    /// Puts a build on the stage to be changed: itself if it is spare, or else a copy.
    fn start_from(&self, base: &Build, is_spare: bool) -> Result<()> {
        files::remove(&self.stage())?;
        if is_spare && !self.is_in_use(&base.home) {
            fs::rename(&base.home, self.stage())?;
        } else {
            for (path, file) in files::walk(&base.home)?
                .into_iter()
                .filter(|(_, file)| file.is_dir() || file.is_file() || file.is_symlink())
            {
                let target = self.stage().join(&path);
                if file.is_dir() { fs::create_dir_all(target) } else { files::copy(&base.home.join(path), &target) }?;
            }
        }
        std::thread::sleep(FILE_CLOCK_STEP);
        Ok(fs::remove_file(self.stage().join(MANIFEST))?)
    }

    /// Takes a finished build off the stage.
    fn keep(&self, manifest: Manifest) -> Result<Build> {
        let mut bytes = Vec::new();
        ciborium::into_writer(&manifest, &mut bytes)?;
        fs::write(self.stage().join(MANIFEST), bytes)?;
        let homes = (1..).map(|number: usize| self.folder.join("builds").join(number.to_string()));
        let home = homes.into_iter().find(|home| !home.exists()).context("no free name")?;
        fs::rename(self.stage(), &home)?;
        Ok(Build { tree: self.tree_in(&home), home, manifest })
    }
}
