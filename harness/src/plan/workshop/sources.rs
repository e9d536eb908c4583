//! The files that one side is built from.

use crate::files::{self, FilePath, digest, digest_file, is_executable, is_machine_code};
use crate::plan::Repository;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

/// A folder that holds one of these was made by a build, or by lanebench.
const OUTPUT_MARKS: [&str; 4] = ["CACHEDIR.TAG", "CMakeCache.txt", "meson-private", ".index.html.lock"];
/// How much older than the tracked files an untracked one is made to look, so that `make` takes none for up to date.
const UNTRACKED_AGE: Duration = Duration::from_secs(24 * 3600);

/// By its path, a digest of each file's bytes and of whether it can be executed.
pub(crate) type Listing = BTreeMap<FilePath, String>;

pub(crate) struct Sources {
    /// `None` for the work tree.
    pub(crate) commit: Option<String>,
    pub(crate) listing: Listing,
    untracked: BTreeSet<PathBuf>,
    folder: TempDir,
}

pub(crate) fn is_output_folder(folder: &Path) -> bool {
    OUTPUT_MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// The untracked files that may be new source: not machine code, and nothing that a build or lanebench has made.
fn new_files(repository: &Repository, tracked: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let root = &repository.root;
    let source_folders: HashSet<&Path> = tracked.iter().flat_map(|file| file.ancestors()).collect();
    let is_output = |file: &PathBuf| {
        let in_results = |folder: &Path| root.join(folder).join(".index.html.lock").exists();
        file.ancestors().skip(1).any(|folder| {
            in_results(folder) && folder.parent().is_some()
                || !source_folders.contains(folder) && is_output_folder(&root.join(folder))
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
        let mut sources = Self { commit, listing: Listing::new(), untracked: BTreeSet::new(), folder };
        if let Some(commit) = &sources.commit {
            repository.export(commit, sources.folder.path())?;
        } else {
            repository.refuse_sparse()?;
            let tracked = repository.tracked_files()?;
            sources.untracked.extend(new_files(repository, &tracked)?);
            for file in tracked.iter().chain(&sources.untracked) {
                let copied = files::copy(&repository.root.join(file), &sources.folder.path().join(file));
                copied.with_context(|| format!("cannot copy {}", file.display()))?;
            }
        }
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

    /// The files that are not the same in `other`.
    pub(crate) fn changes<'l>(&'l self, other: &'l Listing) -> BTreeSet<&'l Path> {
        let differs = |file: &&FilePath| self.listing.get(*file) != other.get(*file);
        self.listing.keys().chain(other.keys()).filter(differs).map(|file| &**file).collect()
    }

    /// Puts these files into `tree`, all as new as each other, and removes those of them that it does not have.
    pub(super) fn write<'p>(&self, files: impl Iterator<Item = &'p Path>, tree: &Path, is_clean: bool) -> Result<()> {
        let now = SystemTime::now();
        let (present, absent): (Vec<&Path>, Vec<&Path>) = files.partition(|file| self.listing.contains_key(*file));
        absent.into_iter().try_for_each(|file| files::remove(&tree.join(file)))?;
        for file in present {
            let target = tree.join(file);
            files::copy(&self.folder.path().join(file), &target)?;
            if !target.is_symlink() {
                let looks_old = is_clean && self.untracked.contains(file);
                File::open(&target)?.set_modified(if looks_old { now - UNTRACKED_AGE } else { now })?;
            }
        }
        Ok(())
    }
}
