//! Where a repository's revisions are built, kept and run.
//!
//! Every side is built and run at one path, the *stage*, onto which its folder is renamed for each turn. So no side
//! can reach another's files, the same source gives the same bytes, and one side's build can start from another's.

mod compilers;
mod environment;
mod job;
mod log;
mod sources;

pub(crate) use compilers::Unit;
pub(crate) use environment::{Redirection, Variables};
pub(crate) use job::{Job, refuse_checkout};
pub(crate) use log::{Link, Log};
pub(crate) use sources::{Listing, Sources, is_output_folder};

use super::Repository;
use super::tools::{cache, lock};
use crate::files::{self, digest};
use crate::measure::process::{Launch, Watch};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::time::{Duration, SystemTime};

/// The builds of one repository that are kept, and the repositories.
const KEPT_BUILDS: usize = 6;
const KEPT_WORKSHOPS: usize = 12;
/// In a build's folder: the side's files, what its linkers were given, and what is known of it.
pub(crate) const TREE: &str = "tree";
const LINKS: &str = "links";
const MANIFEST: &str = "manifest-1";
/// The clock that stamps files moves in steps of up to this.
const FILE_CLOCK_STEP: Duration = Duration::from_millis(10);

/// How a side is built.
pub(crate) trait Procedure {
    /// Only builds with the same setting can start from one another.
    fn setting(&self) -> String;
    /// What is to be made. Another goal needs another run, and may keep what is there.
    fn goal(&self) -> String {
        String::new()
    }
    /// Whether its tool notices by itself that a file was added or removed.
    fn tracks_files(&self) -> bool {
        false
    }
    /// Returns whatever it needs to know of the result later.
    fn run(&self, job: &mut Job<'_>) -> Result<Vec<u8>>;
}

/// A user's own command, which may be empty.
impl Procedure for String {
    fn setting(&self) -> String {
        self.clone()
    }

    fn run(&self, job: &mut Job<'_>) -> Result<Vec<u8>> {
        job.run(Launch::shell(self).within(&job.tree.clone())).map(|()| Vec::new())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// A digest of the procedure's setting and of the environment.
    pub(crate) setting: String,
    goal: String,
    is_of_a_commit: bool,
    pub(crate) listing: Listing,
    /// `None` if it could not be watched.
    pub(crate) log: Option<Log>,
    pub(crate) result: Vec<u8>,
}

/// A finished build. Its folder is not removed or changed while this lives.
pub(crate) struct Build {
    pub(crate) home: PathBuf,
    pub(crate) manifest: Manifest,
}

impl Build {
    fn load(home: PathBuf) -> Option<Self> {
        let manifest = ciborium::from_reader(&fs::read(home.join(MANIFEST)).ok()?[..]).ok()?;
        Some(Self { home, manifest })
    }

    /// Its files, while it is not on the stage.
    pub(crate) fn tree(&self) -> PathBuf {
        self.home.join(TREE)
    }

    /// Keeps any later run from using it.
    pub(crate) fn discard(&self) {
        let _ = fs::remove_file(self.home.join(MANIFEST));
    }

    /// The files to write for `sources`, if building again is then likely to give what a clean build would.
    fn changes_for<'s>(&'s self, sources: &'s Sources, procedure: &dyn Procedure) -> Option<BTreeSet<&'s Path>> {
        let Manifest { listing, log, .. } = &self.manifest;
        let mut changed = sources.changes(listing);
        let Some(log) = log else { return procedure.tracks_files().then_some(changed) };
        let written = log.written();
        changed.extend(listing.keys().map(|file| &**file).filter(|file| written.contains(file)));
        let is_in_both = |file: &&Path| listing.contains_key(*file) && sources.listing.contains_key(*file);
        let folders: Vec<&Path> =
            changed.iter().filter(|file| !is_in_both(file)).flat_map(|file| file.ancestors()).collect();
        let may_update = (folders.is_empty() || procedure.tracks_files())
            && log.only_compilers_read(changed.iter().copied().chain(folders));
        may_update.then_some(changed)
    }
}

/// The folders in `parent`, the last used first.
fn by_last_use(parent: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> =
        fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(folder.metadata().and_then(|file| file.modified()).ok()));
    folders
}

fn mark_used(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.set_modified(SystemTime::now()));
}

pub(crate) struct Workshop {
    pub(crate) repository: Repository,
    pub(crate) redirection: Redirection,
    pub(crate) scratch: PathBuf,
    folder: PathBuf,
    /// Where the folder that is on the stage belongs.
    staged: RefCell<Option<PathBuf>>,
    in_use: RefCell<Vec<Weak<Build>>>,
    _lock: File,
}

