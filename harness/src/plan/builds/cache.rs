//! The folders in which a repository's builds are kept, and the stage.

use super::{Build, MANIFEST, Redirection, neighbours};
use crate::files::{self, digest};
use crate::plan::Repository;
use crate::plan::tools::{cache, lock};
use crate::process::can_trace;
use anyhow::Result;
use fs_err as fs;
use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Weak;
use std::time::SystemTime;

/// The repositories whose builds are kept.
const KEPT_REPOSITORIES: usize = 12;

/// What `parent` holds, the last used first.
pub(crate) fn by_last_use(parent: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> =
        fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(folder.metadata().and_then(|file| file.modified()).ok()));
    folders
}

pub(super) fn mark_used(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.set_modified(SystemTime::now()));
}

pub(crate) struct BuildCache {
    pub(crate) repository: Repository,
    pub(crate) redirection: Redirection,
    pub(crate) scratch: PathBuf,
    /// Whether a trace is known to work here.
    pub(crate) can_trace: bool,
    pub(super) folder: PathBuf,
    /// Where a side's files are while it is on the stage.
    tree: PathBuf,
    /// What the last build has looked for in vain.
    pub(super) missed: RefCell<Vec<PathBuf>>,
    /// Where the folder that is on the stage belongs.
    staged: RefCell<Option<PathBuf>>,
    pub(super) in_use: RefCell<Vec<Weak<Build>>>,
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
    pub(super) fn tree_in(&self, home: &Path) -> PathBuf {
        home.join(self.tree.file_name().expect("it has a name"))
    }

    /// Gives the side on the stage what the checkout has besides its files: a repository at `head`, and neighbours.
    pub(super) fn furnish(&self, head: &str) -> Result<()> {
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
}

impl Drop for BuildCache {
    fn drop(&mut self) {
        let _ = self.put_on_stage(None);
        let _ = self.clear();
    }
}
