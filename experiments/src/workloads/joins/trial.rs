//! A join's check and its timed loops.

use super::metrics::{Counts, metrics};
use super::table::{Builder, Table};
use super::{PEERS, pages};
use crate::cores;
use crate::workloads::floor;
use crate::{Audit, Axis, Checked, Context, Refusal, Role, Runner, Trial, Turn, Variant};
use lanebench_kernels::join::{self, Config, JoinKind, Match};
use lanebench_oracle::joins::{Rows, Side, compare_matches, naive_join};
use std::ops::Range;

use std::cell::OnceCell;
use std::hint::black_box;

pub(super) const HIT_RATE: Axis =
    Axis::real("hit_rate", (0.0, 1.0), "0.5", "the fraction of probes that find their key");
pub(super) const HUGE_PAGES: Axis =
    Axis::choice("huge_pages", &["on", "off"], "ask for huge pages for rows and tables of 2 MiB or more");
pub(super) const ROW_WIDTH: Axis =
    Axis::count("row_width", (8, 1024), "16", "bytes per build row, or more if its fields need them");

/// Tables up to this many rows are built anew each round, because where their few pages fall in the
/// caches changes their speed. Larger ones average that out.
const REPLACED_ROWS: usize = 1 << 20;

/// The probes of a run come in this many calls, starting with another each time.
const CALLS: usize = 8;

pub(super) fn variants() -> Vec<Variant> {
    let peers = PEERS.iter().map(|&(name, summary, build)| Variant::portable(name, Role::Peer, summary, build));
    let floor = floor::variant("only loads the rows, and for each match loads a payload by its hash and stores it");
    Variant::from_registry(join::VARIANTS).into_iter().chain(peers).chain([floor]).collect()
}

/// An upper bound on one variant's table and on what building it takes.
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
    calls: usize,
    expected: OnceCell<Vec<Match>>,
}

impl Join {
    pub(super) fn new(build: Side, probes: Side) -> Self {
        Self { expected: OnceCell::new(), build, probes, calls: CALLS }
    }