impl Workshop {
    /// Waits until no other command uses the repository's workshop of this name.
    pub(crate) fn open(repository: &Repository, name: &str, scratch: &Path) -> Result<Self> {
        let workshops = cache("workshops")?;
        let folder =
            workshops.join(digest(&[repository.root.as_os_str().as_encoded_bytes(), name.as_bytes()].concat()));
        fs::create_dir_all(folder.join("builds"))?;
        let lock = lock(&folder, &format!("building or timing {}", repository.root.display()))?;
        mark_used(&folder);
        for other in by_last_use(&workshops).iter().skip(KEPT_WORKSHOPS) {
            if let Ok(held) = File::open(other.join("lock"))
                && held.try_lock().is_ok()
            {
                let _ = fs::remove_dir_all(other.join("builds"));
            }
        }
        let redirection = Redirection::new(&repository.root, &folder.join("stage").join(TREE), &workshops, scratch);
        let (staged, in_use) = Default::default();
        let workshop = Self {
            repository: repository.clone(),
            redirection,
            scratch: scratch.into(),
            folder,
            staged,
            in_use,
            _lock: lock,
        };
        workshop.clear().and_then(|()| fs::create_dir(workshop.passing())).context("cannot clear the cache")?;
        Ok(workshop)
    }

    /// Removes what is of use to one command only.
    fn clear(&self) -> std::io::Result<()> {
        files::remove(&self.stage()).and_then(|()| files::remove(&self.passing()))
    }

    pub(crate) fn stage(&self) -> PathBuf {
        self.folder.join("stage")
    }

    /// Where a side's files are while it is on the stage.
    pub(crate) fn tree(&self) -> PathBuf {
        self.stage().join(TREE)
    }

    /// A folder on the stage's file system, which lasts as long as this command.
    pub(crate) fn passing(&self) -> PathBuf {
        self.folder.join("passing")
    }

    /// A file that stays with the workshop.
    pub(crate) fn own_file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Puts this folder on the stage, or none, and the one that is there back where it belongs.
    pub(crate) fn put_on_stage(&self, folder: Option<&Path>) -> Result<()> {
        let mut staged = self.staged.borrow_mut();
        if staged.as_deref() != folder {
            staged.take().map_or(Ok(()), |home| fs::rename(self.stage(), home))?;
            folder.map_or(Ok(()), |folder| fs::rename(folder, self.stage()))?;
            *staged = folder.map(PathBuf::from);
        }
        Ok(())
    }

    /// A copy of a build for this command to run in, so that nothing it does there reaches a later one. Machine code
    /// is large and is never changed in place, so it is linked and not copied.
    pub(crate) fn working_copy(&self, build: &Build) -> Result<PathBuf> {
        let copy = tempfile::tempdir_in(self.passing())?.keep();
        for (path, file) in files::walk(&build.home)?.into_iter().filter(|(path, _)| path != Path::new(MANIFEST)) {
            let [from, to] = [&build.home, &copy].map(|folder| folder.join(&path));
            let is_code = file.is_file()
                && (files::is_machine_code(&from) || path.extension().is_some_and(|ending| ending == "rmeta"));
            match () {
                _ if file.is_dir() => fs::create_dir(to)?,
                _ if is_code && fs::hard_link(&from, &to).is_ok() => {}
                _ if file.is_file() || file.is_symlink() => files::copy(&from, &to)?,
                _ => {}
            }
        }
        Ok(copy)
    }

    fn is_in_use(&self, home: &Path) -> bool {
        self.in_use.borrow().iter().filter_map(Weak::upgrade).any(|build| build.home == home)
    }

    /// The kept builds of this setting that still hold.
    fn candidates(&self, setting: &str) -> Vec<Build> {
        let builds = by_last_use(&self.folder.join("builds")).into_iter().filter_map(Build::load);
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

    /// A build of `sources`: one that is kept, one that is brought up to date, or a clean one.
    pub(crate) fn build(
        &self,
        sources: &Sources,
        procedure: &dyn Procedure,
        environment: &Variables,
    ) -> Result<Rc<Build>> {
        let setting = digest(format!("{} {}", procedure.setting(), environment::digest_with(environment)).as_bytes());
        let wanted = Manifest {
            setting,
            goal: procedure.goal(),
            is_of_a_commit: sources.commit.is_some(),
            listing: sources.listing.clone(),
            ..Manifest::default()
        };
        self.put_on_stage(None)?;
        let mut candidates = self.candidates(&wanted.setting);
        let is_it = |Build { manifest, .. }: &Build| {
            manifest.log.is_some() && manifest.listing == wanted.listing && manifest.goal == wanted.goal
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
            let _ = fs::remove_dir_all(home);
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
                traces: Some(Vec::new()),
            };
            let result = procedure.run(&mut job)?;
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
        Ok(Build { home, manifest })
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        let _ = self.put_on_stage(None);
        let _ = self.clear();
    }
}
