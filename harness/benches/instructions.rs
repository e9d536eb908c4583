//! Instructions per item for every variant, counted by iai-callgrind and checked against `budget.csv`.
//!
//! Valgrind hides AVX-512, so the counts stop at AVX2. `LANEBENCH_BUDGET=write` renews the budget.

mod cases;

use anyhow::{Context, Result, ensure};
use cases::BENCHES;
use lanebench_experiments::{Isa, Role, Variant};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const ITEMS: usize = 60_000;
const SLACK: f64 = 1.2;

/// Tells the copy that runs under valgrind which variant to run.
const SUBJECT: &str = "LANEBENCH_SUBJECT";
/// The folder in which the copies share their input: under valgrind, TPC-DS keys take most of a minute to make.
const INPUTS: &str = "inputs";

fn is_counted(variant: &Variant) -> bool {
    Isa::Avx2.includes(variant.isa) && variant.isa.is_supported() && variant.role != Role::Peer && !variant.is_loaded
}

/// Each as `experiment.variant`.
fn subjects() -> impl Iterator<Item = String> {
    BENCHES.iter().flat_map(|&bench| {
        cases::plan(bench, ITEMS)
            .variants
            .into_iter()
            .filter(is_counted)
            // It declines random keys.
            .filter(move |variant| variant.name != "direct" || bench.0 == "tpcds-join")
            .map(move |variant| format!("{}.{}", bench.0, variant.name))
    })
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Callgrind counts inside this function alone.
#[inline(never)]
fn counted_run(run: &mut dyn FnMut()) {
    run();
    // Keeps the call above from becoming a jump, which would end the count early.
    std::hint::black_box(());
}

fn run_subject(subject: &str) -> Result<()> {
    let (experiment, variant) = subject.split_once('.').context("not experiment.variant")?;
    let &bench = BENCHES.iter().find(|bench| bench.0 == experiment).context("no such bench")?;
    let mut counted = 0;
    cases::for_runners(
        &cases::plan(bench, ITEMS),
        (Some(scratch(INPUTS)), 0),
        |listed| listed.name == variant,
        |_, run, items| {
            // The first run sets up what is not timed, such as the table that a probe needs.
            run();
            counted_run(run);
            counted = items;
        },
    );
    Ok(std::fs::write(scratch(subject), counted.to_string())?)
}

#[allow(missing_docs, reason = "generated items")]
mod runner {
    use iai_callgrind::{
        Bench, BinaryBenchmark, BinaryBenchmarkConfig, Callgrind, Command, EntryPoint, binary_benchmark_group,
    };

    binary_benchmark_group!(
        name = kernels;
        config = BinaryBenchmarkConfig::default().tool(Callgrind::with_args(["--cache-sim=no"]).entry_point(EntryPoint::Custom("*counted_run*".into())));
        benchmarks = |group: &mut BinaryBenchmarkGroup| {
            for subject in crate::subjects() {

                let mut command = Command::new(std::env::current_exe().expect("this program's path"));
                group.binary_benchmark(BinaryBenchmark::new(crate::identifier(&subject)).bench(Bench::new("run").command(command.env(crate::SUBJECT, &subject))));
            }
        }
    );

    iai_callgrind::main!(binary_benchmark_groups = kernels);

    pub fn count_all() {
        main();
    }
}

/// iai-callgrind wants names that could be Rust's.
fn identifier(subject: &str) -> String {
    subject.replace(['-', '.'], "_")
}

fn instructions_per_item(subject: &str) -> Result<f64> {
    let name = identifier(subject) + ".run";
    let path = scratch(&format!("../iai/lanebench/instructions/runner/kernels/{name}/callgrind.{name}.out"));
    let counts = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let total: f64 =
        counts.lines().find_map(|line| line.strip_prefix("totals: ")).context("no total")?.trim().parse()?;
    ensure!(total > 0.0, "{subject}: nothing was counted");
    Ok(total / std::fs::read_to_string(scratch(subject))?.parse::<f64>()?)
}

fn main() -> Result<()> {
    if let Ok(subject) = std::env::var(SUBJECT) {
        return run_subject(&subject);
    }
    // An earlier run's input may come from other code.
    let _ = std::fs::remove_dir_all(scratch(INPUTS));
    std::fs::create_dir_all(scratch(INPUTS))?;
    runner::count_all();
    let counts =
        subjects().map(|subject| Ok((instructions_per_item(&subject)?, subject))).collect::<Result<Vec<_>>>()?;
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/budget.csv");
    if std::env::var("LANEBENCH_BUDGET").is_ok_and(|mode| mode == "write") {
        let lines: String = counts.iter().map(|(count, subject)| format!("{subject},{count:.3}\n")).collect();
        return Ok(std::fs::write(path, format!("variant,instructions_per_item\n{lines}"))?);
    }
    let budget: BTreeMap<String, f64> = csv::Reader::from_path(path)?.deserialize().collect::<Result<_, _>>()?;
    let mut over = Vec::new();
    for (count, subject) in &counts {
        match budget.get(subject) {
            Some(allowed) if *count > allowed * SLACK => over.push(format!("{subject}: {count:.3} for {allowed}")),
            Some(_) => {}
            None => {
                over.push(format!("{subject} has no budget; it takes {count:.3}, and LANEBENCH_BUDGET=write adds it"))
            }
        }
    }
    ensure!(over.is_empty(), "over the budget of instructions per item:\n{}", over.join("\n"));
    println!("{} variants are within their budget", counts.len());
    Ok(())
}
