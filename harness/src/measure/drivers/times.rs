//! Any program that prints its own timings, in a named format or one that a regular expression describes.

use super::units::{self, Reading};
use super::{
    Attempt, Driver, Failure, Id, Kind, Numbering, Pace, Runner, Session, Trouble, Turn, Turns, Wanted, batches,
};
use crate::measure::process::Ended;
use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// How to read one kind of output.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Format {
    /// Matches a timing. Its groups are `value`, and optionally `unit`, `name` and `rate`, which is in MB/s.
    line: String,
    /// Matches a line that gives the `unit` or the `group` of those that follow.
    heading: Option<String>,
    /// Where no group gives it.
    unit: Option<String>,
    /// Matches a line that reports a wrong result, where the exit status does not.
    failure: Option<String>,
    /// Whether a name that comes again is another sample of one benchmark, and not another benchmark.
    #[serde(default)]
    repeats_are_samples: bool,
    /// How many significant digits a figure has, where the program leaves out the zeros at its end.
    digits: Option<usize>,
    /// Some output, and each benchmark's nanoseconds in it.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test reads it"))]
    sample: Option<(String, IndexMap<String, f64>)>,
}

static FORMATS: LazyLock<IndexMap<String, Format>> =
    LazyLock::new(|| toml::from_str(include_str!("formats.toml")).expect("a test reads it"));
static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[A-Za-z]").expect("it is valid"));
/// The end of a text after which digits would only continue a figure, as in `1,` or `1e+` or `1m`.
static UNFINISHED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d([.,'hm]|[eE][+-]?)$").expect("it is valid"));

/// A format's name, or a regular expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Times(String);

impl std::str::FromStr for Times {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if FORMATS.contains_key(&text.to_lowercase()) {
            return Ok(Self(text.to_lowercase()));
        }
        let groups: Vec<String> = Regex::new(text)?.capture_names().flatten().map(String::from).collect();
        ensure!(
            ["value", "unit"].iter().all(|needed| groups.iter().any(|group| group == needed)),
            "write one of {}, or a regular expression with the groups (?<value>...) and (?<unit>...)",
            FORMATS.keys().cloned().collect::<Vec<_>>().join(", ")
        );
        Ok(Self(text.into()))
    }
}

impl std::fmt::Display for Times {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

/// One figure of the output.
pub(super) struct Timing {
    group: String,
    name: String,
    pub(super) reading: Reading,
    bytes: Option<f64>,
    rounding: f64,
}

fn group<'t>(found: &Captures<'t>, name: &str) -> Option<&'t str> {
    found.name(name).map(|text| text.as_str().trim())
}

/// Whether the value is only the end of a figure, as `[0-9]+` makes 316 of `1,316`. A separator that the pattern itself
/// has matched is meant as one.
fn takes_part_of_a_figure(found: &Captures<'_>, line: &str) -> bool {
    let Some((whole, value)) = found.get(0).zip(found.name("value")) else { return false };
    let before = &line[..value.start()];
    let follows_figure = before.ends_with(|sign: char| sign.is_ascii_digit())
        || whole.start() == value.start() && UNFINISHED.is_match(before);
    follows_figure && !value.as_str().starts_with(' ')
}

