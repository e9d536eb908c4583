//! What the watched runs of both sides show together.

use super::observation::Observation;
use crate::files::{self, digest_file, is_machine_code};
use crate::plan::builds::Manifest;
use crate::privacy::portable_path;
use crate::project::working_copy::WorkingCopy;
use crate::project::{NEW, OLD};
use crate::record::Breach;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Whether programs commonly keep files there between their runs. Deeper in the home folder lie tools and data.
fn is_place_for_state(path: &Path) -> bool {
    let home = std::env::home_dir().unwrap_or_default();
    let cache = crate::plan::tools::cache("").ok().and_then(|folder| Some(folder.parent()?.to_path_buf()));
    let shared = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    let mut places =
        shared.into_iter().chain(cache).chain([".local/share", ".local/state"].map(|folder| home.join(folder)));
    places.any(|place| path.starts_with(&place) && path != place) || path.parent() == Some(&home)
}

pub(super) struct Comparison<'o> {
    pub(super) copies: [&'o WorkingCopy<'o>; 2],
    pub(super) seen: &'o [Observation; 2],
    /// What was seen when their benchmarks were listed.
    pub(super) earlier: &'o [Observation; 2],
}

impl Comparison<'_> {
    fn has_one_environment(&self) -> bool {
        self.copies[OLD].side.environment == self.copies[NEW].side.environment
    }

    /// Whether both ran the same bytes on the same files.
    pub(super) fn is_same_code(&self) -> bool {
        let [old, new] = self.seen;
        old.is_watched && self.has_one_environment() && old.files == new.files && old.outside == new.outside
    }

    fn shown(&self, path: &Path) -> String {
        portable_path(path, &self.copies[NEW].cache.repository.root)
    }

    fn manifest(&self, side: usize) -> &Manifest {
        &self.copies[side].side.build.manifest
    }

    /// The files of a side that the other lacks, or has otherwise.
    fn changed_files(&self, side: usize) -> BTreeSet<&Path> {
        self.manifest(side).changed_from(self.manifest(1 - side))
    }

    /// A file that differs between the revisions, of which both runs use one copy: the checkout's, or an installed one.
    fn given_to_both(&self) -> Option<&Path> {
        [OLD, NEW].into_iter().find_map(|side| {
            let changed = self.changed_files(side);
            // An untracked file of the work tree is usually data. It is the change if nothing else is.
            let is_change = self.copies[side].side.commit.is_some() || self.is_same_code();
            let lent = self.copies[1 - side].lent();
            let is_lent = |file: &Path| is_change && lent.iter().any(|lent| lent == file);
            let outside = || self.seen[1 - side].outside.iter().chain(&self.seen[1 - side].outside_probed);
            let is_installed = |file: &Path| {
                let is_its_copy = |path: &PathBuf| {
                    let is_same = |digest: String| self.manifest(side).listing[file].ends_with(&digest);
                    path.metadata().is_ok_and(|copy| copy.is_file() && copy.len() > 0)
                        && digest_file(path).is_ok_and(is_same)
                };
                !self.seen[side].files.contains_key(file)
                    && outside().filter(|path| path.file_name() == file.file_name()).any(is_its_copy)
            };
            changed.into_iter().find(|file| is_lent(file) || is_installed(file))
        })
    }

    /// A file outside the tree in which one run may leave its work for the next, or an earlier run by hand has.
    fn outside_state(&self) -> Option<&PathBuf> {
        let [old, new] = self.seen;
        let [earlier_old, earlier_new] = self.earlier;
        let is_only_new = |path: &&PathBuf| {
            self.has_one_environment() && !old.outside.contains(*path) && !old.outside_probed.contains(*path)
        };
        let is_cached = |path: &&PathBuf| is_place_for_state(path) && !is_machine_code(path);
        let found = new.outside.iter().chain(&new.outside_probed).filter(is_cached);
        // The very first run may have made what the later ones only read.
        let made =
            earlier_new.outside_state.union(&earlier_old.outside_state).filter(|path| new.outside.contains(*path));
        new.outside_state.iter().chain(&old.outside_state).chain(made).chain(found.filter(is_only_new)).next()
    }

    fn left_in_checkout(&self) -> Option<PathBuf> {
        let is_read = |file: &&PathBuf| self.seen.iter().any(|seen| seen.data.contains(*file));
        self.copies[OLD].makes_itself.borrow().iter().find(is_read).cloned()
    }

    /// Whether a side's code was compiled without optimisation: most of it, or any that the change reaches.
    fn is_unoptimised(&self, side: usize) -> bool {
        let Some(log) = &self.manifest(side).log else { return false };
        let changed = self.changed_files(side);
        let mut tasks = log.makers(self.seen[side].code.iter().map(PathBuf::as_path));
        tasks.retain(|task| task.unit.is_some());
        let plain: Vec<_> =
            tasks.iter().filter(|task| task.unit.as_ref().is_some_and(|unit| !unit.is_optimised)).collect();
        2 * plain.len() > tasks.len() || plain.iter().any(|task| log.reads_any(task, &changed))
    }

    /// A data file that differs between the sides, or that only one of them reads.
    fn other_input(&self) -> Option<&PathBuf> {
        let [old, new] = self.seen;
        let differs = |path: &&PathBuf| match path.is_relative() {
            true => {
                old.files.get(*path) != new.files.get(*path) || old.data.contains(*path) != new.data.contains(*path)
            }
            false => {
                old.data.contains(*path) != new.data.contains(*path)
                    && self.has_one_environment()
                    && !is_place_for_state(path)
            }
        };
        old.data.union(&new.data).find(differs)
    }

    /// Whether the runs passed by all that the revisions hold, or all the code that their builds made.
    fn misses_own_code(&self) -> bool {
        let new = &self.seen[NEW];
        let build = &self.copies[NEW].side.build;
        let mut written = build.manifest.log.iter().flat_map(|log| log.written());
        new.is_watched
            && new.code.is_empty()
            && (!new.reads_the_tree
                || self.is_same_code() && written.any(|path| files::is_machine_code(&build.tree.join(path))))
    }

    /// A program that fails unnoticed, unless the command expects that and it fails on both sides.
    fn hidden_failure(&self) -> Option<&String> {
        let [old, new] = self.seen.each_ref().map(|seen| &seen.hidden_failures);
        let is_excused = |name: &&String| old.get(*name) == Some(&true) && new.get(*name) == Some(&true);
        old.keys().chain(new.keys()).find(|name| !is_excused(name))
    }

    pub(super) fn breaches(&self, is_compiled: bool) -> Vec<Breach> {
        let can_differ = !self.is_same_code();
        let unoptimised = [NEW, OLD].into_iter().find(|&side| self.is_unoptimised(side));
        let breaches = [
            self.given_to_both().map(|file| Breach::GivenToBoth { file: self.shown(file) }),
            unoptimised.map(|side| Breach::Unoptimised { is_old: side == OLD }),
            self.misses_own_code().then(|| Breach::OtherProgram { file: self.shown(&self.seen[NEW].last_program) }),
            self.other_input().map(|file| Breach::OtherInput { file: self.shown(file) }),
            self.hidden_failure().filter(|_| !is_compiled).map(|name| Breach::HiddenFailure { program: name.clone() }),
            self.outside_state().filter(|_| can_differ).map(|file| Breach::OutsideState { file: self.shown(file) }),
            self.left_in_checkout()
                .filter(|_| can_differ)
                .map(|file| Breach::LeftInCheckout { file: self.shown(&file) }),
        ];
        breaches.into_iter().flatten().collect()
    }
}
