//! Rows of a run-time width, with a key at their start.

use super::JoinError;
use crate::key::string_of;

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
