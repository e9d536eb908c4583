//! Gives raw samples, and nothing else. What it starts may die; this process runs no kernel.

pub(crate) mod launch;
pub(crate) mod rounds;
pub(crate) mod supervisor;
mod sweep;
pub(crate) mod worker;

pub(crate) use sweep::Sweep;

use crate::judge::sampling::Order;
use crate::record::{CaseRecord, Record};
use anyhow::Result;
use lanebench_experiments::{Case, Refusal};
use std::time::Instant;

/// One worker for one case.
#[derive(Default)]
pub(crate) struct Request {
    pub(crate) index: usize,
    /// Its settings, if it is not one of the sweep's own cases.
    pub(crate) refined: Option<Case>,
    pub(crate) pass: usize,
    /// For each variant, why it is not to run, if it is not.
    pub(crate) refused: Vec<Option<Refusal>>,
}

impl Request {
    pub(crate) fn new(record: &Record, order: &Order) -> Self {
        let known = record.case(order.index);
        let refusal = |variant: usize| {
            let is_unwanted = !order.only.is_empty() && !order.only.contains(&variant);
            known
                .and_then(|case| case.results[variant].refusal())
                .or(is_unwanted.then(|| Refusal::Skipped(String::new())))
        };
        let pass = known.map_or(0, |case| case.workers.len());
        let refined =
            known.filter(|case| record.is_refined(case)).map(|case| case.axes.clone()).or(order.added.clone());
        Self { index: order.index, refined, pass, refused: (0..record.variants.len()).map(refusal).collect() }
    }
}

/// Takes what one worker measured, for each case that it timed.
pub(crate) type Keep<'k> = &'k mut dyn FnMut(Vec<CaseRecord>) -> Result<()>;

/// Anything that gives samples when asked. The judge and the reports cannot tell one kind from another.
pub(crate) trait SampleSource {
    /// Its record, with no case yet.
    fn header(&self) -> &Record;
    /// Hands `keep` what each request's worker measured, as soon as it has. Once `deadline` has passed, it ends with
    /// the error [`crate::process::OutOfTime`].
    fn measure(&self, requests: &[Request], deadline: Option<Instant>, keep: Keep<'_>) -> Result<()>;
}

/// Five digits at least, and no more than are useful.
pub(crate) fn rounded(nanoseconds: f64) -> f64 {
    let scale = 10_f64.powi(5 - nanoseconds.max(1e-3).log10().ceil() as i32).max(1.0);
    (nanoseconds * scale).round().max(1.0) / scale
}
