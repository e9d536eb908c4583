//! Decodes the sequences of two blocks in lock-step, into an array for each field.

use super::bits::Backward;
use super::blocks::{Dealt, Pace};
use super::codes::{Sequence, Symbols};
use super::frame::{CodedSequences, MOST_BLOCK_BYTES};
use super::states::{self, Lane, STEPS, Walker};
use crate::isa::{Avx2, Tier};

/// A match gives three bytes at least.
const MOST_SEQUENCES: usize = MOST_BLOCK_BYTES / 3;
/// Each array starts on a cache line.
const ROOM: usize = (MOST_SEQUENCES + STEPS).next_multiple_of(64);

/// Some sequences, with a slice for each field of [`Sequence`].
///
/// The slices are equally long, and each sequence is [`Sequence::is_sound`].
pub(super) struct Sequences<'a> {
    pub(super) literal_lens: &'a [u32],
    pub(super) lens: &'a [u32],
    pub(super) offsets: &'a mut [u32],
}

impl<'a> Sequences<'a> {
    pub(super) fn split_off_first(&mut self, most: usize) -> Option<Sequences<'a>> {
        let first = ..Some(most.min(self.lens.len())).filter(|&len| len > 0)?;
        let (literal_lens, lens) = (self.literal_lens.split_off(first)?, self.lens.split_off(first)?);
        Some(Self { literal_lens, lens, offsets: self.offsets.split_off_mut(first)? })
    }
}

/// A block's sequences. Zeroed memory costs nothing until it is used.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Arrays {
    literal_lens: [u32; ROOM],
    lens: [u32; ROOM],
    offset_values: [u32; ROOM],
    len: usize,
}

impl Arrays {
    #[inline(always)]
    fn set(&mut self, at: usize, Sequence { literal_len, len, offset_value }: Sequence) {
        (self.literal_lens[at], self.lens[at], self.offset_values[at]) = (literal_len, len, offset_value);
    }

    /// Appends the first `steps` that a walk found, if every one of them is short. This loop becomes vector code.
    #[inline(always)]
    fn extend(&mut self, lane: &Lane, steps: usize) -> bool {
        let (start, steps, mut most_bits) = (self.len.min(MOST_SEQUENCES), steps.min(STEPS), 0);
        for at in 0..steps {
            let (symbols, extras) = (lane.symbols[at], lane.extras[at]);
            let [offset_bits, match_bits, literal_bits] = symbols.extra_bits();
            self.set(start + at, symbols.with_extras(extras >> literal_bits >> match_bits, extras));
            most_bits = most_bits.max(offset_bits + match_bits + literal_bits);
        }
        let are_short = most_bits <= Symbols::SHORT_EXTRA_BITS;
        self.len += if are_short { steps } else { 0 };
        are_short
    }
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Memory {
    lanes: [Lane; 2],
    decoded: [Arrays; 2],
}

pub(super) struct SequenceDecoder(Box<Memory>);

impl SequenceDecoder {
    pub(super) fn new() -> Self {
        Self(bytemuck::zeroed_box())
    }

    pub(super) fn decoded(&mut self, lane: usize) -> Sequences<'_> {
        let Arrays { literal_lens, lens, offset_values, len } = &mut self.0.decoded[lane];
        Sequences { literal_lens: &literal_lens[..*len], lens: &lens[..*len], offsets: &mut offset_values[..*len] }
    }

    /// Appends `steps` of the lane's `count` sequences, whatever their size.
    fn one_by_one(&mut self, lane: usize, walker: &mut Walker<'_>, steps: usize, count: usize) -> Option<()> {
        let decoded = &mut self.0.decoded[lane];
        for at in decoded.len..decoded.len + steps {
            decoded.set(at, walker.step(&self.0.lanes[lane], at + 1 == count)?);
        }
        decoded.len += steps;
        Some(())
    }

    /// Decodes in the `N` lanes from `first` on, until one of them has as many sequences as `counts` says.
    fn in_lock_step<const N: usize>(
        &mut self,
        tier: Avx2,
        first: usize,
        walkers: &mut [Walker<'_>; 2],
        counts: [usize; 2],
    ) -> Option<()> {
        let numbers = first..first + N;
        while let left @ 1.. = numbers.clone().map(|number| counts[number] - self.0.decoded[number].len).min()? {
            let steps = walkers[numbers.clone()].iter().map(Walker::room).fold(STEPS.min(left - 1), usize::min);
            let before = *walkers;
            let (walking, lanes) = (walkers[first..].first_chunk_mut()?, self.0.lanes[first..].first_chunk_mut()?);
            tier.enter_apart(
                #[inline(always)]
                || states::walk::<N>(tier, walking, lanes, steps),
            );
            for number in numbers.clone() {
                let memory = &mut *self.0;
                let is_done = tier.enter(
                    #[inline(always)]
                    || steps > 0 && memory.decoded[number].extend(&memory.lanes[number], steps),
                );
                if !is_done {
                    walkers[number] = before[number];
                    self.one_by_one(number, &mut walkers[number], steps.max(1), counts[number])?;
                }
            }
        }
        Some(())
    }

    /// Fills each lane with its block's sequences.
    pub(super) fn decode(&mut self, tier: Avx2, pace: Pace, blocks: &[Option<Dealt<'_>>; 2]) -> Option<()> {
        let (mut walkers, mut counts) = ([Walker::default(); 2], [0; 2]);
        for (number, Dealt { block, frame, .. }) in blocks.iter().flatten().enumerate() {
            if let Some(CodedSequences { count, distributions, stream }) = &block.sequences {
                counts[number] = Some(*count).filter(|&count| count <= MOST_SEQUENCES)?;
                let (lane, stream) = (&mut self.0.lanes[number], Backward::new(frame, stream.clone())?);
                walkers[number] = tier.enter(
                    #[inline(always)]
                    || lane.start(distributions, stream),
                )?;
            }
        }
        self.0.decoded.iter_mut().for_each(|decoded| decoded.len = 0);
        if pace == Pace::Plain {
            return self.one_by_one(0, &mut walkers[0], counts[0], counts[0]);
        }
        self.in_lock_step::<2>(tier, 0, &mut walkers, counts)?;
        (0..2).try_for_each(|number| self.in_lock_step::<1>(tier, number, &mut walkers, counts))
    }
}
