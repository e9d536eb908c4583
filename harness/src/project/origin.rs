//! Where a diff was run, and with which words. Those may hold passwords, so they stay in the user's state folder, in a
//! file that only the user can read, and the record holds a random name for it.

use crate::plan::tools::state;
use crate::record::Record;
use crate::store;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};

const FOLDER: &str = "runs";
const KEPT: usize = 500;

#[derive(Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) here: PathBuf,
    pub(crate) words: Vec<String>,
    /// A digest of the commands that were timed, and of the compilers' commands that made their programs.
    pub(crate) commands: String,
}

impl Origin {
    /// That of a record which this user has made.
    pub(crate) fn of(record: &Record) -> Option<Self> {
        let run = &record.project.as_ref()?.run;
        let file = state(FOLDER).ok()?.join(Path::new(run).file_name()?);
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    /// Keeps it, and returns its name. It fails if `resumed` is a folder with a run of other commands.
    pub(crate) fn keep(&self, resumed: Option<&Path>) -> Result<String> {
        let earlier = resumed.map(store::load).transpose()?.flatten();
        if let Some((folder, record)) = resumed.zip(earlier)
            && let Some((earlier, project)) = Self::of(&record).zip(record.project)
        {
            ensure!(
                earlier.commands == self.commands,
                "cannot resume {}: it was run with other commands, variables or compiler flags",
                folder.display()
            );
            return Ok(project.run);
        }
        let folder = state(FOLDER)?;
        crate::plan::builds::by_last_use(&folder).iter().skip(KEPT).for_each(|file| _ = std::fs::remove_file(file));
        let (mut file, path) = tempfile::Builder::new().prefix("run-").rand_bytes(12).tempfile_in(folder)?.keep()?;
        file.write_all(&serde_json::to_vec(self)?)?;
        Ok(crate::text::file_name(&path))
    }
}
