//! CRC32C, by instruction where the CPU has one.

use super::SEED;
use crate::key::Key;

pub(super) fn hash_all<'a, K: Key<'a>>(keys: &[K], out: &mut [u64]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("sse4.2") {
        use std::arch::x86_64::{_mm_crc32_u32, _mm_crc32_u64};
        #[target_feature(enable = "sse4.2")]
        fn hardware<'a, K: Key<'a>>(keys: &[K], out: &mut [u64]) {
            hash_with(keys, out, |crc, word, size| {
                if size == 4 { _mm_crc32_u32(crc, word as u32) } else { _mm_crc32_u64(crc.into(), word) as u32 }
            });
        }
        // SAFETY: the feature was detected just above.
        return unsafe { hardware(keys, out) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("crc") {
        use std::arch::aarch64::{__crc32cd, __crc32cw};
        #[target_feature(enable = "crc")]
        fn hardware<'a, K: Key<'a>>(keys: &[K], out: &mut [u64]) {
            hash_with(
                keys,
                out,
                |crc, word, size| if size == 4 { __crc32cw(crc, word as u32) } else { __crc32cd(crc, word) },
            );
        }
        // SAFETY: the feature was detected just above.
        return unsafe { hardware(keys, out) };
    }
    hash_with(keys, out, software);
}

#[inline(always)]
fn hash_with<'a, K: Key<'a>>(keys: &[K], out: &mut [u64], step: impl Fn(u32, u64, usize) -> u32) {
    for (out, key) in out.iter_mut().zip(keys) {
        let crc = key.fold(
            SEED.into(),
            #[inline(always)]
            |crc, word, size| step(crc as u32, word, size).into(),
        );
        *out = (crc as u32).rotate_left(16).into();
    }
}

fn software(crc: u32, word: u64, size: usize) -> u32 {
    (0..size * 8).fold(crc, |crc, bit| crc >> 1 ^ (0x82f6_3b78 * ((crc ^ (word >> bit) as u32) & 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn software_gives_the_published_check_value() {
        assert_eq!(!b"123456789".iter().fold(!0, |crc, &byte| software(crc, byte.into(), 1)), 0xe306_9283);
    }

    #[test]
    fn the_instruction_agrees_with_software() {
        let keys: Vec<(u64, u32)> =
            (0..100_u32).map(|key| (u64::from(key).wrapping_mul(0x1234_5678_9abc_def1), !key)).collect();
        let mut chosen = [0; 100];
        let mut expected = [0; 100];
        hash_all(&keys, &mut chosen);
        hash_with(&keys, &mut expected, software);
        assert_eq!(chosen, expected);
    }
}
