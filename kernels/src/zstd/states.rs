//! Walks the FSE states of a block's sequences, which is the one part of decoding them that cannot be vector code.
//!
//! A sequence's bits lie in this order: the extra bits of its offset, match length and literal length, and then the bits
//! of its next literal length, match length and offset states. The walk takes them in one piece, peels the three states
//! off its low end, and leaves the rest for later.

use super::bits::{Backward, WINDOW_BITS};
use super::codes::{Field, Sequence, Symbols};
use super::fse::{Distribution, MOST_STATES};
use crate::isa::Avx2;
use std::arch::x86_64::_bzhi_u32;

/// The most sequences in one walk.
pub(super) const STEPS: usize = 256;
const STATES: usize = 3 * MOST_STATES;
/// The order in which the stream has the next states.
const UPDATES: [Field; 3] = [Field::LiteralLen, Field::MatchLen, Field::Offset];

/// One block's tables, and what the last walk found. They lie together so that one register addresses them all.
pub(super) struct Lane {
    entries: [u32; STATES],
    /// For every state, `base + 2^bits` is at most `STATES`.
    bases: [u32; STATES],
    bits: [u8; STATES],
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
    pub(super) const EMPTY: Self =
        Self { entries: [0; _], bases: [0; _], bits: [0; _], symbols: [Symbols(0); _], extras: [0; _] };

    /// Builds the tables, and reads the first states.
    #[inline(always)]
    pub(super) fn start<'a>(&mut self, of: &[Distribution; 3], mut stream: Backward<'a>) -> Option<Walker<'a>> {
        let mut states = [0; 3];
        for (place, field) in Field::ALL.into_iter().enumerate() {
            let (first, entries) = (place * MOST_STATES, field.entries());
            of[place].for_each_state(
                #[inline(always)]
                |number, state| {
                    self.entries[first + number] = entries[usize::from(state.symbol) % 64] + u32::from(state.bits);
                    self.bases[first + number] = first as u32 + u32::from(state.base);
                    self.bits[first + number] = state.bits;
                },
            );
            states[place] = first + stream.read(of[place].log)? as usize;
        }
        Some(Walker { stream, states })
    }

    /// # Safety
    /// The states must be below `STATES`.
    #[inline(always)]
    unsafe fn symbols(&self, states: [usize; 3]) -> Symbols {
        // SAFETY: the caller's duty.
        let [literal_len, offset, match_len] = states.map(|state| unsafe { *self.entries.get_unchecked(state) });
        // In the order in which the states are known.
        Symbols(offset.wrapping_add(match_len).wrapping_add(literal_len))
    }

    /// Moves the states on by the low end of `word`, and returns the rest of that. They stay below `STATES`.
    ///
    /// # Safety
    /// They must be below `STATES`.
    #[inline(always)]
    unsafe fn advance(&self, _proof: Avx2, states: &mut [usize; 3], mut word: u64) -> u64 {
        for field in UPDATES.into_iter().rev() {
            let state = &mut states[field as usize];
            // SAFETY: the caller vouches for the state, and the proof for BMI2.
            unsafe {
                let bits = u32::from(*self.bits.get_unchecked(*state));
                *state = (self.bases.get_unchecked(*state) + _bzhi_u32(word as u32, bits)) as usize;
                word >>= bits;
            }
        }
        word
    }
}

impl Walker<'_> {
    /// One step of any size. The last of a block has no next states, and must use up the stream.
    #[inline(always)]
    pub(super) fn step(&mut self, tier: Avx2, lane: &Lane, is_last: bool) -> Option<Sequence> {
        // SAFETY: a walker's states are below `STATES`.
        let symbols = unsafe { lane.symbols(self.states) };
        let [offset_bits, match_bits, literal_bits] = symbols.extra_bits().map(|bits| bits as usize);
        let (offset, lengths) = (self.stream.read(offset_bits)?, self.stream.read(match_bits + literal_bits)?);
        if is_last {
            self.stream.is_finished().then_some(())?;
        } else {
            let word = self.stream.read(symbols.all_bits() - offset_bits - match_bits - literal_bits)?;
            // SAFETY: as above.
            unsafe { lane.advance(tier, &mut self.states, word) };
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
/// From the first sequence that is not [`Symbols::is_short`] on, a lane's results and its walker are meaningless.
#[inline(always)]
pub(super) fn walk<const N: usize>(tier: Avx2, walkers: &mut [Walker<'_>; N], lanes: &mut [Lane; N], steps: usize) {
    assert!(steps <= STEPS && walkers.iter().all(|walker| steps <= walker.room()));
    // Counting bits from address 0, and not from the frame's start, saves each lane a register.
    let origins = walkers.map(|walker| 8 * walker.stream.frame.as_ptr().expose_provenance());
    let mut positions: [usize; N] = std::array::from_fn(|number| origins[number] + walkers[number].stream.position);
    let mut states = walkers.map(|walker| walker.states);
    for step in 0..steps {
        for (number, lane) in lanes.iter_mut().enumerate() {
            let position = positions[number];
            // SAFETY: the states came from walkers. The position started within the frame and only falls, and `room`
            // keeps it seven bytes from the frame's start.
            unsafe {
                let symbols = lane.symbols(states[number]);
                let window = std::ptr::with_exposed_provenance::<u64>(position / 8 - 7).read_unaligned();
                // The window has `56 + position % 8` bits below the position. A shift looks only at the low six bits of
                // its count, so whatever lies above them in either term does not matter.
                let word = window.wrapping_shr(((position | WINDOW_BITS) as u32).wrapping_sub(symbols.0));
                (lane.symbols[step], positions[number]) = (symbols, position - symbols.all_bits());
                lane.extras[step] = lane.advance(tier, &mut states[number], word) as u32;
            }
        }
    }
    for (number, walker) in walkers.iter_mut().enumerate() {
        (walker.stream.position, walker.states) = (positions[number] - origins[number], states[number]);
    }
}
