//! Sorted 8-byte keys, as their dictionaries and PLAIN pages hold them.
//!
//! A sorted key mostly differs from the one before only in its lowest byte. A compressor therefore writes it as a literal
//! of that byte, and then a copy of the other seven bytes from eight back. After the key 0x1204, the keys 0x1205 and 0x1207
//! take four bytes each in the block:
//!
//! ```text
//! block    00 05  0d 08              00 07  0d 08
//! means    the literal 05, and       the literal 07, and
//!          7 bytes from 8 back       7 bytes from 8 back
//! output   05 12 00 00 00 00 00 00   07 12 00 00 00 00 00 00
//! ```
//!
//! Done element by element, each copy would load bytes that the two stores before it have only just written. A CPU cannot
//! forward a load from two stores, so it would wait for both to reach the cache. Here the last key stays in a register
//! instead: the next is `last & !0xff | new_byte`, and is stored whole.
//!
//! Three loops do that. [`follow_usual`] takes eight keys of just that form at once. [`follow_repeats`] takes keys that come
//! several times each, whose copy is longer by eight bytes for each repeat. [`follow`] takes the rest, such as a key whose
//! second byte changed too, and gives up when the copies stop coming from the key before.

use super::element::{COPY, LITERAL, NEAR_COPY, Position};
use bytemuck::pod_read_unaligned;
use std::hint::select_unpredictable;
use wide::u32x8;

/// One step gives at most a literal and the longest copy, in whole values.
const MOST_VALUES: usize = 8;
/// The keys are not sorted if this many values in a row copy from elsewhere than the value before.
const MOST_STRAYS: usize = 6;
/// The usual value: a literal of one byte, which stands in the gap, and a near copy of seven bytes from eight back.
const USUAL: u64 = u32::from_le_bytes([LITERAL, 0, 3 << 2 | NEAR_COPY, 8]) as u64;
const GAP: u64 = 0xff00;

/// A copy's kind, length and offset, from its first bytes. Only the two short kinds are read rightly.
#[inline(always)]
fn read_copy(bytes: u64) -> (u8, usize, usize) {
    let (bytes, kind) = (bytes as usize, bytes as u8 & 3);
    let len = select_unpredictable(kind == NEAR_COPY, 4 + (bytes >> 2 & 7), 1 + (bytes >> 2 & 63));
    (kind, len, select_unpredictable(kind == NEAR_COPY, (bytes & 0xe0) << 3 | bytes >> 8 & 0xff, bytes >> 8 & 0xffff))
}

/// By its tag, the bytes that an element adds to a repeated key: as the first after the key's new byte, which counts with
/// it, and as the second. Where a key cannot have such an element, they are more than a step may give.
static KEY_BYTES: [[u8; 2]; 256] = {
    let mut table = [[u8::MAX; 2]; 256];
    let mut values = 1;
    while values <= MOST_VALUES {
        table[(8 * values - 2) << 2 | COPY as usize][0] = 8 * values as u8;
        table[(8 * values - 1) << 2 | COPY as usize][1] = 8 * values as u8;
        values += 1;
    }
    table[3 << 2 | NEAR_COPY as usize][0] = 8;
    table[4 << 2 | NEAR_COPY as usize][1] = 8;
    // The next key's literal of one byte, or the upper byte of a long first copy's offset.
    table[0][1] = 0;
    table
};

/// Keys that each come a few times, as those of a table's children do: one new byte, a copy that completes the value,
/// and perhaps another that repeats it. No branch depends on how often a key comes.
///
/// The last `alike` bytes of the output are values with the high bytes of `value`, so no copy of those needs a load.
#[inline(always)]
fn follow_repeats(block: &[u8], out: &mut [u8], (value, alike): (u64, usize), start: Position) -> Position {
    let Position { mut read, mut written } = start;
    let first_alike = written - alike;
    let mut singles = 0;
    while singles < MOST_STRAYS
        && let Some(&[LITERAL, fresh, first, offset, second, low, high]) = block.get(read..read + 7)
        && let Some(place) = out.get_mut(written..written + 8 * MOST_VALUES)
    {
        let total = usize::from(KEY_BYTES[usize::from(first)][0]) + usize::from(KEY_BYTES[usize::from(second)][1]);
        // A copy's kind, 1 or 2, is also the number of bytes in its offset.
        let (first_kind, second_kind) = (usize::from(first & 3), usize::from(second & 3));
        let first_is_off = select_unpredictable(first_kind == 1, offset % 8, (offset ^ 8) | second);
        let second_is_off = (usize::from(u16::from_le_bytes([low, high])) ^ 8) & ((1 << (8 * second_kind)) - 1);
        let is_alike = usize::from(offset).wrapping_sub(8) < written - first_alike;
        if total > place.len() || usize::from(first_is_off) | second_is_off != 0 || !is_alike {
            break;
        }
        place.copy_from_slice(bytemuck::bytes_of(&[value & !0xff | u64::from(fresh); MOST_VALUES]));
        // The second copy takes 0, 2 or 3 bytes.
        read += 3 + first_kind + (3 * second_kind).div_ceil(2);
        written += total;
        singles = select_unpredictable(total == 8, singles + 1, 0);
    }
    Position { read, written }
}

