//! `lanebench doctor`

mod trust;

use super::print;
use crate::machine::{Build, Machine, cpu_field, memory, read_setting};
use crate::report::table::Table;
use anyhow::Result;
use lanebench_experiments::stopwatch::thread_time;
use lanebench_experiments::{Isa, cores};
use std::time::Instant;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Runs in which a kernel meets itself, and itself with 1% more work; 0 checks the machine alone
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(..=10_000))]
    trials: u16,
    /// Test the verdicts on enough runs to rely on; takes about 20 minutes
    #[arg(long)]
    full: bool,
}

/// Its name, what was found, whether that is trouble, and what the trouble does.
type Check = (&'static str, String, bool, String);

fn table(title: &str, checks: impl IntoIterator<Item = Check>) -> Table {
    let row = |(check, found, is_trouble, trouble): Check| {
        vec![check.into(), found, if is_trouble { trouble } else { "ok".into() }]
    };
    Table::new(title, ["Check", "Found", "Effect"], checks.into_iter().map(row))
}

/// The least step of a clock that gives nanoseconds.
fn step_of(clock: impl Fn() -> f64) -> f64 {
    let step = |_| {
        let started = clock();
        std::iter::repeat_with(|| clock() - started).find(|&elapsed| elapsed > 0.0).unwrap_or(0.0)
    };
    (0..100).map(step).fold(f64::MAX, f64::min)
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    let machine = Machine::detect();
    let build = Build::current()?;
    let lacking: Vec<&str> = Isa::ALL.iter().filter(|isa| !isa.is_supported()).map(|isa| isa.name()).collect();
    let address = std::ptr::from_ref(&*Box::new(0_u8)).addr();
    let started = Instant::now();
    let [wall, cpu] = [step_of(|| started.elapsed().as_nanos() as f64), step_of(thread_time)];
    let address_bits = usize::BITS - address.leading_zeros();
    let governor = read_setting("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    let caches: Vec<String> =
        machine.caches.iter().zip(1..).map(|(size, level)| format!("L{level} {} KiB", size >> 10)).collect();
    let checks = [
        (
            "CPU",
            format!("{}, {} cores", machine.cpu, machine.cores),
            cores::allowed().len() < 2,
            "one usable core: the system interrupts the timing".to_string(),
        ),
        ("Caches", caches.join(", "), caches.is_empty(), "unknown: charts cannot mark them".into()),
        (
            "Instruction sets",
            format!("{}; wide is compiled for {}", machine.instruction_sets.join(", "), build.wide_backend),
            !lacking.is_empty(),
            format!("variants for {} are skipped", lacking.join(" and ")),
        ),
        (
            "Build",
            format!("{}, {}", build.rustc, build.flags),
            cfg!(debug_assertions),
            "a debug build: use --release".into(),
        ),
        (
            "Address width",
            format!(
                "{address_bits} bits in use; the CPU has {}",
                cpu_field("address sizes").as_deref().unwrap_or("not told")
            ),
            address_bits > 48,
            "tagged tables fall back to split".into(),
        ),
        (
            "Huge pages",
            machine.huge_pages.clone(),
            !["always", "madvise"].contains(&machine.huge_pages.as_str()),
            "large tables get small pages".into(),
        ),
        (
            "Memory",
            format!("{} MiB free", memory::available() >> 20),
            memory::available() < 16 << 30,
            "the largest join cases may be refused".into(),
        ),
        (
            "Frequency governor",
            governor.clone().unwrap_or("not visible".into()),
            governor.is_some_and(|governor| governor != "performance"),
            "the clock may change within a round".into(),
        ),
        (
            "Timer",
            format!("steps of {wall} ns by the wall clock, and {cpu} ns by a thread's"),
            wall > 1e3 || cpu > 1e4,
            "too coarse for the shortest runs".into(),
        ),
    ];
    print(table("This machine", checks))?;
    if arguments.trials == 0 {
        return Ok(());
    }
    let title = if arguments.full {
        "How far its verdicts hold"
    } else {
        "How far its verdicts hold, on a few runs; --full tests many"
    };
    Ok(print(table(title, trust::checks(arguments.trials.into(), arguments.full)?))?)
}
