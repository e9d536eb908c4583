//! The whole procedure, stopping included, on machines whose truth is known.

use super::decision::decide;
use super::rule::Ruling::{self, CannotTell, DoNotMerge, Merge, NoChange, TradeOff};
use super::{SPEEDUP, sampling};
use crate::record::{Breach, CaseRecord, Fact, Measured, Record, VariantRecord, WorkerRecord};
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

/// `logs` are those of the control's speedup and of new's.
fn add_worker(record: &mut Record, index: usize, is_further: bool, logs: [f64; 2]) {
    add_rounds(record, index, is_further, [0.0, logs[0], logs[1]].map(|log| vec![1e6 / log.exp()]));
}

fn add_rounds(record: &mut Record, index: usize, is_further: bool, samples: [Vec<f64>; 3]) {
    let pass = record.case(index).map_or(0, |case| case.workers.len());
    let rounds = samples[0].len();
    let result = |samples: Vec<f64>| {
        if rounds == 0 { Measured::Skipped { reason: "old crashed".into() } } else { Measured::timed(samples) }
    };
    record.absorb(CaseRecord {
        index,
        axes: Case([("batch_size".into(), (index + 1).into())].into()),
        items: 1000,
        is_trimmed: record.project.is_some(),
        workers: vec![WorkerRecord {
            pass,
            rounds,
            is_further,
            seconds: 0.15,
            core: Some(0),
            ..WorkerRecord::default()
        }],
        results: samples.map(result).into(),
        ..CaseRecord::default()
    });
}

