//! One Parquet file, as pieces of its columns.

use super::codec::Compressed;
use super::column::{self, Column};
use super::footer;
use super::page_reader::{Content, PageReader, StoredContent, Unreadable};
use super::stored::StoredChunk;
use crate::{InputError, Result};
use bytes::Bytes;
use lanebench_kernels::column::ValueType;
use lanebench_oracle::columns as oracle;
use lanebench_oracle::columns::encode::level_width;
use lanebench_oracle::columns::{OwnedChunk, Piece};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{ChunkReader, Length};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;

/// A piece ends before the first row that starts a page past either limit, so memory does not follow the file.
const PIECE_ROWS: usize = 1 << 20;
const PIECE_BYTES: usize = 64 << 20;

enum Source {
    Disk(std::fs::File),
    Memory(Bytes),
}

/// An open Parquet file.
pub(crate) struct ParquetFile {
    source: Source,
    pub(crate) name: String,
    pub(crate) footer: Bytes,
    pub(crate) metadata: ParquetMetaData,
    whole_footer: OnceCell<Option<ParquetMetaData>>,
    pub(crate) columns: Vec<Column>,
    /// Their places, by name.
    pub(super) places: HashMap<String, usize>,
}

/// What to read of one column in one row group.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub(crate) group: usize,
    pub(crate) column: usize,
    pub(crate) value_type: ValueType,
    /// With a limit, the result is one piece of at most that many entries.
    pub(crate) limit: Option<usize>,
    /// Whether the limit may fall within a page. If not, that page is taken whole.
    pub(crate) cuts_page: bool,
}

/// Takes a piece, and the compressed pages that it came from.
pub(crate) type Visit<'v> = &'v mut dyn FnMut(Piece, Vec<Compressed>) -> ControlFlow<()>;

