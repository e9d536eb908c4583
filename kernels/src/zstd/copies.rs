//! Carries out any sequence with whole vectors, which go past its end.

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
/// For each sequence, [`super::SLACK`] bytes must follow its literals at `literals`, and its output at `start + written`. The
/// bytes before that must be the output so far, and fewer than 2^31.
pub(super) struct Cursor {
    pub(super) _proof: Avx2,
    pub(super) literals: *const u8,
    pub(super) start: *mut u8,
    pub(super) written: usize,
}

/// So many literals, and then bytes from so far back, which make `len` bytes in all.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) literal_len: usize,
    pub(super) len: usize,
    pub(super) offset: usize,
}

/// # Safety
/// `N` bytes must be readable at `from` and writable at `to`.
#[inline(always)]
pub(super) unsafe fn copy<const N: usize>(from: *const u8, to: *mut u8) {
    // SAFETY: the caller's duty. All are read before any is written, so they may overlap.
    unsafe { to.cast::<[u8; N]>().write(from.cast::<[u8; N]>().read()) }
}

/// Copies `range` in steps of `N` bytes, the first first.
///
/// # Safety
/// `range` and `N` more bytes must be readable at `from` and writable at `to`.
#[inline(always)]
pub(super) unsafe fn copy_on<const N: usize>(from: *const u8, to: *mut u8, mut range: Range<usize>) {
    while range.start < range.end {
        // SAFETY: the caller's duty.
        unsafe { copy::<N>(from.wrapping_add(range.start), to.add(range.start)) };
        // Most copies are short, and unrolling this loop would only take registers from the one around it.
        range.start += N;
        std::hint::black_box(());
    }
}

impl Cursor {
    #[inline(always)]
    pub(super) fn at(&self, position: usize) -> *mut u8 {
        self.start.wrapping_add(position)
    }

    #[inline(always)]
    pub(super) fn out(&self) -> *mut u8 {
        self.at(self.written)
    }

    #[inline(always)]
    pub(super) fn advance(&mut self, literal_len: usize, len: usize) {
        (self.literals, self.written) = (self.literals.wrapping_add(literal_len), self.written + len);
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

    /// `None` if the match starts before the output.
    ///
    /// # Safety
    /// As the type says.
    #[inline(always)]
    pub(super) unsafe fn any(&mut self, Step { literal_len, len, offset }: Step) -> Option<()> {
        let (end, match_len) = (self.written + literal_len, len - literal_len);
        let (from, to) = (self.at(end.checked_sub(offset).filter(|_| offset > 0)?), self.at(end));
        // SAFETY: the match starts within the output by the check above. No copy goes more than 32 bytes past its length.
        unsafe {
            copy::<16>(self.literals, self.out());
            copy_on::<32>(self.literals, self.out(), 16..literal_len);
            match offset {
                ..16 => self.repeat_pattern(to, offset, match_len),
                16..32 => copy_on::<16>(from, to, 0..match_len),
                _ => copy_on::<32>(from, to, 0..match_len),
            }
        }
        self.advance(literal_len, len);
        Some(())
    }
}
