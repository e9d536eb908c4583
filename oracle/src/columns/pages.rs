//! Pages that own their bytes.

use crate::guard::{Border, guarded_bytes};
use bytes::Bytes;
use lanebench_kernels::column::{Chunk, Collection, Encoding, Page, ValueType};

/// A [`Page`] that owns its bytes.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "as in `Page`")]
pub struct OwnedPage {
    pub rows: usize,
    pub levels: Bytes,
    pub values: Bytes,
    pub encoding: Encoding,
}

/// A [`Chunk`] that owns its bytes.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "as in `Chunk`")]
pub struct OwnedChunk {
    pub value_type: ValueType,
    pub max_level: u8,
    pub dictionary: Bytes,
    pub dictionary_len: usize,
    pub pages: Vec<OwnedPage>,
}

impl OwnedChunk {
    /// A read-only copy in which each buffer borders on a guard page. A process has only so many mappings, so of very
    /// many pages only the first ones do.
    pub fn guarded(chunk: &Chunk<'_>, border: Border) -> Self {
        const MOST_GUARDED: usize = 300;
        let copy = |place: usize, name, bytes: &[u8]| {
            if place < MOST_GUARDED { guarded_bytes(name, bytes, border) } else { bytes.to_vec().into() }
        };
        let page = |(place, page): (usize, &Page<'_>)| OwnedPage {
            rows: page.rows,
            levels: copy(place, "`levels` of a page", page.levels),
            values: copy(place, "`values` of a page", page.values),
            encoding: page.encoding,
        };
        Self {
            value_type: chunk.value_type,
            max_level: chunk.max_level,
            dictionary: guarded_bytes("`dictionary`", chunk.dictionary, border),
            dictionary_len: chunk.dictionary_len,
            pages: chunk.pages.iter().enumerate().map(page).collect(),
        }
    }

    /// What a kernel reads.
    pub fn view(&self) -> Chunk<'_> {
        let pages = self.pages.iter().map(|page| Page {
            rows: page.rows,
            levels: &page.levels,
            values: &page.values,
            encoding: page.encoding,
        });
        Chunk {
            value_type: self.value_type,
            max_level: self.max_level,
            dictionary: &self.dictionary,
            dictionary_len: self.dictionary_len,
            pages: pages.collect(),
        }
    }

    /// Rows, or in a collection entries.
    pub fn rows(&self) -> usize {
        self.pages.iter().map(|page| page.rows).sum()
    }
}

/// Some pages of one row group, which start and end with whole rows.
#[derive(Clone, Debug)]
pub struct PageRun {
    /// Its pages.
    pub chunk: OwnedChunk,
    /// As in [`Collection::new`]; empty unless the column is repeated.
    pub item_levels: Vec<u8>,
    /// Each page's repetition levels.
    pub repetition: Vec<Bytes>,
}

impl From<OwnedChunk> for PageRun {
    fn from(chunk: OwnedChunk) -> Self {
        Self { repetition: vec![Bytes::new(); chunk.pages.len()], chunk, item_levels: Vec::new() }
    }
}

impl PageRun {
    /// Its lists, if the column is repeated.
    pub fn collection(&self) -> Option<Collection<'_>> {
        Collection::new(self.item_levels.clone(), self.repetition.iter().map(|levels| &levels[..]).collect()).ok()
    }
}
