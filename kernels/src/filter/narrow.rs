//! Indices of up to eight bits, as flags, modes and small numbers have, tested 32 at a time with AVX2. They stay bytes,
//! which takes a quarter of the work of widening them to words.

use super::sieve::Sieve;
use crate::bit_unpack::to_bytes::{STEP, unpack};
use crate::column::{Bitmap, DecodeError, Hybrid, Result};
use crate::dictionary::indices::Indices;
use crate::isa::{Avx2, Tier};
use bytemuck::cast;
use std::arch::x86_64::*;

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

/// As [`Select::SIFT_NARROW`](super::steps::Select::SIFT_NARROW), for a stream that is narrow enough.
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
