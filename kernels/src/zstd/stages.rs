//! The decoder's three stages as kernels of their own, to see what each costs.
//!
//! Each takes one or two pages as their frames and full lengths, and declines with `None` as the decoders do.

use super::Stored;
use super::codes::Sequence;
use super::frame::Frame;
use crate::isa::{Variant, variant};
#[cfg(target_arch = "x86_64")]
use {super::blocks::Pace, avx2::*};

/// Calls back with each block's literals, and the number of its page.
pub type DecodeLiterals = fn(&[Stored<'_>], &mut dyn FnMut(usize, &[u8])) -> Option<()>;

/// Calls back with each block's sequences, and the number of its page. A sequence has an element in each slice: its
/// literals, its bytes in all, and the `Offset_Value` of RFC 8878.
pub type DecodeSequences = fn(&[Stored<'_>], &mut dyn FnMut(usize, [&[u32]; 3])) -> Option<()>;

/// Fills a page from its blocks, which it uses up.
pub type Execute = fn(&mut [DecodedBlock], &mut [u8]) -> Option<()>;

/// What the first two stages make of a block.
#[derive(Clone, Default)]
pub struct DecodedBlock {
    literals: Vec<u8>,
    fields: [Vec<u32>; 3],
}

impl DecodedBlock {
    /// `None` unless the slices are equally long, and the lengths are ones that a block can have.
    pub fn new(literals: &[u8], fields @ [literal_lens, lens, offsets]: [&[u32]; 3]) -> Option<Self> {
        let is_sound = |(&literal_len, &len)| Sequence { literal_len, len, offset_value: 0 }.is_sound();
        let are_sound = literal_lens.iter().zip(lens).all(is_sound);
        (are_sound && literal_lens.len() == lens.len() && lens.len() == offsets.len())
            .then(|| Self { literals: [literals, &[0; super::SLACK]].concat(), fields: fields.map(<[u32]>::to_vec) })
    }

    /// Becomes like `other` in the memory that it has.
    pub fn copy_from(&mut self, other: &Self) {
        self.literals.clone_from(&other.literals);
        self.fields.clone_from(&other.fields);
    }
}

/// Whether the literals of the page's first block are Huffman-coded.
pub fn has_coded_literals((frame, len): Stored<'_>) -> bool {
    Frame::open(frame, len).and_then(Frame::first_load).is_some_and(|[literals, _]| literals > 0)
}

/// The variants of Huffman decoding.
pub static LITERALS: &[Variant<DecodeLiterals>] = &[
    variant!("plain", Avx2, |pages, visit| literals(Pace::Plain, pages, visit), "one stream after the other"),
    variant!("one-block", Avx2, |pages, visit| literals(Pace::OneBlock, pages, visit), "four streams in lock-step"),
    variant!("avx2", Avx2, |pages, visit| literals(Pace::TwoBlocks, pages, visit), "the eight streams of two blocks"),
];

/// The variants of decoding the sequences.
pub static SEQUENCES: &[Variant<DecodeSequences>] = &[
    variant!("plain", Avx2, |pages, visit| sequences(Pace::Plain, pages, visit), "one field after the other"),
    variant!(
        "one-block",
        Avx2,
        |pages, visit| sequences(Pace::OneBlock, pages, visit),
        "walks the states without a branch, and leaves the values to vector code"
    ),
    variant!("avx2", Avx2, |pages, visit| sequences(Pace::TwoBlocks, pages, visit), "the same in two blocks at once"),
];

/// The variants of carrying them out.
pub static EXECUTION: &[Variant<Execute>] = &[
    variant!("plain", Avx2, |blocks, out| execute(Pace::Plain, blocks, out), "copies exactly each sequence's bytes"),
    variant!(
        "avx2",
        Avx2,
        |blocks, out| execute(Pace::TwoBlocks, blocks, out),
        "prepares a batch with vector code, and copies whole words in the way that suits it"
    ),
];

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::super::blocks::{Pace, for_each_pair};
    use super::super::decoder::{DECODER, Decoder};
    use super::super::execute::Output;
    use super::super::sequences::Sequences;
    use super::{DecodedBlock, Stored};
    use crate::isa::{Avx2, Tier};

    fn pair<'a>(pages: &[Stored<'a>]) -> Option<[Option<Stored<'a>>; 2]> {
        (pages.len() <= 2).then(|| [0, 1].map(|number| pages.get(number).copied()))
    }

    pub(super) fn literals(pace: Pace, pages: &[Stored<'_>], visit: &mut dyn FnMut(usize, &[u8])) -> Option<()> {
        DECODER.with_borrow_mut(|Decoder { literals, buffers, .. }| {
            for_each_pair(pace, pair(pages)?, |blocks| {
                let mut sections = blocks.iter().flatten().zip(buffers.iter_mut()).map(|(dealt, buffer)| {
                    (dealt.frame, &dealt.block.literals, &mut buffer[..dealt.block.literals.len()])
                });
                literals.decode(Avx2::get(), pace, [sections.next(), sections.next()])?;
                for (dealt, buffer) in blocks.iter().flatten().zip(buffers.iter()) {
                    visit(dealt.page, &buffer[..dealt.block.literals.len()]);
                }
                Some(())
            })
        })
    }

    pub(super) fn sequences(pace: Pace, pages: &[Stored<'_>], visit: &mut dyn FnMut(usize, [&[u32]; 3])) -> Option<()> {
        DECODER.with_borrow_mut(|decoder| {
            for_each_pair(pace, pair(pages)?, |blocks| {
                decoder.sequences.decode(Avx2::get(), pace, blocks)?;
                for (lane, dealt) in blocks.iter().flatten().enumerate() {
                    let Sequences { literal_lens, lens, offsets } = decoder.sequences.decoded(lane);
                    visit(dealt.page, [literal_lens, lens, offsets]);
                }
                Some(())
            })
        })
    }

    pub(super) fn execute(pace: Pace, blocks: &mut [DecodedBlock], out: &mut [u8]) -> Option<()> {
        let mut output = Output::new(out)?;
        for DecodedBlock { literals, fields: [literal_lens, lens, offsets] } in blocks {
            output.execute(Avx2::get(), pace, Sequences { literal_lens, lens, offsets }, literals)?;
        }
        output.unwritten().is_empty().then_some(())
    }
}
