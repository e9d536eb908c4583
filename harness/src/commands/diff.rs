//! `lanebench diff`

use super::judging::Judging;
use super::selection::parse_seconds;
use super::{Exit, print_result};
use crate::judge::decision::decide;
use crate::plan::builds::BuildCache;
use crate::plan::{Repository, Settings};
use crate::privacy::WITHHELD;
use crate::process::OutOfTime;
use crate::process::scratch::Scratch;
use crate::project::benchmarks::Diff;
use crate::project::working_copy::WorkingCopy;
use crate::project::{Flags, Project};
use crate::text::command_line;
use anyhow::{Context as _, Result, ensure};
use lanebench_experiments::{Context, Isa};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// What `--quick` has after the builds, unless `--time-limit` says otherwise.
const QUICK_LIMIT: Duration = Duration::from_secs(180);

const TOO_LATE_TO_LIST: &str = "Cannot tell: the first run of a program, which lists its benchmarks, did not end within \
                                the time limit. It may hang; if it is only slow, give a larger --time-limit";

/// What `diff` and `bisect` take besides their revisions.
#[derive(clap::Args)]
pub(crate) struct Common {
    #[command(flatten)]
    pub(super) flags: Flags,
    /// Fewer processes, and at most three minutes after the builds unless --time-limit says otherwise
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

impl Common {
    /// From the words of a `lanebench diff`.
    pub(super) fn parse(words: &[String]) -> Result<Self> {
        let command = <Arguments as clap::Args>::augment_args(clap::Command::new("diff"));
        let matches = command.try_get_matches_from(words.iter().skip(1))?;
        Ok(<Arguments as clap::FromArgMatches>::from_arg_matches(&matches)?.common)
    }

    /// For one comparison.
    pub(super) fn time_limit(&self) -> Option<Duration> {
        self.judging.time_limit().or(self.quick.then_some(QUICK_LIMIT))
    }

    pub(super) fn settings(&self) -> Settings {
        self.judging
            .apply(Settings { timeout: self.timeout, ..Settings::new(Context::default(), self.quick, Isa::Any) })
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
    let cache = BuildCache::open(&repository, "", scratch.path())?;
    let project = Project::new(&cache, flags, &here)?;
    let sides = project.sides(old, new)?;
    let copies = [WorkingCopy::new(&sides[0], &cache, &settings)?, WorkingCopy::new(&sides[1], &cache, &settings)?];
    let deadline = arguments.common.time_limit().map(|limit| Instant::now() + limit);
    copies.iter().for_each(|copy| copy.set_deadline(deadline));
    let mut diff = match Diff::new(&project, copies.each_ref(), None, &settings) {
        Err(error) if error.is::<OutOfTime>() => {
            crate::tell(TOO_LATE_TO_LIST);
            return if judging.gate { Ok(Exit::Undecided) } else { Err(error) };
        }
        listed => listed?,
    };
    diff.keep_origin(&judging.out, judging.resume)?;
    let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let (exit, records) = judging.run(&[(&diff, None)], left)?;
    if !records[0].command.contains(WITHHELD) {
        print_result(format!("To repeat it, from the repository's root: {}", records[0].command))?;
    }
    if decide(&[&records[0]]).iter().flat_map(|decision| decision.cases()).any(|effect| effect.verdict().is_slower()) {
        let out = command_line(&[judging.out.display().to_string()]);
        print_result(format!("To see which functions and instructions changed: lanebench explain {out}"))?;
    }
    Ok(exit)
}
