//! Runs the commands of one build, watched, and tells how far they have come.

use super::environment::Variables;
use crate::plan::tools::failure_text;
use crate::process::trace::Trace;
use crate::process::{Launch, Output, Patience, Watch};
use crate::text::printable;
use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Where there is no terminal to redraw a line on, one is printed this often.
const LINE_EVERY: Duration = Duration::from_secs(10);
const LONGEST_LINE: usize = 100;

/// One build of one side, on the stage.
pub(crate) struct Job<'a> {
    pub(crate) tree: PathBuf,
    pub(crate) environment: &'a Variables,
    pub(crate) scratch: &'a Path,
    pub(super) name: &'a str,
    pub(super) watch: Watch,
    /// The paths of the checkout that it may read.
    pub(super) readable: Vec<PathBuf>,
    /// The paths of the tree that it has looked for and not made, each from the first folder that was missing.
    pub(super) missed: Vec<PathBuf>,
    /// One for each command so far, or `None` if the system does not permit watching.
    pub(super) traces: Option<Vec<Trace>>,
}

/// The last line that it has printed, on either stream.
fn last_line(outputs: &[Output; 2], earlier: &mut [String; 2]) -> Option<String> {
    let tails = outputs.each_ref().map(Output::tail);
    let fresh = tails.iter().zip(&*earlier).filter(|(tail, earlier)| tail != earlier);
    let line = fresh
        .filter_map(|(tail, _)| tail.split(['\n', '\r']).map(str::trim).rfind(|line| !line.is_empty()))
        .next_back();
    let line = line.map(|line| printable(line).chars().take(LONGEST_LINE).collect());
    *earlier = tails;
    line
}

/// Fails if a watched process touched the user's checkout, which holds neither side, but to read what is `readable`.
pub(crate) fn refuse_checkout(trace: &Trace, watch: &Watch, readable: &[PathBuf], who: &str) -> Result<()> {
    let remedy = "Name it by its path from the repository's root, so that each side gets its own";
    if let Some(path) = &trace.trespass {
        bail!("{who} was stopped before it changed {} in your checkout. {remedy}", path.display());
    }
    let is_stray =
        |path: &&Path| watch.protects(path) && path.is_file() && !readable.iter().any(|given| path.starts_with(given));
    match trace.paths(&trace.inputs).find(is_stray) {
        Some(path) => {
            bail!("{who} uses {} in your checkout, so both sides would use the same file. {remedy}", path.display())
        }
        None => Ok(()),
    }
}

impl Job<'_> {
    /// Whatever it leaves running is ended with it.
    pub(crate) fn run(&mut self, launch: Launch) -> Result<()> {
        let environment = [self.environment.clone(), launch.environment.clone()].concat();
        let running = Launch { environment, watch: self.traces.is_some().then(|| self.watch.clone()), ..launch }
            .start(self.scratch, None)?;
        let bar = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("  {elapsed} {wide_msg}")?);
        let started = Instant::now();
        let mut lines = 0;
        let mut tails = Default::default();
        let mut tick = |outputs: &[Output; 2]| {
            last_line(outputs, &mut tails).into_iter().for_each(|line| bar.set_message(line));
            bar.tick();
            if bar.is_hidden() && started.elapsed() > (lines + 1) * LINE_EVERY {
                lines += 1;
                // A log may be public, and a build often repeats its commands.
                crate::tell(&format!("  {}, {} s", self.name, started.elapsed().as_secs()));
            }
        };
        let heard = running.listen(None, Patience::ENDLESS, &mut tick);
        bar.finish_and_clear();
        let ended = running.finish(heard?)?;
        [&self.tree, self.scratch].into_iter().try_for_each(crate::files::require_room)?;
        if let Some(trace) = &ended.trace {
            refuse_checkout(trace, &self.watch, &self.readable, "the build")?;
            let missed = trace.missing.difference(&trace.written).map(|&id| &*trace.paths[id]);
            let first_missing = missed.filter_map(|path| path.ancestors().take_while(|part| !part.exists()).last());
            let unmade = first_missing
                .filter(|path| trace.paths.get_index_of(*path).is_none_or(|id| !trace.written.contains(&id)));
            self.missed.extend(unmade.filter_map(|path| Some(path.strip_prefix(&self.tree).ok()?.into())));
        }
        if !ended.status.success() {
            let message = failure_text(&ended.stdout.text()?, &ended.stderr.text()?);
            bail!(
                "its command failed ({}):\n{message}{}",
                ended.status,
                self.hint(ended.trace.as_ref()).unwrap_or_default()
            );
        }
        self.traces =
            self.traces.take().zip(ended.trace).map(|(earlier, trace)| earlier.into_iter().chain([trace]).collect());
        Ok(())
    }

    /// Names a file that a failed build looked for, and that only the checkout has.
    fn hint(&self, trace: Option<&Trace>) -> Option<String> {
        let trace = trace?;
        let missing = trace.missing.iter().rev().filter(|id| !trace.written.contains(id));
        let mut inside = missing.filter_map(|&id| trace.paths[id].strip_prefix(&self.tree).ok());
        let is_source = |path: PathBuf| path.is_file() && !crate::files::is_machine_code(&path);
        let file =
            inside.find(|file| !file.starts_with(".git") && is_source(self.watch.protected.join(file)))?.display();
        Some(format!(
            "\nIt looked for {file}, which your checkout has and this side lacks. --overlay {file} gives it that file."
        ))
    }
}
