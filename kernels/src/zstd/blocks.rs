//! Deals the blocks of one or two pages to the two lanes in which they are decoded.

use super::Stored;
use super::frame::{Block, Frame};

/// A block, and where it came from.
pub(super) struct Dealt<'a> {
    pub(super) block: Block,
    pub(super) frame: &'a [u8],
    /// 0 or 1.
    pub(super) page: usize,
    /// What it may decompress to.
    pub(super) most_bytes: usize,
}

/// How a stage is run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// A literal or a sequence at a time, with every check.
    Plain,
    OneBlock,
    TwoBlocks,
}

/// Calls `visit` with each lane's next block, until the frames have none left.
///
/// Two pages run side by side, since their blocks are alike. A page that is alone gives both lanes a block.
pub(super) fn for_each_pair<'a>(
    pace: Pace,
    pages: [Option<Stored<'a>>; 2],
    mut visit: impl FnMut(&[Option<Dealt<'a>>; 2]) -> Option<()>,
) -> Option<()> {
    let mut frames = [None, None];
    for (frame, (bytes, len)) in frames.iter_mut().zip(pages.into_iter().flatten()) {
        *frame = Some(Frame::open(bytes, len)?);
    }
    let lanes = if pace == Pace::TwoBlocks { 2 } else { 1 };
    while frames.iter().flatten().any(|frame| !frame.has_ended) {
        let mut blocks = [None, None];
        for (lane, dealt) in blocks[..lanes].iter_mut().enumerate() {
            let has_blocks = |&page: &usize| frames[page].as_ref().is_some_and(|frame| !frame.has_ended);
            if let Some(page) = [lane, 1 - lane].into_iter().find(has_blocks) {
                let frame = frames[page].as_mut()?;
                let block = frame.next_block()?;
                *dealt = Some(Dealt { block, frame: frame.bytes, page, most_bytes: frame.most_block_bytes });
            }
        }
        visit(&blocks)?;
    }
    Some(())
}
