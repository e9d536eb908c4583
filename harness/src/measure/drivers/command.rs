//! Any program, timed whole, together with all that it starts.

use super::{Attempt, Driver, Id, Kind, Numbering, Pace, Runner, Session, Turn, Wanted, batches};
use crate::files::{digest_file, digest_stream};
use crate::measure::process::{Ended, Launch};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What a run that ended well has given.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Answer {
    /// A digest of its standard output, and the length of that.
    pub(crate) output: (String, usize),
    /// A digest of each file that it wrote; an empty one if it removed the file.
    pub(crate) files: BTreeMap<PathBuf, String>,
}

pub(super) struct Command<'a> {
    pub(super) runner: Runner<'a>,
    pub(super) name: &'a str,
}

impl Command<'_> {
    fn answer(&self, ended: &Ended) -> Result<Answer> {
        let site = self.runner.site;
        let tree = site.enter()?;
        let mut paths = [site.changes()?, site.outside_outputs.borrow().clone()].concat();
        // Python compiles its sources there, and those may differ.
        paths.retain(|path| !tree.join(path).is_dir() && !path.iter().any(|part| part == "__pycache__"));
        let files = paths.into_iter().map(|path| (digest_file(&tree.join(&path)).unwrap_or_default(), path));
        Ok(Answer {
            output: digest_stream(ended.stdout.bytes()?)?,
            files: files.map(|(digest, path)| (path, digest)).collect(),
        })
    }

    fn run(&self) -> Result<Attempt<Turn>> {
        let ended = match self.runner.run(Launch { awaits_children: true, ..self.runner.launch.clone() })? {
            Ok(ended) => ended,
            Err(failure) => return Ok(Err(failure)),
        };
        let usage = ended.usage;
        let time = usage.wall_ns - usage.taken_ns;
        Ok(Ok(Turn {
            whole: Some((usage, self.answer(&ended)?)),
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
    fn list(&self) -> Result<Attempt<Vec<Id>>> {
        Ok(self.run()?.map(|_| Numbering::all([self.name])))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, _: Pace) -> Box<dyn Session + 's> {
        batches(wanted, |wanted| Ok(Ok(vec![(wanted[0].id.clone(), self.run()?)])))
    }
}
