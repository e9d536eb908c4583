//! A growing aggregation table, to price a resize.

use super::synthetic::scramble;
use crate::workload::kernel_named;
use crate::{Axis, Cell, Contestant, Context, Entrant, Refusal, Result, Trial, Workload};
use lanebench_kernels::aggregation;
use rand::RngExt;
use rand::seq::SliceRandom;
use std::collections::HashMap;
use std::hint::black_box;

const GROUPS: Axis = Axis::count("groups", (1, 1 << 28), "1M", "distinct keys");
const SIZING: Axis =
    Axis::choice("sizing", &["growing", "presized"], "the difference between the two is the cost of resizing");
const ROWS: Axis = Axis::count("rows", (1, 1 << 28), "1M", "input rows, or one per group if that is more");

pub(crate) struct Aggregation;

impl Workload for Aggregation {
    fn name(&self) -> &'static str {
        "aggregation"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![GROUPS, SIZING, ROWS]
    }

    fn entrants(&self) -> Vec<Entrant> {
        Entrant::from_registry(aggregation::VARIANTS)
    }

    fn memory(&self, cell: &Cell, _contestants: usize) -> usize {
        160 * cell.count(GROUPS.name) + 24 * cell.count(ROWS.name)
    }

    fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (groups, mut rng) = (cell.count(GROUPS.name), context.rng());
        let salt = rng.random();
        let mut keys: Vec<u64> =
            (0..groups.max(cell.count(ROWS.name))).map(|row| scramble((row % groups) as u64, salt, 64)).collect();
        keys.shuffle(&mut rng);
        let (mut places, mut expected) = (HashMap::new(), Vec::new());
        for &key in &keys {
            let place = *places.entry(key).or_insert_with(|| {
                expected.push((key, 0));
                expected.len() - 1
            });
            expected[place].1 += 1;
        }
        let (keys, announced) = (&keys, cell.pick(&SIZING, &[0, groups]));
        let enter = |variant: &str| {
            let aggregate = kernel_named(aggregation::VARIANTS, variant)?;
            Refusal::unless(aggregate(keys, announced) == expected, "a group's count")?;
            Ok(Contestant::new(move |_| _ = black_box(aggregate(keys, announced))))
        };
        visit(Trial::new(keys.len(), &enter));
        Ok(())
    }
}
