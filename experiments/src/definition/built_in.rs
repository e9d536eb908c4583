//! The experiments that come with the binary.

macro_rules! built_in {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../definitions/", $name, ".toml")))),+] };
}

/// The experiments in the binary, by name.
pub const BUILT_IN: &[(&str, &str)] = built_in![
    "nullable-decode",
    "store-sales",
    "parquet-file",
    "dense-decode",
    "dense-types",
    "dense-store-sales",
    "dense-file",
    "scan-overlap",
    "tpch-scan",
    "decompress",
    "filtered-scan",
    "filtered-shapes",
    "filtered-store-sales",
    "filtered-file",
    "encodings",
    "nullable-shapes",
    "eligibility",
    "reader-stages",
    "level-count",
    "level-decode",
    "bit-unpack",
    "scatter",
    "run-cap",
    "tag-width",
    "tag-source",
    "aggregation-resize",
    "join-probe",
    "join-build",
    "join-shapes",
    "join-keys",
    "tpcds-join",
    "tpch-join",
    "join-file",
    "example",
];

/// What `run` does without a name.
pub const HEADLINE: &[&str] = &["nullable-decode", "store-sales", "nullable-shapes", "tag-width"];
