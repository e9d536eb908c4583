//! TPC-H's joins on their foreign keys at scale factor 1, build and probe together.

use super::pages;
use super::tpcds::KEPT;
use super::trial::{self, HUGE_PAGES, Join, Joins, Phase, ROW_WIDTH};
use crate::abi::Interface;
use crate::{Axis, Case, Context, Result, Trial, Variant, Workload};
use lanebench_kernels::join::KeyType;
use lanebench_oracle::joins::Side;
use rand::RngExt;
use tpchgen::generators::{LineItemGenerator, OrderGenerator, PartSuppGenerator};

const TABLE: Axis = Axis::choice(
    "table",
    &["supplier", "customer", "part", "partsupp", "orders"],
    "the build side; orders probes customer, and lineitem the others",
)
.sizing();
const BUILD_ROWS: Axis =
    Axis::count("build_rows", (1, 1_500_000), "1500k", "at most this many of the table's rows").sizing();
const PROBES: Axis =
    Axis::count("probes", (1, 6_001_215), "6001215", "at most this many rows of the probe side").sizing();

/// A key, and the second part of `partsupp`'s.
type Key = [i64; 2];

pub(crate) struct Tpch;

fn build_keys(table: &str, most: usize) -> Vec<Key> {
    let numbered = |rows: i64| (1..=rows).map(|key| [key, 0]).take(most).collect();
    match table {
        "supplier" => numbered(10_000),
        "customer" => numbered(150_000),
        "part" => numbered(200_000),
        "partsupp" => {
            PartSuppGenerator::new(1.0, 1, 1).iter().take(most).map(|row| [row.ps_partkey, row.ps_suppkey]).collect()
        }
        _ => OrderGenerator::new(1.0, 1, 1).iter().take(most).map(|row| [row.o_orderkey, 0]).collect(),
    }
}

fn probe_keys(table: &str, most: usize) -> Vec<Key> {
    let lines = || LineItemGenerator::new(1.0, 1, 1).iter().take(most);
    match table {
        "customer" => OrderGenerator::new(1.0, 1, 1).iter().take(most).map(|row| [row.o_custkey, 0]).collect(),
        "supplier" => lines().map(|row| [row.l_suppkey, 0]).collect(),
        "orders" => lines().map(|row| [row.l_orderkey, 0]).collect(),
        _ => lines().map(|row| [row.l_partkey, row.l_suppkey]).collect(),
    }
}

impl Workload for Tpch {
    fn name(&self) -> &'static str {
        "tpch-join"
    }

    fn item(&self) -> &'static str {
        "probe"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![TABLE, KEPT, BUILD_ROWS, ROW_WIDTH, HUGE_PAGES, PROBES]
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["table = [\"supplier\", \"part\"]", "probes = \"1M\""]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Join)
    }

    fn metrics(&self) -> Vec<&str> {
        super::metrics::METRICS.into()
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        let rows = case.count(BUILD_ROWS.name);
        (400 << 20) + 100 * case.count(PROBES.name) + rows * case.count(ROW_WIDTH.name) + trial::table_memory(rows, 0.6)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let table = case.name(TABLE.name);
        let keys = |axis: Axis, generate: fn(&str, usize) -> Vec<Key>| -> Result<Vec<Key>> {
            let most = case.count(axis.name);
            let bytes = context.cached(&format!("tpch-{}-{table}-{most}", axis.name), || {
                Ok(bytemuck::cast_slice(&generate(table, most)).into())
            })?;
            Ok(bytemuck::pod_collect_to_vec(&bytes))
        };
        let config = pages::config(case.name(HUGE_PAGES.name) == "on", context);
        let key_type = if table == "partsupp" { KeyType::Composite } else { KeyType::Bits64 };
        let side = |keys: &[Key], width: Option<usize>| {
            Side::new(keys.len(), (key_type, false), width, &config, |row, out| {
                out.extend(keys[row][0].to_le_bytes());
                out.extend((keys[row][1] as i32).to_le_bytes());
                true
            })
        };
        let mut rng = context.rng();
        let mut build = keys(BUILD_ROWS, build_keys)?;
        build.retain(|_| rng.random_bool(case.real(KEPT.name)));
        let joins = vec![
            Join::new(side(&build, Some(case.count(ROW_WIDTH.name))), side(&keys(PROBES, probe_keys)?, None))
                .in_one_call(),
        ];
        Joins { joins, config, phase: Phase::Both, threads: 1, fits_model: false, context }
            .visit(vec![format!("{} build rows", build.len())], visit);
        Ok(())
    }
}
