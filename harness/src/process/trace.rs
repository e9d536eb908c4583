//! What a watched process and its descendants were seen to do with files.

use crate::files::FilePath;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

/// A path's place in [`Trace::paths`].
pub(crate) type PathId = usize;

/// What one program did, from its `exec` on. Renaming or linking a file is a step by itself, without a program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    /// The step that started it.
    pub(crate) parent: Option<usize>,
    pub(crate) program: FilePath,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) folder: FilePath,
    /// The files and folders that it opened to read.
    pub(crate) reads: BTreeSet<PathId>,
    pub(crate) writes: BTreeSet<PathId>,
    /// Those that it looked for, and that were not there.
    pub(crate) misses: BTreeSet<PathId>,
    /// For a linker: its arguments, with each input replaced by a copy that was kept.
    pub(crate) link: Option<Vec<OsString>>,
    /// Whether it crashed, or ended with another status than 0.
    pub(crate) has_failed: bool,
}

impl Step {
    /// The name that it was called by, without its folder.
    pub(crate) fn name(&self) -> String {
        crate::text::file_name(self.arguments.first().map_or(&*self.program, Path::new))
    }

    pub(crate) fn is_move(&self) -> bool {
        self.arguments.is_empty()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    /// Absolute. One that leads through a link stands here both as it was named and as it really is.
    pub(crate) paths: IndexSet<FilePath>,
    /// In the order in which they started.
    pub(crate) steps: Vec<Step>,
    /// What it executed or read before it had written it, if it ever did: its inputs.
    pub(crate) inputs: BTreeSet<PathId>,
    /// The same, for what it found missing.
    pub(crate) missing: BTreeSet<PathId>,
    /// What it only asked about, as `stat` does.
    pub(crate) probed: BTreeSet<PathId>,
    /// What it made, changed or removed,
    pub(crate) written: BTreeSet<PathId>,
    /// and those of them that it wrote from their start.
    pub(crate) replaced: BTreeSet<PathId>,
    /// The protected file that it was about to change when it was stopped.
    pub(crate) trespass: Option<FilePath>,
}

impl Trace {
    pub(crate) fn paths<'t>(&'t self, ids: &'t BTreeSet<PathId>) -> impl Iterator<Item = &'t Path> {
        ids.iter().map(|&id| &*self.paths[id])
    }
}
