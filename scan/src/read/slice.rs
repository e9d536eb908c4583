//! Some rows of a row group, whose pages are read and decompressed only when the kernels ask for them.

use super::group::{Cell, Group, LazyChunk, Loaded};
use crate::error::{Error, Unreadable};
use lanebench_kernels::column::{Chunk, DecodeError, Encoding, Page, Pages, WINDOW};
use lanebench_kernels::filter::{Array, Batch, Open, Query};
use std::ops::Range;
use std::sync::Arc;

/// One column's share of a slice.
struct Share {
    /// The numbers of its pages in the chunk.
    pages: Range<usize>,
    cells: Vec<Cell>,
    uses_dictionary: bool,
    /// No row from this one on is needed.
    end: Option<usize>,
}

/// Some rows of a row group.
pub struct Slice {
    pub(super) group: Arc<Group>,
    rows: Range<usize>,
    shares: Vec<Share>,
    /// The chunks as the kernels see them: a page that stands for the rows before, the slice's pages, and one for the
    /// rows after. None has any bytes.
    pub outline: Vec<Chunk<'static>>,
}

impl Slice {
    /// One with no page loaded yet.
    pub fn new(group: Arc<Group>, rows: Range<usize>) -> Self {
        let describe = |chunk: &LazyChunk| {
            let first = chunk.pages.partition_point(|page| page.first_row + page.rows <= rows.start);
            let end = chunk.pages.partition_point(|page| page.first_row < rows.end).max(first);
            let pages = &chunk.pages[first..end];
            let outlined = |rows: usize, encoding| Page { rows, levels: &[], values: &[], encoding };
            let inside = pages.iter().map(|page| outlined(page.rows, chunk.encoding_of(page)));
            let before = pages.first().map_or(0, |page| page.first_row);
            let after = group.rows - pages.last().map_or(0, |page| page.first_row + page.rows);
            let [before, after] = [before, after].map(|rows| outlined(rows, Encoding::Dictionary));
            let uses_dictionary = inside.clone().any(|page| page.encoding == Encoding::Dictionary);
            let outline = Chunk {
                value_type: chunk.value_type,
                max_level: chunk.max_level(),
                dictionary: &[],
                dictionary_len: if uses_dictionary { chunk.dictionary.rows } else { 0 },
                pages: [before].into_iter().chain(inside).chain([after]).collect(),
            };
            (
                Share {
                    pages: first..end,
                    cells: pages.iter().map(|_| Cell::new()).collect(),
                    uses_dictionary,
                    end: None,
                },
                outline,
            )
        };
        let (shares, outline) = group.chunks.iter().map(describe).unzip();
        Self { group, rows, shares, outline }
    }

    /// Whether [`Self::stop_at`] could spare this column some decompression.
    pub(super) fn can_stop_early(&self, column: usize) -> bool {
        let chunk = &self.group.chunks[column];
        chunk.pages[self.shares[column].pages.clone()].iter().any(|page| chunk.can_stop_early(page).is_some())
    }

    /// From the row `end` on, the column's values may be anything.
    pub(super) fn stop_at(&mut self, column: usize, end: usize) {
        self.shares[column].end = Some(end);
    }

    /// The buffers of a column as views number them: the dictionary, the page for the rows before, and its own pages.
    /// Each of those that there are comes with its page, and where that is loaded.
    fn buffer(&self, column: usize, number: usize) -> Option<(&super::group::Page, &Cell)> {
        let (chunk, share) = (&self.group.chunks[column], &self.shares[column]);
        if number == 0 {
            return share.uses_dictionary.then_some((&chunk.dictionary, &chunk.dictionary.shared));
        }
        let shared = || chunk.pages[share.pages.clone()].get(number.checked_sub(2)?).map(|page| (page, &page.shared));
        self.unshared_buffer(column, number).or_else(shared)
    }

    /// Such a buffer if it is a data page that no other slice has rows of.
    fn unshared_buffer(&self, column: usize, number: usize) -> Option<(&super::group::Page, &Cell)> {
        let share = &self.shares[column];
        let cell = share.cells.get(number.checked_sub(2)?)?;
        let page = &self.group.chunks[column].pages[share.pages.start + number - 2];
        (self.rows.start <= page.first_row && page.first_row + page.rows <= self.rows.end).then_some((page, cell))
    }

