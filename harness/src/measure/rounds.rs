//! The one rounds loop: every variant takes a turn in each round, in an order that keeps changing.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// Past this many times its seconds, a worker stops short of its least rounds.
const LONGEST_OVERRUN: f64 = 5.0;

/// How long one worker samples.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Rounds {
    pub(crate) least: usize,
    pub(crate) most: usize,
    pub(crate) seconds: f64,
}

/// The variants of one case.
pub(crate) trait Rotation {
    fn count(&self) -> usize;
    /// Readies the next round. Returns false if too few variants are left for one.
    fn begin_round(&mut self) -> Result<bool>;
    fn take_turn(&mut self, variant: usize, round: usize) -> Result<()>;
}

/// Rotates with each round and runs backward in every other, so no variant keeps its place or its neighbour.
fn order_of_turns(count: usize, round: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |turn| (round / 2 + if round.is_multiple_of(2) { turn } else { count - 1 - turn }) % count)
}

impl Rounds {
    pub(crate) fn exactly(rounds: usize) -> Self {
        Self { least: rounds, most: rounds, seconds: f64::MAX }
    }

    /// Returns how many rounds were played. `rotation` picks the order of the first.
    pub(crate) fn play(self, variants: &mut dyn Rotation, rotation: usize) -> Result<usize> {
        let started = Instant::now();
        for round in 0..self.most {
            let share_used = started.elapsed().as_secs_f64() / self.seconds;
            let is_late = round > 0 && share_used >= if round >= self.least { 1.0 } else { LONGEST_OVERRUN };
            if is_late || !variants.begin_round()? {
                return Ok(round);
            }
            order_of_turns(variants.count(), rotation + round)
                .try_for_each(|variant| variants.take_turn(variant, round))?;
        }
        Ok(self.most)
    }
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
