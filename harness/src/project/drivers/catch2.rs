//! Catch2, versions 2 and 3, through its flags and its XML.
//!
//! It can choose only whole test cases, and each process first studies its clock for a second or two. So one process
//! runs many test cases, and each turn is an ordinary run.

use super::{
    Attempt, Driver, Failure, Framework, Id, Kind, Listing, Numbering, Pace, Runner, Session, Trouble, Turn, Turns,
    Wanted, batches,
};
use crate::process::Ended;
use crate::process::samples::Stretch;
use anyhow::Result;
use indexmap::IndexMap;
use regex_lite::Regex;
use std::cell::RefCell;
use std::sync::LazyLock;

pub(super) const FRAMEWORK: Framework = Framework {
    marks: &["--benchmark-samples", "libCatch2"],
    driver: |runner| {
        let can_warm_up = runner.help()?.contains("--benchmark-warmup-time");
        Ok(Box::new(Catch2 { runner, can_warm_up, test_cases: RefCell::default() }))
    },
};

/// The test cases that are not hidden, and the hidden ones that are tagged as benchmarks.
const USUAL_TEST_CASES: &str = "~[.],[!benchmark],[benchmark],[benchmarks],[bench],[perf],[performance]";
/// It repeats a short benchmark until a sample takes about this long, whatever the flags.
const SHORTEST_SAMPLE_NS: f64 = 3e4;
/// Its own default is 100.
const SAMPLES: (f64, f64) = (3.0, 5e3);
/// The share of a turn for which each benchmark is warmed up.
const WARM_UP_SHARE: f64 = 0.01;
/// Test cases share a process, and so a number of samples, if those that suit them are within this factor.
const ALIKE: f64 = 8.0;
/// In a list of test cases, a name of more letters may go on in the next line.
const WRAPPED: usize = 50;

/// The elements that matter. A crash leaves the document unfinished, so it is scanned and not parsed.
static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let test_case = r#"<TestCase name="(?<case>[^"]*)""#;
    let benchmark =
        r#"<BenchmarkResults name="(?<name>[^"]*)" samples="(?<samples>\d+)"[^/]*? iterations="(?<iterations>\d+)""#;
    let others = r#"<mean value="(?<mean>[^"]*)"|<OverallResult success="(?<success>\w+)""#;
    Regex::new(&format!("{test_case}|{benchmark}|{others}")).expect("it is valid")
});

struct Catch2<'a> {
    runner: Runner<'a>,
    /// From version 2.11 on.
    can_warm_up: bool,
    /// That of each benchmark, and its time when it was listed.
    test_cases: RefCell<IndexMap<Id, (String, f64)>>,
}

struct Measurement {
    test_case: String,
    id: Id,
    /// Its mean and how many iterations that is of, unless its test case failed.
    figures: Option<[f64; 2]>,
}

fn unescaped(text: &str) -> String {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.iter().fold(text.into(), |text, (entity, sign)| text.replace(entity, sign))
}

/// The benchmarks, and each test case that ran with whether it failed.
fn parse(xml: &str) -> (Vec<Measurement>, IndexMap<String, bool>) {
    let mut found: Vec<Measurement> = Vec::new();
    let mut has_failed = IndexMap::new();
    let mut numbering = Numbering::default();
    let mut test_case = String::new();
    let mut iterations = 0.0;
    for element in ELEMENT.captures_iter(xml) {
        let number = |group: &str| element.name(group).and_then(|text| text.as_str().parse::<f64>().ok());
        if let Some(name) = element.name("case") {
            test_case = unescaped(name.as_str());
            has_failed.insert(test_case.clone(), false);
        } else if let Some(name) = element.name("name") {
            iterations = number("samples").zip(number("iterations")).map_or(0.0, |(samples, each)| samples * each);
            let id = numbering.next(format!("{test_case}/{}", unescaped(name.as_str())));
            found.push(Measurement { test_case: test_case.clone(), id, figures: None });
        } else if let Some((mean, last)) = number("mean").zip(found.last_mut()) {
            last.figures = Some([mean, iterations]);
        } else if element.name("success").is_some_and(|success| success.as_str() == "false") {
            has_failed.insert(test_case.clone(), true);
            found
                .iter_mut()
                .filter(|measured| measured.test_case == test_case)
                .for_each(|measured| measured.figures = None);
        }
    }
    (found, has_failed)
}

/// In a filter, a backslash makes the next character stand for itself.
fn escaped(name: &str) -> String {
    name.chars().flat_map(|letter| (!letter.is_alphanumeric()).then_some('\\').into_iter().chain([letter])).collect()
}

