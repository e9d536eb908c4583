//! Where one side's programs run: a copy of its build that looks the same to each of them.

use crate::files;
use crate::plan::Settings;
use crate::plan::builds::{BuildCache, is_environment};
use crate::process::samples::{Samples, Sampling};
use crate::process::trace::Trace;
use crate::process::{Ended, Heard, Launch, Patience, Running};
use crate::project::Side;
use crate::project::layouts::Layouts;
use anyhow::{Context, Result, bail};
use fs_err as fs;
use lanebench_experiments::cores;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const USUAL_TIMEOUT: Duration = Duration::from_secs(300);
/// A tree of more files is looked through after a run only if a watched run has written in it.
const SMALL_TREE: usize = 500;
/// A larger file of the checkout is lent as a link, and not as a copy.
const LARGEST_COPY: u64 = 256 << 20;
/// The start of the name of a process's TMPDIR, which lies beside the tree.
pub(super) const TEMPORARY: &str = ".lanebench-tmp";

/// Tells whether a run has changed a file. Another link to it, which moves its `ctime`, is no change.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Folder,
    File { inode: u64, mode: u32, bytes: u64, modified: (i64, i64) },
}

impl State {
    fn new(file: &Metadata) -> Self {
        let modified = (file.mtime(), file.mtime_nsec());
        if file.is_dir() {
            Self::Folder
        } else {
            Self::File { inode: file.ino(), mode: file.mode(), bytes: file.len(), modified }
        }
    }
}

pub(crate) struct WorkingCopy<'a> {
    pub(crate) side: &'a Side,
    pub(crate) cache: &'a BuildCache,
    /// Where its copy is while another is on the stage.
    folder: PathBuf,
    /// What each run is to find, by its path in the tree.
    pristine: RefCell<HashMap<PathBuf, State>>,
    /// The files that it has from the user's checkout.
    lent: RefCell<BTreeMap<PathBuf, PathBuf>>,
    /// Those of them that a run makes where it finds none.
    pub(super) makes_itself: RefCell<BTreeSet<PathBuf>>,
    layouts: RefCell<Vec<(PathBuf, Layouts)>>,
    /// Whether its programs are known to write in the tree, or could not be seen not to.
    pub(super) writes: Cell<bool>,
    /// The files outside the tree that they write from their start.
    pub(super) outside_outputs: RefCell<Vec<PathBuf>>,
    is_dirty: Cell<bool>,
    live: Cell<usize>,
    /// While its processes are watched, the trace of each that has ended.
    pub(super) traces: RefCell<Option<Vec<Option<Trace>>>>,
    /// While its processes are sampled, how, and what those that have ended gave.
    pub(super) sampling: RefCell<Option<(Sampling, Samples)>>,
    pub(crate) patience: Cell<Patience>,
}

impl<'a> WorkingCopy<'a> {
    pub(crate) fn new(side: &'a Side, cache: &'a BuildCache, settings: &Settings) -> Result<Self> {
        let timeout = settings.timeout.map_or(USUAL_TIMEOUT, Duration::from_secs_f64);
        let folder = cache.working_copy(&side.build, side.commit.as_deref()).context("cannot copy a build")?;
        let states = files::walk(&cache.tree())?.into_iter().map(|(path, file)| (path, State::new(&file)));
        Ok(Self {
            side,
            cache,
            pristine: RefCell::new(states.collect()),
            folder,
            lent: RefCell::default(),
            makes_itself: RefCell::default(),
            layouts: RefCell::default(),
            writes: Cell::new(false),
            outside_outputs: RefCell::default(),
            is_dirty: Cell::new(false),
            live: Cell::new(0),
            traces: RefCell::new(None),
            sampling: RefCell::new(None),
            patience: Cell::new(Patience { timeout, deadline: None }),
        })
    }

    pub(crate) fn set_deadline(&self, deadline: Option<Instant>) {
        self.patience.update(|patience| Patience { deadline, ..patience });
    }

    /// Puts it on the stage, and returns where its files then are.
    pub(crate) fn enter(&self) -> Result<PathBuf> {
        self.cache.put_on_stage(Some(&self.folder)).map(|()| self.cache.tree())
    }

