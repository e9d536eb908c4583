//! Tests of dictionary indices that need no load for each row.
//!
//! A sieve has a bit for each value of one byte of an index, set if some passing entry has that byte. Its 256 bits fit
//! a register. With up to 256 entries, one sieve is the exact answer. With more, a row that gets through two sieves
//! only may pass, and is then looked up. That pays while few rows get through.

/// Two sieves cover an index of this many bits.
const WIDEST: u32 = 16;
/// Sieves are used if they stop all but one entry in this many.
const STOPS_ENOUGH: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Sieve {
    /// The byte is `index >> shift`.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only the x86 tiers sift"))]
    pub(super) shift: u32,
    /// Laid out for a byte shuffle, as [`place`] says.
    pub(super) tables: [[u8; 16]; 2],
}

/// The top bit of a byte chooses the table, the low four the entry, and the three between them the bit.
fn place(byte: u8) -> (usize, usize, u8) {
    (usize::from(byte >> 7), usize::from(byte & 15), 1 << (byte >> 4 & 7))
}

impl Sieve {
    fn new(shift: u32, passing: &[usize]) -> Self {
        let mut tables = [[0; 16]; 2];
        for index in passing {
            let (table, entry, bit) = place((index >> shift) as u8);
            tables[table][entry] |= bit;
        }
        Self { shift, tables }
    }

    fn open_bytes(&self) -> usize {
        self.tables.as_flattened().iter().map(|entry| entry.count_ones() as usize).sum()
    }
}

pub(super) enum Sieves {
    Exact([Sieve; 1]),
    Coarse([Sieve; 2]),
}

impl Sieves {
    /// `verdicts` has a byte for each entry, zero unless it passes. `None` if sieves would not pay.
    pub(super) fn new(verdicts: &[u8]) -> Option<Self> {
        let width = verdicts.len().next_power_of_two().ilog2();
        if width > WIDEST {
            return None;
        }
        let passing: Vec<usize> = (0..verdicts.len()).filter(|&index| verdicts[index] != 0).collect();
        let low = Sieve::new(0, &passing);
        if width <= 8 {
            return Some(Self::Exact([low]));
        }
        let high = Sieve::new(width - 8, &passing);
        (low.open_bytes() * high.open_bytes() * STOPS_ENOUGH < 256 * 256).then_some(Self::Coarse([low, high]))
    }
}
