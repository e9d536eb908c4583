//! A join's check, its counted figures, and its timed loops.

use super::{PEERS, Side, model, naive_join, pages};
use crate::workload::{Entry, kernel_named};
use crate::{Axis, Contestant, Context, Entrant, Metrics, Refusal};
use lanebench_kernels::join::{self, Config, JoinError, JoinKind, JoinTable, Match};
use std::hint::black_box;

pub(super) const HIT_RATE: Axis =
    Axis::real("hit_rate", (0.0, 1.0), "0.5", "the fraction of probes that find their key");
pub(super) const HUGE_PAGES: Axis =
    Axis::choice("huge_pages", &["on", "off"], "ask for huge pages for rows and tables of 2 MiB or more");
pub(super) const ROW_WIDTH: Axis =
    Axis::count("row_width", (8, 1024), "16", "bytes per build row, or more if its fields need them");

pub(super) const METRICS: &[&str] = &[
    "bytes_per_row",
    "bytes_per_bucket",
    "table_bytes",
    "huge_page_share",
    "kept_bits",
    "load",
    "buckets_per_probe",
    "false_matches_per_probe",
    "predicted_false_matches",
    "false_over_predicted",
    "false_match_share",
];

/// A ratio to the model is given only where chance alone moves it by about 5%.
const ENOUGH_FALSE_MATCHES: f64 = 400.0;

/// Tables up to this many rows are built anew each round, because where their few pages fall in the
/// caches changes their speed. Larger ones average that out.
const REPLACED_ROWS: usize = 1 << 20;

pub(super) fn entrants() -> Vec<Entrant> {
    Entrant::from_registry(join::VARIANTS).into_iter().chain(PEERS.iter().map(|(entrant, _)| entrant.clone())).collect()
}

/// An upper bound on one contestant's table and on what building it takes.
pub(super) fn table_memory(rows: usize, max_load: f64) -> usize {
    (rows as f64 * (24.0 / max_load).max(40.0)) as usize + 16 * rows + (1 << 20)
}

/// What is timed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Build,
    Probe,
    Both,
}

pub(super) struct Join {
    build: Side,
    probes: Side,
    expected: Vec<Match>,
}

impl Join {
    pub(super) fn new(build: Side, probes: Side, config: &Config) -> Self {
        Self { expected: naive_join(&build, &probes, config), build, probes }
    }
}

pub(super) struct Joins<'c> {
    /// One, except that small builds are many, so that no input repeats.
    pub(super) joins: Vec<Join>,
    pub(super) config: Config,
    pub(super) phase: Phase,
    pub(super) threads: usize,
    /// Whether the keys are such as the model assumes.
    pub(super) fits_model: bool,
    pub(super) context: &'c Context,
}

type Built<'a> = Box<dyn JoinTable<'a> + 'a>;

