//! Carries out a block's sequences: each copies some literals, and then a match from the output so far.
//!
//! Sequences go in batches, and vector code does all that does not touch the output. It finds the offsets, marks the
//! sequences that the batch's way suits, and adds up the lengths, which shows that there is room to copy whole vectors.
//! What is left for each sequence is so short that the core has the cache misses of a dozen under way at once.

use super::SLACK;
use super::blocks::Pace;
use super::choice::{Choice, choose};
use super::copies::{Cursor, Step};
use super::repeats::{REPEATS, Repeats};
use super::sequences::Sequences;
use super::ways::{Keys, Marked, Short, Values, Way};
use crate::isa::{Avx2, Tier};

/// Few enough that their lengths add up within a `u32`, and that they stay in the first-level cache.
/// Tuned by `experiments/tuning/zstd.toml`.
const BATCH: usize = crate::tunable(option_env!("TUNE_ZSTD_BATCH"), 1024);
const _: () = assert!(BATCH * super::codes::LONGEST as usize <= u32::MAX as usize);
/// The batches for which one choice of a way stands.
const BATCHES: usize = 4;
const FIRST_BATCH: usize = 32;

/// A frame's output so far.
pub(super) struct Output<'a> {
    /// Fewer than 2^31.
    bytes: &'a mut [u8],
    written: usize,
    repeats: Repeats,
}

impl<'a> Output<'a> {
    pub(super) fn new(bytes: &'a mut [u8]) -> Option<Self> {
        i32::try_from(bytes.len()).is_ok().then(|| Self { bytes, written: 0, repeats: Repeats::new() })
    }

    pub(super) fn unwritten(&mut self) -> &mut [u8] {
        &mut self.bytes[self.written..]
    }

    /// Takes the next `len` bytes as they are.
    pub(super) fn skip(&mut self, len: usize) -> Option<()> {
        (len <= self.unwritten().len()).then(|| self.written += len)
    }

    fn append(&mut self, bytes: &[u8]) -> Option<()> {
        self.unwritten().get_mut(..bytes.len())?.copy_from_slice(bytes);
        self.skip(bytes.len())
    }

    /// One sequence, without touching a byte beyond it.
    fn run_exactly(&mut self, Step { literal_len, len, offset }: Step, literals: &mut &[u8]) -> Option<()> {
        let end = Some(self.written + len).filter(|&end| end <= self.bytes.len())?;
        self.append(literals.split_off(..literal_len)?)?;
        let from = self.written.checked_sub(offset).filter(|_| offset > 0)?;
        while self.written < end {
            let len = (self.written - from).min(end - self.written);
            self.bytes.copy_within(from..from + len, self.written);
            self.written += len;
        }
        Some(())
    }

    /// Carries out a batch in one way, and its last sequences exactly if the output ends too soon after them.
    ///
    /// # Safety
    /// The ways of numbers need eight bytes of output so far.
    #[inline(always)]
    unsafe fn run<W: Way>(&mut self, tier: Avx2, way: W, batch: Sequences<'_>, literals: &mut &[u8]) -> Option<()> {
        let (all, mut read, mut bytes) = (batch.offsets.len(), 0, 0);
        let (literal_lens, lens, offsets) = (&batch.literal_lens[..all], &batch.lens[..all], batch.offsets);
        for at in 0..all {
            offsets[at] = Marked::new::<W>(literal_lens[at], lens[at], offsets[at].wrapping_sub(REPEATS)).0;
            (read, bytes) = (read + literal_lens[at], bytes + lens[at]);
        }
        let mut roomy = all;
        while roomy > 0 && bytes as usize + SLACK > self.unwritten().len() {
            roomy -= 1;
            (read, bytes) = (read - literal_lens[roomy], bytes - lens[roomy]);
        }
        let (source, start) = (literals.get(..read as usize + SLACK)?.as_ptr(), self.bytes.as_mut_ptr());
        let cursor = Cursor { _proof: tier, literals: source, start, written: self.written };
        let first = [literal_lens, lens, offsets];
        tier.enter_apart(
            #[inline(always)]
            move || {
                let (mut cursor, mut way, [literal_lens, lens, offsets]) =
                    (cursor, way, first.map(|all| &all[..roomy]));
                for at in 0..roomy {
                    let (literal_len, len, offset) =
                        (literal_lens[at] as usize, lens[at] as usize, Marked(offsets[at]));
                    // SAFETY: by the sums above, the literals and the output have the slack after each of these.
                    unsafe {
                        if way.usual(&cursor, literal_len, len, offset).is_some() {
                            cursor.advance(literal_len, len);
                        } else {
                            crate::unlikely();
                            way.unusual(&mut cursor, Step { literal_len, len, offset: offset.offset() })?;
                        }
                    }
                }
                Some(())
            },
        )?;
        (self.written, *literals) = (self.written + bytes as usize, &literals[read as usize..]);
        (roomy..all).try_for_each(|at| {
            let (literal_len, len) = (literal_lens[at] as usize, lens[at] as usize);
            self.run_exactly(Step { literal_len, len, offset: Marked(offsets[at]).offset() }, literals)
        })
    }

