//! A row group whose pages are decompressed only when a scan asks for them.

use crate::Isa;
use crate::parquet_io::codec::{Compressed, Decompressor};
use crate::parquet_io::stored::StoredChunk;
use lanebench_kernels::column::{Chunk, DecodeError, Page, Pages};
use lanebench_kernels::decompress::{self, Decompress};
use parquet::basic::Compression;
use std::cell::{OnceCell, RefCell};

type Result<T> = std::result::Result<T, DecodeError>;

/// What one scan keeps from a row group to the next.
pub(crate) struct Workspace {
    /// `None` without AVX2, where the `snap` crate is the faster.
    snappy: Option<Decompress>,
    libraries: RefCell<Decompressor>,
    /// Memory that earlier pages have left, the smallest first.
    spare: RefCell<Vec<Vec<u8>>>,
}

impl Workspace {
    pub(crate) fn new(max_isa: Isa) -> Self {
        let mut allowed = decompress::VARIANTS.iter().rev().filter(|tier| (Isa::Avx2..=max_isa).contains(&tier.isa()));
        Self {
            snappy: allowed.find_map(|tier| tier.kernel()),
            libraries: RefCell::default(),
            spare: RefCell::default(),
        }
    }

    /// Memory that starts with the page's bytes.
    fn decompress(&self, page: &Compressed) -> Result<Vec<u8>> {
        let mut spare = self.spare.borrow_mut();
        let place = spare.partition_point(|memory| memory.len() < page.full_len);
        let mut memory = if place < spare.len() {
            spare.remove(place)
        } else {
            spare.pop();
            // The next row group's page is likely to be a little longer or shorter.
            vec![0; page.full_len + page.full_len / 16]
        };
        let out = &mut memory[..page.full_len];
        match (page.codec, self.snappy) {
            (Compression::SNAPPY, Some(kernel)) => kernel(&page.bytes, out)?,
            _ => self.libraries.borrow_mut().decompress(page, out).map_err(|_| DecodeError::BadBlock)?,
        }
        Ok(memory)
    }
}

pub(crate) struct LazyGroup<'a> {
    chunks: &'a [StoredChunk],
    /// For each column, its dictionary and then its data pages.
    decompressed: Vec<Vec<OnceCell<Result<Vec<u8>>>>>,
    workspace: &'a Workspace,
}

impl<'a> LazyGroup<'a> {
    pub(crate) fn new(chunks: &'a [StoredChunk], workspace: &'a Workspace) -> Self {
        let decompressed = chunks.iter().map(|chunk| vec![OnceCell::new(); 1 + chunk.pages.len()]).collect();
        Self { chunks, decompressed, workspace }
    }

    /// The chunks of a query that takes its pages from this group.
    pub(crate) fn outline(&self) -> Vec<Chunk<'a>> {
        let outline = |chunk: &'a StoredChunk| Chunk {
            value_type: chunk.value_type,
            max_level: chunk.max_level,
            dictionary: &chunk.dictionary.bytes,
            dictionary_len: chunk.dictionary_len,
            pages: Vec::from_iter(chunk.pages.iter().map(|own| Page {
                rows: own.rows,
                levels: &[],
                values: &own.body.bytes,
                encoding: own.encoding,
            })),
        };
        self.chunks.iter().map(outline).collect()
    }

    fn load<'s>(&'s self, page: &'s Compressed, cell: &'s OnceCell<Result<Vec<u8>>>) -> Result<&'s [u8]> {
        let in_place = match page.codec {
            Compression::UNCOMPRESSED => Some(&page.bytes[..]),
            Compression::SNAPPY => decompress::as_literal(&page.bytes).filter(|bytes| bytes.len() == page.full_len),
            _ => None,
        };
        let decompressed = || cell.get_or_init(|| self.workspace.decompress(page)).as_ref().map_err(|&error| error);
        in_place.map_or_else(|| Ok(&decompressed()?[..page.full_len]), Ok)
    }
}

impl Pages for LazyGroup<'_> {
    fn dictionary(&self, column: usize) -> Result<&[u8]> {
        self.load(&self.chunks[column].dictionary, &self.decompressed[column][0])
    }

    fn page(&self, column: usize, number: usize) -> Result<Page<'_>> {
        let chunk = &self.chunks[column];
        let page = &chunk.pages[number];
        let body = self.load(&page.body, &self.decompressed[column][1 + number])?;
        let [_, levels, values] = page.split(body, [false, chunk.max_level > 0]).ok_or(DecodeError::Truncated)?;
        Ok(Page { rows: page.rows, levels, values, encoding: page.encoding })
    }
}

impl Drop for LazyGroup<'_> {
    fn drop(&mut self) {
        let mut spare = self.workspace.spare.borrow_mut();
        spare.extend(self.decompressed.iter_mut().flatten().filter_map(|cell| cell.take()?.ok()));
        spare.sort_by_key(Vec::len);
    }
}
