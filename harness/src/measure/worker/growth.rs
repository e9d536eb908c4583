//! How a kernel's time grows with its input, which tells one that is slow from one that hangs.

use std::time::Duration;

/// Tests up to this size are all one tier. Past it, each doubling is another.
const FIRST_TIER: usize = 130;
/// A time is taken to grow at least with the size, and at most with its cube.
const EXPONENTS: (f64, f64) = (1.0, 3.0);
/// Shorter times are mostly the check's own, and too noisy to give up a tier for.
const TELLING: Duration = Duration::from_millis(20);
/// A tier is left out if one test is expected to take this share of the timeout, or all together twice the timeout.
const SHARE_OF_TIMEOUT: f64 = 0.25;

pub(super) fn tier(size: usize) -> u32 {
    size.max(FIRST_TIER).ilog2() + u32::from(size > FIRST_TIER)
}

/// The longest size and the slowest time of each tier so far, in rising order.
#[derive(Default)]
pub(super) struct Growth(Vec<(usize, f64)>);

impl Growth {
    pub(super) fn add(&mut self, size: usize, seconds: f64) {
        match self.0.iter_mut().find(|(known, _)| tier(*known) == tier(size)) {
            Some(known) => *known = (known.0.max(size), known.1.max(seconds)),
            None => self.0.push((size, seconds)),
        }
    }

    /// The seconds that a test of this size should take, going by the tiers before its own.
    fn expected(&self, size: usize) -> Option<(f64, f64)> {
        let earlier = &self.0[..self.0.iter().take_while(|(known, _)| tier(*known) < tier(size)).count()];
        let &(last_size, last_time) = earlier.last()?;
        // A tier that is only a little shorter says nothing of the exponent.
        let before = earlier.iter().rfind(|(known, _)| 2 * known <= last_size);
        let exponent = before
            .map_or(2.0, |&(known, time)| (last_time / time).ln() / (last_size as f64 / known.max(1) as f64).ln());
        Some((
            last_time,
            last_time * (size as f64 / last_size.max(1) as f64).powf(exponent.clamp(EXPONENTS.0, EXPONENTS.1)),
        ))
    }

    /// Whether a test of this size could run into the timeout by slowness alone.
    pub(super) fn explains_timeout(&self, size: usize, timeout: Duration) -> bool {
        self.expected(size).is_some_and(|(_, expected)| expected > SHARE_OF_TIMEOUT * timeout.as_secs_f64())
    }

    /// Whether so many tests of this size would take too long to be worth starting.
    pub(super) fn forbids(&self, size: usize, tests: usize, timeout: Duration) -> bool {
        self.expected(size).is_some_and(|(last_time, expected)| {
            let is_long = self.explains_timeout(size, timeout) || expected * tests as f64 > 2.0 * timeout.as_secs_f64();
            is_long && last_time > TELLING.as_secs_f64()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quadratic_kernel_is_spared_what_a_linear_one_must_do() {
        let after = |seconds: fn(f64) -> f64| {
            let mut growth = Growth::default();
            [130, 8193, 20_003, 70_001].into_iter().for_each(|size| growth.add(size, seconds(size as f64)));
            [
                growth.forbids(1_100_003, 1, Duration::from_secs(5)),
                growth.explains_timeout(1_100_003, Duration::from_secs(5)),
            ]
        };
        assert_eq!(after(|size| size * size * 1e-10), [true; 2]);
        assert_eq!(after(|size| size * 5e-7), [false; 2]);
    }
}
