//! What a record says of a project whose own benchmarks it holds.

use super::Fact;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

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
    /// The facts that the user vouches for.
    pub(crate) accepted: BTreeSet<Fact>,
    /// A random name, under which the user's state folder holds the commands that were timed.
    pub(crate) run: String,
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
    /// Its build command, or the name of that command's program, if the other side has another.
    pub(crate) build: String,
    /// The variables that were set for it alone, with their values if those are published.
    pub(crate) environment: Vec<String>,
}
