//! Ranges of strings, tested where the strings lie in a PLAIN page or a dictionary.

use crate::column::{DecodeError, Result, WINDOW, load_word, opaque};
use crate::memory::{BYTES_AHEAD, prefetch};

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

    pub(super) fn holds(&self, text: &[u8]) -> bool {
        &self.low[..] <= text && self.end.as_ref().is_none_or(|end| text < &end[..])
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
    prefixes.iter_mut().enumerate().for_each(|(row, own)| *own = prefix(page, place(row).start, place(row).len()));
    verdicts.fill(0);
    for &TextRange { prefixes: [low, end], .. } in ranges {
        for (verdict, &own) in verdicts.iter_mut().zip(&*prefixes) {
            *verdict |= (u8::from((low < own) & (own < end)) * INSIDE) | (u8::from((own == low) | (own == end)) * TIED);
        }
    }
    if verdicts.iter().fold(0, |any, verdict| any | verdict) & TIED != 0 {
        for (row, verdict) in verdicts.iter_mut().enumerate().filter(|(_, verdict)| **verdict >= TIED) {
            *verdict = ranges.iter().any(|range| range.holds(&page[place(row)])).into();
        }
    }
    Ok(())
}
