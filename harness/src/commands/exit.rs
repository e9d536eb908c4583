//! How a command ends: wrong results and gates, told on stderr and in the exit code.

use crate::judge::labels::{Labels, varying};
use crate::judge::rule::{Grounds, Ruling};
use crate::judge::verdict::Verdict;
use crate::record::{BASELINE, CONTROL, CaseRecord, Record};
use crate::report::wrong_file;
use crate::text::{command_line, count};
use anyhow::Context;
use std::path::Path;

/// The most causes of a failed gate that are listed.
const LISTED: usize = 8;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Done,
    /// A gate that could not tell.
    Undecided,
    /// A wrong result, or a failed gate.
    Failed,
}

impl Exit {
    /// Output that could not be written is an error, unless there is a failure to tell.
    pub(super) fn unless(self, printed: std::io::Result<()>) -> anyhow::Result<Self> {
        printed
            .or_else(|error| if self == Self::Failed { Ok(()) } else { Err(error) })
            .context("cannot write the output")?;
        Ok(self)
    }
}

impl From<Ruling> for Exit {
    fn from(ruling: Ruling) -> Self {
        match ruling {
            Ruling::Merge | Ruling::NoChange => Self::Done,
            Ruling::CannotTell => Self::Undecided,
            Ruling::TradeOff | Ruling::DoNotMerge => Self::Failed,
        }
    }
}

/// `command`, narrowed to one case and one variant.
fn repeat(command: &str, record: &Record, case: &CaseRecord, variant: usize) -> String {
    let mut typed = shlex::split(command).unwrap_or_default().into_iter();
    let mut words = Vec::new();
    let mut axes = varying(record.cases.iter().map(|case| &case.axes));
    axes.extend(
        record
            .definition
            .axes
            .0
            .iter()
            .filter(|(axis, values)| values.len() > 1 && !axes.contains(axis))
            .map(|(axis, _)| axis)
            .collect::<Vec<_>>(),
    );
    while let Some(word) = typed.next() {
        let value = ["--set", "--shard", "--variants", "--param", "--choose"]
            .contains(&word.as_str())
            .then(|| typed.next())
            .flatten();
        let is_narrowed = |set: &String| {
            axes.iter().any(|axis| set.to_lowercase().replace('-', "_").starts_with(&format!("{axis}=")))
        };
        match value {
            Some(set) if word == "--set" && !is_narrowed(&set) => words.extend([word, set]),
            Some(_) => {}
            None => words.push(word),
        }
    }
    for (axis, value) in axes.iter().map(|axis| (axis, case.axes.0[*axis].to_string())) {
        words.extend([
            "--set".into(),
            if value.contains(',') { format!("{axis}=\"{value}\"") } else { format!("{axis}={value}") },
        ]);
    }
    let others = record.variants.iter().enumerate().filter(|(place, entry)| {
        *place == variant || *place > CONTROL && variant == BASELINE && entry.kernel.is_some()
    });
    let names: indexmap::IndexSet<&str> = others.map(|(_, other)| other.stem()).collect();
    words.extend(["--variants".into(), Vec::from_iter(names).join(",")]);
    let params = record.variants[variant].params.0.iter();
    words.extend(params.flat_map(|(name, value)| ["--param".into(), format!("{name}={value}")]));
    command_line(&words)
}

/// Tells of each wrong variant once, with a command that repeats its first wrong case.
pub(super) fn tell_wrong(record: &Record, command: Option<&str>, out: &Path) -> Exit {
    let mut exit = Exit::Done;
    for (place, variant) in record.variants.iter().enumerate() {
        let wrong: Vec<_> = record.cases.iter().filter(|case| case.results[place].is_wrong()).collect();
        let Some(first) = wrong.first() else { continue };
        exit = Exit::Failed;
        // A project's decision has said it all.
        if place == CONTROL && record.is_ever_wrong(BASELINE) || record.project.is_some() {
            continue;
        }
        let saved = wrong_file(variant).map(|name| out.join(record.name()).join(name));
        let cases = count(record.cases.len(), "case");
        let place_found = match saved {
            Some(_) => "and was not timed".into(),
            None => format!("in {} of {cases}, first at {}", wrong.len(), Labels::new(record).of(first)),
        };
        crate::tell(&format!("{}: {} is wrong {place_found}:", record.name(), variant.name));
        first.results[place].reason().unwrap_or_default().lines().for_each(|part| crate::tell(&format!("  {part}")));
        saved
            .filter(|path| path.exists())
            .inspect(|path| crate::tell(&format!("  its input is in {}", path.display())));
        if let Some(command) = command {
            crate::tell(&format!(
                "  to repeat it: {}",
                repeat(command, record, first, if place == CONTROL { BASELINE } else { place })
            ));
        }
    }
    exit
}

/// The one gate. It exits by the worst of these rulings, each of which comes with its causes.
pub(super) fn gate(rulings: &[(Ruling, Vec<String>)]) -> Exit {
    let exit = rulings.iter().map(|(ruling, _)| Exit::from(*ruling)).max().unwrap_or(Exit::Undecided);
    let words = match exit {
        Exit::Done => "passed",
        Exit::Undecided => "cannot tell",
        Exit::Failed => "failed",
    };
    let worst = rulings.iter().filter(|(ruling, _)| Exit::from(*ruling) == exit && exit != Exit::Done);
    let causes: Vec<&String> = worst.flat_map(|(_, causes)| causes).collect();
    crate::tell(&format!("gate: {words}"));
    causes.iter().take(LISTED).for_each(|cause| crate::tell(&format!("  {cause}")));
    if causes.len() > LISTED {
        crate::tell(&format!("  and {} more", causes.len() - LISTED));
    }
    exit
}

/// The grounds for a ruling on separate runs, with the words for each that stands against a pass.
#[derive(Default)]
pub(super) struct Brief {
    grounds: Grounds,
    losses: Vec<String>,
    doubts: Vec<String>,
}

impl Brief {
    pub(super) fn add(&mut self, verdict: Verdict, text: impl FnOnce() -> String) {
        self.grounds.verdicts.push(verdict);
        match verdict {
            Verdict::Loss => self.losses.push(text()),
            Verdict::MayLose => self.doubts.push(text()),
            _ => {}
        }
    }

    pub(super) fn add_missing(&mut self, text: String) {
        self.grounds.missing += 1;
        self.doubts.push(text);
    }

    pub(super) fn add_wrong(&mut self, text: String) {
        self.grounds.is_wrong = true;
        self.losses.push(text);
    }

    pub(super) fn gate(self) -> Exit {
        let ruling = self.grounds.ruling();
        gate(&[(ruling, if ruling == Ruling::CannotTell { self.doubts } else { self.losses })])
    }
}
