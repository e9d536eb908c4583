//! A column chunk, decompressed, in the pieces that the oracle and the readers of tuples take.

use bytes::Bytes;
use lanebench_kernels::column::ValueType;
use lanebench_oracle::columns::encode::level_width;
use lanebench_oracle::columns::{self as oracle, OwnedChunk, OwnedPage, PageRun};
use lanebench_scan::Unreadable;
use lanebench_scan::file::ParquetFile;
use lanebench_scan::file::codec::{Compressed, Decompressor};
use lanebench_scan::file::page::{Headers, Kind, PageBytes, StoredPage};
use parquet::basic::Compression;
use std::ops::ControlFlow;

/// A piece ends before the first row that starts a page past either limit, so memory does not follow the file.
const PIECE_ROWS: usize = 1 << 20;
const PIECE_BYTES: usize = 64 << 20;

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
pub(crate) type Visit<'v> = &'v mut dyn FnMut(PageRun, Vec<Compressed>) -> ControlFlow<()>;

/// The codecs' own libraries decompress, so that the oracle owes nothing to the kernels.
pub(crate) fn read(file: &ParquetFile, request: Request, visit: Visit<'_>) -> Result<ControlFlow<()>, Unreadable> {
    let column = &file.columns[request.column];
    let max_levels @ [depth, max_level] = column.max_levels()?;
    let chunk = OwnedChunk {
        value_type: request.value_type,
        max_level,
        dictionary: Bytes::new(),
        dictionary_len: 0,
        pages: Vec::new(),
    };
    let mut piece = PageRun { item_levels: column.item_levels.clone(), ..chunk.into() };
    let mut compressed = Vec::new();
    let (mut rows, mut bytes) = (0, 0);
    let mut headers = Headers::new(file, request.group, request.column)?;
    while request.limit.is_none_or(|limit| rows < limit)
        && let Some(entry) = headers.next().transpose()?
    {
        let encoding = entry.kernel_encoding(max_levels)?;
        let StoredPage { levels, body } = entry.stored(file)?;
        let PageBytes { repetition, levels, values } =
            entry.split(levels, Decompressor::LIBRARIES.decompress(&body)?, max_levels)?;
        compressed.extend((body.codec != Compression::UNCOMPRESSED).then_some(body));
        if entry.kind == Kind::Dictionary {
            (piece.chunk.dictionary, piece.chunk.dictionary_len) = (values, entry.entries);
            continue;
        }
        let starts_row = || depth == 0 || oracle::runs(&repetition, level_width(depth), 1, |_, _| {}) == Some(vec![0]);
        if request.limit.is_none() && (rows >= PIECE_ROWS || bytes >= PIECE_BYTES) && starts_row() {
            let (pages, repetition) = (std::mem::take(&mut piece.chunk.pages), std::mem::take(&mut piece.repetition));
            let full = PageRun {
                chunk: OwnedChunk { pages, ..piece.chunk.clone() },
                item_levels: piece.item_levels.clone(),
                repetition,
            };
            if visit(full, std::mem::take(&mut compressed)).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            (rows, bytes) = (0, 0);
        }
        let page_rows =
            entry.entries.min(request.limit.filter(|_| request.cuts_page).map_or(usize::MAX, |limit| limit - rows));
        (rows, bytes) = (rows + page_rows, bytes + values.len());
        piece.chunk.pages.push(OwnedPage { rows: page_rows, levels, values, encoding });
        piece.repetition.push(repetition);
    }
    Ok(visit(piece, compressed))
}

/// The whole column, with its values as they are stored.
pub(crate) fn for_each(
    file: &ParquetFile,
    column: usize,
    mut visit: impl FnMut(PageRun) -> ControlFlow<()>,
) -> Result<(), Unreadable> {
    let value_type = file.columns[column].stored_type()?;
    for (group, _) in file.groups() {
        let request = Request { group, column, value_type, limit: None, cuts_page: false };
        if read(file, request, &mut |piece, _| visit(piece))?.is_break() {
            break;
        }
    }
    Ok(())
}
