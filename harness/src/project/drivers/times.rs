//! Any program that prints its own timings, in a named format or one that a regular expression describes.

use super::units::{self, Reading};
use super::{
    Attempt, Driver, Failure, Id, Kind, Listing, Numbering, Pace, Runner, Session, Trouble, Turn, Wanted, batches,
};
use crate::process::Ended;
use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

/// How to read one kind of output.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Format {
    /// Matches a timing. Its groups are `value`, and optionally `unit`, `name` and `rate`, which is in MB/s.
    line: String,
    /// Matches any other line that starts a benchmark or has its figure, and may give its `name`.
    sign: String,
    /// Matches a line that gives the `unit` or the `group` of those that follow, or the columns `before` their figures.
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
/// What a line holds if it has a time or a rate.
const ANY_TIMING: &str = r"\d\s?(?:[pnuµμm]?s|sec)\b|\d\s?\w*/(?:[nuµm]?s|sec)\b";
static UNITS: LazyLock<Regex> = LazyLock::new(|| Regex::new(ANY_TIMING).expect("it is valid"));
/// A longer line counts as several.
const LONGEST_LINE: u64 = 1 << 16;
/// The end of a text that may be the thousands of the three digits that follow.
static THOUSANDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?:^|[^\\w.,])\\d{1,3}[ \u{a0}\u{2009}\u{202f}]$").expect("it is valid"));
/// The end of a text after which digits would only continue a figure, as in `1,` or `1e+` or `1m`.
static UNFINISHED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d([.,'’_hm]|[eE][+-]?)$").expect("it is valid"));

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
    /// The bytes of an iteration, and the share by which they may be off.
    bytes: Option<[f64; 2]>,
    rounding: f64,
    decimals: usize,
    /// If it has no name, the words of its line.
    setting: Option<String>,
}

/// All that one output holds.
#[derive(Default)]
struct Figures {
    timings: Vec<Timing>,
    /// The lines that look like a benchmark's and gave no timing, each with its name if that is known.
    unread: Vec<(Option<String>, String)>,
}

/// The same, as turns.
pub(super) struct Printed {
    pub(super) turns: Vec<(Id, Attempt<Turn>)>,
    unread: Vec<(Option<String>, String)>,
}

/// Without a byte order mark, colours or other escape sequences. Tabs and returns stay.
fn plain(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line).replace('\u{feff}', "");
    let strip =
        |part: &str| strip_ansi_escapes::strip_str(part) + part.matches(['\t', '\r']).next().unwrap_or_default();
    text.trim_end_matches(['\n', '\r']).split_inclusive(['\t', '\r']).map(strip).collect()
}

fn group<'t>(found: &Captures<'t>, name: &str) -> Option<&'t str> {
    found.name(name).map(|text| text.as_str().trim())
}

/// Whether the value is only the end of a figure, as `[0-9]+` makes 316 of `1,316`. A separator that the pattern itself
/// has matched is meant as one.
fn takes_part_of_a_figure(found: &Captures<'_>, line: &str) -> bool {
    let Some((whole, value)) = found.get(0).zip(found.name("value")) else { return false };
    let before = &line[..value.start()];
    let leading_digits = value.as_str().bytes().take_while(u8::is_ascii_digit).count();
    let follows_figure = before.ends_with(|sign: char| sign.is_ascii_digit())
        || whole.start() == value.start()
            && (UNFINISHED.is_match(before) || leading_digits == 3 && THOUSANDS.is_match(before));
    follows_figure && !value.as_str().starts_with(' ')
}

