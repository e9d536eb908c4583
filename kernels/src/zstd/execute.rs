//! Carries out a block's sequences: each copies some literals, and then a match from the output so far.
//!
//! Sequences go in batches. Adding up a batch's lengths shows that it has room to copy whole vectors, which leaves one
//! check for each sequence, that of its offset. The sums also tell which loop suits the batch.

use super::copies::{Cursor, Step};
use super::literals::SLACK;
use super::repeats::Repeats;
use super::sequences::Sequences;
use crate::isa::{Avx2, Tier};
use std::ops::Range;

/// Few enough that their lengths, which are under 2^18, add up within a `u32`.
const BATCH: usize = 512;
/// The sequences of a batch that are looked at to choose its way.
const SAMPLE: usize = 32;

/// A frame's output so far.
pub(super) struct Output<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) written: usize,
    pub(super) repeats: Repeats,
}

impl Output<'_> {
    /// Calls `carry_out` with each sequence of the batch, in a function of its own.
    #[inline(always)]
    fn run(
        &mut self,
        tier: Avx2,
        (sequences, batch, literals): (&Sequences, Range<usize>, &[u8]),
        mut carry_out: impl FnMut(&mut Cursor, Step) -> Option<()>,
    ) -> Option<()> {
        let (start, repeats) = (self.bytes.as_mut_ptr(), self.repeats);
        let cursor = Cursor { _proof: tier, literals: literals.as_ptr(), start, out: start.wrapping_add(self.written) };
        (self.written, self.repeats) = tier.enter_apart(
            #[inline(always)]
            move || {
                let Sequences { literal_lens, match_lens, addends, choices, .. } = sequences;
                let (mut cursor, mut repeats) = (cursor, repeats);
                for at in batch.start..batch.end.min(choices.len()) {
                    let offset = repeats.next(choices[at], addends[at]);
                    carry_out(
                        &mut cursor,
                        Step { literal_len: literal_lens[at] as usize, match_len: match_lens[at] as usize, offset },
                    )?;
                }
                Some((cursor.out.addr() - cursor.start.addr(), repeats))
            },
        )?;
        Some(())
    }

    /// Chooses the way that suits a batch of `bytes`.
    ///
    /// # Safety
    /// `literals` and the rest of the output must each have `SLACK` bytes more than the batch needs.
    #[inline(always)]
    unsafe fn run_batch(&mut self, tier: Avx2, batch: (&Sequences, Range<usize>, &[u8]), bytes: usize) -> Option<()> {
        macro_rules! run {
            ($way:ident $(::<$size:literal>)? ($($state:expr)?)) => {
                // SAFETY: these are the batch's sequences in turn, for which the caller has room. The ways for numbers
                // are taken only after eight bytes.
                self.run(tier, batch, #[inline(always)] move |cursor, step| unsafe { cursor.$way$(::<$size>)?($($state,)? step) })
            };
        }
        let (sequences, range) = (batch.0, batch.1.clone());
        let sampled = range.start..range.end.min(range.start + SAMPLE);
        let is_usual = |count: u32| 4 * count as usize > 3 * sampled.len();
        let lens = sequences.literal_lens[sampled.clone()].iter().zip(&sequences.match_lens[sampled.clone()]);
        let values = lens.map(|(literals, matched)| u32::from(literals.wrapping_add(*matched) % 8 == 0)).sum();
        let repeated = sequences.choices[sampled.clone()].iter().map(|&choice| u32::from(choice == 0)).sum();
        let last = self.bytes[..self.written].last_chunk().copied().map(u64::from_le_bytes);
        match (last, self.repeats.latest()) {
            (Some(mut last), 8) if is_usual(repeated) && bytes > 9 * range.len() => run!(key::<8>(&mut last)),
            (Some(mut last), 4) if is_usual(repeated) => run!(key::<4>(&mut last)),

            (Some(_), _) if is_usual(values) && bytes <= 16 * range.len() => run!(value()),
            _ if bytes <= 14 * range.len() => run!(any::<16>()),
            _ => run!(any::<32>()),
        }
    }

    #[inline(always)]
    pub(super) fn append(&mut self, bytes: &[u8]) -> Option<()> {
        self.bytes.get_mut(self.written..self.written + bytes.len())?.copy_from_slice(bytes);
        self.written += bytes.len();
        Some(())
    }

    /// One sequence, without touching a byte beyond it.
    #[inline(always)]
    fn run_exactly(&mut self, sequences: &Sequences, at: usize, literals: &[u8]) -> Option<()> {
        self.append(literals)?;
        let offset = self.repeats.next(sequences.choices[at], sequences.addends[at]);
        let from = self.written.checked_sub(offset).filter(|_| offset > 0)?;
        let end = Some(self.written + sequences.match_lens[at] as usize).filter(|&end| end <= self.bytes.len())?;
        while self.written < end {
            let len = (self.written - from).min(end - self.written);
            self.bytes.copy_within(from..from + len, self.written);
            self.written += len;
        }
        Some(())
    }

    /// Appends a block, whose literals are the first `literal_len` bytes of `buffer`.
    #[inline(always)]
    pub(super) fn execute(
        &mut self,
        tier: Avx2,
        sequences: &Sequences,
        buffer: &[u8],
        literal_len: usize,
    ) -> Option<()> {
        let (mut done, mut read, mut size) = (0, 0, BATCH);
        while done < sequences.len {
            let batch = done..sequences.len.min(done + size);
            let sum = |lens: &[u32]| lens[batch.clone()].iter().fold(0_u32, |sum, &len| sum.wrapping_add(len)) as usize;
            let (literals, matched) = (sum(&sequences.literal_lens), sum(&sequences.match_lens));
            let source = buffer.get(read..read + literals + SLACK)?;
            if self.written + literals + matched + SLACK <= self.bytes.len() {
                // SAFETY: `source` has the slack, and so has the output by the check above.
                unsafe { self.run_batch(tier, (sequences, batch.clone(), source), literals + matched)? };
            } else if batch.len() > 1 {
                size = batch.len() / 2;
                continue;
            } else {
                self.run_exactly(sequences, done, &source[..literals])?;
            }
            (done, read) = (batch.end, read + literals);
        }
        self.append(buffer.get(read..literal_len)?)
    }
}
