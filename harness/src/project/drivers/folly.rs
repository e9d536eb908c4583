//! folly's benchmarks, through their flags and their JSON. A figure is the best of some trials.

use super::{
    Attempt, Driver, Framework, Kind, Listing, Numbering, Pace, Runner, Session, Turn, Turns, Wanted, batches, pattern,
};
use anyhow::Result;

pub(super) const FRAMEWORK: Framework = Framework {
    marks: &["bm_min_usec", "libfollybenchmark.so"],
    driver: |runner| Ok(Box::new(Folly { help: runner.help()?, runner })),
};

/// A trial doubles its iterations until its time is up, and two trials of the loop's own cost come before it. So a
/// turn takes at least this many times as long as it asks of one trial.
const TRIAL_OVERHEAD: f64 = 4.0;
const SHORT_TRIALS: usize = 3;
/// In front of the name of a benchmark that is shown relative to another.
const RELATIVE: char = '%';

struct Folly<'a> {
    runner: Runner<'a>,
    /// Says which flags this version has.
    help: String,
}

impl Folly<'_> {
    fn run(&self, filter: &str, pace: Pace) -> Result<Turns> {
        let report = self.runner.copy.report_file()?;
        let trial_ns = pace.nanoseconds() / TRIAL_OVERHEAD;
        let launch = self.runner.with([
            format!("--bm_regex={filter}"),
            format!("--bm_min_usec={}", (trial_ns / 1e3).ceil()),
            format!("--bm_max_trials={}", if matches!(pace, Pace::Short(_)) { SHORT_TRIALS } else { 1 }),
            format!("--bm_json_verbose={}", report.display()),
        ]);
        let warm_up = self.help.contains("bm_warm_up_iteration").then_some("--bm_warm_up_iteration");
        let mode = self.help.contains("bm_mode").then_some("--bm_mode=best-of");
        Ok(self.runner.run(launch.args(warm_up).args(mode))?.map(|ended| {
            // Each is its file, its name, its nanoseconds, and perhaps counters. A rule or a text has a name too.
            let rows: Vec<Vec<serde_json::Value>> =
                serde_json::from_slice(&std::fs::read(report).unwrap_or_default()).unwrap_or_default();
            let mut numbering = Numbering::default();
            let turn = |row: &Vec<serde_json::Value>| {
                let name = row
                    .get(1)?
                    .as_str()
                    .filter(|name| *name != "-" && !name.starts_with('"'))?
                    .trim_start_matches(RELATIVE);
                let turn = Turn::new(row.get(2)?.as_f64()?, trial_ns, &ended.usage).by_the_wall_clock(pace, trial_ns);
                Some((numbering.next(name), Ok(turn)))
            };
            rows.iter().filter_map(turn).collect()
        }))
    }
}

impl Driver for Folly<'_> {
    fn kind(&self) -> Kind {
        Kind::Paced
    }

    /// Each runs for a moment. Earlier versions have no flag to list them, and a `main` may print more than names.
    fn list(&self) -> Result<Attempt<Listing>> {
        let turns = self.run(".", Pace::Ordinary(std::time::Duration::from_micros(1)))?;
        Ok(turns.map(|turns| turns.into_iter().map(|(id, _)| id).collect::<Vec<_>>().into()))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, pace: Pace) -> Box<dyn Session + 's> {
        batches(wanted, move |wanted| self.run(&format!("^{RELATIVE}?{}$", pattern(&wanted[0].id.name)), pace))
    }
}
