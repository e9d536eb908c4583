//! Indices of up to eight bits, as flags, modes and small numbers have, tested 32 at a time with AVX2. They stay bytes,
//! which takes a quarter of the work of widening them to words.

use super::sieve::Sieve;
use crate::column::{Bitmap, DecodeError, Hybrid, Result};
use crate::dictionary::indices::Indices;
use crate::isa::{Avx2, Tier};
use bytemuck::{cast, pod_read_unaligned};
use std::arch::x86_64::*;

pub(super) const WIDEST: usize = 8;
/// Rows in a step.
const STEP: usize = 32;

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
fn unpack(tier: Avx2, packed: &[u8], width: usize, out: &mut [u8]) {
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

/// All ones in each byte that the sieve stops.
///
/// A shuffle takes the entry that a byte's low four bits number, and gives zero if its top bit is set. So the two
/// tables are shuffled with that bit as it is and flipped, and a third shuffle says which bit of the entry counts.
#[inline(always)]
pub(super) fn stopped(_tier: Avx2, sieve: &Sieve, bytes: __m256i) -> __m256i {
    // SAFETY: `_tier` proves AVX2, and these intrinsics touch no memory.
    unsafe {
        let flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8(i8::MIN));
        let entries = _mm256_or_si256(
            _mm256_shuffle_epi8(cast([sieve.tables[0]; 2]), bytes),
            _mm256_shuffle_epi8(cast([sieve.tables[1]; 2]), flipped),
        );
        let numbers = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(7));
        let wanted = _mm256_shuffle_epi8(cast([[1_u8, 2, 4, 8, 16, 32, 64, 128]; 4]), numbers);
        _mm256_cmpeq_epi8(_mm256_and_si256(entries, wanted), _mm256_setzero_si256())
    }
}

/// As [`Select::sift_narrow`](super::steps::Select::sift_narrow), for a stream that is narrow enough.
#[inline(never)]
pub(super) fn sift(
    tier: Avx2,
    (sieve, entries): (&Sieve, usize),
    (buffer, stream): (&mut Indices, &mut Hybrid<'_>),
    passing: &mut Bitmap,
) -> Result<()> {
    tier.enter(
        #[inline(always)]
        || {
            let (count, sieve) = (passing.rows(), *sieve);
            let indices = buffer.decode_as::<u8, STEP>(
                stream,
                count,
                #[inline(always)]
                |packed, width, out| unpack(tier, packed, width, out),
            )?;
            let steps = indices.as_chunks::<STEP>().0;
            let (whole, rest) = indices[..count].as_chunks::<STEP>();
            let halves: &mut [u32] = bytemuck::cast_slice_mut(passing.words_mut());
            // SAFETY: `tier` proves AVX2, and these intrinsics touch no memory.
            let greatest: [u8; STEP] = cast(unsafe {
                let mut greatest = _mm256_setzero_si256();
                for (bits, &bytes) in halves.iter_mut().zip(whole) {
                    greatest = _mm256_max_epu8(greatest, cast(bytes));
                    *bits = !_mm256_movemask_epi8(stopped(tier, &sieve, cast(bytes))) as u32;
                }
                if !rest.is_empty() {
                    halves[whole.len()] = !_mm256_movemask_epi8(stopped(tier, &sieve, cast(steps[whole.len()]))) as u32;
                }
                greatest
            });
            if usize::from(rest.iter().copied().fold(greatest.into_iter().fold(0, u8::max), u8::max)) >= entries {
                return Err(DecodeError::BadIndex);
            }
            Ok(())
        },
    )
}
