//! `lanebench bisect`

mod steps;

use super::diff::{Common, commits, here};
use super::{Exit, print_result};
use crate::judge::bisection::{History, Search};
use crate::judge::decision::decide;
use crate::judge::rule::Ruling;
use crate::plan::builds::BuildCache;
use crate::process::scratch::Scratch;
use crate::project::Project;
use crate::record::bisection::{BISECTION, Bisection, Reason};
use crate::record::{DIFF, Fact, Record};
use crate::report::{self, terminal};
use crate::store::{Claimed, write_file};
use anyhow::{Result, ensure};
use steps::Steps;

/// Each benchmark that is followed lengthens every step.
const MOST_FOLLOWED: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A revision that is fast enough, or GOOD..BAD
    good: String,
    /// A later one that is slower [default: HEAD]
    bad: Option<String>,
    #[command(flatten)]
    common: Common,
}

/// The benchmarks whose loss counts in a ruling, the worst first.
fn slower_benchmarks(ends: &Record) -> Vec<String> {
    let decisions = decide(&[ends]);
    let losing = decisions.iter().filter(|decision| matches!(decision.ruling, Ruling::DoNotMerge | Ruling::TradeOff));
    let slower = losing.flat_map(|decision| decision.cases()).filter(|effect| effect.verdict().is_slower());
    slower.take(MOST_FOLLOWED).map(|effect| effect.cases[0].benchmark()).collect()
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    let Common { flags, judging, .. } = &arguments.common;
    ensure!(
        !flags.tell_sides_apart(),
        "bisect builds every commit alike, so it takes no --old-build, --new-build, --old-env or --new-env"
    );
    let (repository, here) = here()?;
    let (good, bad) = commits(&repository, &arguments.good, arguments.bad.as_deref())?;
    let bad = bad.map_or_else(|| repository.commit("HEAD"), Ok)?;
    ensure!(
        good != bad,
        "GOOD and BAD are the same commit; bisect looks only at commits, so commit your changes first"
    );
    let line = repository.line_of_descent(&good, &bad)?;
    let out = &judging.out;
    report::claim_index(out)?;
    let claimed = Claimed::new(out, DIFF)?;
    let scratch = Scratch::new()?;
    let cache = BuildCache::open(&repository, "", scratch.path())?;
    // Releases differ in their banners. The search is for time, and tells of any such difference.
    let mut flags = flags.clone();
    flags.accept.push(Fact::Answer);
    let project = Project::new(&cache, &flags, &here)?;
    let mut steps = Steps::new(&project, &arguments.common, &bad)?;

    let ends = steps.time_ends(&good, &bad)?;
    let whole = steps.follow(&ends, slower_benchmarks(&ends));
    let mut search = Search::new(&whole, ends.threshold, ends.tolerance);
    let has_passed =
        decide(&[&ends]).iter().all(|decision| matches!(decision.ruling, Ruling::Merge | Ruling::NoChange));
    if !whole.is_empty() {
        search.run(&mut steps, &line, &whole)?;
    } else if !has_passed {
        print_result(terminal::answers(&[&ends]).join("\n") + "\n")?;
        search.leave(&steps.line(&good, &bad)?, if ends.is_cut_short { Reason::Stopped } else { Reason::Unclear });
    }
    let explained = steps.explain(&search.culprits)?;
    let shown = explained.unwrap_or(ends);
    claimed.put(&shown)?;
    report::write_files(&shown, &claimed.folder)?;
    let bisection = Bisection {
        commits: steps.commits(&search.culprits)?,
        culprits: search.culprits,
        ranges: search.ranges,
        benchmarks: steps.followed.clone(),
        builds: steps.builds(),
        cpu: shown.machine.cpu.clone(),
        good,
        bad,
    };
    write_file(&out.join(BISECTION), &(serde_json::to_string_pretty(&bisection)? + "\n"))?;
    bisection.chart().map_or(Ok(()), |chart| write_file(&out.join("bisect.svg"), &chart.to_svg()))?;
    report::write_index(out)?;
    let reasons = bisection.reasons().into_iter().flat_map(|reason| terminal::wrap(&reason, "  "));
    print_result(terminal::wrap(&bisection.headline(), "").into_iter().chain(reasons).collect::<Vec<_>>().join("\n"))?;
    print_result(format!("\nThe chart of speed by commit is in {}", out.join("index.html").display()))?;
    Ok(if bisection.ranges.is_empty() { Exit::Done } else { Exit::Undecided })
}
