//! The whole procedure for an answer, refinement and confirmation included, on machines whose truth is known.

use super::answer::Answer;
use super::sampling;
use super::simulation::normal;
use crate::record::{BASELINE, CaseRecord, Measured, Record, VariantRecord, WorkerRecord};
use lanebench_experiments::{Case, Role, Setting};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

/// Four points, a factor of 4 apart.
const SIZES: [f64; 4] = [1e3, 4e3, 16e3, 64e3];

/// A sweep of so many settings of one kernel, the first of which is the baseline.
fn header(settings: usize, sizes: usize) -> Record {
    let setting = |number: usize| VariantRecord {
        name: format!("mine[N={number}]"),
        role: if number == 0 { Role::Baseline } else { Role::Candidate },
        params: Case([("N".into(), number.into())].into()),
        ..VariantRecord::default()
    };
    let mut variants: Vec<_> = (0..settings).map(setting).collect();
    variants.insert(1, VariantRecord::control());
    Record {
        threshold: 0.02,
        tolerance: 0.05,
        total_cases: sizes,
        variants,
        whole_axes: vec!["size".into()],
        ..Record::default()
    }
}

/// Samples until the judge has enough. `cost` gives a setting's true time at a size, and each worker errs by `scatter`.
fn run(mut record: Record, cost: impl Fn(usize, f64) -> f64, scatter: f64, seed: u64) -> Record {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    while let Some(orders) = sampling::next(&[&record]).pop().filter(|orders| !orders.is_empty()) {
        for order in orders {
            let known = record.case(order.index);
            let planned = || Case([("size".into(), Setting::Number(SIZES[order.index]))].into());
            let axes = known.map(|case| case.axes.clone()).or(order.added).unwrap_or_else(planned);
            let size = axes.0["size"].number().unwrap();
            let time = |variant: usize| {
                Measured::timed(vec![cost(variant.saturating_sub(1), size) * (scatter * normal(&mut rng)).exp()])
            };
            let pass = known.map_or(0, |case| case.workers.len());
            let (is_further, is_confirming) = (order.is_further, order.is_confirming);
            let worker = WorkerRecord {
                pass,
                rounds: 1,
                is_further,
                is_confirming,
                only: order.only,
                seconds: 0.2,
                ..WorkerRecord::default()
            };
            let results = (0..record.variants.len()).map(time).collect();
            record.absorb(CaseRecord {
                index: order.index,
                axes,
                items: 1,
                workers: vec![worker],
                results,
                ..CaseRecord::default()
            });
        }
    }
    record
}

#[test]
fn identical_choices_tie_and_have_no_crossover() {
    for (settings, sizes, quick, scatter) in
        [(2, 4, true, 0.03), (6, 4, false, 0.02), (24, 1, true, 0.03), (24, 1, false, 0.05)]
    {
        let errs = |seed: &u64| {
            let record = run(Record { quick, ..header(settings, sizes) }, |_, _| 100.0, scatter, *seed);
            let answer = Answer::of(&record);
            !answer.crossovers.is_empty()
                || answer.rankings.iter().chain(&answer.overall).any(|ranking| ranking.runner_up().is_some())
        };
        let errors = (0..100).filter(errs).count();
        assert!(errors <= 5, "{errors} of 100 with {settings} settings at {sizes} sizes");
    }
}

#[test]
fn a_best_that_leads_by_a_twentieth_is_named_and_the_slow_ones_stop_being_sampled() {
    let cost = |setting: usize, _| [105.0, 150.0][setting % 2] - if setting == 8 { 5.0 } else { 0.0 };
    let is_named = |seed: &u64| {
        let record = run(header(24, 1), cost, 0.015, *seed);
        assert_eq!(record.cases[0].workers_of(4), 4, "the setting that takes half as long again");
        let answer = Answer::of(&record);
        answer.rankings[0].leaders().map(|choice| choice.variant).eq([9])
    };
    assert!((0..60).filter(is_named).count() >= 57);
}

#[test]
fn the_figure_of_a_lucky_best_is_not_flattered() {
    let speedups = (0..60).map(|seed| {
        let record = run(
            Record { quick: true, ..header(24, 1) },
            |setting, _| if setting == 0 { 200.0 } else { 100.0 },
            0.04,
            seed,
        );
        let answer = Answer::of(&record);
        let best = answer.rankings[0].best().variant;
        let all = record.cases[0].estimate(best, super::SPEEDUP).unwrap().value;
        [answer.speedup_of_best(&answer.rankings[0], BASELINE).unwrap().value, all]
            .map(|speedup| (speedup / 2.0).ln() / 60.0)
    });
    let [fresh, all] = speedups.fold([0.0; 2], |sums, logs| [sums[0] + logs[0], sums[1] + logs[1]]);
    assert!(fresh.abs() < 0.008 && all > fresh + 0.005, "{fresh} {all}");
}

#[test]
fn refining_brackets_a_planted_crossover() {
    for truth in [2500.0, 9000.0, 50_000.0] {
        let is_found = |seed: &u64| {
            let mut header = header(2, 4);
            header.definition.refine = true;
            let record = run(header, |setting, size| if setting == 0 { 2.0 * size } else { size + truth }, 0.01, *seed);
            let answer = Answer::of(&record);
            matches!(&answer.crossovers[..], [only] if only.from.variant == 0 && only.low >= truth / 1.15 && only.high <= truth * 1.15)
        };
        assert!((0..30).filter(is_found).count() >= 27, "{truth}");
    }
}
