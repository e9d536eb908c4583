//! Join tables over rows in memory: built once, never resized, probed in batches.
//!
//! Every variant gives the same [`Match`]es, in an order of its own. Keys stay in the rows.
//!
//! ```
//! use lanebench_kernels::join::{self, Config, KeyType, Match, Relation};
//!
//! // Build rows are a 4-byte key and a 4-byte payload. Probe rows need only the key.
//! let build: Vec<u8> = [7_u32, 700, 9, 900].iter().flat_map(|word| word.to_le_bytes()).collect();
//! let probe: Vec<u8> = [8_u32, 9].iter().flat_map(|word| word.to_le_bytes()).collect();
//!
//! let variant = join::VARIANTS.iter().rev().find_map(|variant| variant.kernel()).unwrap();
//! let mut table = variant(Relation::new(&build, 8, KeyType::Bits32)?, &Config::default())?;
//! let mut matches = Vec::new();
//! table.join(Relation::new(&probe, 4, KeyType::Bits32)?, &mut |batch| matches.extend_from_slice(batch))?;
//!
//! assert_eq!(matches, [Match { probe: 1, payload: 900 }]);
//! # Ok::<(), join::JoinError>(())
//! ```

mod adaptive;
mod compact;
mod config;
mod direct;
#[doc(hidden)]
pub mod engine;
mod groups;
mod impala;
mod relation;
mod salted;
mod steps;
mod unchained;

pub use crate::hash::HashFunction;
pub use crate::memory::Block;
pub use config::{Config, JoinKind, TagSource};
pub use relation::{KeyType, Relation};

use crate::isa::{self, Variant, variant};
use adaptive::in_best_tier;
use compact::Compact;
use config::Policy;
use engine::build;
use groups::Pointers;
use impala::{Buckets, Staged};

/// The variants. The fastest comes last.
pub static VARIANTS: &[Variant<Build>] = &[
    variant!("split", Scalar, build::<impala::Split>, "Impala today: 8-byte buckets and a 4-byte hash array"),
    variant!(
        "tagged",
        Scalar,
        impala::or_split::<impala::Tagged>,
        "the proposal: up to 14 hash bits beside a 48-bit address"
    ),
    variant!("tagged-57", Scalar, impala::or_split::<Buckets<(), true>>, "up to 5 hash bits beside a 57-bit address"),
    variant!("tag-array-8", Scalar, build::<Buckets<u8, true>>, "a separate array of 8-bit tags"),
    variant!("tag-array-16", Scalar, build::<Buckets<u16, true>>, "a separate array of 16-bit tags"),
    variant!(
        "staged",
        Scalar,
        impala::or_split::<Staged>,
        "the proposal's table, probed in branch-free passes with rows prefetched"
    ),
    variant!(
        "duckdb-style",
        Scalar,
        impala::or_split::<salted::Salted>,
        "16-bit salt, linear probing, keys compared in a second pass"
    ),
    variant!(
        "umbra-style",
        Scalar,
        build::<unchained::Unchained>,
        "a directory of Bloom tags over entries sorted by slot"
    ),
    variant!(
        "groups-wide",
        Scalar,
        impala::or_split::<Pointers<isa::Wide>>,
        "a cache line of 8 tagged pointers, compared at once"
    ),
    variant!("groups-avx2", Avx2, impala::or_split::<Pointers<isa::Avx2>>, "the same with AVX2"),
    variant!("groups-avx512", Avx512, impala::or_split::<Pointers<isa::Avx512>>, "the same with AVX-512"),
    variant!(
        "compact-wide",
        Scalar,
        build::<Compact<isa::Wide>>,
        "a cache line of 15 slots, each a tag and a row number in 4 bytes"
    ),
    variant!("compact-avx2", Avx2, build::<Compact<isa::Avx2>>, "the same with AVX2"),
    variant!("compact-avx512", Avx512, build::<Compact<isa::Avx512>>, "the same with AVX-512"),
    variant!(
        "compact-crc",
        Scalar,
        |rows, config| in_best_tier(Policy::Crc, rows, config),
        "compact in the CPU's best tier, with Impala's CRC32C"
    ),
    variant!(
        "compact-partitioned",
        Scalar,
        |rows, config| in_best_tier(Policy::Partitioned, rows, config),
        "the same in Impala's 16 partitions"
    ),
    variant!(
        "direct",
        Scalar,
        |rows, config| in_best_tier(Policy::AlwaysDirect, rows, config),
        "an array of row numbers that an integer key indexes, if it fits in 1 GiB"
    ),
    variant!(
        "adaptive",
        Scalar,
        |rows, config| in_best_tier(Policy::Adaptive, rows, config),
        "looks at the build keys, then takes direct or compact"
    ),
];

/// Builds a table over rows that have a payload.
pub type Build = for<'a> fn(Relation<'a>, &Config) -> Result<Box<dyn JoinTable<'a> + 'a>, JoinError>;

/// One row of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct Match {
    /// The probe row's number, or [`Match::NONE`] for a build row that an outer join never matched.
    pub probe: u32,
    /// The build row's payload, or [`Match::NONE`] for a semi join and for an unmatched probe row.
    pub payload: u32,
}

impl Match {
    /// The missing side.
    pub const NONE: u32 = u32::MAX;
}

/// A built table. It borrows the build rows; probe rows need last only for the call.
pub trait JoinTable<'a>: Sync {
    /// Runs the join that the table was built for. An outer join ends with the build rows that no
    /// call so far has matched.
    fn join(&mut self, probes: Relation<'_>, sink: &mut dyn FnMut(&[Match])) -> Result<(), JoinError>;

    /// The same from any number of threads. An outer join writes flags, and is refused.
    fn join_shared(&self, probes: Relation<'_>, sink: &mut dyn FnMut(&[Match])) -> Result<(), JoinError>;

    /// Bytes allocated for the table: empty slots and duplicates included, rows not.
    fn bytes(&self) -> usize;

    /// Whether it is an array that the key indexes. `direct` gives way to `compact` where the keys allow none.
    fn is_direct(&self) -> bool {
        false
    }

    /// Counts the work of probing, for tables of Impala's shape. Too slow to time.
    fn census(&self, probes: Relation<'_>) -> Option<Census>;
}

/// What a table of Impala's shape holds, and what probing it took.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Census {
    /// Buckets, and how many are filled, in each partition.
    pub partitions: Vec<(usize, usize)>,
    /// Bytes allocated for buckets and their hashes or tags.
    pub bucket_bytes: usize,
    /// Hash bits kept per bucket: 32 for `split`, and for a table that fell back to it.
    pub tag_bits: u32,
    /// Probes that found their key.
    pub hits: usize,
    /// Probes that did not. NULL keys never reach the table.
    pub misses: usize,
    /// Buckets read, the last one included.
    pub buckets_visited: usize,
    /// Rows read because the tag matched although the key did not.
    pub false_matches: usize,
}

/// Why a join was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinError {
    /// The rows are too narrow for their fields, not whole, more than 2³⁰, or at addresses that the table cannot hold.
    BadRows,
    /// A string key reaches outside its relation's text.
    BadString,
    /// The two sides have different key types.
    KeyMismatch,
    /// A [`Config`] field is out of range, or an outer join was asked to share its table.
    BadConfig,
}

impl std::fmt::Display for JoinError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::BadRows => "the rows are too narrow for their fields, not whole, or more than 2^30",
            Self::BadString => "a string key reaches outside the relation's text",
            Self::KeyMismatch => "the two sides have different key types",
            Self::BadConfig => "a setting is out of range, or an outer join was asked to share its table",
        })
    }
}

impl std::error::Error for JoinError {}
