//! Sorted 8-byte keys, as their dictionaries and PLAIN pages hold them.
//!
//! Each such value is a literal of its low bytes, then a copy from eight bytes back. Through memory, each copy would
//! wait for the two stores before it. Here the value before stays in a register.

use super::element::{LITERAL, NEAR_COPY, Position};
use bytemuck::pod_read_unaligned;

/// Decodes values while they have that form.
#[inline(always)]
pub(super) fn follow(block: &[u8], out: &mut [u8], Position { mut read, mut written }: Position) -> Position {
    let Some(before) = written.checked_sub(8).and_then(|start| out.get(start..written)) else {
        return Position { read, written };
    };
    let mut value: u64 = pod_read_unaligned(before);
    // The two tags and the offset around a literal of so many bytes, and the bits that they take.
    let form = |bytes: u64| {
        let copy = 8 << 8 | (8 - bytes - 4) << 2 | u64::from(NEAR_COPY);
        (copy << (8 + 8 * bytes) | (bytes - 1) << 2 | u64::from(LITERAL), 0xffff << (8 + 8 * bytes) | 0xff)
    };
    while let (Some(bytes), Some(place)) = (block.get(read..read + 8), out.get_mut(written..written + 8)) {
        let word: u64 = pod_read_unaligned(bytes);
        // These branches are foreseen, so the next load need not wait for this one.
        if word & form(1).1 == form(1).0 {
            (value, read) = (value & !0xff | word >> 8 & 0xff, read + 4);
        } else if word & form(2).1 == form(2).0 {
            (value, read) = (value & !0xffff | word >> 8 & 0xffff, read + 5);
        } else {
            break;
        }
        place.copy_from_slice(&value.to_le_bytes());
        written += 8;
    }
    Position { read, written }
}