/// Takes usual values eight at a time. They differ from `value`, the one before them, only in their lowest byte.
#[inline(always)]
fn follow_usual(block: &[u8], out: &mut [u8], value: u64, Position { mut read, mut written }: Position) -> Position {
    while let Some(bytes) = block.get(read..read + 4 * MOST_VALUES)
        && let Some(place) = out.get_mut(written..written + 8 * MOST_VALUES)
    {
        let words: [u32; MOST_VALUES] = pod_read_unaligned(bytes);
        place.copy_from_slice(bytemuck::bytes_of(&words.map(|word| value & !0xff | (u64::from(word) & GAP) >> 8)));
        let usual = (u32x8::from(words) & u32x8::splat(!GAP as u32)).simd_eq(u32x8::splat(USUAL as u32)).to_bitmask();
        // This branch is foreseen, so the next load need not wait for this one.
        if usual != 0xff {
            let count = usual.trailing_ones() as usize;
            return Position { read: read + 4 * count, written: written + 8 * count };
        }
        (read, written) = (read + 4 * MOST_VALUES, written + 8 * MOST_VALUES);
    }
    Position { read, written }
}

/// Decodes values while they have that form.
#[inline(always)]
pub(super) fn follow(block: &[u8], out: &mut [u8], Position { mut read, mut written }: Position) -> Position {
    let Some(before) = written.checked_sub(8).and_then(|start| out.get(start..written)) else {
        return Position { read, written };
    };
    let mut value: u64 = pod_read_unaligned(before);
    let mut strays = MOST_STRAYS - 2;
    while strays < MOST_STRAYS
        && let Some(bytes) = block.get(read..read + 8)
        && let Some((done, rest)) = out.split_at_mut_checked(written)
        && let Some(place) = rest.first_chunk_mut::<{ 8 * MOST_VALUES }>()
    {
        let word: u64 = pod_read_unaligned(bytes);
        if word & !(GAP << 32 | GAP) == USUAL << 32 | USUAL && read + 4 * MOST_VALUES <= block.len() {
            Position { read, written } = follow_usual(block, out, value, Position { read, written });
            (value, strays) = (pod_read_unaligned(&out[written - 8..written]), 0);
            continue;
        }
        // Up to four new bytes, and then a copy that completes the value and may repeat it.
        let is_literal = word as u8 & !0b1100 == LITERAL;
        let fresh = select_unpredictable(is_literal, 1 + (word as usize >> 2 & 3), 0);
        let start = fresh + usize::from(is_literal);
        let (kind, copied, offset) = read_copy(word >> (8 * start));
        let len = fresh + copied;
        let is_whole = len.is_multiple_of(8) & ((len == 8) | (offset == 8)) & ((kind == NEAR_COPY) | (kind == COPY));
        let earlier = done.get(written.wrapping_sub(offset)..).and_then(<[u8]>::first_chunk);
        let Some(&earlier) = earlier.filter(|_| is_whole) else { break };
        let kept = u64::MAX << (8 * fresh);
        value = u64::from_le_bytes(earlier) & kept | word >> 8 & !kept;
        *place = bytemuck::cast([value.to_le(); MOST_VALUES]);
        (read, written) = (read + start + 1 + usize::from(kind), written + len);
        strays = select_unpredictable(offset == 8, 0, strays + 1);
        if len > 8 {
            Position { read, written } = follow_repeats(block, out, (value, len), Position { read, written });
            value = pod_read_unaligned(&out[written - 8..written]);
        }
    }
    Position { read, written }
}
