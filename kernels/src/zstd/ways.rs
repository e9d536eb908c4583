//! For each kind of page, a way to carry out its usual sequences with a fixed row of loads and stores.
//!
//! A load can take its bytes from a store that has not reached the cache yet, but only if one store has them all.
//! Otherwise it waits a dozen cycles or more. Pages of numbers copy from a few values back all the time, so the ways for
//! numbers put a value together in a register, and store it whole.

use super::copies::{Cursor, Step, copy, copy_on};

/// A sequence's offset, negated if a way suits the sequence. It is less than 2^31 from zero.
///
/// Adding it to a position in the output then carries just if the way suits and the match starts within the output. So
/// one addition and one branch give the match's start and make every check.
#[derive(Clone, Copy)]
pub(super) struct Marked(pub(super) u32);

impl Marked {
    #[inline(always)]
    pub(super) fn new<W: Way>(literal_len: u32, len: u32, offset: u32) -> Self {
        // AVX2 compares only signed numbers in one step.
        let offset = offset.min(i32::MAX as u32) as i32;
        Self(if W::suits(literal_len as i32, len as i32, offset) { -offset } else { offset } as u32)
    }

    #[inline(always)]
    pub(super) fn is_suited(self) -> bool {
        (self.0 as i32) < 0
    }

    #[inline(always)]
    pub(super) fn offset(self) -> usize {
        (self.0 as i32).unsigned_abs() as usize
    }

    #[inline(always)]
    fn before(self, position: usize) -> Option<usize> {
        let (start, carries) = self.0.overflowing_add(position as u32);
        carries.then_some(start as usize)
    }
}

/// Its methods have the duties that [`Cursor`] names. Those of numbers also need eight bytes of output so far.
pub(super) trait Way: Copy {
    fn suits(literal_len: i32, len: i32, offset: i32) -> bool;

    /// Writes the sequence, but does not advance. `None` leaves it to [`Self::unusual`].
    ///
    /// # Safety
    /// As the trait says, and `offset` must have been marked for this way and these lengths.
    unsafe fn usual(&mut self, cursor: &Cursor, literal_len: usize, len: usize, offset: Marked) -> Option<()>;

    /// Writes any sequence, and advances. `None` if its match starts before the output.
    ///
    /// # Safety
    /// As the trait says.
    #[inline(always)]
    unsafe fn unusual(&mut self, cursor: &mut Cursor, step: Step) -> Option<()> {
        // SAFETY: the caller's duty.
        unsafe { cursor.any(step) }
    }
}

/// Text and the like: up to so many literals, and a match of up to so many bytes that does not overlap its own output.
#[derive(Clone, Copy)]
pub(super) struct Short<const LITERALS: usize, const MATCH: usize>;

impl<const LITERALS: usize, const MATCH: usize> Way for Short<LITERALS, MATCH> {
    #[inline(always)]
    fn suits(literal_len: i32, len: i32, offset: i32) -> bool {
        (literal_len <= LITERALS as i32) & (len - literal_len <= offset.min(MATCH as i32))
    }

    #[inline(always)]
    unsafe fn usual(&mut self, cursor: &Cursor, literal_len: usize, _: usize, offset: Marked) -> Option<()> {
        let to = cursor.written + literal_len;
        let from = offset.before(to)?;
        // SAFETY: the match starts within the output, and neither copy is longer than the slack.
        unsafe {
            copy::<LITERALS>(cursor.literals, cursor.out());
            copy::<MATCH>(cursor.at(from), cursor.at(to));
        }
        Some(())
    }
}

/// The low `len` bytes at `low`, and the others of `high`.
///
/// # Safety
/// Eight bytes must be readable at `low`, and `len` be less than 8.
#[inline(always)]
unsafe fn joined(low: *const u8, len: usize, high: u64) -> u64 {
    static LOW_BYTES: [u64; 8] =
        [0, 0xff, 0xffff, 0xff_ffff, 0xffff_ffff, 0xff_ffff_ffff, 0xffff_ffff_ffff, 0xff_ffff_ffff_ffff];
    // SAFETY: the caller's duty.
    unsafe { high ^ (low.cast::<u64>().read_unaligned() ^ high) & LOW_BYTES.get_unchecked(len) }
}

/// Up to `WORDS` unsorted 8-byte numbers: a few new low bytes, and then the rest of an earlier number and those after it.
#[derive(Clone, Copy)]
pub(super) struct Values<const WORDS: usize>;

