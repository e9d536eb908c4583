//! Walks the FSE states of a block's sequences, which is the one part of decoding them that cannot be vector code.
//!
//! A sequence's bits lie in this order: the extra bits of its offset, match length and literal length, and then the bits
//! of its next literal length, match length and offset states. The walk takes them in one piece, peels the three states
//! off its low end, and leaves the rest for later.

use super::bits::{Backward, WINDOW_BITS};
use super::codes::{Field, Sequence, Symbols};
use super::fse::{Distribution, MOST_STATES};
use super::registers::Settled;
use crate::isa::Avx2;
use std::arch::x86_64::_bzhi_u32;

/// The most sequences in one walk. Tuned by `experiments/tuning/zstd.toml`.
pub(super) const STEPS: usize = crate::tunable(option_env!("TUNE_ZSTD_STEPS"), 256);
const STATES: usize = 3 * MOST_STATES;
/// The order in which the stream has the next states.
const UPDATES: [Field; 3] = [Field::LiteralLen, Field::MatchLen, Field::Offset];
/// A step counts down the bits that are left in its window. This many more keep that count within a byte, and make no
/// difference to a shift, which looks only at the low six bits.
const SPARE_BITS: usize = 128;

/// What a state holds.
#[derive(Clone, Copy, bytemuck::Zeroable, bytemuck::Pod)]
#[repr(C)]
struct Entry {
    /// Its share of the [`Symbols`], less all the bits that it takes. An offset's also adds the window's and the spare bits.
    share: u32,
    /// `base + 2^bits` is at most `STATES`.
    base: u16,
    bits: u16,
}

/// One block's tables, and what the last walk found. They lie together so that one register addresses them all.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Lane {
    entries: [Entry; STATES],
    pub(super) symbols: [Symbols; STEPS],
    /// For each sequence, a word that ends with its extra bits.
    pub(super) extras: [u32; STEPS],
}

/// A place among a block's sequences.
#[derive(Clone, Copy, Default)]
pub(super) struct Walker<'a> {
    /// Its position is 0, or within its frame.
    stream: Backward<'a>,
    /// Each is below `STATES`.
    states: [usize; 3],
}

impl Lane {
    /// Builds the tables, and reads the first states.
    #[inline(always)]
    pub(super) fn start<'a>(&mut self, of: &[Distribution; 3], mut stream: Backward<'a>) -> Option<Walker<'a>> {
        let mut states = [0; 3];
        for (place, field) in Field::ALL.into_iter().enumerate() {
            let window = if matches!(field, Field::Offset) { (WINDOW_BITS + SPARE_BITS) as u32 } else { 0 };
            let (first, shares) = (place * MOST_STATES, field.shares().map(|share| share.wrapping_add(window)));
            let entries = &mut self.entries[first..][..MOST_STATES];
            of[place].for_each_state(
                #[inline(always)]
                |number, state| {
                    let share = shares[usize::from(state.symbol) % 64].wrapping_sub(state.bits.into());
                    // One store of the whole entry is much cheaper than three small ones.
                    let next = u64::from(first as u16 + state.base) | u64::from(state.bits) << 16;
                    entries[number] = bytemuck::cast(next << 32 | u64::from(share));
                },
            );
            states[place] = first + stream.read(of[place].log)? as usize;
        }
        Some(Walker { stream, states })
    }
}

impl Walker<'_> {
    /// One step of any size. The last of a block has no next states, and must use up the stream.
    #[inline(always)]
    pub(super) fn step(&mut self, lane: &Lane, is_last: bool) -> Option<Sequence> {
        let entries = self.states.map(|state| lane.entries[state]);
        let symbols = Symbols(entries.iter().fold(0, |sum, entry| sum.wrapping_add(entry.share)));
        let [offset_bits, match_bits, literal_bits] = symbols.extra_bits().map(|bits| bits as usize);
        let (offset, lengths) = (self.stream.read(offset_bits)?, self.stream.read(match_bits + literal_bits)?);
        if is_last {
            self.stream.is_finished().then_some(())?;
        } else {
            for field in UPDATES {
                let Entry { base, bits, .. } = entries[field as usize];
                self.states[field as usize] = usize::from(base) + self.stream.read(bits.into())? as usize;
            }
        }
        Some(symbols.with_extras(offset as u32, lengths as u32))
    }

    /// The steps that [`walk`] can take without loading from before the frame.
    pub(super) fn room(&self) -> usize {
        self.stream.position.saturating_sub(WINDOW_BITS) / Symbols::MOST_BITS
    }
}

/// Takes `steps` in each of `N` blocks. One block waits a dozen cycles for each step, in which a second one's fits.
///
/// From the first sequence that is not short on, a lane's results and its walker are meaningless.
#[inline(always)]
pub(super) fn walk<const N: usize>(_proof: Avx2, walkers: &mut [Walker<'_>; N], lanes: &mut [Lane; N], steps: usize) {
    assert!(steps <= STEPS && walkers.iter().all(|walker| steps <= walker.room()));
    // A window is the eight bytes that end with the position's. Below the position it has `WINDOW_BITS` and the odd bits.
    let mut windows =
        walkers.map(|Walker { stream, .. }| stream.frame.as_ptr().expose_provenance() + stream.position / 8);
    let mut odd_bits = walkers.map(|walker| walker.stream.position as u32 % 8);
    let mut states = walkers.map(|walker| walker.states);
    for step in 0..steps {
        for (number, lane) in lanes.iter_mut().enumerate() {
            // SAFETY: the states came from walkers, and an entry keeps them below `STATES`. The window started within the
            // frame and only moves down, and `room` keeps it there. The proof is one of BMI2.
            unsafe {
                let mut sum = odd_bits[number];
                // In the order in which the states are known.
                for field in UPDATES.into_iter().rev() {
                    sum = sum.wrapping_add(lane.entries.get_unchecked(states[number][field as usize]).share).settled();
                }
                let window = std::ptr::with_exposed_provenance::<u64>(windows[number] - 7).read_unaligned();
                let mut word = window.wrapping_shr(sum).settled();
                lane.symbols[step] = Symbols(sum);
                // The window moves down by the bytes that were there at first, and up by those that are left.
                let bytes_left = usize::from(sum as u8).settled() / 8;
                windows[number] = ((windows[number] - (WINDOW_BITS + SPARE_BITS) / 8).settled() + bytes_left).settled();
                odd_bits[number] = (sum % 8).settled();
                for field in UPDATES.into_iter().rev() {
                    let state = &mut states[number][field as usize];
                    let Entry { base, bits, .. } = *lane.entries.get_unchecked(*state);
                    *state = (usize::from(base).settled() + _bzhi_u32(word as u32, bits.into()) as usize).settled();
                    word = word.wrapping_shr(bits.into());
                }
                lane.extras[step] = word as u32;
            }
        }
    }
    for (number, Walker { stream, states: after }) in walkers.iter_mut().enumerate() {
        stream.position = 8 * (windows[number] - stream.frame.as_ptr().addr()) + odd_bits[number] as usize;
        *after = states[number];
    }
}
