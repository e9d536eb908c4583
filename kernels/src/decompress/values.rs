//! Unsorted 8-byte numbers, as the dictionaries and PLAIN pages of prices and foreign keys hold them.
//!
//! Nearly every such value is a literal of its low bytes, then a copy of the high bytes of an earlier value. Here the two
//! are one step, which stores exactly eight bytes. So no store's address waits for a load, and a copy of a recent value
//! finds it in one store.

use super::element::{self, COPY, NEAR_COPY, Position};
use super::stretch::{LONGEST, MARGIN};
use super::vectors::{STEP, load, offsets_of, pair_up, shuffle_far, splat};
use crate::column::Result;
use crate::isa::{Avx2, Tier};
use bytemuck::cast;
use std::arch::x86_64::*;

const VALUE: usize = 8;
/// The second value of a pair may start after the stretch.
const ROOM: usize = LONGEST + STEP;
/// A stretch is given up after this many other elements, and one more for every [`BYTES_FOR_A_STRAY`] that it has passed.
const MOST_STRAYS: usize = 5;
const BYTES_FOR_A_STRAY: usize = 32;

/// For each byte of a stretch, the value that would start there.
#[repr(C, align(32))]
pub(super) struct Values {
    /// The bytes that it takes in the block, which are at most 8; or 0 if the elements there are not one value.
    sizes: [u8; ROOM],
    /// Those that it and the next take together, or 0 unless both are values.
    pair_sizes: [u8; ROOM],
    /// How many of its low bits the literal brings.
    fresh_bits: [u8; ROOM],
    /// At least `VALUE` where it has a size.
    offsets: [u16; ROOM],
    tier: Avx2,
}

/// A table for a byte shuffle, by the bytes that a literal of none to four takes in the block.
const fn by_literal_size([none, one, two, three, four]: [u8; 5]) -> [[u8; 8]; 4] {
    [[none, 0, one, two, three, four, 0, 0]; 4]
}

const FRESH_BITS: [[u8; 8]; 4] = by_literal_size([0, 8, 16, 24, 32]);
/// The tags of the copies that complete a value. A near copy's lacks the top of its offset.
const NEAR_TAGS: [[u8; 8]; 4] = by_literal_size([near(8), near(7), near(6), near(5), near(4)]);
const FAR_TAGS: [[u8; 8]; 4] = by_literal_size([far(8), far(7), far(6), far(5), far(4)]);

const fn near(len: u8) -> u8 {
    (len - 4) << 2 | NEAR_COPY
}

const fn far(len: u8) -> u8 {
    (len - 1) << 2 | COPY
}

impl Values {
    #[inline(always)]
    pub(super) fn new(tier: Avx2) -> Self {
        Self { sizes: [0; _], pair_sizes: [0; _], fresh_bits: [0; _], offsets: [0; _], tier }
    }

    #[inline(always)]
    fn decode_tags(&mut self, bytes: &[u8], stretch: usize) {
        const LITERAL_SIZES: [u8; 16] = [2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 5, 0, 0, 0];
        let tier = self.tier;
        for step in 0..stretch / STEP + 1 {
            let bytes = &bytes[step * STEP..][..STEP + 18];
            // SAFETY: `tier` proves AVX2, and these intrinsics touch no memory.
            unsafe {
                // Adding 0x70 sets the top bit of any tag above 15, and for such an index a shuffle gives 0.
                let literal_size =
                    _mm256_shuffle_epi8(cast([LITERAL_SIZES; 2]), _mm256_adds_epu8(load(bytes, 0), splat(0x70)));
                let tag = shuffle_far(tier, bytes, literal_size);
                let low = shuffle_far(tier, &bytes[1..], literal_size);
                let high = shuffle_far(tier, &bytes[2..], literal_size);
                let near_tag = _mm256_shuffle_epi8(cast(NEAR_TAGS), literal_size);
                let is_near = _mm256_cmpeq_epi8(_mm256_and_si256(tag, splat(0x1f)), near_tag);
                let is_far = _mm256_cmpeq_epi8(tag, _mm256_shuffle_epi8(cast(FAR_TAGS), literal_size));
                let high = _mm256_blendv_epi8(high, _mm256_and_si256(_mm256_srli_epi16::<5>(tag), splat(7)), is_near);
                let is_too_close = _mm256_cmpeq_epi8(_mm256_or_si256(high, _mm256_and_si256(low, splat(!7))), splat(0));
                // A near copy takes two bytes and the other three, and a mask that is set counts as -1.
                let size = _mm256_add_epi8(_mm256_add_epi8(literal_size, splat(3)), is_near);
                let is_value = _mm256_andnot_si256(is_too_close, _mm256_or_si256(is_near, is_far));
                self.sizes.as_chunks_mut::<STEP>().0[step] = cast(_mm256_and_si256(size, is_value));
                self.fresh_bits.as_chunks_mut::<STEP>().0[step] =
                    cast(_mm256_shuffle_epi8(cast(FRESH_BITS), literal_size));
                self.offsets.as_chunks_mut::<STEP>().0[step] = offsets_of(tier, low, high);
            }
        }
    }

