//! Takes the blocks of one or two pages through the three stages, two blocks at a time.

use super::Page;
use super::execute::Output;
use super::frame::{Block, Frame, Literals};
use super::literals::LiteralDecoder;
use super::repeats::Repeats;
use super::sequences::SequenceDecoder;
use crate::isa::{Avx2, Tier};
use std::cell::RefCell;

/// The stages that are run.
pub(super) const LITERALS: u8 = 1;
pub(super) const SEQUENCES: u8 = 2;
const EXECUTION: u8 = 4;
pub(super) const ALL: u8 = LITERALS | SEQUENCES | EXECUTION;

struct Decoder {
    literals: LiteralDecoder,
    sequences: SequenceDecoder,
}

thread_local! {
    /// The tables and buffers, which serve page after page.
    static DECODER: RefCell<Box<Decoder>> =
        RefCell::new(Box::new(Decoder { literals: LiteralDecoder::new(), sequences: SequenceDecoder::new() }));
}

/// A block, with its frame's bytes and the number of its page.
type Placed<'a> = (Block, &'a [u8], usize);

impl Decoder {
    fn decode(&mut self, tier: Avx2, stages: u8, blocks: &[Option<Placed<'_>>; 2]) -> Option<()> {
        let literals = blocks.each_ref().map(|placed| match placed.as_ref()? {
            (Block { literals: Literals::Raw(_), sequences: None }, ..) => None,
            (block, frame, _) => Some((*frame, &block.literals)),
        });
        let sequences = blocks
            .each_ref()
            .map(|placed| placed.as_ref().and_then(|(block, frame, _)| Some((*frame, block.sequences.as_ref()?))));
        tier.enter(
            #[inline(always)]
            || self.literals.decode(tier, if stages & LITERALS == 0 { [None; 2] } else { literals }),
        )?;
        tier.enter(
            #[inline(always)]
            || self.sequences.decode(tier, if stages & SEQUENCES == 0 { [None; 2] } else { sequences }),
        )
    }

    fn execute(&self, tier: Avx2, lane: usize, (block, frame, _): &Placed<'_>, output: &mut Output<'_>) -> Option<()> {
        let len = match &block.literals {
            Literals::Raw(bytes) if block.sequences.is_none() => return output.append(&frame[bytes.clone()]),
            Literals::Raw(bytes) => bytes.len(),
            Literals::Repeated { len, .. } | Literals::Huffman { len, .. } => *len,
        };
        tier.enter(
            #[inline(always)]
            || output.execute(tier, &self.sequences.decoded[lane], self.literals.buffer(lane), len),
        )
    }
}

/// With two lanes, neighbouring pages run side by side, since their blocks are alike. A page that is alone gives both
/// lanes a block.
fn decompress_in(lanes: usize, stages: u8, decoder: &mut Decoder, pages: &mut [Page<'_>]) -> Option<()> {
    let (tier, mut open) = (Avx2::get(), [None, None]);
    for (open, Page { frame, out }) in open.iter_mut().zip(pages) {
        *open = Some((Frame::open(frame, out.len())?, Output { bytes: out, written: 0, repeats: Repeats::new(tier) }));
    }
    while open.iter().flatten().any(|(frame, _)| !frame.has_ended) {
        let mut blocks = [None, None];
        for (lane, block) in blocks[..lanes].iter_mut().enumerate() {
            let has_blocks = |&page: &usize| open[page].as_ref().is_some_and(|(frame, _)| !frame.has_ended);
            if let Some(page) = [lane, 1 - lane].into_iter().find(has_blocks) {
                let (frame, _) = open[page].as_mut()?;
                *block = Some((frame.next_block()?, frame.bytes, page));
            }
        }
        decoder.decode(tier, stages, &blocks)?;
        for (lane, placed) in blocks.iter().flatten().enumerate().filter(|_| stages & EXECUTION != 0) {
            let (frame, output) = open[placed.2].as_mut()?;
            let start = output.written;
            decoder
                .execute(tier, lane, placed, output)
                .filter(|()| output.written - start <= frame.most_block_bytes)?;
        }
    }
    (stages & EXECUTION == 0 || open.iter().flatten().all(|(_, output)| output.written == output.bytes.len()))
        .then_some(())
}

pub(super) fn decompress<const LANES: usize, const STAGES: u8>(pages: &mut [Page<'_>]) -> Option<()> {
    DECODER.with_borrow_mut(|decoder| {
        pages.chunks_mut(LANES).try_for_each(|pages| decompress_in(LANES, STAGES, decoder, pages))
    })
}