impl<const WORDS: usize> Way for Values<WORDS> {
    #[inline(always)]
    fn suits(literal_len: i32, len: i32, offset: i32) -> bool {
        (literal_len < 8) & (offset >= 8) & (len <= 8 * WORDS as i32)
    }

    #[inline(always)]
    unsafe fn usual(&mut self, cursor: &Cursor, literal_len: usize, _: usize, offset: Marked) -> Option<()> {
        let (from, out) = (cursor.at(offset.before(cursor.written)?), cursor.out());
        // SAFETY: `from` is within the output, the words are within the slack, and the mark vouches for `literal_len`.
        unsafe {
            out.cast::<u64>().write_unaligned(joined(
                cursor.literals,
                literal_len,
                from.cast::<u64>().read_unaligned(),
            ));
            (1..WORDS).for_each(|word| copy::<8>(from.add(8 * word), out.add(8 * word)));
        }
        Some(())
    }

    #[inline(always)]
    unsafe fn unusual(&mut self, cursor: &mut Cursor, step: Step) -> Option<()> {
        let (Step { literal_len, len, offset }, out) = (step, cursor.out());
        // SAFETY: each load starts within the output, and no access goes more than 16 bytes past the lengths.
        unsafe {
            if literal_len < 8 && (8..=cursor.written).contains(&offset) {
                let from = out.sub(offset);
                let first = joined(cursor.literals, literal_len, from.cast::<u64>().read_unaligned());
                out.cast::<u64>().write_unaligned(first);
                copy::<8>(from.add(8), out.add(8));
                copy_on::<8>(from, out, 16..len);
            } else if (literal_len, offset) == (0, 1) && len <= 16 {
                // A zero, which repeats the top byte of the number before it.
                out.write_bytes(out.sub(1).read(), 16);
            } else {
                return cursor.any(step);
            }
        }
        cursor.advance(literal_len, len);
        Some(())
    }
}

/// Up to 64 bytes of sorted keys of `SIZE` bytes, 4 or 8: a few new low bytes, and then the rest of the key before,
/// as often as the key repeats. It holds the last eight bytes of the output, of which the last `SIZE` are right.
#[derive(Clone, Copy)]
pub(super) struct Keys<const SIZE: usize>(pub(super) u64);

impl<const SIZE: usize> Keys<SIZE> {
    /// # Safety
    /// As [`Cursor`] says, and `literal_len` must be less than `SIZE`.
    #[inline(always)]
    unsafe fn write_words(&mut self, cursor: &Cursor, literal_len: usize, len: usize) {
        // SAFETY: the caller's duty. The words are within the slack.
        unsafe {
            let key = joined(cursor.literals, literal_len, self.0 >> (64 - 8 * SIZE));
            let keys = if SIZE == 4 { key << 32 | key } else { key };
            cursor.out().cast::<[u64; 8]>().write_unaligned([keys; 8]);
            self.0 = keys.rotate_right(8 * len as u32);
        }
    }
}

impl<const SIZE: usize> Way for Keys<SIZE> {
    #[inline(always)]
    fn suits(literal_len: i32, len: i32, offset: i32) -> bool {
        (literal_len < SIZE as i32) & (offset == SIZE as i32) & (len <= 64)
    }

    #[inline(always)]
    unsafe fn usual(&mut self, cursor: &Cursor, literal_len: usize, len: usize, offset: Marked) -> Option<()> {
        // SAFETY: the caller's duty, and the mark vouches for `literal_len`.
        offset.is_suited().then(|| unsafe { self.write_words(cursor, literal_len, len) })
    }

    #[inline(always)]
    unsafe fn unusual(&mut self, cursor: &mut Cursor, step: Step) -> Option<()> {
        // SAFETY: the caller's duty. A longer run of one key goes on from the last 32 bytes of its words.
        unsafe {
            if step.literal_len < SIZE && step.offset == SIZE {
                self.write_words(cursor, step.literal_len, step.len);
                copy_on::<32>(cursor.out().wrapping_sub(32), cursor.out(), 64..step.len);
                cursor.advance(step.literal_len, step.len);
            } else {
                cursor.any(step)?;
                self.0 = cursor.out().sub(8).cast::<u64>().read_unaligned();
            }
        }
        Some(())
    }
}