impl Catch2<'_> {
    /// The report of the test cases that the filter picks.
    fn measure(&self, filter: &str, samples: f64, warm_up_ms: f64) -> Result<(String, Ended)> {
        let report = self.runner.copy.report_file()?;
        let warm_up = if self.can_warm_up { format!(" --benchmark-warmup-time {warm_up_ms}") } else { String::new() };
        let flags = format!(
            "-r xml --order decl --rng-seed 1 --benchmark-no-analysis --benchmark-samples {samples}{warm_up} -o"
        );
        let ended = self.runner.copy.run(self.runner.with([filter]).args(flags.split(' ')).args([&report]))?;
        Ok((String::from_utf8_lossy(&std::fs::read(report).unwrap_or_default()).into(), ended))
    }

    /// The names of the hidden test cases, of which a long one is cut short. Its status is their number.
    fn hidden(&self) -> Result<Vec<String>> {
        let text = self.runner.copy.run(self.runner.with(["--list-tests", "[.]"]))?.stdout.text()?;
        let names = text.lines().filter_map(|line| line.strip_prefix("  ").filter(|name| !name.starts_with(' ')));
        Ok(names.map(String::from).collect())
    }

    fn run(&self, wanted: &[Wanted], pace: Pace) -> Result<Turns> {
        let test_cases = self.test_cases.borrow();
        // By test case, how long one sample of each of its benchmarks takes.
        let mut costs: IndexMap<&String, Vec<f64>> =
            wanted.iter().map(|benchmark| (&test_cases[&benchmark.id].0, Vec::new())).collect();
        for (test_case, time) in test_cases.values() {
            costs.get_mut(test_case).into_iter().for_each(|times| times.push(time.max(SHORTEST_SAMPLE_NS)));
        }
        // A test case runs all its benchmarks, wanted or not, so they share the turn.
        let suiting =
            |costs: &[f64]| (pace.nanoseconds() / costs.iter().sum::<f64>()).round().clamp(SAMPLES.0, SAMPLES.1);
        let samples = suiting(&costs[0]);
        costs.retain(|_, times| (suiting(times) / samples).ln().abs() <= ALIKE.ln());
        let filter: Vec<String> = costs.keys().map(|name| escaped(name)).collect();
        let (xml, ended) =
            self.measure(&filter.join(","), samples, (pace.nanoseconds() * WARM_UP_SHARE / 1e6).ceil())?;
        let (found, _) = parse(&xml);
        let failure = Failure::of(&ended)?;
        if failure.is_some() && costs.len() > 1 && found.iter().all(|measured| measured.id != wanted[0].id) {
            return self.run(&wanted[..1], pace);
        }
        let turn = |measured: Measurement| match measured.figures {
            Some([mean, iterations]) => {
                (measured.id, Ok(Turn::new(mean, mean * iterations, &ended.usage).by_the_wall_clock(pace, mean)))
            }
            None => (measured.id, Err(Failure::new(Trouble::Failed, "its test case fails"))),
        };
        Ok(match failure {
            Some(failure) if found.iter().all(|measured| measured.id != wanted[0].id) => Err(failure),
            _ => Ok(found.into_iter().map(turn).collect()),
        })
    }
}

impl Driver for Catch2<'_> {
    fn kind(&self) -> Kind {
        Kind::Unpaced
    }

    /// A benchmark shows only when its test case runs. A unit test may fail meanwhile, but a crash would hide the rest.
    fn list(&self) -> Result<Attempt<Listing>> {
        for filter in [USUAL_TEST_CASES, "*"] {
            let (xml, ended) = self.measure(filter, SAMPLES.0, 1.0)?;
            let (found, ran) = parse(&xml);
            if let Some(failure) = Failure::of(&ended)?.filter(|_| ended.status.code().is_none()) {
                return Ok(Err(failure));
            } else if !found.is_empty() {
                let known = |measured: &Measurement| {
                    (measured.id.clone(), (measured.test_case.clone(), measured.figures.map_or(0.0, |[mean, _]| mean)))
                };
                self.test_cases.replace(found.iter().map(known).collect());
                let hidden = self.hidden()?.into_iter().filter(|name| {
                    !ran.keys()
                        .any(|ran| ran == name || name.len() > WRAPPED && ran.starts_with(name.trim_end_matches('-')))
                });
                return Ok(Ok(Listing {
                    ids: found.into_iter().map(|measurement| measurement.id).collect(),
                    untimed: hidden
                        .map(|name| {
                            (
                                Some(name),
                                "it is a hidden test case, which was not run. Tag it [!benchmark] if it has benchmarks",
                            )
                        })
                        .collect(),
                    failing: ran.into_iter().filter(|(_, has_failed)| *has_failed).map(|(name, _)| name).collect(),
                }));
            }
        }
        Ok(Ok(Listing::default()))
    }

    fn stretch(&self, id: &Id) -> Result<Option<Stretch>> {
        let test_cases = self.test_cases.borrow();
        let earlier = test_cases.iter().take_while(|(other, _)| *other != id);
        let times = earlier.filter(|(_, (test_case, _))| *test_case == test_cases[id].0).count();
        let file = self.runner.copy.report_file()?.as_path().into();
        Ok(Some(Stretch { file, mark: "</BenchmarkResults>".into(), times }))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, pace: Pace) -> Box<dyn Session + 's> {
        batches(wanted, move |wanted| self.run(wanted, pace))
    }
}
