//! `lanebench explain` of a diff's results.

use crate::commands::diff::{Common, here};
use crate::commands::print_result;
use crate::explain::profile::Images;
use crate::judge::decision::decide;
use crate::plan::Repository;
use crate::plan::builds::BuildCache;
use crate::privacy::WITHHELD;
use crate::process::scratch::Scratch;
use crate::project::Project;
use crate::project::benchmarks::Diff;
use crate::project::explain::explain_benchmark;
use crate::project::origin::Origin;
use crate::project::working_copy::WorkingCopy;
use crate::record::{BASELINE, CONTROL, CaseRecord, DIFF, Record};
use crate::report::{self, terminal::wrap};
use crate::store::{self, Claimed};
use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use std::path::Path;

/// Each takes some seconds, so only this many are explained unless they are asked for.
pub(in crate::commands) const MOST_EXPLAINED: usize = 10;

/// The benchmarks that moved, the worst first; or those that `filter` picks.
pub(in crate::commands) fn chosen(record: &Record, filter: Option<&Regex>) -> Vec<String> {
    let decisions = decide(&[record]);
    let mut effects: Vec<_> = decisions.iter().flat_map(|decision| decision.cases()).collect();
    effects.retain(|effect| match filter {
        Some(filter) => filter.is_match(&effect.cases[0].benchmark()),
        None => effect.verdict().is_slower() || effect.verdict().is_faster(),
    });
    effects.sort_by_key(|effect| (!effect.verdict().is_slower(), !effect.weighed.speedup.value.ln().abs().to_bits()));
    effects.iter().map(|effect| effect.cases[0].benchmark()).collect()
}

/// Adds to the record an explanation of each of these benchmarks, and prints it.
pub(in crate::commands) fn explain(diff: &Diff<'_>, record: &mut Record, names: &[String]) -> Result<()> {
    let images = Images::default();
    for name in names {
        let explanation =
            explain_benchmark(diff, record, name, &images).with_context(|| format!("cannot sample {name}"))?;
        let place = record.cases.iter().position(|case| case.benchmark() == *name).expect("it was timed");
        let case: &CaseRecord = &record.cases[place];
        let change = record.weigh(&[case], CONTROL + 1).map(|weighed| record.change(&weighed).at(""));
        print_result(wrap(&format!("{name} {}.", change.unwrap_or_default()), "").join("\n"))?;
        print_result(super::told(&explanation, ["old", "new"]))?;
        record.cases[place].explanation = Some(explanation.into());
    }
    Ok(())
}

/// Where this user has not made the record, it is the record's own command, in the repository that holds the results or
/// else in the current one.
fn origin_of(record: &Record, out: &Path) -> Result<Origin> {
    if let Some(kept) = Origin::of(record).filter(|kept| kept.here.is_dir()) {
        return Ok(kept);
    }
    ensure!(
        !record.command.contains(WITHHELD),
        "the record does not hold its commands, and this user's state folder does not either; run lanebench diff here first"
    );
    let root = Repository::holding(out).or_else(|_| here().map(|(repository, _)| repository))?.root;
    let mut words = shlex::split(&record.command).context("the record's command cannot be read")?;
    let folder = if words.len() > 3 && words[0] == "cd" { words.drain(..3).nth(1) } else { None };
    Ok(Origin { here: root.join(folder.unwrap_or_default()), words, commands: String::new() })
}

pub(super) fn execute(path: &Path, filter: Option<&Regex>) -> Result<()> {
    let found = store::load_all(path)?.into_iter().find(|(_, record)| record.name() == DIFF);
    let (folder, mut record) = found.with_context(|| {
        format!(
            "{} holds no result of lanebench diff. For kernels, give explain the experiment, as you gave it to run",
            path.display()
        )
    })?;
    let mut names = chosen(&record, filter);
    ensure!(!names.is_empty() || filter.is_none(), "--filter matches no benchmark that was timed");
    if names.is_empty() {
        store::write_file(&folder.join("explain.json"), "[]\n")?;
        return Ok(print_result(
            "No benchmark moved, so there is nothing to explain. --filter explains one all the same.",
        )?);
    }
    let left_out = names.len().saturating_sub(if filter.is_some() { usize::MAX } else { MOST_EXPLAINED });
    names.truncate(names.len() - left_out);
    let folder = folder.canonicalize()?;
    let out = folder.parent().context("the results have no folder above them")?;
    let claimed = Claimed::new(out, &crate::text::file_name(&folder))?;
    store::amend(&claimed, &record)?;

    let origin = origin_of(&record, out)?;
    let common = Common::parse(&origin.words)?;
    let repository = Repository::holding(&origin.here)?;
    let commit = |variant: usize| {
        let revision = record.variants.get(variant).and_then(|side| side.kernel.as_ref()).map(|side| &side.revision);
        revision.filter(|revision| !revision.is_empty()).map(|revision| repository.commit(revision)).transpose()
    };
    let scratch = Scratch::new()?;
    let cache = BuildCache::open(&repository, "", scratch.path())?;
    let project = Project::new(&cache, &common.flags, &origin.here)?;
    let sides = project.sides(commit(BASELINE)?.context("the record names no old commit")?, commit(CONTROL + 1)?)?;
    let mut timed = record.project.iter().flat_map(|project| &project.sides).zip(&sides);
    ensure!(
        timed.all(|(then, now)| then.sources == now.digest || then.sources.is_empty() && now.commit.is_some()),
        "the work tree has changed since it was timed; run lanebench diff again"
    );
    let settings = common.settings();
    let copies = [WorkingCopy::new(&sides[0], &cache, &settings)?, WorkingCopy::new(&sides[1], &cache, &settings)?];
    let diff = Diff::new(&project, copies.each_ref(), None, &settings)?;
    diff.share_data(&names)?;
    let explained = explain(&diff, &mut record, &names);
    store::amend(&claimed, &record)?;
    report::write_files(&record, &folder)?;
    report::write_index(out)?;
    explained?;
    if left_out > 0 {
        print_result(format!("{left_out} more benchmarks moved. --filter explains those."))?;
    }
    Ok(print_result(format!("The chart of the change by function is in {}", out.join("index.html").display()))?)
}
