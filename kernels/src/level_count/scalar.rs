//! The loop that the ticket's fix adds.

/// Sums in 32 bits, as C++ does with `int`: wider sums vectorise worse.
#[inline]
pub(crate) fn count(levels: &[u8], max_level: u8) -> usize {
    let part = |levels: &[u8]| levels.iter().map(|&level| u32::from(level >= max_level)).sum::<u32>() as usize;
    levels.chunks(u32::MAX as usize).map(part).sum()
}
