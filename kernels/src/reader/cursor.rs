//! Walks pages and row ranges, for every reader.

use crate::column::{DecodeError, Page, Pages, Result};
use std::ops::Range;

/// The part of a reader that knows encodings.
pub(crate) trait PageDecoder<'a> {
    fn start_page(&mut self, page: &Page<'a>) -> Result<()>;

    /// Counts a page of which no row is read.
    fn pass_page(&mut self);

    /// Drops some of the next `most` rows and says how many. `page_left` is at least `most`.
    fn skip(&mut self, most: usize, page_left: usize) -> Result<usize>;
}

/// Rows that may be read now.
pub(crate) struct Stretch {
    /// Where they go in the batch.
    pub(crate) batch: Range<usize>,
    /// The first one's position in the chunk.
    pub(crate) first_row: usize,
    pub(crate) page_left: usize,
}

pub(crate) struct Cursor<'a> {
    pages: std::slice::Iter<'a, Page<'a>>,
    ranges: &'a [Range<usize>],
    /// Where [`Self::claim`] gets a page's bytes, and the column's number there, if `pages` only describe them.
    pub(crate) loader: Option<(&'a dyn Pages, usize)>,
    pages_passed: usize,
    row: usize,
    page_end: usize,
    page_values: &'a [u8],
    failure: Result<()>,
}

const EVERY_ROW: &[Range<usize>] = std::slice::from_ref(&(0..usize::MAX));

impl<'a> Cursor<'a> {
    pub(crate) fn new(pages: &'a [Page<'a>], ranges: Option<&'a [Range<usize>]>) -> Result<Self> {
        let ranges = ranges.unwrap_or(EVERY_ROW);
        let ordered = ranges.iter().flat_map(|range| [range.start, range.end]).is_sorted();
        let countable = pages.iter().try_fold(0_usize, |rows, page| rows.checked_add(page.rows)).is_some();
        let cursor = Self {
            pages: pages.iter(),
            ranges,
            loader: None,
            pages_passed: 0,
            row: 0,
            page_end: 0,
            page_values: &[],
            failure: Ok(()),
        };
        (ordered && countable).then_some(cursor).ok_or(DecodeError::BadRequest)
    }

    /// Skips to `rows`, which lie ahead and within one page, and counts them as read. The pages on the way are not
    /// decoded. Returns how many rows that page has from the first of them on.
    #[inline(always)]
    pub(crate) fn claim<D: PageDecoder<'a>>(&mut self, decoder: &mut D, rows: Range<usize>) -> Result<usize> {
        if self.row != rows.start || self.page_end <= rows.start {
            self.seek(decoder, rows.start)?;
        }
        self.row = rows.end;
        Ok(self.page_end - rows.start)
    }

    #[inline(never)]
    fn seek<D: PageDecoder<'a>>(&mut self, decoder: &mut D, row: usize) -> Result<()> {
        while self.page_end <= row {
            let page = self.pages.next().ok_or(DecodeError::BadRequest)?;
            self.row = self.page_end;
            self.page_end += page.rows;
            self.pages_passed += 1;
            if self.page_end <= row {
                decoder.pass_page();
                continue;
            }
            let page = self.loader.map_or(Ok(*page), |(pages, column)| pages.page(column, self.pages_passed - 1))?;
            self.page_values = page.values;
            decoder.start_page(&page)?;
        }
        while self.row < row {
            self.row += decoder.skip(row - self.row, self.page_end - self.row)?;
        }
        Ok(())
    }

    /// The next row of the chunk.
    pub(crate) fn row(&self) -> usize {
        self.row
    }

    /// The values of the page that was claimed last.
    pub(crate) fn page_values(&self) -> &'a [u8] {
        self.page_values
    }

    /// Fills a batch of `capacity` rows. `read` takes some of each stretch and says how many.
    #[inline(always)]
    pub(crate) fn fill<D: PageDecoder<'a>>(
        &mut self,
        decoder: &mut D,
        capacity: usize,
        mut read: impl FnMut(&mut D, Stretch) -> Result<usize>,
    ) -> Result<usize> {
        self.fill_items(
            decoder,
            capacity,
            #[inline(always)]
            |decoder, stretch| read(decoder, stretch).map(|count| (count, count)),
        )
    }

    /// The same where not every entry of a page fills a row: `read` says how many it took, and how many it filled.
    #[inline(always)]
    pub(crate) fn fill_items<D: PageDecoder<'a>>(
        &mut self,
        decoder: &mut D,
        capacity: usize,
        mut read: impl FnMut(&mut D, Stretch) -> Result<(usize, usize)>,
    ) -> Result<usize> {
        self.failure?;
        let mut filled = 0;
        while filled < capacity {
            let Some(wanted) = self.ranges.first() else { break };
            let page_left = self.page_end - self.row;
            let step = if wanted.end <= self.row || wanted.is_empty() {
                self.ranges = &self.ranges[1..];
                Ok(0)
            } else if page_left == 0 {
                let Some(page) = self.pages.next() else { break };
                self.page_end += page.rows;
                decoder.start_page(page).map(|()| 0)
            } else if wanted.start >= self.page_end {
                Ok(page_left)
            } else if wanted.start > self.row {
                decoder.skip(wanted.start - self.row, page_left)
            } else {
                let most = page_left.min(wanted.end - self.row).min(capacity - filled);
                read(decoder, Stretch { batch: filled..filled + most, first_row: self.row, page_left })
                    .inspect(|(_, count)| filled += count)
                    .map(|(taken, _)| taken)
            };
            self.row += step.inspect_err(|&error| self.failure = Err(error))?;
        }
        Ok(filled)
    }
}
