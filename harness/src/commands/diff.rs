//! `lanebench diff`

use super::Outcome;
use super::judging::Judging;
use super::selection::parse_timeout;
use crate::measure::benchmarks::Diff;
use crate::measure::scratch::Scratch;
use crate::plan::kernel::portable_flag;
use crate::plan::project::Project;
use crate::plan::{Repository, Settings};
use crate::text::command_line;
use anyhow::{Context as _, Result, bail};
use lanebench_experiments::{Context, Isa};
use regex_lite::Regex;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The revision before the change [default: where this branch left the default one]
    old: Option<String>,
    /// The revision with it [default: the work tree]
    new: Option<String>,
    /// Your shell command that builds the project, run at the root of each revision's copy
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// The Google Benchmark programs that it makes
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "build")]
    exe: Vec<String>,
    /// Or any shell command, timed whole; its output must be the same on both sides
    #[arg(long, value_name = "CMD", conflicts_with = "exe")]
    command: Option<String>,
    /// Cargo features to turn on, besides those that a bench requires
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with_all = ["build", "command"])]
    features: Vec<String>,
    /// Only the benchmarks whose names match
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    filter: Option<Regex>,
    /// Fewer processes
    #[arg(long)]
    quick: bool,
    /// Call a benchmark hung if one run takes longer [default: 300 s]
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    timeout: Option<f64>,
    #[command(flatten)]
    judging: Judging,
}

impl Arguments {
    fn project(&self, repository: &Repository) -> Result<Project> {
        let build = self.build.clone().unwrap_or_default();
        if let Some(line) = self.command.clone() {
            return Ok(Project::Command { build, line });
        } else if !self.exe.is_empty() {
            let inside = |path: &String| match std::path::Path::new(path).strip_prefix(&repository.root) {
                Ok(inside) => Ok(inside.display().to_string()),
                Err(_) if path.starts_with('/') => {
                    bail!("--exe {path} is outside the repository, so both sides would run the same file")
                }
                Err(_) => Ok(path.clone()),
            };
            return Ok(Project::Executables { build, paths: self.exe.iter().map(inside).collect::<Result<_>>()? });
        } else if self.build.is_some() {
            bail!("--build needs --exe with the Google Benchmark programs that it makes, or --command");
        }
        let here = std::env::current_dir()?.canonicalize()?;
        let folder = here
            .ancestors()
            .find(|folder| folder.join("Cargo.toml").exists())
            .and_then(|folder| folder.strip_prefix(&repository.root).ok());
        let folder = folder.context("there are no benchmarks here: no Cargo.toml was found. For another kind of project, give --build with --exe or --command")?;
        Ok(Project::Cargo { folder: folder.into(), features: self.features.clone() })
    }

    /// What repeats it, with commits for names that may move.
    fn repeat(&self, commits: [Option<&String>; 2], settings: &Settings) -> String {
        let mut words = vec!["lanebench".into(), "diff".into()];
        words.extend(commits.into_iter().flatten().map(|commit| format!("{commit:.12}")));
        words.extend(self.quick.then(|| "--quick".into()));
        let optional = [
            ("--build", self.build.as_deref().map(portable_flag)),
            ("--command", self.command.as_deref().map(portable_flag)),
            ("--features", (!self.features.is_empty()).then(|| self.features.join(","))),
            ("--filter", self.filter.as_ref().map(Regex::to_string)),
        ];
        let given = optional.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        let all = given.chain(self.exe.iter().map(|path| ("--exe", portable_flag(path)))).chain(settings.flags());
        words.extend(all.flat_map(|(flag, value)| [flag.into(), value]));
        command_line(&words)
    }
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Outcome> {
    let repository = Repository::holding(".".as_ref())
        .ok()
        .context("this folder is in no git repository; run lanebench diff inside your project's")?;
    let new = arguments.new.as_ref().map(|name| repository.commit(name)).transpose()?;
    let old = match &arguments.old {
        Some(name) => repository.commit(name)?,
        None => repository.branch_point(&repository.commit("HEAD")?)?,
    };
    let project = arguments.project(&repository)?;
    let settings = arguments.judging.apply(Settings {
        timeout: arguments.timeout,
        ..Settings::new(Context::default(), arguments.quick, Isa::Avx512)
    });
    let command = arguments.repeat([Some(&old), new.as_ref()], &settings);
    let sides = [project.side(&repository, Some(old))?, project.side(&repository, new)?];
    project.check_made(&sides)?;
    let scratch = Scratch::new()?;
    let diff = Diff::new(sides, arguments.filter.as_ref(), &settings, &scratch, command)?;
    arguments.judging.run(&[(&diff, None)])
}
