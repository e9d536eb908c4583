//! A join of two of the user's Parquet tables, build and probe together.

use super::key_columns::{KeyColumns, Keys};
use super::pages;
use super::synthetic::{JOIN_KIND, join_kind};
use super::trial::{self, HUGE_PAGES, Join, Joins, Phase, ROW_WIDTH};
use crate::abi::Interface;
use crate::parquet_io::ParquetTable;
use crate::parquet_io::table;
use crate::{Axis, Case, Context, Discovered, InputError, Reads, Result, Trial, Variant, Workload};
use lanebench_kernels::join::{JoinKind, KeyType};
use lanebench_oracle::joins::Side;
use std::collections::{HashMap, HashSet};

const BUILD_KEY: Axis = Axis::discovered_set("build_key", "the key column of --build; a+b is a key of two");
const PROBE_KEY: Axis = Axis::discovered_set("probe_key", "its partner in --input");
const PROBES: Axis = Axis::count("probes", (1, 50_000_000), "4M", "at most this many rows of --input").sizing();

/// The naive join must hold the build side, and every row of the output.
const MOST_ROWS: usize = 50_000_000;

pub(crate) struct UsersKeys;

/// The build side's table, and the probe side's.
fn open(context: &Context) -> Result<[ParquetTable; 2]> {
    if context.build.is_empty() || context.input.is_empty() {
        return Err(InputError(
            "a join needs --build with its smaller table, and --input with the one that probes it".into(),
        ));
    }
    Ok([ParquetTable::open_whole(&context.build)?, ParquetTable::open(&context.input)?])
}

/// The keys of a case.
struct Sides {
    build: Keys,
    probes: Keys,
    key_type: KeyType,
    kind: String,
    is_integer: bool,
    sample: Option<String>,
}

impl Sides {
    fn read(case: &Case, context: &Context) -> Result<Self> {
        let [build, probe] = &open(context)?;
        let columns = KeyColumns::find([(build, case.name(BUILD_KEY.name)), (probe, case.name(PROBE_KEY.name))])?;
        let rows =
            build.files().map(|file| Ok(file?.groups().map(|(_, rows)| rows).sum::<usize>())).sum::<Result<usize>>()?;
        if rows > MOST_ROWS {
            return Err(InputError(format!("--build has {rows} rows; the limit is {MOST_ROWS}")));
        }
        let (probes, sample) = columns.read_probes(probe, case.count(PROBES.name))?;
        if probes.len() == 0 {
            return Err(InputError("--input has no rows".into()));
        }
        let key_type = columns.key_type;
        let kind = columns.describe();
        let is_integer = columns.is_integer();
        Ok(Self { build: columns.read_build(build)?, probes, key_type, kind, is_integer, sample })
    }

    /// How many build rows have each key.
    fn counts(&self) -> HashMap<&[u8], usize> {
        let mut counts = HashMap::new();
        self.build.iter().flatten().for_each(|key| *counts.entry(key).or_default() += 1);
        counts
    }

    /// What the keys look like.
    fn describe(&self) -> String {
        let counts = self.counts();
        let rows = self.build.len();
        let probes = self.probes.len();
        let share =
            |part: usize, whole: f64| format!("{:.1}%", 100.0 * part as f64 / whole.max(1.0)).replace(".0%", "%");
        let nulls = |keys: &Keys| share(keys.iter().filter(Option::is_none).count(), keys.len() as f64);
        let number = |key: &[u8]| {
            key.try_into().map_or_else(|_| bytemuck::pod_read_unaligned(key), |key| i64::from(i32::from_le_bytes(key)))
        };
        let numbers = || counts.keys().filter(|_| self.is_integer).map(|key| number(key));
        let density = numbers().min().zip(numbers().max()).map(|(least, most)| {
            format!(", filling {} of their range", share(counts.len(), most.abs_diff(least) as f64 + 1.0))
        });
        let hits = self.probes.iter().flatten().filter(|key| counts.contains_key(key)).count();
        format!(
            "keys: {}. Build side: {rows} rows, {} NULL, {} distinct keys{}, at most {} of a key. Probes: {probes}, {} NULL, {} find a match.",
            self.kind,
            nulls(&self.build),
            counts.len(),
            density.unwrap_or_default(),
            match counts.values().max() {
                Some(most @ 2..) => format!("{most} rows"),
                _ => "one row".into(),
            },
            nulls(&self.probes),
            share(hits, probes as f64)
        )
    }
}

