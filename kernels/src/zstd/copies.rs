//! The ways to carry out one sequence, which write whole words and vectors and so go past its end.
//!
//! A load can take its bytes from a store that has not reached the cache yet, but only if one store has them all.
//! Otherwise it waits a dozen cycles or more. Pages of numbers copy from a few values back all the time, so the ways for
//! numbers put a value together in a register, and store it whole.

use crate::isa::Avx2;
use std::arch::x86_64::{_mm_loadu_si128, _mm_shuffle_epi8, _mm_storeu_si128};
use std::ops::Range;

/// For each period, the shuffle that repeats so many bytes, and the bytes of the whole periods in a vector.
static PATTERNS: [([u8; 16], u8); 16] = {
    let (mut patterns, mut entry) = ([([0; 16], 16); 16], 16);
    while entry < 16 * 16 {
        let (period, byte) = (entry / 16, entry % 16);
        patterns[period].0[byte] = (byte % period) as u8;
        patterns[period].1 = (16 - 16 % period) as u8;
        entry += 1;
    }
    patterns
};

/// Where a batch of sequences reads its literals and writes its output.
///
/// For each call, `SLACK` bytes must follow the sequence's literals at `literals`, and its output at `out`. The bytes from
/// `start` to `out` must be the output so far.
pub(super) struct Cursor {
    pub(super) _proof: Avx2,
    pub(super) literals: *const u8,
    pub(super) start: *const u8,
    pub(super) out: *mut u8,
}

/// So many literals, and then so many bytes from so far back.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) literal_len: usize,
    pub(super) match_len: usize,
    pub(super) offset: usize,
}

/// # Safety
/// `N` bytes must be readable at `from` and writable at `to`.
#[inline(always)]
unsafe fn copy<const N: usize>(from: *const u8, to: *mut u8) {
    // SAFETY: the caller's duty. All are read before any is written, so they may overlap.
    unsafe { to.cast::<[u8; N]>().write(from.cast::<[u8; N]>().read()) }
}

/// Copies `range` in steps of `N` bytes, the first first.
///
/// # Safety
/// `range` and `N` more bytes must be readable at `from` and writable at `to`.
#[inline(always)]
unsafe fn copy_on<const N: usize>(from: *const u8, to: *mut u8, mut range: Range<usize>) {
    while range.start < range.end {
        // SAFETY: the caller's duty.
        unsafe { copy::<N>(from.wrapping_add(range.start), to.add(range.start)) };
        // Most copies are short, and unrolling this loop would only take registers from the one around it.
        range.start += N;
        std::hint::black_box(());
    }
}

/// The low `len` bytes of `low`, which are fewer than 8, and the others of `high`.
#[inline(always)]
fn joined(low: u64, len: usize, high: u64) -> u64 {
    static LOW_BYTES: [u64; 8] =
        [0, 0xff, 0xffff, 0xff_ffff, 0xffff_ffff, 0xff_ffff_ffff, 0xffff_ffff_ffff, 0xff_ffff_ffff_ffff];
    high ^ (low ^ high) & LOW_BYTES[len % 8]
}

impl Cursor {
    #[inline(always)]
    fn written(&self) -> usize {
        self.out.addr() - self.start.addr()
    }

    #[inline(always)]
    fn advance(&mut self, Step { literal_len, match_len, .. }: Step) {
        self.literals = self.literals.wrapping_add(literal_len);
        self.out = self.out.wrapping_add(literal_len + match_len);
    }

    /// A match that overlaps its own output repeats its first `period` bytes, which are fewer than 16. A shuffle fills a
    /// vector with them, and that is stored again and again, each time after as many whole periods as it holds.
    ///
    /// # Safety
    /// `period` bytes must be readable before `to`, and 16 more than `len` writable at it.
    #[inline(always)]
    unsafe fn repeat_pattern(&self, to: *mut u8, period: usize, len: usize) {
        let (order, step) = PATTERNS[period % 16];
        // SAFETY: the caller's duty, and `self` proves AVX2.
        unsafe {
            let pattern = _mm_shuffle_epi8(_mm_loadu_si128(to.sub(period).cast()), bytemuck::cast(order));
            let mut done = 0;
            while done < len {
                _mm_storeu_si128(to.add(done).cast(), pattern);
                done += usize::from(step);
            }
        }
    }

