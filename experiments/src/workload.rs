//! The contract between a workload and the harness.

use crate::{Axis, Cell, Isa, Result};
use indexmap::IndexMap;
use lanebench_kernels::Variant;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Fewer items than this, and the branch predictor may learn the input.
pub(crate) const ENOUGH_ITEMS: usize = 1_000_000;

/// Why a variant is in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// What the others are measured against.
    Baseline,
    /// The baseline again, to show the noise.
    Control,
    /// A kernel under study.
    Candidate,
    /// Someone else's code.
    Peer,
    /// Less than the whole work, to show a limit.
    Bound,
}

impl Role {
    /// As records and summaries spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Control => "control",
            Self::Candidate => "candidate",
            Self::Peer => "peer",
            Self::Bound => "bound",
        }
    }
}

/// A variant as a workload lists it.
#[derive(Clone, Debug)]
pub struct Entrant {
    /// Its name.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// What it needs from the CPU.
    pub isa: Isa,
    /// Its role, unless it is chosen as the baseline.
    pub role: Role,
}

impl Entrant {
    /// One that every CPU can run.
    pub const fn portable(name: &'static str, role: Role, summary: &'static str) -> Self {
        Self { name, summary, isa: Isa::Scalar, role }
    }

    pub(crate) fn from_registry<K: Copy>(registry: &[Variant<K>]) -> Vec<Self> {
        registry
            .iter()
            .map(|variant| Self {
                name: variant.name(),
                summary: variant.summary(),
                isa: variant.isa(),
                role: Role::Candidate,
            })
            .collect()
    }
}

pub(crate) fn kernel_named<K: Copy>(registry: &[Variant<K>], name: &str) -> std::result::Result<K, Refusal> {
    let kernel = registry.iter().find(|variant| variant.name() == name).and_then(Variant::kernel);
    kernel.ok_or_else(|| Refusal::Skipped("this CPU cannot run it".into()))
}

/// What a run gives every workload.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Seeds all generated input.
    pub seed: u64,
    /// The user's file.
    pub input: Option<PathBuf>,
    /// The cores that the process may use; the timing thread is pinned to the last.
    pub cores: Vec<usize>,
}

impl Context {
    pub(crate) fn rng(&self) -> rand_pcg::Pcg64Mcg {
        rand_pcg::Pcg64Mcg::seed_from_u64(self.seed)
    }
}

/// Why a variant gets no time.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// It cannot run here.
    Skipped(String),
    /// Its output differs from the oracle's.
    Wrong(String),
}

impl Refusal {
    pub(crate) fn wrong(cause: impl std::fmt::Display) -> Self {
        Self::Wrong(cause.to_string())
    }

    /// Wrong, unless the output named `what` agrees with the oracle.
    pub fn unless(agrees: bool, what: &str) -> std::result::Result<(), Self> {
        agrees.then_some(()).ok_or_else(|| Self::Wrong(format!("{what} differs from the oracle's")))
    }
}

/// Counted, not timed, figures by name.
pub type Metrics = IndexMap<String, f64>;

/// A variant whose output on a cell's input was equal to the oracle's.
pub struct Contestant<'a> {
    /// The workload's own figures.
    pub metrics: Metrics,
    /// Does the whole work once. Its argument, equal for all variants of a round, places the
    /// buffers. The first call with a new argument may move memory, so it is never timed.
    pub run: Box<dyn FnMut(usize) + 'a>,
}

impl<'a> Contestant<'a> {
    /// One without metrics.
    pub fn new(run: impl FnMut(usize) + 'a) -> Self {
        Self { metrics: Metrics::new(), run: Box::new(run) }
    }
}

pub(crate) type Entry<'a> = std::result::Result<Contestant<'a>, Refusal>;

/// One cell's input, ready for contestants.
pub struct Trial<'a> {
    /// Rows or probes in one run.
    pub items: usize,
    /// What a reader of the result should know.
    pub notes: Vec<String>,
    /// Verifies the named variant on this input.
    pub enter: &'a dyn Fn(&str) -> Entry<'a>,
}

impl<'a> Trial<'a> {
    /// Notes it if the input is too short to trust.
    pub fn new(items: usize, enter: &'a dyn Fn(&str) -> Entry<'a>) -> Self {
        let short = format!(
            "warning: only {items} items, which the branch predictor may learn; branchy variants can look too fast"
        );
        Self { items, notes: Vec::from_iter((items < ENOUGH_ITEMS).then_some(short)), enter }
    }

    /// Hands `visit` a cell that no variant can run.
    pub(crate) fn skip(reason: &str, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        visit(Trial { items: 0, notes: Vec::new(), enter: &|_| Err(Refusal::Skipped(reason.into())) });
        Ok(())
    }
}

/// Inputs, an oracle and variants for one family of kernels.
pub trait Workload {
    /// Its name in experiment files.
    fn name(&self) -> &'static str;

    /// What a time is divided by.
    fn item(&self) -> &'static str {
        "row"
    }

    /// All that it can vary.
    fn axes(&self) -> Vec<Axis>;

    /// Its variants, the default baseline first.
    fn entrants(&self) -> Vec<Entrant>;

    /// The names of the figures that it counts.
    fn metrics(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it reads [`Context::input`].
    fn needs_input(&self) -> bool {
        false
    }

    /// The values of its discovered axis, if it has one.
    fn discover(&self, _context: &Context) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Fails if the user's input for this cell is damaged, so that a run stops before any timing.
    fn check(&self, _cell: &Cell, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// An upper estimate of the bytes that a cell needs with this many contestants.
    fn memory(&self, cell: &Cell, contestants: usize) -> usize;

    /// Makes the cell's input and calls `visit` once.
    fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()>;
}
