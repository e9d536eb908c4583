//! Tables that choose as they build: the CPU's best tier, and between `direct` and `compact`.

use super::compact::{CompactTable, Scheme};
use super::direct::{DirectTable, Span};
use super::engine::{Batch, BuildRows, Design, Key, Output, Table, build};
use super::steps::Steps;
use super::{Config, JoinError, JoinTable, Relation};
use crate::isa;
use std::marker::PhantomData;

/// 1 GiB of slots.
const MOST_PLACES: usize = 1 << 28;

pub(super) trait Policy: Sync + 'static {
    /// For `compact`.
    const SCHEME: Scheme = Scheme::Own;

    /// The largest array that it takes for this many rows.
    fn most_places(_rows: usize) -> usize {
        0
    }
}

pub(super) struct Adaptive;

impl Policy for Adaptive {
    /// With more places than this for each row, clearing and missing them costs more than hashing. A
    /// small array costs nothing either way.
    fn most_places(rows: usize) -> usize {
        (16 * rows).clamp(1 << 16, MOST_PLACES)
    }
}

pub(super) struct AlwaysDirect;

impl Policy for AlwaysDirect {
    fn most_places(_rows: usize) -> usize {
        MOST_PLACES
    }
}

pub(super) struct Crc;

impl Policy for Crc {
    const SCHEME: Scheme = Scheme::Crc;
}

pub(super) struct Partitioned;

impl Policy for Partitioned {
    const SCHEME: Scheme = Scheme::CrcAndPartitions;
}

/// A [`Build`](super::Build) for the policy.
pub(super) fn in_best_tier<'a, P: Policy>(
    relation: Relation<'a>,
    config: &Config,
) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError> {
    match isa::Isa::ALL.iter().rfind(|isa| **isa <= config.max_isa && isa.is_supported()) {
        #[cfg(target_arch = "x86_64")]
        Some(isa::Isa::Avx512) => build::<Choosing<P, isa::Avx512>>(relation, config),
        #[cfg(target_arch = "x86_64")]
        Some(isa::Isa::Avx2) => build::<Choosing<P, isa::Avx2>>(relation, config),
        _ => build::<Choosing<P, isa::Wide>>(relation, config),
    }
}

struct Choosing<P, T>(PhantomData<(P, T)>);

// SAFETY: neither table keeps a probe's key.
unsafe impl<P: Policy, T: Steps> Design for Choosing<P, T> {
    type Table<'a, K: Key<'a>> = Chosen<'a, K, T, P>;
}

enum Chosen<'a, K, T, P> {
    Direct(DirectTable<'a, K, T>, PhantomData<P>),
    Compact(CompactTable<'a, K, T>),
}

impl<'a, K: Key<'a>, T: Steps, P: Policy> Table<'a, K> for Chosen<'a, K, T, P> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        match Some(P::most_places(rows.count())).filter(|&most| most > 0).and_then(|most| Span::of(&rows, most)) {
            Some(span) => Self::Direct(DirectTable::new(rows, span, config), PhantomData),
            None => Self::Compact(CompactTable::new(rows, config, P::SCHEME)),
        }
    }

    fn probe(&self, batch: &mut Batch<K>, out: &mut Output<'_>) {
        match self {
            Self::Direct(table, _) => table.probe(batch, out),
            Self::Compact(table) => table.probe(batch, out),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Direct(table, _) => table.bytes(),
            Self::Compact(table) => table.bytes(),
        }
    }

    fn is_direct(&self) -> bool {
        matches!(self, Self::Direct(..))
    }
}
