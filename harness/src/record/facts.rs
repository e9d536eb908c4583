//! The facts that a pass of a project's change rests on, and what was observed to break one.

use serde::{Deserialize, Serialize};

/// Each is unobserved until a case says that it was observed, and then seen unless a [`Breach`] breaks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fact {
    /// The sides differ, and the difference reached the run
    Change,
    /// Each side runs its own optimised build
    Code,
    /// Output, exit status and written files agree
    Answer,
    /// Both sides do the same work, on the same data
    Work,
    /// No run uses what an earlier run left
    Fresh,
    /// Every benchmark was timed
    All,
}

impl Fact {
    pub(crate) const EVERY: [Self; 6] = [Self::Change, Self::Code, Self::Answer, Self::Work, Self::Fresh, Self::All];

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// An observation that breaks a fact. None holds a program's output, which may repeat its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Breach {
    /// Both sides are one commit, built in one way.
    SameSides,
    /// Old was given new's copy of this file, and had another.
    Overlaid { file: String },
    /// Both sides use one copy of this file in place of their own.
    GivenToBoth { file: String },
    /// The commits differ in this submodule, and the files that were built do not follow.
    StaleSubmodule { path: String },
    /// Both sides run this program, which neither of them made.
    OtherProgram { file: String },
    Unoptimised {
        #[serde(default)]
        is_old: bool,
    },
    /// New's answer is not old's. It is in standard output if there is no file, and there is no line if only one side
    /// writes the file. `is_decisive` unless it may be a time, or is in a file or in a line that varies anyway.
    OtherAnswer { file: Option<String>, line: Option<usize>, is_decisive: bool },
    /// Two runs of old differ here by too much to compare anything.
    UnsteadyAnswer { file: Option<String> },
    /// This program fails within the command, which succeeds all the same.
    HiddenFailure { program: String },
    /// This test fails only in new.
    FailingTest { name: String },
    /// One side's time is too short to be work.
    NoWork,
    /// The two sides report different amounts of work for one iteration.
    OtherWork { old: String, new: String },
    /// A data file differs between the sides, or only one side reads it.
    OtherInput { file: String },
    /// A figure without a name stands in other text on the two sides, or among another number of such figures.
    OtherLine,
    /// One side prints `912` and the other `2.712`, where the dot may stand between thousands.
    AmbiguousFigure,
    /// New leaves processes running, whose time its own figure does not hold.
    LeavesWork,
    /// A set-up read the input, and its time is not in the samples. Only records of format 3 or earlier have it.
    UntimedSetup,
    /// It uses a file outside its folder, which one run leaves to the next.
    OutsideState { file: String },
    /// It reads a file of the checkout which it makes itself where there is none.
    LeftInCheckout { file: String },
    /// Only new has the benchmark.
    Added,
    /// Only old has it.
    Removed,
    /// After some workers it could no longer be timed.
    Stopped { reason: String },
    /// The program prints so few digits that rounding could hide a loss that matters.
    Rounded,
}

impl Breach {
    pub(crate) fn fact(&self) -> Fact {
        use Breach::*;
        match self {
            SameSides | Overlaid { .. } | GivenToBoth { .. } | StaleSubmodule { .. } => Fact::Change,
            OtherProgram { .. } | Unoptimised { .. } => Fact::Code,
            OtherAnswer { .. } | UnsteadyAnswer { .. } | HiddenFailure { .. } | FailingTest { .. } => Fact::Answer,
            NoWork | OtherWork { .. } | OtherInput { .. } | OtherLine | AmbiguousFigure | LeavesWork => Fact::Work,
            OutsideState { .. } | LeftInCheckout { .. } => Fact::Fresh,
            Added | Removed | Stopped { .. } | Rounded | UntimedSetup => Fact::All,
        }
    }
}
