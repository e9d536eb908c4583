//! `lanebench doctor`

use super::print;
use super::run::DEFAULT_THRESHOLD;
use crate::analysis::stats::{Estimate, Verdict};
use crate::machine::{Build, Machine, available_memory, cpu_field, read_setting};
use crate::measure::{Effort, measure};
use crate::report::table::Table;
use crate::sweep::pin_thread;
use anyhow::{Result, ensure};
use lanebench_experiments::{Choices, Contestant, Context, Definition, HEADLINE, Isa, Plan};
use std::time::Instant;

const PLANTED_SLOWDOWN: f64 = 0.05;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Full-length cells in which the baseline meets itself, and itself slowed by 5%
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    trials: u16,
}

fn slowed(mut contestant: Contestant<'_>) -> Contestant<'_> {
    Contestant::new(move |placement| {
        let started = Instant::now();
        (contestant.run)(placement);
        let until = started.elapsed().mul_f64(1.0 + PLANTED_SLOWDOWN);
        while started.elapsed() < until {}
    })
}

/// The speedups of the control and of the slowed baseline, in cells spread over the first headline experiment.
fn trials(count: usize, context: &Context) -> Result<Vec<[Estimate; 2]>> {
    let plan = Plan::new(Definition::built_in(HEADLINE[0])?, &Choices::default(), context)?;
    let mut speedups = Vec::new();
    for cell in plan.cells.iter().cycle().skip(plan.cells.len() / 4).step_by(7).take(count) {
        plan.workload.prepare(cell, context, &mut |trial| {
            let enter = || (trial.enter)(plan.entrants[0].name);
            let results = measure(vec![enter(), enter(), enter().map(slowed)], Effort::new(false));
            let speedup = |other: usize| Some(Estimate::of_ratios(results[0].samples()?, results[other].samples()?));
            speedups.extend(speedup(1).zip(speedup(2)).map(<[Estimate; 2]>::from));
        })?;
    }
    ensure!(speedups.len() == count, "the baseline gave a wrong result");
    Ok(speedups)
}

fn timer_step_ns() -> u128 {
    let step = |_| {
        let started = Instant::now();
        std::iter::repeat_with(|| started.elapsed().as_nanos()).find(|&elapsed| elapsed > 0).unwrap_or(0)
    };
    (0..1000).map(step).min().unwrap_or(0)
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    let (machine, build, context) =
        (Machine::detect(), Build::current()?, Context { cores: pin_thread(), ..Context::default() });
    let speedups = trials(arguments.trials.into(), &context)?;
    let count = |side: usize, verdicts: &[Verdict]| {
        speedups.iter().filter(|pair| verdicts.contains(&pair[side].verdict(DEFAULT_THRESHOLD))).count()
    };
    let (alarms, found, spread) = (
        count(0, &[Verdict::Faster, Verdict::Slower]),
        count(1, &[Verdict::Slower]),
        Estimate::of(speedups.iter().map(|pair| pair[0].spread())).value,
    );
    let lacking: Vec<&str> = Isa::ALL.iter().filter(|isa| !isa.is_supported()).map(|isa| isa.name()).collect();
    let (address, timer) = (std::ptr::from_ref(&*Box::new(0_u8)).addr(), timer_step_ns());
    let address_bits = usize::BITS - address.leading_zeros();
    let governor = read_setting("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    let caches: Vec<String> =
        machine.caches.iter().zip(1..).map(|(size, level)| format!("L{level} {} KiB", size >> 10)).collect();
    let checks = [
        (
            "CPU",
            format!("{}, {} cores", machine.cpu, machine.cores),
            context.cores.len() < 2,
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
            format!("{} MiB free", available_memory() >> 20),
            available_memory() < 16 << 30,
            "the largest join cells may be refused".into(),
        ),
        (
            "Frequency governor",
            governor.clone().unwrap_or("not visible".into()),
            governor.is_some_and(|governor| governor != "performance"),
            "the clock may change within a round".into(),
        ),
        ("Timer", format!("steps of {timer} ns"), timer > 1000, "too coarse for the shortest runs".into()),
        (
            "Noise",
            format!("the control's interval is ±{:.1}%", spread * 100.0),
            spread > DEFAULT_THRESHOLD,
            "many verdicts will be unclear; stop other work".into(),
        ),
        (
            "False verdicts",
            format!("the control was faster or slower in {alarms} of {} cells", speedups.len()),
            alarms * 50 > speedups.len(),
            "raise --threshold".into(),
        ),
        (
            "Power",
            format!("a planted 5% slowdown was found in {found} of {} cells", speedups.len()),
            found * 10 < speedups.len() * 9,
            "small changes will be missed".into(),
        ),
    ];
    let rows = checks.map(|(check, found, is_trouble, trouble)| {
        vec![check.into(), found, if is_trouble { trouble } else { "ok".into() }]
    });
    Ok(print(Table::new("This machine", ["Check", "Found", "Effect"], rows))?)
}