impl Format {
    fn timings(&self, text: &str, unnamed: &str) -> Result<Attempt<Vec<Timing>>> {
        let compile = |pattern: &Option<String>| pattern.as_deref().map(Regex::new).transpose();
        let (timing, heading, failure) = (Regex::new(&self.line)?, compile(&self.heading)?, compile(&self.failure)?);
        let mut unit = self.unit.clone().unwrap_or_default();
        let mut current_group = String::new();
        let mut timings = Vec::new();
        for line in COLOUR.replace_all(text, "").lines() {
            if failure.as_ref().is_some_and(|failure| failure.is_match(line)) {
                return Ok(Err(Failure {
                    words: line.into(),
                    ..Failure::new(Trouble::Failed, "its program reports a failure")
                }));
            } else if let Some(found) = heading.as_ref().and_then(|heading| heading.captures(line)) {
                unit = group(&found, "unit").map_or(unit, String::from);
                current_group = group(&found, "group").unwrap_or_default().into();
                continue;
            }
            // A program that shows its progress writes over one line, and the last figures there stand.
            let Some(line) = line.rsplit('\r').find(|part| timing.is_match(part)) else { continue };
            for found in timing.captures_iter(line) {
                let unreadable = |what: String| anyhow!("{what} in this line of its output:\n{line}");
                let [printed, unit] =
                    [group(&found, "value").unwrap_or_default(), group(&found, "unit").unwrap_or(&unit)];
                if takes_part_of_a_figure(&found, line) {
                    return Err(unreadable(format!(
                        "the group `value` matches `{printed}`, which is only part of a figure"
                    )));
                }
                let value = units::number(printed).ok_or_else(|| unreadable(format!("`{printed}` is not a number")))?;
                let in_full = self.digits.map(|digits| format!("{value:.0$e}", digits - 1));
                let rounding = units::rounding(in_full.as_deref().unwrap_or(printed));
                let reading = units::read(value, unit).filter(|reading| reading.nanoseconds.is_finite()).ok_or_else(|| {
                    unreadable(format!("`{value} {unit}` is neither a time (ns, us, µs, ms, s) nor a rate above zero (such as MB/s)"))
                })?;
                let bytes = group(&found, "rate").and_then(units::number).map(|rate| rate * reading.nanoseconds / 1e3);
                let name = group(&found, "name").filter(|name| !name.is_empty()).unwrap_or(unnamed).into();
                timings.push(Timing { group: current_group.clone(), name, reading, bytes, rounding });
            }
        }
        Ok(Ok(timings))
    }

    /// A figure for each benchmark. A name that several groups have gets its group's in front.
    fn benchmarks(&self, timings: Vec<Timing>) -> Vec<(Id, Timing)> {
        let mut groups: IndexMap<String, indexmap::IndexSet<String>> = IndexMap::new();
        timings.iter().for_each(|own| _ = groups.entry(own.name.clone()).or_default().insert(own.group.clone()));
        let mut numbering = Numbering::default();
        let mut samples: IndexMap<Id, Vec<Timing>> = IndexMap::new();
        for own in timings {
            let name =
                if groups[&own.name].len() > 1 { format!("{}/{}", own.group, own.name) } else { own.name.clone() };
            let id = if self.repeats_are_samples { Id { name, repeat: 0 } } else { numbering.next(name) };
            samples.entry(id).or_default().push(own);
        }
        let with_mean = |(id, mut samples): (Id, Vec<Timing>)| {
            let mean = samples.iter().map(|own| own.reading.nanoseconds).sum::<f64>() / samples.len() as f64;
            samples[0].reading.nanoseconds = mean;
            (id, samples.swap_remove(0))
        };
        samples.into_iter().map(with_mean).collect()
    }
}

impl Times {
    pub(super) fn named(name: &str) -> Self {
        Self(name.into())
    }

    /// The turns in what a process printed. Its figures are taken as they are: nobody knows by which clock it went.
    pub(super) fn read(&self, ended: &Ended, unnamed: &str) -> Result<Turns> {
        let own = Format {
            line: self.0.clone(),
            heading: None,
            unit: None,
            failure: None,
            repeats_are_samples: false,
            digits: None,
            sample: None,
        };
        let format = FORMATS.get(&self.0).unwrap_or(&own);
        let timings = format.timings(&format!("{}\n{}", ended.stdout.text()?, ended.stderr.text()?), unnamed)?;
        let turn = |(id, Timing { reading, bytes, rounding, .. }): (Id, Timing)| {
            let work = bytes.map(|bytes| (bytes, "byte".into()));
            (
                id,
                Ok(Turn {
                    work,
                    rounding,
                    per: reading.per,
                    ..Turn::new(reading.nanoseconds, ended.usage.wall_ns, &ended.usage)
                }),
            )
        };
        Ok(timings.map(|timings| format.benchmarks(timings).into_iter().map(turn).collect()))
    }
}

