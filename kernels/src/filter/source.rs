//! One column of a query, whose pages may still be compressed.

use crate::column::{Chunk, DecodeError, Encoding, Pages, Result, ValueType, resolve_string, resolve_view};
use crate::reader::cursor::Cursor;

#[derive(Clone, Copy)]
pub(super) struct ColumnSource<'a> {
    pub(super) chunk: &'a Chunk<'a>,
    pub(super) number: usize,
    /// If there are any, the chunk only describes them.
    pub(super) pages: Option<&'a dyn Pages>,
}

impl<'a> ColumnSource<'a> {
    /// Strings that a reader puts together last for one of its batches, which here is less than one of the caller's.
    pub(super) fn check_encodings(&self) -> Result<()> {
        let is_direct =
            self.chunk.pages.iter().all(|page| matches!(page.encoding, Encoding::Plain | Encoding::Dictionary));
        (is_direct || self.chunk.value_type != ValueType::String).then_some(()).ok_or(DecodeError::BadEncoding)
    }

    /// Buffer 0 is the dictionary, and each later one is a page's values.
    fn buffer(&self, number: usize) -> Result<&'a [u8]> {
        match (number.checked_sub(1), self.pages) {
            (None, None) => Ok(self.chunk.dictionary),
            (None, Some(pages)) => pages.dictionary(self.number),
            (Some(page), _) if page >= self.chunk.pages.len() => Err(DecodeError::BadRequest),
            (Some(page), None) => Ok(self.chunk.pages[page].values),
            (Some(page), Some(pages)) => Ok(pages.page(self.number, page)?.values),
        }
    }

    /// The chunk with its dictionary's real bytes, and a cursor that loads its pages.
    pub(super) fn open(&self) -> Result<(Chunk<'a>, Cursor<'a>)> {
        let mut cursor = Cursor::new(&self.chunk.pages, None)?;
        cursor.loader = self.pages.map(|pages| (pages, self.number));
        Ok((Chunk { dictionary: self.buffer(0)?, ..self.chunk.clone() }, cursor))
    }

    /// The bytes of a tuple's string slot, or of an array's view.
    pub(super) fn string<'s>(&self, slot: &'s [u8]) -> Option<&'s [u8]>
    where
        'a: 's,
    {
        match slot.try_into() {
            Ok(view) => resolve_view(view, |number| self.buffer(number).ok()),
            Err(_) => resolve_string(slot.try_into().ok()?, (0..).map_while(|number| self.buffer(number).ok())),
        }
    }

    /// A guess at what testing one row costs, in about the time that unpacking its index takes.
    pub(super) fn cost(&self) -> f32 {
        let pages = self.chunk.pages.iter();
        let bytes = self.chunk.dictionary.len() + pages.clone().map(|page| page.values.len()).sum::<usize>();
        let bytes = bytes + self.pages.map_or(0, |pages| pages.stored_bytes(self.number));
        1.0 + bytes as f32 / pages.map(|page| page.rows as f32).sum::<f32>().max(1.0)
    }
}