impl Joins<'_> {
    pub(super) fn items(&self) -> usize {
        self.joins
            .iter()
            .map(|join| if self.phase == Phase::Build { join.build.rows() } else { join.probes.rows() })
            .sum()
    }

    /// Each thread takes its share of the probes, on a core of its own. Returns the rows if `keep`.
    fn probe<'a>(&self, table: &mut Built<'a>, probes: &'a Side, keep: bool) -> Result<Vec<Match>, JoinError> {
        let sink = |rows: &mut Vec<Match>, batch: &[Match]| {
            if keep { rows.extend_from_slice(batch) } else { _ = black_box(batch) }
        };
        if self.threads == 1 {
            let mut rows = Vec::new();
            return table.join(probes.relation(), &mut |batch| sink(&mut rows, batch)).map(|()| rows);
        }
        let (table, threads, cores) = (&**table, self.threads, &self.context.cores);
        let share = |thread: usize| {
            core_affinity::set_for_current(core_affinity::CoreId { id: cores[cores.len() - 1 - thread] });
            let (part, mut rows) =
                (probes.rows() * thread / threads..probes.rows() * (thread + 1) / threads, Vec::new());
            table.join_shared(probes.part(part.clone()), &mut |batch| sink(&mut rows, batch))?;
            rows.iter_mut().for_each(|row| row.probe += part.start as u32);
            Ok(rows)
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|thread| scope.spawn(move || share(thread))).collect();
            // A new thread starts on this one's core, and needs a turn there to move to its own.
            std::thread::yield_now();
            let first = share(0);
            others
                .into_iter()
                .map(|other| other.join().expect("probing does not panic"))
                .chain([first])
                .collect::<Result<Vec<_>, _>>()
                .map(|rows| rows.concat())
        })
    }

    fn metrics<'a>(&self, table: &Built<'a>, join: &'a Join, huge_bytes: Option<usize>) -> Metrics {
        let (bytes, probes) = (table.bytes() as f64, join.probes.rows().max(1) as f64);
        let mut figures = vec![
            ("bytes_per_row", Some(bytes / join.build.rows().max(1) as f64)),
            ("table_bytes", Some(bytes)),
            ("huge_page_share", huge_bytes.map(|huge| (huge as f64 / bytes.max(1.0)).min(1.0))),
        ];
        if let Some(census) = table.census(join.probes.relation()) {
            let (buckets, keys) = census
                .partitions
                .iter()
                .fold((0.0, 0.0), |sums, &(buckets, filled)| (sums.0 + buckets as f64, sums.1 + filled as f64));
            let (predicted, counted) = (model::predict(&census, &self.config), census.false_matches as f64);
            // Hits repeat the same few collisions of a small table, so they count once per key.
            let independent = predicted * (census.misses as f64 + keys.min(census.hits as f64)) / probes;
            let is_judged = self.fits_model && independent >= ENOUGH_FALSE_MATCHES;
            let others = census.buckets_visited.saturating_sub(census.hits + census.misses) as f64;
            figures.extend([
                ("bytes_per_bucket", Some(census.bucket_bytes as f64 / buckets)),
                ("kept_bits", Some(census.tag_bits.into())),
                ("load", Some(keys / buckets)),
                ("buckets_per_probe", Some(census.buckets_visited as f64 / probes)),
                ("false_matches_per_probe", Some(counted / probes)),
                ("predicted_false_matches", Some(predicted / probes)),
                ("false_over_predicted", is_judged.then(|| counted / predicted)),
                ("false_match_share", (others > 0.0).then(|| counted / others)),
            ]);
        }
        figures.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }

    pub(super) fn enter(&self, variant: &str) -> Entry<'_> {
        if self.threads > 1 && self.config.kind == JoinKind::Outer {
            return Err(Refusal::Skipped("an outer join writes flags, so threads cannot share its table".into()));
        }
        if self.threads > self.context.cores.len().max(1) {
            return Err(Refusal::Skipped(format!("{} threads need as many cores", self.threads)));
        }
        let build = PEERS
            .iter()
            .find(|(peer, _)| peer.name == variant)
            .map_or_else(|| kernel_named(join::VARIANTS, variant), |(_, build)| Ok(*build))?;
        let (mut metrics, mut kept) = (Metrics::new(), None);
        for (index, join) in self.joins.iter().enumerate() {
            let huge_before = if index == 0 { pages::huge_bytes() } else { None };
            let mut table = build(join.build.relation(), &self.config).map_err(Refusal::wrong)?;
            if index == 0 {
                metrics = self.metrics(
                    &table,
                    join,
                    huge_before.zip(pages::huge_bytes()).map(|(before, after)| after.saturating_sub(before)),
                );
            }
            let mut actual = self.probe(&mut table, &join.probes, true).map_err(Refusal::wrong)?;
            actual.sort_unstable();
            Refusal::unless(actual == join.expected, "the joined rows")?;
            kept = (self.phase == Phase::Probe).then_some((table, 0));
        }
        let run = move |placement| {
            for join in &self.joins {
                let fresh = || build(join.build.relation(), &self.config).expect("verified");
                match &mut kept {
                    Some((table, placed)) => {
                        if std::mem::replace(placed, placement) != placement && join.build.rows() <= REPLACED_ROWS {
                            *table = fresh();
                        }
                        self.probe(table, &join.probes, false).expect("verified");
                    }
                    None if self.phase == Phase::Both => {
                        _ = self.probe(&mut fresh(), &join.probes, false).expect("verified")
                    }
                    None => _ = black_box(fresh()),
                }
            }
        };
        Ok(Contestant { metrics, run: Box::new(run) })
    }
}
