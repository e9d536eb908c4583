//! A growing aggregation table, to price a resize.

use super::synthetic::scramble;
use crate::workloads::floor;
use crate::{Audit, Axis, Case, Checked, Context, Result, Runner, Trial, Variant, Workload};
use lanebench_kernels::aggregation;
use lanebench_oracle::mismatch;
use rand::RngExt;
use rand::seq::SliceRandom;
use std::cell::LazyCell;
use std::collections::HashMap;
use std::hint::black_box;

const GROUPS: Axis = Axis::count("groups", (1, 1 << 28), "1M", "distinct keys").sizing();
const SIZING: Axis =
    Axis::choice("sizing", &["growing", "presized"], "the difference between the two is the cost of resizing");
const ROWS: Axis = Axis::count("rows", (1, 1 << 28), "1M", "input rows, or one per group if that is more").sizing();

pub(crate) struct Aggregation;

/// Each key and its count, in order of first appearance.
fn count_naively(keys: &[u64]) -> Vec<(u64, u64)> {
    let mut places = HashMap::new();
    let mut groups = Vec::new();
    for &key in keys {
        let place = *places.entry(key).or_insert_with(|| {
            groups.push((key, 0));
            groups.len() - 1
        });
        groups[place].1 += 1;
    }
    groups
}

impl Workload for Aggregation {
    fn name(&self) -> &'static str {
        "aggregation"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![GROUPS, SIZING, ROWS]
    }

    fn variants(&self) -> Vec<Variant> {
        let floor = floor::variant("only loads the keys, and stores a key and a count for each group");
        [Variant::from_registry(aggregation::VARIANTS), vec![floor]].concat()
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        160 * case.count(GROUPS.name) + 24 * case.count(ROWS.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let groups = case.count(GROUPS.name);
        let mut rng = context.rng();
        let salt = rng.random();
        let mut keys: Vec<u64> =
            (0..groups.max(case.count(ROWS.name))).map(|row| scramble((row % groups) as u64, salt, 64)).collect();
        keys.shuffle(&mut rng);
        let expected = LazyCell::new(|| count_naively(&keys));
        let keys = &keys;
        let announced = case.pick(&SIZING, &[0, groups]);
        let expected = &expected;
        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            if variant.is_floor {
                let mut out = vec![0; groups * size_of::<(u64, u64)>()];
                return Ok(Box::new(move |_| {
                    floor::load(bytemuck::cast_slice(keys));
                    floor::store(&mut out);
                    Ok(())
                }));
            }
            let aggregate: aggregation::Aggregate = variant.kernel();
            Ok(Box::new(move |turn| {
                let groups = black_box(aggregate(keys, announced));
                if turn.audit == Audit::Nothing {
                    Ok(())
                } else {
                    turn.verify(|| mismatch::compare("group", expected, &groups))
                }
            }))
        };
        visit(Trial::new(keys.len(), &open));
        Ok(())
    }
}
