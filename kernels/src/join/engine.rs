//! What all tables share: evaluating keys, NULLs, and the join kinds. A table only finds keys.
//!
//! Public so that outside peers do the same work through the same code. It is not a stable API.

pub use super::output::{Chains, Output};
pub use super::relation::Key;
pub use super::row::{BuildRows, Row};
pub use crate::memory::prefetch;

use super::{Census, Config, JoinError, JoinKind, JoinTable, KeyType, Match, Relation};

/// Keys per batch: Impala's prefetch group.
pub const BATCH: usize = 1024;

/// Up to [`BATCH`] keys that are not NULL, with room for a table's passes over them.
#[repr(C, align(64))]
pub struct Batch<K> {
    /// Working memory for the table.
    pub hashes: [u64; BATCH],
    /// Working memory for the table.
    pub candidates: [(u32, u32); BATCH],
    /// The first [`Self::len`] are the keys.
    pub keys: [K; BATCH],
    /// Each key's row number.
    pub numbers: [u32; BATCH],
    /// How many keys.
    pub len: usize,
}

impl<'a, K: Key<'a>> Batch<K> {
    /// Fills [`Self::hashes`] with the 64-bit hash that all but Impala's tables use.
    #[inline(always)]
    pub fn hash(&mut self, config: &Config) -> &[u64] {
        let mask = config.hash_mask;
        for (out, &key) in self.hashes.iter_mut().zip(&self.keys[..self.len]) {
            *out = crate::hash::multiply(key) & mask;
        }
        &self.hashes[..self.len]
    }

    #[inline(always)]
    fn evaluate(&mut self, relation: &Relation<'a>, bytes: &[u8], first: u32) {
        if relation.nullable {
            let mut len = 0;
            for (row, number) in bytes.chunks_exact(relation.width).zip(first..) {
                (self.keys[len % BATCH], self.numbers[len % BATCH]) = (K::read(row, relation.text), number);
                len += usize::from(!relation.is_null(row));
            }
            self.len = len;
            return;
        }
        self.len = bytes.len() / relation.width;
        let mut read = |width| {
            self.keys
                .iter_mut()
                .zip(bytes.chunks_exact(width))
                .for_each(|(key, row)| *key = K::read(row, relation.text))
        };
        // A constant width lets a bare column of keys be copied by vectors.
        if relation.width == K::SIZE {
            read(K::SIZE)
        } else {
            read(relation.width)
        }
        self.numbers.iter_mut().enumerate().for_each(|(index, number)| *number = first + index as u32);
    }
}

/// Calls `visit` with each batch of the relation and the bytes of its rows.
#[inline(always)]
fn for_batches<'a, K: Key<'a>>(relation: &Relation<'a>, mut visit: impl FnMut(&mut Batch<K>, &[u8], u32)) {
    let mut batch = Batch { hashes: [0; _], candidates: [(0, 0); _], keys: [K::default(); _], numbers: [0; _], len: 0 };
    for (index, bytes) in relation.bytes.chunks(relation.width.saturating_mul(BATCH)).enumerate() {
        let first = (index * BATCH) as u32;
        batch.evaluate(relation, bytes, first);
        visit(&mut batch, bytes, first);
    }
}

impl<'a, K: Key<'a>> BuildRows<'a, K> {
    /// Calls `visit` with the keys that are not NULL, in row order.
    #[inline(always)]
    pub fn for_batches(&self, mut visit: impl FnMut(&mut Batch<K>)) {
        for_batches(
            &self.relation,
            #[inline(always)]
            |batch, _, _| visit(batch),
        );
    }
}

/// A table design, for any type of key.
pub trait Design: 'static {
    /// The table for keys of type `K`.
    type Table<'a, K: Key<'a>>: Table<'a, K>;
}

