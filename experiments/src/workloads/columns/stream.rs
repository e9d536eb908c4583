//! The timed loop of a step that works a window at a time.

use crate::{Checked, Turn};
use lanebench_oracle::mismatch;
use std::fmt::Debug;
use std::hint::black_box;
use std::ops::Not;

/// Has `fill` write each window of `expected` into `buffer`, given the place of its first value. An audited window
/// starts out with every value wrong.
#[inline(always)]
pub(super) fn run_windows<T: Copy + PartialEq + Debug + Not<Output = T>>(
    turn: &mut Turn<'_>,
    noun: &str,
    expected: &[T],
    buffer: &mut [T],
    mut fill: impl FnMut(usize, &mut [T]) -> Checked<()>,
) -> Checked<()> {
    let size = buffer.len();
    let audited = turn.audited(expected.len().div_ceil(size));
    for (number, right) in expected.chunks(size).enumerate() {
        let out = &mut buffer[..right.len()];
        if audited.contains(&number) {
            turn.untimed(|| out.iter_mut().zip(right).for_each(|(out, &right)| *out = !right));
        }
        fill(number * size, out)?;
        if audited.contains(&number) {
            turn.verify(|| mismatch::compare_from(noun, number * size, right, out))?;
        }
        black_box(out);
    }
    Ok(())
}

/// Follows a built-in step that hands on its output in parts of its own choosing.
pub(super) fn run_stream<T: PartialEq + Debug>(
    turn: &mut Turn<'_>,
    noun: &str,
    expected: &[T],
    produce: impl FnOnce(&mut dyn FnMut(&[T])) -> Checked<()>,
) -> Checked<()> {
    let audited = turn.audited(expected.len());
    let mut done = 0;
    let mut outcome = Ok(());
    produce(&mut |part| {
        if done < audited.end && audited.start < done + part.len() && outcome.is_ok() {
            let right = expected.get(done..done + part.len()).unwrap_or_default();
            outcome = turn.verify(|| mismatch::compare_from(noun, done, right, part));
        }
        done += black_box(part).len();
    })?;
    outcome.and_then(|()| mismatch::compare_count(noun, expected.len(), done))
}
