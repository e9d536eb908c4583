//! Links a build's programs again, with their code at other places, so that a comparison covers that luck.

use crate::plan::builds::Link;
use crate::plan::linking::{PADDING_SYMBOL, PADDINGS, code_digest, padding};
use crate::plan::tools::output_of;
use anyhow::{Context, Result};
use fs_err as fs;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// A link that takes longer, as one with link-time optimisation may, is not repeated for each layout.
const SLOWEST_LINK: Duration = Duration::from_secs(20);

/// One file of a build, whose link is known to give it again. The build must be on the stage whenever this is used.
pub(crate) struct Layouts {
    link: Link,
    folder: PathBuf,
}

impl Layouts {
    /// `None` unless repeating `link` as it was gives the very code of `built`. Only then is the same link with
    /// padding that code, moved.
    pub(crate) fn new(link: &Link, built: &Path, within: &Path) -> Option<Self> {
        let layouts = Self { link: link.clone(), folder: tempfile::tempdir_in(within).ok()?.keep() };
        let again = layouts.folder.join("again");
        let started = Instant::now();
        layouts.link(Vec::new(), &again).ok().filter(|()| started.elapsed() < SLOWEST_LINK)?;
        let is_same = code_digest([built]) == code_digest([&*again]);
        fs::remove_file(again).and_then(|()| fs::hard_link(built, layouts.folder.join("0"))).ok()?;
        (is_same && layouts.file(1).is_ok()).then_some(layouts)
    }

    /// Links with `extra` before the first object. A linker's plugin works only under its compiler, so it is left out.
    fn link(&self, extra: Vec<OsString>, output: &Path) -> Result<()> {
        let all = &self.link.arguments;
        let starts = |place: usize, start: &str| all[place].as_encoded_bytes().starts_with(start.as_bytes());
        let is_kept = |&place: &usize| {
            let is_value = ["-plugin", "-o"].iter().any(|flag| all[place - 1] == *flag);
            !is_value && all[place] != "-o" && !starts(place, "-plugin") && !starts(place, "--dependency-file")
        };
        let mut words: Vec<OsString> = (1..all.len()).filter(is_kept).map(|place| all[place].clone()).collect();
        let first =
            words.iter().position(|word| word.as_encoded_bytes().ends_with(b".o")).context("it links no object")?;
        words.splice(first..first, extra);
        let mut command = Command::new(&*self.link.program);
        output_of(command.arg0(&all[0]).args(words).arg("-o").arg(output).current_dir(&self.link.folder)).map(drop)
    }

    /// The file in the layout for this pass, which is linked when it is first needed. The first is the file as built.
    pub(crate) fn file(&self, pass: usize) -> Result<PathBuf> {
        let number = pass % PADDINGS.len();
        let output = self.folder.join(number.to_string());
        if !output.exists() {
            let [source, object] = ["s", "o"].map(|ending| output.with_extension(ending));
            fs::write(&source, padding(PADDINGS[number]))?;
            output_of(Command::new("cc").arg("-c").arg(&source).arg("-o").arg(&object))?;
            self.link(vec!["-u".into(), PADDING_SYMBOL.into(), object.into()], &output)?;
        }
        Ok(output)
    }
}