    /// Stores the value at `at` to `place`. `None` if it copies from before `out`.
    ///
    /// # Safety
    /// The tables must give it a size, and `bytes` must have a value's bytes after `at`. `place` must point into the
    /// output that starts at `out`, with room for a value. Without `IS_NEAR_START`, it must lie further from `out` than
    /// any offset reaches.
    #[inline(always)]
    unsafe fn store_one<const IS_NEAR_START: bool>(
        &self,
        bytes: &[u8],
        at: usize,
        out: *mut u8,
        place: *mut u8,
    ) -> Option<()> {
        // SAFETY: the caller's promise, and `self.tier` proves BMI2. The earlier value lies between `out` and `place`.
        unsafe {
            let offset = usize::from(*self.offsets.get_unchecked(at));
            if IS_NEAR_START && offset > place.offset_from_unsigned(out) {
                return None;
            }
            let earlier = place.sub(offset).cast::<u64>().read_unaligned();
            let literal = bytes.as_ptr().add(at + 1).cast::<u64>().read_unaligned();
            let changes = _bzhi_u64(earlier ^ literal, (*self.fresh_bits.get_unchecked(at)).into());
            place.cast::<u64>().write_unaligned(earlier ^ changes);
            Some(())
        }
    }

    /// Follows values until the stretch ends or anything else comes. Returns the new `at` and `written`.
    ///
    /// # Safety
    /// The tables must be those of the stretch, after which `bytes` must have the margin. Without `IS_NEAR_START`,
    /// `written` must be at least any offset.
    #[inline(always)]
    unsafe fn follow_values<const IS_NEAR_START: bool>(
        &self,
        bytes: &[u8],
        stretch: usize,
        mut at: usize,
        out: &mut [u8],
        written: usize,
    ) -> (usize, usize) {
        let Some(last) = out.len().checked_sub(2 * VALUE).filter(|&last| written <= last) else {
            return (at, written);
        };
        let out = out.as_mut_ptr();
        // SAFETY: up to `last` there is room for two values. `at` is within the stretch, and the second value starts at
        // most 8 bytes after it: within the tables and the margin.
        unsafe {
            let (mut place, last) = (out.add(written), out.add(last));
            while at < stretch && place <= last {
                let both = usize::from(*self.pair_sizes.get_unchecked(at));
                let second = at + usize::from(*self.sizes.get_unchecked(at));
                if both == 0 {
                    if second > at && self.store_one::<IS_NEAR_START>(bytes, at, out, place).is_some() {
                        (place, at) = (place.add(VALUE), second);
                    }
                    break;
                }
                if self.store_one::<IS_NEAR_START>(bytes, at, out, place).is_none()
                    || self.store_one::<IS_NEAR_START>(bytes, second, out, place.add(VALUE)).is_none()
                {
                    break;
                }
                (place, at) = (place.add(2 * VALUE), at + both);
            }
            (at, place.offset_from_unsigned(out))
        }
    }

    /// As [`Tables::follow`](super::stretch::Tables::follow), but it stops early where too much is not a value.
    #[inline(never)]
    pub(super) fn follow(&mut self, block: &[u8], out: &mut [u8], start: Position, stretch: usize) -> Result<Position> {
        assert!(stretch <= LONGEST && stretch.is_multiple_of(STEP));
        self.tier.enter(
            #[inline(always)]
            move || {
                let bytes = &block[start.read..][..stretch + MARGIN];
                self.decode_tags(bytes, stretch);
                pair_up(self.tier, &self.sizes, &mut self.pair_sizes[..stretch]);
                let (mut at, mut written, mut strays) = (0, start.written, 0);
                while at < stretch && strays < MOST_STRAYS + at / BYTES_FOR_A_STRAY {
                    // SAFETY: the tables were just made, and `bytes` has the margin. No offset is above 65,535.
                    (at, written) = unsafe {
                        match written > u16::MAX.into() {
                            true => self.follow_values::<false>(bytes, stretch, at, out, written),
                            false => self.follow_values::<true>(bytes, stretch, at, out, written),
                        }
                    };
                    if at < stretch {
                        let next = element::decode(block, out, Position { read: start.read + at, written })?;
                        (at, written, strays) = (next.read - start.read, next.written, strays + 1);
                    }
                }
                Ok(Position { read: start.read + at, written })
            },
        )
    }
}
