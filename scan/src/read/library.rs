//! The columns that no kernel reads, such as lists, through the `parquet` crate's Arrow reader. It gets their pages
//! from here, checked and decompressed as all others are.

use super::convert::packed;
use crate::error::{Readable, Unreadable};
use crate::file::ParquetFile;
use crate::file::codec::Decompressor;
use crate::file::footer::guarded;
use crate::file::page::{Headers, Kind, PageBytes, PageEntry, StoredPage};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::Fields;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct RowGroup {
    pub(super) file: Arc<ParquetFile>,
    pub(super) number: usize,
    pub(super) decompressor: Decompressor,
}

struct ChunkPages {
    group: RowGroup,
    max_levels: [u8; 2],
    entries: std::vec::IntoIter<PageEntry>,
}

fn external(cause: Unreadable) -> ParquetError {
    ParquetError::External(cause.into())
}

fn encoding(stored: polars_parquet_format::Encoding) -> Readable<Encoding> {
    let known = Encoding::VARIANTS.iter().find(|known| **known as i32 == stored.0);
    known.copied().ok_or_else(|| Unreadable::Unsupported(format!("values in the encoding number {}", stored.0)))
}

impl ChunkPages {
    fn load(&self, entry: &PageEntry) -> Readable<Page> {
        let StoredPage { levels, body } = entry.stored(&self.group.file)?;
        let buf = self.group.decompressor.decompress(&body)?;
        let (num_values, stored) = (entry.entries as u32, encoding(entry.encoding)?);
        let has_runs_of_levels = !matches!(entry.kind, Kind::First(encodings) if encodings.contains(&polars_parquet_format::Encoding::BIT_PACKED));
        if has_runs_of_levels || entry.kernel_encoding(self.max_levels).is_ok() {
            entry.split(levels.clone(), buf.clone(), self.max_levels)?;
        }
        Ok(match (entry.kind, levels) {
            (Kind::First([repetition, definition]), _) => {
                let [rep_level_encoding, def_level_encoding] =
                    [repetition, definition].map(|levels| encoding(levels).unwrap_or(Encoding::RLE));
                Page::DataPage {
                    buf,
                    num_values,
                    encoding: stored,
                    def_level_encoding,
                    rep_level_encoding,
                    statistics: None,
                }
            }
            (_, Some([repetition, definition])) => Page::DataPageV2 {
                buf: [&repetition[..], &definition, &buf].concat().into(),
                num_values,
                encoding: stored,
                num_rows: entry.rows_and_nulls[0].max(0) as u32,
                num_nulls: entry.rows_and_nulls[1].max(0) as u32,
                def_levels_byte_len: definition.len() as u32,
                rep_levels_byte_len: repetition.len() as u32,
                is_compressed: false,
                statistics: None,
            },
            _ => Page::DictionaryPage { buf, num_values, encoding: stored, is_sorted: false },
        })
    }
}

impl Iterator for ChunkPages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.entries.next().map(|entry| self.load(&entry).map_err(external))
    }
}

impl PageReader for ChunkPages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        let describe = |entry: &PageEntry| {
            let is_dict = entry.kind == Kind::Dictionary;
            PageMetadata { num_rows: None, num_levels: (!is_dict).then_some(entry.entries), is_dict }
        };
        Ok(self.entries.as_slice().first().map(describe))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.entries.next();
        Ok(())
    }
}

struct OneChunk(Option<ChunkPages>);

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(|pages| Ok(Box::new(pages) as _))
    }
}

impl PageIterator for OneChunk {}

impl RowGroups for RowGroup {
    fn num_rows(&self) -> usize {
        self.file.group_rows(self.number)
    }

