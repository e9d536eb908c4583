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
    #[arg(long, value_name = "ISA", default_value = "avx512", ignore_case = true,
        value_parser = PossibleValuesParser::new(Isa::ALL.iter().map(|isa| isa.name())).try_map(|name| isa_named(&name)))]
    pub(crate) max_isa: Isa,
}

#[derive(clap::Args)]
pub(crate) struct PeerFlags {
    /// Build arrow-rs and Polars if they are not built yet, which takes several minutes once
    #[arg(long)]
    build_peers: bool,
}

impl PeerFlags {
    fn apply(&self, settings: Settings) -> Settings {
        Settings { builds_peers: self.build_peers, ..settings }
    }
}

fn isa_named(name: &str) -> lanebench_experiments::Result<Isa> {
    find_named("instruction set", name, Isa::ALL, |isa| isa.name()).copied()
}

/// A line on stdout. Unlike `println!`, a closed pipe is an error and not a panic.
fn print(text: impl std::fmt::Display) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{text}")
}

/// The same for a command that has more to do. A reader that has left is no failure, and must not hide one.
fn print_result(text: impl std::fmt::Display) -> std::io::Result<()> {
    print(text).or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