impl Format {
    fn figures(&self, output: impl Read, unnamed: &str) -> Result<Attempt<Figures>> {
        let compile = |pattern: &Option<String>| pattern.as_deref().map(Regex::new).transpose();
        let (timing, heading, failure) = (Regex::new(&self.line)?, compile(&self.heading)?, compile(&self.failure)?);
        let sign = Regex::new(&self.sign)?;
        let mut unit = self.unit.clone().unwrap_or_default();
        let (mut current_group, mut columns_before) = (String::new(), 0);
        let Figures { mut timings, mut unread } = Figures::default();
        let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
        while (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut bytes)? > 0 {
            let whole_line = &plain(&std::mem::take(&mut bytes));
            if failure.as_ref().is_some_and(|failure| failure.is_match(whole_line)) {
                let failure = Failure::new(Trouble::Failed, "its program reports a failure");
                return Ok(Err(Failure { words: whole_line.into(), ..failure }));
            } else if let Some(found) = heading.as_ref().and_then(|heading| heading.captures(whole_line)) {
                unit = group(&found, "unit").map_or(unit, String::from);
                current_group = group(&found, "group").unwrap_or_default().into();
                columns_before = group(&found, "before").map_or(0, |columns| columns.matches('|').count());
                continue;
            }
            let line = whole_line.splitn(columns_before + 1, '|').last().unwrap_or_default();
            // A program that shows its progress writes over one line, and the last figures there stand.
            let Some(line) = line.rsplit('\r').find(|part| timing.is_match(part)) else {
                let name = sign.captures(whole_line).map(|found| group(&found, "name").map(String::from));
                let is_news = |name: &Option<String>| name.is_some() || unread.iter().all(|(known, _)| known.is_some());
                let news = name.filter(is_news).map(|name| (name, whole_line.clone()));
                unread.extend(news);
                continue;
            };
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
                // libtest works its rate out from whole nanoseconds.
                let error = |rate: &str| units::rounding(rate) + rounding + 1.0 / reading.nanoseconds;
                let bytes = group(&found, "rate")
                    .and_then(|rate| Some([units::number(rate)? * reading.nanoseconds / 1e3, error(rate)]));
                let name = group(&found, "name").filter(|name| !name.is_empty());
                let letters = |text: String| text.chars().filter(|sign| sign.is_alphabetic()).collect();
                timings.push(Timing {
                    group: current_group.clone(),
                    name: name.unwrap_or(unnamed).into(),
                    reading,
                    bytes,
                    rounding,
                    decimals: printed.split_once('.').map_or(0, |(_, decimals)| decimals.len()),
                    setting: name.is_none().then(|| letters(UNITS.replace_all(line, "").into())),
                });
            }
        }
        // Go prints a name by itself before the benchmarks under it.
        let is_read = |name: &String| {
            let goes_on = |rest: &str| rest.is_empty() || rest.starts_with(['/', '-']);
            timings.iter().any(|timing| timing.name.strip_prefix(name).is_some_and(goes_on))
        };
        unread.retain(|(name, _)| !name.as_ref().is_some_and(is_read));
        Ok(Ok(Figures { timings, unread }))
    }

    /// A figure for each benchmark. A name that several groups have gets its group's in front.
    fn benchmarks(&self, timings: Vec<Timing>) -> Vec<(Id, Timing)> {
        let mut groups: IndexMap<String, indexmap::IndexSet<String>> = IndexMap::new();
        timings
            .iter()
            .for_each(|timing| _ = groups.entry(timing.name.clone()).or_default().insert(timing.group.clone()));
        let mut numbering = Numbering::default();
        let mut samples: IndexMap<Id, Vec<Timing>> = IndexMap::new();
        for timing in timings {
            let name = if groups[&timing.name].len() > 1 {
                format!("{}/{}", timing.group, timing.name)
            } else {
                timing.name.clone()
            };
            let id = if self.repeats_are_samples { Id { name, repeat: 0 } } else { numbering.next(name) };
            samples.entry(id).or_default().push(timing);
        }
        let with_mean = |(id, mut samples): (Id, Vec<Timing>)| {
            let mean = samples.iter().map(|timing| timing.reading.nanoseconds).sum::<f64>() / samples.len() as f64;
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
    pub(super) fn read(&self, ended: &Ended, unnamed: &str) -> Result<Attempt<Printed>> {
        let typed = Format { line: self.0.clone(), sign: ANY_TIMING.into(), ..Format::default() };
        let format = FORMATS.get(&self.0).unwrap_or(&typed);
        let figures = format.figures(ended.stdout.bytes()?.chain(&b"\n"[..]).chain(ended.stderr.bytes()?), unnamed)?;
        Ok(figures.map(|Figures { timings, unread }| {
            let benchmarks = format.benchmarks(timings);
            let nameless = benchmarks.iter().filter(|(_, timing)| timing.setting.is_some()).count();
            let turn = |(id, timing): (Id, Timing)| {
                let turn = Turn {
                    work: timing.bytes.map(|[bytes, _]| (bytes, "byte".into())),
                    work_error: timing.bytes.map_or(0.0, |[_, error]| error),
                    rounding: timing.rounding,
                    decimals: Some(timing.decimals),
                    setting: timing.setting.map(|words| crate::files::digest(format!("{nameless} {words}").as_bytes())),
                    per: timing.reading.per,
                    ..Turn::new(timing.reading.nanoseconds, ended.usage.wall_ns, &ended.usage)
                };
                (id, Ok(turn))
            };
            Printed { turns: benchmarks.into_iter().map(turn).collect(), unread }
        }))
    }
}

pub(super) struct Printing<'a> {
    pub(super) runner: Runner<'a>,
    pub(super) times: &'a Times,
    pub(super) name: &'a str,
}

