//! What a bisection found: `bisect.json`.

use super::{CONTROL, Record};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub(crate) const BISECTION: &str = "bisect.json";

/// A ratio of times, new over old: the lower end of its interval, its value and the upper end.
pub(crate) type Span = [f64; 3];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Bisection {
    /// The full hashes of the commits that were confirmed to be slower than their parents, the oldest first.
    pub(crate) culprits: Vec<String>,
    /// The ranges that hold a slowdown which no single commit was shown to cause.
    pub(crate) ranges: Vec<Range>,
    pub(crate) good: String,
    pub(crate) bad: String,
    /// The benchmarks that were followed, the one that lost most first.
    pub(crate) benchmarks: Vec<String>,
    /// Those that were looked at, the oldest first.
    pub(crate) commits: Vec<Commit>,
    pub(crate) builds: usize,
    pub(crate) cpu: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Range {
    pub(crate) good: String,
    pub(crate) bad: String,
    /// How many commits it holds, `bad` included.
    pub(crate) commits: usize,
    pub(crate) reason: Reason,
}

/// Why a range was not narrowed further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reason {
    /// Each half is only a little slower.
    Creep,
    /// The commits inside it cannot be built or timed.
    Unusable,
    /// The timings did not settle it.
    Unclear,
    /// The limit on time or on builds was reached.
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Commit {
    pub(crate) hash: String,
    pub(crate) subject: String,
    /// The first benchmark's time over its time at the good commit.
    pub(crate) time: Option<Span>,
    /// For a culprit: the benchmark that it slows most, and its time over the parent's.
    pub(crate) loss: Option<(String, Span)>,
    pub(crate) is_passed_over: bool,
}

impl Bisection {
    pub(crate) fn load(out: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(out.join(BISECTION)).ok()?).ok()
    }

    /// Whether this is the comparison that it ended with.
    pub(crate) fn has_led_to(&self, record: &Record) -> bool {
        let new = record.variants.get(CONTROL + 1).and_then(|variant| variant.kernel.as_ref());
        new.is_some_and(|new| {
            self.culprits.contains(&new.revision) || self.culprits.is_empty() && new.revision == self.bad
        })
    }
}
