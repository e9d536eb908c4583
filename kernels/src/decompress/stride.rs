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
        let copy = (word >> (8 * start)) as usize;
        let kind = copy as u8 & 3;
        let is_near = kind == NEAR_COPY;
        let len = fresh + select_unpredictable(is_near, 4 + (copy >> 2 & 7), 1 + (copy >> 2 & 63));
        let offset = select_unpredictable(is_near, (copy & 0xe0) << 3 | copy >> 8 & 0xff, copy >> 8 & 0xffff);
        let is_whole = len.is_multiple_of(8) & ((len == 8) | (offset == 8)) & (is_near | (kind == COPY));
        let earlier = done.get(written.wrapping_sub(offset)..).and_then(<[u8]>::first_chunk);
        let Some(&earlier) = earlier.filter(|_| is_whole) else { break };
        let kept = u64::MAX << (8 * fresh);
        value = u64::from_le_bytes(earlier) & kept | word >> 8 & !kept;
        *place = bytemuck::cast([value.to_le(); MOST_VALUES]);
        (read, written) = (read + start + 1 + usize::from(kind), written + len);
        strays = select_unpredictable(offset == 8, 0, strays + 1);
    }
    Position { read, written }
}
