//! One case for each kernel family. Its variants come from the family's registry.

use lanebench_experiments::{Audit, Choices, Context, Definition, Plan, Turn, Variant};
use std::path::PathBuf;

/// An experiment, the axis that counts its items, and the settings that leave one case.
pub type Bench = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

pub const BENCHES: &[Bench] = &[
    ("level-count", "rows", &[("null_ratio", "4%"), ("max_level", "1")]),
    ("level-decode", "rows", &[("null_ratio", "4%"), ("writer", "impala")]),
    ("bit-unpack", "rows", &[("bit_width", "12"), ("lookup", "off")]),
    ("scatter", "rows", &[("null_ratio", "4%"), ("tuple_width", "16"), ("value_size", "4")]),
    ("reader-stages", "rows", &[("null_ratio", "4%"), ("tuple_width", "16")]),
    ("nullable-decode", "rows", &[("null_ratio", "4%"), ("tuple_width", "16"), ("dict_bits", "12")]),
    ("dense-decode", "rows", &[("null_ratio", "4%"), ("dict_bits", "12")]),
    ("filtered-scan", "rows", &[("selectivity", "10%"), ("matches", "scattered"), ("output", "tuples")]),
    ("decompress", "rows", &[("table", "lineitem"), ("pages", "all"), ("writer", "arrow-rs")]),
    ("decompress-zstd", "rows", &[("table", "lineitem"), ("pages", "all"), ("writer", "arrow-rs")]),
    ("join-probe", "probes", &[("build_rows", "32k"), ("hit_rate", "50%")]),
    ("join-build", "rows", &[("build_rows", "32k")]),
    ("tpcds-join", "probes", &[("table", "item"), ("hit_rate", "1")]),
    ("aggregation-resize", "rows", &[("groups", "50k"), ("sizing", "growing")]),
];

pub fn plan((experiment, items_axis, settings): Bench, items: usize) -> Plan {
    let mut choices = Choices::default();
    choices.set.extend(settings.iter().map(|&(axis, value)| (axis.into(), value.into())));
    choices.set.push((items_axis.into(), items.to_string()));
    Plan::new(Definition::built_in(experiment).expect("a built-in"), &choices, &Context::default())
        .expect("valid settings")
}

/// Calls `visit` with a run of each wanted built-in variant that can run here, verified, and with its items. Input that is slow to
/// make is kept in the folder `cache`, and `placement` places the buffers.
pub fn for_runners(
    plan: &Plan,
    (cache, placement): (Option<PathBuf>, usize),
    wanted: impl Fn(&Variant) -> bool,
    mut visit: impl FnMut(&Variant, &mut dyn FnMut(), usize),
) {
    let context = Context { seed: 1, cache, ..Context::default() };
    let prepared = plan.workload.prepare(&plan.cases[0], &context, &mut |trial| {
        for variant in
            plan.variants.iter().filter(|variant| variant.isa.is_supported() && !variant.is_loaded && wanted(variant))
        {
            let checked = (trial.open)(variant)
                .and_then(|mut runner| runner(&mut Turn::new(placement, 0, Audit::Whole, &mut ())).map(|()| runner));
            match checked {
                Ok(mut runner) => {
                    let mut run =
                        || runner(&mut Turn::new(placement, 0, Audit::Nothing, &mut ())).expect("it was checked");
                    visit(variant, &mut run, trial.items)
                }
                Err(lanebench_experiments::Refusal::Skipped(_)) => {}
                Err(wrong) => panic!("{}: {wrong:?}", variant.name),
            }
        }
    });
    prepared.expect("generated input");
}
