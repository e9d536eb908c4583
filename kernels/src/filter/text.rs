//! Ranges of strings, tested where the strings lie in a PLAIN page or a dictionary.

use crate::column::{DecodeError, Result, WINDOW, load_word, opaque};
use crate::memory::{BYTES_AHEAD, prefetch};

/// If more than one string in this many starts as an end of a range does, a second vector pass is the cheaper way on.
const MANY_TIES: usize = 32;

/// The first eight bytes as a number that orders as they do, with zeros for those that are missing.
#[inline(always)]
fn prefix(bytes: &[u8], start: usize, len: usize) -> u64 {
    load_word(bytes, start).swap_bytes() & !u64::MAX.checked_shr(8 * len.min(8) as u32).unwrap_or(0)
}

/// The strings from one up to, and not including, another.
pub(super) struct TextRange {
    low: Vec<u8>,
    end: Option<Vec<u8>>,
    /// Those of the two. A prefix between them settles that its string is in the range, and one outside that it is not.
    pub(super) prefixes: [u64; 2],
}

impl TextRange {
    /// `None` if it is empty.
    pub(super) fn new(low: Vec<u8>, end: Option<Vec<u8>>) -> Option<Self> {
        let prefixes = [prefix(&low, 0, low.len()), end.as_ref().map_or(u64::MAX, |end| prefix(end, 0, end.len()))];
        end.as_ref().is_none_or(|end| low < *end).then_some(Self { low, end, prefixes })
    }

    fn has_short_ends(&self) -> bool {
        self.end.iter().chain([&self.low]).all(|end| end.len() <= size_of::<u64>())
    }

    pub(super) fn holds(&self, text: &[u8]) -> bool {
        &self.low[..] <= text && self.end.as_ref().is_none_or(|end| text < &end[..])
    }
}

/// Sets the verdicts of the strings in a range whose ends are no longer than a prefix. If a string has the prefix of such an
/// end, one of the two starts with the other, so the shorter is the lesser. In `phrase <> ''`, that is every empty string.
#[inline(always)]
fn judge_by_lengths(range: &TextRange, prefixes: &[u64], starts: &[u32], verdicts: &mut [u8]) {
    let [low, end] = range.prefixes;
    let [low_len, end_len] = [range.low.len() as u32, range.end.as_ref().map_or(u32::MAX, |end| end.len() as u32)];
    let lens = starts.iter().zip(&starts[1..]).map(|(start, next)| next - start - 4);
    for (verdict, (&head, len)) in verdicts.iter_mut().zip(prefixes.iter().zip(lens)) {
        let is_from_low = (low < head) | (low == head) & (low_len <= len);
        let is_before_end = (head < end) | (head == end) & (len < end_len);
        *verdict |= u8::from(is_from_low & is_before_end);
    }
}

/// Takes one PLAIN string fewer than `starts` has places, and returns their bytes. Notes where each one's length
/// stands, and then where the last one ends.
#[inline(always)]
pub(super) fn find_starts<'a>(bytes: &mut &'a [u8], starts: &mut [u32]) -> Result<&'a [u8]> {
    let page = &bytes[..bytes.len().min(i32::MAX as usize)];
    let mut at = 0;
    for start in &mut starts[1..] {
        let len = page.get(at..at + 4).ok_or(DecodeError::Truncated)?;
        prefetch(len.as_ptr().wrapping_add(BYTES_AHEAD));
        // The first sum runs beside the load, and only the second after it.
        at = opaque(at + 4) + bytemuck::pod_read_unaligned::<u32>(len) as usize;
        *start = at as u32;
    }
    starts[0] = 0;
    bytes.split_off(..at).filter(|_| at <= page.len()).ok_or(DecodeError::Truncated)
}

/// Takes a PLAIN string from `bytes` for each of at most a window of verdicts, and sets that to whether any range
/// holds it. Vector comparisons of their prefixes settle all but the strings that start as an end of a range does.
#[inline(always)]
pub(super) fn judge_plain(ranges: &[TextRange], bytes: &mut &[u8], verdicts: &mut [u8]) -> Result<()> {
    const INSIDE: u8 = 1;
    const TIED: u8 = 2;
    let (mut starts, mut prefixes) = ([0; WINDOW + 1], [0; WINDOW]);
    let page = *bytes;
    find_starts(bytes, &mut starts[..=verdicts.len()])?;
    let place = |row: usize| starts[row] as usize + 4..starts[row + 1] as usize;
    let prefixes = &mut prefixes[..verdicts.len()];
    prefixes.iter_mut().enumerate().for_each(|(row, head)| *head = prefix(page, place(row).start, place(row).len()));
    verdicts.fill(0);
    for &TextRange { prefixes: [low, end], .. } in ranges {
        for (verdict, &head) in verdicts.iter_mut().zip(&*prefixes) {
            *verdict |=
                (u8::from((low < head) & (head < end)) * INSIDE) | (u8::from((head == low) | (head == end)) * TIED);
        }
    }
    let ties = usize::from(verdicts.iter().map(|verdict| u16::from(verdict / TIED)).sum::<u16>());
    if ties * MANY_TIES > verdicts.len() && ranges.iter().all(TextRange::has_short_ends) {
        verdicts.fill(0);
        for range in ranges {
            judge_by_lengths(range, prefixes, &starts, verdicts);
        }
    } else if ties > 0 {
        for (row, verdict) in verdicts.iter_mut().enumerate().filter(|(_, verdict)| **verdict >= TIED) {
            *verdict = ranges.iter().any(|range| range.holds(&page[place(row)])).into();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_that_differ_only_in_zeros_at_their_end_are_told_apart() {
        let stems = [&b""[..], b"a", b"abcdefg", &[0xff; 8]];
        let texts: Vec<Vec<u8>> =
            stems.iter().flat_map(|stem| [0, 1, 2, 8].map(|zeros| [stem, &[0; 8][..zeros]].concat())).collect();
        let page: Vec<u8> =
            texts.iter().flat_map(|text| [&(text.len() as u32).to_le_bytes(), &text[..]].concat()).collect();
        let ends = || texts.iter().cloned().map(Some).chain([None]);
        for range in texts.iter().flat_map(|low| ends().filter_map(|end| TextRange::new(low.clone(), end))) {
            let mut verdicts = vec![0; texts.len()];
            judge_plain(std::slice::from_ref(&range), &mut &page[..], &mut verdicts).unwrap();
            assert_eq!(verdicts, Vec::from_iter(texts.iter().map(|text| u8::from(range.holds(text)))));
        }
    }
}
