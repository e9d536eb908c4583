//! What the symbols of a sequence's three fields stand for (RFC 8878, section 3.1.1.3.2.1).
//!
//! Each stands for the values `prefix << extra_bits | extra`, where `extra` comes from the stream. The symbol of the
//! literal lengths 24 to 27 has the prefix 6 and two extra bits, for example. A sequence's three symbols fit one `u32`
//! in that form, each in bits of its own, so adding their three table entries gives them all:
//!
//! ```text
//!  31        27          22         18           13           8              0
//! | match    | match     | literals | literals   | offset     | all the bits |
//! | prefix   | extra bits| prefix   | extra bits | extra bits | it takes     |
//! ```

use super::bits::WINDOW_BITS;
use super::fse::Distribution;

/// A match length is stored less this.
const SHORTEST_MATCH: u32 = 3;
/// Offset values up to this choose among the three latest offsets.
const REPEATS: u32 = 3;

/// The extra bits of the symbols that follow those without any.
const LITERAL_EXTRA_BITS: [u32; 20] = [1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
const MATCH_EXTRA_BITS: [u32; 21] = [1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];

#[derive(Clone, Copy)]
pub(super) enum Field {
    LiteralLen,
    Offset,
    MatchLen,
}

/// The entries of a length's symbols. Each symbol's values follow on from those of the one before.
const fn length_entries(exact: usize, extra_bits: &[u32], bits_at: u32) -> [u32; 64] {
    let (mut entries, mut symbol, mut first) = ([0; 64], 0, 0);
    while symbol < exact + extra_bits.len() {
        let bits = if symbol < exact { 0 } else { extra_bits[symbol - exact] };
        entries[symbol] = (first >> bits) << (bits_at + 5) | bits << bits_at | bits;
        (symbol, first) = (symbol + 1, first + (1 << bits));
    }
    entries
}

/// An offset's symbol is the number of its extra bits, and its prefix is always 1.
const fn offset_entries() -> [u32; 64] {
    let (mut entries, mut bits) = ([0; 64], 0);
    while bits < 32 {
        entries[bits as usize] = bits << 8 | bits;
        bits += 1;
    }
    entries
}

impl Field {
    /// In the order of their tables and first states.
    pub(super) const ALL: [Self; 3] = [Self::LiteralLen, Self::Offset, Self::MatchLen];

    pub(super) fn symbols(self) -> usize {
        [36, 32, 53][self as usize]
    }

    pub(super) fn most_log(self) -> usize {
        [9, 8, 9][self as usize]
    }

    #[rustfmt::skip]
    pub(super) fn predefined(self) -> Distribution {
        match self {
            Self::LiteralLen => Distribution::of(6, &[
                4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1,
            ]),
            Self::Offset => Distribution::of(5, &[
                1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
            ]),
            Self::MatchLen => Distribution::of(6, &[
                1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
            ]),
        }
    }

    /// Each symbol's share of the `u32` above, without the bits of the next state.
    pub(super) fn entries(self) -> &'static [u32; 64] {
        static ENTRIES: [[u32; 64]; 3] =
            [length_entries(16, &LITERAL_EXTRA_BITS, 13), offset_entries(), length_entries(32, &MATCH_EXTRA_BITS, 22)];
        &ENTRIES[self as usize]
    }
}

/// Choices are multiples of this, the size of a row in the table that they index.
pub(super) const CHOICE_STEP: u32 = 16;
/// The choice of a sequence that brings an offset of its own. Choices 0 to 2 take one of the three latest offsets, and
/// 3 takes the latest less one.
const NEW_OFFSET: u32 = 4;

/// So many literals, and then a copy of earlier output.
#[derive(Clone, Copy)]
pub(super) struct Sequence {
    pub(super) literal_len: u32,
    pub(super) match_len: u32,
    /// What is added to the chosen offset: all of a new one, and otherwise 0 or -1.
    pub(super) addend: u32,
    pub(super) choice: u8,
}

/// The three symbols of a sequence: the sum of their entries.
#[derive(Clone, Copy, Default)]
pub(super) struct Symbols(pub(super) u32);

impl Symbols {
    /// Extra bits, and then states.
    pub(super) const MOST_BITS: usize = (31 + 16 + 16) + (9 + 9 + 8);

    /// Its extra bits and those of its next states.
    #[inline(always)]
    pub(super) fn all_bits(self) -> usize {
        usize::from(self.0 as u8)
    }

    /// Those of the offset, the match length and the literal length, as they follow each other in the stream.
    #[inline(always)]
    pub(super) fn extra_bits(self) -> [u32; 3] {
        [8, 22, 13].map(|at| self.0 >> at & 31)
    }

    /// Whether one load holds all its bits, and a `u32` its extra bits.
    #[inline(always)]
    pub(super) fn is_short(self) -> bool {
        (self.0 & 0xff <= WINDOW_BITS as u32) & (self.extra_bits().into_iter().sum::<u32>() <= 32)
    }

    /// `offset` ends with the offset's extra bits, and `lengths` with those of both lengths. It has no branch.
    #[inline(always)]
    pub(super) fn with_extras(self, offset: u32, lengths: u32) -> Sequence {
        let [offset_bits, match_bits, literal_bits] = self.extra_bits();
        let value = |prefix: u32, bits: u32, extra: u32| prefix << bits | extra & !(u32::MAX << bits);
        let literal_len = value(self.0 >> 18 & 15, literal_bits, lengths);
        let match_len = value(self.0 >> 27, match_bits, lengths >> literal_bits) + SHORTEST_MATCH;
        let offset = value(1, offset_bits, offset);
        // Without literals the latest offset would only lengthen the last match, so the choices move up by one.
        let named = offset.min(NEW_OFFSET);
        let choice = named - (literal_len.min(1) & !(named / NEW_OFFSET));
        let addend = offset.saturating_sub(REPEATS).wrapping_sub(u32::from(choice == 3));
        Sequence { literal_len, match_len, addend, choice: (CHOICE_STEP * choice) as u8 }
    }
}
