//! Why one case takes another time on the two sides. Each pair here is old, then new.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Explanation {
    /// The one that moved most first.
    pub(crate) functions: Vec<FunctionTime>,
    /// Whether new is the slower side. A cause is always told of the slower side.
    pub(crate) is_slower: bool,
    pub(crate) cause: Cause,
    pub(crate) hot_loop: Option<HotLoop>,
    /// What limits it, a sentence each.
    pub(crate) remarks: Vec<String>,
    /// For two kernels, what their times are divided by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) item: Option<String>,
}

/// The time in a function's own instructions, those inlined into it included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FunctionTime {
    pub(crate) name: String,
    pub(crate) ns: [f64; 2],
    /// How far chance in the samples alone may have moved the difference: two standard errors.
    pub(crate) error_ns: f64,
    pub(crate) same_code: bool,
}

impl FunctionTime {
    pub(crate) fn change(&self) -> f64 {
        self.ns[1] - self.ns[0]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Cause {
    Kernel,
    Allocator,
    Waiting,
    /// The slower side calls a function that the faster one has inlined.
    NotInlined {
        function: String,
        caller: String,
    },
    /// The bits in a vector of the hot loop, or 0 if it is scalar.
    NarrowerVectors {
        function: String,
        fast_bits: usize,
        slow_bits: usize,
    },
    MoreCalls {
        function: String,
        factor: f64,
    },
    /// `is_whole` if not only its hot loop is the same. `calls_were_counted` rules out more calls.
    SameCode {
        function: String,
        is_whole: bool,
        calls_were_counted: bool,
    },
    /// The faster side spends no time in it.
    NewWork {
        function: String,
    },
    /// The faster side's hot loop is still there, and the time goes to another.
    OtherLoop {
        function: String,
    },
    /// Its hot loop differs, in no way that has a name.
    OtherCode {
        function: String,
    },
    /// No function stands out, or the one that does cannot be read.
    Unknown,
}

/// The hottest loop on both sides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HotLoop {
    pub(crate) functions: [String; 2],
    pub(crate) lines: Vec<Line>,
    /// The width of its vectors, or 0 if it is scalar.
    #[serde(default)]
    pub(crate) vector_bits: [usize; 2],
    /// How many items one iteration handles, where its instructions were counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) items: Option<[f64; 2]>,
    /// The source lines with the most samples, and their shares of the side's time.
    pub(crate) sources: [Vec<(String, f64)>; 2],
}

/// An instruction, with its share of the time on each side that has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) text: String,
    pub(crate) shares: [Option<f64>; 2],
}
