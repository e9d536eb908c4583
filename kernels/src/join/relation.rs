//! Rows of a run-time width, and the keys at their start.

use super::JoinError;
use crate::column::load_word;
use bytemuck::pod_read_unaligned;

/// What a row starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyType {
    /// Four bytes.
    Bits32,
    /// Eight bytes.
    Bits64,
    /// Two columns, of eight and four bytes.
    Composite,
    /// An offset into the relation's text and a length, four bytes each.
    String,
}

impl KeyType {
    /// Bytes in a row.
    pub fn size(self) -> usize {
        match self {
            Self::Bits32 => 4,
            Self::Bits64 | Self::String => 8,
            Self::Composite => 12,
        }
    }
}

/// One side of a join. A row holds its key, then on the build side a 4-byte payload, then anything.
#[derive(Clone, Copy, Debug)]
pub struct Relation<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) width: usize,
    pub(super) key_type: KeyType,
    pub(super) text: &'a [u8],
    pub(super) nullable: bool,
}

const MAX_ROWS: usize = 1 << 30;

impl<'a> Relation<'a> {
    /// Rows of `width` bytes with keys that are never NULL.
    pub fn new(bytes: &'a [u8], width: usize, key_type: KeyType) -> Result<Self, JoinError> {
        let whole = width >= key_type.size() && bytes.len().is_multiple_of(width) && bytes.len() / width <= MAX_ROWS;
        whole.then_some(Self { bytes, width, key_type, text: &[], nullable: false }).ok_or(JoinError::BadRows)
    }

    /// Makes each row's last byte say, if it is not zero, that the key is NULL.
    pub fn nullable(self) -> Result<Self, JoinError> {
        (self.width > self.key_type.size()).then_some(Self { nullable: true, ..self }).ok_or(JoinError::BadRows)
    }

    /// Supplies the bytes of string keys.
    pub fn with_text(self, text: &'a [u8]) -> Self {
        Self { text, ..self }
    }

    /// How many rows.
    pub fn rows(&self) -> usize {
        self.bytes.len() / self.width
    }

    pub(super) fn check_strings(&self) -> Result<(), JoinError> {
        let sound = |row: &[u8]| self.is_null(row) || string_of(row, self.text).is_some();
        (self.key_type != KeyType::String || self.bytes.chunks_exact(self.width).all(sound))
            .then_some(())
            .ok_or(JoinError::BadString)
    }

    #[inline(always)]
    pub(super) fn is_null(&self, row: &[u8]) -> bool {
        self.nullable && row.last() != Some(&0)
    }
}

#[inline(always)]
fn string_of<'a>(row: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
    let [offset, len]: [u32; 2] = pod_read_unaligned(&row[..8]);
    text.get(offset as usize..)?.get(..len as usize)
}

/// A key as evaluated from a row.
pub trait Key<'a>: Copy + Default + Eq + Send + Sync + 'a {
    /// Its bytes in a row.
    const SIZE: usize;

    /// `row` has at least [`Self::SIZE`] bytes.
    fn read(row: &[u8], text: &'a [u8]) -> Self;

    /// Feeds `step` the state, each word of the key, and the word's size: 4 or 8.
    fn fold(self, state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64;
}

macro_rules! integer_key {
    ($($integer:ty),+) => {$(
        impl Key<'_> for $integer {
            const SIZE: usize = size_of::<Self>();

            #[inline(always)]
            fn read(row: &[u8], _text: &[u8]) -> Self {
                pod_read_unaligned(&row[..Self::SIZE])
            }

            #[inline(always)]
            fn fold(self, state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64 {
                step(state, self.into(), Self::SIZE)
            }
        }
    )+};
}
integer_key!(u32, u64);

impl Key<'_> for (u64, u32) {
    const SIZE: usize = 12;

    #[inline(always)]
    fn read(row: &[u8], text: &[u8]) -> Self {
        (Key::read(row, text), Key::read(&row[8..], text))
    }

    #[inline(always)]
    fn fold(self, state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64 {
        step(step(state, self.0, 8), self.1.into(), 4)
    }
}

impl<'a> Key<'a> for &'a [u8] {
    const SIZE: usize = 8;

    #[inline(always)]
    fn read(row: &[u8], text: &'a [u8]) -> Self {
        string_of(row, text).unwrap_or_default()
    }

    #[inline(always)]
    fn fold(self, mut state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64 {
        for offset in (0..self.len()).step_by(8) {
            // The last word overlaps the one before, which spares a padded copy.
            state = step(state, load_word(self, offset.min(self.len().saturating_sub(8))), 8);
        }
        step(state, self.len() as u64, 4)
    }
}
