//! The steps of a filter that each tier does in its own way.

use super::sieve::Sieve;
use crate::column::{Bitmap, Hybrid, Result};
use crate::dictionary::indices::Indices;
use crate::isa::Wide;
use crate::reader::simd::SimdTier;

/// Takes an index from the stream for each row of the bitmap, and sets its bit to whether it gets through the exact sieve
/// of a dictionary with so many entries. The bits after those mean nothing.
type SiftStream<T> = fn(T, (&Sieve, usize), (&mut Indices, &mut Hybrid<'_>), &mut Bitmap) -> Result<()>;

/// The widest indices that are sifted as bytes.
pub(super) const NARROW_WIDTH: usize = 8;

pub(super) trait Select: SimdTier {
    /// Whether [`Self::sift`] answers, so that sieves are worth making.
    const SIFTS: bool;
    /// For indices of up to [`NARROW_WIDTH`] bits, if the tier has a byte shuffle.
    const SIFT_NARROW: Option<SiftStream<Self>>;

    /// Moves the rows whose bit is set to the start of `out`, the rest of which may be overwritten.
    fn compress(self, bits: u64, rows: &[u32; 64], out: &mut [u32; 64]);

    /// A bit for each index that gets through every sieve, if all are below 65,536. `None` if the tier has no byte shuffle.
    fn sift<const N: usize>(self, sieves: &[Sieve; N], indices: &[u32; 64]) -> Option<u64>;
}

impl Select for Wide {
    const SIFTS: bool = false;
    const SIFT_NARROW: Option<SiftStream<Self>> = None;

    fn compress(self, bits: u64, rows: &[u32; 64], out: &mut [u32; 64]) {
        let kept = (0..64).filter(|row| bits >> row & 1 == 1);
        out.iter_mut().zip(kept).for_each(|(out, row)| *out = rows[row]);
    }

    #[inline(always)]
    fn sift<const N: usize>(self, _sieves: &[Sieve; N], _indices: &[u32; 64]) -> Option<u64> {
        None
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Select, Sieve, SiftStream};
    use crate::filter::narrow;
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
        const SIFTS: bool = true;
        const SIFT_NARROW: Option<SiftStream<Self>> = Some(narrow::sift);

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

        #[inline(always)]
        fn sift<const N: usize>(self, sieves: &[Sieve; N], indices: &[u32; 64]) -> Option<u64> {
            let mut bits = 0;
            for (step, &rows) in indices.as_chunks::<32>().0.iter().enumerate() {
                let [a, b, c, d]: [__m256i; 4] = cast(rows);
                // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
                let stopped = unsafe {
                    let first = _mm256_packus_epi32(a, b);
                    let second = _mm256_packus_epi32(c, d);
                    let mut stopped = _mm256_setzero_si256();
                    for sieve in sieves {
                        let shift = _mm_cvtsi32_si128(sieve.shift as i32);
                        let bytes = _mm256_packus_epi16(
                            _mm256_and_si256(_mm256_srl_epi16(first, shift), _mm256_set1_epi16(0xff)),
                            _mm256_and_si256(_mm256_srl_epi16(second, shift), _mm256_set1_epi16(0xff)),
                        );
                        stopped = _mm256_or_si256(stopped, narrow::stopped(self, sieve, bytes));
                    }
                    // Packing works within each half of a vector, which left the rows shuffled in groups of four.
                    _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(
                        stopped,
                        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7),
                    ))
                };
                bits |= u64::from(!stopped as u32) << (32 * step);
            }
            Some(bits)
        }
    }

    impl Select for Avx512 {
        const SIFTS: bool = true;
        const SIFT_NARROW: Option<SiftStream<Self>> =
            Some(|tier, sieve, indices, passing| narrow::sift(tier.avx2(), sieve, indices, passing));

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
        fn sift<const N: usize>(self, sieves: &[Sieve; N], indices: &[u32; 64]) -> Option<u64> {
            self.avx2().sift(sieves, indices)
        }
    }
}