    fn column_chunks(&self, place: usize) -> ParquetResult<Box<dyn PageIterator>> {
        let entries: Vec<PageEntry> =
            Headers::new(&self.file, self.number, place).and_then(Iterator::collect).map_err(external)?;
        let max_levels = self.file.columns[place].max_levels().map_err(external)?;
        Ok(Box::new(OneChunk(Some(ChunkPages { group: self.clone(), max_levels, entries: entries.into_iter() }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.file.metadata.row_group(self.number)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        &self.file.metadata
    }
}

/// The crate's errors reach here as text.
fn attempt<T>(read: impl FnOnce() -> Result<T, Box<dyn std::error::Error>>) -> Readable<T> {
    guarded(read).map_err(|cause| match cause.split_once("not supported: ") {
        Some((_, what)) => Unreadable::Unsupported(what.into()),
        None => Unreadable::Damaged(cause.rsplit("damaged: ").next().unwrap_or_default().into()),
    })
}

/// Reads one output for some rows.
pub(super) struct Reader {
    batches: ParquetRecordBatchReader,
    depth: usize,
    /// What is left of its last batch.
    rest: Option<ArrayRef>,
}

impl Reader {
    /// The output is `depth` structs down from the root, and has these leaves. `fields` are the types of the whole file.
    pub(super) fn new(
        group: &RowGroup,
        fields: Option<&Fields>,
        (leaves, depth): (&[usize], usize),
        runs: &[Range<usize>],
        batch_rows: usize,
    ) -> Readable<Self> {
        let schema = group.file.metadata.file_metadata().schema_descr();
        let is_every_row = runs.iter().map(Range::len).sum::<usize>() == group.num_rows();
        let batches = attempt(|| {
            let selection =
                (!is_every_row).then(|| RowSelection::from_consecutive_ranges(runs.iter().cloned(), group.num_rows()));
            let levels =
                parquet_to_arrow_field_levels(schema, ProjectionMask::leaves(schema, leaves.iter().copied()), fields)?;
            Ok(ParquetRecordBatchReader::try_new_with_row_groups(
                &levels,
                group,
                batch_rows.min(group.num_rows()),
                selection,
            )?)
        })?;
        Ok(Self { batches, depth, rest: None })
    }

    /// The next rows, which stay until they are taken. There must be some.
    pub(super) fn peek(&mut self) -> Readable<&ArrayRef> {
        if let Some(rest) = self.rest.take().filter(|rest| !rest.is_empty()) {
            return Ok(self.rest.insert(rest));
        }
        let array = attempt(|| {
            let batch = self.batches.next().ok_or("its pages hold fewer rows than the footer says")??;
            let mut array = batch.column(0).clone();
            for _ in 1..self.depth {
                let inner = array.as_struct().column(0);
                let nulls = NullBuffer::union(array.nulls(), inner.nulls()).filter(|_| !inner.data_type().is_null());
                array = make_array(inner.to_data().into_builder().nulls(nulls).build()?);
            }
            // The crate trusts some of what a damaged page says.
            array.to_data().validate_full()?;
            Ok(array)
        })?;
        Ok(self.rest.insert(array))
    }

    /// At most as many as [`Self::peek`] has given.
    pub(super) fn take(&mut self, rows: usize) -> Readable<ArrayRef> {
        let rest = self.peek()?.clone();
        self.rest = Some(rest.slice(rows, rest.len() - rows));
        Ok(rest.slice(0, rows))
    }
}

/// A whole chunk of floats as PLAIN pages, each with its rows, so that a predicate can test one in the encoding ALP.
pub(super) fn plain_pages(group: &RowGroup, place: usize, page_rows: usize) -> Readable<Vec<(usize, PageBytes)>> {
    let all = 0..group.num_rows();
    let mut reader = Reader::new(
        group,
        None,
        (&[place], group.file.columns[place].path.len()),
        std::slice::from_ref(&all),
        page_rows,
    )?;
    let (mut pages, mut left) = (Vec::new(), all.end);
    while left > 0 {
        let rows = reader.peek()?.len().min(left);
        let data = reader.take(rows)?.to_data();
        let width = data.data_type().primitive_width().unwrap_or(1);
        let present = (0..rows).filter(|&row| data.is_valid(row));
        let values =
            present.flat_map(|row| &data.buffers()[0][(data.offset() + row) * width..][..width]).copied().collect();
        let levels = packed(BooleanBuffer::collect_bool(rows, |row| data.is_valid(row)).values()).into();
        pages.push((rows, PageBytes { levels, values, ..PageBytes::default() }));
        left -= rows;
    }
    Ok(pages)
}
