//! The two steps of a filter that each tier does in its own way.

use crate::isa::Wide;
use crate::reader::simd::SimdTier;

/// Up to this many entries, a bit for each fits one AVX2 register.
pub(super) const SMALL_TABLE: usize = 256;

pub(super) trait Select: SimdTier {
    /// Moves the rows whose bit is set to the start of `out`, the rest of which may be overwritten.
    #[inline(always)]
    fn compress(self, bits: u64, rows: &[u32; 64], out: &mut [u32; 64]) {
        let mut kept = 0;
        for (bit, &row) in rows.iter().enumerate() {
            out[kept % 64] = row;
            kept += (bits >> bit & 1) as usize;
        }
    }

    /// For each index, the bit of `table` that its low byte numbers. `None` if the tier has no such instruction.
    #[inline(always)]
    fn test_small(self, _table: &[u32; SMALL_TABLE / 32], _indices: &[u32; 64]) -> Option<u64> {
        None
    }
}

impl Select for Wide {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{SMALL_TABLE, Select};
    use crate::isa::{Avx2, Avx512};
    use bytemuck::cast;
    use std::arch::x86_64::*;

    /// For each byte, the numbers of its set bits: the permute that compresses eight lanes.
    static KEPT_LANES: [[u8; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut entry = 0_usize;
        while entry < 256 * 8 {
            let byte = entry / 8;
            let bit = entry % 8;
            if byte >> bit & 1 == 1 {
                table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
            }
            entry += 1;
        }
        table
    };

    impl Select for Avx2 {
        #[inline(always)]
        fn compress(self, bits: u64, rows: &[u32; 64], out: &mut [u32; 64]) {
            let mut kept = 0;
            for (byte, &eight) in bits.to_le_bytes().into_iter().zip(rows.as_chunks::<8>().0) {
                // SAFETY: `self` proves AVX2. At most seven bytes precede, so `kept + 8 <= 64`.
                unsafe {
                    let lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(KEPT_LANES[usize::from(byte)])));
                    _mm256_storeu_si256(
                        out.as_mut_ptr().add(kept).cast(),
                        _mm256_permutevar8x32_epi32(cast(eight), lanes),
                    );
                }
                kept += byte.count_ones() as usize;
            }
        }

        /// A permute brings each lane the word that holds its bit. A shift left by 31 less the bit's number, which is
        /// the low five bits of the index inverted, makes that the sign. One instruction gathers the signs.
        #[inline(always)]
        fn test_small(self, table: &[u32; SMALL_TABLE / 32], indices: &[u32; 64]) -> Option<u64> {
            let mut bits = 0;
            for (step, &eight) in indices.as_chunks::<8>().0.iter().enumerate() {
                // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
                let signs = unsafe {
                    let words = _mm256_permutevar8x32_epi32(cast(*table), _mm256_srli_epi32::<5>(cast(eight)));
                    let shifts = _mm256_andnot_si256(cast(eight), _mm256_set1_epi32(31));
                    _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_sllv_epi32(words, shifts)))
                };
                bits |= (signs as u64) << (8 * step);
            }
            Some(bits)
        }
    }

    impl Select for Avx512 {
        #[inline(always)]
        fn compress(self, bits: u64, rows: &[u32; 64], out: &mut [u32; 64]) {
            let mut kept = 0;
            for (mask, &sixteen) in cast::<u64, [u16; 4]>(bits).into_iter().zip(rows.as_chunks::<16>().0) {
                // SAFETY: `self` proves AVX-512 F. At most three masks precede, so `kept + 16 <= 64`.
                unsafe {
                    _mm512_storeu_si512(
                        out.as_mut_ptr().add(kept).cast(),
                        _mm512_maskz_compress_epi32(mask, cast(sixteen)),
                    );
                }
                kept += mask.count_ones() as usize;
            }
        }

        #[inline(always)]
        fn test_small(self, table: &[u32; SMALL_TABLE / 32], indices: &[u32; 64]) -> Option<u64> {
            self.avx2().test_small(table, indices)
        }
    }
}
