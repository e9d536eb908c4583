//! Where a sampled process and its descendants spent their time.

use crate::files::FilePath;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// Asks for samples.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sampling {
    pub(crate) stretch: Option<Stretch>,
    pub(crate) counter: Option<Counter>,
}

/// The part of a run in which the file that it reports to holds a text exactly so many times.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stretch {
    pub(crate) file: FilePath,
    pub(crate) mark: String,
    pub(crate) times: usize,
}

/// Changes to a file's code in memory, after which one of its functions counts its calls. Offsets are as in [`Place`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Counter {
    pub(crate) file: FilePath,
    /// To be written in this order.
    pub(crate) patches: [(u64, Vec<u8>); 2],
    /// Where the count is.
    pub(crate) offset: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Place {
    /// A file, and the distance from the lowest address at which it is mapped.
    Code(FilePath, u64),
    /// Code that is in no file, such as a just-in-time compiler's.
    Unmapped,
    /// A system call or a page fault.
    Kernel,
    /// No thread had anything to do.
    Waiting,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Samples {
    pub(crate) nanoseconds: HashMap<Place, f64>,
    /// What the counter counted.
    pub(crate) calls: u64,
}

impl Samples {
    pub(crate) fn add(&mut self, other: Self) {
        other.nanoseconds.into_iter().for_each(|(place, time)| *self.nanoseconds.entry(place).or_default() += time);
        self.calls += other.calls;
    }

    pub(crate) fn total(&self) -> f64 {
        self.nanoseconds.values().sum()
    }
}
