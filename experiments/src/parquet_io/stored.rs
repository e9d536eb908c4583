//! Pages as they lie in a file, with their headers read and nothing decompressed.

use super::codec::Compressed;
use bytes::Bytes;
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_oracle::columns::Piece;
use parquet::basic::Compression;

#[derive(Clone)]
pub(crate) struct StoredPage {
    pub(crate) rows: usize,
    pub(crate) encoding: Encoding,
    /// Its repetition and definition levels, unless they start its body, as in a page of version 1.
    pub(crate) levels: Option<[Bytes; 2]>,
    pub(crate) body: Compressed,
}

impl StoredPage {
    /// Its repetition levels, definition levels and values, given its decompressed body and which levels the column
    /// has. `None` if it ends inside its levels.
    pub(crate) fn split<'a>(&'a self, mut body: &'a [u8], has_levels: [bool; 2]) -> Option<[&'a [u8]; 3]> {
        if let Some([repetition, definition]) = &self.levels {
            return Some([repetition, definition, body]);
        }
        // What follows starts after their declared length, not after their last run.
        let mut levels = |is_there: bool| {
            let len: u32 = if is_there { bytemuck::pod_read_unaligned(body.split_off(..4)?) } else { 0 };
            body.split_off(..len as usize)
        };
        Some([levels(has_levels[0])?, levels(has_levels[1])?, body])
    }
}

/// One column of one row group.
#[derive(Clone)]
pub(crate) struct StoredChunk {
    pub(crate) value_type: ValueType,
    pub(crate) max_level: u8,
    pub(crate) is_repeated: bool,
    /// Empty without one.
    pub(crate) dictionary: Compressed,
    pub(crate) dictionary_len: usize,
    pub(crate) pages: Vec<StoredPage>,
}

impl StoredChunk {
    /// That of its pages, of which some may be stored without it.
    pub(crate) fn codec(&self) -> Compression {
        let mut codecs = self.pages.iter().map(|page| page.body.codec).chain([self.dictionary.codec]);
        codecs.find(|&codec| codec != Compression::UNCOMPRESSED).unwrap_or(Compression::UNCOMPRESSED)
    }
}

impl From<&Piece> for StoredChunk {
    fn from(Piece { chunk, item_levels, repetition }: &Piece) -> Self {
        let pages = chunk.pages.iter().zip(repetition).map(|(page, repetition)| StoredPage {
            rows: page.rows,
            encoding: page.encoding,
            levels: Some([repetition.clone(), page.levels.clone()]),
            body: Compressed::without_codec(page.values.clone()),
        });
        Self {
            value_type: chunk.value_type,
            max_level: chunk.max_level,
            is_repeated: !item_levels.is_empty(),
            dictionary: Compressed::without_codec(chunk.dictionary.clone()),
            dictionary_len: chunk.dictionary_len,
            pages: pages.collect(),
        }
    }
}
