//! Any one element, with every check.

use crate::column::{DecodeError, Result};
use crate::memory::load_word;
use std::ops::Range;

/// The low two bits of a tag say what follows it.
pub(super) const LITERAL: u8 = 0;
pub(super) const NEAR_COPY: u8 = 1;
pub(super) const COPY: u8 = 2;
/// The most bytes in a copy.
const LONGEST_COPY: usize = 64;

/// The bytes of the block that are decoded, and those that they have given.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) read: usize,
    pub(super) written: usize,
}

/// The length that a block states, and where its first element is.
pub(super) fn header(block: &[u8]) -> Result<(usize, usize)> {
    let size = block.iter().take(5).position(|&byte| byte < 0x80).ok_or(DecodeError::BadBlock)? + 1;
    Ok((block[..size].iter().rev().fold(0, |len, &byte| len << 7 | usize::from(byte & 0x7f)), size))
}

/// Where the bytes are, if the element at `at` is a literal. They may run past the block.
#[inline(always)]
pub(super) fn literal_at(block: &[u8], at: usize) -> Option<Range<usize>> {
    let tag = *block.get(at).filter(|&tag| tag & 3 == LITERAL)?;
    // From 60 on, the tag says how many more bytes hold the length.
    let extra = usize::from(tag >> 2).saturating_sub(59);
    let len = if extra == 0 { u64::from(tag >> 2) } else { load_word(block, at + 1) & ((1 << (8 * extra)) - 1) };
    Some(at + 1 + extra..at + 2 + extra + len as usize)
}

/// A copy may overlap its own output, which then repeats with a period of `offset`.
#[inline(always)]
fn copy(out: &mut [u8], at: usize, offset: usize, len: usize) {
    let from = at - offset;
    if at + LONGEST_COPY + 8 > out.len() {
        (0..len).for_each(|byte| out[at + byte] = out[from + byte]);
    } else if offset >= LONGEST_COPY / 2 && offset >= len {
        let bytes: [u8; LONGEST_COPY] = bytemuck::pod_read_unaligned(&out[from..from + LONGEST_COPY]);
        out[at..at + LONGEST_COPY].copy_from_slice(&bytes);
    } else if offset > 8 {
        (0..len).step_by(8).for_each(|done| out.copy_within(from + done..from + done + 8, at + done));
    } else {
        // The period is doubled until it fills a word, which is then stored at multiples of the period.
        let mut word = bytemuck::pod_read_unaligned::<u64>(&out[from..from + 8]) & u64::MAX >> (64 - 8 * offset);
        for bits in [8, 16, 32] {
            word |= word.checked_shl(bits * offset as u32).unwrap_or(0);
        }
        let step = [8, 8, 8, 6, 8, 5, 6, 7, 8][offset];
        (0..len).step_by(step).for_each(|done| out[at + done..at + done + 8].copy_from_slice(&word.to_le_bytes()));
    }
}

/// Decodes the element at `read`, which is in the block. It may overwrite output that is yet to come.
#[inline(always)]
pub(super) fn decode(block: &[u8], out: &mut [u8], Position { read, written }: Position) -> Result<Position> {
    if let Some(range) = literal_at(block, read) {
        let next = Position { read: range.end, written: written + range.len() };
        let (bytes, place) = block.get(range).zip(out.get_mut(written..next.written)).ok_or(DecodeError::BadBlock)?;
        place.copy_from_slice(bytes);
        return Ok(next);
    }
    let word = load_word(block, read) as usize;
    let (size, len, offset) = match word as u8 & 3 {
        NEAR_COPY => (2, 4 + (word >> 2 & 7), (word & 0xe0) << 3 | word >> 8 & 0xff),
        COPY => (3, 1 + (word >> 2 & 63), word >> 8 & 0xffff),
        _ => (5, 1 + (word >> 2 & 63), word >> 8 & 0xffff_ffff),
    };
    if read + size > block.len() || written + len > out.len() || !(1..=written).contains(&offset) {
        return Err(DecodeError::BadBlock);
    }
    copy(out, written, offset, len);
    Ok(Position { read: read + size, written: written + len })
}
