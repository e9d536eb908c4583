//! TPC-H's joins on their foreign keys at scale factor 1, build and probe together.

use super::schema::{BuildSide, SchemaJoins};
use super::trial::Join;
use crate::{Axis, Case, Context, Result};
use lanebench_kernels::join::KeyType;
use lanebench_oracle::joins::Side;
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

pub(crate) const TPCH: SchemaJoins = SchemaJoins {
    name: "tpch-join",
    axes: [TABLE, BUILD_ROWS, PROBES],
    starter_axes: &["table = [\"supplier\", \"part\"]", "probes = \"1M\""],
    generator_bytes: [400 << 20, 100],
    join,
};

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

fn join(case: &Case, context: &Context, build: &mut BuildSide<'_>) -> Result<Join> {
    let table = case.name(TABLE.name);
    let keys = |axis: Axis, generate: fn(&str, usize) -> Vec<Key>| -> Result<Vec<Key>> {
        let most = case.count(axis.name);
        let bytes = context.cached(&format!("tpch-{}-{table}-{most}", axis.name), || {
            Ok(bytemuck::cast_slice(&generate(table, most)).into())
        })?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    };
    let key_type = if table == "partsupp" { KeyType::Composite } else { KeyType::Bits64 };
    let side = |keys: &[Key], width: Option<usize>| {
        Side::new(keys.len(), (key_type, false), width, build.config, |row, out| {
            out.extend(keys[row][0].to_le_bytes());
            out.extend((keys[row][1] as i32).to_le_bytes());
            true
        })
    };
    let mut kept = keys(BUILD_ROWS, build_keys)?;
    kept.retain(|_| (build.keeps_next)());
    Ok(Join::new(side(&kept, Some(build.row_width)), side(&keys(PROBES, probe_keys)?, None)).in_one_call())
}