impl Printing<'_> {
    fn run(&self) -> Result<Attempt<Printed>> {
        let ended = match self.runner.run(self.runner.launch.clone())? {
            Ok(ended) => ended,
            Err(failure) => return Ok(Err(failure)),
        };
        let turns =
            self.times.read(&ended, self.name).with_context(|| format!("cannot read the timings of {}", self.name))?;
        if turns.as_ref().is_ok_and(|printed| printed.turns.is_empty()) {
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

    fn list(&self) -> Result<Attempt<Listing>> {
        Ok(self.run()?.map(|Printed { turns, unread }| {
            unread
                .iter()
                .take(super::LAST_LINES)
                .for_each(|(_, line)| crate::tell(&format!("--times does not match this line: {line:.200}")));
            let untimed = unread.into_iter().map(|(name, _)| (name, "its line does not match --times")).collect();
            Listing { ids: turns.into_iter().map(|(id, _)| id).collect(), untimed, ..Listing::default() }
        }))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, _: Pace) -> Box<dyn Session + 's> {
        batches(wanted, |_| Ok(self.run()?.map(|printed| printed.turns)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(format: &Format, text: &str) -> Vec<(String, f64)> {
        let benchmarks = format.benchmarks(format.figures(text.as_bytes(), "command").unwrap().unwrap().timings);
        benchmarks
            .into_iter()
            .map(|(id, timing)| (id.to_string(), (timing.reading.nanoseconds * 1e3).round() / 1e3))
            .collect()
    }

    fn typed(line: &str) -> Format {
        Format { line: line.into(), sign: ANY_TIMING.into(), ..Format::default() }
    }

    #[test]
    fn every_line_of_a_benchmark_is_read_or_named() {
        let unread = |format: &Format, text: &str| -> Vec<Option<String>> {
            format.figures(text.as_bytes(), "").unwrap().unwrap().unread.into_iter().map(|(name, _)| name).collect()
        };
        let go = &FORMATS["go"];
        for start in ["\u{feff}", "\x1b(B\x1b[m", "\x1b[?25l", "\x1b[38:5:2m", "  "] {
            assert_eq!(read(go, &format!("{start}BenchmarkA\t1\t5 ns/op")), [("BenchmarkA".into(), 5.0)]);
        }
        assert_eq!(unread(go, "BenchmarkA \tloading\n 100\t 5 ns/op\n"), [Some("BenchmarkA".into()), None]);
        assert_eq!(unread(go, "BenchmarkA 100 1 515 ns/op\nBenchmarkAB 1 5 ns/op\n"), [Some("BenchmarkA".into())]);
        assert_eq!(unread(&typed(r"(?<value>\d+) (?<unit>ms)"), "a: 5 ms\nb: 1.2 s\n3 rows\n"), [None]);
        FORMATS.values().for_each(|format| assert_eq!(unread(format, &format.sample.as_ref().unwrap().0), []));
    }

    #[test]
    fn each_format_reads_its_sample() {
        for (name, format) in &*FORMATS {
            let (text, expected) = format.sample.clone().unwrap();
            assert_eq!(read(format, &text), Vec::from_iter(expected), "{name}");
            assert_eq!(read(format, &text.replace('\n', "\r\n")), read(format, &text), "{name}");
        }
        assert!(FORMATS["duckdb"].figures(&b"q1.benchmark\t1\tINCORRECT\n"[..], "").unwrap().is_err());
    }

    #[test]
    fn part_of_a_figure_is_not_taken_for_it() {
        let reads = |pattern: &str, line: &str| {
            typed(&format!("{pattern}(?<value>[0-9]+) (?<unit>s)")).figures(line.as_bytes(), "").is_ok()
        };
        assert_eq!(
            ["1,316 s", "1.316 s", "1e+03 s", "1m30 s", "1 316 s", "1\u{202f}316 s", "1_316 s"]
                .map(|line| reads("", line)),
            [false; 7]
        );
        assert_eq!(["run 1: 300 s", "run 1 30 s", "q1 300 s"].map(|line| reads("", line)), [true; 3]);
        assert_eq!([reads(".*", "took 316 s"), reads(",", "sort,1,316 s")], [false, true]);
    }

    #[test]
    fn of_a_line_that_is_written_over_the_last_figures_count() {
        let format = typed(r"(?<value>[\d.]+) ?(?<unit>\w+/s|cycles)");
        let expected = [("command".into(), 2.0), ("command #2".into(), 0.25)];
        assert_eq!(read(&format, "a: 100 MB/s\ra: 500 MB/s, \x1b[1m4\x1b[0m GB/s\r done\n"), expected);
        let error = format.figures(&b"took 5 cycles\n"[..], "").err().unwrap().to_string();
        assert!(error.contains("`5 cycles`") && error.ends_with("took 5 cycles"), "{error}");
    }
}
