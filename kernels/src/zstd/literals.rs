//! Decodes the literals of two blocks in lock-step.
//!
//! A symbol's code starts where the last one's ends, so one stream waits seven cycles for each: a shift, a load and a
//! shift. A block has four streams, which leaves the core half idle. Two blocks have eight.

use super::bits::{Backward, WINDOW_BITS};
use super::frame::{Literals, MOST_BLOCK_BYTES};
use super::huffman::{CODE_BITS, Table};
use crate::isa::Tier;
use std::ops::Range;

/// The buffer goes on this far after the literals, so that they can be copied in whole vectors.
pub(super) const SLACK: usize = 64;
/// The symbols that a stream gives for one load of eight bytes.
const ROUND: usize = 5;
/// The rounds that are staged before their symbols are moved to their place.
const ROUNDS: usize = 96;

/// One block's table and working memory. They lie together so that one register addresses them all.
struct Lane {
    table: Table,
    /// Whole table entries, since storing only the symbol would take another shift.
    staged: [[[u16; ROUND]; ROUNDS]; 4],
}

pub(super) struct LiteralDecoder {
    lanes: [Lane; 2],
    buffers: [Vec<u8>; 2],
}

/// A stream, and the part of the buffer that it has still to fill.
#[derive(Clone, Default)]
struct Stream<'a> {
    bits: Backward<'a>,
    unfilled: Range<usize>,
}

