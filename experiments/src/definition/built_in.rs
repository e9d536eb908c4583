//! The experiments that come with the binary.

macro_rules! families {
    ($($family:literal: $($name:literal),+;)+) => {
        /// The experiments in the binary: each one's name, and its file.
        pub const BUILT_IN: &[(&str, &str)] =
            &[$($(($name, include_str!(concat!("../../definitions/", $name, ".toml")))),+),+];

        /// Each family's title, and the names of its experiments.
        pub const FAMILIES: &[(&str, &[&str])] = &[$(($family, &[$($name),+])),+];
    };
}

families! {
    "The steps of a Parquet reader": "level-count", "level-decode", "bit-unpack", "scatter", "reader-stages";
    "Codecs": "decompress", "decompress-zstd", "decompress-file", "decompress-zstd-file", "zstd-literals",
        "zstd-sequences", "zstd-execution";
    "Columns into tuples": "nullable-decode", "nullable-shapes", "eligibility", "run-cap", "store-sales", "parquet-file";
    "Columns into arrays": "dense-decode", "dense-types", "dense-store-sales", "dense-file", "encodings", "scan-overlap";
    "Scans with a predicate": "tpch-scan", "filtered-scan", "filtered-shapes", "filtered-store-sales", "filtered-file";
    "Hash tables": "tag-width", "tag-source", "aggregation-resize", "join-probe", "join-build", "join-shapes",
        "join-keys", "tpcds-join", "tpch-join", "join-file";
    "To copy and change": "example";
}

/// What `run` does without a name.
pub const HEADLINE: &[&str] = &["nullable-decode", "store-sales", "nullable-shapes", "tag-width"];
