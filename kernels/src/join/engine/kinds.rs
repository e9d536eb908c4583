//! Makes a whole join of a table: inner, semi, anti or outer, with the NULL keys kept beside it.

use super::batch::{Batch, for_batches};
use super::design::{Design, Table};
use super::found::BATCH;
use super::output::Output;
use super::row::{BuildRows, Row};
use crate::join::{Census, Config, JoinError, JoinKind, JoinTable, KeyType, Match, Relation};
use crate::key::Key;

/// Whether the design's table can hold addresses up to this one.
pub(crate) fn has_room<D: Design>(address: usize) -> bool {
    address.unbounded_shr(D::ADDRESS_BITS) == 0
}

/// A [`Build`](crate::join::Build) for the design.
pub fn build<'a, D: Design>(relation: Relation<'a>, config: &Config) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError> {
    fn keyed<'a, D: Design, K: Key<'a>>(
        relation: Relation<'a>,
        config: &Config,
    ) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError> {
        let side = BuildSide::<K>::new(relation, config)?;
        let rows = side.rows;
        let needs_flags = config.kind == JoinKind::Outer && !D::Table::<'a, K>::HAS_FLAGS;
        let matched = vec![false; if needs_flags { rows.count() } else { 0 }];
        Ok(Box::new(Join { table: D::Table::<'a, K>::build(rows, config), side, matched, nulls_matched: false }))
    }
    if !(0.05..=1.0).contains(&config.max_load) {
        return Err(JoinError::BadConfig);
    }
    if !has_room::<D>(relation.bytes.as_ptr_range().end.addr()) {
        return Err(JoinError::BadRows);
    }
    relation.check_strings()?;
    match relation.key_type {
        KeyType::Bits32 => keyed::<D, u32>(relation, config),
        KeyType::Bits64 => keyed::<D, u64>(relation, config),
        KeyType::Composite => keyed::<D, (u64, u32)>(relation, config),
        KeyType::String => keyed::<D, &[u8]>(relation, config),
    }
}

struct BuildSide<'a, K> {
    rows: BuildRows<'a, K>,
    /// All NULL keys are equal or none is, so a list serves them better than a table.
    null_rows: Vec<u32>,
    config: Config,
}

type Visit<'v, 'a, K> = &'v mut dyn FnMut(Row<'a, K>);
type Probe<'p, K> = &'p mut dyn FnMut(&mut Batch<K>, &mut Output<'_>);

impl<'a, K: Key<'a>> BuildSide<'a, K> {
    #[inline(never)]
    fn new(relation: Relation<'a>, config: &Config) -> Result<Self, JoinError> {
        let rows = BuildRows::<K>::new(relation)?;
        let keeps_nulls = relation.nullable && (config.nulls_equal || config.kind == JoinKind::Outer);
        let is_null = |&number: &u32| rows.key_at(number).is_none();
        let null_rows = if keeps_nulls { (0..rows.count() as u32).filter(is_null).collect() } else { Vec::new() };
        Ok(Self { rows, null_rows, config: *config })
    }

    /// Ends an outer join with the rows that no probe matched: by the table's own flags, or else by `matched`.
    #[inline(never)]
    fn emit_unmatched(
        &self,
        for_unflagged: &dyn Fn(Visit<'_, 'a, K>),
        matched: &[bool],
        nulls_matched: bool,
        sink: &mut dyn FnMut(&[Match]),
    ) {
        let rows = self.rows;
        let mut buffer = [Match::default(); BATCH];
        let mut out = Output {
            buffer: &mut buffer,
            len: 0,
            drain: &mut |matches| sink(matches),
            first_only: false,
            matched: &mut [],
        };
        let mut emit = |row: Row<'a, K>| out.push(Match::NONE as usize, row.payload());
        if !nulls_matched {
            self.null_rows.iter().for_each(|&number| emit(rows.row(number)));
        }
        for_unflagged(&mut emit);
        for ((&matched, bytes), number) in
            matched.iter().zip(rows.relation.bytes.chunks_exact(rows.relation.width)).zip(0..)
        {
            if !matched && !rows.relation.is_null(bytes) {
                emit(rows.row(number));
            }
        }
        out.flush();
    }

    /// Returns whether a NULL probe matched the NULL build rows.
    fn run<'p>(
        &self,
        probes: Relation<'p>,
        matched: &mut [bool],
        sink: &mut dyn FnMut(&[Match]),
        probe: Probe<'_, K::Probe<'p>>,
    ) -> Result<bool, JoinError>
    where
        'a: 'p,
    {
        if probes.key_type != self.rows.relation.key_type {
            return Err(JoinError::KeyMismatch);
        }
        probes.check_strings()?;

        let kind = self.config.kind;
        let first_only = kind.needs_one_match();
        let wants_misses = matches!(kind, JoinKind::Anti | JoinKind::Outer);
        let null_partners = if self.config.nulls_equal { &self.null_rows[..] } else { &[] };
        let null_partners = &null_partners[..if first_only { null_partners.len().min(1) } else { null_partners.len() }];
        let mut buffer = [Match::default(); BATCH];
        let mut nulls_matched = false;
        let mut numbers = [0; BATCH];
        let mut seen = [false; BATCH];
        for_batches(&probes, |batch: &mut Batch<K::Probe<'p>>, bytes, first| {
            let mut deliver = |matches: &mut [Match]| {
                if wants_misses {
                    matches.iter().for_each(|found| seen[found.probe as usize % BATCH] = true);
                }
                if first_only {
                    matches.iter_mut().for_each(|found| found.payload = Match::NONE);
                }
                if kind != JoinKind::Anti {
                    sink(matches);
                }
            };
            if probes.nullable {
                numbers = batch.numbers;
            }
            let mut renumber = |matches: &mut [Match]| {
                if probes.nullable {
                    matches.iter_mut().for_each(|found| found.probe = numbers[found.probe as usize % BATCH]);
                } else {
                    // A sum for both fields makes this one for whole vectors.
                    let (probe, payload) = std::hint::black_box((first, 0));
                    matches.iter_mut().for_each(|found| {
                        *found = Match { probe: found.probe + probe, payload: found.payload + payload }
                    });
                }
                deliver(matches);
            };
            let mut out = Output { buffer: &mut buffer, len: 0, drain: &mut renumber, first_only, matched };
            probe(batch, &mut out);
            out.flush();

            let rows = || bytes.chunks_exact(probes.width).zip(first..);
            if !null_partners.is_empty() {
                let mut out = Output { buffer: &mut buffer, len: 0, drain: &mut deliver, first_only, matched };
                for (_, number) in rows().filter(|(row, _)| probes.is_null(row)) {
                    null_partners
                        .iter()
                        .for_each(|&partner| out.push(number as usize, self.rows.row(partner).payload()));
                    nulls_matched = true;
                }
                out.flush();
            }
            if wants_misses {
                let mut len = 0;
                for ((_, probe), seen) in rows().zip(&mut seen) {
                    buffer[len % BATCH] = Match { probe, payload: Match::NONE };
                    len += usize::from(!std::mem::take(seen));
                }
                sink(&buffer[..len]);
            }
        });
        Ok(nulls_matched)
    }
}

