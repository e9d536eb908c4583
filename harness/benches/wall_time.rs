//! An independent check of the harness: criterion times every variant, and the harness then times the same case.
//!
//! It fails unless their speedups over the baseline agree.

mod cases;

use cases::{BENCHES, Bench};
use criterion::{Criterion, Throughput};
use std::path::Path;
use std::time::Duration;

const ITEMS: usize = 1_000_000;
/// The factors by which the median speedup may differ, and those of four variants in five. Criterion times one variant
/// after the other, so a noisy moment moves one of its figures.
const MEDIAN_BOUND: f64 = 1.1;
const USUAL_BOUND: f64 = 1.25;

/// For each variant after the baseline, the factor of 1 or more by which its two speedups differ.
fn ratios(
    (experiment, items_axis, settings): Bench,
    timed: &[(String, usize)],
    folder: &Path,
) -> anyhow::Result<Vec<f64>> {
    let sets = settings
        .iter()
        .map(|(axis, value)| format!("--set={axis}={value}"))
        .chain([format!("--set={items_axis}={ITEMS}")]);
    let run = std::process::Command::new(env!("CARGO_BIN_EXE_lanebench"))
        .args(["run", experiment, "--out"])
        .arg(folder.join("harness"))
        .args(sets)
        .output()?;
    anyhow::ensure!(run.status.success(), "the harness failed");
    let mut ratios = Vec::new();
    for row in csv::Reader::from_path(folder.join("harness").join(experiment).join("summary.csv"))?.deserialize() {
        let row: std::collections::HashMap<String, String> = row?;
        let Some((variant, items)) = timed.iter().find(|(variant, _)| *variant == row["variant"]) else { continue };
        let estimates: serde_json::Value =
            serde_json::from_slice(&std::fs::read(folder.join(experiment).join(variant).join("new/estimates.json"))?)?;
        ratios.push(
            estimates["median"]["point_estimate"].as_f64().unwrap_or(f64::NAN)
                / *items as f64
                / row["ns_per_item"].parse::<f64>()?,
        );
    }
    Ok(ratios.iter().skip(1).map(|ratio| (ratio / ratios[0]).max(ratios[0] / ratio)).collect())
}

fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let criterion = Criterion::default().output_directory(folder.path()).sample_size(20);
    let mut criterion = criterion
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    let mut all = Vec::new();
    for &bench in BENCHES {
        let mut group = criterion.benchmark_group(bench.0);
        let mut timed = Vec::new();
        cases::for_runners(
            &cases::plan(bench, ITEMS),
            Some(folder.path().into()),
            |_| true,
            |variant, run, items| {
                group
                    .throughput(Throughput::Elements(items as u64))
                    .bench_function(&variant.name, |bencher| bencher.iter(&mut *run));
                // A filter on the command line leaves no folder.
                timed.extend(
                    folder.path().join(bench.0).join(&variant.name).exists().then(|| (variant.name.clone(), items)),
                );
            },
        );
        group.finish();
        if !timed.is_empty() {
            all.extend(ratios(bench, &timed, folder.path())?);
        }
    }
    all.sort_by(f64::total_cmp);
    anyhow::ensure!(!all.is_empty(), "no variant was timed by both");
    let [median, usual] = [50, 80].map(|percent| all[all.len() * percent / 100]);
    println!("Of {} speedups, half agree within {median:.2}x, and four in five within {usual:.2}x.", all.len());
    anyhow::ensure!(median <= MEDIAN_BOUND && usual <= USUAL_BOUND, "criterion and the harness disagree");
    Ok(())
}
