//! The columns of one row group, with their page headers read and no page loaded.

use super::convert;
use crate::error::{Readable, Result};
use crate::file::ParquetFile;
use crate::file::codec::Decompressor;
use crate::file::column::Column;
use crate::file::page::{Headers, Kind, PageBytes, PageEntry};
use crate::predicate::Form;
use bytes::Bytes;
use lanebench_kernels::column::{Encoding, ValueType};
use std::sync::{Arc, OnceLock};

/// The most rows in a run of one value, and so in a page that is made of one.
const CONSTANT_ROWS: usize = 1 << 28;

enum Stored {
    InFile(PageEntry),
    Made(PageBytes),
}

/// A page that has been loaded, as the kernels take it.
pub(super) struct Loaded {
    pub(super) bytes: PageBytes,
    /// Whether all its strings are known to be UTF-8, once that has been asked.
    pub(super) is_text: OnceLock<bool>,
}

impl From<PageBytes> for Loaded {
    fn from(bytes: PageBytes) -> Self {
        Self { bytes, is_text: OnceLock::new() }
    }
}

pub(super) type Cell = OnceLock<Readable<Loaded>>;

pub(super) struct Page {
    pub(super) first_row: usize,
    /// Rows, or the entries of a dictionary.
    pub(super) rows: usize,
    stored: Stored,
    stored_encoding: Encoding,
    /// Only a page that several slices need is kept here.
    pub(super) shared: Cell,
}

impl Page {
    fn made(first_row: usize, rows: usize, bytes: PageBytes, stored_encoding: Encoding) -> Self {
        Self { first_row, rows, stored: Stored::Made(bytes), stored_encoding, shared: Cell::new() }
    }

    fn made_dictionary(entries: usize, values: Bytes) -> Self {
        Self::made(0, entries, PageBytes { values, ..PageBytes::default() }, Encoding::Plain)
    }

    pub(super) fn stored_len(&self) -> usize {
        match &self.stored {
            Stored::InFile(entry) => entry.stored_len,
            Stored::Made(bytes) => bytes.values.len(),
        }
    }
}

/// How a chunk's pages become those that the kernels take.
#[derive(Clone, Copy, PartialEq)]
enum Conversion {
    /// Only strings in DELTA pages need any.
    None,
    Values,
    Booleans,
    /// With the level from which the struct is there.
    Presence(u8),
}

/// One column's share of a row group.
pub(super) struct LazyChunk {
    pub(super) column: Column,
    form: Form,
    conversion: Conversion,
    pub(super) value_type: ValueType,
    stored_max_level: u8,
    pub(super) dictionary: Page,
    pub(super) pages: Vec<Page>,
}

impl LazyChunk {
    fn new(column: &Column, form: Form, max_level: u8, dictionary: Option<Page>, pages: Vec<Page>) -> Readable<Self> {
        Ok(Self {
            column: column.clone(),
            form,
            conversion: if form.is_as_stored(column) { Conversion::None } else { Conversion::Values },
            value_type: form.value_type(column)?,
            stored_max_level: max_level,
            dictionary: dictionary.unwrap_or(Page::made_dictionary(0, Bytes::new())),
            pages,
        })
    }

    pub(super) fn in_file(file: &ParquetFile, group: usize, place: usize, form: Form) -> Readable<Self> {
        let column = &file.columns[place];
        let max_levels = column.max_levels()?;
        let (mut dictionary, mut pages, mut first_row) = (None, Vec::new(), 0);
        for entry in Headers::new(file, group, place)? {
            let entry = entry?;
            let (rows, is_dictionary) = (entry.entries, entry.kind == Kind::Dictionary);
            let stored_encoding = entry.kernel_encoding(max_levels)?;
            let page = Page { first_row, rows, stored: Stored::InFile(entry), stored_encoding, shared: Cell::new() };
            if is_dictionary {
                dictionary = Some(page);
            } else {
                pages.push(page);
                first_row += rows;
            }
        }
        let chunk = Self::new(column, form, max_levels[1], dictionary, pages)?;
        let (conversion, entries): (_, &'static [u32]) = match (form, column.stored_type()?) {
            (Form::Struct(depth), _) => {
                let root = file.metadata.file_metadata().schema();
                (
                    Conversion::Presence(convert::level_of_struct(root, &column.path[..depth.min(column.path.len())])),
                    &[0],
                )
            }
            (Form::Compared, ValueType::Boolean) => (Conversion::Booleans, &[0, 1]),
            _ => return Ok(chunk),
        };
        Ok(Self {
            conversion,
            dictionary: Page::made_dictionary(entries.len(), bytemuck::cast_slice(entries).into()),
            ..chunk
        })
    }

    /// Rows that all have one PLAIN value, or are all NULL.
    pub(super) fn constant(column: &Column, form: Form, value: Option<Vec<u8>>, rows: usize) -> Readable<Self> {
        let page = |first_row: usize| {
            let rows = CONSTANT_ROWS.min(rows - first_row);
            let levels = convert::repeated(rows, &[value.is_some().into()]).into();
            let bytes = PageBytes { levels, values: convert::first_entries(rows), ..PageBytes::default() };
            Page::made(first_row, rows, bytes, Encoding::Dictionary)
        };
        let pages = (0..rows).step_by(CONSTANT_ROWS).map(page).collect();
        Self::new(column, form, 1, value.map(|value| Page::made_dictionary(1, value.into())), pages)
    }

