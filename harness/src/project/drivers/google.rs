//! Google Benchmark, through its flags and its JSON.

use super::units::nanoseconds_in;
use super::{
    Attempt, Driver, Failure, Framework, Id, Kind, Listing, Numbering, Pace, Runner, Session, Trouble, Turn, Turns,
    Wanted,
};
use super::{batches, pattern};
use crate::judge::stats::median;
use crate::process::Usage;
use anyhow::Result;
use serde::Deserialize;
use std::cell::Cell;
use std::collections::BTreeMap;

pub(super) const FRAMEWORK: Framework = Framework {
    marks: &["benchmark_list_tests", "libbenchmark.so", "libbenchmark_main.so"],
    driver: |runner| {
        let can_warm_up = runner.help()?.contains("benchmark_min_warmup_time");
        Ok(Box::new(Google { runner, can_warm_up, start_ns: Cell::new(0.0) }))
    },
};

/// A short turn's samples.
const REPETITIONS: usize = 3;
/// A program that takes longer to start runs many benchmarks in one process, although their turns then lie further
/// from those of the other side.
const SLOW_START_NS: f64 = 2e8;
const MOST_AT_ONCE: usize = 25;
/// A product of figures from the JSON is exact to this share.
const WHOLE: f64 = 1e-13;

struct Google<'a> {
    runner: Runner<'a>,
    /// From version 1.7 on. Without it, a slow first call makes it take one iteration for enough.
    can_warm_up: bool,
    start_ns: Cell<f64>,
}

#[derive(Deserialize)]
struct Report {
    benchmarks: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: String,
    run_name: Option<String>,
    /// With `per_family_instance_index`, tells apart benchmarks of one name, from version 1.6 on.
    family_index: usize,
    per_family_instance_index: usize,
    run_type: String,
    aggregate_name: String,
    iterations: f64,
    /// By the wall clock, or as the benchmark has set it by hand.
    real_time: Option<f64>,
    cpu_time: Option<f64>,
    time_unit: String,
    items_per_second: Option<f64>,
    bytes_per_second: Option<f64>,
    error_message: Option<String>,
    skip_message: Option<String>,
    /// The benchmark's own counters, among other things.
    #[serde(flatten)]
    rest: BTreeMap<String, serde_json::Value>,
}

impl Entry {
    fn benchmark(&self) -> (&str, usize, usize) {
        (self.run_name.as_ref().unwrap_or(&self.name), self.family_index, self.per_family_instance_index)
    }

    /// An iteration's nanoseconds, less what the machine can have taken of them: at most all that it took from the
    /// process, and at most what they exceed the CPU time and its waits by.
    fn time(&self, usage: &Usage) -> Option<f64> {
        let scale = nanoseconds_in(&self.time_unit)?;
        let real = self.real_time? * scale;
        let is_by_hand = self.benchmark().0.contains("/manual_time");
        let off_cpu = if is_by_hand {
            0.0
        } else {
            (real - self.cpu_time? * scale - usage.slept_ns() / self.iterations.max(1.0)).max(0.0)
        };
        Some(real - off_cpu.min(usage.taken_ns / self.iterations.max(1.0)))
    }

    /// A rate is over the CPU time, unless the benchmark's name says otherwise.
    fn work(&self) -> Option<(f64, String)> {
        let is_real = ["/real_time", "/manual_time"].iter().any(|mark| self.benchmark().0.contains(mark));
        let seconds = if is_real { self.real_time } else { self.cpu_time }? * nanoseconds_in(&self.time_unit)? / 1e9;
        let rate =
            self.items_per_second.map(|rate| (rate, "item")).or(self.bytes_per_second.map(|rate| (rate, "byte")));
        rate.or_else(|| self.own_rate(seconds)).map(|(rate, thing)| (rate * seconds, thing.into()))
    }

    /// The JSON does not say which counters are rates. One is if it takes the time to make a whole number of it.
    fn own_rate(&self, seconds: f64) -> Option<(f64, &str)> {
        let is_whole = |value: f64| value >= 0.5 && (value - value.round()).abs() <= value * WHOLE;
        let mut counters = self.rest.iter().filter_map(|(name, value)| Some((value.as_f64()?, name)));
        let (rate, name) = counters.find(|(value, _)| !is_whole(*value) && is_whole(value * seconds))?;
        Some((rate, name.trim_end_matches("/s").trim_end_matches('s')))
    }
}

/// From one benchmark's repetitions, or from their median if it reports only that.
fn turn(entries: &[Entry], usage: &Usage) -> Attempt<Turn> {
    if let Some(message) = entries.iter().find_map(|entry| entry.error_message.as_ref()) {
        return Err(Failure { words: message.clone(), ..Failure::new(Trouble::Failed, "it reports an error") });
    } else if let Some(message) = entries.iter().find_map(|entry| entry.skip_message.as_ref()) {
        return Err(Failure { words: message.clone(), ..Failure::new(Trouble::Silent, "it skips itself") });
    }
    let runs: Vec<&Entry> = entries.iter().filter(|entry| entry.run_type != "aggregate").collect();
    let times: Vec<f64> = runs.iter().filter_map(|entry| entry.time(usage)).collect();
    if let Some(first) = runs.first().filter(|_| !times.is_empty()) {
        let time = median(times);
        let covered = time * runs.iter().map(|entry| entry.iterations).sum::<f64>();
        return Ok(Turn { work: first.work(), ..Turn::new(time, covered, usage) });
    }
    let middle = entries.iter().find(|entry| entry.aggregate_name == "median").ok_or_else(Failure::silent)?;
    Ok(Turn { work: middle.work(), ..Turn::new(middle.time(usage).ok_or_else(Failure::silent)?, usage.wall_ns, usage) })
}

