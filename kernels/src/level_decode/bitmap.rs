//! Levels straight to a bitmap. It starts as all ones, so a run of present rows costs an addition.

use super::pairs;
use crate::bit_unpack::{BLOCK, Unpack};
use crate::column::{Bitmap, DecodeError, Hybrid, Result, Run, WINDOW, load_word};
use std::ops::Range;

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
    let row = tier.enter(
        #[inline(always)]
        || {
            out.start();
            if stream.left >= rows && matches!(stream.run, Run::Repeated(level) if level >= max_level.into()) {
                stream.left -= rows;
                return rows;
            }
            if stream.width != 1 || max_level != 1 {
                return 0;
            }
            let row = pairs::finish(stream, rows, out);
            if stream.left == 0 && row < rows { pairs::decode(stream, row, rows, out) } else { row }
        },
    );
    if row < rows {
        decode_runs(tier, stream, max_level, row..rows, out).inspect_err(|_| out.set_absent(0))?;
    }
    out.finish(rows);
    Ok(())
}

/// Runs of any shape. Out of line, so that a window of pairs does not pay for setting it up.
#[inline(never)]
fn decode_runs<T: Unpack>(
    tier: T,
    stream: &mut Hybrid<'_>,
    max_level: u8,
    Range { start: mut row, end: rows }: Range<usize>,
    out: &mut Bitmap,
) -> Result<()> {
    tier.enter(
        #[inline(always)]
        || {
            let mut local = *stream;
            let one_bit = local.width == 1 && max_level == 1;
            while row < rows {
                if one_bit && local.left == 0 {
                    row = pairs::decode(&mut local, row, rows, out);
                    if row == rows {
                        break;
                    }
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
            *stream = local;
            Ok(())
        },
    )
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
