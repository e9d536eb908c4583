//! Google Benchmark, through its flags and its JSON.

use super::child::Launcher;
use super::{Turn, escaped, undisturbed};

use crate::plan::project::Program;
use anyhow::Result;
use lanebench_experiments::{Checked, Refusal};
use serde::Deserialize;

#[derive(Deserialize)]
struct Report {
    benchmarks: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    run_type: String,
    aggregate_name: String,
    /// By the wall clock, or as the benchmark has set it by hand.
    real_time: Option<f64>,
    time_unit: String,
    error_message: Option<String>,
    skip_message: Option<String>,
}

pub(super) fn list(program: &Program, launcher: &Launcher<'_>) -> Result<Checked<Vec<String>>> {
    let names = |(text, _): (String, f64)| text.lines().filter(|line| !line.is_empty()).map(String::from).collect();
    Ok(launcher.output(launcher.command(program).arg("--benchmark_list_tests=true"))?.map(names))
}

/// From the repetitions, or from their median if it reports only that.
fn parse(json: &str) -> Checked<f64> {
    // It writes a counter that is no number in a way that is no JSON.
    let json = [": -NaN", ": NaN", ": -Infinity", ": Infinity"]
        .iter()
        .fold(json.to_string(), |json, word| json.replace(word, ": null"));
    let report: Report =
        serde_json::from_str(&json).map_err(|_| Refusal::Skipped("it wrote no report of Google Benchmark's".into()))?;
    for entry in &report.benchmarks {
        entry
            .error_message
            .iter()
            .try_for_each(|message| Err(Refusal::Wrong(format!("it reports an error: {message}"))))?;
        entry
            .skip_message
            .iter()
            .try_for_each(|message| Err(Refusal::Skipped(format!("it skips itself: {message}"))))?;
    }
    let nanoseconds = |entry: &Entry| {
        let (_, scale) = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)]
            .into_iter()
            .find(|(unit, _)| *unit == entry.time_unit)?;
        Some(entry.real_time? * scale).filter(|time| *time > 0.0)
    };
    let counted =
        report.benchmarks.iter().filter(|entry| entry.run_type != "aggregate" || entry.aggregate_name == "median");
    let times: Vec<f64> = counted.filter_map(nanoseconds).collect();
    if times.is_empty() { Err(Refusal::Skipped("it reports no time".into())) } else { Ok(undisturbed(times)) }
}

pub(super) fn turn(program: &Program, id: &str, launcher: &Launcher<'_>) -> Result<Checked<Turn>> {
    let report = launcher.scratch.path().join("report.json");
    let _ = std::fs::remove_file(&report);
    let mut command = launcher.command(program);
    // Before 1.8 the time may have no unit, and since then it needs none.
    command.args(["--benchmark_min_time=0.0003", "--benchmark_repetitions=3", "--benchmark_out_format=json"]);
    command.arg(format!("--benchmark_filter=^{}$", escaped(id))).arg(format!("--benchmark_out={}", report.display()));
    Ok(launcher.output(&mut command)?.and_then(|(_, queued)| {
        Ok(Turn { time: parse(&std::fs::read_to_string(report).unwrap_or_default())?, cpu: None, queued })
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_aggregates_errors_and_skips_are_read() {
        let read = |entries: &str| parse(&format!("{{\"benchmarks\": [{entries}]}}"));
        let aggregates = r#"{"run_type": "aggregate", "aggregate_name": "median", "real_time": 2, "time_unit": "ms", "rate": NaN},
            {"run_type": "aggregate", "aggregate_name": "stddev", "real_time": 9, "time_unit": "ms"}"#;
        assert_eq!(read(aggregates).unwrap(), 2e6);
        assert_eq!(read(r#"{"run_type": "iteration", "real_time": 3, "time_unit": "us"}"#).unwrap(), 3e3);
        assert!(matches!(read(r#"{"error_message": "bad"}"#), Err(Refusal::Wrong(_))));
        assert!(matches!(read(r#"{"skip_message": "no AVX"}"#), Err(Refusal::Skipped(_))));
    }
}
