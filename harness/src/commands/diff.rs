//! `lanebench diff`

use super::Exit;
use super::judging::Judging;
use super::selection::parse_seconds;
use crate::measure::benchmarks::Diff;
use crate::measure::scratch::Scratch;
use crate::measure::site::Site;
use crate::plan::project::{Flags, Project};
use crate::plan::workshop::Workshop;
use crate::plan::{Repository, Settings};
use crate::text::command_line;
use anyhow::{Context as _, Result, ensure};
use lanebench_experiments::{Context, Isa};
use std::path::PathBuf;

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

impl Common {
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
    let command = command_line(&project.words(sides.each_ref(), &settings, &str::to_string));
    let exit = judging.run(&[(&diff, None)])?;
    super::print_result(format!("To repeat it: cd {} && {command}", command_line(&[here.display().to_string()])))?;
    Ok(exit)
}