    /// For a join that is set against an engine's, which cannot keep its table from one call to the next.
    pub(super) fn in_one_call(self) -> Self {
        Self { calls: 1, ..self }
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

impl Joins<'_> {
    pub(super) fn visit(&self, notes: Vec<String>, visit: &mut dyn FnMut(Trial<'_>)) {
        let open = |variant: &Variant| self.open(variant);
        let consult_oracle = &|| self.joins.iter().for_each(|join| _ = self.expected(join));
        visit(Trial { notes, consult_oracle, is_threaded: self.threads > 1, ..Trial::new(self.items(), &open) });
    }

    fn items(&self) -> usize {
        self.joins
            .iter()
            .map(|join| if self.phase == Phase::Build { join.build.rows() } else { join.probes.rows() })
            .sum()
    }

    /// Each thread takes its share of the probes, on a core of its own. Returns the rows if `keep`.
    fn probe<'a>(&self, table: &mut Table<'a>, probes: Rows<'a>, keep: bool) -> Checked<Vec<Match>> {
        let sink = |rows: &mut Vec<Match>, batch: &[Match]| {
            if keep { rows.extend_from_slice(batch) } else { _ = black_box(batch) }
        };
        if self.threads == 1 {
            let mut rows = Vec::new();
            return table.join(probes, &mut |batch| sink(&mut rows, batch)).map(|()| rows);
        }
        let table = &*table;
        let threads = self.threads;
        let share = |thread: usize| {
            cores::confine(&self.context.cores[thread..=thread]);
            let part = probes.count() * thread / threads..probes.count() * (thread + 1) / threads;
            let mut rows = Vec::new();
            table.join_shared(probes.part(part.clone()), &mut |batch| sink(&mut rows, batch))?;
            rows.iter_mut().for_each(|row| row.probe += part.start as u32);
            Ok(rows)
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|thread| scope.spawn(move || share(thread))).collect();
            // A new thread starts on this one's core, and needs a turn there to move to its own.
            std::thread::yield_now();
            let first = share(0);
            cores::confine(&self.context.cores);
            others
                .into_iter()
                .map(|other| other.join().expect("probing does not panic"))
                .chain([first])
                .collect::<Checked<Vec<_>>>()
                .map(|rows| rows.concat())
        })
    }

    fn expected<'j>(&self, join: &'j Join) -> &'j [Match] {
        join.expected.get_or_init(|| naive_join(&join.build, &join.probes, &self.config))
    }

    /// Compares the rows of one call, whose table had `salt` in every payload.
    fn compare(&self, join: &Join, probes: Range<usize>, salt: u32, mut actual: Vec<Match>) -> Checked<()> {
        for row in &mut actual {
            row.probe = row.probe.saturating_add(probes.start as u32);
            row.payload ^= if row.payload == Match::NONE { 0 } else { salt };
        }
        let expected = self.expected(join);
        let place = |probe: usize| expected.partition_point(|row| (row.probe as usize) < probe);
        let end = if probes.end == join.probes.rows() { expected.len() } else { place(probes.end) };
        compare_matches(&expected[place(probes.start)..end], actual)
    }

    /// An outer join ends each call with its unmatched rows, and threads start anew for each, so they get one.
    fn calls(&self, join: &Join) -> Vec<Range<usize>> {
        let rows = join.probes.rows();
        let calls = if self.threads > 1 || self.config.kind == JoinKind::Outer { 1 } else { join.calls };
        let len = rows.div_ceil(calls).next_multiple_of(1024);
        (0..rows.max(1)).step_by(len.max(1)).map(|start| start..rows.min(start + len)).collect()
    }

    fn run_probes<'a>(&self, turn: &mut Turn<'_>, join: &'a Join, table: &mut Table<'a>, salt: u32) -> Checked<()> {
        let calls = self.calls(join);
        let audited = turn.audited(calls.len());
        for call in (0..calls.len()).map(|step| (turn.number + step) % calls.len()).collect::<Vec<_>>() {
            let rows = self.probe(table, join.probes.view().part(calls[call].clone()), audited.contains(&call))?;
            if audited.contains(&call) {
                turn.verify(|| self.compare(join, calls[call].clone(), salt, rows))?;
            }
        }
        Ok(())
    }

    /// Builds the first join's table, and counts it.
    fn count(&self, builder: Builder) -> Checked<crate::Metrics> {
        let join = &self.joins[0];
        let huge_before = pages::huge_bytes();
        let table = builder.build(join.build.view(), &self.config)?;
        let huge_bytes = huge_before.zip(pages::huge_bytes()).map(|(before, after)| after.saturating_sub(before));
        let census = table.census(join.probes.view());
        let counts =
            |bytes| Counts { build_rows: join.build.rows(), probes: join.probes.rows(), bytes, huge_bytes, census };
        Ok(table.bytes().map(counts).map(|counts| metrics(counts, &self.config, self.fits_model)).unwrap_or_default())
    }

    /// Times a build, and in its phase the probes. Beside a loaded kernel the rows get other payloads each time, so
    /// that a table from an earlier run is of no use.
    fn run_build(&self, turn: &mut Turn<'_>, builder: Builder, salted: &mut Option<Vec<Side>>) -> Checked<()> {
        let salt = if salted.is_some() { turn.number as u32 % (1 << 30) } else { 0 };
        turn.untimed(|| {
            salted.iter_mut().flatten().zip(&self.joins).for_each(|(copy, join)| copy.copy_salted(&join.build, salt));
        });
        let audited = turn.audited(self.joins.len());
        for (index, join) in self.joins.iter().enumerate() {
            let rows = salted.as_ref().map_or(&join.build, |copies| &copies[index]);
            let mut table = black_box(builder.build(rows.view(), &self.config)?);
            if self.phase == Phase::Both {
                self.run_probes(turn, join, &mut table, salt)?;
            } else if audited.contains(&index) {
                let number = turn.number;
                let audit = turn.audit;
                turn.verify(|| self.run_probes(&mut Turn::new(0, number, audit, &mut ()), join, &mut table, salt))?;
            }
        }
        Ok(())
    }

    fn open_floor(&self) -> Checked<Runner<'_>> {
        // The oracle would take far longer to count the matches than all the timing does.
        let count = |join: &Join| {
            let mut table = Builder::BuiltIn(join::VARIANTS[0].kernel().expect("it is scalar"))
                .build(join.build.view(), &self.config)?;
            let mut matches = 0;
            table.join(join.probes.view(), &mut |batch| matches += batch.len()).map(|()| matches)
        };
        let matches: Vec<usize> = self.joins.iter().map(count).collect::<Checked<_>>()?;
        let payloads = vec![1_u32; self.joins.iter().map(|join| join.build.rows()).max().unwrap_or(0).max(1)];
        let mut batch = vec![Match { probe: 0, payload: 0 }; 1024];
        Ok(Box::new(move |_| {
            for (join, matches) in self.joins.iter().zip(&matches) {
                if self.phase != Phase::Probe {
                    floor::load(join.build.view().bytes);
                }
                if self.phase != Phase::Build {
                    floor::load(join.probes.view().bytes);
                    for first in (0..*matches).step_by(batch.len()) {
                        for (out, probe) in batch.iter_mut().zip(first as u32..*matches as u32) {
                            let place = (u64::from(probe.wrapping_mul(0x9e37_79b9)) * join.build.rows() as u64) >> 32;
                            *out = Match { probe, payload: payloads[place as usize] };
                        }
                        black_box(&mut batch);
                    }
                }
            }
            Ok(())
        }))
    }

    fn open(&self, variant: &Variant) -> Checked<Runner<'_>> {
        if variant.is_floor {
            return self.open_floor();
        }
        if self.threads > 1 && self.config.kind == JoinKind::Outer {
            return Err(Refusal::Skipped("an outer join writes flags, so threads cannot share its table".into()));
        }
        if self.threads > self.context.cores.len().max(1) {
            return Err(Refusal::Skipped(format!("{} threads need as many cores", self.threads)));
        }
        let builder = Builder::of(variant);
        // It would give way to `compact`, whose time has its own row.
        if variant.name == "direct" && !builder.build(self.joins[0].build.view(), &self.config)?.is_direct() {
            return Err(Refusal::Skipped("the keys are not integers that fit an array of 1 GiB".into()));
        }
        let mut kept: Option<(Table<'_>, usize)> = None;
        let copies = || self.joins.iter().map(|join| join.build.copy(&self.config)).collect();
        let mut salted = (self.context.has_loaded && self.phase != Phase::Probe).then(copies);
        Ok(Box::new(move |turn| {
            if turn.audit == Audit::Whole {
                turn.metrics = self.count(builder)?;
            }
            if self.phase != Phase::Probe {
                return self.run_build(turn, builder, &mut salted);
            }
            let join = &self.joins[0];
            kept.take_if(|(_, placed)| *placed != turn.placement && join.build.rows() <= REPLACED_ROWS);
            let (table, _) = match &mut kept {
                Some(kept) => kept,
                None => kept.insert((builder.build(join.build.view(), &self.config)?, turn.placement)),
            };
            self.run_probes(turn, join, table, 0)
        }))
    }
}
