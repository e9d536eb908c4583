//! Row tuples as Impala lays them out: unpadded, unaligned, with null bits.

use super::{DecodeError, Result};
use std::ops::Range;

/// Where one column lives in a tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(super) width: usize,
    pub(super) slot_offset: usize,
    pub(super) slot_size: usize,
    pub(super) null_bit: usize,
    pub(super) position_offset: Option<usize>,
}

impl Layout {
    /// Tuples of `width` bytes with the value at `slot`. `null_bit` counts bits from the start of
    /// the tuple, and 1 means NULL. The two must lie inside the tuple and apart.
    pub fn new(width: usize, slot: Range<usize>, null_bit: usize) -> Result<Self> {
        let fits = !slot.is_empty() && slot.end <= width && null_bit / 8 < width && !slot.contains(&(null_bit / 8));
        let layout = Self { width, slot_offset: slot.start, slot_size: slot.len(), null_bit, position_offset: None };
        fits.then_some(layout).ok_or(DecodeError::BadRequest)
    }

    /// Adds an 8-byte slot that receives each row's position in its chunk.
    pub fn with_position(self, offset: usize) -> Result<Self> {
        let position = offset..offset.saturating_add(8);
        let slot = self.slot();
        let apart = position.end <= slot.start || slot.end <= position.start;
        let fits = apart && position.end <= self.width && !position.contains(&(self.null_bit / 8));
        fits.then_some(Self { position_offset: Some(offset), ..self }).ok_or(DecodeError::BadRequest)
    }

    /// Bytes per tuple.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The value's bytes within a tuple.
    pub fn slot(&self) -> Range<usize> {
        self.slot_offset..self.slot_offset + self.slot_size
    }

    /// The byte that holds the null bit, and its mask.
    pub fn null_flag(&self) -> (usize, u8) {
        (self.null_bit / 8, 1 << (self.null_bit % 8))
    }

    /// The position's bytes within a tuple, if it has that slot.
    pub fn position(&self) -> Option<Range<usize>> {
        self.position_offset.map(|offset| offset..offset + 8)
    }
}

/// A batch to fill. The caller clears the null bits; kernels only set them. The slot of a NULL row
/// is left with unspecified bytes, and no other byte changes.
#[derive(Debug)]
pub struct Tuples<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) layout: Layout,
    pub(super) len: usize,
}

impl<'a> Tuples<'a> {
    /// As many whole tuples as `bytes` holds.
    pub fn new(bytes: &'a mut [u8], layout: Layout) -> Self {
        Self { len: bytes.len() / layout.width, bytes, layout }
    }

    pub(crate) fn slot_size(&self) -> usize {
        self.layout.slot_size
    }
}