    fn load(&self, column: usize, number: usize) -> Result<Option<&Loaded>, DecodeError> {
        // A page that other slices share is needed whole.
        if let Some((end, buffer)) = self.shares[column].end.zip(self.unshared_buffer(column, number)) {
            self.group.chunks[column].load_up_to(end, buffer, &self.group);
        }
        // A scan that has read the page before will most likely read the page after.
        let follows_on =
            number == 2 || number > 2 && self.buffer(column, number - 1).is_some_and(|(_, cell)| cell.get().is_some());
        if follows_on && let Some(pair) = self.buffer(column, number).zip(self.buffer(column, number + 1)) {
            self.group.chunks[column].load_pair(pair.into(), &self.group);
        }
        let load = |(page, cell)| self.group.chunks[column].loaded(page, cell, &self.group).as_ref();
        self.buffer(column, number).map(load).transpose().map_err(|_| DecodeError::BadBlock)
    }

    /// A column's buffers, as far as they are loaded and may hold a value of these rows.
    pub(super) fn buffers_for(&self, column: usize, rows: &Range<usize>) -> Vec<Option<&Loaded>> {
        let pages = || (2..).map_while(|number| self.buffer(column, number));
        let overlaps = |page: &super::group::Page| page.first_row < rows.end && rows.start < page.first_row + page.rows;
        let is_coded = |page: &super::group::Page| self.group.chunks[column].encoding_of(page) == Encoding::Dictionary;
        let dictionary = self.buffer(column, 0).filter(|_| pages().any(|(page, _)| overlaps(page) && is_coded(page)));
        let plain = pages().map(|buffer| Some(buffer).filter(|(page, _)| overlaps(page) && !is_coded(page)));
        let mut buffers: Vec<_> =
            [dictionary, None].into_iter().chain(plain).map(|buffer| buffer?.1.get()?.as_ref().ok()).collect();
        while buffers.pop_if(|last| last.is_none()).is_some() {}
        buffers
    }

    /// Why the column cannot be read by itself, if it cannot.
    fn fault_of(&self, column: usize, open: Open) -> Option<Unreadable> {
        let mut cells = (0..self.shares[column].cells.len() + 2).filter_map(|number| self.buffer(column, number));
        cells.find_map(|(_, cell)| cell.get()?.as_ref().err().cloned()).or_else(|| {
            let alone = Alone(self, column);
            let query = Query { chunks: &self.outline[column..=column], selected: 1, terms: &[], layouts: None };
            let read = || {
                let mut scan = open(query)?.with_pages(&alone).within(std::slice::from_ref(&self.rows));
                let (mut values, mut validity) = (vec![0_u128; WINDOW], [0; WINDOW / 64]);
                let mut arrays = [Array { values: bytemuck::cast_slice_mut(&mut values), validity: &mut validity }];
                while scan.read(Batch::Arrays(&mut arrays))? > 0 {}
                Ok::<(), DecodeError>(())
            };
            read().err().filter(|&error| error != DecodeError::BadBlock).map(Unreadable::from)
        })
    }

    /// The kernels do not say which column they failed in, so each is read again by itself.
    pub fn explain(&self, error: DecodeError, open: Open) -> Error {
        let found = (0..self.shares.len()).find_map(|column| Some((column, self.fault_of(column, open)?)));
        let (column, cause) = found.unwrap_or((0, error.into()));
        self.group.file.explain(&self.group.chunks[column].column.name, cause)
    }
}

impl Pages for Slice {
    fn dictionary(&self, column: usize) -> Result<&[u8], DecodeError> {
        Ok(self.load(column, 0)?.map_or(&[], |loaded| &loaded.bytes.values))
    }

    fn page(&self, column: usize, number: usize) -> Result<Page<'_>, DecodeError> {
        let bytes = &self.load(column, number + 1)?.ok_or(DecodeError::BadRequest)?.bytes;
        Ok(Page { levels: &bytes.levels, values: &bytes.values, ..self.outline[column].pages[number] })
    }

    fn stored_bytes(&self, column: usize) -> usize {
        let chunk = &self.group.chunks[column];
        chunk.pages.iter().chain([&chunk.dictionary]).map(super::group::Page::stored_len).sum()
    }
}

/// One column of a slice, as the only one of a query.
struct Alone<'s>(&'s Slice, usize);

impl Pages for Alone<'_> {
    fn dictionary(&self, _: usize) -> Result<&[u8], DecodeError> {
        self.0.dictionary(self.1)
    }

    fn page(&self, _: usize, number: usize) -> Result<Page<'_>, DecodeError> {
        self.0.page(self.1, number)
    }
}
