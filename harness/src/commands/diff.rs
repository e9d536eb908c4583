//! `lanebench diff`

use super::judging::Judging;
use super::selection::parse_seconds;
use super::{Exit, print_result};
use crate::files::digest;
use crate::judge::decision::decide;
use crate::measure::Source;
use crate::measure::benchmarks::Diff;
use crate::measure::scratch::Scratch;
use crate::measure::site::Site;
use crate::plan::project::{Flags, Project};
use crate::plan::tools::cache;
use crate::plan::workshop::Workshop;
use crate::plan::{Repository, Settings};
use crate::record::Record;
use crate::text::command_line;
use anyhow::{Context as _, Result, ensure};
use lanebench_experiments::{Context, Isa};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// What `diff` and `bisect` take besides their revisions.
#[derive(clap::Args)]
pub(crate) struct Common {
    #[command(flatten)]
    pub(super) flags: Flags,
    /// Fewer processes
    #[arg(long)]
    quick: bool,
    /// Call a benchmark hung if one run takes longer [default: 300 s]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<f64>,
    #[command(flatten)]
    pub(super) judging: Judging,
}

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The revision before the change, or OLD..NEW [default: where this branch left the default one, or HEAD if the
    /// sides have builds or variables of their own]
    old: Option<String>,
    /// The revision with it [default: the work tree]
    new: Option<String>,
    #[command(flatten)]
    common: Common,
}

/// Where a diff was run, and with which words. A record holds neither paths nor secrets, so `explain` finds these in
/// the cache, where only their owner can read them.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    pub(super) here: PathBuf,
    pub(super) words: Vec<String>,
}

impl Origin {
    fn file(record: &Record) -> Result<PathBuf> {
        let sides = record.project.iter().flat_map(|project| &project.sides).map(|side| &side.sources[..]);
        Ok(cache("runs")?.join(digest(sides.chain([&record.command[..]]).collect::<String>().as_bytes())))
    }

    pub(super) fn keep(&self, record: &Record) -> Result<()> {
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(Self::file(record)?)?;
        Ok(serde_json::to_writer(file, self)?)
    }

    /// Where the cache has none, it is the record's own command, in the repository that holds the results or else in
    /// the current one.
    pub(super) fn of(record: &Record, out: &Path) -> Result<Self> {
        let kept =
            std::fs::read(Self::file(record)?).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        if let Some(kept) = kept.filter(|kept| kept.here.is_dir()) {
            return Ok(kept);
        }
        let root = Repository::holding(out).or_else(|_| here().map(|(repository, _)| repository))?.root;
        let mut words = shlex::split(&record.command).context("the record's command cannot be read")?;
        let folder = if words.len() > 3 && words[0] == "cd" { words.drain(..3).nth(1) } else { None };
        Ok(Self { here: root.join(folder.unwrap_or_default()), words })
    }
}

impl Common {
    /// From the words of a `lanebench diff`.
    pub(super) fn parse(words: &[String]) -> Result<Self> {
        let command = <Arguments as clap::Args>::augment_args(clap::Command::new("diff"));
        let matches = command.try_get_matches_from(words.iter().skip(1))?;
        Ok(<Arguments as clap::FromArgMatches>::from_arg_matches(&matches)?.common)
    }

    pub(super) fn settings(&self) -> Settings {
        self.judging
            .apply(Settings { timeout: self.timeout, ..Settings::new(Context::default(), self.quick, Isa::Avx512) })
    }
}

/// The repository that holds the current folder, and that folder.
pub(super) fn here() -> Result<(Repository, PathBuf)> {
    let repository = Repository::holding(".".as_ref()).ok();
    let repository = repository.context("this folder is in no git repository; run lanebench inside your project's")?;
    Ok((repository, std::env::current_dir()?.canonicalize()?))
}

/// The commits that were typed as `OLD [NEW]`, as `OLD..NEW`, or as `OLD...NEW` for where NEW left OLD.
pub(super) fn commits(repository: &Repository, old: &str, new: Option<&str>) -> Result<(String, Option<String>)> {
    let Some((first, rest)) = old.split_once("..") else {
        return Ok((repository.commit(old)?, new.map(|name| repository.commit(name)).transpose()?));
    };
    ensure!(new.is_none(), "{old} names both revisions already");
    let [old, new] = [first, rest.trim_start_matches('.')]
        .map(|name| repository.commit(if name.is_empty() { "HEAD" } else { name }));
    let (old, new) = (old?, new?);
    Ok((if rest.starts_with('.') { repository.ask(&["merge-base", &old, &new])? } else { old }, Some(new)))
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    let Common { flags, judging, .. } = &arguments.common;
    let (repository, here) = here()?;
    let (old, new) = match &arguments.old {
        Some(old) => commits(&repository, old, arguments.new.as_deref())?,
        None if flags.tell_sides_apart() => (repository.commit("HEAD")?, None),
        None => (repository.branch_point(&repository.commit("HEAD")?)?, None),
    };
    let settings = arguments.common.settings();
    let scratch = Scratch::new()?;
    let workshop = Workshop::open(&repository, "", scratch.path())?;
    let project = Project::new(&workshop, flags, &here)?;
    let sides = project.sides(old, new)?;
    let sites = [Site::new(&sides[0], &workshop, &settings)?, Site::new(&sides[1], &workshop, &settings)?];
    let diff = Diff::new(&project, sites.each_ref(), None, &settings)?;
    let origin = Origin { words: project.words(sides.each_ref(), &settings, &str::to_string), here };
    origin.keep(diff.header())?;
    let (exit, records) = judging.run(&[(&diff, None)])?;
    let folder = command_line(&[origin.here.display().to_string()]);
    print_result(format!("To repeat it: cd {folder} && {}", command_line(&origin.words)))?;
    if decide(&[&records[0]]).iter().flat_map(|own| own.cases()).any(|effect| effect.verdict().is_slower()) {
        let out = command_line(&[judging.out.display().to_string()]);
        print_result(format!("To see which functions and instructions changed: lanebench explain {out}"))?;
    }
    Ok(exit)
}
