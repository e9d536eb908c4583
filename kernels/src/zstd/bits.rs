//! The bit streams of FSE codes, which are read from their last byte to their first.

use std::ops::Range;

/// The bits that eight bytes hold below any position in the last of them.
pub(super) const WINDOW_BITS: usize = 56;

/// A stream within a frame. Positions count bits from the frame's start.
///
/// Reading may run on into the bytes before the stream. That does no harm, because a stream that does not end exactly
/// at its start is declined.
#[derive(Clone, Copy, Default)]
pub(super) struct Backward<'a> {
    pub(super) frame: &'a [u8],
    /// The bits below this one are still to be read.
    pub(super) position: usize,
    start: usize,
}

impl<'a> Backward<'a> {
    /// The highest set bit of the last byte marks the end of the padding.
    pub(super) fn new(frame: &'a [u8], bytes: Range<usize>) -> Option<Self> {
        let marker = frame.get(bytes.clone())?.last()?.checked_ilog2()? as usize;
        Some(Self { frame, position: 8 * (bytes.end - 1) + marker, start: 8 * bytes.start })
    }

    /// The next `count` bits, at most [`WINDOW_BITS`]. The frame's headers lie before every stream, so the eight bytes
    /// are there unless the stream has been overrun.
    #[inline(always)]
    fn peek(&self, count: usize) -> Option<u64> {
        let window = u64::from_le_bytes(*self.frame.get(..=self.position / 8)?.last_chunk()?);
        Some(window >> (WINDOW_BITS + self.position % 8 - count) & ((1 << count) - 1))
    }

    #[inline(always)]
    pub(super) fn read(&mut self, count: usize) -> Option<u64> {
        self.peek(count).inspect(|_| self.position -= count)
    }

    pub(super) fn is_overrun(&self) -> bool {
        self.position < self.start
    }

    pub(super) fn is_finished(&self) -> bool {
        self.position == self.start
    }
}
