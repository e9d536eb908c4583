//! AVX2 has no expand, so a table gives the permute for each byte of the bitmap.

use super::spread::{Spread, list_few};
use crate::isa::{Avx2, Wide};
use bytemuck::cast;
use std::arch::x86_64::*;

/// For each byte and bit, 8 plus the dense lane that goes there, or 0 for a NULL. A permute reads only
/// the low three bits, and a sign instruction then clears the lanes of the zeros.
static SOURCES: [[u8; 8]; 256] = {
    let mut sources = [[0; 8]; 256];
    let mut entry = 0_usize;
    while entry < 256 * 8 {
        let byte = entry / 8;
        let bit = entry % 8;
        if byte >> bit & 1 == 1 {
            sources[byte][bit] = 8 + (byte & ((1 << bit) - 1)).count_ones() as u8;
        }
        entry += 1;
    }
    sources
};

// SAFETY: the permute takes only the values that are to move, and the sign instruction clears every other lane.
unsafe impl Spread for Avx2 {
    const EXPANDS: bool = true;

    #[inline(always)]
    fn list(self, bits: u64, first_row: u16, out: &mut [u16; 64]) -> usize {
        if bits.count_ones() > 8 { Wide.list(bits, first_row, out) } else { list_few::<8>(bits, first_row, out) }
    }

    #[inline(always)]
    fn expand(self, bits: u64, dense: &[u32; 64], out: &mut [u32; 64]) {
        let mut next = 0;
        for (byte, out) in bits.to_le_bytes().into_iter().zip(out.as_chunks_mut::<8>().0) {
            // SAFETY: `self` proves AVX2. At most seven bytes precede, so `next + 8 <= 64`.
            *out = cast(unsafe {
                let sources = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(SOURCES[usize::from(byte)])));
                let moved = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(dense.as_ptr().add(next).cast()), sources);
                _mm256_sign_epi32(moved, sources)
            });
            next += byte.count_ones() as usize;
        }
    }
}
