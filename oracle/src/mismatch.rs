//! Says where an output first differs from the oracle's.

use crate::{Checked, Refusal};
use std::fmt::Debug;

/// Values shown on each side of the one that differs.
const NEIGHBOURS: usize = 2;

/// Stored bytes as a person reads them: a number if they have a number's size, and NULL for `None`.
pub fn show_bytes(bytes: Option<&[u8]>) -> String {
    match bytes {
        None => "NULL".into(),
        Some(bytes) if bytes.len() == 4 => bytemuck::pod_read_unaligned::<i32>(bytes).to_string(),
        Some(bytes) if bytes.len() == 8 => bytemuck::pod_read_unaligned::<i64>(bytes).to_string(),
        Some(bytes) => bytes.iter().take(32).fold("0x".into(), |text, byte| format!("{text}{byte:02x}")),
    }
}

/// The difference at `place`. Each side gives the text of a place, or `None` where it has none.
pub fn at(
    noun: &str,
    place: usize,
    expected: impl Fn(usize) -> Option<String>,
    actual: impl Fn(usize) -> Option<String>,
) -> Refusal {
    let is_shown = |near: &usize| expected(*near).or(actual(*near)).is_some();
    let around: Vec<usize> = (place.saturating_sub(NEIGHBOURS)..=place + NEIGHBOURS).filter(is_shown).collect();
    let list = |side: &dyn Fn(usize) -> Option<String>| {
        around.iter().filter_map(|&near| side(near)).collect::<Vec<_>>().join(", ")
    };
    Refusal::Wrong(format!(
        "{noun} {place} differs from the oracle's: expected {}, actual {}\nits neighbours from {noun} {}: expected [{}], actual [{}]",
        expected(place).unwrap_or("nothing".into()),
        actual(place).unwrap_or("nothing".into()),
        around.first().unwrap_or(&place),
        list(&expected),
        list(&actual)
    ))
}

/// Wrong at the first place where the two differ.
pub fn compare_with<T: PartialEq>(
    noun: &str,
    expected: &[T],
    actual: &[T],
    show: impl Fn(&T) -> String,
) -> Checked<()> {
    if expected == actual {
        return Ok(());
    }
    let place = expected.iter().zip(actual).take_while(|(expected, actual)| expected == actual).count();
    Err(at(noun, place, |near| expected.get(near).map(&show), |near| actual.get(near).map(&show)))
}

/// [`compare_with`] for values that print themselves.
pub fn compare<T: PartialEq + Debug>(noun: &str, expected: &[T], actual: &[T]) -> Checked<()> {
    compare_with(noun, expected, actual, |value| format!("{value:?}"))
}

/// [`compare`] for the part of an output that starts at `first`.
pub fn compare_from<T: PartialEq + Debug>(noun: &str, first: usize, expected: &[T], actual: &[T]) -> Checked<()> {
    if expected == actual {
        return Ok(());
    }
    let place = expected.iter().zip(actual).take_while(|(expected, actual)| expected == actual).count();
    let show = |side: &[T], near: usize| Some(format!("{:?}", side.get(near.checked_sub(first)?)?));
    Err(at(noun, first + place, |near| show(expected, near), |near| show(actual, near)))
}

/// Wrong unless there are as many as expected.
pub fn compare_count(noun: &str, expected: usize, actual: usize) -> Checked<()> {
    (expected == actual)
        .then_some(())
        .ok_or_else(|| Refusal::Wrong(format!("it gave {actual} {noun}s instead of {expected}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mismatch_shows_its_row_and_neighbours() {
        let reason = |actual: &[u8]| format!("{:?}", compare("row", &[1, 2, 3, 4, 5], actual).unwrap_err());
        assert!(reason(&[1, 2, 3, 9, 5]).contains("row 3 differs from the oracle's: expected 4, actual 9"));
        assert!(reason(&[1, 2, 3, 9, 5]).contains("from row 1: expected [2, 3, 4, 5], actual [2, 3, 9, 5]"));
        assert!(reason(&[1, 2, 3, 4]).contains("expected 5, actual nothing"));
    }
}
