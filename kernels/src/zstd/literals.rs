//! Decodes the literals of two blocks in lock-step.

use super::blocks::Pace;
use super::frame::Literals;
use super::rounds::{Lanes, Lookups, ROUND, ROUNDS, Streams};
use super::staged::Entry;
use crate::isa::{Avx2, Tier};
use std::mem::take;

/// A block's literals, the frame that they are in, and room for exactly them.
pub(super) type Section<'a> = (&'a [u8], &'a Literals, &'a mut [u8]);

/// Looking up a pair costs about so many hundredths more than looking up one symbol.
const PAIR_PERCENT: usize = 20;
/// Building a table of pairs costs as much as looking up so many symbols.
const PAIR_TABLE_ENTRIES: usize = 4000;

pub(super) struct LiteralDecoder(Box<Lanes>);

/// What each stream has still to fill, and the position at which it must then be.
#[derive(Default)]
struct Goals<'a> {
    unfilled: [&'a mut [u8]; 8],
    ends: [usize; 8],
}

impl<'a> Goals<'a> {
    /// With four streams, three lengths come first, and each of the first three gives a quarter of the literals, rounded
    /// up. The highest set bit of a stream's last byte marks the end of its padding.
    #[inline(always)]
    fn open(
        &mut self,
        streams: &mut Streams,
        lane: usize,
        count: usize,
        coded: &[u8],
        out: &'a mut [u8],
    ) -> Option<()> {
        let (lens, mut bytes) = coded.split_at_checked(2 * (count - 1))?;
        let (mut end, mut shares) = (streams.mirror(lane, bytes)?, out.chunks_mut(out.len().div_ceil(count)));
        for (number, stream) in (4 * lane..4 * lane + count).enumerate() {
            let len = lens.as_chunks().0.get(number).map_or(bytes.len(), |&len| u16::from_le_bytes(len).into());
            let padding = 8 - bytes.split_off(..len)?.last()?.checked_ilog2()? as usize;
            (self.unfilled[stream], self.ends[stream]) = (shares.next().unwrap_or_default(), end);
            end -= 8 * len;
            streams.positions[stream] = end + padding;
        }
        Some(())
    }

    /// Decodes whole rounds, while any stream has room for them. One that has none runs along, and is then put back.
    #[inline(always)]
    fn in_lock_step<E: Entry>(
        &mut self,
        tier: Avx2,
        lanes: &mut Lanes,
        parts: impl Fn(&mut Lanes) -> (&mut Streams, &mut Lookups<E>) + Copy,
    ) -> Option<()> {
        loop {
            let rooms = self.unfilled.each_ref().map(|out| out.len() / (E::ROUNDS * ROUND * E::SYMBOLS) * E::ROUNDS);
            let Some(rounds) = rooms.into_iter().filter(|&room| room > 0).min() else { return Some(()) };
            let (rounds, before) = (rounds.min(ROUNDS / E::ROUNDS * E::ROUNDS), lanes.streams.positions);
            macro_rules! stage {
                ($first:literal, $count:literal) => {
                    apart(
                        tier,
                        lanes,
                        #[inline(always)]
                        move |lanes| {
                            let (streams, lookups) = parts(lanes);
                            streams.stage::<E, $first, $count>(tier, lookups, rounds)
                        },
                    )
                };
            }
            match [&rooms[..4], &rooms[4..]].map(|lane| lane != [0; 4]) {
                [true, true] => stage!(0, 8),
                [true, false] => stage!(0, 4),
                [false, _] => stage!(4, 4),
            }?;
            let (streams, lookups) = parts(lanes);
            let mut outs: [&mut [u8]; 8] = Default::default();
            for stream in 0..8 {
                match rooms[stream] {
                    0 => streams.positions[stream] = before[stream],
                    _ => outs[stream] = take(&mut self.unfilled[stream]),
                }
            }
            E::unstage(tier, lookups.staged[..rounds].as_flattened_mut(), &mut outs);
            for (stream, out) in outs.into_iter().enumerate().filter(|&(stream, _)| rooms[stream] > 0) {
                self.unfilled[stream] = out;
            }
        }
    }
}

/// With `lanes` as an argument, the compiler knows that all their parts lie at fixed distances.
#[inline(always)]
fn apart<R>(tier: Avx2, lanes: &mut Lanes, body: impl FnOnce(&mut Lanes) -> R) -> R {
    tier.enter_apart(
        #[inline(always)]
        move || body(lanes),
    )
}

impl LiteralDecoder {
    pub(super) fn new() -> Self {
        Self(bytemuck::zeroed_box())
    }

    #[inline(always)]
    fn decode_sections(&mut self, tier: Avx2, pace: Pace, sections: [Option<Section<'_>>; 2]) -> Option<()> {
        let (lanes, mut goals, mut entries_saved) = (&mut *self.0, Goals::default(), [None; 2]);
        lanes.streams.positions = [0; 8];
        for (lane, section) in sections.into_iter().enumerate() {
            match section {
                None => {}
                Some((frame, Literals::Raw(bytes), out)) => out.copy_from_slice(&frame[bytes.clone()]),
                Some((_, Literals::Repeated { byte, .. }, out)) => out.fill(*byte),
                Some((frame, Literals::Huffman { weights, streams, has_four_streams, len }, out)) => {
                    let paired = lanes.singles.tables[lane].build(frame, weights.clone())?;
                    let entries = len * (100 + PAIR_PERCENT) / (100 + paired) + PAIR_TABLE_ENTRIES;
                    entries_saved[lane] = Some(*len as isize - entries as isize);
                    let count = if *has_four_streams { 4 } else { 1 };
                    goals.open(&mut lanes.streams, lane, count, &frame[streams.clone()], out)?;
                }
            }
        }
        if pace != Pace::Plain {
            if entries_saved.into_iter().flatten().sum::<isize>() > 0 {
                for lane in (0..2).filter(|&lane| entries_saved[lane].is_some()) {
                    lanes.pairs.tables[lane].build(&lanes.singles.tables[lane]);
                }
                goals.in_lock_step(tier, lanes, |lanes| (&mut lanes.streams, &mut lanes.pairs))?;
            }
            goals.in_lock_step(tier, lanes, |lanes| (&mut lanes.streams, &mut lanes.singles))?;
        }
        for (stream, (unfilled, end)) in goals.unfilled.into_iter().zip(goals.ends).enumerate() {
            (lanes.streams.finish(stream, &lanes.singles.tables[stream / 4], unfilled)? == end).then_some(())?;
        }
        Some(())
    }

    pub(super) fn decode(&mut self, tier: Avx2, pace: Pace, sections: [Option<Section<'_>>; 2]) -> Option<()> {
        tier.enter(
            #[inline(always)]
            || self.decode_sections(tier, pace, sections),
        )
    }
}
