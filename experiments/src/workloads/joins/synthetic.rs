//! Seeded joins, and the axes that shape them.

use super::pages;
use super::trial::{self, HIT_RATE, HUGE_PAGES, Join, Joins, Phase, ROW_WIDTH};
use crate::ENOUGH_ITEMS;
use crate::abi::Interface;
use crate::{Axis, Case, Context, Result, Trial, Variant, Workload};
use lanebench_kernels::join::{Config, HashFunction, JoinKind, KeyType, TagSource};
use lanebench_oracle::joins::Side;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};

const BUILD_ROWS: Axis = Axis::count("build_rows", (1, 1 << 30), "500k", "rows on the build side").sizing();
const PROBES: Axis = Axis::count("probes", (1, 1 << 27), "1M", "probes in one timed run").sizing();
const TOTAL_ROWS: Axis =
    Axis::count("rows", (1, 1 << 27), "1M", "rows in one timed run: a small table is built from up to 4,096 inputs")
        .sizing();
const TAG_BITS: Axis = Axis::count("tag_bits", (0, 14), "14", "hash bits in a tagged pointer");
const TAG_SOURCE: Axis =
    Axis::choice("tag_source", &["unspent-and-low", "unspent", "top", "hash64"], "which hash bits make a tag");
const LOAD_FACTOR: Axis = Axis::real(
    "load_factor",
    (0.05, 1.0),
    "0.6666",
    "Impala's tables: the highest load, before rounding up to a power of two",
);
const DUPLICATES: Axis = Axis::count("duplicates", (1, 1 << 20), "1", "build rows per key");
const SKEW: Axis = Axis::real("skew", (0.0, 2.0), "0", "the Zipf exponent of the keys that hit");
const KEY_PATTERN: Axis = Axis::choice(
    "key_pattern",
    &["random", "dense", "strided", "pairs", "grid", "doubles", "timestamps", "partition"],
    "strided: 512 apart; pairs: i << 32 | i; grid: row << 32 | column; partition: 1 in 16, by the top of a hash",
);
const KEY_TYPE: Axis = Axis::choice(
    "key_type",
    &["int64", "int32", "composite", "string"],
    "composite keys have 12 bytes, strings 12 to 27",
);
pub(super) const JOIN_KIND: Axis =
    Axis::choice("join_kind", &["inner", "semi", "anti", "outer"], "outer is full outer");
const NULL_RATIO: Axis =
    Axis::real("null_ratio", (0.0, 1.0), "0", "the fraction of keys on each side that are NULL, and match nothing");
const HASH: Axis = Axis::choice("hash", &["crc", "murmur", "multiply"], "Impala's tables: the hash function");
const PROBING: Axis = Axis::choice("probing", &["quadratic", "linear"], "Impala's tables: the probe sequence");
const PREFETCH: Axis = Axis::choice("prefetch", &["on", "off"], "whether tables prefetch");
const THREADS: Axis = Axis::count("threads", (1, 256), "1", "threads probing one shared table").sizing();

pub(super) fn join_kind(case: &Case) -> JoinKind {
    case.pick(&JOIN_KIND, &[JoinKind::Inner, JoinKind::Semi, JoinKind::Anti, JoinKind::Outer])
}

fn config(case: &Case, context: &Context) -> Config {
    let mut config = pages::config(case.name(HUGE_PAGES.name) == "on", context);
    config.kind = join_kind(case);
    config.prefetch = case.name(PREFETCH.name) == "on";
    config.hash = case.pick(&HASH, &[HashFunction::Crc, HashFunction::Murmur, HashFunction::Multiply]);
    config.linear = case.name(PROBING.name) == "linear";
    config.max_load = case.real(LOAD_FACTOR.name);
    config.tag_bits = case.count(TAG_BITS.name) as u32;
    config.tag_source =
        case.pick(&TAG_SOURCE, &[TagSource::UnspentAndLow, TagSource::Unspent, TagSource::Top, TagSource::WideHash]);
    config
}

