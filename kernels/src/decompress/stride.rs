//! Sorted 8-byte keys, as their dictionaries and PLAIN pages hold them.
//!
//! Each such value is a literal of its low bytes, then a copy of the rest of an earlier value. Moved as elements, each
//! copy would wait for the two stores before it. Here a value is put together in a register, and stored whole.

use super::element::{COPY, LITERAL, NEAR_COPY, Position};
use bytemuck::pod_read_unaligned;
use std::hint::select_unpredictable;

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

/// Keys that each come a few times, as those of a table's children do: one new byte, a copy that completes the value,
/// and perhaps another that repeats it. No branch depends on how often a key comes.
#[inline(never)]
fn follow_repeats(block: &[u8], out: &mut [u8], Position { mut read, mut written }: Position) -> Position {
    let mut singles = 0;
    while singles < MOST_STRAYS
        && let Some(bytes) = block.get(read..read + 8)
        && let Some((done, rest)) = out.split_at_mut_checked(written)
        && let Some(place) = rest.first_chunk_mut::<{ 8 * MOST_VALUES }>()
    {
        let word: u64 = pod_read_unaligned(bytes);
        let (kind, len, offset) = read_copy(word >> 16);
        let after = select_unpredictable(kind == NEAR_COPY, word >> 32, word >> 40);
        // Eight bytes from eight back, or else any multiple of eight from there.
        let is_once = after as u16 == u16::from_le_bytes([4 << 2 | NEAR_COPY, 8]);
        let is_often = after & 0xff_ff1f == 8 << 8 | 7 << 2 | u64::from(COPY);
        let repeated = 8 * usize::from(is_once) + select_unpredictable(is_often, 1 + (after as usize >> 2 & 63), 0);
        let total = 1 + len + repeated;
        let is_whole = (len % 8 == 7) & ((len == 7) | (offset == 8)) & ((kind == NEAR_COPY) | (kind == COPY));
        let earlier = done.get(written.wrapping_sub(offset)..).and_then(<[u8]>::first_chunk);
        let Some(&earlier) = earlier.filter(|_| is_whole && word as u8 == LITERAL && total <= place.len()) else {
            break;
        };
        *place = bytemuck::cast([(u64::from_le_bytes(earlier) & !0xff | (word & GAP) >> 8).to_le(); MOST_VALUES]);
        read += 3 + usize::from(kind) + 2 * usize::from(is_once) + 3 * usize::from(is_often);
        written += total;
        singles = select_unpredictable(total == 8, singles + 1, 0);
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
    let mut strays = 0;
    while strays < MOST_STRAYS
        && let Some(bytes) = block.get(read..read + 8)
        && let Some((done, rest)) = out.split_at_mut_checked(written)
        && let Some(place) = rest.first_chunk_mut::<{ 8 * MOST_VALUES }>()
    {
        let word: u64 = pod_read_unaligned(bytes);
        // This branch is foreseen, so the next load need not wait for this one.
        if word & 0xffff_ffff & !GAP == USUAL {
            value = value & !0xff | (word & GAP) >> 8;
            place[..8].copy_from_slice(&value.to_le_bytes());
            (read, written, strays) = (read + 4, written + 8, 0);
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
            Position { read, written } = follow_repeats(block, out, Position { read, written });
            value = pod_read_unaligned(&out[written - 8..written]);
        }
    }
    Position { read, written }
}
