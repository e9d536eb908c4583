//! What a supervisor and its worker say to each other: a job in a file, then a line per message on stdout.

use crate::measure::rounds::Rounds;
use crate::record::{CaseRecord, ContractRecord};
use lanebench_experiments::abi::Library;
use lanebench_experiments::{Case, Context, Definition, Refusal};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

/// One case in one pass.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    /// Only what names the workload and the user's kernels.
    pub(crate) definition: Definition,
    pub(crate) context: Context,
    pub(crate) case: Case,
    /// Differs for each worker, and places its memory.
    pub(crate) shuffle: usize,
    pub(crate) variants: Vec<Entrant>,
    /// More cases for the same rounds, which differ from the first only in chosen axes.
    pub(crate) siblings: Vec<(Case, Vec<Entrant>)>,
    /// The number of its first variant in messages, which count on through the siblings.
    pub(crate) first_number: usize,
    /// The longest that a loaded kernel may take over one request.
    pub(crate) timeout: Duration,
    /// The most memory that it may hold.
    pub(crate) most_bytes: usize,
    pub(crate) task: Task,
}

impl Job {
    /// A job for each of its cases.
    pub(super) fn split(mut self) -> Vec<Self> {
        let siblings = std::mem::take(&mut self.siblings).into_iter().zip(1..);
        let job = |((case, variants), place): ((Case, Vec<Entrant>), usize)| Self {
            case,
            first_number: place * variants.len(),
            variants,
            ..self.clone()
        };
        std::iter::once(self.clone()).chain(siblings.map(job)).collect()
    }

    /// The variants of all its cases, as messages number them.
    pub(crate) fn entrants(&mut self) -> impl Iterator<Item = &mut Entrant> {
        self.variants.iter_mut().chain(self.siblings.iter_mut().flat_map(|(_, variants)| variants))
    }
}

/// What a worker is to do with one variant.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entrant {
    pub(crate) name: String,
    pub(crate) library: Option<Library>,
    /// Why it does not run, if that is known already.
    pub(crate) refused: Option<Refusal>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Task {
    /// Checks each loaded kernel against its contract, before it is timed on these cases.
    Examine(Vec<Case>),
    Time(Rounds),
    /// Counts each variant's instructions, by stepping through them.
    Step,
    /// Reads the hardware counters, and finds the hottest instructions.
    Profile,
    /// Runs each variant once where callgrind counts.
    Simulate,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// The built-in variant whose code the worker is about to run, if any.
    Running(Option<usize>),
    /// The user's input cannot be used.
    Refused(String),
    Done(Box<Answer>),
}

impl Message {
    pub(super) fn send(&self) {
        let _ = std::io::stdout().write_all((serde_json::to_string(self).expect("plain data") + "\n").as_bytes());
    }
}

/// Runs a built-in variant's code, so that a death meanwhile is put down to it.
pub(super) fn running<T>(variant: usize, code: impl FnOnce() -> T) -> T {
    Message::Running(Some(variant)).send();
    let result = code();
    Message::Running(None).send();
    result
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(crate) cases: Vec<CaseRecord>,
    /// The variants that took their whole time limit.
    pub(crate) hung: Vec<usize>,
    /// Under [`Task::Profile`], [`Task::Step`] and [`Task::Simulate`], one for each variant that ran.
    pub(crate) profiles: Vec<Profile>,
    /// Under [`Task::Examine`], one for each loaded kernel.
    pub(crate) exams: Vec<Exam>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Exam {
    pub(crate) variant: usize,
    pub(crate) contract: ContractRecord,
    /// The shared libraries that came with it.
    pub(crate) loaded: Vec<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Profile {
    /// Instructions, branches, mispredictions and cache misses in one run, where the CPU counts them.
    pub(crate) counters: Option<[f64; 4]>,
    /// How many times the case's items a simulated run did.
    pub(crate) work: f64,
    /// For each sample, the file of the code that was running, and the address in it.
    pub(crate) samples: Vec<(PathBuf, u64)>,
    /// For each instruction that a stepped run reached, the same, and how often it ran for each of the case's items.
    pub(crate) executions: Vec<(PathBuf, u64, f64)>,
}
