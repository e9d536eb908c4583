//! The whole procedure, stopping included, on machines whose truth is known.

use super::decision::decide;
use super::rule::Ruling::{self, CannotTell, DoNotMerge, Merge, NoChange, TradeOff};
use super::{SPEEDUP, sampling};
use crate::record::{CaseRecord, Measured, Record, VariantRecord, WorkerRecord};
use lanebench_experiments::{Case, Claim, Role};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// A record of `new` against `old`, with no case measured yet.
pub(crate) fn header(cases: usize) -> Record {
    let variant = |name: &str, role| VariantRecord { name: name.into(), role, ..VariantRecord::default() };
    Record {
        quick: true,
        threshold: 0.02,
        tolerance: 0.05,
        total_cases: cases,
        item: "row".into(),
        proposed: vec![2],
        variants: vec![
            variant("old", Role::Baseline),
            variant("control", Role::Control),
            variant("new", Role::Candidate),
        ],
        ..Record::default()
    }
}

fn add_worker(record: &mut Record, index: usize, is_further: bool, log_speedup: f64) {
    let pass = record.case(index).map_or(0, |case| case.workers.len());
    record.absorb(CaseRecord {
        index,
        axes: Case([("batch_size".into(), (index + 1).into())].into()),
        items: 1000,
        is_trimmed: record.is_diff(),
        workers: vec![WorkerRecord {
            pass,
            rounds: 1,
            is_further,
            seconds: 0.15,
            core: Some(0),
            ..WorkerRecord::default()
        }],
        results: [1e6, 1e6, 1e6 / log_speedup.exp()].map(|time| Measured::timed(vec![time])).into(),
        ..CaseRecord::default()
    });
}

/// A case for each speedup, whose 16 workers err by up to its noise.
pub(crate) fn planted(cases: &[(f64, f64)]) -> Record {
    let mut record = header(cases.len());
    for (index, (speedup, noise)) in cases.iter().enumerate() {
        (0..16).for_each(|worker| {
            add_worker(&mut record, index, false, speedup.ln() + noise * [1.0, -1.0][worker / 2 % 2])
        });
    }
    record
}

#[derive(Clone, Copy, Debug)]
enum Noise {
    Normal,
    /// One worker in twenty errs five times as much.
    HeavyTails,
    /// Half of the variance is the machine's state, which lasts for some passes and is shared by all cases.
    Drift,
}

const NOISES: [Noise; 3] = [Noise::Normal, Noise::HeavyTails, Noise::Drift];

