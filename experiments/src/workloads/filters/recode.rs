//! A row group's columns in the forms that a filtered scan takes, for the oracle and for kernels in isolation.

use crate::Result;
use crate::parquet_io::stored::CompressedChunk;
use crate::parquet_io::{ParquetFile, ParquetTable, conform};
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_oracle::columns::encode::{Writer, hybrid};
use lanebench_oracle::columns::{self as oracle, OwnedChunk, OwnedPage, PageRun, Row};
use lanebench_scan::Unreadable;
use lanebench_scan::convert::level_of_struct;
use lanebench_scan::predicate::{Form, Input};

const PAGE_ROWS: usize = 20_000;

/// An optional column of these rows, whose stored values `convert` appends to a PLAIN page.
fn plain_piece(rows: &[Row<'_>], convert: impl Fn(&[u8], &mut Vec<u8>), value_type: ValueType) -> PageRun {
    let page = |rows: &[Row<'_>]| {
        let mut values = Vec::new();
        rows.iter().flatten().for_each(|stored| convert(stored, &mut values));
        let levels = hybrid(&rows.iter().map(|row| row.is_some().into()).collect::<Vec<u32>>(), 1, Writer::Impala);
        OwnedPage { rows: rows.len(), levels: levels.into(), values: values.into(), encoding: Encoding::Plain }
    };
    let pages = rows.chunks(PAGE_ROWS).map(page).collect();
    OwnedChunk { value_type, max_level: 1, dictionary: Default::default(), dictionary_len: 0, pages }.into()
}

fn is_scannable(chunk: &CompressedChunk) -> bool {
    let is_direct = chunk.pages.iter().all(|page| matches!(page.encoding, Encoding::Plain | Encoding::Dictionary));
    chunk.max_level <= 1 && (is_direct || chunk.value_type != ValueType::String)
}

/// A row group's share of a column as it lies in the file, if a scan can take it so.
pub(super) fn as_stored(
    table: &ParquetTable,
    file: &ParquetFile,
    group: usize,
    Input { column, form }: &Input,
) -> Result<Option<CompressedChunk>> {
    let place = table.place_in(file, column);
    let place =
        place.filter(|&place| form.is_as_stored(column) && conform::is_stored_alike(&file.columns[place], column));
    let chunk = place.map(|place| CompressedChunk::read(file, group, place)).transpose();
    Ok(chunk.map_err(|cause| file.explain(&column.name, cause))?.filter(is_scannable))
}

/// Its first `rows`, decompressed, in a form that a scan can take.
pub(super) fn as_piece(
    table: &ParquetTable,
    file: &ParquetFile,
    (group, rows): (usize, usize),
    Input { column, form }: &Input,
) -> Result<PageRun> {
    let explain = |cause| file.explain(&column.name, cause);
    let (value_type, convert) = (form.value_type(column).map_err(explain)?, form.converter(column).map_err(explain)?);
    let piece = table.pieces(file, group, column, Some(rows))?.into_iter().next();
    let recoded = |piece: PageRun| match *form {
        Form::Struct(depth) => {
            let level = level_of_struct(file.metadata.file_metadata().schema(), &column.path[..depth])
                .max(table.place_in(file, column).is_none().into());
            let chunk = piece.chunk.view();
            let levels = chunk.pages.iter().map(|page| oracle::levels(page, chunk.max_level, |_, _| {}));
            let rows = levels
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten()
                .map(|found| (found >= level.into()).then_some(&[][..]));
            Some(plain_piece(&Vec::from_iter(rows), convert, value_type))
        }
        _ if !form.is_as_stored(column) || !is_scannable(&CompressedChunk::from(&piece)) => {
            oracle::with_rows(&piece.chunk.view(), 0, |rows| plain_piece(rows, convert, value_type))
        }
        _ if rows == file.group_rows(group) => Some(piece),
        _ => oracle::rewrite_last_page(piece),
    };
    Ok(piece.and_then(recoded).ok_or_else(|| explain(undecodable()))?)
}

pub(super) fn undecodable() -> Unreadable {
    Unreadable::Damaged(oracle::DAMAGED.trim_start_matches("damaged: ").into())
}
