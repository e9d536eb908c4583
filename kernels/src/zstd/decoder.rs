//! Takes the blocks of one or two pages through the three stages.

use super::blocks::{Dealt, Pace, for_each_pair};
use super::execute::Output;
use super::frame::{Literals, MOST_BLOCK_BYTES};
use super::literals::LiteralDecoder;
use super::sequences::SequenceDecoder;
use super::{Page, SLACK};
use crate::isa::{Avx2, Tier};
use std::cell::RefCell;

/// The tables and buffers, which serve page after page.
pub(super) struct Decoder {
    pub(super) literals: LiteralDecoder,
    pub(super) sequences: SequenceDecoder,
    /// For each lane's literals.
    pub(super) buffers: [Vec<u8>; 2],
}

thread_local! {
    pub(super) static DECODER: RefCell<Decoder> = RefCell::new(Decoder {
        literals: LiteralDecoder::new(),
        sequences: SequenceDecoder::new(),
        buffers: [(); 2].map(|()| vec![0; MOST_BLOCK_BYTES + SLACK]),
    });
}

/// Where a block's literals are once they are decoded.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// They are the whole block, and its start was known, so they are in the output already.
    Output,
    /// They are raw, and followed by enough of their frame.
    Frame(&'a [u8]),
    Buffer,
}

impl Decoder {
    fn decode_literals<'a>(
        &mut self,
        (tier, pace): (Avx2, Pace),
        blocks: &[Option<Dealt<'a>>; 2],
        outputs: &mut [Output<'_>; 2],
    ) -> Option<[Place<'a>; 2]> {
        let mut unwritten = outputs.each_mut().map(|output| Some(output.unwritten()));
        let (mut places, mut sections) = ([Place::Buffer; 2], [None, None]);
        for (lane, (Dealt { block, frame, page, .. }, buffer)) in
            blocks.iter().flatten().zip(&mut self.buffers).enumerate()
        {
            let len = block.literals.len();
            // After a block with sequences, it is not known where the page's next block starts.
            unwritten[*page].take_if(|_| block.sequences.is_some());
            if let Some(unwritten) = &mut unwritten[*page] {
                places[lane] = Place::Output;
                sections[lane] = Some((*frame, &block.literals, unwritten.split_off_mut(..len)?));
            } else if let Literals::Raw(bytes) = &block.literals
                && let Some(bytes) = frame.get(bytes.start..bytes.end + SLACK)
            {
                places[lane] = Place::Frame(bytes);
            } else {
                sections[lane] = Some((*frame, &block.literals, &mut buffer[..len]));
            }
        }
        self.literals.decode(tier, pace, sections).map(|()| places)
    }

    fn decompress(&mut self, pace: Pace, pages: &mut [Page<'_>]) -> Option<()> {
        let tier = Avx2::get();
        let stored = [0, 1].map(|number| pages.get(number).map(|page| (page.frame, page.out.len())));
        let mut outs = pages.iter_mut().map(|page| &mut *page.out);
        let mut outputs = [Output::new(outs.next()?)?, Output::new(outs.next().unwrap_or_default())?];
        for_each_pair(pace, stored, |blocks| {
            let places = self.decode_literals((tier, pace), blocks, &mut outputs)?;
            self.sequences.decode(tier, pace, blocks)?;
            for (lane, Dealt { block, page, most_bytes, .. }) in blocks.iter().flatten().enumerate() {
                let (output, len) = (&mut outputs[*page], block.literals.len());
                let (room, sequences) = (output.unwritten().len(), self.sequences.decoded(lane));
                match places[lane] {
                    Place::Output => output.skip(len)?,
                    Place::Frame(literals) => output.execute(tier, pace, sequences, literals)?,
                    Place::Buffer => output.execute(tier, pace, sequences, &self.buffers[lane][..len + SLACK])?,
                }
                (room - output.unwritten().len() <= *most_bytes).then_some(())?;
            }
            Some(())
        })?;
        outputs.iter_mut().all(|output| output.unwritten().is_empty()).then_some(())
    }
}

pub(super) fn decompress(pace: Pace, pages: &mut [Page<'_>]) -> Option<()> {
    DECODER.with_borrow_mut(|decoder| pages.chunks_mut(2).try_for_each(|pages| decoder.decompress(pace, pages)))
}
