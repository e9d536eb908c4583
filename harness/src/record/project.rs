//! What a record says of a project whose own benchmarks it holds.

use serde::{Deserialize, Serialize};

/// The one axis of such a record.
pub(crate) const BENCHMARK: &str = "benchmark";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ProjectRecord {
    /// The name of its folder.
    pub(crate) repository: String,
    /// Old, then new. Their commits stand with their variants.
    pub(crate) sides: [SideRecord; 2],
    /// Whether a pass may do without the benchmarks that new lacks.
    pub(crate) allows_removed: bool,
    /// What was and was not observed, a sentence each.
    pub(crate) remarks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SideRecord {
    /// The first line of its commit's message.
    pub(crate) subject: String,
    /// A digest of its source files.
    pub(crate) sources: String,
    /// Each compiler that was seen to make its programs, with the flags that bear on speed.
    pub(crate) compilers: Vec<String>,
    /// Its build command, if the other side has another.
    pub(crate) build: String,
    /// The variables that were set for it alone.
    pub(crate) environment: Vec<String>,
}
