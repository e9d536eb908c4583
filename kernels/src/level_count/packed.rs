//! Counting without unpacking, for levels of one or two bits. Wider ones are unpacked first.

use crate::bit_unpack::Unpack;
use crate::column::{DecodeError, Hybrid, Result, load_word};

/// The low bit of each two-bit level.
const LOW_BITS: u64 = 0x5555_5555_5555_5555;

pub(super) fn count<T: Unpack>(packed: &[u8], rows: usize, max_level: u8) -> Result<usize> {
    let tier = T::get();
    let width = Hybrid::levels(packed, max_level).width;
    let bits = rows.saturating_mul(width);
    if bits.div_ceil(8) > packed.len() {
        return Err(DecodeError::Truncated);
    }
    Ok(tier.enter(
        #[inline(always)]
        || match max_level {
            0 => rows,
            1 => count_bits(packed, bits, |word| word),
            2 => count_bits(packed, bits, |word| word >> 1 & LOW_BITS),
            3 => count_bits(packed, bits, |word| word >> 1 & word & LOW_BITS),
            _ => {
                let mut levels = [0; 256];
                let mut total = 0;
                for first in (0..rows).step_by(levels.len()) {
                    let levels = &mut levels[..(rows - first).min(256)];
                    tier.unpack(&packed[first / 8 * width..], width, levels);
                    total += levels.iter().map(|&level| u32::from(level >= max_level.into())).sum::<u32>() as usize;
                }
                total
            }
        },
    ))
}

#[inline(always)]
fn count_bits(packed: &[u8], bits: usize, present: impl Fn(u64) -> u64) -> usize {
    let mut total = 0;
    for word in &packed.as_chunks().0[..bits / 64] {
        total += present(u64::from_le_bytes(*word)).count_ones() as usize;
    }
    if !bits.is_multiple_of(64) {
        total += present(load_word(packed, bits / 64 * 8) & ((1 << (bits % 64)) - 1)).count_ones() as usize;
    }
    total
}
