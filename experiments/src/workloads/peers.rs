//! Other people's readers. Each is built on demand, with the instruction sets that it ships with, and loaded as a
//! user's kernel is. The sources are in `peers/`.

use crate::{Role, Variant};

/// An adapter for `lanebench.h`, and the crates behind it.
#[derive(Debug)]
pub struct Peer {
    name: &'static str,
    summary: &'static str,
    /// Each file's name and text, the main one first.
    pub sources: &'static [(&'static str, &'static str)],
    /// As the table of that name in a `Cargo.toml`.
    pub dependencies: &'static str,
}

macro_rules! source {
    ($name:literal) => {
        ($name, include_str!(concat!("../../peers/", $name)))
    };
}

/// Both of its peers share one build.
const ARROW: &str = r#"
parquet = { version = "=60.2.0", default-features = false, features = ["arrow", "experimental", "snap", "zstd", "lz4", "flate2-zlib-rs"] }
arrow-array = "=60.2.0"
arrow-buffer = "=60.2.0"
arrow-ord = "=60.2.0"
arrow-schema = "=60.2.0"
bytes = "1"
memchr = "2"
"#;

pub(super) static PARQUET_CRATE: Peer = Peer {
    name: "parquet-crate",
    summary: "the parquet crate's BitReader, then a checked lookup",
    sources: &[source!("bit_reader.rs")],
    dependencies: ARROW,
};

pub(super) static ARROW_RS: Peer = Peer {
    name: "arrow-rs",
    summary: "the parquet crate's readers of arrays, with its row filter",
    sources: &[source!("arrow_rs.rs"), source!("scan.rs")],
    dependencies: ARROW,
};

pub(super) static POLARS: Peer = Peer {
    name: "polars",
    summary: "polars-parquet's column_iter_to_arrays, prefiltered as its scan does",
    sources: &[source!("polars.rs"), source!("scan.rs")],
    dependencies: r#"
polars-arrow = { version = "=0.55.2", default-features = false }
polars-buffer = "=0.55.2"
polars-compute = { version = "=0.55.2", default-features = false }
polars-parquet = { version = "=0.55.2", default-features = false, features = ["snappy", "zstd", "lz4", "gzip"] }
memchr = "2"
"#,
};

impl Peer {
    pub(super) fn variant(&'static self) -> Variant {
        Variant { is_loaded: true, peer: Some(self), ..Variant::without_code(self.name, Role::Peer, self.summary) }
    }
}
