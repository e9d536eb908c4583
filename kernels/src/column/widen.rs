//! Decimals that are stored as 32- or 64-bit integers, as Arrow's 128-bit ones.

use bytemuck::Pod;

/// Gives each of `out` the value in its place among `values`.
pub fn widen<T: Pod + Into<i64>>(values: &[T], out: &mut [i128]) {
    #[cfg(target_arch = "x86_64")]
    let done = if crate::Isa::Avx2.is_supported() { in_fours(values, out) } else { 0 };
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    out.iter_mut().zip(values).skip(done).for_each(|(out, &value)| *out = value.into().into());
}

/// The compiler would store each half of a decimal by itself. Returns how many it has done.
#[cfg(target_arch = "x86_64")]
fn in_fours<T: Pod + Into<i64>>(values: &[T], out: &mut [i128]) -> usize {
    use crate::isa::{Avx2, Tier};
    use std::arch::x86_64::*;
    let fours = out.as_chunks_mut::<4>().0.iter_mut().zip(values.as_chunks::<4>().0);
    let done = 4 * fours.len();
    Avx2::get().enter(
        #[inline(always)]
        || {
            for (out, four) in fours {
                // SAFETY: this runs in the AVX2 tier, and these intrinsics touch no memory.
                *out = bytemuck::cast(unsafe {
                    // Unpacking takes one value from each half of a vector, so they go in the order 0, 2, 1, 3.
                    let values = _mm256_permute4x64_epi64::<0b11_01_10_00>(bytemuck::cast(four.map(T::into)));
                    let signs = _mm256_cmpgt_epi64(_mm256_setzero_si256(), values);
                    [_mm256_unpacklo_epi64(values, signs), _mm256_unpackhi_epi64(values, signs)]
                });
            }
        },
    );
    done
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_value_keeps_its_place_and_sign() {
        let values = [0, -1, i64::MAX, i64::MIN, 5, -6, 7, 1 << 40, -9, 10, -11];
        let mut out = [77; 11];
        super::widen(&values, &mut out);
        assert_eq!(out, values.map(i128::from));
        super::widen(&values.map(|value| value as i32), &mut out);
        assert_eq!(out, values.map(|value| i128::from(value as i32)));
    }
}