/// Three lengths come first, and each of the first three streams gives a quarter of the literals, rounded up.
fn four_streams(frame: &[u8], bytes: Range<usize>, len: usize) -> Option<[Stream<'_>; 4]> {
    let lens: [[u8; 2]; 3] = bytemuck::cast(*frame[bytes.clone()].first_chunk::<6>()?);
    let (mut streams, mut start, quarter) = (<[Stream<'_>; 4]>::default(), bytes.start + 6, len.div_ceil(4));
    for (number, stream) in streams.iter_mut().enumerate() {
        let end = lens.get(number).map_or(bytes.end, |&len| start + usize::from(u16::from_le_bytes(len)));
        let unfilled = number * quarter..len.min((number + 1) * quarter);
        *stream = Stream { bits: Backward::new(frame, start..end)?, unfilled };
        start = end;
    }
    Some(streams)
}

/// The rounds that all four streams have symbols for, and can take without loading from before the frame.
fn rounds_left(streams: &[Stream<'_>; 4]) -> usize {
    let room = |stream: &Stream<'_>| stream.bits.position.saturating_sub(WINDOW_BITS) / (ROUND * CODE_BITS);
    streams.iter().map(room).fold(streams[3].unfilled.len() / ROUND, usize::min)
}

/// Decodes `rounds` of each stream into `staged`.
///
/// A stream's register holds eight bytes with the next code at the top. Its lowest bit is set first, so that after any
/// shifts the trailing zeros count the bits that have been used.
#[inline(always)]
fn stage<const N: usize>(streams: &mut [[Stream<'_>; 4]; N], lanes: &mut [Lane; N], rounds: usize) {
    assert!(rounds <= ROUNDS && streams.iter().all(|streams| rounds <= rounds_left(streams)));
    let (mut windows, mut registers) = ([[std::ptr::null::<u8>(); 4]; N], [[0_u64; 4]; N]);
    for (place, Stream { bits, .. }) in streams.as_flattened().iter().enumerate() {
        assert!(bits.position / 8 < bits.frame.len());
        windows[place / 4][place % 4] = bits.frame.as_ptr().wrapping_add(bits.position / 8).wrapping_sub(7);
        registers[place / 4][place % 4] = 1 << (8 - bits.position % 8);
    }
    // The addresses are to stay in memory, which leaves the CPU's registers to the streams.
    let windows = std::hint::black_box(&mut windows);
    for round in 0..rounds {
        for (window, register) in windows.as_flattened_mut().iter_mut().zip(registers.as_flattened_mut()) {
            let used = register.trailing_zeros();
            // SAFETY: the window started within the frame and only moves down, and `rounds_left` keeps it in the frame.
            unsafe {
                let moved = std::ptr::from_mut(window).read_volatile().sub(used as usize / 8);
                std::ptr::from_mut(window).write_volatile(moved);
                *register = (moved.cast::<u64>().read_unaligned() | 1) << (used % 8);
            }
        }
        for symbol in 0..ROUND {
            for (lane, registers) in lanes.iter_mut().zip(&mut registers) {
                for (number, register) in registers.iter_mut().enumerate() {
                    let entry = lane.table.0[(*register >> (64 - CODE_BITS)) as usize];
                    *register = register.wrapping_shl(entry.into());
                    lane.staged[number][round][symbol] = entry;
                }
            }
        }
    }
    for (place, Stream { bits, .. }) in streams.as_flattened_mut().iter_mut().enumerate() {
        let end = windows[place / 4][place % 4].addr() + 8 - bits.frame.as_ptr().addr();
        bits.position = 8 * end - registers[place / 4][place % 4].trailing_zeros() as usize;
    }
}

impl LiteralDecoder {
    pub(super) fn new() -> Self {
        let buffers = [(); 2].map(|()| vec![0; MOST_BLOCK_BYTES + SLACK]);
        Self { lanes: [const { Lane { table: Table::EMPTY, staged: [[[0; _]; _]; _] } }; 2], buffers }
    }

    /// A lane's literals, followed by anything.
    pub(super) fn buffer(&self, lane: usize) -> &[u8] {
        &self.buffers[lane]
    }

    /// Decodes whole rounds of the `N` lanes from `first` on, until one of them has none left.
    #[inline(always)]
    fn in_lock_step<const N: usize>(
        &mut self,
        tier: impl Tier,
        first: usize,
        streams: &mut [[Stream<'_>; 4]; 2],
    ) -> Option<()> {
        let streams = streams[first..].first_chunk_mut::<N>()?;
        while let rounds @ 1.. = streams.iter().map(rounds_left).fold(ROUNDS, usize::min) {
            let lanes = self.lanes[first..].first_chunk_mut()?;
            tier.enter_apart(
                #[inline(always)]
                || stage(streams, lanes, rounds),
            );
            for (lane, streams) in (first..).zip(streams.iter_mut()) {
                for (stream, staged) in streams.iter_mut().zip(&self.lanes[lane].staged) {
                    let out = &mut self.buffers[lane][stream.unfilled.start..][..rounds * ROUND];
                    out.iter_mut().zip(staged.as_flattened()).for_each(|(out, entry)| *out = (entry >> 8) as u8);
                    stream.unfilled.start += rounds * ROUND;
                }
            }
        }
        Some(())
    }

    /// Decodes the rest of a stream a symbol at a time.
    #[inline(always)]
    fn finish(&mut self, lane: usize, Stream { mut bits, unfilled }: Stream<'_>) -> Option<()> {
        for out in self.buffers[lane].get_mut(unfilled)? {
            let [len, symbol] = self.lanes[lane].table.0[bits.peek(CODE_BITS)? as usize].to_le_bytes();
            (*out, bits.position) = (symbol, bits.position - usize::from(len));
        }
        bits.is_finished().then_some(())
    }

    /// Fills a lane's buffer with each of these frames' literals.
    #[inline(always)]
    pub(super) fn decode(&mut self, tier: impl Tier, sections: [Option<(&[u8], &Literals)>; 2]) -> Option<()> {
        let mut lanes = <[[Stream<'_>; 4]; 2]>::default();
        for (lane, section) in sections.into_iter().enumerate() {
            match section {
                None => {}
                Some((frame, Literals::Raw(bytes))) => {
                    self.buffers[lane][..bytes.len()].copy_from_slice(&frame[bytes.clone()]);
                }
                Some((_, &Literals::Repeated { byte, len })) => self.buffers[lane][..len].fill(byte),
                Some((frame, Literals::Huffman { weights, streams, has_four_streams, len })) => {
                    self.lanes[lane].table.build(frame, weights.clone())?;
                    if *has_four_streams {
                        lanes[lane] = four_streams(frame, streams.clone(), *len)?;
                    } else {
                        self.finish(lane, Stream { bits: Backward::new(frame, streams.clone())?, unfilled: 0..*len })?;
                    }
                }
            }
        }
        self.in_lock_step::<2>(tier, 0, &mut lanes)?;
        for lane in 0..2 {
            self.in_lock_step::<1>(tier, lane, &mut lanes)?;
            for stream in lanes[lane].clone() {
                self.finish(lane, stream)?;
            }
        }
        Some(())
    }
}
