//! Where a repository's revisions are built, kept and run.
//!
//! Every side is built and run at one path, the *stage*, onto which its folder is renamed for each turn. So no side
//! can reach another's files, the same source gives the same bytes, and one side's build can start from another's.

mod cache;
mod compilers;
mod environment;
mod job;
mod log;
mod make;
mod neighbours;
mod sources;

pub(crate) use cache::{BuildCache, by_last_use};
pub(crate) use compilers::Unit;
pub(crate) use environment::{Redirection, Variables};
pub(crate) use job::{Job, refuse_checkout};
pub(crate) use log::{Link, Log, Task};
pub(crate) use sources::{Listing, Sources, environments, is_environment, untracked_at};

use crate::files::FilePath;
use crate::process::Launch;
use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A build's folder stands for the checkout's parent. Besides the side's files and their neighbours, it holds what its
/// linkers were given, and what is known of it.
const LINKS: &str = ".lanebench-links";
const MANIFEST: &str = ".lanebench-manifest";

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
