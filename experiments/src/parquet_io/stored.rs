//! Pages as they lie in a file, with their headers read and nothing decompressed.

use bytes::Bytes;
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_oracle::columns::PageRun;
use lanebench_scan::Unreadable;
use lanebench_scan::file::ParquetFile;
use lanebench_scan::file::codec::Compressed;
use lanebench_scan::file::page::{self, Headers, Kind};
use parquet::basic::Compression;

#[derive(Clone)]
pub(crate) struct StoredPage {
    pub(crate) rows: usize,
    pub(crate) encoding: Encoding,
    /// Its repetition and definition levels, unless they start its body, as in a page of version 1.
    pub(crate) levels: Option<[Bytes; 2]>,
    pub(crate) body: Compressed,
}

/// One column of one row group.
#[derive(Clone)]
pub(crate) struct CompressedChunk {
    pub(crate) value_type: ValueType,
    pub(crate) max_level: u8,
    pub(crate) is_repeated: bool,
    /// Empty without one.
    pub(crate) dictionary: Compressed,
    pub(crate) dictionary_len: usize,
    pub(crate) pages: Vec<StoredPage>,
}

impl CompressedChunk {
    /// One of a column that is not repeated.
    pub(crate) fn read(file: &ParquetFile, group: usize, column: usize) -> Result<Self, Unreadable> {
        let max_levels = file.columns[column].max_levels()?;
        let mut chunk = Self {
            value_type: file.columns[column].stored_type()?,
            max_level: max_levels[1],
            is_repeated: false,
            dictionary: Compressed::without_codec(Bytes::new()),
            dictionary_len: 0,
            pages: Vec::new(),
        };
        for entry in Headers::new(file, group, column)? {
            let entry = entry?;
            let page::StoredPage { levels, body } = entry.stored(file)?;
            match entry.kind {
                Kind::Dictionary => (chunk.dictionary, chunk.dictionary_len) = (body, entry.entries),
                _ => chunk.pages.push(StoredPage {
                    rows: entry.entries,
                    encoding: entry.kernel_encoding(max_levels)?,
                    levels,
                    body,
                }),
            }
        }
        Ok(chunk)
    }

    /// That of its pages, of which some may be stored without it.
    pub(crate) fn codec(&self) -> Compression {
        let mut codecs = self.pages.iter().map(|page| page.body.codec).chain([self.dictionary.codec]);
        codecs.find(|&codec| codec != Compression::UNCOMPRESSED).unwrap_or(Compression::UNCOMPRESSED)
    }
}

impl From<&PageRun> for CompressedChunk {
    fn from(PageRun { chunk, item_levels, repetition }: &PageRun) -> Self {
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