/// A permutation of the numbers of `bits` bits that looks random, so distinct ids give distinct keys.
pub(super) fn scramble(id: u64, salt: u64, bits: u32) -> u64 {
    (0..3).fold(id ^ salt, |value, _| {
        let value = value.wrapping_mul(0xd6e8_feb8_6659_fd93) & (u64::MAX >> (64 - bits));
        value ^ value >> (bits / 2)
    })
}

/// Patterns that need eight bytes.
const WIDE_PATTERNS: [&str; 4] = ["grid", "doubles", "timestamps", "partition"];

/// Distinct ids, which are below 2³², give distinct keys.
fn key_of(id: u64, pattern: &str, salt: u64, bits: u32) -> u64 {
    match pattern {
        "dense" => id,
        // A rotation is a stride of 512 for as long as that fits, and stays distinct after.
        "strided" => id << 9 | id >> (bits - 9),
        "pairs" => id * (1 << (bits / 2) | 1),
        "grid" => (id / 1000) << 32 | (id % 1000),
        "doubles" => (id as f64).to_bits(),
        // Whole seconds, in nanoseconds.
        "timestamps" => (1_700_000_000 + id) * 1_000_000_000,
        // What an exchange sends to one of 16 nodes: of each block of ids, the first whose hash starts with zeros.
        "partition" => (id << 6..).find(|key| key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60 == 0).unwrap_or_default(),
        _ => scramble(id, salt, bits),
    }
}

/// Each build row's id, shuffled. For many rows that is the slow part, so it is done once in a run.
fn shuffled_ids(case: &Case, context: &Context, seed: u64) -> Result<Vec<u32>> {
    let rows = case.count(BUILD_ROWS.name);
    let distinct = rows.div_ceil(case.count(DUPLICATES.name));
    let shuffle = || {
        let mut ids: Vec<u32> = (0..rows).map(|row| (row % distinct) as u32).collect();
        ids.shuffle(&mut rand_pcg::Pcg64Mcg::seed_from_u64(seed));
        ids
    };
    if rows <= ENOUGH_ITEMS {
        return Ok(shuffle());
    }
    let bytes =
        context.cached(&format!("ids-{rows}-{distinct}-{seed}"), || Ok(bytemuck::cast_slice(&shuffle()).to_vec()))?;
    Ok(bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect())
}

/// Build keys have the ids below `distinct`, in shuffled rows. Misses come from the ids above.
fn generate(case: &Case, config: &Config, probes: usize, ids: &[u32], rng: &mut impl Rng) -> Join {
    let rows = case.count(BUILD_ROWS.name);
    let null_ratio = case.real(NULL_RATIO.name);
    let hit_rate = case.real(HIT_RATE.name);
    let key_type = case.pick(&KEY_TYPE, &[KeyType::Bits64, KeyType::Bits32, KeyType::Composite, KeyType::String]);
    let distinct = rows.div_ceil(case.count(DUPLICATES.name)).max(1) as u64;
    let salt = rng.random();
    let pattern = case.name(KEY_PATTERN.name);
    let bits = if key_type == KeyType::Bits32 { 32 } else { 64 };
    let write_key = |id: u64, out: &mut Vec<u8>| {
        let word = key_of(id, pattern, salt, bits);
        out.extend(word.to_le_bytes());
        out.resize(if key_type == KeyType::String { 12 + word as usize % 16 } else { 12 }, (word % 251) as u8);
    };
    let shape = (key_type, null_ratio > 0.0);
    let build = Side::new(rows, shape, Some(case.count(ROW_WIDTH.name)), config, |row, out| {
        write_key(ids[row].into(), out);
        !rng.random_bool(null_ratio)
    });
    let zipf = Some(case.real(SKEW.name))
        .filter(|&skew| skew > 0.0)
        .map(|skew| rand_distr::Zipf::new(distinct as f64, skew).expect("the axes keep both positive"));
    let probes = Side::new(probes, shape, None, config, |_, out| {
        let id = match (rng.random_bool(hit_rate), zipf) {
            (true, Some(zipf)) => (rng.sample(zipf) as u64 - 1).min(distinct - 1),
            (true, None) => rng.random_range(0..distinct),
            (false, _) => rng.random_range(distinct..1 << 32),
        };
        write_key(id, out);
        !rng.random_bool(null_ratio)
    });
    Join::new(build, probes)
}

