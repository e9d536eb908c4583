//! Row lists from a table, eight rows a step.

use super::spread::Spread;
use crate::isa::Wide;
use wide::u16x8;

/// For each byte, the numbers of its set bits, and how many they are.
static SET_BITS: ([[u16; 8]; 256], [u8; 256]) = {
    let mut numbers = [[0; 8]; 256];
    let mut counts = [0; 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        let byte = entry / 8;
        let bit = entry % 8;
        if byte >> bit & 1 == 1 {
            numbers[byte][counts[byte] as usize] = bit as u16;
            counts[byte] += 1;
        }
        entry += 1;
    }
    (numbers, counts)
};

// SAFETY: `expand` gives each lane the next value or zero.
unsafe impl Spread for Wide {
    const EXPANDS: bool = false;

    fn expand(self, bits: u64, dense: &[u32; 64], out: &mut [u32; 64]) {
        let mut values = dense.iter().copied();
        *out = std::array::from_fn(|lane| if bits >> lane & 1 == 1 { values.next().unwrap_or(0) } else { 0 });
    }

    #[inline(always)]
    fn list(self, bits: u64, first_row: u16, out: &mut [u16; 64]) -> usize {
        let mut count = 0;
        let mut base = u16x8::splat(first_row);
        for byte in bits.to_le_bytes().map(usize::from) {
            out[count..][..8].copy_from_slice(&(u16x8::from_array(SET_BITS.0[byte]) + base).to_array());
            count += usize::from(SET_BITS.1[byte]);
            base += u16x8::splat(8);
        }
        count
    }
}
