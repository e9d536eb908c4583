//! Random cases that shrink.
//!
//! A case's shape (its type, its pages, their rows) is read off a tape of bytes, where a smaller byte picks
//! an earlier and simpler choice. Its bulk comes from a seeded generator. proptest shrinks the tape.

use proptest::prelude::{Strategy, any};
use proptest::test_runner::{Config, RngSeed};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

const TAPE_BYTES: usize = 48;

/// The choices that make one case. It dereferences to the generator of the bulk.
#[derive(Clone, Debug)]
pub struct Dice {
    tape: Vec<u8>,
    bulk: Pcg64Mcg,
}

/// Any dice.
pub fn dice() -> impl Strategy<Value = Dice> {
    (any::<[u8; TAPE_BYTES]>(), any::<u64>()).prop_map(|(tape, seed)| Dice { tape: tape.into(), ..Dice::seeded(seed) })
}

/// The same cases in every run: this many, or as many as `PROPTEST_CASES` says.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |_| Config::default().cases);
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 2000,
        ..Config::default()
    }
}

impl Dice {
    /// Dice without a tape, which do not shrink.
    pub fn seeded(seed: u64) -> Self {
        Self { tape: Vec::new(), bulk: Pcg64Mcg::seed_from_u64(seed) }
    }

    /// A choice of shape. The simplest stands first.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        let byte = self.tape.pop().unwrap_or_else(|| self.bulk.random());
        choices[usize::from(byte) * choices.len() / 256]
    }

    /// A choice within the bulk.
    pub fn any<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.bulk).expect("there is a choice")
    }
}

impl std::ops::Deref for Dice {
    type Target = Pcg64Mcg;

    fn deref(&self) -> &Pcg64Mcg {
        &self.bulk
    }
}

impl std::ops::DerefMut for Dice {
    fn deref_mut(&mut self) -> &mut Pcg64Mcg {
        &mut self.bulk
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::columns::random_chunk;
    use proptest::test_runner::{TestError, TestRunner};

    #[test]
    fn a_failure_shrinks_to_the_fewest_rows_that_show_it() {
        let rows = |mut dice: Dice| random_chunk(&mut dice).pages.iter().map(|page| page.rows).collect::<Vec<_>>();
        let outcome = TestRunner::new(seeded(100)).run(&dice(), |dice| {
            proptest::prop_assert!(rows(dice).iter().all(|&rows| rows < 1000));
            Ok(())
        });
        let Err(TestError::Fail(_, shrunk)) = outcome else { panic!("some page has 1,000 rows") };
        assert_eq!(rows(shrunk).iter().sum::<usize>(), 1000);
    }
}