/// Times building, or else probing.
pub(crate) struct Synthetic<const BUILDS: bool>;

impl<const BUILDS: bool> Synthetic<BUILDS> {
    /// How many joins a case has, and the probes of each.
    fn shape(case: &Case) -> (usize, usize) {
        let rows = case.count(BUILD_ROWS.name);
        if BUILDS {
            (
                case.count(TOTAL_ROWS.name).div_ceil(rows.max(1)).min(4096),
                rows.min(ENOUGH_ITEMS).div_ceil(case.count(DUPLICATES.name)),
            )
        } else {
            (1, case.count(PROBES.name))
        }
    }
}

impl<const BUILDS: bool> Workload for Synthetic<BUILDS> {
    fn name(&self) -> &'static str {
        if BUILDS { "join-build" } else { "join-probe" }
    }

    fn item(&self) -> &'static str {
        if BUILDS { "build row" } else { "probe" }
    }

    fn axes(&self) -> Vec<Axis> {
        let shared = [
            BUILD_ROWS,
            HIT_RATE,
            TAG_BITS,
            TAG_SOURCE,
            LOAD_FACTOR,
            DUPLICATES,
            SKEW,
            KEY_PATTERN,
            KEY_TYPE,
            ROW_WIDTH,
            JOIN_KIND,
            NULL_RATIO,
            HASH,
            PROBING,
            PREFETCH,
            HUGE_PAGES,
        ];
        [&shared[..], if BUILDS { &[TOTAL_ROWS] } else { &[THREADS, PROBES] }].concat()
    }

    fn ignores(&self, variant: &str, axis: &str) -> bool {
        axis == TAG_BITS.name && !["tagged", "tagged-57", "staged"].contains(&variant)
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["build_rows = [\"32k\", \"500k\"]"]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Join)
    }

    fn metrics(&self) -> Vec<&str> {
        super::metrics::METRICS.into()
    }

    fn memory(&self, case: &Case, variants: usize) -> usize {
        let rows = case.count(BUILD_ROWS.name);
        let (joins, probes) = Self::shape(case);
        let text = if case.name(KEY_TYPE.name) == "string" { 56 } else { 0 };
        // A semi or anti join gives at most a row for each probe.
        let partners = if matches!(case.name(JOIN_KIND.name), "semi" | "anti") {
            0
        } else {
            case.count(DUPLICATES.name).min(rows)
        };
        let output = (probes as f64 * case.real(HIT_RATE.name)) as usize * partners + probes + rows;
        let inputs = joins * (rows * (case.count(ROW_WIDTH.name) + 12 + text) + probes * (130 + text) + output * 24);
        inputs + trial::table_memory(rows, case.real(LOAD_FACTOR.name)) * if BUILDS { 1 } else { variants }
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        if case.name(KEY_TYPE.name) == "string" && case.count(BUILD_ROWS.name) > 1 << 27 {
            return Trial::skip("string keys have 32-bit offsets, which allow 2^27 rows", visit);
        }
        if case.name(KEY_TYPE.name) == "int32" && WIDE_PATTERNS.contains(&case.name(KEY_PATTERN.name)) {
            return Trial::skip("this key_pattern needs keys of eight bytes", visit);
        }
        let config = config(case, context);
        let (joins, probes) = Self::shape(case);
        let mut rng = context.rng();
        let join = |_| Ok(generate(case, &config, probes, &shuffled_ids(case, context, rng.random())?, &mut rng));
        let joins = Joins {
            joins: (0..joins).map(join).collect::<Result<_>>()?,
            config,
            phase: if BUILDS { Phase::Build } else { Phase::Probe },
            threads: if BUILDS { 1 } else { case.count(THREADS.name) },
            fits_model: case.name(KEY_PATTERN.name) == "random"
                && case.name(KEY_TYPE.name) != "int32"
                && case.real(SKEW.name) == 0.0,
            context,
        };
        joins.visit(Vec::new(), visit);
        Ok(())
    }
}
