//! From a window's levels to bits, 64 entries to a word.

use crate::bit_unpack::Unpack;
use crate::column::{Bitmap, Hybrid, Result};
use crate::dictionary::indices::Indices;
use crate::isa;
use bytemuck::cast;
use wide::i32x4;

pub(crate) trait Masks: Unpack {
    /// A bit for each level that is above `floor`. Both are below 2³¹.
    fn above(self, levels: &[u32; 64], floor: u32) -> u64;

    /// The bits at the set places of `mask`, moved together: PEXT.
    #[inline(always)]
    fn extract(self, bits: u64, mask: u64) -> u64 {
        cut_holes(bits, mask)
    }

    /// The low bits moved apart, to the set places of `mask`: PDEP.
    #[inline(always)]
    fn deposit(self, bits: u64, mask: u64) -> u64 {
        open_holes(bits, mask)
    }
}

/// The clear places of `mask` below its highest set one. They are few, so each gets a step of its own.
#[inline(always)]
fn holes(mask: u64) -> u64 {
    !mask & 1_u64.unbounded_shl(64 - mask.leading_zeros()).wrapping_sub(1)
}

#[inline(always)]
fn cut_holes(bits: u64, mask: u64) -> u64 {
    let mut bits = bits & mask;
    let mut holes = holes(mask);
    while holes != 0 {
        let below = (holes - 1) & !holes;
        bits = bits & below | (bits >> 1) & !below;
        holes = (holes & (holes - 1)) >> 1;
    }
    bits
}

#[inline(always)]
fn open_holes(mut bits: u64, mask: u64) -> u64 {
    let mut holes = holes(mask);
    while holes != 0 {
        let below = (holes - 1) & !holes;
        bits = bits & below | (bits & !below) << 1;
        holes &= holes - 1;
    }
    bits & mask
}

impl Masks for isa::Wide {
    #[inline(always)]
    fn above(self, levels: &[u32; 64], floor: u32) -> u64 {
        let vectors: [i32x4; 16] = cast(*levels);
        let mut bits = 0;
        for (index, lanes) in vectors.into_iter().enumerate() {
            bits |= u64::from(lanes.simd_gt(i32x4::splat(floor as i32)).to_bitmask()) << (4 * index);
        }
        bits
    }
}

#[cfg(target_arch = "x86_64")]
impl Masks for isa::Avx2 {
    #[inline(always)]
    fn above(self, levels: &[u32; 64], floor: u32) -> u64 {
        use std::arch::x86_64::*;
        let vectors: [__m256i; 8] = cast(*levels);
        let mut bits = 0;
        for (index, lanes) in vectors.into_iter().enumerate() {
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            let mask = unsafe { _mm256_movemask_ps(cast(_mm256_cmpgt_epi32(lanes, _mm256_set1_epi32(floor as i32)))) };
            bits |= (mask as u64) << (8 * index);
        }
        bits
    }

    #[inline(always)]
    fn extract(self, bits: u64, mask: u64) -> u64 {
        // SAFETY: `self` proves BMI2.
        if self.has_fast_pdep() { unsafe { std::arch::x86_64::_pext_u64(bits, mask) } } else { cut_holes(bits, mask) }
    }

    #[inline(always)]
    fn deposit(self, bits: u64, mask: u64) -> u64 {
        // SAFETY: `self` proves BMI2.
        if self.has_fast_pdep() { unsafe { std::arch::x86_64::_pdep_u64(bits, mask) } } else { open_holes(bits, mask) }
    }
}

#[cfg(target_arch = "x86_64")]
impl Masks for isa::Avx512 {
    #[inline(always)]
    fn above(self, levels: &[u32; 64], floor: u32) -> u64 {
        use std::arch::x86_64::*;
        let vectors: [__m512i; 4] = cast(*levels);
        let mut bits = 0;
        for (index, lanes) in vectors.into_iter().enumerate() {
            // SAFETY: `self` proves AVX-512 F, and these intrinsics touch no memory.
            bits |=
                u64::from(unsafe { _mm512_cmpgt_epu32_mask(lanes, _mm512_set1_epi32(floor as i32)) }) << (16 * index);
        }
        bits
    }

    #[inline(always)]
    fn extract(self, bits: u64, mask: u64) -> u64 {
        self.avx2().extract(bits, mask)
    }

    #[inline(always)]
    fn deposit(self, bits: u64, mask: u64) -> u64 {
        self.avx2().deposit(bits, mask)
    }
}

/// Up to 64 levels of a window.
#[derive(Clone, Copy)]
pub(crate) struct Word<'w, T> {
    tier: T,
    levels: &'w [u32; 64],
    /// A bit for each that there is.
    pub(crate) all: u64,
}

impl<T: Masks> Word<'_, T> {
    #[inline(always)]
    pub(crate) fn at_least(self, level: u8) -> u64 {
        if level == 0 { self.all } else { self.tier.above(self.levels, u32::from(level) - 1) & self.all }
    }
}

/// Decodes `entries` levels, at most a window.
#[inline(always)]
pub(crate) fn words<'w, T: Masks>(
    tier: T,
    buffer: &'w mut Indices,
    stream: &mut Hybrid<'_>,
    entries: usize,
) -> Result<impl Iterator<Item = Word<'w, T>> + use<'w, T>> {
    let levels = buffer.decode(tier, stream, entries)?.as_chunks().0;
    let word = move |(levels, first): (&'w [u32; 64], usize)| Word {
        tier,
        levels,
        all: u64::MAX >> 64_usize.saturating_sub(entries - first),
    };
    Ok(levels.iter().zip((0..entries).step_by(64)).map(word))
}

/// Makes `present` cover those of the next `entries` that are items: from `item_level` on.
#[inline(never)]
pub(crate) fn present_items<T: Masks>(
    tier: T,
    (buffer, stream): (&mut Indices, &mut Hybrid<'_>),
    entries: usize,
    [item_level, max_level]: [u8; 2],
    present: &mut Bitmap,
) -> Result<()> {
    tier.enter(
        #[inline(always)]
        || {
            present.set_absent(0);
            for word in words(tier, buffer, stream, entries)? {
                let items = word.at_least(item_level);
                present.push(tier.extract(word.at_least(max_level), items), items.count_ones() as usize);
            }
            Ok(())
        },
    )
}
