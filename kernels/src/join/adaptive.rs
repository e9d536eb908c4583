//! Tables that choose as they build: the CPU's best tier, and between `direct` and `compact`.

use super::compact::{CompactTable, Scheme};
use super::config::Policy;
use super::direct::{DirectTable, Span};
use super::engine::{Batch, BuildRows, Design, Key, Output, Table, build};
use super::steps::Steps;
use super::{Config, JoinError, JoinTable, Relation};
use crate::isa;
use crate::key::Sought;
use std::marker::PhantomData;

/// 1 GiB of slots.
const MOST_PLACES: usize = 1 << 28;

impl Policy {
    /// For `compact`.
    fn scheme(self) -> Scheme {
        match self {
            Self::Adaptive | Self::AlwaysDirect => Scheme::Own,
            Self::Crc => Scheme::Crc,
            Self::Partitioned => Scheme::CrcAndPartitions,
        }
    }

    /// The largest array that it takes for this many rows, if it takes any.
    fn most_places(self, rows: usize) -> Option<usize> {
        match self {
            // With more places than this for each row, clearing and missing them costs more than hashing. A small
            // array costs nothing either way.
            Self::Adaptive => Some((16 * rows).clamp(1 << 16, MOST_PLACES)),
            Self::AlwaysDirect => Some(MOST_PLACES),
            Self::Crc | Self::Partitioned => None,
        }
    }
}

pub(super) fn in_best_tier<'a>(
    policy: Policy,
    relation: Relation<'a>,
    config: &Config,
) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError> {
    let config = &Config { policy, ..*config };
    match isa::Isa::ALL.iter().rfind(|isa| config.max_isa.includes(**isa) && isa.is_supported()) {
        #[cfg(target_arch = "x86_64")]
        Some(isa::Isa::Avx512) => build::<Choosing<isa::Avx512>>(relation, config),
        #[cfg(target_arch = "x86_64")]
        Some(isa::Isa::Avx2) => build::<Choosing<isa::Avx2>>(relation, config),
        _ => build::<Choosing<isa::Wide>>(relation, config),
    }
}

struct Choosing<T>(PhantomData<T>);

impl<T: Steps> Design for Choosing<T> {
    type Table<'a, K: Key<'a>> = Chosen<'a, K, T>;
}

enum Chosen<'a, K, T> {
    Direct(DirectTable<'a, K, T>),
    Compact(CompactTable<'a, K, T>),
}

impl<'a, K: Key<'a>, T: Steps> Table<'a, K> for Chosen<'a, K, T> {
    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        match config.policy.most_places(rows.count()).and_then(|most| Span::of(&rows, most)) {
            Some(span) => Self::Direct(DirectTable::new(rows, span, config)),
            None => Self::Compact(CompactTable::new(rows, config, config.policy.scheme())),
        }
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        match self {
            Self::Direct(table) => table.probe(batch, out),
            Self::Compact(table) => table.probe(batch, out),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Direct(table) => table.bytes(),
            Self::Compact(table) => table.bytes(),
        }
    }

    fn is_direct(&self) -> bool {
        matches!(self, Self::Direct(..))
    }
}
