//! Levels straight to a bitmap. It starts as all ones, so a run of present rows costs an addition.

use crate::bit_unpack::{BLOCK, Unpack};
use crate::column::{Bitmap, DecodeError, Hybrid, Result, Run, WINDOW, load_word};
use std::hint::select_unpredictable;

/// The bits of an eight-byte load that are usable at any bit offset.
const STEP: usize = 56;

pub(super) fn fill<T: Unpack>(stream: &mut Hybrid<'_>, max_level: u8, rows: usize, out: &mut Bitmap) -> Result<()> {
    if rows > WINDOW {
        return Err(DecodeError::BadRequest);
    }
    decode(T::get(), stream, max_level, rows, out)
}

/// One copy per tier, whatever the column's type.
pub(crate) fn decode<T: Unpack>(
    tier: T,
    stream: &mut Hybrid<'_>,
    max_level: u8,
    rows: usize,
    out: &mut Bitmap,
) -> Result<()> {
    tier.enter(
        #[inline(always)]
        || {
            let mut local = *stream;
            let one_bit = local.width == 1 && max_level == 1;
            let mut row = 0;
            out.start();
            while row < rows {
                if one_bit && local.left == 0 {
                    row = decode_pairs(&mut local.rest, row, rows, out);
                }
                let (run, count) = local.take(rows - row)?;
                match run {
                    Run::Repeated(level) if level >= max_level.into() => {}
                    Run::Repeated(_) if count == rows => out.set_absent(rows),
                    Run::Repeated(_) => clear_each(out, row, count, |_, _| 0),
                    Run::Literal { packed, next } if one_bit => {
                        clear_each(
                            out,
                            row,
                            count,
                            #[inline(always)]
                            |done, _| load_word(packed, (next + done) / 8) >> ((next + done) % 8),
                        );
                    }
                    Run::Literal { packed, next } => clear_each(
                        out,
                        row,
                        count,
                        #[inline(always)]
                        |done, len| present_bits(tier, packed, local.width, next + done, len, max_level),
                    ),
                }
                row += count;
            }
            out.finish(rows);
            *stream = local;
            Ok(())
        },
    )
}

/// Scattered NULLs make most writers alternate a run of present rows with a few literal groups.
/// This takes such a pair from one load, with no branch that depends on its lengths. It stops
/// before any other shape, and before the window's last row.
#[inline(always)]
fn decode_pairs(rest: &mut &[u8], mut row: usize, rows: usize, out: &mut Bitmap) -> usize {
    let (bytes, mut at) = (*rest, 0);
    while let Some(pair) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>) {
        // Each step waits for the one before only through `next`: a load, a shift, a sum and a choice.
        let is_long = pair[0] >= 0x80;
        let next =
            select_unpredictable(is_long, at + 4 + usize::from(pair[3] >> 1), at + 3 + usize::from(pair[2] >> 1));

        let word = load_word(pair, 0);
        let repeats = ((word & 0x7f) >> 1 | select_unpredictable(is_long, word >> 2 & 0x3fc0, 0)) as usize;
        // The repeated level, then the literal run's header.
        let after_header = select_unpredictable(is_long, word >> 16, word >> 8);
        let literals = (after_header >> 6 & 0x38) as usize;
        let end = row + repeats + literals;
        // A header of three bytes makes `repeats` longer than any window.
        if word & 1 != 0 || after_header & 0xf1ff != 0x0101 || literals == 0 || repeats < 8 || end >= rows {
            break;
        }
        out.overwrite(row + repeats, !load_word(pair, 3 + usize::from(is_long)) & ((1 << literals) - 1));
        (at, row) = (next, end);
    }
    *rest = &bytes[at..];
    row
}

/// Clears the absent among `count` rows from `row`. `present` gives `len` rows' bits from `done` on.
#[inline(always)]
fn clear_each(out: &mut Bitmap, row: usize, count: usize, present: impl Fn(usize, usize) -> u64) {
    let mut done = 0;
    while done < count {
        let len = STEP.min(count - done);
        out.clear(row + done, !present(done, len) & ((1 << len) - 1));
        done += STEP;
    }
}

#[inline(always)]
fn present_bits<T: Unpack>(tier: T, packed: &[u8], width: usize, first: usize, len: usize, max_level: u8) -> u64 {
    let mut levels = [0; 64];
    tier.unpack(&packed[first / 8 * width..], width, &mut levels[..(first % 8 + len).next_multiple_of(BLOCK)]);
    let mut bits = 0;
    for (index, &level) in levels.iter().enumerate() {
        bits |= u64::from(level >= max_level.into()) << index;
    }
    bits >> (first % 8)
}
