//! Byte levels by way of a bitmap: what a reader that keeps its byte cache could gain.

use super::{bitmap, byte_cache};
use crate::bit_unpack::Unpack;
use crate::column::{Bitmap, Hybrid, Result, WINDOW};
use crate::isa;
use wide::u8x16;

pub(crate) trait Widen: Unpack {
    /// A byte, 0 or 1, for each bit.
    fn widen(self, bits: u64) -> [u8; 64];
}

pub(super) fn fill<T: Widen>(stream: &mut Hybrid<'_>, out: &mut [u8]) -> Result<()> {
    if stream.width != 1 {
        return byte_cache::fill(stream, out);
    }
    let tier = T::get();
    let mut present = Bitmap::default();
    for window in out.chunks_mut(WINDOW) {
        bitmap::decode(tier, stream, 1, window.len(), &mut present)?;
        tier.enter(
            #[inline(always)]
            || {
                let (blocks, tail) = window.as_chunks_mut();
                for (block, &bits) in blocks.iter_mut().zip(present.words()) {
                    *block = tier.widen(bits);
                }
                if let Some(&bits) = present.words().get(blocks.len()) {
                    tail.copy_from_slice(&tier.widen(bits)[..tail.len()]);
                }
            },
        );
    }
    Ok(())
}

const LOW_BIT_OF_BYTES: u64 = 0x0101_0101_0101_0101;

impl Widen for isa::Wide {
    #[inline(always)]
    fn widen(self, bits: u64) -> [u8; 64] {
        let copies: [u8x16; 4] = bytemuck::cast(bits.to_le_bytes().map(|byte| u64::from(byte) * LOW_BIT_OF_BYTES));
        let own_bit = u8x16::from_array(std::array::from_fn(|lane| 1 << (lane % 8)));
        bytemuck::cast(copies.map(|lanes| (lanes & own_bit).min(u8x16::splat(1))))
    }
}

#[cfg(target_arch = "x86_64")]
impl Widen for isa::Avx2 {
    #[inline(always)]
    fn widen(self, bits: u64) -> [u8; 64] {
        use std::arch::x86_64::*;
        // PDEP would be shorter, but AMD runs it in microcode before Zen 3.
        let mut halves: [__m256i; 2] = bytemuck::cast([0, 1, 2, 3, 4, 5, 6, 7].map(|byte| byte * LOW_BIT_OF_BYTES));
        for half in &mut halves {
            // SAFETY: `self` proves AVX2.
            *half = unsafe {
                let copies = _mm256_shuffle_epi8(_mm256_set1_epi64x(bits as i64), *half);
                let own_bit = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
                _mm256_min_epu8(_mm256_and_si256(copies, own_bit), _mm256_set1_epi8(1))
            };
        }
        bytemuck::cast(halves)
    }
}

#[cfg(target_arch = "x86_64")]
impl Widen for isa::Avx512 {
    #[inline(always)]
    fn widen(self, bits: u64) -> [u8; 64] {
        // SAFETY: `self` proves AVX-512 BW.
        bytemuck::cast(unsafe { std::arch::x86_64::_mm512_maskz_set1_epi8(bits, 1) })
    }
}
