//! The files that one side is built from.

use crate::files::{self, FilePath, digest, digest_file, is_executable, is_machine_code};
use crate::plan::Repository;
use anyhow::{Context, Result, ensure};
use fs_err::File;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

/// A folder that holds one of these was made by a build, or by lanebench.
const OUTPUT_MARKS: [&str; 4] = ["CACHEDIR.TAG", "CMakeCache.txt", "meson-private", ".index.html.lock"];
/// How old an untracked file is made to look, so that `make` takes none for up to date,
const UNTRACKED_AGE: Duration = Duration::from_secs(48 * 3600);
/// and a tracked one that has not changed lately.
const UNCHANGED_AGE: Duration = Duration::from_secs(24 * 3600);

/// By its path, a digest of each file's bytes and of whether it can be executed.
pub(crate) type Listing = BTreeMap<FilePath, String>;

pub(crate) struct Sources {
    /// `None` for the work tree.
    pub(crate) commit: Option<String>,
    pub(crate) listing: Listing,
    /// The commit that its own repository is at.
    pub(super) head: String,
    pub(crate) untracked: BTreeSet<PathBuf>,
    /// The ignored files of the checkout that it was given, since its build looks for them.
    pub(super) given: BTreeSet<FilePath>,
    /// Files are as old as their last changes, in seconds that keep their order. So `make` renews a tracked file that
    /// is generated from a newer one, as it would in the checkout.
    ages: HashMap<PathBuf, u64>,
    folder: TempDir,
}

pub(crate) fn is_output_folder(folder: &Path) -> bool {
    OUTPUT_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// Whether it holds a language's installed packages. It is too large to copy, so a side gets a link to it.
pub(crate) fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() || folder.ends_with("node_modules") && folder.is_dir()
}

/// Those at the checkout's root. A trace does not show that a program in one was missing, so they are given unasked.
pub(crate) fn environments(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(root).into_iter().flatten().flatten();
    entries.filter(|entry| is_environment(&entry.path())).map(|entry| entry.file_name().into())
}

/// The checkout's files that git does not track, at these paths or under them. A program must come from its own
/// revision, so none is among them, and neither is what a build has made.
pub(crate) fn untracked_at(repository: &Repository, mut paths: Vec<PathBuf>) -> Result<BTreeSet<PathBuf>> {
    let root = &repository.root;
    let mut found = BTreeSet::new();
    while let Some(path) = paths.pop() {
        let real = root.join(&path);
        let is_root = path.as_os_str().is_empty();
        let folders = || path.ancestors().filter(|folder| !folder.as_os_str().is_empty());
        if let Some(environment) = folders().filter(|folder| is_environment(&root.join(folder))).last() {
            found.insert(environment.into());
        } else if path.iter().any(|part| part == ".git") || folders().any(|folder| is_output_folder(&root.join(folder)))
        {
            continue;
        } else if real.is_file() || real.is_symlink() {
            found.extend((!is_executable(&real) && !is_machine_code(&real)).then_some(path));
        } else {
            // Many programs list the root, which says nothing of the folders in it.
            let entries = std::fs::read_dir(real).into_iter().flatten().flatten();
            paths.extend(
                entries.filter(|entry| !is_root || entry.path().is_file()).map(|entry| path.join(entry.file_name())),
            );
        }
    }
    if !found.is_empty() {
        repository
            .tracked_files()?
            .iter()
            .flat_map(|file| file.ancestors())
            .for_each(|tracked| _ = found.remove(tracked));
    }
    Ok(found)
}

/// The untracked files that may be new source: not machine code, and nothing that a build or lanebench has made.
fn new_files(repository: &Repository, tracked: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let root = &repository.root;
    let source_folders: HashSet<&Path> = tracked.iter().flat_map(|file| file.ancestors()).collect();
    let is_output = |file: &PathBuf| {
        let in_results = |folder: &Path| root.join(folder).join(".index.html.lock").exists();
        file.ancestors().skip(1).any(|folder| {
            in_results(folder) && folder.parent().is_some()
                || !source_folders.contains(folder)
                    && (is_output_folder(&root.join(folder)) || is_environment(&root.join(folder)))
        }) || file.iter().any(|part| part == "CMakeFiles" || OUTPUT_MARKS.iter().any(|mark| part == *mark))
    };
    let mut files = repository.untracked_files()?;
    files.retain(|file| !is_output(file) && !is_machine_code(&root.join(file)));
    Ok(files)
}

