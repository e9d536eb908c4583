//! One variant's turn, in whichever process holds it.

use super::clock::{Clock, Cost};
use crate::{Audit, Checked, Metrics, Runner, Stopwatch, Turn};
use serde::{Deserialize, Serialize};
use std::hint::black_box;

/// What a variant is to do in its turn.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Instructions {
    /// Equal for all variants of a round.
    pub placement: usize,
    /// Whether an untimed run comes first.
    pub warms_up: bool,
    /// Whether the branch predictor must forget the input before it is timed.
    pub forgets: bool,
    /// How many runs are timed together.
    pub runs: usize,
    /// Picks what is verified, if anything is.
    pub secret: Option<usize>,
}

/// What a turn gave.
#[derive(Default, Serialize, Deserialize)]
pub struct Sample {
    /// Of one run.
    pub cost: Cost,
    /// The core's clock rate just after it, which wide vectors may have lowered.
    pub clock_ghz: Option<f64>,
    /// What the last run counted.
    pub metrics: Metrics,
    /// Whether any output was verified.
    pub has_verified: bool,
}

/// A number that looks random, from the high bits of a product.
pub fn scatter(number: usize) -> usize {
    (number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

/// Blocks that push later allocations, such as a reader's state, to other addresses. They are of
/// several sizes because each takes the free space that a block of about its size would get.
pub fn shift_heap(placement: usize) -> [Vec<u8>; 4] {
    [2 << 10, 8 << 10, 24 << 10, 64 << 10]
        .map(|size| black_box(Vec::with_capacity(size + scatter(placement + size) % 4096)))
}

/// Runs `body` under this many more frames of stack.
#[inline(never)]
fn shift_stack<T>(frames: usize, body: &mut dyn FnMut() -> T) -> T {
    let frame = black_box([0_u8; 48]);
    let result = if frames == 0 { body() } else { shift_stack(frames - 1, body) };
    black_box(&frame);
    result
}

/// Takes more branches at random than a predictor has entries, which crowds out what it has learnt of an input.
#[inline(never)]
fn flood_predictor(seed: usize) {
    let mut state = scatter(seed) as u64 | 1 << 40;
    for _ in 0..32_768 {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        macro_rules! branch_on {
            ($($bit:literal)+) => { $(if state >> $bit & 1 == 1 { black_box($bit); })+ };
        }
        branch_on!(48 49 50 51 52 53 54 55);
    }
}

/// A variant that is ready to run.
pub struct Sampler<'a> {
    runner: Runner<'a>,
    /// Of its last run.
    number: usize,
    /// Whether it is known to have threads or children.
    pub has_helpers: bool,
}

impl<'a> Sampler<'a> {
    /// Its runs are numbered from after `first_number`.
    pub fn new(runner: Runner<'a>, first_number: usize) -> Self {
        Self { runner, number: first_number, has_helpers: false }
    }

    /// Runs it once.
    pub fn run<'c>(&mut self, placement: usize, audit: Audit, stopwatch: &'c mut dyn Stopwatch) -> Checked<Turn<'c>> {
        self.number += 1;
        let mut turn = Turn::new(placement, self.number, audit, stopwatch);
        (self.runner)(&mut turn).map(|()| turn)
    }

    /// A first run, with all of its output verified.
    pub fn check(&mut self) -> Checked<Sample> {
        let clock = Clock::start(self.has_helpers);
        let Turn { metrics, has_verified, .. } = self.run(0, Audit::Whole, &mut ())?;
        Ok(Sample { cost: clock.stop(), clock_ghz: None, metrics, has_verified })
    }

    /// Takes its turn.
    pub fn sample(&mut self, instructions: Instructions) -> Checked<Sample> {
        let Instructions { placement, warms_up, forgets, runs, secret } = instructions;
        let _blocks = shift_heap(placement);
        shift_stack(scatter(placement) % 64, &mut || {
            if warms_up {
                self.run(placement, Audit::Nothing, &mut ())?;
            }
            if forgets {
                flood_predictor(placement + self.number);
            }
            let mut sample = Sample::default();
            let mut work = 0.0;
            let mut clock = Clock::start(self.has_helpers);
            for run in 0..runs {
                let audit = secret.filter(|secret| scatter(*secret) % runs == run).map_or(Audit::Nothing, Audit::Spot);
                let turn = self.run(placement, audit, &mut clock)?;
                work += turn.work;
                sample.has_verified |= turn.has_verified;
                sample.metrics = turn.metrics;
            }
            let Cost { time, cpu, taken, had_helpers } = clock.stop();
            sample.clock_ghz = super::frequency::clock_ghz();
            Ok(Sample { cost: Cost { time: time / work, cpu: cpu / work, taken: taken / work, had_helpers }, ..sample })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_follows_a_warm_up_and_verifies_one_of_its_runs_which_all_differ() {
        let mut calls = Vec::new();
        let runner: Runner<'_> = Box::new(|turn| {
            calls.push((turn.number, turn.audit, (&raw const turn).addr()));
            Ok(())
        });
        let mut sampler = Sampler::new(runner, 0);
        for placement in [1, 2] {
            sampler
                .sample(Instructions { placement, warms_up: true, forgets: false, runs: 3, secret: Some(7) })
                .unwrap();
        }
        drop(sampler);
        assert!(calls.iter().map(|call| call.0).eq(1..=8));
        assert!(calls[0].1 == Audit::Nothing && calls[..4].iter().filter(|call| call.1 == Audit::Spot(7)).count() == 1);
        assert_ne!(calls[0].2, calls[4].2, "the stack moves");
    }
}
