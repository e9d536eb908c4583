//! Puts links to the checkout's neighbours around a side's folder, so that a path such as `../dep` leads where it would
//! from the checkout.

use super::sources::is_output_folder;
use std::path::{Path, PathBuf};

/// How many of the folders above the checkout have a mirror.
const LEVELS: usize = 3;
/// A folder with more entries is a heap, such as `/tmp`, and no place of dependencies.
const MOST_NEIGHBOURS: usize = 2000;

/// Where the checkout `root` lies in a mirror of its surroundings that starts at `mirror`.
pub(super) fn place_in(mirror: &Path, root: &Path) -> PathBuf {
    let mut names: Vec<_> = root.iter().skip(1).collect();
    while names.len() < 2 {
        names.insert(0, "root".as_ref());
    }
    mirror.join(PathBuf::from_iter(&names[names.len().saturating_sub(LEVELS)..]))
}

/// Links what lies beside `real` to the same names beside `place`. What a build has made there is left out, so that
/// each side makes its own.
pub(super) fn link(real: &Path, place: &Path) {
    let entries = real.parent().into_iter().flat_map(std::fs::read_dir).flatten().flatten().take(MOST_NEIGHBOURS);
    for entry in entries.filter(|entry| Some(&*entry.file_name()) != place.file_name() && entry.file_name() != ".git") {
        if !is_output_folder(&entry.path()) {
            // One that is there already is as good.
            let _ = std::os::unix::fs::symlink(entry.path(), place.with_file_name(entry.file_name()));
        }
    }
}

/// The same for the folders further up, which all sides share.
pub(super) fn link_above(root: &Path, place: &Path) {
    root.ancestors().zip(place.ancestors()).take(LEVELS).skip(1).for_each(|(real, place)| link(real, place));
}