/// Samples until the judge has enough. A worker errs by about `scatter`.
fn run(mut record: Record, speedups: &[f64], noise: Noise, scatter: f64, seed: u64) -> Record {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let mut normal = || (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
    let mut state = normal();
    while let Some(orders) = sampling::next(&[&record]).pop().filter(|orders| !orders.is_empty()) {
        state = 0.5 * state + 0.75_f64.sqrt() * normal();
        for order in orders {
            let error = match noise {
                Noise::Normal => normal(),
                Noise::HeavyTails => normal() * if normal() > 1.64 { 5.0 } else { 1.0 },
                Noise::Drift => (normal() + state) * 0.5_f64.sqrt(),
            };
            add_worker(&mut record, order.index, order.is_further, speedups[order.index].ln() + scatter * error);
        }
    }
    record
}

fn ruling(record: &Record) -> Ruling {
    decide(&[record])[0].ruling
}

/// The share of `runs` runs with one of these rulings.
fn share(header: &Record, speedups: &[f64], (noise, scatter): (Noise, f64), runs: u64, rulings: &[Ruling]) -> f64 {
    let is_counted = |seed: &u64| rulings.contains(&ruling(&run(header.clone(), speedups, noise, scatter, *seed)));
    (0..runs).filter(is_counted).count() as f64 / runs as f64
}

#[test]
fn identical_code_is_rarely_called_different_although_sampling_seeks_an_answer() {
    // With no threshold at all, sampling stops only at a significant look, or at the last.
    let keen = Record { threshold: 0.0, ..header(1) };
    for noise in NOISES {
        let alarms = share(&keen, &[1.0], (noise, 0.02), 1000, &[Merge, DoNotMerge]);
        // Drift that outlasts the first look is then a difference like any other; the threshold is what absorbs it.
        assert!(alarms <= if matches!(noise, Noise::Drift) { 0.15 } else { 0.05 }, "{noise:?}: {alarms}");
        let alarms = share(&header(30), &[1.0; 30], (noise, 0.03), 60, &[Merge, DoNotMerge, TradeOff, CannotTell]);
        assert!(alarms <= 0.05, "{noise:?} in many cases: {alarms}");
    }
}

#[test]
fn intervals_hold_the_truth_at_the_look_where_sampling_stops() {
    for noise in NOISES {
        let holds =
            |seed: &u64| run(header(1), &[0.97], noise, 0.03, *seed).cases[0].estimate(2, SPEEDUP).unwrap().holds(0.97);
        let held = (0..1000).filter(holds).count();

        // A state of the machine that lasts for all of a short run leaves no trace in it.
        assert!(held >= if matches!(noise, Noise::Drift) { 900 } else { 950 }, "{noise:?}: {held}");
    }
}

#[test]
fn trimming_keeps_the_error_rate_and_narrows_an_interval_with_outliers() {
    let mut keen = Record { threshold: 0.0, ..header(1) };
    let spread = |header: &Record| -> f64 {
        (0..50)
            .map(|seed| {
                run(header.clone(), &[1.0], Noise::HeavyTails, 0.02, seed).cases[0]
                    .estimate(2, SPEEDUP)
                    .unwrap()
                    .spread()
            })
            .sum()
    };
    let untrimmed = spread(&keen);
    keen.definition.workload = crate::record::DIFF.into();
    assert!(spread(&keen) < 0.9 * untrimmed);
    assert!(share(&keen, &[1.0], (Noise::Normal, 0.02), 500, &[Merge, DoNotMerge]) <= 0.06);
}

#[test]
fn a_loss_that_matters_is_found() {
    let one_slow = [&[0.89][..], &[1.0; 29]].concat();
    for noise in NOISES {
        let found = share(&Record { threshold: 0.002, ..header(1) }, &[0.99], (noise, 0.005), 200, &[DoNotMerge]);
        assert!(found >= 0.9, "{noise:?}: {found}");
        let found = share(&header(30), &one_slow, (noise, 0.02), 40, &[DoNotMerge]);
        assert!(found >= 0.9, "{noise:?} in many cases: {found}");
    }
}

#[test]
fn each_ruling_follows_from_the_speedups() {
    for (cases, expected) in [
        (&[(1.0, 0.005), (1.5, 0.005)][..], Merge),
        (&[(0.96, 0.005), (1.5, 0.005)], Merge),
        (&[(0.9, 0.005), (1.5, 0.005)], TradeOff),
        (&[(0.9, 0.005), (1.0, 0.005)], DoNotMerge),
        (&[(0.97, 0.002), (0.97, 0.002)], DoNotMerge),
        (&[(0.97, 0.002)], DoNotMerge),
        (&[(1.0, 0.005), (1.0, 0.005)], NoChange),
        (&[(1.0, 0.2), (1.5, 0.005)], CannotTell),
        (&[], CannotTell),
    ] {
        assert_eq!(ruling(&planted(cases)), expected, "{cases:?}");
    }
}

#[test]
fn a_loss_at_every_size_counts_as_a_mean_does() {
    let by_size = |speedups: [f64; 2]| {
        let mut record = planted(&speedups.map(|speedup| (speedup, 0.002)));
        record.definition.sizes = vec!["batch_size".into()];
        ruling(&record)
    };
    assert_eq!([[0.97, 0.965], [0.965, 1.0]].map(by_size), [DoNotMerge, NoChange]);
}

#[test]
fn what_is_not_a_time_counts_too() {
    let changed = |change: &dyn Fn(&mut Record)| {
        let mut record = planted(&[(1.2, 0.005)]);
        change(&mut record);
        ruling(&record)
    };
    let set_metric = |record: &mut Record, name: &str, values: [f64; 3]| {
        for (result, value) in record.cases[0].results.iter_mut().zip(values) {
            let Measured::Ok { metrics, .. } = result else { unreachable!() };
            metrics.insert(name.into(), value);
        }
    };
    let wrong = Measured::Wrong { reason: String::new() };
    let claim =
        Claim { variant: "new".into(), measure: SPEEDUP.into(), low: Some(2.0), gate: true, ..Claim::default() };
    assert_eq!(changed(&|record| set_metric(record, "output_bytes", [1000.0, 1000.0, 1044.0])), TradeOff);
    assert_eq!(changed(&|record| set_metric(record, "output_bytes", [1000.0, 1000.0, 1010.0])), Merge);
    assert_eq!(changed(&|record| set_metric(record, "setup_ns_per_item", [0.0, 0.0, 170.0])), TradeOff);
    assert_eq!(changed(&|record| set_metric(record, "setup_ns_per_item", [500.0, 500.0, 600.0])), Merge);
    assert_eq!(changed(&|record| record.definition.claims.push(claim.clone())), TradeOff);
    assert_eq!(changed(&|record| record.cases[0].results[2] = wrong.clone()), DoNotMerge);
    assert_eq!(changed(&|record| record.cases[0].results.fill(wrong.clone())), CannotTell);
    assert_eq!(changed(&|record| record.cases[0].is_learnable = true), CannotTell);
    assert_eq!(
        changed(&|record| record.cases[0].workers.iter_mut().for_each(|worker| worker.off_cpu = 0.6)),
        CannotTell
    );
    assert_eq!(changed(&|record| record.total_cases = 2), CannotTell);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_worse_time_never_gives_a_better_ruling(
        cases in prop::collection::vec((0.85..1.2, 0.0..0.06), 1..5),
        slowed in 0..4_usize,
        factor in 0.9..1.0,
        are_sizes: bool,
    ) {
        let mut worse = cases.clone();
        worse[slowed % cases.len()].0 *= factor;
        let [before, after] = [cases, worse].map(|cases| {
            let mut record = planted(&cases);
            record.definition.sizes.extend(are_sizes.then(|| "batch_size".into()));
            ruling(&record)
        });
        prop_assert!(before <= after, "{before:?} became {after:?}");
    }
}
