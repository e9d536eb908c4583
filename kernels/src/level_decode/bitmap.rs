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
            out.start();
            let mut row = if one_bit { finish_pair(&mut local, rows, out) } else { 0 };
            while row < rows {
                if one_bit && local.left == 0 {
                    row = decode_pairs(&mut local, row, rows, out);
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
            out.finish(rows);
            *stream = local;
            Ok(())
        },
    )
}

/// The NULLs among the first `count` bits from `offset`.
#[inline(always)]
fn nulls(bytes: &[u8; 16], offset: usize, count: usize) -> u64 {
    !load_word(bytes, offset) & ((1 << count) - 1)
}

/// Most windows begin inside a pair's run of present rows. Takes the rest of it, and returns its rows.
#[inline(always)]
fn finish_pair(stream: &mut Hybrid<'_>, rows: usize, out: &mut Bitmap) -> usize {
    let (Run::Repeated(1), Some(bytes)) = (stream.run, stream.rest.first_chunk()) else { return 0 };
    let literals = usize::from(bytes[0] >> 1) * 8;
    if bytes[0] & 0xf1 != 1 || literals == 0 || stream.left + literals > rows {
        return 0;
    }
    out.overwrite(stream.left, nulls(bytes, 1, literals));
    stream.rest = &stream.rest[1 + literals / 8..];
    std::mem::take(&mut stream.left) + literals
}

/// Scattered NULLs make most writers alternate a run of present rows with a few literal groups.
/// This takes such pairs with no branch that depends on their lengths. It starts between two runs,
/// stops at the window's end or before any other shape, and returns the row that it reached.
#[inline(always)]
fn decode_pairs(stream: &mut Hybrid<'_>, mut row: usize, rows: usize, out: &mut Bitmap) -> usize {
    let (bytes, mut at) = (stream.rest, 0);
    while let Some(pair) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>) {
        // Each step waits for the one before only through `next`: a load, a shift, a sum and a choice.
        let is_long = pair[0] >= 0x80;
        let next =
            select_unpredictable(is_long, at + 4 + usize::from(pair[3] >> 1), at + 3 + usize::from(pair[2] >> 1));

        let (word, literals_at) = (load_word(pair, 0), 3 + usize::from(is_long));
        let repeats = ((word & 0x7f) >> 1 | select_unpredictable(is_long, word >> 2 & 0x3fc0, 0)) as usize;
        // The repeated level, then the literal run's header.
        let after_header = select_unpredictable(is_long, word >> 16, word >> 8);
        let literals = (after_header >> 6 & 0x38) as usize;
        // A header of three bytes makes `repeats` 8,192 or more.
        if word & 1 != 0 || after_header & 0xf1ff != 0x0101 || literals == 0 || !(8..8192).contains(&repeats) {
            break;
        }
        row += repeats;
        if row + literals >= rows {
            (stream.left, stream.run, stream.rest) = if row >= rows {
                (row - rows, Run::Repeated(1), &bytes[at + literals_at - 1..])
            } else {
                out.overwrite(row, nulls(pair, literals_at, literals));
                (
                    row + literals - rows,
                    Run::Literal { packed: &bytes[at + literals_at..], next: rows - row },
                    &bytes[next..],
                )
            };
            return rows;
        }
        out.overwrite(row, nulls(pair, literals_at, literals));
        (at, row) = (next, row + literals);
    }
    stream.rest = &bytes[at..];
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
