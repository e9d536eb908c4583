//! A file per command.

pub(crate) mod bisect;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod decode;
pub(crate) mod diff;
pub(crate) mod doctor;
mod exit;
pub(crate) mod explain;
pub(crate) mod inspect;
mod judging;
pub(crate) mod list;
pub(crate) mod new;
pub(crate) mod plot;
pub(crate) mod report;
pub(crate) mod reproduce;
pub(crate) mod run;
pub(crate) mod scan;
mod selection;
mod session;

pub(crate) use exit::Exit;

use crate::plan::Settings;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lanebench_experiments::{Isa, find_named};
use std::io::Write;

#[derive(clap::Args)]
pub(crate) struct IsaLimit {
    /// Skip variants that need more; `scalar` keeps the portable `wide` tier
    #[arg(long, value_name = "ISA", default_value = "any", ignore_case = true,
        value_parser = PossibleValuesParser::new(limits().map(Isa::name)).try_map(|name| find_named("limit", &name, limits(), |isa| isa.name())))]
    pub(crate) max_isa: Isa,
}

fn limits() -> impl Iterator<Item = Isa> + Clone {
    Isa::ALL.iter().copied().chain([Isa::Any])
}

#[derive(clap::Args)]
pub(crate) struct PeerFlags {
    /// Install Polars, DuckDB, DataFusion and ClickHouse, and build arrow-rs, if that is still to do. It takes a few minutes once
    #[arg(long)]
    build_peers: bool,
    /// Take the engines from this Python, which also needs pyarrow, and install none
    #[arg(long, value_name = "PATH", value_parser = python_at)]
    python: Option<std::path::PathBuf>,
}

impl PeerFlags {
    fn apply(&self, settings: Settings) -> Settings {
        Settings { builds_peers: self.build_peers, python: self.python.clone(), ..settings }
    }
}

/// A bare name is looked for in PATH. A link is kept, since that is how Python finds its virtual environment.
fn python_at(typed: &str) -> anyhow::Result<std::path::PathBuf> {
    let path = if typed.contains('/') { std::path::absolute(typed)? } else { typed.into() };
    crate::plan::tools::output_of(std::process::Command::new(&path).arg("--version")).map(|_| path)
}

/// A line on stdout. Unlike `println!`, a closed pipe is an error and not a panic.
fn print(text: impl std::fmt::Display) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{text}")
}

/// The same for a command that has more to do. A reader that has left is no failure, and must not hide one.
fn print_result(text: impl std::fmt::Display) -> std::io::Result<()> {
    print(text).or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