    /// The paths that a run has made, changed or removed, each folder before what it holds.
    pub(super) fn changes(&self) -> Result<Vec<PathBuf>> {
        let pristine = self.pristine.borrow();
        if !self.writes.get() && pristine.len() > SMALL_TREE && self.traces.borrow().is_none() {
            return Ok(Vec::new());
        }
        let now: HashMap<PathBuf, State> =
            files::walk(&self.enter()?)?.into_iter().map(|(path, file)| (path, State::new(&file))).collect();
        let mut paths: Vec<PathBuf> =
            now.keys().chain(pristine.keys()).filter(|path| now.get(*path) != pristine.get(*path)).cloned().collect();
        // Asking git about the tree may refresh its index.
        paths.retain(|path| !path.starts_with(".git"));
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    fn note_state(&self, tree: &Path, path: &Path) -> Result<()> {
        for ancestor in path.ancestors().filter(|ancestor| !ancestor.as_os_str().is_empty()) {
            self.pristine.borrow_mut().insert(ancestor.into(), State::new(&tree.join(ancestor).symlink_metadata()?));
        }
        Ok(())
    }

    /// Undoes all that the last run did in the tree.
    pub(super) fn reset(&self) -> Result<()> {
        if !self.is_dirty.replace(false) {
            return Ok(());
        }
        let tree = self.enter()?;
        for path in self.changes()? {
            let origin = self.lent.borrow().get(&path).cloned().unwrap_or(self.side.build.tree.join(&path));
            let target = tree.join(&path);
            let is_shared =
                |copied: Metadata| origin.symlink_metadata().is_ok_and(|origin| origin.ino() == copied.ino());
            if target.symlink_metadata().is_ok_and(is_shared) {
                self.side.build.discard();
                bail!(
                    "a run changed {}, which is machine code of the build, so no later run would start alike",
                    path.display()
                );
            }
            files::remove(&target)?;
            let before = self.pristine.borrow().get(&path).copied();
            match before {
                None => continue,
                Some(State::Folder) => fs::create_dir(&target)?,
                Some(State::File { .. }) => files::copy(&origin, &target)?,
            }
            self.note_state(&tree, &path)?;
        }
        Ok(())
    }

    /// Gives it a file of the checkout, unless it has one of that name, and says whether it did. A link becomes a copy
    /// once it is known to write.
    pub(super) fn share(&self, path: &Path) -> Result<bool> {
        self.reset()?;
        let tree = self.enter()?;
        let origin = self.cache.repository.root.join(path);
        let is_taken = |candidate: &Path| matches!(self.pristine.borrow().get(candidate), Some(State::File { .. }));
        let target = tree.join(path);
        let is_linked =
            is_environment(&origin) || fs::symlink_metadata(&origin)?.len() > LARGEST_COPY && !self.writes.get();
        let needs_copy =
            self.lent.borrow().contains_key(path) && target.is_symlink() && !origin.is_symlink() && !is_linked;
        if !needs_copy && (path.ancestors().any(is_taken) || self.pristine.borrow().contains_key(path)) {
            return Ok(false);
        }
        if is_linked { files::link(&origin, &target) } else { files::copy(&origin, &target) }?;
        self.lent.borrow_mut().insert(path.into(), origin);
        self.note_state(&tree, path).map(|()| true)
    }

    /// What its runs and its build were given from the checkout.
    pub(super) fn lent(&self) -> Vec<PathBuf> {
        self.lent
            .borrow()
            .keys()
            .cloned()
            .chain(self.side.build.manifest.given.iter().map(|file| file.0.clone()))
            .collect()
    }

    /// Readies other layouts of this file of machine code, and says whether there are any.
    pub(super) fn add_layouts(&self, path: &Path) -> Result<bool> {
        if self.layouts.borrow().iter().any(|(known, _)| known == path) {
            return Ok(true);
        }
        let built = self.enter()?.join(path);
        let makers = self.side.build.manifest.log.iter().flat_map(|log| log.makers([path].into_iter()));
        let link = makers.into_iter().find_map(|task| task.link.as_ref());
        let Some(layouts) = link.and_then(|link| Layouts::new(link, &built, &self.cache.passing())) else {
            return Ok(false);
        };
        self.layouts.borrow_mut().push((path.into(), layouts));
        Ok(true)
    }

    /// Puts the code of this pass's layout where the build put it, since others may look for it there.
    pub(crate) fn lay_out(&self, pass: usize) -> Result<()> {
        self.reset()?;
        let tree = self.enter()?;
        for (path, layouts) in &*self.layouts.borrow() {
            let file = layouts.file(pass).context("cannot link the program again")?;
            fs::remove_file(tree.join(path)).and_then(|()| fs::hard_link(file, tree.join(path)))?;
            self.note_state(&tree, path)?;
        }
        Ok(())
    }

    /// A file for a program to write its report to, which does not exist yet.
    pub(super) fn report_file(&self) -> Result<PathBuf> {
        let path = self.cache.scratch.join("report");
        Ok(files::remove(&path).map(|()| path)?)
    }

    /// It must be given to [`Self::finish`].
    pub(super) fn start(&self, launch: Launch) -> Result<Running> {
        self.patience.get().check_deadline()?;
        let tree = self.enter()?;
        let temporary = tree.with_file_name(format!("{TEMPORARY}{:02}", self.live.get()));
        if self.live.get() == 0 {
            self.reset()?;
        }
        files::remove(&temporary).and_then(|()| fs::create_dir(&temporary))?;
        let ours = Launch::default().env("TMPDIR", temporary).env("NO_COLOR", "1").env("RUST_BACKTRACE", "0");
        let running = Launch {
            environment: [ours.environment, self.side.environment.clone(), launch.environment.clone()].concat(),
            core: cores::fast(cores::allowed()).first().copied(),
            watch: (self.traces.borrow().is_some() && self.cache.can_trace)
                .then(|| self.cache.redirection.watch.clone()),
            sampling: self.sampling.borrow().as_ref().map(|(sampling, _)| sampling.clone()),
            ..launch
        }
        .start(&self.cache.scratch, None)?;
        self.live.set(self.live.get() + 1);
        self.is_dirty.set(true);
        Ok(running)
    }

    pub(super) fn finish(&self, running: Running, heard: Heard) -> Result<Ended> {
        self.live.set(self.live.get() - 1);
        let mut ended = running.finish(heard)?;
        files::require_room(&self.cache.scratch)?;
        if self.writes.get() {
            files::require_room(&self.cache.passing())?;
        }
        self.traces.borrow_mut().iter_mut().for_each(|traces| traces.push(ended.trace.take()));
        if let Some(((_, all), samples)) = self.sampling.borrow_mut().as_mut().zip(ended.samples.take()) {
            all.add(samples);
        }
        Ok(ended)
    }

    /// Runs a program to its end.
    pub(crate) fn run(&self, launch: Launch) -> Result<Ended> {
        let running = self.start(launch)?;
        let heard = running.listen(None, self.patience.get(), &mut |_| {})?;
        self.finish(running, heard)
    }
}

impl Drop for WorkingCopy<'_> {
    fn drop(&mut self) {
        let _ = self.cache.put_on_stage(None);
        let _ = files::remove(&self.folder);
    }
}
