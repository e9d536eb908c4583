//! Decodes the sequences of two blocks in lock-step, into an array for each field.

use super::bits::Backward;
use super::codes::{Sequence, Symbols};
use super::frame::{CodedSequences, MOST_BLOCK_BYTES};
use super::states::{self, Lane, STEPS, Walker};
use crate::isa::{Avx2, Tier};

/// A match gives three bytes at least.
const MOST_SEQUENCES: usize = MOST_BLOCK_BYTES / 3;
/// Each array starts on a cache line.
const ROOM: usize = MOST_SEQUENCES.next_multiple_of(64);

/// A block's sequences. Zeroed memory costs nothing until it is used.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Sequences {
    pub(super) literal_lens: [u32; ROOM],
    pub(super) match_lens: [u32; ROOM],
    pub(super) addends: [u32; ROOM],
    pub(super) choices: [u8; ROOM],
    pub(super) len: usize,
}

impl Sequences {
    #[inline(always)]
    fn push(&mut self, sequence: Sequence) {
        let at = self.len;
        (self.literal_lens[at], self.match_lens[at]) = (sequence.literal_len, sequence.match_len);
        (self.addends[at], self.choices[at], self.len) = (sequence.addend, sequence.choice, at + 1);
    }

    /// Appends what a walk found, if every sequence of it is short. This loop becomes vector code.
    #[inline(always)]
    fn extend(&mut self, symbols: &[Symbols], extras: &[u32]) -> bool {
        let (start, len, mut are_short) = (self.len, symbols.len(), true);
        let (literal_lens, match_lens) = (&mut self.literal_lens[start..][..len], &mut self.match_lens[start..][..len]);
        let (addends, choices, extras) =
            (&mut self.addends[start..][..len], &mut self.choices[start..][..len], &extras[..len]);
        for at in 0..len {
            let [_, match_bits, literal_bits] = symbols[at].extra_bits();
            let sequence = symbols[at].with_extras(extras[at].unbounded_shr(match_bits + literal_bits), extras[at]);
            (literal_lens[at], match_lens[at]) = (sequence.literal_len, sequence.match_len);
            (addends[at], choices[at]) = (sequence.addend, sequence.choice);
            are_short &= symbols[at].is_short();
        }
        self.len += if are_short { len } else { 0 };
        are_short
    }
}

pub(super) struct SequenceDecoder {
    lanes: [Lane; 2],
    pub(super) decoded: Box<[Sequences; 2]>,
}

impl SequenceDecoder {
    pub(super) fn new() -> Self {
        Self { lanes: [Lane::EMPTY; 2], decoded: bytemuck::zeroed_box() }
    }

    /// Decodes in the `N` lanes from `first` on, until one of them has as many sequences as `counts` says.
    #[inline(always)]
    fn in_lock_step<const N: usize>(
        &mut self,
        tier: Avx2,
        first: usize,
        walkers: &mut [Walker<'_>; 2],
        counts: [usize; 2],
    ) -> Option<()> {
        let numbers = first..first + N;
        while let left @ 1.. = numbers.clone().map(|number| counts[number] - self.decoded[number].len).min()? {
            let steps = walkers[numbers.clone()].iter().map(Walker::room).fold(STEPS.min(left - 1), usize::min);
            let before = *walkers;
            let (walking, lanes) = (walkers[first..].first_chunk_mut()?, self.lanes[first..].first_chunk_mut()?);
            tier.enter_apart(
                #[inline(always)]
                || states::walk::<N>(tier, walking, lanes, steps),
            );
            for number in numbers.clone() {
                let (lane, decoded) = (&self.lanes[number], &mut self.decoded[number]);
                if steps == 0 || !decoded.extend(&lane.symbols[..steps], &lane.extras) {
                    walkers[number] = before[number];
                    for _ in 0..steps.max(1) {
                        decoded.push(walkers[number].step(tier, lane, decoded.len + 1 == counts[number])?);
                    }
                }
            }
        }
        Some(())
    }

    /// Fills a lane with each of these frames' sequences.
    #[inline(always)]
    pub(super) fn decode(&mut self, tier: Avx2, sections: [Option<(&[u8], &CodedSequences)>; 2]) -> Option<()> {
        let (mut walkers, mut counts) = ([Walker::default(); 2], [0; 2]);
        for (number, section) in sections.into_iter().enumerate() {
            self.decoded[number].len = 0;
            if let Some((frame, CodedSequences { count, distributions, stream })) = section {
                counts[number] = Some(*count).filter(|&count| count <= MOST_SEQUENCES)?;
                let (lane, stream) = (&mut self.lanes[number], Backward::new(frame, stream.clone())?);
                walkers[number] = tier.enter_apart(
                    #[inline(always)]
                    || lane.start(distributions, stream),
                )?;
            }
        }
        self.in_lock_step::<2>(tier, 0, &mut walkers, counts)?;
        (0..2).try_for_each(
            #[inline(always)]
            |number| self.in_lock_step::<1>(tier, number, &mut walkers, counts),
        )
    }
}
