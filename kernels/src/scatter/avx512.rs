//! Compress and expand, in registers: their memory forms are microcoded on Zen 4.

use super::spread::Spread;
use crate::isa::Avx512;
use bytemuck::cast;
use std::arch::x86_64::*;

// SAFETY: the masked expand moves the next values, and zeroes every other lane.
unsafe impl Spread for Avx512 {
    const EXPANDS: bool = true;

    #[inline(always)]
    fn list(self, bits: u64, first_row: u16, out: &mut [u16; 64]) -> usize {
        let lanes: [u8; 64] = std::array::from_fn(|lane| lane as u8);
        // SAFETY: `self` proves AVX-512 BW and VBMI2, and these intrinsics touch no memory.
        unsafe {
            let numbers = _mm512_maskz_compress_epi8(bits, cast(lanes));
            let base = _mm512_set1_epi16(first_row as i16);
            // Stores that straddle cache lines are the cost here, and a short list needs only one.
            if bits.count_ones() <= 16 {
                let rows = _mm256_add_epi16(
                    _mm256_cvtepu8_epi16(_mm512_castsi512_si128(numbers)),
                    _mm512_castsi512_si256(base),
                );
                out[..16].copy_from_slice(&cast::<_, [u16; 16]>(rows));
            } else {
                let [low, high]: [__m256i; 2] = cast(numbers);
                *out = cast([
                    _mm512_add_epi16(_mm512_cvtepu8_epi16(low), base),
                    _mm512_add_epi16(_mm512_cvtepu8_epi16(high), base),
                ]);
            }
        }
        bits.count_ones() as usize
    }

    #[inline(always)]
    fn expand(self, bits: u64, dense: &[u32; 64], out: &mut [u32; 64]) {
        let mut next = 0;
        for (mask, out) in cast::<u64, [u16; 4]>(bits).into_iter().zip(out.as_chunks_mut::<16>().0) {
            // SAFETY: `self` proves AVX-512 F. At most three masks precede, so `next + 16 <= 64`.
            *out =
                cast(unsafe { _mm512_maskz_expand_epi32(mask, _mm512_loadu_si512(dense.as_ptr().add(next).cast())) });
            next += mask.count_ones() as usize;
        }
    }
}
