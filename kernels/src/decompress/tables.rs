//! Short elements, which are most of those in dictionaries, numbers and text.
//!
//! Where an element starts depends on the one before, and whether it is a literal or a copy cannot be foreseen. So
//! vector code first decodes *every* byte of a stretch as if it were a tag. Following the real elements then takes one
//! dependent load each, and no branch on their kind.

use super::element::{self, COPY, LITERAL, NEAR_COPY, Position};
use crate::column::Result;
use std::hint::select_unpredictable;

/// Every short element moves this many bytes, whatever its length.
const MOVE: usize = 16;
/// A stretch grows from the first length to the second while it pays, since a long literal wastes the rest of one.
const STRETCH: (usize, usize) = (64, 1024);
/// The bytes that one step of the vector loop decodes.
const STEP: usize = 64;

/// For each byte of a stretch, the element that would start there.
pub(super) struct Tables {
    /// The bytes that it takes in the block.
    sizes: [u8; STRETCH.1],
    /// The bytes that it gives, or 0 if one move will not do.
    lens: [u8; STRETCH.1],
    /// 0 for a literal.
    offsets: [u16; STRETCH.1],
    stretch: usize,
}

impl Tables {
    pub(super) fn new() -> Self {
        Self { sizes: [0; _], lens: [0; _], offsets: [0; _], stretch: STRETCH.0 }
    }

    /// `bytes` has two more than the stretch. Choices are made by masks, so that the compiler vectorises it.
    #[inline(always)]
    fn fill(&mut self, bytes: &[u8], stretch: usize) {
        let mask = |holds: bool| u8::from(holds).wrapping_neg();
        let tables = self.sizes.as_chunks_mut::<STEP>().0.iter_mut().zip(self.lens.as_chunks_mut::<STEP>().0);
        let tables = tables.zip(self.offsets.as_chunks_mut::<STEP>().0).take(stretch / STEP);
        for (step, ((sizes, lens), offsets)) in tables.enumerate() {
            let bytes: &[u8; STEP + 2] = bytes[step * STEP..].first_chunk().expect("there are two more");
            let [tags, lows, highs] =
                [0, 1, 2].map(|skip| -> [u8; STEP] { bytemuck::pod_read_unaligned(&bytes[skip..skip + STEP]) });
            for at in 0..STEP {
                let (tag, low, kind) = (tags[at], lows[at], tags[at] & 3);
                let [is_literal, is_near] = [mask(kind == LITERAL), mask(kind == NEAR_COPY)];
                // A near copy has three bits of its offset where the others have the top of their length.
                let len = (tag >> 2 & !(is_near & 0x38)) + 1 + (is_near & 3);
                let high = (is_near & tag >> 5 | !is_near & highs[at]) & !is_literal;
                let overlaps = !is_literal & mask(high == 0) & mask(low < len);
                sizes[at] = 1 + kind + (is_literal & len);
                lens[at] = len & !(mask(kind > COPY) | mask(len > MOVE as u8) | overlaps);
                offsets[at] = u16::from(low & !is_literal) | u16::from(high) << 8;
            }
        }
    }

    /// Decodes a stretch of elements, or else one, if the block has any left.
    #[inline(always)]
    pub(super) fn follow(&mut self, block: &[u8], out: &mut [u8], start: Position) -> Result<Position> {
        let bytes = &block[start.read..];
        let stretch = self.stretch.min(bytes.len().saturating_sub(MOVE) / STEP * STEP);
        let is_long = || element::literal_at(block, start.read).is_some_and(|range| range.len() > STEP);
        let Some(last_move) = out.len().checked_sub(MOVE).filter(|_| stretch > 0 && !is_long()) else {
            return if bytes.is_empty() { Ok(start) } else { element::decode(block, out, start) };
        };
        self.fill(bytes, stretch);
        let (mut at, mut written) = (0, start.written);
        while at < stretch.min(STRETCH.1) {
            let [len, offset] = [usize::from(self.lens[at]), usize::from(self.offsets[at])];
            if len == 0 || offset > written || written > last_move {
                let next = element::decode(block, out, Position { read: start.read + at, written })?;
                (at, written) = (next.read - start.read, next.written);
                continue;
            }
            // SAFETY: `written + MOVE` is within `out`, and a copy starts between its start and `written`. A literal
            // starts at `at + 1`, which is at most `stretch`, and `bytes` has `MOVE` more than that.
            unsafe {
                let place = out.as_mut_ptr().add(written);
                let source = select_unpredictable(offset == 0, bytes.as_ptr().add(at + 1), place.sub(offset));
                place.cast::<[u8; MOVE]>().write(source.cast::<[u8; MOVE]>().read());
            }
            written += len;
            at += usize::from(self.sizes[at]);
        }
        self.stretch = if at > stretch + STEP { STRETCH.0 } else { (2 * self.stretch).min(STRETCH.1) };
        Ok(Position { read: start.read + at, written })
    }
}
