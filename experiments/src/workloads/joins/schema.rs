//! What the joins of TPC-DS's and TPC-H's tables share. Build and probe are timed together.

use super::pages;
use super::trial::{self, HIT_RATE, HUGE_PAGES, Join, Joins, Phase, ROW_WIDTH};
use crate::abi::Interface;
use crate::{Axis, Case, Context, Result, Trial, Variant, Workload};
use lanebench_kernels::join::Config;
use rand::RngExt;

const KEPT: Axis =
    Axis::real(HIT_RATE.name, (0.0, 1.0), "1", "the fraction of the table's rows that a predicate keeps");

/// A benchmark's tables.
pub(crate) struct SchemaJoins {
    pub(super) name: &'static str,
    /// `table`, `build_rows` and `probes`.
    pub(super) axes: [Axis; 3],
    pub(super) starter_axes: &'static [&'static str],
    /// The memory that generating the keys takes: once, and for each probe.
    pub(super) generator_bytes: [usize; 2],
    pub(super) join: fn(&Case, &Context, &mut BuildSide<'_>) -> Result<Join>,
}

/// How the build side is made.
pub(super) struct BuildSide<'a> {
    pub(super) config: &'a Config,
    pub(super) row_width: usize,
    /// Draws whether the next row passes the predicate.
    pub(super) keeps_next: &'a mut dyn FnMut() -> bool,
}

impl Workload for SchemaJoins {
    fn name(&self) -> &'static str {
        self.name
    }

    fn item(&self) -> &'static str {
        "probe"
    }

    fn axes(&self) -> Vec<Axis> {
        let [table, build_rows, probes] = self.axes;
        vec![table, KEPT, build_rows, ROW_WIDTH, HUGE_PAGES, probes]
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        self.starter_axes
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Join)
    }

    fn metrics(&self) -> Vec<&str> {
        super::metrics::METRICS.into()
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        let ([once, for_probe], rows) = (self.generator_bytes, case.count("build_rows"));
        once + for_probe * case.count("probes") + rows * case.count(ROW_WIDTH.name) + trial::table_memory(rows, 0.6)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let config = pages::config(case.name(HUGE_PAGES.name) == "on", context);
        let (mut rng, mut kept) = (context.rng(), 0);
        let keeps_next = &mut || {
            let is_kept = rng.random_bool(case.real(KEPT.name));
            kept += usize::from(is_kept);
            is_kept
        };
        let build = &mut BuildSide { config: &config, row_width: case.count(ROW_WIDTH.name), keeps_next };
        let joins = vec![(self.join)(case, context, build)?];
        Joins { joins, config, phase: Phase::Both, threads: 1, fits_model: false, context }
            .visit(vec![format!("{kept} build rows")], visit);
        Ok(())
    }
}