impl ParquetFile {
    /// Reads the footer.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        // Opening a pipe would wait for a writer.
        let open = |metadata: std::fs::Metadata| {
            if metadata.is_file() { std::fs::File::open(path) } else { Err(std::io::Error::other("it is not a file")) }
        };
        let file = std::fs::metadata(path)
            .and_then(open)
            .map_err(|error| InputError(format!("cannot read {name}: {error}")))?;
        Self::new(Source::Disk(file), name)
    }

    pub(crate) fn over(bytes: Bytes, name: &str) -> Result<Self> {
        Self::new(Source::Memory(bytes), name.into())
    }

    fn new(source: Source, name: String) -> Result<Self> {
        let footer = match &source {
            Source::Disk(file) => footer::read(file),
            Source::Memory(bytes) => footer::read(bytes),
        };
        let (footer, metadata) = footer.map_err(|cause| InputError(format!("cannot read {name}: {cause}")))?;
        let columns = column::columns(metadata.file_metadata().schema_descr());
        let places = columns.iter().map(|column| column.name.clone()).zip(0..).collect();
        Ok(Self { columns, places, source, name, footer, metadata, whole_footer: OnceCell::new() })
    }

    /// The footer with its statistics, unless those are damaged.
    pub(crate) fn whole_footer(&self) -> Option<&ParquetMetaData> {
        self.whole_footer.get_or_init(|| footer::decode_whole(&self.footer)).as_ref()
    }

    /// `None` unless the file has these bytes.
    pub(crate) fn bytes_at(&self, start: i64, len: i32) -> Option<Bytes> {
        let (start, len) = (u64::try_from(start).ok()?, usize::try_from(len).ok()?);
        match &self.source {
            Source::Disk(file) => (start + len as u64 <= Length::len(file)).then(|| file.get_bytes(start, len).ok())?,
            Source::Memory(bytes) => bytes.get_bytes(start, len).ok(),
        }
    }

    pub(crate) fn group_rows(&self, group: usize) -> usize {
        self.metadata.row_group(group).num_rows().clamp(0, 1 << 40) as usize
    }

    /// The number and the rows of each row group that has any.
    pub(crate) fn groups(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.metadata.num_row_groups()).map(|group| (group, self.group_rows(group))).filter(|&(_, rows)| rows > 0)
    }

    pub(crate) fn explain(&self, column: &Column, cause: impl std::fmt::Display) -> InputError {
        InputError(format!("{}, column `{}`: {cause}", self.name, column.name))
    }

    /// Decompresses one column chunk, and hands it over in pieces.
    pub(crate) fn read(&self, request: Request, visit: Visit<'_>) -> std::result::Result<ControlFlow<()>, Unreadable> {
        match &self.source {
            Source::Disk(file) => self.read_from(file, request, visit),
            Source::Memory(bytes) => self.read_from(bytes, request, visit),
        }
    }

    fn read_from(
        &self,
        source: &impl ChunkReader,
        request: Request,
        visit: Visit<'_>,
    ) -> std::result::Result<ControlFlow<()>, Unreadable> {
        let column = &self.columns[request.column];
        let group = self.metadata.row_group(request.group);
        let stored = group.column(request.column);
        let depth = column.item_levels.len();
        let max_level = u8::try_from(column.descriptor.max_def_level())
            .map_err(|_| Unreadable::Unsupported("nesting deeper than 255".into()))?;
        let chunk = OwnedChunk {
            value_type: request.value_type,
            max_level,
            dictionary: Bytes::new(),
            dictionary_len: 0,
            pages: Vec::new(),
        };
        let mut piece = Piece { item_levels: column.item_levels.clone(), ..chunk.into() };
        let mut work = Vec::new();
        let mut pages = PageReader::new(source, stored)?;
        let mut left = if depth == 0 { group.num_rows() } else { stored.num_values().max(group.num_rows()) };
        let mut rows = 0;
        let mut bytes = 0;

        while left > 0 && request.limit.is_none_or(|limit| rows < limit) {
            let (mut page, repetition) = match pages.next(&mut work)? {
                Content::Dictionary { .. } if !piece.chunk.pages.is_empty() => {
                    return Err(Unreadable::Damaged("the pages hold fewer rows than the footer says".into()));
                }
                Content::Dictionary { entries, len } => {
                    (piece.chunk.dictionary, piece.chunk.dictionary_len) = (entries, len);
                    continue;
                }
                Content::Data { page, repetition } => (page, repetition),
            };
            left -= page.rows as i64;
            if left < 0 {
                return Err(Unreadable::Damaged("the pages hold more rows than the footer says".into()));
            }
            let starts_row =
                || depth == 0 || oracle::runs(&repetition, level_width(depth as u8), 1, |_, _| {}) == Some(vec![0]);
            if request.limit.is_none() && (rows >= PIECE_ROWS || bytes >= PIECE_BYTES) && starts_row() {
                let pages = std::mem::take(&mut piece.chunk.pages);
                let repetition = std::mem::take(&mut piece.repetition);
                let full = Piece {
                    chunk: OwnedChunk { pages, ..piece.chunk.clone() },
                    item_levels: piece.item_levels.clone(),
                    repetition,
                };
                if visit(full, std::mem::take(&mut work)).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
                (rows, bytes) = (0, 0);
            }
            page.rows =
                page.rows.min(request.limit.filter(|_| request.cuts_page).map_or(usize::MAX, |limit| limit - rows));
            (rows, bytes) = (rows + page.rows, bytes + page.values.len());
            piece.chunk.pages.push(page);
            piece.repetition.push(repetition);
        }
        Ok(visit(piece, work))
    }

    /// One chunk of a column that is not repeated, with nothing decompressed.
    pub(crate) fn stored_chunk(&self, group: usize, column: usize) -> std::result::Result<StoredChunk, Unreadable> {
        match &self.source {
            Source::Disk(file) => self.stored_chunk_from(file, group, column),
            Source::Memory(bytes) => self.stored_chunk_from(bytes, group, column),
        }
    }

    fn stored_chunk_from(
        &self,
        source: &impl ChunkReader,
        group: usize,
        column: usize,
    ) -> std::result::Result<StoredChunk, Unreadable> {
        let mut pages = PageReader::new(source, self.metadata.row_group(group).column(column))?;
        let mut chunk = StoredChunk {
            value_type: self.columns[column].stored_type()?,
            max_level: self.columns[column].descriptor.max_def_level().min(255) as u8,
            is_repeated: false,
            dictionary: Compressed::without_codec(Bytes::new()),
            dictionary_len: 0,
            pages: Vec::new(),
        };
        let mut left = self.group_rows(group);
        while left > 0 {
            match pages.next_stored()? {
                StoredContent::Dictionary { entries, len } if chunk.pages.is_empty() => {
                    (chunk.dictionary, chunk.dictionary_len) = (entries, len);
                }
                StoredContent::Data(page) if page.rows <= left => {
                    left -= page.rows;
                    chunk.pages.push(page);
                }
                _ => return Err(Unreadable::Damaged("the pages do not hold the rows that the footer says".into())),
            }
        }
        Ok(chunk)
    }

    /// The whole column, with its values as they are stored.
    pub(crate) fn for_pieces(
        &self,
        column: usize,
        mut visit: impl FnMut(Piece) -> ControlFlow<()>,
    ) -> std::result::Result<(), Unreadable> {
        let value_type = self.columns[column].stored_type()?;
        for (group, _) in self.groups() {
            if self
                .read(Request { group, column, value_type, limit: None, cuts_page: false }, &mut |piece, _| {
                    visit(piece)
                })?
                .is_break()
            {
                break;
            }
        }
        Ok(())
    }
}
