//! Where a repository's revisions are built, kept and run.
//!
//! Every side is built and run at one path, the *stage*, onto which its folder is renamed for each turn. So no side
//! can reach another's files, the same source gives the same bytes, and one side's build can start from another's.

mod compilers;
mod environment;
mod job;
mod log;
mod neighbours;
mod sources;

pub(crate) use compilers::Unit;
pub(crate) use environment::{Redirection, Variables};
pub(crate) use job::{Job, refuse_checkout};
pub(crate) use log::{Link, Log, Task};
pub(crate) use sources::{Listing, Sources, environments, is_environment, untracked_at};

use super::Repository;
use super::tools::{cache, lock};
use crate::files::{self, FilePath, digest};
use crate::process::{Launch, Watch, can_trace};
use anyhow::{Context, Result};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::time::{Duration, SystemTime};

/// The builds of one repository that are kept, and the repositories.
const KEPT_BUILDS: usize = 6;
const KEPT_REPOSITORIES: usize = 12;
/// A build that is given one missing file may then miss another. This many rounds of that are enough for any.
const MOST_GIFTS: usize = 8;
/// A build's folder stands for the checkout's parent. Besides the side's files and their neighbours, it holds what its
/// linkers were given, and what is known of it.
const LINKS: &str = ".lanebench-links";
const MANIFEST: &str = ".lanebench-manifest";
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
    head: String,
    pub(crate) listing: Listing,
    /// Those of its files that are ignored ones of the checkout.
    pub(crate) given: BTreeSet<FilePath>,
    /// `None` if it could not be watched.
    pub(crate) log: Option<Log>,
    pub(crate) result: Vec<u8>,
}

impl Manifest {
    /// The files of its revision that the other lacks, or has otherwise.
    pub(crate) fn changed_from(&self, other: &Self) -> BTreeSet<&Path> {
        let differs =
            |file: &&FilePath| other.listing.get(*file) != self.listing.get(*file) && !self.given.contains(*file);
        self.listing.keys().filter(differs).map(|file| &**file).collect()
    }
}

/// A finished build. Its folder is not removed or changed while this lives.
pub(crate) struct Build {
    pub(crate) home: PathBuf,
    /// Its files, while it is not on the stage.
    pub(crate) tree: PathBuf,
    pub(crate) manifest: Manifest,
}

impl Build {
    /// Whether it may have drawn on its commit's name, as with `git describe`, and `sources` have another.
    fn names_another_commit(&self, sources: &Sources) -> bool {
        let has_asked_git = |log: &Log| !log.only_compilers_read([Path::new(".git/HEAD")].into_iter());
        self.manifest.head != sources.head && self.manifest.log.as_ref().is_some_and(has_asked_git)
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
        let may_update = (folders.is_empty() && !self.names_another_commit(sources) || procedure.tracks_files())
            && log.only_compilers_read(changed.iter().copied().chain(folders));
        may_update.then_some(changed)
    }
}

/// What `parent` holds, the last used first.
pub(crate) fn by_last_use(parent: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> =
        fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(folder.metadata().and_then(|file| file.modified()).ok()));
    folders
}

fn mark_used(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.set_modified(SystemTime::now()));
}

pub(crate) struct BuildCache {
    pub(crate) repository: Repository,
    pub(crate) redirection: Redirection,
    pub(crate) scratch: PathBuf,
    /// Whether a trace is known to work here.
    pub(crate) can_trace: bool,
    folder: PathBuf,
    /// Where a side's files are while it is on the stage.
    tree: PathBuf,
    /// What the last build has looked for in vain.
    missed: RefCell<Vec<PathBuf>>,
    /// Where the folder that is on the stage belongs.
    staged: RefCell<Option<PathBuf>>,
    in_use: RefCell<Vec<Weak<Build>>>,
    _lock: File,
}

impl BuildCache {
    /// Waits until no other command uses the repository's builds of this name.
    pub(crate) fn open(repository: &Repository, name: &str, scratch: &Path) -> Result<Self> {
        let all = cache("builds")?;
        let folder = all.join(digest(&[repository.root.as_os_str().as_encoded_bytes(), name.as_bytes()].concat()));
        fs::create_dir_all(folder.join("builds"))?;
        let lock = lock(&folder, &format!("building or timing {}", repository.root.display()))?;
        mark_used(&folder);
        for other in by_last_use(&all).iter().skip(KEPT_REPOSITORIES) {
            if let Ok(held) = File::open(other.join("lock"))
                && held.try_lock().is_ok()
            {
                let _ = files::remove(&other.join("builds"));
            }
        }
        let tree = neighbours::place_in(&folder.join("stage"), &repository.root);
        let (staged, in_use, missed) = Default::default();
        let opened = Self {
            repository: repository.clone(),
            redirection: Redirection::new(&repository.root, &tree, &all, scratch),
            scratch: scratch.into(),
            can_trace: can_trace(scratch)?,
            folder,
            tree,
            missed,
            staged,
            in_use,
            _lock: lock,
        };
        opened.clear()?;
        fs::create_dir(opened.passing())?;
        fs::create_dir_all(opened.stage().parent().expect("it lies in the cache"))?;
        neighbours::link_above(&repository.root, &opened.tree);
        Ok(opened)
    }

    /// Removes what is of use to one command only.
    fn clear(&self) -> std::io::Result<()> {
        files::remove(&self.folder.join("stage")).and_then(|()| files::remove(&self.passing()))
    }

    pub(crate) fn stage(&self) -> PathBuf {
        self.tree.parent().expect("it lies in the cache").into()
    }

    /// Where a side's files are while it is on the stage.
    pub(crate) fn tree(&self) -> PathBuf {
        self.tree.clone()
    }

    /// Where they are while the side's folder is at `home`.
    fn tree_in(&self, home: &Path) -> PathBuf {
        home.join(self.tree.file_name().expect("it has a name"))
    }

    /// Gives the side on the stage what the checkout has besides its files: a repository at `head`, and neighbours.
    fn furnish(&self, head: &str) -> Result<()> {
        neighbours::link(&self.repository.root, &self.tree);
        self.repository.share_history(head, &self.tree)
    }

    /// The paths in the checkout that a side may read, if it was given these of its files.
    pub(crate) fn readable<'p>(&self, given: impl Iterator<Item = &'p Path>) -> Vec<PathBuf> {
        given.chain([Path::new(".git/objects")]).map(|path| self.repository.root.join(path)).collect()
    }

    /// A folder on the stage's file system, which lasts as long as this command.
    pub(crate) fn passing(&self) -> PathBuf {
        self.folder.join("passing")
    }

    /// A file that stays with the builds.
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
    /// is large and is never changed in place, so it is linked and not copied. It is left on the stage, at `commit` or
    /// else where the work tree is.
    pub(crate) fn working_copy(&self, build: &Build, commit: Option<&str>) -> Result<PathBuf> {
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
        self.put_on_stage(Some(&copy))?;
        self.furnish(&self.repository.commit(commit.unwrap_or("HEAD"))?).map(|()| copy)
    }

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

impl Drop for BuildCache {
    fn drop(&mut self) {
        let _ = self.put_on_stage(None);
        let _ = self.clear();
    }
}
