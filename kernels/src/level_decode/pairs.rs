//! Scattered NULLs make most writers alternate a run of present rows with a few literal groups.
//! Such a pair of one-bit runs is taken in one step, with no branch that depends on its lengths.
//!
//! A run's header is its length, shifted left by one, with the low bit set for a literal run. Lengths
//! of literal runs count groups of eight rows. So 40 present rows and then two groups are:
//!
//! ```text
//! 0x50     0x01    0x05     0xfb 0x7f    the next pair …
//! 40 << 1  level   2<<1|1   16 rows
//! ```
//!
//! From 64 repeats on, the first header takes a second byte and the rest moves by one. A decoder that
//! goes run by run branches on the kind of run, on the header's size and on the number of groups, and
//! mispredicts about once a pair. Here the bitmap starts as all ones, so the repeats only move `row`.
//! Eight bytes are loaded where the groups start, those past the groups are set to ones, and one store
//! puts them all at `row`. Any other shape of runs ends the loop, and `bitmap.rs` takes it.

use crate::column::{Bitmap, Hybrid, Run, WINDOW, load_word};
use std::hint::select_unpredictable;

/// A shorter repeated run may share its byte of the bitmap with the NULLs before it.
const LEAST_REPEATS: u32 = 8;
/// More groups do not fit in one store.
const MOST_GROUPS: usize = 7;
/// The shortest run whose header has three bytes.
const LONG_RUN: usize = 1 << 13;

/// By a header's first byte: the repeats that it gives past the least, and what each unit of the
/// next byte adds. A literal run's header gives a long run, which is no pair.
static REPEATS: [[u32; 2]; 256] = {
    let mut table = [[LONG_RUN as u32, 0]; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte as usize] = [((byte & 0x7f_u32) >> 1).wrapping_sub(LEAST_REPEATS), (byte >> 7) * 64];
        byte += 2;
    }
    table
};

/// By the number of groups: the bits past them.
static PAST_GROUPS: [u64; MOST_GROUPS + 1] = [!0, !0 << 8, !0 << 16, !0 << 24, !0 << 32, !0 << 40, !0 << 48, !0 << 56];

/// Most windows begin inside a pair. Takes the rest of it, and returns its rows.
#[inline(always)]
pub(super) fn finish(stream: &mut Hybrid<'_>, rows: usize, out: &mut Bitmap) -> usize {
    let Some(bytes) = stream.rest.first_chunk::<16>() else { return 0 };
    let left = stream.left;
    let groups = usize::from(bytes[0] >> 1);
    let taken = match stream.run {
        Run::Repeated(1) if bytes[0] & 1 == 1 && (1..=MOST_GROUPS).contains(&groups) && left + 8 * groups <= rows => {
            out.overwrite(left, load_word(bytes, 1) | PAST_GROUPS[groups]);
            stream.rest = &stream.rest[1 + groups..];
            left + 8 * groups
        }
        Run::Literal { packed, next } if left <= rows.min(8 * MOST_GROUPS) => {
            out.overwrite(0, load_word(packed, next / 8) >> (next % 8) | !0 << left);
            left
        }
        _ => return 0,
    };
    stream.left = 0;
    taken
}

/// Starts between two runs, stops at the window's end or before any other shape, and returns the
/// row that it reached.
#[inline(always)]
pub(super) fn decode(stream: &mut Hybrid<'_>, row: usize, rows: usize, out: &mut Bitmap) -> usize {
    // These limits change nothing, but spare the loop its checks.
    let mut row = row.min(WINDOW);
    let rows = rows.min(WINDOW);
    let bytes = stream.rest;
    let mut at = 0;
    let Some(last) = bytes.len().checked_sub(16) else { return row };
    while at <= last {
        let pair = &bytes[at..at + 16];
        // Each step waits for the one before only through `next`: a load, a shift, a sum and a choice.
        let is_long = pair[0] >= 0x80;
        let next =
            select_unpredictable(is_long, at + 4 + usize::from(pair[3] >> 1), at + 3 + usize::from(pair[2] >> 1));
        let word = load_word(pair, 0);
        let literals_at = 3 + usize::from(is_long);
        // The repeated level, then the literal run's header; bit 7 of the first byte adds 8 to the shift.
        // A level of 1 and `g` groups are `0x0301 + (g - 1) * 0x200`. After the subtraction, any other
        // two bytes leave a bit among the low nine, which the rotation makes a large number.
        let middle = (word >> (8 + (word >> 4 & 8))) as u16;
        let last_group = u32::from(middle).wrapping_sub(0x0301).rotate_right(9) as usize;
        if last_group >= MOST_GROUPS {
            break;
        }
        let [low, unit] = REPEATS[usize::from(pair[0])];
        // Too few repeats wrap around, so one test finds them, the window's end and a long run.
        let repeats = low.wrapping_add(unit * u32::from(pair[1])) as usize + LEAST_REPEATS as usize;
        let start = row + repeats;
        let present = load_word(pair, literals_at) | PAST_GROUPS[last_group + 1];
        let end = start + 8 * (last_group + 1);
        if end >= rows {
            if repeats >= LONG_RUN {
                break;
            }
            (stream.left, stream.run, stream.rest) = if start >= rows {
                (start - rows, Run::Repeated(1), &bytes[at + literals_at - 1..])
            } else {
                out.overwrite(start, present);
                (end - rows, Run::Literal { packed: &bytes[at + literals_at..], next: rows - start }, &bytes[next..])
            };
            return rows;
        }
        out.overwrite(start, present);
        (at, row) = (next, end);
    }
    stream.rest = &bytes[at..];
    row
}
