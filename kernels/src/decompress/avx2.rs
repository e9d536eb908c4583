//! Short elements two at a time.
//!
//! A byte shuffle looks up the size of the element *after* each one. The chain of dependent loads, which is what bounds
//! the portable tier, then has one link for every two elements.

use super::element::{self, Position};
use super::stretch::{LONGEST, MARGIN, MOVE, Tables};
use super::values::Values;
use super::vectors::{STEP, load, offsets_of, pair_up, splat};
use crate::column::{DecodeError, Result};
use crate::isa::{Avx2, Tier};
use bytemuck::cast;
use std::arch::x86_64::*;
use std::hint::select_unpredictable;

/// The second element of a pair may start after the stretch.
const ROOM: usize = LONGEST + STEP;
/// A try that fails wastes its tables, so the tries grow rarer, up to one in this many stretches.
const LONGEST_WAIT: usize = 128;

/// For each byte of a stretch, the element that would start there.
#[repr(C, align(32))]
pub(super) struct Pairs {
    /// The bytes that it takes in the block, which are at most `MOVE + 1`; or 0 if one move will not do.
    sizes: [u8; ROOM],
    /// Those that it and the next take together, or 0 unless a move will do for each.
    pair_sizes: [u8; ROOM],
    /// The bytes that it gives. They are at most `MOVE` where it has a size.
    lens: [u8; ROOM],
    /// 0 for a literal.
    offsets: [u16; ROOM],
    tier: Avx2,
    values: Values,
    /// The stretches to come before the next that is tried as values, and how many that will be if the try fails.
    wait: usize,
    next_wait: usize,
}

impl Pairs {
    #[inline(always)]
    fn decode_tags(&mut self, bytes: &[u8], stretch: usize) {
        for step in 0..stretch / STEP + 1 {
            let bytes = &bytes[step * STEP..][..STEP + 2];
            let (tags, lows, highs, zero) = (load(bytes, 0), load(bytes, 1), load(bytes, 2), splat(0));
            // SAFETY: `self` proves AVX2, and these intrinsics touch no memory.
            unsafe {
                let kind = _mm256_and_si256(tags, splat(3));
                let (is_literal, is_near) = (_mm256_cmpeq_epi8(kind, zero), _mm256_cmpeq_epi8(kind, splat(1)));
                // A shuffle by the kind picks one of four constants. The last kind, with its offset of four bytes, gets a
                // length that no move covers.
                let len_bits = _mm256_shuffle_epi8(cast([[63_u8, 7, 63, 63]; 8]), kind);
                let least_len = _mm256_shuffle_epi8(cast([[1_u8, 4, 1, 64]; 8]), kind);
                let len = _mm256_add_epi8(_mm256_and_si256(_mm256_srli_epi16::<2>(tags), len_bits), least_len);
                let size = _mm256_add_epi8(_mm256_add_epi8(kind, splat(1)), _mm256_and_si256(is_literal, len));
                // A near copy has the top of its offset in its tag.
                let near_high = _mm256_and_si256(_mm256_srli_epi16::<5>(tags), splat(7));
                let high = _mm256_andnot_si256(is_literal, _mm256_blendv_epi8(highs, near_high, is_near));
                let low = _mm256_andnot_si256(is_literal, lows);
                // A subtraction that stops at 0 gives how far a copy runs into its own output, or past one move.
                let is_close = _mm256_andnot_si256(is_literal, _mm256_cmpeq_epi8(high, zero));
                let overlap = _mm256_and_si256(_mm256_subs_epu8(len, lows), is_close);
                let fits = _mm256_cmpeq_epi8(_mm256_or_si256(overlap, _mm256_subs_epu8(len, splat(MOVE as u8))), zero);
                self.sizes.as_chunks_mut::<STEP>().0[step] = cast(_mm256_and_si256(size, fits));
                self.lens.as_chunks_mut::<STEP>().0[step] = cast(len);
                self.offsets.as_chunks_mut::<STEP>().0[step] = offsets_of(self.tier, low, high);
            }
        }
    }

