//! Any program, timed whole, together with all that it starts.

use super::{Attempt, Driver, Kind, Listing, Numbering, Pace, Runner, Session, Turn, Wanted, batches};
use crate::files::is_machine_code;
use crate::process::{Ended, Launch, Output};
use crate::project::tool_files::is_in_target;
use anyhow::Result;
use fs_err as fs;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use tempfile::TempDir;

/// A file that a run has written or removed, or `None` for its standard output.
pub(crate) type Stream = Option<PathBuf>;

/// What a run that ended well has given.
pub(crate) struct Answer {
    output: Output,
    /// Where each file is kept, unless it was removed.
    files: BTreeMap<PathBuf, Option<PathBuf>>,
    _folder: Option<TempDir>,
}

impl Answer {
    #[cfg(test)]
    pub(crate) fn of_text(text: &str) -> Self {
        Self { output: Output::of_text(text), files: BTreeMap::new(), _folder: None }
    }

    pub(crate) fn streams(&self) -> impl Iterator<Item = Stream> {
        [None].into_iter().chain(self.files.keys().cloned().map(Some))
    }

    /// Whether the run wrote or removed it.
    pub(crate) fn names(&self, stream: &Stream) -> bool {
        stream.as_ref().is_none_or(|path| self.files.contains_key(path))
    }

    /// Whether the run wrote it.
    pub(crate) fn has(&self, stream: &Stream) -> bool {
        stream.as_ref().is_none_or(|path| self.files.get(path).is_some_and(Option::is_some))
    }

    pub(crate) fn open(&self, stream: &Stream) -> Result<Option<Box<dyn Read + '_>>> {
        Ok(match stream.as_ref().map(|path| self.files.get(path)) {
            None => Some(Box::new(self.output.bytes()?)),
            Some(Some(Some(kept))) => Some(Box::new(fs::File::open(kept)?)),
            Some(_) => None,
        })
    }
}

pub(super) struct Command<'a> {
    pub(super) runner: Runner<'a>,
    pub(super) name: &'a str,
}

impl Command<'_> {
    fn answer(&self, ended: Ended) -> Result<Answer> {
        let copy = self.runner.copy;
        let tree = copy.enter()?;
        let mut paths = [copy.changes()?, copy.outside_outputs.borrow().clone()].concat();
        // `cargo run` links its program into place anew each time.
        let is_cargos_program = |real: &Path| is_in_target(real) && is_machine_code(real);
        paths.retain(|path| !tree.join(path).is_dir() && !is_cargos_program(&tree.join(path)));
        let folder = (!paths.is_empty()).then(|| tempfile::tempdir_in(copy.cache.passing())).transpose()?;
        let mut files = BTreeMap::new();
        for (number, path) in paths.into_iter().enumerate() {
            let real = tree.join(&path);
            let kept = folder.as_ref().filter(|_| real.is_file()).map(|folder| folder.path().join(number.to_string()));
            // The next run finds a new file in the tree, but writes over one outside.
            match &kept {
                Some(kept) if path.is_relative() && !real.is_symlink() => fs::hard_link(real, kept)?,
                Some(kept) => _ = fs::copy(real, kept)?,
                None => {}
            }
            files.insert(path, kept);
        }
        Ok(Answer { output: ended.stdout, files, _folder: folder })
    }

    fn run(&self) -> Result<Attempt<Turn>> {
        let ended = match self.runner.run(Launch { awaits_children: true, ..self.runner.launch.clone() })? {
            Ok(ended) => ended,
            Err(failure) => return Ok(Err(failure)),
        };
        let usage = ended.usage;
        let time = usage.wall_ns - usage.taken_ns;
        Ok(Ok(Turn {
            usage: Some(usage),
            answer: Some(Rc::new(self.answer(ended)?)),
            left_children: false,
            ..Turn::new(time, time, &usage)
        }))
    }
}

impl Driver for Command<'_> {
    fn kind(&self) -> Kind {
        Kind::Whole
    }

    /// It runs, so that a command that cannot work is found out first.
    fn list(&self) -> Result<Attempt<Listing>> {
        Ok(self.run()?.map(|_| Numbering::all([self.name]).into()))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, _: Pace) -> Box<dyn Session + 's> {
        batches(wanted, |wanted| Ok(Ok(vec![(wanted[0].id.clone(), self.run()?)])))
    }
}
