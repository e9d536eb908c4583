//! An independent check of the harness: criterion times every variant, and the harness then times the same case.
//!
//! It fails unless their speedups over the baseline agree.

mod cases;

use anyhow::{Result, ensure};
use cases::{BENCHES, Bench};
use criterion::{Criterion, Throughput};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

const ITEMS: usize = 1_000_000;
/// Criterion times one variant after the other, at one address. So a noisy second, or an unlucky address, would move one
/// variant's figure alone. Each is timed in so many passes, with its buffers elsewhere, and the middle one counts.
const PASSES: usize = 5;
/// The factors by which the median speedup may differ, and those of four variants in five.
const MEDIAN_BOUND: f64 = 1.1;
const USUAL_BOUND: f64 = 1.25;

/// Nanoseconds for each item, by variant.
type Times = BTreeMap<String, f64>;

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

fn by_criterion(criterion: &mut Criterion, bench: Bench, folder: &Path) -> Times {
    let (plan, mut passes) = (cases::plan(bench, ITEMS), BTreeMap::<String, Vec<f64>>::new());
    let mut group = criterion.benchmark_group(bench.0);
    for pass in 0..PASSES {
        let placement = pass * 40_503;
        cases::for_runners(
            &plan,
            (Some(folder.into()), placement),
            |_| true,
            |variant, run, items| {
                let name = format!("{} {pass}", variant.name);
                group
                    .throughput(Throughput::Elements(items as u64))
                    .bench_function(&name, |timer| timer.iter(&mut *run));
                // A filter on the command line leaves no file.
                if let Ok(bytes) = std::fs::read(folder.join(bench.0).join(name).join("new/estimates.json")) {
                    let estimates: serde_json::Value = serde_json::from_slice(&bytes).expect("criterion writes JSON");
                    let time = estimates["median"]["point_estimate"].as_f64().expect("it has a median");
                    passes.entry(variant.name.clone()).or_default().push(time / items as f64);
                }
            },
        );
    }
    passes.into_iter().map(|(variant, times)| (variant, percentile(times, 50))).collect()
}

/// Its rows in their order, which starts with the baseline.
fn by_harness((experiment, items_axis, settings): Bench, folder: &Path) -> Result<Vec<(String, f64)>> {
    let sets = settings.iter().map(|(axis, value)| format!("--set={axis}={value}"));
    let run = std::process::Command::new(env!("CARGO_BIN_EXE_lanebench"))
        .args(["run", experiment, &format!("--set={items_axis}={ITEMS}"), "--out"])
        .arg(folder)
        .args(sets)
        .output()?;
    ensure!(run.status.success(), "the harness failed: {}", String::from_utf8_lossy(&run.stderr));
    let mut rows = Vec::new();
    for row in csv::Reader::from_path(folder.join(experiment).join("summary.csv"))?.deserialize() {
        let row: HashMap<String, String> = row?;
        rows.extend(row["ns_per_item"].parse().map(|time| (row["variant"].clone(), time)));
    }
    Ok(rows)
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut criterion = Criterion::default()
        .output_directory(folder.path())
        .sample_size(10)
        .nresamples(1001)
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(100))
        .configure_from_args();
    let (mut factors, mut lines) = (Vec::new(), Vec::new());
    for &bench in BENCHES {
        let times = by_criterion(&mut criterion, bench, folder.path());
        if times.is_empty() {
            continue;
        }
        let rows = by_harness(bench, &folder.path().join("harness"))?;
        let mut both = rows.iter().filter_map(|(variant, time)| Some((variant, [*times.get(variant)?, *time])));
        let Some((_, baseline)) = both.next() else { continue };
        for (variant, times) in both {
            let [theirs, ours] = [0, 1].map(|tool| baseline[tool] / times[tool]);
            lines.push(format!("{} {variant}: {theirs:.2}x by criterion, and {ours:.2}x by the harness", bench.0));
            factors.push((theirs / ours).max(ours / theirs));
        }
    }
    ensure!(!factors.is_empty(), "no variant was timed by both");
    let [median, usual] = [50, 80].map(|percent| percentile(factors.clone(), percent));
    println!("{}", lines.join("\n"));
    println!("Of {} speedups, half agree within {median:.2}x, and four in five within {usual:.2}x.", factors.len());
    ensure!(median <= MEDIAN_BOUND && usual <= USUAL_BOUND, "criterion and the harness disagree");
    Ok(())
}