    /// Decodes the element at `at` to `place`, and returns where the next one goes. `None` if it copies from before `out`.
    ///
    /// # Safety
    /// The tables must give it a size, and `bytes` must have `MOVE` bytes after its tag. `place` must point into the
    /// output that starts at `out`, with room for `MOVE` bytes. Without `IS_NEAR_START`, it must lie further
    /// from `out` than any offset reaches.
    #[inline(always)]
    unsafe fn move_one<const IS_NEAR_START: bool>(
        &self,
        bytes: &[u8],
        at: usize,
        out: *mut u8,
        place: *mut u8,
    ) -> Option<*mut u8> {
        // SAFETY: the caller's promise. A copy's source lies between `out` and `place`, so it has as much room.
        unsafe {
            let offset = usize::from(*self.offsets.get_unchecked(at));
            let earlier = place.wrapping_sub(offset);
            // Addresses are positive, so one that wrapped around below 0 compares as less too.
            if IS_NEAR_START && earlier.addr().cast_signed() < out.addr().cast_signed() {
                return None;
            }
            let source = select_unpredictable(offset == 0, bytes.as_ptr().add(at + 1), earlier);
            place.cast::<[u8; MOVE]>().write(source.cast::<[u8; MOVE]>().read());
            Some(place.add(usize::from(*self.lens.get_unchecked(at))))
        }
    }

    /// Follows short elements until the stretch ends or another kind comes. Returns the new `at` and `written`.
    /// Out of line, its loop has a register for everything.
    ///
    /// # Safety
    /// The tables must be those of the stretch, after which `bytes` must have the margin. Without `IS_NEAR_START`,
    /// `written` must be at least any offset.
    #[inline(never)]
    unsafe fn follow_short<const IS_NEAR_START: bool>(
        &self,
        bytes: &[u8],
        stretch: usize,
        mut at: usize,
        out: &mut [u8],
        written: usize,
    ) -> Option<(usize, usize)> {
        let Some(last) = out.len().checked_sub(2 * MOVE).filter(|&last| written <= last) else {
            return Some((at, written));
        };
        let out = out.as_mut_ptr();
        // SAFETY: up to `last` there is room for two moves, and the first gives at most one move's bytes. `at` is within
        // the stretch, and the second element starts at most `MOVE + 1` after it: within the tables and the margin.
        unsafe {
            let (mut place, last) = (out.add(written), out.add(last));
            while at < stretch && place <= last {
                let both = usize::from(*self.pair_sizes.get_unchecked(at));
                let second = at + usize::from(*self.sizes.get_unchecked(at));
                if both == 0 {
                    if second > at {
                        (place, at) = (self.move_one::<IS_NEAR_START>(bytes, at, out, place)?, second);
                    }
                    break;
                }
                place = self.move_one::<IS_NEAR_START>(bytes, at, out, place)?;
                place = self.move_one::<IS_NEAR_START>(bytes, second, out, place)?;
                at += both;
            }
            Some((at, place.offset_from_unsigned(out)))
        }
    }
}

impl Tables for Pairs {
    #[inline(always)]
    fn new() -> Self {
        let tier = Avx2::get();
        let values = Values::new(tier);
        Self { sizes: [0; _], pair_sizes: [0; _], lens: [0; _], offsets: [0; _], tier, values, wait: 0, next_wait: 1 }
    }

    #[inline(always)]
    fn follow(&mut self, block: &[u8], out: &mut [u8], start: Position, stretch: usize) -> Result<Position> {
        assert!(stretch <= LONGEST && stretch.is_multiple_of(STEP));
        if self.wait == 0 {
            let reached = self.values.follow(block, out, start, stretch)?;
            let has_failed = reached.read < start.read + stretch;
            (self.wait, self.next_wait) =
                if has_failed { (self.next_wait, (2 * self.next_wait).min(LONGEST_WAIT)) } else { (0, 1) };
            return Ok(reached);
        }
        self.wait -= 1;
        let bytes = &block[start.read..][..stretch + MARGIN];
        self.decode_tags(bytes, stretch);
        pair_up(self.tier, &self.sizes, &mut self.pair_sizes[..stretch]);
        let (mut at, mut written) = (0, start.written);
        while at < stretch {
            // SAFETY: the tables were just made, and `bytes` has the margin. No offset in them is above 65,535.
            let reached = unsafe {
                match written > u16::MAX.into() {
                    true => self.follow_short::<false>(bytes, stretch, at, out, written),
                    false => self.follow_short::<true>(bytes, stretch, at, out, written),
                }
            };
            (at, written) = reached.ok_or(DecodeError::BadBlock)?;
            if at < stretch {
                let next = element::decode(block, out, Position { read: start.read + at, written })?;
                (at, written) = (next.read - start.read, next.written);
            }
        }
        Ok(Position { read: start.read + at, written })
    }
}