    /// An optional column of these PLAIN pages, each with its rows.
    pub(super) fn of_pages(column: &Column, form: Form, pages: Vec<(usize, PageBytes)>) -> Readable<Self> {
        let mut end = 0;
        let page = |(rows, bytes)| {
            end += rows;
            Page::made(end - rows, rows, bytes, Encoding::Plain)
        };
        Self::new(column, form, 1, None, pages.into_iter().map(page).collect())
    }

    pub(super) fn max_level(&self) -> u8 {
        if let Conversion::Presence(_) = self.conversion { 1 } else { self.stored_max_level }
    }

    /// That of a data page once it is loaded.
    pub(super) fn encoding_of(&self, page: &Page) -> Encoding {
        match (self.conversion, page.stored_encoding) {
            (Conversion::Booleans | Conversion::Presence(_), _) | (_, Encoding::Dictionary) => Encoding::Dictionary,
            (Conversion::None, stored) if self.value_type != ValueType::String => stored,
            _ => Encoding::Plain,
        }
    }

    fn max_level_of(&self, page: &Page) -> u8 {
        if std::ptr::eq(page, &self.dictionary) { 0 } else { self.stored_max_level }
    }

    fn convert(&self, page: &Page, stored: PageBytes) -> Readable<PageBytes> {
        let (is_dictionary, max_level) = (std::ptr::eq(page, &self.dictionary), self.max_level_of(page));
        let values = match (self.conversion, page.stored_encoding) {
            (Conversion::Booleans | Conversion::Presence(_), _) if is_dictionary => return Ok(stored),
            (Conversion::Presence(level), _) => return convert::presence(&stored, page.rows, max_level, level),
            (Conversion::Booleans, encoding) => convert::booleans_as_indices(encoding, &stored.values)?,
            (_, Encoding::Dictionary) => return Ok(stored),
            (Conversion::None, encoding) if encoding == self.encoding_of(page) => return Ok(stored),
            (_, encoding) => {
                let present = convert::present_rows(&stored, page.rows, max_level)?;
                convert::values(&self.column, self.form, (encoding, &stored.values), present)?
            }
        };
        Ok(PageBytes { values, ..stored })
    }

    /// Loads one of its pages into `cell`, unless it is there.
    pub(super) fn loaded<'c>(&self, page: &Page, cell: &'c Cell, group: &Group) -> &'c Readable<Loaded> {
        cell.get_or_init(|| {
            let stored = match &page.stored {
                Stored::InFile(entry) => entry.load(&group.file, group.decompressor, [0, self.max_level_of(page)])?,
                Stored::Made(bytes) => bytes.clone(),
            };
            self.convert(page, stored).map(Loaded::from)
        })
    }

    /// The page's header and the bytes of each of its values, if it can be decompressed up to some row only.
    pub(super) fn can_stop_early<'p>(&self, page: &'p Page) -> Option<(&'p PageEntry, usize)> {
        let size = match self.value_type {
            ValueType::Bits32 | ValueType::Bits64 => self.value_type.slot_size(),
            ValueType::Fixed(size) => size,
            _ => return None,
        };
        let Stored::InFile(entry) = &page.stored else { return None };
        let is_plain = self.conversion == Conversion::None && page.stored_encoding == Encoding::Plain;
        (is_plain && entry.can_stop_early()).then_some((entry, size))
    }

    /// Loads a data page as far as the rows before `end` need it, if that pays. Otherwise it leaves it to [`Self::loaded`].
    pub(super) fn load_up_to(&self, end: usize, (page, cell): (&Page, &Cell), group: &Group) -> Option<()> {
        let (entry, size) = self.can_stop_early(page).filter(|_| cell.get().is_none())?;
        let bytes = entry.load_first(&group.file, self.stored_max_level, end.checked_sub(page.first_row)? * size)?;
        cell.set(Ok(bytes.into())).ok()
    }

    /// Loads two data pages at once, if their codec gains by that. Otherwise it leaves them to [`Self::loaded`].
    pub(super) fn load_pair(&self, pages: [(&Page, &Cell); 2], group: &Group) -> Option<()> {
        let read = |page: &Page| match &page.stored {
            Stored::InFile(entry) if group.decompressor.wants_partner(entry.codec, entry.full_len) => {
                Some((entry.clone(), entry.stored(&group.file).ok()?))
            }
            _ => None,
        };
        pages.iter().all(|(_, cell)| cell.get().is_none()).then_some(())?;
        let [first, second] = [read(pages[0].0)?, read(pages[1].0)?];
        let bodies = group.decompressor.decompress_pair([&first.1.body, &second.1.body]);
        for (((page, cell), (entry, stored)), body) in pages.into_iter().zip([first, second]).zip(bodies) {
            let load = || self.convert(page, entry.split(stored.levels, body?, [0, self.stored_max_level])?);
            cell.get_or_init(|| load().map(Loaded::from));
        }
        Some(())
    }
}

/// Some columns of one row group.
pub struct Group {
    pub(super) file: Arc<ParquetFile>,
    pub(super) rows: usize,
    pub(super) chunks: Vec<LazyChunk>,
    pub(super) decompressor: Decompressor,
}

impl Group {
    /// With all the file's columns.
    pub fn whole(file: Arc<ParquetFile>, group: usize, decompressor: Decompressor) -> Result<Self> {
        let chunk = |place: usize| {
            LazyChunk::in_file(&file, group, place, Form::Compared)
                .map_err(|cause| file.explain(&file.columns[place].name, cause))
        };
        let chunks = (0..file.columns.len()).map(chunk).collect::<Result<_>>()?;
        Ok(Self { rows: file.group_rows(group), file, chunks, decompressor })
    }
}
