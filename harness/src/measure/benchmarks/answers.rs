//! Checks that every run of a command gives the answer that old first gave.

use crate::measure::drivers::Answer;
use crate::privacy::portable_path;
use crate::text::{count, listed};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The most files that a sentence names.
const NAMED: usize = 3;

pub(super) struct Expected {
    answer: Answer,
    /// The files that old itself writes differently from run to run, as it would a log.
    unsteady: BTreeSet<PathBuf>,
}

impl Expected {
    pub(super) fn new(answer: Answer) -> Self {
        Self { answer, unsteady: BTreeSet::new() }
    }

    /// Takes in another answer of old.
    pub(super) fn learn(&mut self, answer: &Answer) -> Result<()> {
        ensure!(
            answer.output == self.answer.output,
            "the command prints something else each time, so it cannot be checked. Leave out times and paths, or send \
             them to stderr; if it prints its own timings, read them with --times"
        );
        self.unsteady.extend(self.differing(answer).cloned().collect::<Vec<_>>());
        Ok(())
    }

    /// A file that only new writes is its own affair, since no run finds it there.
    fn differing<'s>(&'s self, answer: &'s Answer) -> impl Iterator<Item = &'s PathBuf> {
        let differs = |(path, digest): &(&PathBuf, &String)| {
            !self.unsteady.contains(*path) && answer.files.get(*path) != Some(digest)
        };
        self.answer.files.iter().filter(differs).map(|(path, _)| path)
    }

    /// How an answer of new is wrong, if it is.
    pub(super) fn fault(&self, answer: &Answer, root: &Path) -> Option<String> {
        if answer.output != self.answer.output {
            let [old, new] = [self.answer.output.1, answer.output.1];
            let how = if old == new { "as long, but other bytes".into() } else { format!("{new} bytes against {old}") };
            return Some(format!("its standard output differs from that of old: {how}"));
        }
        // Only a file of the tree has a relative path, and it is listed as gone only if it was there at the start.
        let is_removed = |(path, digest): &(&PathBuf, &String)| {
            path.is_relative() && digest.is_empty() && !self.answer.files.contains_key(*path)
        };
        if let Some((path, _)) = answer.files.iter().find(is_removed) {
            return Some(format!("it removes {}, which old does not", portable_path(path, root)));
        }
        let path = self.differing(answer).next()?;
        let name = portable_path(path, root);
        Some(if answer.files.contains_key(path) {
            format!("it writes other bytes than old to {name}")
        } else {
            format!("it does not write {name}, which old does")
        })
    }

    /// What is compared, and what is not.
    pub(super) fn notes(&self, root: &Path) -> Vec<String> {
        let files = self.answer.files.len() - self.unsteady.len();
        let compared = match (self.answer.output.1, files) {
            (0, 0) => "the command gives no output to compare, so its results were not checked".into(),
            (_, 0) => "its output and exit status were compared in every run".into(),
            _ => format!(
                "its output, its exit status and the {} that it writes were compared in every run",
                count(files, "file")
            ),
        };
        let names: Vec<String> = self.unsteady.iter().take(NAMED).map(|path| portable_path(path, root)).collect();
        let unsteady = (!names.is_empty())
            .then(|| format!("old writes {} differently each time, so that was not compared", listed(&names)));
        [compared].into_iter().chain(unsteady).collect()
    }
}