/// A table over the build rows whose keys are not NULL.
pub trait Table<'a, K: Key<'a>>: Sync + 'a {
    /// Whether it implements [`Self::probe_and_flag`] and [`Self::for_unmatched`].
    const HAS_FLAGS: bool = false;

    /// Builds it.
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self;

    /// Emits the matches of each key.
    fn probe(&self, batch: &mut Batch<K>, out: &mut Output<'_>);

    /// Bytes allocated.
    fn bytes(&self) -> usize;

    /// [`Self::probe`], setting the matched flags.
    fn probe_and_flag(&mut self, batch: &mut Batch<K>, out: &mut Output<'_>) {
        self.probe(batch, out);
    }

    /// Visits the rows whose flag is clear.
    fn for_unmatched(&self, _visit: &mut dyn FnMut(Row<'a, K>)) {}

    /// A census with no probe counted yet, if the table keeps one.
    fn census(&self) -> Option<Census> {
        None
    }

    /// Adds the work of probing `batch`.
    fn count(&self, _batch: &mut Batch<K>, _census: &mut Census) {}
}

/// A [`Build`](super::Build) for the design.
pub fn build<'a, D: Design>(relation: Relation<'a>, config: &Config) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError> {
    fn keyed<'a, D: Design, K: Key<'a>>(
        relation: Relation<'a>,
        config: &Config,
    ) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError> {
        let rows = BuildRows::<K>::new(relation)?;
        let keeps_nulls = relation.nullable && (config.nulls_equal || config.kind == JoinKind::Outer);
        let is_null =
            |&number: &u32| relation.is_null(&relation.bytes[number as usize * relation.width..][..relation.width]);
        let null_rows = if keeps_nulls { (0..rows.count() as u32).filter(is_null).collect() } else { Vec::new() };
        let needs_flags = config.kind == JoinKind::Outer && !D::Table::<'a, K>::HAS_FLAGS;
        let matched = vec![false; if needs_flags { rows.count() } else { 0 }];
        let side = BuildSide { rows, null_rows, config: *config };
        Ok(Box::new(Join { table: D::Table::<'a, K>::build(rows, config), side, matched, nulls_matched: false }))
    }
    if !(0.05..=1.0).contains(&config.max_load) {
        return Err(JoinError::BadConfig);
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

type Probe<'p, K> = &'p mut dyn FnMut(&mut Batch<K>, &mut Output<'_>);

impl<'a, K: Key<'a>> BuildSide<'a, K> {
    /// Returns whether a NULL probe matched the NULL build rows.
    fn run(
        &self,
        probes: Relation<'a>,
        matched: &mut [bool],
        sink: &mut dyn FnMut(&[Match]),
        probe: Probe<'_, K>,
    ) -> Result<bool, JoinError> {
        if probes.key_type != self.rows.relation.key_type {
            return Err(JoinError::KeyMismatch);
        }
        probes.check_strings()?;
        let kind = self.config.kind;
        let (first_only, wants_misses) =
            (matches!(kind, JoinKind::Semi | JoinKind::Anti), matches!(kind, JoinKind::Anti | JoinKind::Outer));
        let null_partners = if self.config.nulls_equal { &self.null_rows[..] } else { &[] };
        let null_partners = &null_partners[..if first_only { null_partners.len().min(1) } else { null_partners.len() }];
        let (mut buffer, mut nulls_matched) = ([Match::default(); BATCH], false);
        let (mut numbers, mut seen) = ([0; BATCH], [false; BATCH]);
        for_batches(&probes, |batch: &mut Batch<K>, bytes, first| {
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
                    matches.iter_mut().for_each(|found| found.probe += first);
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
    fn join(&mut self, probes: Relation<'a>, sink: &mut dyn FnMut(&[Match])) -> Result<(), JoinError> {
        if self.side.config.kind != JoinKind::Outer {
            return self.join_shared(probes, sink);
        }
        self.nulls_matched |=
            self.side.run(probes, &mut self.matched, sink, &mut |batch, out| self.table.probe_and_flag(batch, out))?;
        let (rows, mut buffer) = (self.side.rows, [Match::default(); BATCH]);
        let mut out = Output {
            buffer: &mut buffer,
            len: 0,
            drain: &mut |matches| sink(matches),
            first_only: false,
            matched: &mut [],
        };
        let mut emit = |row: Row<'a, K>| out.push(Match::NONE as usize, row.payload());
        if !self.nulls_matched {
            self.side.null_rows.iter().for_each(|&number| emit(rows.row(number)));
        }
        self.table.for_unmatched(&mut emit);
        for ((&matched, bytes), number) in
            self.matched.iter().zip(rows.relation.bytes.chunks_exact(rows.relation.width)).zip(0..)
        {
            if !matched && !rows.relation.is_null(bytes) {
                emit(rows.row(number));
            }
        }
        out.flush();
        Ok(())
    }

    fn join_shared(&self, probes: Relation<'a>, sink: &mut dyn FnMut(&[Match])) -> Result<(), JoinError> {
        if self.side.config.kind == JoinKind::Outer {
            return Err(JoinError::BadConfig);
        }
        self.side.run(probes, &mut [], sink, &mut |batch, out| self.table.probe(batch, out)).map(drop)
    }

    fn bytes(&self) -> usize {
        self.table.bytes() + self.matched.len() + size_of_val(&self.side.null_rows[..])
    }

    fn census(&self, probes: Relation<'a>) -> Option<Census> {
        let mut census = self.table.census()?;
        self.side.run(probes, &mut [], &mut |_| {}, &mut |batch, _| self.table.count(batch, &mut census)).ok()?;
        Some(census)
    }
}
