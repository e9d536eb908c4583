//! Unpacks values of up to eight bits to bytes with AVX2, 32 at a time. At a width of 3, a lane of 16 bits goes:
//!
//! ```text
//! fetched      .......v vv......     the two bytes that the value lies in
//! multiplied   .....vvv ........     a shift by a count that differs from lane to lane
//! packed       00000vvv
//! ```

use crate::isa::Avx2;
use bytemuck::{cast, pod_read_unaligned};
use std::arch::x86_64::*;

const WIDEST: usize = 8;
/// Values in a step.
pub(crate) const STEP: usize = 32;

/// By width, for each of eight values: the two bytes that it lies in, and the factor that moves it to the upper one.
static LANES: [[[u16; 8]; 2]; WIDEST + 1] = {
    let mut table = [[[0; 8]; 2]; _];
    let mut entry = 0;
    while entry < (WIDEST + 1) * 8 {
        let (width, lane) = (entry / 8, entry % 8);
        let bit = (lane * width) as u16;
        table[width][0][lane] = bit / 8 * 0x0101 + 0x0100;
        table[width][1][lane] = 1 << (8 - bit % 8);
        entry += 1;
    }
    table
};

/// Unpacks whole steps; values past the end of `packed` are zero.
#[inline(always)]
pub(crate) fn unpack(tier: Avx2, packed: &[u8], width: usize, out: &mut [u8]) {
    if width == WIDEST
        && let Some(bytes) = packed.get(..out.len())
    {
        return out.copy_from_slice(bytes);
    }
    let (steps, width) = (out.as_chunks_mut::<STEP>().0, width.min(WIDEST));
    let size = STEP / 8 * width;
    let [sources, factors] = LANES[width];
    let lanes = (cast([sources; 2]), cast([factors; 2]));
    let mut rest = packed;
    let mut done = 0;
    while done < steps.len()
        && let Some(bytes) = rest.first_chunk()
    {
        steps[done] = unpack_step(tier, bytes, width, lanes);
        (rest, done) = (&rest[size..], done + 1);
    }
    for step in &mut steps[done..] {
        let mut padded = [0; STEP];
        padded[..rest.len()].copy_from_slice(rest);
        *step = unpack_step(tier, &padded, width, lanes);
        rest = &rest[size.min(rest.len())..];
    }
}

/// Each half of a vector loads 16 values, and takes them apart in two groups of eight.
#[inline(always)]
fn unpack_step(_tier: Avx2, bytes: &[u8; STEP], width: usize, (sources, factors): (__m256i, __m256i)) -> [u8; STEP] {
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    cast(unsafe {
        let bytes = _mm256_set_m128i(pod_read_unaligned(&bytes[2 * width..][..16]), pod_read_unaligned(&bytes[..16]));
        let later_sources = _mm256_add_epi8(sources, _mm256_set1_epi8(width as i8));
        let first = _mm256_mullo_epi16(_mm256_shuffle_epi8(bytes, sources), factors);
        let second = _mm256_mullo_epi16(_mm256_shuffle_epi8(bytes, later_sources), factors);
        let values = _mm256_packus_epi16(_mm256_srli_epi16::<8>(first), _mm256_srli_epi16::<8>(second));
        _mm256_and_si256(values, _mm256_set1_epi8(((1_u16 << width) - 1) as i8))
    })
}
