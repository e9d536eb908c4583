//! The results folder. A finished case is never lost, and an earlier result never overwritten.

mod migrate;

use crate::record::{CaseRecord, Record};
use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

const RECORD: &str = "record.json";

/// An unfinished run: the record without cases, then a line per worker.
const JOURNAL: &str = "journal.jsonl";

pub(crate) const RESUMABLE: &str = "what was measured is safe, and --resume goes on";

/// Replaces the file whole or not at all. A link stays a link, and the file keeps its mode.
pub(crate) fn write_file(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let target = path.canonicalize().unwrap_or(path.into());
        let partial = target.with_added_extension(format!("{}.partial", std::process::id()));
        let written = File::create(&partial).and_then(|mut file| {
            target.metadata().map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()))?;
            file.write_all(text.as_bytes()).and_then(|()| file.sync_data())
        });
        written.and_then(|()| fs::rename(&partial, target)).inspect_err(|_| _ = fs::remove_file(&partial))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The system drops the lock when the process ends, however it ends.
pub(crate) fn lock_file(out: &Path, name: &str) -> Result<File> {
    let file = fs::create_dir_all(out).and_then(|()| File::create(out.join(format!(".{name}.lock"))));
    file.with_context(|| format!("cannot write to the folder {}", out.display()))
}

/// Whether the path is that of a record, finished or not.
pub(crate) fn is_record(path: &Path) -> bool {
    [RECORD, JOURNAL].iter().any(|name| path.canonicalize().is_ok_and(|real| real.ends_with(name)))
}

pub(crate) fn holds_record(folder: &Path) -> bool {
    [RECORD, JOURNAL].iter().any(|name| folder.join(name).exists())
}

/// The record in one experiment's folder, finished or not.
pub(crate) fn load(folder: &Path) -> Result<Option<Record>> {
    // A journal beside a record is a run that went on from it, and holds all of it.
    let Some(path) = [JOURNAL, RECORD].iter().map(|name| folder.join(name)).find(|path| path.is_file()) else {
        return Ok(None);
    };
    let read = || {
        let bytes = fs::read(&path)?;
        if path.ends_with(RECORD) {
            return migrate::parse(str::from_utf8(&bytes)?, std::iter::empty());
        }
        // What follows the last newline was cut off in the middle of a write.
        let mut lines = bytes
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.ends_with(b"\n") && !line.trim_ascii().is_empty());
        let header = lines.next().unwrap_or_default();
        migrate::parse(str::from_utf8(header)?, lines.filter(|line| *line != header))
    };
    read().map(Some).with_context(|| format!("cannot use {}", path.display()))
}

/// The folders in `out` that may hold a current result. Earlier ones have a dot in their name.
pub(crate) fn experiment_folders(out: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(out).with_context(|| format!("cannot read the folder {}", out.display()))?;
    let mut folders: Vec<PathBuf> = entries
        .flatten()
        .filter(|entry| !entry.file_name().to_string_lossy().contains('.'))
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    Ok(folders)
}

/// The records of a results folder, or of one experiment's, each with its folder.
pub(crate) fn load_all(path: &Path) -> Result<Vec<(PathBuf, Record)>> {
    if let Some(record) = load(path)? {
        return Ok(vec![(path.into(), record)]);
    }
    let mut found = Vec::new();
    for folder in experiment_folders(path)? {
        found.extend(load(&folder)?.map(|record| (folder, record)));
    }
    ensure!(!found.is_empty(), "{} holds no {RECORD}", path.display());
    Ok(found)
}

/// The sole right to write one experiment's folder.
pub(crate) struct Claimed {
    pub(crate) folder: PathBuf,
    _lock: File,
}

impl Claimed {
    pub(crate) fn new(out: &Path, name: &str) -> Result<Self> {
        let lock = lock_file(out, name)?;
        let folder = out.join(name);
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another run is writing {}; wait for it, or choose another --out", folder.display())
            }
            locked => locked.with_context(|| format!("cannot lock {}", folder.display()))?,
        }
        let claimed = Self { folder, _lock: lock };
        let is_ours = |entry: fs::DirEntry| entry.path().extension().is_some_and(|extension| extension == "partial");
        let is_free = !claimed.folder.exists()
            || fs::read_dir(&claimed.folder).is_ok_and(|entries| entries.flatten().all(is_ours));
        ensure!(
            is_free || claimed.has_result(),
            "{} exists and holds no result; choose another --out",
            claimed.folder.display()
        );
        Ok(claimed)
    }

    fn has_result(&self) -> bool {
        holds_record(&self.folder)
    }

    /// Leaves an empty folder.
    fn set_aside(&self) -> Result<()> {
        if self.has_result() {
            let free = (1..)
                .map(|number| self.folder.with_added_extension(format!("earlier-{number}")))
                .find(|path| !path.exists())
                .context("no free name")?;
            fs::rename(&self.folder, &free).with_context(|| format!("cannot move {} aside", self.folder.display()))?;
            crate::tell(&format!("moved the earlier result to {}", free.display()));
        }
        fs::create_dir_all(&self.folder).with_context(|| format!("cannot create {}", self.folder.display()))
    }

    /// What `--resume` goes on from, or an error if that was another run.
    pub(crate) fn resumable(&self, header: &Record) -> Result<Option<Record>> {
        let Some(earlier) = load(&self.folder)? else { return Ok(None) };
        let others = [(earlier.build != header.build, "build"), (earlier.shard != header.shard, "shard")];
        if let Some(what) =
            earlier.difference(header).or(others.into_iter().find_map(|(differs, what)| differs.then_some(what)))
        {
            bail!("cannot resume {}: it was run with a different {what}", self.folder.display());
        }
        Ok(Some(earlier))
    }

    /// Starts the journal, and returns it with the record so far.
    pub(crate) fn journal(&self, header: &Record, resumed: Option<Record>) -> Result<(Journal, Record)> {
        if resumed.is_none() {
            self.set_aside()?;
        }
        let record = resumed.unwrap_or_else(|| header.clone());
        let path = self.folder.join(JOURNAL);
        let mut text = serde_json::to_string(&record.header())? + "\n";
        for case in &record.cases {
            text += &(serde_json::to_string(case)? + "\n");
        }
        write_file(&path, &text)?;
        Ok((Journal { file: File::options().append(true).open(&path)?, path }, record))
    }

    /// Makes `record` the folder's result.
    pub(crate) fn put(&self, record: &Record) -> Result<()> {
        if load(&self.folder).ok().flatten().as_ref() != Some(record) {
            self.set_aside()?;
            write_file(&self.folder.join(RECORD), &record.to_json()?)?;
        }
        Ok(())
    }
}

/// Replaces a finished record by one that holds more, such as an explanation.
pub(crate) fn amend(claimed: &Claimed, record: &Record) -> Result<()> {
    ensure!(
        !claimed.folder.join(JOURNAL).exists(),
        "the run in {} is not finished; {RESUMABLE}",
        claimed.folder.display()
    );
    write_file(&claimed.folder.join(RECORD), &record.to_json()?)
}

pub(crate) struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    pub(crate) fn append(&mut self, part: &CaseRecord) -> Result<()> {
        let written =
            self.file.write_all((serde_json::to_string(part)? + "\n").as_bytes()).and_then(|()| self.file.sync_data());
        written.with_context(|| format!("cannot write {}; {RESUMABLE}", self.path.display()))
    }

    pub(crate) fn finish(self, record: &Record) -> Result<()> {
        write_file(&self.path.with_file_name(RECORD), &record.to_json()?).context(RESUMABLE)?;
        Ok(fs::remove_file(&self.path)?)
    }
}
