//! Which rows of a window are present.

use super::WINDOW;
use std::ops::Range;

const WORDS: usize = WINDOW / 64;

/// One bit per row of a window, set where the row is present. Bits past the end are clear.
#[derive(Clone, Debug)]
pub struct Bitmap {
    /// Two spare words let a decoder store whole words at any bit.
    words: [u64; WORDS + 2],
    len: usize,
}

impl Default for Bitmap {
    fn default() -> Self {
        Self { words: [0; WORDS + 2], len: 0 }
    }
}

impl Bitmap {
    /// The first [`WINDOW`] rows of `present`.
    pub fn from_rows(present: impl IntoIterator<Item = bool>) -> Self {
        let mut bitmap = Self::default();
        for (row, present) in present.into_iter().take(WINDOW).enumerate() {
            bitmap.words[row / 64] |= u64::from(present) << (row % 64);
            bitmap.len += 1;
        }
        bitmap
    }

    /// How many rows it covers.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.len
    }

    /// The bits, lowest first.
    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        &self.words[..self.len.div_ceil(64)]
    }

    #[inline(always)]
    pub(crate) fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words[..self.len.div_ceil(64)]
    }

    /// The bits of a whole window.
    #[inline(always)]
    pub(crate) fn all_words(&self) -> &[u64; WORDS] {
        self.words.first_chunk().expect("there are more")
    }

    #[inline(always)]
    pub(crate) fn clear_one_if(&mut self, row: usize, clears: bool) {
        self.words[row / 64 % WORDS] &= !(u64::from(clears) << (row % 64));
    }

    #[inline(always)]
    pub(crate) fn count(&self) -> usize {
        self.words[..WORDS].iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The 64 bits from `row` on. Those past the end have no meaning.
    #[inline(always)]
    pub(crate) fn bits_from(&self, row: usize) -> u64 {
        ((u128::from(self.words[row / 64 + 1]) << 64 | u128::from(self.words[row / 64])) >> (row % 64)) as u64
    }

    /// The stretches of present rows, if they are so few that a loop for each beats looking at every row.
    #[inline(always)]
    pub(crate) fn few_stretches(&self) -> Option<impl Iterator<Item = Range<usize>> + use<>> {
        const FEW: usize = 4;
        // Scattered NULLs are told first, by a count that has no branch to mispredict.
        if self.words[..WORDS].iter().filter(|&&word| word.wrapping_add(1) > 1).count() >= 2 * FEW {
            return None;
        }
        // An edge is a row that differs from the one before. A word of zeros supplies the last.
        let mut edges = [0; 2 * FEW];
        let mut count = 0;
        let mut carry = 0;
        for (index, &word) in self.words[..=WORDS].iter().enumerate() {
            let word = if index < WORDS { word } else { 0 };
            let mut changes = word ^ (word << 1 | carry);
            if count + changes.count_ones() as usize > edges.len() {
                return None;
            }
            while changes != 0 {
                edges[count] = index * 64 + changes.trailing_zeros() as usize;
                (count, changes) = (count + 1, changes & (changes - 1));
            }
            carry = word >> 63;
        }
        Some((0..count / 2).map(move |stretch| edges[2 * stretch]..edges[2 * stretch + 1]))
    }

    /// Starts a window with every row present. [`Self::finish`] ends it, or after an error [`Self::set_absent`].
    #[inline(always)]
    pub(crate) fn start(&mut self) {
        self.words = [!0; WORDS + 2];
    }

    /// Appends the low `len` bits of `bits`, whose others are clear. They must fit the window.
    #[inline(always)]
    pub(crate) fn push(&mut self, bits: u64, len: usize) {
        let spread = u128::from(bits) << (self.len % 64);
        self.words[self.len / 64] |= spread as u64;
        self.words[self.len / 64 + 1] |= (spread >> 64) as u64;
        self.len += len;
    }

    /// Makes it a window of `len` NULLs.
    #[inline(always)]
    pub(crate) fn set_absent(&mut self, len: usize) {
        *self = Self { len, ..Self::default() };
    }

    /// Clears the rows from `row` on that are set in `nulls`.
    #[inline(always)]
    pub(crate) fn clear(&mut self, row: usize, nulls: u64) {
        let spread = u128::from(nulls) << (row % 64);
        self.words[row / 64] &= !(spread as u64);
        self.words[row / 64 + 1] &= !((spread >> 64) as u64);
    }

    /// Sets 56 rows from `present`, whose top byte is all ones, if the seven rows before and all after
    /// are present. A plain store: nothing waits for the previous one.
    #[inline(always)]
    pub(crate) fn overwrite(&mut self, row: usize, present: u64) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        bytes[row / 8..][..8].copy_from_slice(&present.rotate_left(row as u32 % 8).to_le_bytes());
    }

    #[inline(always)]
    pub(crate) fn finish(&mut self, len: usize) {
        self.len = len;
        if len < WINDOW {
            self.words[len / 64] &= (1 << (len % 64)) - 1;
            self.words[len / 64 + 1..].fill(0);
        }
    }
}

/// Writes `words` from the bit `shift` of `out` on, where it is clear.
#[inline(always)]
pub(crate) fn append_bits(out: &mut [u64], shift: usize, words: &[u64]) {
    if shift == 0 {
        return out[..words.len()].copy_from_slice(words);
    }
    let mut carry = out[0];
    for (out, &word) in out.iter_mut().zip(words.iter().chain(&[0])) {
        *out = carry | word << shift;
        carry = word >> (64 - shift);
    }
}
