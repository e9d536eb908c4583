//! One cell: verify each variant, then time them in interleaved rounds.

use crate::analysis::stats::Estimate;
use crate::record::Measured;
use lanebench_experiments::{Contestant, Refusal};
use std::time::{Duration, Instant};

/// How long to sample.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    least_rounds: usize,
    most_rounds: usize,
    budget: Duration,
    /// Sampling ends early once each interval reaches no further than this from its middle.
    tight: f64,
}

impl Effort {
    pub(crate) fn new(quick: bool) -> Self {
        if quick {
            Self { least_rounds: 7, most_rounds: 21, budget: Duration::from_millis(300), tight: 0.02 }
        } else {
            Self { least_rounds: 11, most_rounds: 151, budget: Duration::from_millis(1500), tight: 0.01 }
        }
    }
}

/// Rotates with each round and runs backward in every other, so no variant keeps its place or its neighbour.
fn order(count: usize, round: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |turn| (round + if round.is_multiple_of(2) { turn } else { count - 1 - turn }) % count)
}

/// The first entry is the baseline. One that was refused gets no time.
pub(crate) fn measure(mut entries: Vec<Result<Contestant<'_>, Refusal>>, effort: Effort) -> Vec<Measured> {
    let mut running: Vec<&mut Contestant<'_>> = entries.iter_mut().flatten().collect();
    let (mut samples, started) = (vec![Vec::new(); running.len()], Instant::now());
    for round in 0..effort.most_rounds {
        let is_tight = |other: &Vec<u64>| Estimate::of_ratios(&samples[0], other).spread() <= effort.tight;
        if round >= effort.least_rounds && (started.elapsed() >= effort.budget || samples.iter().all(is_tight)) {
            break;
        }
        let placement = (round + 1).wrapping_mul(0x9e37_79b9);
        for index in order(running.len(), round) {
            let run = &mut running[index].run;
            run(placement);
            let warm = Instant::now();
            run(placement);
            samples[index].push((warm.elapsed().as_nanos() as u64).max(1));
        }
    }
    let mut samples = samples.into_iter();
    let result = |entry: Result<Contestant<'_>, Refusal>| match entry {
        Ok(contestant) => Measured::Ok { samples_ns: samples.next().unwrap_or_default(), metrics: contestant.metrics },
        Err(Refusal::Skipped(reason)) => Measured::Skipped { reason },
        Err(Refusal::Wrong(reason)) => Measured::Wrong { reason },
    };
    entries.into_iter().map(result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    #[test]
    fn each_sample_follows_a_warm_up_and_rounds_interleave_in_changing_order() {
        let calls = &RefCell::new(Vec::new());
        let entries = (0..3)
            .map(|variant| Ok(Contestant::new(move |placement| calls.borrow_mut().push((variant, placement)))))
            .collect();
        let rounds = measure(entries, Effort::new(true))[0].samples().unwrap().len();
        let calls = calls.borrow();
        assert_eq!(calls.len(), rounds * 6);
        assert!(calls.chunks(2).all(|pair| pair[0] == pair[1]));
        let rounds: Vec<&[(i32, usize)]> = calls.chunks(6).collect();
        assert!(rounds.iter().all(|round| (0..3).all(|variant| round.contains(&(variant, round[0].1)))));
        assert!(rounds.windows(2).all(|pair| pair[0][0].1 != pair[1][0].1));
        assert!((0..3).all(|variant| rounds.iter().any(|round| round[0].0 == variant)));
    }
}
