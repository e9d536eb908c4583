//! The files that build tools keep for themselves. They are neither a side's data nor a way from one side to the other.

use crate::process::trace::{Step, Trace};
use std::collections::BTreeSet;
use std::path::Path;

/// Whether a file lies in the folder in which Cargo builds.
pub(super) fn is_in_target(path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| folder.join(".rustc_info.json").exists())
}

/// A cache such as Go's names each file by a digest of what is in it, so a build finds there only what it would have made.
pub(super) fn is_named_by_digest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.first_chunk::<64>().is_some_and(|digest| digest.iter().all(u8::is_ascii_hexdigit))
}

/// `cargo run` locks, reads and updates files of its own, which hold nothing of the program's work.
pub(super) fn forget_cargos_books(trace: &mut Trace) {
    let (cargo, others): (Vec<&Step>, Vec<&Step>) = trace.steps.iter().partition(|step| step.name() == "cargo");
    let is_its_own = |id: &usize| others.iter().all(|step| !step.reads.contains(id) && !step.writes.contains(id));
    let read = cargo.iter().flat_map(|step| &step.reads).filter(|&&id| is_in_target(&trace.paths[id]));
    let books: BTreeSet<usize> =
        cargo.iter().flat_map(|step| &step.writes).chain(read).copied().filter(is_its_own).collect();
    [&mut trace.inputs, &mut trace.missing, &mut trace.replaced]
        .into_iter()
        .for_each(|ids| ids.retain(|id| !books.contains(id)));
}
