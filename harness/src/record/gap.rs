//! What was observed about a case that keeps its times from supporting a pass.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Gap {
    /// Only new has the benchmark.
    Added,
    /// Only old has it.
    Removed,
    /// After some workers it could no longer be timed.
    Stopped { reason: String },
    /// One side's time is too short to be work.
    NoWork,
    /// The program prints so few digits that rounding could hide a loss that matters.
    Rounded,
    /// The two sides report different amounts of work for one iteration.
    OtherWork { old: String, new: String },
    /// Both sides run this program, which neither of them made.
    OtherProgram { file: String },
    /// It reads a data file that differs between the sides.
    OtherInput { file: String },
    /// It reads and writes a file outside its folder, which one run leaves to the next.
    OutsideState { file: String },
    /// This program fails within the command, which succeeds all the same.
    HiddenFailure { program: String },
    /// New leaves processes running, whose time its own figure does not hold.
    LeavesWork,
    /// New was compiled without optimisation.
    Unoptimised,
    /// In a record of format 3 or earlier: a set-up read the input, and its time is not in the samples.
    UntimedSetup,
}

impl Gap {
    /// Whether the two sides' times are not of the same work, so that they show no loss either.
    pub(crate) fn voids_times(&self) -> bool {
        matches!(self, Self::NoWork | Self::OtherWork { .. })
    }
}
