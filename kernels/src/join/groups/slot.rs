//! The two kinds of slot. In both the tag lies above the row and has its lowest bit set, so zero means empty.

use crate::join::engine::{BuildRows, Key, Row};
use bytemuck::Pod;

pub(in crate::join) type Line = [u64; 8];

pub(in crate::join) trait Slot: Pod + Eq + Send + Sync {
    const PER_LINE: usize = size_of::<Line>() / size_of::<Self>();

    fn rows_per_line(rows: usize) -> usize;

    fn tag_mask(rows: usize) -> Self;

    /// Taken from the hash's lower half; the upper half chooses the line.
    fn tag(hash: u64, mask: Self) -> Self;

    fn new<'a, K: Key<'a>>(tag: Self, rows: &BuildRows<'a, K>, number: u32) -> Self;

    /// # Safety
    /// `self` must come from [`Self::new`] with these rows and a tag under this mask.
    unsafe fn row<'a, K: Key<'a>>(self, rows: &BuildRows<'a, K>, mask: Self) -> Row<'a, K>;

    /// Four bytes from which [`Self::noted`] gives the slot at `place` of line number `at`.
    fn note(line: &Line, at: usize, place: usize) -> u32;

    fn noted(lines: &[Line], note: u32) -> Self;

    #[inline(always)]
    fn of(line: &Line) -> &[Self] {
        bytemuck::cast_slice(line)
    }

    #[inline(always)]
    fn of_mut(line: &mut Line) -> &mut [Self] {
        bytemuck::cast_slice_mut(line)
    }
}

/// A 16-bit tag and a 48-bit address.
impl Slot for u64 {
    fn rows_per_line(_rows: usize) -> usize {
        4
    }

    fn tag_mask(_rows: usize) -> u64 {
        !0 << 48
    }

    #[inline(always)]
    fn tag(hash: u64, _mask: u64) -> u64 {
        (hash | 1) << 48
    }

    #[inline(always)]
    fn new<'a, K: Key<'a>>(tag: u64, rows: &BuildRows<'a, K>, number: u32) -> u64 {
        tag | rows.row(number).address()
    }

    #[inline(always)]
    unsafe fn row<'a, K: Key<'a>>(self, rows: &BuildRows<'a, K>, mask: u64) -> Row<'a, K> {
        // SAFETY: the caller's promise, and this design is built only over addresses of 48 bits.
        unsafe { rows.at(self & !mask) }
    }

    /// 2³⁰ rows make just over 2³¹ slots, so a slot's number fits.
    #[inline(always)]
    fn note(_line: &Line, at: usize, place: usize) -> u32 {
        (at * Self::PER_LINE + place) as u32
    }

    #[inline(always)]
    fn noted(lines: &[Line], note: u32) -> u64 {
        lines.as_flattened()[note as usize]
    }
}

/// A row number in as few bits as the table needs, and a tag in the rest.
impl Slot for u32 {
    /// Half-full lines are full once in 120; a table that fits the cache can afford fewer.
    fn rows_per_line(rows: usize) -> usize {
        if rows <= 65_536 { 6 } else { 8 }
    }

    fn tag_mask(rows: usize) -> u32 {
        !(rows.next_power_of_two() as u32 - 1)
    }

    #[inline(always)]
    fn tag(hash: u64, mask: u32) -> u32 {
        hash as u32 & mask | mask.wrapping_neg()
    }

    #[inline(always)]
    fn new<'a, K: Key<'a>>(tag: u32, _rows: &BuildRows<'a, K>, number: u32) -> u32 {
        tag | number
    }

    #[inline(always)]
    unsafe fn row<'a, K: Key<'a>>(self, rows: &BuildRows<'a, K>, mask: u32) -> Row<'a, K> {
        rows.row(self & !mask)
    }

    #[inline(always)]
    fn note(line: &Line, _at: usize, place: usize) -> u32 {
        Self::of(line)[place]
    }

    #[inline(always)]
    fn noted(_lines: &[Line], note: u32) -> u32 {
        note
    }
}
