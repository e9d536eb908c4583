//! The inner loop of Huffman decoding, in the four streams of one block or the eight of two.
//!
//! A symbol's code starts where the last one's ends, so one stream waits seven cycles for each: a mask, a load and a
//! shift. Four streams leave the core half idle. With eight, two other limits appear. A core has two shifters, so the
//! streams are first mirrored, which puts the next code at the bottom of a word, where a mask gets it without a shift.
//! And a core takes about two cycles for a small store unless the one before went to the same cache line, so the entries
//! of all streams are stored side by side, and moved to their places afterwards.

use super::frame::MOST_BLOCK_BYTES;
use super::huffman::{CODE_BITS, Pair, Table};
use super::registers::{Settled, and_not};
use super::staged::Entry;
use crate::isa::Avx2;

/// The entries that a stream gives for one load of eight bytes.
pub(super) const ROUND: usize = 5;
/// The rounds that are staged before their symbols are moved to their places.
/// Tuned by `experiments/tuning/zstd.toml`.
pub(super) const ROUNDS: usize = crate::tunable(option_env!("TUNE_ZSTD_ROUNDS"), 64);
const _: () = assert!(ROUNDS >= Pair::ROUNDS);
/// Room for a block's streams, and for all that one call can read beyond them.
const LANE_BYTES: usize = MOST_BLOCK_BYTES + 8 * ROUNDS + 64;

/// Each lane's table, and the entries that the last call found in them.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Lookups<E> {
    pub(super) tables: [Table<E>; 2],
    /// Whole entries, since storing only the symbols would take another shift.
    pub(super) staged: [[[E; 8]; ROUND]; ROUNDS],
}

/// The streams of two blocks, last bit first.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Streams {
    /// For each stream, the next bit of `mirrored`.
    pub(super) positions: [usize; 8],
    mirrored: [[u8; LANE_BYTES]; 2],
}

/// All of it lies together, so that one register addresses it.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Lanes {
    pub(super) singles: Lookups<u16>,
    pub(super) pairs: Lookups<Pair>,
    pub(super) streams: Streams,
}

/// Takes one entry off the words of the `N` streams from `FIRST` on.
#[inline(always)]
fn step<E: Entry, const FIRST: usize, const N: usize>(
    tier: Avx2,
    tables: &[Table<E>; 2],
    words: &mut [u64; 8],
    row: &mut [E; 8],
) {
    for stream in FIRST..FIRST + N {
        let code = and_not(tier, words[stream], u64::MAX << CODE_BITS);
        // SAFETY: the table has an entry for every number of so many bits.
        row[stream] = unsafe { *tables[stream / 4].0.get_unchecked(code as usize) };
        words[stream] = words[stream].wrapping_shr(row[stream].into()).settled();
    }
}

impl Streams {
    /// Takes in a lane's streams. Returns the position after them.
    #[inline(always)]
    pub(super) fn mirror(&mut self, lane: usize, streams: &[u8]) -> Option<usize> {
        let mirrored = self.mirrored[lane][..MOST_BLOCK_BYTES].get_mut(..streams.len())?;
        mirrored.iter_mut().zip(streams.iter().rev()).for_each(|(mirrored, byte)| *mirrored = byte.reverse_bits());
        Some(8 * (lane * LANE_BYTES + streams.len()))
    }

    /// Stages `rounds` of the `N` streams from `FIRST` on, unless one has run far past its end.
    #[inline(always)]
    pub(super) fn stage<E: Entry, const FIRST: usize, const N: usize>(
        &mut self,
        tier: Avx2,
        Lookups { tables, staged }: &mut Lookups<E>,
        rounds: usize,
    ) -> Option<()> {
        /// It lies above a word's codes, so that after any shifts the leading zeros count the bits that have been used.
        const MARK: u64 = 1 << 63;
        let bytes = self.mirrored.as_flattened();
        self.positions.iter().all(|position| position / 8 + 8 * (ROUNDS + 1) <= bytes.len()).then_some(())?;
        let (mut words, mark) = ([MARK; 8], MARK.settled());
        for staged in &mut staged[..rounds] {
            for (word, position) in words.iter_mut().zip(&mut self.positions).skip(FIRST).take(N) {
                let position = std::ptr::from_mut(position);
                // SAFETY: a round takes at most eight bytes, so by the check above the load is within `bytes`. The
                // positions are volatile so that they stay in memory, and leave the registers to the words.
                *word = unsafe {
                    let next = position.read_volatile() + word.leading_zeros() as usize;
                    position.write_volatile(next);
                    (bytes.as_ptr().add(next / 8).cast::<u64>().read_unaligned() >> (next % 8) | mark).settled()
                };
            }
            // Written out, since the compiler does not unroll so long a loop.
            let [first, second, third, fourth, fifth] = staged;
            step::<E, FIRST, N>(tier, tables, &mut words, first);
            step::<E, FIRST, N>(tier, tables, &mut words, second);
            step::<E, FIRST, N>(tier, tables, &mut words, third);
            step::<E, FIRST, N>(tier, tables, &mut words, fourth);
            step::<E, FIRST, N>(tier, tables, &mut words, fifth);
        }
        self.positions.iter_mut().zip(words).for_each(|(position, word)| *position += word.leading_zeros() as usize);
        Some(())
    }

    /// Fills `out` from one stream, a symbol at a time. Returns its position after that.
    #[inline(always)]
    pub(super) fn finish(&self, stream: usize, Table(table): &Table<u16>, out: &mut [u8]) -> Option<usize> {
        let mut position = self.positions[stream];
        for out in out {
            let word = u32::from_le_bytes(*self.mirrored.as_flattened().get(position / 8..)?.first_chunk()?);
            let [len, symbol] = table[(word >> (position % 8)) as usize % table.len()].to_le_bytes();
            (*out, position) = (symbol, position + usize::from(len));
        }
        Some(position)
    }
}
