//! Gives raw samples, and nothing else. What it starts may die; this process runs no kernel.

pub(crate) mod benchmarks;
pub(crate) mod launch;
pub(crate) mod scratch;
pub(crate) mod supervisor;
pub(crate) mod worker;

use crate::judge::sampling::Order;
use crate::record::{CaseRecord, Record};
use anyhow::Result;
use lanebench_experiments::Refusal;

/// One worker for one case.
pub(crate) struct Request {
    pub(crate) index: usize,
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
        Self { index: order.index, pass, refused: (0..record.variants.len()).map(refusal).collect() }
    }
}

/// Anything that gives samples when asked. The judge and the reports cannot tell one kind from another.
pub(crate) trait Source {
    /// Its record, with no case yet.
    fn header(&self) -> &Record;
    /// Hands `keep` what each request's worker measured, as soon as it has.
    fn measure(&self, requests: &[Request], keep: &mut dyn FnMut(CaseRecord) -> Result<()>) -> Result<()>;
}

/// Rotates with each round and runs backward in every other, so no variant keeps its place or its neighbour.
fn order_of_turns(count: usize, round: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |turn| (round / 2 + if round.is_multiple_of(2) { turn } else { count - 1 - turn }) % count)
}

/// Five digits at least, and no more than are useful.
fn rounded(nanoseconds: f64) -> f64 {
    let scale = 10_f64.powi(5 - nanoseconds.max(1e-3).log10().ceil() as i32).max(1.0);
    (nanoseconds * scale).round().max(1.0) / scale
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_variant_gets_every_place() {
        for count in 2..6 {
            let rounds: Vec<Vec<usize>> =
                (0..2 * count).map(|round| super::order_of_turns(count, round).collect()).collect();
            for (variant, place) in (0..count * count).map(|both| (both / count, both % count)) {
                assert_eq!(rounds.iter().filter(|round| round[place] == variant).count(), 2);
            }
        }
    }
}