impl Sources {
    /// Those of a commit, or else of the work tree.
    pub(crate) fn gather(repository: &Repository, commit: Option<String>, within: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("sources").tempdir_in(within)?;
        let head = commit.clone().map_or_else(|| repository.commit("HEAD"), Ok)?;
        let mut changes = repository.recent_changes(&head)?;
        let (listing, untracked, given, ages) = Default::default();
        let mut sources = Self { commit, listing, head, untracked, given, ages, folder };
        if let Some(commit) = &sources.commit {
            repository.export(commit, sources.folder.path())?;
        } else {
            repository.refuse_sparse()?;
            let tracked = repository.tracked_files()?;
            sources.untracked.extend(new_files(repository, &tracked)?);
            let edited = repository.ask(&["diff-index", "--name-only", "-z", "HEAD"])?;
            let mut edited: Vec<PathBuf> = edited.split('\0').map(PathBuf::from).collect();
            edited
                .sort_by_cached_key(|file| repository.root.join(file).metadata().and_then(|file| file.modified()).ok());
            changes.splice(0..0, edited.into_iter().rev().map(|file| vec![file]));
            for file in tracked.iter().chain(&sources.untracked) {
                let copied = files::copy(&repository.root.join(file), &sources.folder.path().join(file));
                copied.with_context(|| format!("cannot copy {}", file.display()))?;
            }
        }
        let ages = changes
            .into_iter()
            .enumerate()
            .rev()
            .flat_map(|(age, files)| files.into_iter().map(move |file| (file, age as u64)));
        sources.ages = ages.collect();
        for (file, _) in files::walk(sources.folder.path())?.into_iter().filter(|(_, file)| !file.is_dir()) {
            sources.list(&file)?;
        }
        Ok(sources)
    }

    fn list(&mut self, file: &Path) -> Result<()> {
        let path = self.folder.path().join(file);
        let kind = if path.is_symlink() {
            "link"
        } else if is_executable(&path) {
            "program"
        } else {
            "file"
        };
        self.listing.insert(file.into(), format!("{kind} {}", digest_file(&path)?));
        Ok(())
    }

    /// Leaves out the untracked files that a build is known to make. They are left over from one in the checkout.
    pub(crate) fn drop_products(&mut self, products: &HashSet<&Path>) {
        self.listing.retain(|file, _| !self.untracked.contains(&**file) || !products.contains(&**file));
    }

    pub(crate) fn name(&self) -> String {
        self.commit.as_ref().map_or("the work tree".into(), |commit| format!("commit {commit:.12}"))
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Whether it has this file, or any in this folder.
    pub(crate) fn has(&self, path: &Path) -> bool {
        self.listing.keys().any(|file| file.starts_with(path))
    }

    pub(crate) fn digest(&self) -> String {
        digest(format!("{:?}", self.listing).as_bytes())
    }

    /// Adds the file or the folder `path` as it is under `root`, over what is there.
    pub(crate) fn lay_over(&mut self, root: &Path, path: &Path) -> Result<()> {
        let inside = if root.join(path).is_dir() { files::walk(&root.join(path))? } else { Vec::new() };
        let inside = inside.into_iter().filter(|(_, file)| !file.is_dir()).map(|(file, _)| path.join(file));
        for file in inside.chain((!root.join(path).is_dir()).then(|| path.into())) {
            let target = self.folder.path().join(&file);
            let is_link = |folder: &Path| folder.starts_with(self.folder.path()) && folder.is_symlink();
            ensure!(
                !target.ancestors().skip(1).any(is_link),
                "{} lies behind a link in {}",
                file.display(),
                self.name()
            );
            files::copy(&root.join(&file), &target).with_context(|| format!("cannot copy {}", file.display()))?;
            self.untracked.remove(&file);
            self.list(&file)?;
        }
        Ok(())
    }

    /// Adds those of these ignored files of the checkout that it lacks, and says whether there were any.
    pub(super) fn give(&mut self, root: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Result<bool> {
        let before = self.given.len();
        for path in paths.into_iter().filter(|path| root.join(path).exists()) {
            if path.ancestors().any(|taken| self.listing.contains_key(taken)) || self.folder.path().join(&path).exists()
            {
                continue;
            } else if is_environment(&root.join(&path)) {
                files::link(&root.join(&path), &self.folder.path().join(&path))?;
                self.list(&path)?;
            } else {
                self.lay_over(root, &path)?;
            }
            self.given.insert(path.as_path().into());
            self.untracked.insert(path);
        }
        Ok(self.given.len() > before)
    }

    /// The files that are not the same in `other`.
    pub(crate) fn changes<'l>(&'l self, other: &'l Listing) -> BTreeSet<&'l Path> {
        let differs = |file: &&FilePath| self.listing.get(*file) != other.get(*file);
        self.listing.keys().chain(other.keys()).filter(differs).map(|file| &**file).collect()
    }

    /// Puts these files into `tree`, and removes those of them that it does not have. Unless the tree is clean, they
    /// are newer than all that it holds.
    pub(super) fn write<'p>(&self, files: impl Iterator<Item = &'p Path>, tree: &Path, is_clean: bool) -> Result<()> {
        let now = SystemTime::now();
        let (present, absent): (Vec<&Path>, Vec<&Path>) = files.partition(|file| self.listing.contains_key(*file));
        absent.into_iter().try_for_each(|file| files::remove(&tree.join(file)))?;
        for file in present {
            let target = tree.join(file);
            files::copy(&self.folder.path().join(file), &target)?;
            if !target.is_symlink() {
                let tracked_age = self.ages.get(file).map_or(UNCHANGED_AGE, |&age| Duration::from_secs(age));
                let age = if self.untracked.contains(file) { UNTRACKED_AGE } else { tracked_age };
                File::open(&target)?.set_modified(if is_clean { now - age } else { now })?;
            }
        }
        Ok(())
    }
}
