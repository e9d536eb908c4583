//! A folder for one command's libraries and generated input.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::Path;
use tempfile::TempDir;

const PREFIX: &str = "lanebench-scratch-";
/// It is made once the folder is locked, so a folder that has it and no lock has lost its command.
const MARK: &str = "locked";

pub(crate) struct Scratch {
    folder: TempDir,
    _lock: File,
}

pub(crate) fn is_scratch(folder: &Path) -> bool {
    crate::text::file_name(folder).starts_with(PREFIX)
}

/// Removes what killed commands left.
fn remove_abandoned() {
    let folders = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten().map(|entry| entry.path());
    for folder in folders.filter(|folder| is_scratch(folder) && !folder.is_symlink() && folder.join(MARK).exists()) {
        if File::open(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        remove_abandoned();
        let make = || -> std::io::Result<Self> {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(std::env::temp_dir().canonicalize()?)?;
            let lock = File::open(folder.path())?;
            if lock.lock().is_ok() {
                File::create(folder.path().join(MARK))?;
            }
            Ok(Self { folder, _lock: lock })
        };
        make().context("cannot make a temporary folder; TMPDIR chooses where")
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}