    /// Any sequence. One whose match has up to `WIDTH` bytes, and does not overlap its own output, takes no branch.
    ///
    /// # Safety
    /// As the type says.
    #[inline(always)]
    pub(super) unsafe fn any<const WIDTH: usize>(&mut self, step: Step) -> Option<()> {
        let Step { literal_len, match_len, offset } = step;
        if offset.wrapping_sub(1) >= self.written() + literal_len {
            return None;
        }
        // SAFETY: the match starts within the output by the check above. No copy goes more than 32 bytes past its length.
        unsafe {
            copy::<16>(self.literals, self.out);
            copy_on::<32>(self.literals, self.out, 16..literal_len);
            let to = self.out.add(literal_len);
            copy::<WIDTH>(to.sub(offset), to);
            if match_len > WIDTH || match_len > offset {
                match offset {
                    ..16 => self.repeat_pattern(to, offset, match_len),
                    16..32 => copy_on::<16>(to.sub(offset), to, 16..match_len),
                    _ => copy_on::<32>(to.sub(offset), to, WIDTH..match_len),
                }
            }
        }
        self.advance(step);
        Some(())
    }

    /// An unsorted 8-byte number: a few new low bytes, and the high bytes of an earlier one, perhaps with those after it.
    ///
    /// # Safety
    /// As the type says, and eight bytes must have been written.
    #[inline(always)]
    pub(super) unsafe fn value(&mut self, step: Step) -> Option<()> {
        let Step { literal_len, match_len, offset } = step;
        // SAFETY: each load starts within the output, and no access goes more than 16 bytes past the lengths.
        unsafe {
            if literal_len < 8 && offset.wrapping_sub(8) <= self.written() - 8 {
                let from = self.out.sub(offset);
                let [low, high] = [self.literals, from].map(|bytes| bytes.cast::<u64>().read_unaligned());
                self.out.cast::<u64>().write_unaligned(joined(low, literal_len, high));
                copy::<8>(from.add(8), self.out.add(8));
                copy_on::<8>(from, self.out, 16..literal_len + match_len);
            } else if (literal_len, offset) == (0, 1) && match_len <= 16 {
                // A zero, which repeats the top byte of the number before it.
                self.out.write_bytes(self.out.sub(1).read(), 16);
            } else {
                return self.any::<16>(step);
            }
        }
        self.advance(step);
        Some(())
    }

    /// A sorted key of `SIZE` bytes, 4 or 8: a few new low bytes, and then the rest of the key before, as often as the
    /// key repeats. `last` holds the last eight bytes of the output, of which only the last `SIZE` must be right.
    ///
    /// # Safety
    /// As the type says, and eight bytes must have been written.
    #[inline(always)]
    pub(super) unsafe fn key<const SIZE: usize>(&mut self, last: &mut u64, step: Step) -> Option<()> {
        let len = step.literal_len + step.match_len;
        // SAFETY: no access goes more than 64 bytes past the lengths, or more than eight back.
        unsafe {
            if step.offset != SIZE || step.literal_len >= SIZE {
                self.any::<32>(step)?;
                *last = self.out.sub(8).cast::<u64>().read_unaligned();
                return Some(());
            }
            let key = joined(self.literals.cast::<u64>().read_unaligned(), step.literal_len, *last >> (64 - 8 * SIZE));
            let keys = if SIZE == 4 { key << 32 | key } else { key };
            self.out.cast::<[u64; 8]>().write_unaligned([keys; 8]);
            copy_on::<32>(self.out.wrapping_sub(32), self.out, 64..len);
            *last = keys.rotate_right(8 * len as u32);
        }
        self.advance(step);
        Some(())
    }
}
