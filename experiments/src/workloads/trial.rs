//! One case's input, and how the harness runs a variant on it.
//!
//! A workload says how to run and how to verify. The harness says when, through a [`Turn`], and refuses a run that
//! was to verify something and did not.

use crate::{Checked, Refusal, Result, Variant};
use indexmap::IndexMap;

/// Fewer items than this, and the branch predictor may learn an input that it meets again.
pub const ENOUGH_ITEMS: usize = 1_000_000;

/// Counted, not timed, figures by name.
pub type Metrics = IndexMap<String, f64>;

/// The clock of a timed run.
pub trait Stopwatch {
    /// What follows is the harness's work.
    fn pause(&mut self);
    /// What follows is the variant's.
    fn resume(&mut self);
}

/// For a run that is not timed.
impl Stopwatch for () {
    fn pause(&mut self) {}
    fn resume(&mut self) {}
}

/// How much of a run's output is verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audit {
    /// None: it is a warm-up, or built-in code that has been verified on this input.
    Nothing,
    /// One batch, which this number picks and the kernel cannot foresee. The run stays as fast as any other.
    Spot(usize),
    /// All of it, at any cost in time.
    Whole,
}

/// One run of one variant.
pub struct Turn<'c> {
    /// Places the buffers. The first run with a new one may move memory, so it is never timed.
    pub placement: usize,
    /// One more than in the run before. Where a run is a single call, it varies that call's input.
    pub number: usize,
    /// What to verify.
    pub audit: Audit,
    /// Whether anything was verified.
    pub has_verified: bool,
    /// How many times the trial's items the run did.
    pub work: f64,
    /// What the run counted.
    pub metrics: Metrics,
    stopwatch: &'c mut dyn Stopwatch,
}

impl<'c> Turn<'c> {
    /// A run that is yet to start.
    pub fn new(placement: usize, number: usize, audit: Audit, stopwatch: &'c mut dyn Stopwatch) -> Self {
        Self { placement, number, audit, has_verified: false, work: 1.0, metrics: Metrics::new(), stopwatch }
    }

    /// The batches to verify, of so many.
    pub(crate) fn audited(&self, batches: usize) -> std::ops::Range<usize> {
        match self.audit {
            Audit::Nothing => 0..0,
            Audit::Spot(secret) => secret % batches.max(1)..secret % batches.max(1) + 1,
            Audit::Whole => 0..batches,
        }
    }

    /// Does `work` with the clock stopped.
    pub fn untimed<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.mostly_untimed(|_| work())
    }

    /// Does `work` with the clock stopped, but for what it passes to [`Self::timed`].
    pub(crate) fn mostly_untimed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.stopwatch.pause();
        let result = work(self);
        self.stopwatch.resume();
        result
    }

    /// Starts the clock for `work`, within [`Self::mostly_untimed`].
    pub(crate) fn timed(&mut self, work: impl FnOnce()) {
        self.stopwatch.resume();
        work();
        self.stopwatch.pause();
    }

    /// Compares some output with the oracle's, with the clock stopped.
    pub(crate) fn verify(&mut self, compare: impl FnOnce() -> Checked<()>) -> Checked<()> {
        self.has_verified = true;
        self.untimed(compare)
    }
}

/// Does a variant's whole work once.
pub type Runner<'a> = Box<dyn FnMut(&mut Turn<'_>) -> Checked<()> + 'a>;

/// Readies a variant for one input.
pub type Opener<'a> = dyn Fn(&Variant) -> Checked<Runner<'a>> + 'a;

/// Work that no variant changes, but that a user waits for all the same.
#[derive(Clone, Copy)]
pub struct PriorWork<'a> {
    /// What it is.
    pub name: &'static str,
    /// The workload's metric for the speedup with it counted.
    pub metric: &'static str,
    /// Does it once.
    pub run: &'a dyn Fn(),
}

/// A source of inputs in another process, which also verifies the answers. It is asked between runs.
pub trait Supply {
    /// Makes the inputs of the next round.
    fn renew(&self) -> Result<()>;
    /// Whether an input comes again in a later round.
    fn repeats(&self) -> bool;
    /// Verifies what the last audited run left, and with `counts` returns its metrics.
    fn verify(&self, counts: bool) -> Result<Checked<Metrics>>;
}

/// One case's input, ready for its variants.
pub struct Trial<'a> {
    /// Rows or probes in one run.
    pub items: usize,
    /// The bytes of input in one run, where throughput is stated in those.
    pub bytes: Option<usize>,
    /// The user's file, for a custom workload.
    pub data: &'a [u8],
    /// How many values pass before a kernel meets the same ones again.
    pub period: usize,
    /// What a reader of the result should know.
    pub notes: Vec<String>,
    /// Whether every variant runs on several threads.
    pub is_threaded: bool,
    /// Whether a variant has nothing of its own between runs, so that the one before it warms the caches for it.
    pub shares_all_memory: bool,
    /// Work that comes before every variant's, and is timed apart.
    pub prior_work: Option<PriorWork<'a>>,
    /// Where the inputs come from, if they are renewed.
    pub supply: Option<&'a dyn Supply>,
    /// Works out the right answers now, so that the oracle need not run beside a loaded kernel.
    pub consult_oracle: &'a dyn Fn(),
    /// Readies a variant for this input.
    pub open: &'a Opener<'a>,
}

impl<'a> Trial<'a> {
    /// One whose right answers are known already.
    pub fn new(items: usize, open: &'a Opener<'a>) -> Self {
        Self {
            items,
            bytes: None,
            data: &[],
            period: items,
            notes: Vec::new(),
            is_threaded: false,
            shares_all_memory: false,
            prior_work: None,
            supply: None,
            consult_oracle: &|| {},
            open,
        }
    }

    /// The same trial with a shorter lifetime, which `open` has.
    pub fn opened_by<'s>(&'s self, open: &'s Opener<'s>) -> Trial<'s> {
        let Self {
            items, bytes, data, period, is_threaded, shares_all_memory, prior_work, supply, consult_oracle, ..
        } = *self;
        let notes = self.notes.clone();
        Trial {
            items,
            bytes,
            data,
            period,
            notes,
            is_threaded,
            shares_all_memory,
            prior_work,
            supply,
            consult_oracle,
            open,
        }
    }

    pub(crate) fn sharing_all_memory(self) -> Self {
        Self { shares_all_memory: true, ..self }
    }

    /// Hands `visit` a case that no variant can run.
    pub(crate) fn skip(reason: &str, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        visit(Trial::new(0, &|_| Err(Refusal::Skipped(reason.into()))));
        Ok(())
    }
}
