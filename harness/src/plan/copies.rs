//! Copies of a revision or of the work tree, built once and kept. Every copy's path has the same length, so that a
//! path which a compiler puts in the code moves nothing.

use super::Repository;
use super::tools::{cache, lock, output_of};
use crate::machine::digest;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

const KEPT_COPIES: usize = 12;
const DONE: &str = "done";
/// Folders that hold one of these are a build's or lanebench's own, whether or not git ignores them.
const NOT_SOURCE: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", ".index.html.lock"];
const BUILD_VARIABLES: [&str; 9] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "CPATH", "LDFLAGS", "LIBRARY_PATH", "RUSTFLAGS"];

/// A commit, or else the work tree.
pub(super) struct Version<'r> {
    pub(super) repository: &'r Repository,
    pub(super) commit: Option<String>,
}

/// It is not removed while this lives.
pub(crate) struct Copy {
    /// Holds the tree, and what is known of its build.
    pub(super) home: PathBuf,
    pub(crate) tree: PathBuf,
    /// Of its files and of how they were built.
    pub(super) digest: String,
    _lock: File,
}

fn source_files(repository: &Repository) -> Result<Vec<PathBuf>> {
    let mut files = repository.work_tree_files()?;
    let folders: BTreeSet<&Path> =
        files.iter().flat_map(|file| file.ancestors().skip(1)).filter(|folder| folder.parent().is_some()).collect();
    let is_output = |folder: &&Path| NOT_SOURCE.iter().any(|mark| repository.root.join(folder).join(mark).exists());
    let outputs: Vec<PathBuf> = folders.into_iter().filter(is_output).map(PathBuf::from).collect();
    files.retain(|file| !outputs.iter().any(|folder| file.starts_with(folder)));
    Ok(files)
}

fn copy_file(from: &Path, to: &Path) -> std::io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::read_link(from) {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        // A build must take it for new, and some systems copy the time too.
        Err(_) => fs::copy(from, to).and_then(|_| File::open(to)?.set_modified(SystemTime::now())),
    }
}

/// What besides its files decides how a tree builds.
fn toolchain() -> String {
    let is_relevant = |name: &str| {
        BUILD_VARIABLES.contains(&name)
            || ["CARGO_PROFILE_", "CARGO_BUILD_", "CARGO_ENCODED_"].iter().any(|start| name.starts_with(start))
    };
    let variables: BTreeSet<_> = std::env::vars_os().filter(|(name, _)| is_relevant(&name.to_string_lossy())).collect();
    let versions = ["cc", "rustc"].map(|program| output_of(Command::new(program).arg("--version")).unwrap_or_default());
    format!("{variables:?} {versions:?}")
}

/// Removes all but the copies that were used last, unless they are in use.
fn evict(copies: &Path) {
    let mut homes: Vec<PathBuf> = fs::read_dir(copies)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|home| home.is_dir())
        .collect();
    homes.sort_by_cached_key(|home| {
        std::cmp::Reverse(home.join("used").metadata().and_then(|file| file.modified()).ok())
    });
    for home in homes.iter().skip(KEPT_COPIES) {
        if File::open(home).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = fs::remove_file(home.join(DONE));
            let _ = fs::remove_dir_all(home);
        }
    }
}

impl Version<'_> {
    pub(super) fn name(&self) -> String {
        self.commit.as_ref().map_or("the work tree".into(), |commit| format!("commit {commit:.12}"))
    }

    /// The copy that `build` has made as `how` says, now or in an earlier run.
    pub(super) fn built(&self, how: &str, build: impl FnOnce(&Copy) -> Result<()>) -> Result<Copy> {
        let root = &self.repository.root;
        let files = if self.commit.is_some() { Vec::new() } else { source_files(self.repository)? };
        let content = |file: &PathBuf| {
            let bytes = fs::read_link(root.join(file)).map(|target| target.into_os_string().into_encoded_bytes());
            let bytes = bytes
                .or_else(|_| fs::read(root.join(file)))
                .with_context(|| format!("cannot read {}", file.display()))?;
            Ok(format!("{} {}\n", file.display(), digest(&bytes)))
        };
        let contents: String = files.iter().map(content).collect::<Result<_>>()?;
        let digest = digest(
            format!("{:?} {contents} {how} {} {}", self.commit, toolchain(), env!("LANEBENCH_COMMIT")).as_bytes(),
        );
        // One build at a time: builds that share their dependencies go by the times of files.
        let copies = cache("copies")?;
        let _building = lock(&copies)?;
        let home = copies.join(&digest);
        if !home.join(DONE).exists() {
            let _ = fs::remove_dir_all(&home);
        }
        fs::create_dir_all(home.join("tree")).and_then(|()| fs::write(home.join("used"), "now"))?;
        let in_use = File::open(&home).and_then(|folder| folder.lock_shared().map(|()| folder))?;
        let copy = Copy { tree: home.join("tree"), home, digest, _lock: in_use };
        if !copy.home.join(DONE).exists() {
            evict(&copies);
            crate::tell(&format!("building {}", self.name()));
            self.commit.iter().try_for_each(|commit| self.repository.export(commit, &copy.tree))?;
            files.iter().try_for_each(|file| copy_file(&root.join(file), &copy.tree.join(file)))?;
            build(&copy).with_context(|| format!("cannot build {}", self.name()))?;
            fs::write(copy.home.join(DONE), "")?;
        }
        Ok(copy)
    }
}
