//! The flags that say how a project is built and what of it is run, which `diff` and `bisect` share.

use super::cargo::Selection;
use super::drivers::Times;
use super::{NEW, OLD};
use crate::privacy::{WITHHELD, portable_path, program_of, without_paths};
use crate::record::Fact;
use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    pub(crate) cargo: Selection,
    /// Your shell command that builds the project, run at the root of each side's copy
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// The old side's own build command, in place of --build
    #[arg(long, value_name = "CMD")]
    old_build: Option<String>,
    /// The new side's own build command, in place of --build
    #[arg(long, value_name = "CMD")]
    new_build: Option<String>,
    /// A variable for the old side's build and runs; repeatable
    #[arg(long, value_name = "K=V", value_parser = parse_variable)]
    old_env: Vec<(String, String)>,
    /// A variable for the new side's build and runs; repeatable
    #[arg(long, value_name = "K=V", value_parser = parse_variable)]
    new_env: Vec<(String, String)>,
    /// The Google Benchmark, Catch2 or folly programs that the build makes
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub(crate) exe: Vec<PathBuf>,
    /// A shell command to time whole, whose output and files must agree on both sides; repeatable
    #[arg(long, value_name = "CMD")]
    command: Vec<String>,
    /// The command prints its own timings: go, libtest, nanobench, impala, duckdb, or a regular expression with the
    /// groups `value`, `unit` and optionally `name`. Give one for all commands, or one for each
    #[arg(long, value_name = "FORMAT", requires = "command", allow_hyphen_values = true)]
    times: Vec<Times>,
    /// Lay NEW's copy of these files or folders over OLD, such as a benchmark that the change adds
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub(crate) overlay: Vec<PathBuf>,
    /// Time only the benchmarks whose names match
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, value_parser = parse_filter)]
    pub(crate) filter: Option<String>,
    /// Benchmarks that NEW lacks do not hold up a pass
    #[arg(long)]
    pub(crate) allow_removed: bool,
    /// Vouch for a fact that lanebench could not see, so that it does not hold up a pass; repeatable
    #[arg(long, value_name = "FACT", value_delimiter = ',', ignore_case = true)]
    pub(crate) accept: Vec<Fact>,
    /// Put the commands' arguments and the variables' values into the record, the page and the comment
    #[arg(long)]
    publish_commands: bool,
}

fn parse_variable(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).context("write NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn parse_filter(text: &str) -> Result<String> {
    Ok(Regex::new(text)?.as_str().into())
}

impl Flags {
    pub(super) fn check(&self) -> Result<()> {
        let builds = [&self.build, &self.old_build, &self.new_build].map(Option::is_some);
        ensure!(
            !self.is_cargo() || builds == [false; 3],
            "--build needs --exe with the benchmark programs that it makes, or --command"
        );
        ensure!(
            builds[0] || builds[1] == builds[2],
            "one side has a build command and the other has none; give --build, or both --old-build and --new-build"
        );
        ensure!(
            self.times.len() <= 1 || self.times.len() == self.command.len(),
            "give --times once for all commands, or once for each"
        );
        Ok(())
    }

    pub(super) fn is_cargo(&self) -> bool {
        self.exe.is_empty() && self.command.is_empty()
    }

    pub(crate) fn build_of(&self, side: usize) -> &str {
        [&self.old_build, &self.new_build][side].as_deref().or(self.build.as_deref()).unwrap_or_default()
    }

    pub(crate) fn environment(&self, side: usize) -> &[(String, String)] {
        [&self.old_env, &self.new_env][side]
    }

    /// Whether the sides differ in more than their files.
    pub(crate) fn tell_sides_apart(&self) -> bool {
        self.build_of(OLD) != self.build_of(NEW) || self.old_env != self.new_env
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = (&String, Option<&Times>)> {
        self.command.iter().enumerate().map(|(place, line)| (line, self.times.get(place).or(self.times.first())))
    }

    /// A command's line as a record may hold it: its program, unless the user publishes more.
    pub(super) fn public_name(&self, line: &str, root: &Path) -> String {
        if self.publish_commands { without_paths(line, root) } else { program_of(line) }
    }

    /// The same for a variable.
    pub(super) fn public_variable(&self, (name, value): &(String, String), root: &Path) -> String {
        if self.publish_commands { without_paths(&format!("{name}={value}"), root) } else { name.clone() }
    }

    /// What tells the commands and variables from others.
    pub(super) fn commands_digest(&self) -> String {
        let builds = [OLD, NEW].map(|side| (self.build_of(side), self.environment(side)));
        crate::files::digest(format!("{builds:?} {:?} {:?} {:?}", self.command, self.times, self.cargo).as_bytes())
    }

    /// The flags as words: as they were typed, or else as they are published from the repository at `root`.
    pub(crate) fn words(&self, root: Option<&Path>) -> Vec<String> {
        let mut words = Vec::new();
        let mut add = |flag: &str, values: &mut dyn Iterator<Item = String>| {
            values.for_each(|value| words.extend([flag.into(), value]));
        };
        let shown = |line: &str| match root.map(|root| self.public_name(line, root)) {
            Some(program) if program != line && !self.publish_commands => format!("{program} {WITHHELD}"),
            public => public.unwrap_or(line.into()),
        };
        let path = |path: &PathBuf| root.map_or(path.display().to_string(), |root| portable_path(path, root));
        let variable = |(name, value): &(String, String)| match root {
            Some(_) if !self.publish_commands => format!("{name}={WITHHELD}"),
            _ => shown(&format!("{name}={value}")),
        };
        add("--package", &mut self.cargo.package.iter().cloned());
        add("--bench", &mut self.cargo.bench.iter().cloned());
        add("--profile", &mut self.cargo.profile.iter().cloned());
        add("--features", &mut self.cargo.features.iter().cloned());
        add("--build", &mut self.build.iter().map(|line| shown(line)));
        add("--old-build", &mut self.old_build.iter().map(|line| shown(line)));
        add("--new-build", &mut self.new_build.iter().map(|line| shown(line)));
        add("--old-env", &mut self.old_env.iter().map(variable));
        add("--new-env", &mut self.new_env.iter().map(variable));
        add("--exe", &mut self.exe.iter().map(path));
        add("--command", &mut self.command.iter().map(|line| shown(line)));
        add("--times", &mut self.times.iter().map(Times::to_string));
        add("--overlay", &mut self.overlay.iter().map(path));
        add("--filter", &mut self.filter.iter().cloned());
        add("--accept", &mut self.accept.iter().map(|fact| fact.name()));
        words.extend(self.publish_commands.then(|| "--publish-commands".into()));
        words.extend(self.allow_removed.then(|| "--allow-removed".into()));
        words
    }
}
