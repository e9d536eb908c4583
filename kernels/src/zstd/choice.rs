//! Chooses the way to carry out some sequences, from a sample of them.

use super::repeats::REPEATS;
use super::sequences::Sequences;
use super::ways::{Keys, Short, Values, Way};

const SAMPLE: usize = 64;
/// A vector that is loaded from less far back than this usually waits for several stores to reach the cache.
const NEAR: i32 = 128;

/// One of the [`Way`]s.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Short,
    LongerMatches,
    LongerLiterals,
    LongLiterals,
    OneValue,
    TwoValues,
    Keys4,
    Keys8,
}

struct Sample<'a>([&'a [u32; SAMPLE]; 3]);

impl Sample<'_> {
    /// `counts` gets a sequence's literals, its bytes and its offset.
    #[inline(always)]
    fn count(&self, counts: impl Fn(i32, i32, i32) -> bool) -> u32 {
        let ([literal_lens, lens, values], mut count) = (self.0, 0);
        for at in 0..SAMPLE {
            count +=
                u32::from(counts(literal_lens[at] as i32, lens[at] as i32, values[at].wrapping_sub(REPEATS) as i32));
        }
        count
    }

    #[inline(always)]
    fn misfits<W: Way>(&self) -> u32 {
        SAMPLE as u32 - self.count(W::suits)
    }
}

/// The way that costs least, for sequences whose offsets have been found.
///
/// Costs are in mispredicted branches for the whole sample: one for each misfit, and some for a way's wider copies.
#[inline(always)]
pub(super) fn choose(sequences: &Sequences<'_>) -> Choice {
    let firsts = [sequences.literal_lens, sequences.lens, sequences.offsets].map(<[u32]>::first_chunk);
    let [Some(literal_lens), Some(lens), Some(offsets)] = firsts else { return Choice::Short };
    let sample = Sample([literal_lens, lens, offsets]);
    let near = sample.count(|_, _, offset| offset < NEAR) / 2;
    // A word that is not a whole number is put together from two stores too.
    let split = near.min(sample.count(|_, len, _| len % 8 != 0));
    let costs = [
        (sample.misfits::<Keys<8>>() + 8, Choice::Keys8),
        (sample.misfits::<Keys<4>>() + 8, Choice::Keys4),
        (sample.misfits::<Values<1>>() + split, Choice::OneValue),
        (sample.misfits::<Values<2>>() + split + 3, Choice::TwoValues),
        (sample.misfits::<Short<16, 16>>() + near + 1, Choice::Short),
        (sample.misfits::<Short<32, 16>>() + near + 5, Choice::LongerLiterals),
        (sample.misfits::<Short<16, 32>>() + near + 7, Choice::LongerMatches),
        (sample.misfits::<Short<64, 16>>() + near + 14, Choice::LongLiterals),
    ];
    costs.into_iter().min_by_key(|&(cost, _)| cost).map_or(Choice::Short, |(_, choice)| choice)
}
