//! Every built-in experiment plans, and every variant of every workload passes its own check.

use lanebench_experiments::{
    Audit, BUILT_IN, Case, Choices, Context, Definition, Metrics, Plan, Refusal, Role, Runner, Turn,
};

fn plan(name: &str, set: &[(&str, &str)]) -> Plan {
    let mut choices = Choices { quick: true, ..Choices::default() };
    choices.set.extend(set.iter().map(|&(axis, values)| (axis.into(), values.replace(',', ", "))));
    Plan::new(Definition::built_in(name).unwrap(), &choices, &Context::default()).unwrap()
}

/// The metrics of each variant that ran.
fn check_all(plan: &Plan, case: &Case) -> Vec<Metrics> {
    let mut metrics = Vec::new();
    let folder = tempfile::tempdir().unwrap();
    let context = Context { cores: vec![0, 0], cache: Some(folder.path().into()), ..Context::default() };
    let prepared = plan.workload.prepare(case, &context, &mut |trial| {
        for variant in plan.variants.iter().filter(|variant| variant.isa.is_supported() && !variant.is_loaded) {
            let run = |mut runner: Runner<'_>| {
                let mut counted = Metrics::new();
                for (number, audit) in
                    [Audit::Whole, Audit::Nothing, Audit::Spot(12_345), Audit::Spot(7)].into_iter().enumerate()
                {
                    let mut clock = ();
                    let mut turn = Turn::new(4096, number, audit, &mut clock);
                    runner(&mut turn)?;
                    assert!(
                        turn.has_verified || audit == Audit::Nothing || variant.role == Role::Bound,
                        "{}",
                        variant.name
                    );
                    counted.extend(turn.metrics);
                }
                Ok(counted)
            };
            match (trial.open)(variant).and_then(run) {
                Ok(counted) => metrics.push(counted),
                Err(Refusal::Skipped(_)) => {}
                Err(Refusal::Wrong(reason)) => panic!("{} in {case:?}: {reason}", variant.name),
            }
        }
    });
    prepared.unwrap();
    metrics
}

#[test]
fn each_experiment_verifies_on_small_input() {
    let small =
        [("rows", "21000"), ("probes", "3000"), ("build_rows", "1500"), ("groups", "30000"), ("dict_bits", "0,9")];
    for (name, _) in BUILT_IN.iter().filter(|(name, _)| !name.ends_with("-file")) {
        let axes = plan(name, &[]).workload.axes();
        let plan = plan(
            name,
            &small.into_iter().filter(|(set, _)| axes.iter().any(|axis| axis.name == *set)).collect::<Vec<_>>(),
        );
        for case in &plan.cases {
            assert!(check_all(&plan, case).len() >= 2, "{name} in {case:?}");
        }
    }
}

#[test]
fn scatters_verify_at_every_size_and_ratio() {
    let plan = plan(
        "scatter",
        &[
            ("rows", "1,63,2500"),
            ("value_size", "4,8,16"),
            ("null_ratio", "0,0.04,0.5,0.95,1"),
            ("tuple_width", "17,64"),
        ],
    );
    assert!(plan.cases.iter().all(|case| check_all(&plan, case).len() >= 5));
}

#[test]
fn false_matches_follow_the_model() {
    let set = [
        ("build_rows", "131k"),
        ("probes", "200k"),
        ("hit_rate", "0,1"),
        ("tag_bits", "5"),
        ("tag_source", "top,unspent"),
        ("probing", "linear,quadratic"),
    ];
    let plan = plan("tag-source", &set);
    for case in &plan.cases {
        let [split, tagged, ..] = &check_all(&plan, case)[..] else { panic!("split and tagged run") };
        assert_eq!((split["bytes_per_bucket"], tagged["bytes_per_bucket"]), (12.0, 8.0));
        assert!((0.8..1.2).contains(&tagged["false_over_predicted"]), "{case:?}: {tagged:?}");
    }
}
