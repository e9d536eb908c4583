//! `lanebench run`

use super::Exit;
use super::judging::Judging;
use super::selection::{Selected, Selection};
use crate::measure::SampleSource;
use crate::plan::Settings;
use crate::process::scratch::Scratch;
use anyhow::{Context as _, Result};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pub(super) judging: Judging,
    /// Run part I of N, counted from 1; give each its own --out
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<(usize, usize)>,
}

fn parse_shard(text: &str) -> Result<(usize, usize)> {
    let shard = text.split_once('/').and_then(|(part, parts)| part.trim().parse().ok().zip(parts.trim().parse().ok()));
    shard.filter(|(part, parts)| (1..=*parts).contains(part)).context("write I/N with I from 1 to N, such as 2/8")
}

impl Arguments {
    pub(super) fn select<'a>(&self, scratch: &'a Scratch) -> Result<Vec<Selected<'a>>> {
        let settings = self.judging.apply(Settings { shard: self.shard, ..self.selection.settings() });
        self.selection.select(&settings, scratch)
    }
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    let scratch = Scratch::new()?;
    let mut selected = arguments.select(&scratch)?;
    if arguments.judging.gate {
        arguments.selection.propose_for_gate(&mut selected);
    }
    let sources: Vec<_> =
        selected.iter().map(|chosen| (&chosen.sweep as &dyn SampleSource, Some(&chosen.command[..]))).collect();
    Ok(arguments.judging.run(&sources, arguments.judging.time_limit())?.0)
}