pub(super) struct Printing<'a> {
    pub(super) runner: Runner<'a>,
    pub(super) times: &'a Times,
    pub(super) name: &'a str,
}

impl Printing<'_> {
    fn run(&self) -> Result<Turns> {
        let ended = match self.runner.run(self.runner.launch.clone())? {
            Ok(ended) => ended,
            Err(failure) => return Ok(Err(failure)),
        };
        let turns =
            self.times.read(&ended, self.name).with_context(|| format!("cannot read the timings of {}", self.name))?;
        if turns.as_ref().is_ok_and(Vec::is_empty) {
            let printed = format!("{}\n{}", ended.stdout.tail().trim(), ended.stderr.tail().trim());
            let lines: Vec<&str> = printed.trim().split(['\n', '\r']).collect();
            let shown = match lines[lines.len().saturating_sub(super::LAST_LINES)..].join("\n") {
                text if text.is_empty() => "It printed nothing".into(),
                text => format!("Its output ends:\n{text}"),
            };
            bail!("{} printed no timing that `--times {}` matches. {shown}", self.name, self.times);
        }
        Ok(turns)
    }
}

impl Driver for Printing<'_> {
    fn kind(&self) -> Kind {
        Kind::Printing
    }

    fn list(&self) -> Result<Attempt<Vec<Id>>> {
        Ok(self.run()?.map(|turns| turns.into_iter().map(|(id, _)| id).collect()))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, _: Pace) -> Box<dyn Session + 's> {
        batches(wanted, |_| self.run())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(format: &Format, text: &str) -> Vec<(String, f64)> {
        let benchmarks = format.benchmarks(format.timings(text, "command").unwrap().unwrap());
        benchmarks
            .into_iter()
            .map(|(id, own)| (id.to_string(), (own.reading.nanoseconds * 1e3).round() / 1e3))
            .collect()
    }

    #[test]
    fn each_format_reads_its_sample() {
        for (name, format) in &*FORMATS {
            let (text, expected) = format.sample.clone().unwrap();
            assert_eq!(read(format, &text), Vec::from_iter(expected), "{name}");
            assert_eq!(read(format, &text.replace('\n', "\r\n")), read(format, &text), "{name}");
        }
        assert!(FORMATS["duckdb"].timings("q1.benchmark\t1\tINCORRECT\n", "").unwrap().is_err());
    }

    #[test]
    fn part_of_a_figure_is_not_taken_for_it() {
        let reads = |pattern: &str, line: &str| {
            let format: Format = toml::from_str(&format!("line = '{pattern}(?<value>[0-9]+) (?<unit>s)'")).unwrap();
            format.timings(line, "").is_ok()
        };
        assert_eq!(
            ["1,316 s", "1.316 s", "1e+03 s", "1m30 s", "run 1: 30 s"].map(|line| reads("", line)),
            [false, false, false, false, true]
        );
        assert_eq!([reads(".*", "took 316 s"), reads(",", "sort,1,316 s")], [false, true]);
    }

    #[test]
    fn of_a_line_that_is_written_over_the_last_figures_count() {
        let format: Format = toml::from_str(r"line = '(?<value>[\d.]+) ?(?<unit>\w+/s|cycles)'").unwrap();
        let expected = [("command".into(), 2.0), ("command #2".into(), 0.25)];
        assert_eq!(read(&format, "a: 100 MB/s\ra: 500 MB/s, \x1b[1m4\x1b[0m GB/s\r done\n"), expected);
        let error = format.timings("took 5 cycles\n", "").err().unwrap().to_string();
        assert!(error.contains("`5 cycles`") && error.ends_with("took 5 cycles"), "{error}");
    }
}
