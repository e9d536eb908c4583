//! What the symbols of a sequence's three fields stand for (RFC 8878, section 3.1.1.3.2.1).
//!
//! Each stands for the values `prefix << extra_bits | extra`, where `extra` comes from the stream. The symbol of the
//! literal lengths 24 to 27 has the prefix 6 and two extra bits, for example. A sequence's three symbols fit one `u32`
//! in that form, each in bits of its own, so adding their three table entries gives them all:
//!
//! ```text
//!  31        27          22         18           13           8              0
//! | match    | match     | literals | literals   | offset     | a count of   |
//! | prefix   | extra bits| prefix   | extra bits | extra bits | bits left    |
//! ```
//!
//! Each entry is less the bits that it takes, so the same sum counts down the walk's bits in its low byte.

use super::fse::Distribution;

/// A match length is stored less this.
const SHORTEST_MATCH: u32 = 3;
/// No sequence has more bytes. Each of its lengths is at most a prefix of 1 with 16 extra bits.
pub(super) const LONGEST: u32 = (1 << 18) + SHORTEST_MATCH;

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
        entries[symbol] = ((first >> bits) << (bits_at + 5) | bits << bits_at) - bits;
        (symbol, first) = (symbol + 1, first + (1 << bits));
    }
    entries
}

/// An offset's symbol is the number of its extra bits, and its prefix is always 1.
const fn offset_entries() -> [u32; 64] {
    let (mut entries, mut bits) = ([0; 64], 0);
    while bits < 32 {
        entries[bits as usize] = (bits << 8) - bits;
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
    pub(super) fn shares(self) -> &'static [u32; 64] {
        static ENTRIES: [[u32; 64]; 3] =
            [length_entries(16, &LITERAL_EXTRA_BITS, 13), offset_entries(), length_entries(32, &MATCH_EXTRA_BITS, 22)];
        &ENTRIES[self as usize]
    }
}

/// So many literals, and then a copy of earlier output.
#[derive(Clone, Copy)]
pub(super) struct Sequence {
    pub(super) literal_len: u32,
    /// The literals and the copy together.
    pub(super) len: u32,
    /// From 1 to 3 it names one of the latest offsets. Otherwise it is the offset plus 3.
    pub(super) offset_value: u32,
}

impl Sequence {
    /// Every one that [`Symbols`] give is.
    pub(super) fn is_sound(self) -> bool {
        self.literal_len < self.len && self.len <= LONGEST
    }
}

/// The three symbols of a sequence: the sum of their entries.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Symbols(pub(super) u32);

impl Symbols {
    /// Extra bits, and then states.
    pub(super) const MOST_BITS: usize = (31 + 16 + 16) + (9 + 9 + 8);
    /// A sequence with no more extra bits is *short*: one load holds all its bits, and a `u32` its extra bits.
    pub(super) const SHORT_EXTRA_BITS: u32 = 30;

    /// Those of the offset, the match length and the literal length, as they follow each other in the stream.
    #[inline(always)]
    pub(super) fn extra_bits(self) -> [u32; 3] {
        [8, 22, 13].map(|at| self.0 >> at & 31)
    }

    /// `extras` ends with the extra bits of both lengths, and `offset` with those of the offset.
    #[inline(always)]
    pub(super) fn with_extras(self, offset: u32, extras: u32) -> Sequence {
        let [offset_bits, match_bits, literal_bits] = self.extra_bits();
        // What lies above the extra bits is replaced by the prefix.
        let value = |prefix: u32, bits: u32, word: u32| word ^ (word >> bits ^ prefix) << bits;
        let literal_len = value(self.0 >> 18 & 15, literal_bits, extras);
        let match_len = value(self.0 >> 27, match_bits, extras >> literal_bits) + SHORTEST_MATCH;
        Sequence { literal_len, len: literal_len + match_len, offset_value: value(1, offset_bits, offset) }
    }
}