struct Join<'a, K, T> {
    table: T,
    side: BuildSide<'a, K>,
    matched: Vec<bool>,
    nulls_matched: bool,
}

impl<'a, K: Key<'a>, T: Table<'a, K>> JoinTable<'a> for Join<'a, K, T> {
    fn join(&mut self, probes: Relation<'_>, sink: &mut dyn FnMut(&[Match])) -> Result<(), JoinError> {
        if self.side.config.kind != JoinKind::Outer {
            return self.join_shared(probes, sink);
        }
        self.nulls_matched |=
            self.side.run(probes, &mut self.matched, sink, &mut |batch, out| self.table.probe_and_flag(batch, out))?;
        self.side.emit_unmatched(&|emit| self.table.for_unmatched(emit), &self.matched, self.nulls_matched, sink);
        Ok(())
    }

    fn join_shared(&self, probes: Relation<'_>, sink: &mut dyn FnMut(&[Match])) -> Result<(), JoinError> {
        if self.side.config.kind == JoinKind::Outer {
            return Err(JoinError::BadConfig);
        }
        self.side.run(probes, &mut [], sink, &mut |batch, out| self.table.probe(batch, out)).map(drop)
    }

    fn bytes(&self) -> usize {
        self.table.bytes() + self.matched.len() + size_of_val(&self.side.null_rows[..])
    }

    fn is_direct(&self) -> bool {
        self.table.is_direct()
    }

    fn census(&self, probes: Relation<'_>) -> Option<Census> {
        let mut census = self.table.census()?;
        self.side.run(probes, &mut [], &mut |_| {}, &mut |batch, _| self.table.count(batch, &mut census)).ok()?;
        Some(census)
    }
}
