//! Other people's readers. A crate is built on demand and loaded as a user's kernel is, and an engine is installed as
//! its makers' wheel. The sources are in `peers/`.

use crate::engine::Engine;
use crate::{Role, Variant};

/// Other people's code, which is not part of the binary.
#[derive(Debug)]
pub struct Peer {
    name: &'static str,
    summary: &'static str,
    /// Where it comes from.
    pub origin: Origin,
}

/// Where a peer comes from.
#[derive(Debug)]
pub enum Origin {
    /// An adapter for `lanebench.h`, and the crates behind it.
    Crates {
        /// Each file's name and text, the main one first.
        sources: &'static [(&'static str, &'static str)],
        /// As the table of that name in a `Cargo.toml`.
        dependencies: &'static str,
    },
    /// A Python package, which [`crate::engine`] drives.
    Wheel,
}

macro_rules! source {
    ($name:literal) => {
        ($name, include_str!(concat!("../../peers/", $name)))
    };
}

/// Both of its peers share one build.
const ARROW: &str = r#"
parquet = { version = "=60.2.0", default-features = false, features = ["arrow", "experimental", "simdutf8", "snap", "zstd", "lz4", "flate2-zlib-rs"] }
arrow-array = "=60.2.0"
arrow-buffer = "=60.2.0"
arrow-ord = "=60.2.0"
arrow-schema = "=60.2.0"
arrow-select = "=60.2.0"
bytes = "1"
memchr = "2"
"#;

pub(super) static PARQUET_CRATE: Peer = Peer {
    name: "parquet-crate",
    summary: "the parquet crate's BitReader, then a checked lookup",
    origin: Origin::Crates { sources: &[source!("bit_reader.rs")], dependencies: ARROW },
};

pub(super) static ARROW_RS: Peer = Peer {
    name: "arrow-rs",
    summary: "the parquet crate's reader of arrays, with or without its row filter",
    origin: Origin::Crates { sources: &[source!("arrow_rs.rs"), source!("scan.rs")], dependencies: ARROW },
};

pub(super) static SNIPSNAP: Peer = Peer {
    name: "snipsnap",
    summary: "the snipsnap crate",
    origin: Origin::Crates { sources: &[source!("snipsnap.rs")], dependencies: "snipsnap = \"=0.0.2\"" },
};

const fn engine(name: &'static str, summary: &'static str) -> Peer {
    Peer { name, summary, origin: Origin::Wheel }
}

pub(super) static POLARS: Peer = engine("polars", "Polars");

/// The peers of a scan with a predicate.
pub(super) static SCANNERS: [&Peer; 5] = [
    &ARROW_RS,
    &POLARS,
    &engine("duckdb", "DuckDB"),
    &engine("datafusion", "DataFusion"),
    &engine("clickhouse", "ClickHouse, as chDB"),
];

impl Peer {
    pub(super) fn variant(&'static self) -> Variant {
        let variant =
            Variant { peer: Some(self), ..Variant::portable(self.name, Role::Peer, self.summary, Engine(self.name)) };
        match self.origin {
            Origin::Crates { .. } => Variant { is_loaded: true, code: None, ..variant },
            Origin::Wheel => variant,
        }
    }
}