pub(crate) fn quick_proptest(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// One case's truth, and how well it is measured.
#[derive(Clone, Copy, Debug)]
struct Planted {
    speedup: f64,
    control: f64,
    noise: f64,
    workers: usize,
}

fn plant(cases: &[Planted]) -> Record {
    let mut record = header(cases.len());
    for (index, case) in cases.iter().enumerate() {
        for worker in 0..case.workers {
            let error = case.noise * [1.0, -1.0][2 * worker / case.workers];
            add_worker(&mut record, index, false, [case.control.ln() - error, case.speedup.ln() + error]);
        }
    }
    record
}

/// A case for each speedup, whose 16 workers err by up to its noise.
pub(crate) fn planted(cases: &[(f64, f64)]) -> Record {
    plant(
        &cases
            .iter()
            .map(|&(speedup, noise)| Planted { speedup, control: 1.0, noise, workers: 16 })
            .collect::<Vec<_>>(),
    )
}

#[derive(Clone, Copy, Debug)]
enum Noise {
    Normal,
    /// One worker in twenty errs five times as much.
    HeavyTails,
    /// Half of the variance is the machine's state, which lasts for some passes and is shared by all cases.
    Drift,
    /// One worker in thirty has a time that is a hundred times too long, on either side.
    Outliers,
}

const NOISES: [Noise; 4] = [Noise::Normal, Noise::HeavyTails, Noise::Drift, Noise::Outliers];

/// About normal, with a deviation of 1.
pub(super) fn normal(rng: &mut Pcg64Mcg) -> f64 {
    (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0
}

/// Samples until the judge has enough. A worker errs by about `scatter`.
fn run(mut record: Record, speedups: &[f64], noise: Noise, scatter: f64, seed: u64) -> Record {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let mut normal = || normal(&mut rng);
    let mut state = normal();
    while let Some(orders) = sampling::next(&[&record]).pop().filter(|orders| !orders.is_empty()) {
        state = 0.5 * state + 0.75_f64.sqrt() * normal();
        for order in orders {
            let mut error = || match noise {
                Noise::Normal => scatter * normal(),
                Noise::HeavyTails => scatter * normal() * if normal() > 1.64 { 5.0 } else { 1.0 },
                Noise::Drift => scatter * (normal() + state) * 0.5_f64.sqrt(),
                Noise::Outliers => {
                    scatter * normal()
                        + Some(normal())
                            .filter(|draw| draw.abs() > 2.13)
                            .map_or(0.0, |draw| draw.signum() * 100_f64.ln())
                }
            };
            add_worker(&mut record, order.index, order.is_further, [error(), speedups[order.index].ln() + error()]);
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
    keen.project = Some(Default::default());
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
    assert_eq!(changed(&|record| record.definition.claims.push(claim.clone())), TradeOff);
    assert_eq!(changed(&|record| record.cases[0].results[2] = wrong.clone()), DoNotMerge);
    assert_eq!(changed(&|record| record.cases[0].results.fill(wrong.clone())), CannotTell);
    assert_eq!(changed(&|record| record.cases[0].is_learnable = true), CannotTell);
    assert_eq!(changed(&|record| record.cases[0].workers.iter_mut().for_each(|worker| worker.off_cpu = 0.7)), Merge);
    assert_eq!(changed(&|record| record.total_cases = 2), CannotTell);
}

#[test]
fn a_control_that_strays_as_far_as_the_change_leaves_it_open() {
    let with_control = |speedup: f64, control: f64, others: usize| {
        let steady = Planted { speedup: 1.0, control: 1.0, noise: 0.005, workers: 16 };
        ruling(&plant(&[vec![Planted { speedup, control, ..steady }], vec![steady; others]].concat()))
    };
    for others in [0, 5] {
        for (speedup, control) in [(1.2, 1.2), (1.22, 1.19), (0.83, 0.83), (1.0, 1.2), (1.0, 0.83), (1.08, 1.08)] {
            assert_eq!(with_control(speedup, control, others), CannotTell, "{speedup} {control} {others}");
        }
        assert_eq!(with_control(0.3, 1.2, others), DoNotMerge);
    }
    assert_eq!(with_control(3.0, 1.2, 0), Merge);
}

#[test]
fn neither_a_crash_of_old_nor_one_outlier_hides_a_loss() {
    for workers in [4, 8, 16] {
        let mut record = plant(&[Planted { speedup: 1.0 / 3.5, control: 1.0, noise: 0.03, workers: workers - 1 }]);
        add_worker(&mut record, 0, false, [100_f64.ln(), (100.0 / 3.5_f64).ln()]);
        assert_eq!(ruling(&record), DoNotMerge, "{workers}");
        add_rounds(&mut record, 0, true, Default::default());
        assert_eq!(ruling(&record), DoNotMerge, "{workers}");
    }
    let mut record = planted(&[(1.0, 0.005)]);
    add_rounds(&mut record, 0, true, Default::default());
    assert_eq!(ruling(&record), CannotTell);
}

#[test]
fn a_large_loss_is_ruled_at_any_noise() {
    let one_slow = [&[0.5][..], &[1.0; 29]].concat();
    for noise in NOISES {
        assert_eq!(share(&header(30), &one_slow, (noise, 0.3), 10, &[DoNotMerge, TradeOff]), 1.0, "{noise:?}");
    }
}

#[test]
fn a_variant_pays_for_slow_calls_that_come_again_and_not_for_an_accident() {
    // In each of the workers that `is_hit` picks, one call in twenty takes thirty times as long.
    let sampled = |is_hit: fn(usize) -> bool| {
        let mut record = header(1);
        while let Some(order) = sampling::next(&[&record])[0].first() {
            let worker = record.case(0).map_or(0, |case| case.workers.len());
            let samples = (0..20).map(|round| if round == 7 && is_hit(worker) { 3e7 } else { 1e6 }).collect();
            add_rounds(&mut record, 0, order.is_further, [vec![1e6; 20], vec![1e6; 20], samples]);
        }
        ruling(&record)
    };
    assert_eq!(
        [sampled(|_| true), sampled(|worker| worker % 2 == 1), sampled(|worker| worker == 2)],
        [DoNotMerge, DoNotMerge, NoChange]
    );
}

#[test]
fn what_was_not_judged_holds_up_a_pass_and_no_loss() {
    let removed = |speedup: f64, allows_removed: bool| {
        let mut record = planted(&[[(speedup, 0.005)].as_slice(), &[(1.0, 0.005); 49]].concat());
        record.project = Some(crate::record::ProjectRecord { allows_removed, ..Default::default() });
        for case in &mut record.cases[1..] {
            case.results.fill(Measured::Skipped { reason: String::new() });
            case.breaches.push(Breach::Removed);
        }
        record.cases[0].observed.extend(Fact::EVERY);
        ruling(&record)
    };
    assert_eq!(
        [removed(1.0, false), removed(2.0, false), removed(0.5, false), removed(2.0, true)],
        [CannotTell, CannotTell, DoNotMerge, Merge]
    );
    let gain = Planted { speedup: 1.3, control: 1.0, noise: 0.005, workers: 16 };
    assert_eq!(ruling(&plant(&[gain, Planted { speedup: 0.33, workers: 2, ..gain }])), CannotTell);
}

#[test]
fn the_same_code_is_no_change_whatever_the_noise() {
    let mut record = plant(&[Planted { speedup: 0.6, control: 1.4, noise: 0.3, workers: 4 }]);
    record.cases[0].is_same_code = true;
    assert!(ruling(&record) == NoChange && sampling::next(&[&record])[0].is_empty());
}

#[test]
fn reruns_that_differ_both_say_that_it_is_a_close_call() {
    for truth in [0.97, 0.96, 0.952, 0.945, 0.93] {
        let outcome = |seed: u64| {
            let record = run(header(10), &[&[truth][..], &[1.4; 9]].concat(), Noise::Normal, 0.015, seed);
            let decision = decide(&[&record]).remove(0);
            (decision.ruling, decision.close_call().is_some())
        };
        let outcomes: Vec<_> = (0..40).map(outcome).collect();
        let firm = |ruling| outcomes.iter().filter(|outcome| **outcome == (ruling, false)).count();
        let has = |ruling| outcomes.iter().any(|outcome| outcome.0 == ruling);
        assert!(
            !has(CannotTell) && (!(has(Merge) && has(TradeOff)) || firm(Merge) + firm(TradeOff) <= 2),
            "{truth}: {outcomes:?}"
        );
    }
}

fn any_case() -> impl Strategy<Value = Planted> {
    let control = prop_oneof![3 => Just(1.0), 1 => 0.9..1.1];
    (0.85..1.2, control, 0.0..0.03).prop_map(|(speedup, control, noise)| Planted {
        speedup,
        control,
        noise,
        workers: 16,
    })
}

proptest! {
    #![proptest_config(quick_proptest(2000))]

    #[test]
    fn less_evidence_never_gives_a_better_ruling(
        cases in prop::collection::vec(any_case(), 1..5),
        chosen in 0..4_usize,
        loss in 0..7_usize,
    ) {
        let chosen = chosen % cases.len();
        let mut less = cases.clone();
        match loss {
            0 => less[chosen].noise = 2.0 * less[chosen].noise + 0.01,
            1 => less.iter_mut().for_each(|case| case.workers = 8),
            2 => less[chosen].workers = 2,
            3 => less.iter_mut().for_each(|case| case.control = case.control.powi(2)),
            _ => {}
        }
        let mut record = plant(&less);
        match loss {
            4 => _ = record.cases.remove(chosen),
            5 => record.cases[chosen].results[2] = Measured::Skipped { reason: String::new() },
            6 => record.cases[chosen].breaches.push(Breach::Rounded),
            _ => {}
        }
        // A loss that is no longer shown leaves a doubt, which is as far as a ruling may rise.
        let [before, after] = [ruling(&plant(&cases)), ruling(&record)];
        prop_assert!(after >= before.min(CannotTell), "{before:?} became {after:?}");
    }

    #[test]
    fn a_project_passes_only_if_each_fact_is_seen_or_accepted(
        cases in prop::collection::vec(any_case(), 1..4),
        observed in prop::sample::subsequence(&Fact::EVERY, 0..=6),
        accepted in prop::sample::subsequence(&Fact::EVERY, 0..=6),
        breaches in prop::sample::subsequence(vec![Breach::SameSides, Breach::NoWork, Breach::Rounded], 0..=1),
        is_same_code: bool,
    ) {
        let with = |observed: &[Fact], breaches: &[Breach], accepted: &[Fact]| {
            let mut record = plant(&cases);
            record.project = Some(crate::record::ProjectRecord { accepted: accepted.iter().copied().collect(), ..Default::default() });
            for case in &mut record.cases {
                (case.observed, case.breaches) = (observed.iter().copied().collect(), breaches.into());
                case.is_same_code = is_same_code;
            }
            ruling(&record)
        };
        let is_open = |fact: &Fact| {
            !accepted.contains(fact) && (!observed.contains(fact) || breaches.iter().any(|breach| breach.fact() == *fact))
        };
        let [found, in_full] = [with(&observed, &breaches, &accepted), with(&Fact::EVERY, &[], &[])];
        prop_assert!(with(&[], &[], &[]) >= CannotTell);
        match Fact::EVERY.iter().any(is_open) {
            true => prop_assert!(found >= CannotTell),
            false => prop_assert_eq!(found, in_full),
        }
    }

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
