//! Short elements one at a time, from tables that any vector unit can fill.

use super::element::{self, COPY, LITERAL, NEAR_COPY, Position};
use super::stretch::{LONGEST, MARGIN, MOVE, Tables};
use crate::column::Result;
use std::hint::select_unpredictable;

/// The bytes that one step of the vector loop decodes.
const STEP: usize = 64;

/// For each byte of a stretch, the element that would start there.
pub(super) struct Singles {
    /// The bytes that it takes in the block.
    sizes: [u8; LONGEST],
    /// The bytes that it gives, or 0 if one move will not do.
    lens: [u8; LONGEST],
    /// 0 for a literal.
    offsets: [u16; LONGEST],
}

impl Singles {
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
}

impl Tables for Singles {
    fn new() -> Self {
        Self { sizes: [0; _], lens: [0; _], offsets: [0; _] }
    }

    #[inline(always)]
    fn follow(&mut self, block: &[u8], out: &mut [u8], start: Position, stretch: usize) -> Result<Position> {
        assert!(stretch <= LONGEST && stretch.is_multiple_of(STEP));
        let bytes = &block[start.read..][..stretch + MARGIN];
        self.fill(bytes, stretch);
        let (mut at, mut written) = (0, start.written);
        while at < stretch {
            let [len, offset] = [usize::from(self.lens[at]), usize::from(self.offsets[at])];
            if len == 0 || offset > written || written + MOVE > out.len() {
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
        Ok(Position { read: start.read + at, written })
    }
}