fn parse(json: &str, usage: &Usage) -> Vec<(Id, Attempt<Turn>)> {
    // It writes a counter that is no number in a way that is no JSON.
    let json = [": -NaN", ": NaN", ": -Infinity", ": Infinity"]
        .iter()
        .fold(json.to_string(), |json, word| json.replace(word, ": null"));
    let mut entries = serde_json::from_str::<Report>(&json).map_or(Vec::new(), |report| report.benchmarks);
    entries.retain(|entry| !["BigO", "RMS"].contains(&&entry.aggregate_name[..]));
    entries.sort_by_key(|entry| (entry.family_index, entry.per_family_instance_index));
    let mut numbering = Numbering::default();
    let benchmarks = entries.chunk_by(|a, b| a.benchmark() == b.benchmark());
    benchmarks.map(|repetitions| (numbering.next(repetitions[0].benchmark().0), turn(repetitions, usage))).collect()
}

impl Google<'_> {
    fn listed(&self, filter: &str) -> Result<Attempt<Vec<String>>> {
        let ended = self
            .runner
            .run(self.runner.with(["--benchmark_list_tests=true", &format!("--benchmark_filter={filter}")]))?;
        let text = ended.as_ref().map_or(Ok(String::new()), |ended| ended.stdout.text())?;
        ended.iter().for_each(|ended| self.start_ns.set(ended.usage.cpu_ns));
        Ok(ended.map(|_| text.lines().filter(|line| !line.is_empty()).map(String::from).collect()))
    }

    fn run(&self, wanted: &[Wanted], pace: Pace) -> Result<Turns> {
        let report = self.runner.copy.report_file()?;
        let repetitions = if matches!(pace, Pace::Short(_)) { REPETITIONS } else { 1 };
        // It aims at 1.4 times the least time that it is given. Before 1.8 that may have no unit, and since then it
        // needs none.
        let seconds = pace.length().as_secs_f64() / repetitions as f64 / 1.4;
        let names: Vec<String> = wanted.iter().map(|benchmark| pattern(&benchmark.id.name)).collect();
        let launch = self.runner.with([
            format!("--benchmark_filter=^({})$", names.join("|")),
            format!("--benchmark_min_time={seconds:.6}"),
            format!("--benchmark_repetitions={repetitions}"),
            format!("--benchmark_out={}", report.display()),
            "--benchmark_out_format=json".into(),
        ]);
        let warm_up =
            self.can_warm_up.then(|| format!("--benchmark_min_warmup_time={:.6}", (seconds / 10.0).min(1e-3)));
        Ok(match self.runner.run(launch.args(warm_up))? {
            Ok(ended) => Ok(parse(&String::from_utf8_lossy(&std::fs::read(report).unwrap_or_default()), &ended.usage)),
            // Any of them may be at fault.
            Err(_) if wanted.len() > 1 => self.run(&wanted[..1], pace)?,
            Err(failure) => Err(failure),
        })
    }
}

impl Driver for Google<'_> {
    fn kind(&self) -> Kind {
        Kind::Paced
    }

    /// A `main` of the program's own may print more. That is told from the names by what it prints when there are
    /// none, and by what changes from one run to the next.
    fn list(&self) -> Result<Attempt<Listing>> {
        let mut names = match self.listed(".")? {
            Ok(lines) => lines,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut banner = self.listed("^$")?.unwrap_or_default();
        banner.retain(|line| {
            names.iter().position(|expected| expected == line).map(|place| names.remove(place)).is_none()
        });
        if !banner.is_empty() {
            let again = self.listed(".")?.unwrap_or_default();
            names.retain(|name| again.contains(name));
        }
        Ok(Ok(Numbering::all(names).into()))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, pace: Pace) -> Box<dyn Session + 's> {
        let at_once = if self.start_ns.get() > SLOW_START_NS { MOST_AT_ONCE } else { 1 };
        batches(wanted, move |wanted| self.run(&wanted[..at_once.min(wanted.len())], pace))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_is_work_only_if_it_is_a_rate() {
        let work = |counter: f64| {
            let json = format!(r#"{{"threads": 1, "cpu_time": 3.7, "time_unit": "us", "rows": {counter}}}"#);
            serde_json::from_str::<Entry>(&json).unwrap().work().map(|(amount, thing)| (amount.round(), thing))
        };
        assert_eq!([4000.0 / 3.7e-6, 4000.0, 0.37].map(work), [Some((4000.0, "row".into())), None, None]);
    }

    #[test]
    fn units_aggregates_errors_and_skips_are_read() {
        let read = |entries: &str, taken_ns: f64| {
            let usage = Usage { taken_ns, ..Usage::default() };
            parse(&format!("{{\"benchmarks\": [{entries}]}}"), &usage)
                .remove(0)
                .1
                .map(|turn| turn.time)
                .map_err(|failure| failure.trouble)
        };
        let aggregates = r#"{"run_type": "aggregate", "aggregate_name": "median", "real_time": 2, "cpu_time": 2, "time_unit": "ms", "rate": NaN},
            {"run_type": "aggregate", "aggregate_name": "stddev", "real_time": 9, "cpu_time": 9, "time_unit": "ms"}"#;
        assert_eq!(read(aggregates, 0.0), Ok(2e6));
        let waits = r#"{"run_type": "iteration", "iterations": 10, "real_time": 3, "cpu_time": 1, "time_unit": "us"}"#;
        assert_eq!([0.0, 5e3, 1e9].map(|taken| read(waits, taken)), [Ok(3e3), Ok(2.5e3), Ok(1e3)]);
        assert_eq!(read(r#"{"error_message": "bad"}"#, 0.0), Err(Trouble::Failed));
        assert_eq!(read(r#"{"skip_message": "no AVX"}"#, 0.0), Err(Trouble::Silent));
    }
}