    #[inline(always)]
    fn run_batch(&mut self, tier: Avx2, choice: Choice, batch: Sequences<'_>, literals: &mut &[u8]) -> Option<()> {
        macro_rules! run {
            ($way:expr) => {
                tier.enter_apart(
                    #[inline(always)]
                    || {
                        // SAFETY: the ways of numbers are taken only where there is a last word.
                        unsafe { self.run(tier, $way, batch, literals) }
                    },
                )
            };
        }
        match (choice, self.bytes[..self.written].last_chunk().copied().map(u64::from_le_bytes)) {
            (Choice::Short, _) | (_, None) => run!(Short::<16, 16>),
            (Choice::LongerMatches, _) => run!(Short::<16, 32>),
            (Choice::LongerLiterals, _) => run!(Short::<32, 16>),
            (Choice::LongLiterals, _) => run!(Short::<64, 16>),
            (Choice::OneValue, Some(_)) => run!(Values::<1>),
            (Choice::TwoValues, Some(_)) => run!(Values::<2>),
            (Choice::Keys4, Some(last)) => run!(Keys::<4>(last)),
            (Choice::Keys8, Some(last)) => run!(Keys::<8>(last)),
        }
    }

    /// Appends a block. `literals` ends with [`SLACK`] bytes of anything. The sequences' offsets are overwritten.
    pub(super) fn execute(
        &mut self,
        tier: Avx2,
        pace: Pace,
        mut sequences: Sequences<'_>,
        mut literals: &[u8],
    ) -> Option<()> {
        if pace == Pace::Plain {
            self.repeats = self.repeats.resolve_singly(sequences.literal_lens, sequences.offsets);
            for ((&literal_len, &len), value) in
                sequences.literal_lens.iter().zip(sequences.lens).zip(sequences.offsets)
            {
                let [literal_len, len, offset] = [literal_len, len, value.wrapping_sub(REPEATS)].map(|n| n as usize);
                self.run_exactly(Step { literal_len, len, offset }, &mut literals)?;
            }
        } else {
            let (mut choice, mut done) = (Choice::Short, 0);
            // A page's first sequences have little to copy from, and are unlike the rest.
            while let Some(batch) = sequences.split_off_first(if self.written == 0 { FIRST_BATCH } else { BATCH }) {
                tier.enter(
                    #[inline(always)]
                    || {
                        self.repeats = self.repeats.resolve(tier, batch.literal_lens, batch.offsets);
                        if self.written > 0 {
                            choice = if done % BATCHES == 0 { choose(&batch) } else { choice };
                            done += 1;
                        }
                        self.run_batch(tier, choice, batch, &mut literals)
                    },
                )?;
            }
        }
        self.append(&literals[..literals.len().checked_sub(SLACK)?])
    }
}
