//! SQL's LIKE.

use super::text::find_starts;
use crate::column::{Result, WINDOW};
use wide::u8x16;

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Bytes(Vec<u8>),
    /// `_`
    Character,
}

pub(super) struct Like {
    /// What stands before the first `%`, between each two, and after the last.
    segments: Vec<Vec<Part>>,
    /// The longest run of plain bytes, which every match holds.
    needle: Vec<u8>,
}

/// The places that one step of a search tests.
const STEP: usize = 32;

/// Where `needle`, which is not empty, first starts among the first [`STEP`] places of `bytes`. Vectors compare its
/// first, middle and last bytes, and few places get past that.
#[inline(always)]
fn find_in_step(bytes: &[u8], needle: &[u8], probes: &[(usize, u8x16); 3]) -> Option<usize> {
    let mut halves = [u8x16::splat(0xff); 2];
    for &(place, wanted) in probes {
        let [low, high]: [u8x16; 2] = bytemuck::pod_read_unaligned(&bytes[place..place + STEP]);
        halves = [halves[0] & low.simd_eq(wanted), halves[1] & high.simd_eq(wanted)];
    }
    let mut candidates = halves[0].to_bitmask() | halves[1].to_bitmask() << 16;
    while candidates != 0 {
        let place = candidates.trailing_zeros() as usize;
        if bytes[place..].starts_with(needle) {
            return Some(place);
        }
        candidates &= candidates - 1;
    }
    None
}

/// Where `needle` first starts in `text`.
#[inline(always)]
fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(last) = needle.len().checked_sub(1) else { return Some(0) };
    let probe = |place: usize| (place, u8x16::splat(needle[place]));
    let probes = &[probe(0), probe(last / 2), probe(last)];
    let mut rest = text;
    while let Some(bytes) = rest.get(..last + STEP) {
        if let Some(place) = find_in_step(bytes, needle, probes) {
            return Some(text.len() - rest.len() + place);
        }
        rest = &rest[STEP..];
    }
    let place = if last < STEP {
        let mut padded = [0; 2 * STEP];
        padded[..rest.len()].copy_from_slice(rest);
        find_in_step(&padded, needle, probes).filter(|place| place + last < rest.len())
    } else {
        rest.windows(needle.len()).position(|window| window == needle)
    };
    place.map(|place| text.len() - rest.len() + place)
}

/// Where a match of the segment ends, if it starts at `at`.
fn end_of(segment: &[Part], text: &[u8], at: usize) -> Option<usize> {
    segment.iter().try_fold(at, |at, part| match part {
        Part::Bytes(bytes) => text.get(at..)?.starts_with(bytes).then_some(at + bytes.len()),
        // The bytes of a character after its first all start with the bits 10.
        Part::Character => Some(at + 1 + text.get(at + 1..)?.iter().take_while(|&&byte| byte >> 6 == 2).count()),
    })
}

impl Like {
    pub(super) fn new(pattern: &[u8]) -> Self {
        let mut segments = vec![Vec::new()];
        let mut bytes = pattern.iter().copied();
        while let Some(byte) = bytes.next() {
            let segment: &mut Vec<Part> = segments.last_mut().expect("there is one");
            match byte {
                b'%' => segments.push(Vec::new()),
                b'_' => segment.push(Part::Character),
                _ => {
                    let plain = if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte };
                    match segment.last_mut() {
                        Some(Part::Bytes(run)) => run.push(plain),
                        _ => segment.push(Part::Bytes(vec![plain])),
                    }
                }
            }
        }
        let runs =
            segments.iter().flatten().filter_map(|part| if let Part::Bytes(run) = part { Some(run) } else { None });
        Self { needle: runs.max_by_key(|run| run.len()).cloned().unwrap_or_default(), segments }
    }

    /// A segment between two `%` takes the first place that it fits, which leaves the most for those after it.
    pub(super) fn matches(&self, text: &[u8]) -> bool {
        let first = end_of(&self.segments[0], text, 0);
        let Some((last, middle)) = self.segments[1..].split_last() else { return first == Some(text.len()) };
        let seek = |at: usize, segment: &Vec<Part>| match &segment[..] {
            [Part::Bytes(bytes)] => Some(at + find(&text[at..], bytes)? + bytes.len()),
            _ => (at..=text.len()).find_map(|start| end_of(segment, text, start)),
        };
        let reached = first.and_then(|at| middle.iter().try_fold(at, seek));
        reached.is_some_and(|at| match &last[..] {
            [Part::Bytes(suffix)] => text[at..].ends_with(suffix),
            _ => (at..=text.len()).rev().any(|start| end_of(last, text, start) == Some(text.len())),
        })
    }

    /// Takes a PLAIN string from `bytes` for each of at most a window of verdicts, and sets that to whether it matches.
    ///
    /// The needle is sought through the page as one text, lengths and all. Only a string in which a find starts is
    /// matched, and the others cost no more than the step over their lengths.
    #[inline(always)]
    pub(super) fn judge_plain(&self, bytes: &mut &[u8], verdicts: &mut [u8]) -> Result<()> {
        let mut starts = [0; WINDOW + 1];
        let page = find_starts(bytes, &mut starts[..=verdicts.len()])?;
        let starts = &starts[..=verdicts.len()];
        verdicts.fill(0);
        let needle_suffices = matches!(&self.segments[..], [a, only, b] if a.is_empty() && b.is_empty() && matches!(only[..], [Part::Bytes(_)]));
        let mut next = 0;
        while next < verdicts.len()
            && let Some(found) = find(&page[starts[next] as usize..], &self.needle)
        {
            let found = starts[next] + found as u32;
            next += starts[next + 1..].iter().take_while(|&&start| start <= found).count();
            let place = starts[next] as usize + 4..starts[next + 1] as usize;
            let holds_needle = place.start <= found as usize && found as usize + self.needle.len() <= place.end;
            verdicts[next] = (needle_suffices && holds_needle || self.matches(&page[place])).into();
            next += 1;
        }
        Ok(())
    }
}