impl Workload for UsersKeys {
    fn name(&self) -> &'static str {
        "join-file"
    }

    fn item(&self) -> &'static str {
        "probe"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![BUILD_KEY, PROBE_KEY, JOIN_KIND, ROW_WIDTH, HUGE_PAGES, PROBES]
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Join)
    }

    fn metrics(&self) -> Vec<&str> {
        super::metrics::METRICS.into()
    }

    fn reads(&self) -> Reads {
        Reads::TwoTables
    }

    fn identify_input(&self, context: &Context) -> Result<Option<String>> {
        let [build, probe] = open(context)?;
        Ok(Some(format!("{} joined to {}", probe.identify(&context.input)?, build.identify(&context.build)?)))
    }

    fn stamp_input(&self, context: &Context) -> Result<u64> {
        Ok(table::stamp(&context.build)?.rotate_left(1) ^ table::stamp(&context.input)?)
    }

    fn discover(&self, axis: &str, context: &Context) -> Result<Discovered> {
        let table = &open(context)?[usize::from(axis == PROBE_KEY.name)];
        Ok(Discovered {
            names: table.all_columns().iter().map(|column| column.name.clone()).collect(),
            ..Discovered::default()
        })
    }

    fn check_input(&self, cases: &[&Case], context: &Context) -> Result<()> {
        let is_list = |axis: Axis| HashSet::<&str>::from_iter(cases.iter().map(|case| case.name(axis.name))).len() > 1;
        if is_list(BUILD_KEY) && is_list(PROBE_KEY) {
            return Err(InputError(
                "build_key and probe_key are both lists, which would join each to each; write a key of two columns as a+b".into(),
            ));
        }
        for case in cases {
            let sides = Sides::read(case, context)?;
            let counts = sides.counts();
            let output: usize = sides.probes.iter().flatten().filter_map(|key| counts.get(key)).sum();
            if output > MOST_ROWS && matches!(join_kind(case), JoinKind::Inner | JoinKind::Outer) {
                return Err(InputError(format!(
                    "the join gives {output} rows, which is too large to check; the limit is {MOST_ROWS}. \
                     Use --set probes={} or --set join_kind=semi",
                    (0.9 * (sides.probes.len() * MOST_ROWS) as f64 / output as f64).max(1.0) as usize
                )));
            }
        }
        Ok(())
    }

    /// The build side is not known here. A worker that runs out of memory says so.
    fn memory(&self, case: &Case, _variants: usize) -> usize {
        (100 << 20) + 100 * case.count(PROBES.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let sides = Sides::read(case, context)?;
        let mut config = pages::config(case.name(HUGE_PAGES.name) == "on", context);
        config.kind = join_kind(case);
        let side = |keys: &Keys, width| {
            let is_nullable = keys.iter().any(|key| key.is_none());
            Side::new(keys.len(), (sides.key_type, is_nullable), width, &config, |row, out| {
                keys.get(row).map(|key| out.extend(key)).is_some()
            })
        };
        let joins = vec![Join::new(side(&sides.build, Some(case.count(ROW_WIDTH.name))), side(&sides.probes, None))];
        let notes: Vec<_> = (context.pass == 0).then(|| sides.describe()).into_iter().chain(sides.sample).collect();
        Joins { joins, config, phase: Phase::Both, threads: 1, fits_model: false, context }.visit(notes, visit);
        Ok(())
    }
}
