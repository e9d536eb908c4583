//! divan, through its flags and the tree that it prints.

use super::Turn;
use super::child::Launcher;
use crate::plan::project::Program;
use anyhow::Result;
use lanebench_experiments::{Checked, Refusal};

/// The columns are the fastest, the slowest, then this.
const MEDIAN: usize = 2;

fn nanoseconds(number: &str, unit: &str) -> Option<f64> {
    let units = [("ps", 1e-3), ("ns", 1.0), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 6e10), ("h", 3.6e12)];
    Some(number.parse::<f64>().ok()? * units.into_iter().find(|(known, _)| *known == unit)?.1)
}

/// Each benchmark's path, and its median.
fn parse(text: &str) -> Vec<(String, f64)> {
    let mut path: Vec<&str> = Vec::new();
    let mut found: Vec<(String, f64)> = Vec::new();
    for line in text.lines().filter(|line| !line.contains("(ignored)")) {
        // Each level of the tree is three characters wide.
        let (depth, rest) = match line.split_once("─ ") {
            Some((branches, rest)) => (branches.chars().count() / 3 + 1, rest),
            None if line.contains("fastest") => (0, line),
            None => continue,
        };
        let columns: Vec<&str> = rest.split('│').map(str::trim).collect();
        let median = columns
            .get(MEDIAN)
            .and_then(|text| text.split_once(' '))
            .and_then(|(number, unit)| nanoseconds(number, unit));
        let has_figure = median.is_some() || depth == 0;
        path.truncate(depth);
        path.push(columns[0].rsplit_once("  ").filter(|_| has_figure).map_or(columns[0], |(name, _)| name.trim_end()));
        found.extend(median.map(|median| (path.join("::"), median)));
    }
    found
}

fn run(program: &Program, launcher: &Launcher<'_>, arguments: &[&str]) -> Result<Checked<(String, f64)>> {
    launcher.output(launcher.command(program).args(["--bench", "--color", "never"]).args(arguments))
}

/// `--list` leaves out a benchmark's arguments, except in the form that nextest asks for.
pub(super) fn list(program: &Program, launcher: &Launcher<'_>) -> Result<Checked<Vec<String>>> {
    let terse = launcher.output(launcher.command(program).args(["--list", "--format", "terse"]).env("NEXTEST", "1"))?;
    let named = |(text, _): (String, f64)| {
        text.lines().filter_map(|line| line.strip_suffix(": benchmark")).map(String::from).collect::<Vec<_>>()
    };
    if let Some(names) = terse.ok().map(named).filter(|names| !names.is_empty()) {
        return Ok(Ok(names));
    }
    let once = run(program, launcher, &["--sample-count", "1", "--sample-size", "1"])?;
    Ok(once.map(|(text, _)| {
        parse(&text).into_iter().map(|(path, _)| path.split("::t=").next().unwrap_or_default().into()).collect()
    }))
}

/// A benchmark with several numbers of threads gives their geometric mean.
pub(super) fn turn(program: &Program, id: &str, launcher: &Launcher<'_>) -> Result<Checked<Turn>> {
    let printed = run(program, launcher, &["--exact", id, "--min-time", "0.002", "--max-time", "0.01"])?;
    Ok(printed.and_then(|(text, queued)| {
        let logs: Vec<f64> = parse(&text).into_iter().map(|(_, time)| time.max(1e-3).ln()).collect();
        let time = (!logs.is_empty()).then(|| crate::judge::stats::average(&logs).exp());
        Ok(Turn { time: time.ok_or(Refusal::Skipped("it reports no time".into()))?, cpu: None, queued })
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tree_gives_paths_and_medians() {
        let text = "\
sums          fastest       │ slowest       │ median        │ mean          │ samples │ iters
├─ by size                  │               │               │               │         │
│  ├─ 8       1.5 ns        │ 9 ns          │ 2.25 ns       │ 3 ns          │ 100     │ 6400
│  │          5 GB/s        │ 1 GB/s        │ 4 GB/s        │ 3 GB/s        │         │
│  ╰─ 64      1 µs          │ 9 µs          │ 1.5 µs        │ 2 µs          │ 100     │ 100
├─ later      (ignored)     │               │               │               │         │
╰─ whole      1 ms          │ 9 ms          │ 2 ms          │ 3 ms          │ 100     │ 100
";
        let expected = [("sums::by size::8", 2.25), ("sums::by size::64", 1500.0), ("sums::whole", 2e6)];
        assert_eq!(super::parse(text), expected.map(|(path, time)| (path.to_string(), time)));
    }
}
