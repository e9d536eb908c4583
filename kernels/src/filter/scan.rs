//! The loop that every variant shares: test a window, then read its survivors.

use super::design::{Design, Picker, Tester, array_slot_size, with_tested_value};
use super::query::{Batch, Query};
use super::selection::Selection;
use super::target::Target;
use super::terms::{Conjunction, Opener};
use crate::column::{Chunk, DecodeError, Layout, Pages, Result, Strided, Tuples, WINDOW};
use std::ops::Range;

/// A position in a query's answer.
pub struct Scan<'a> {
    opener: Opener<'a>,
    terms: Conjunction<'a>,
    /// The rows that may pass, from the current ones on. `None` for all.
    candidates: Option<&'a [Range<usize>]>,
    /// They are opened for the first survivor.
    pickers: Vec<Box<dyn Picker + 'a>>,
    /// The rows still ahead at which a page of any column ends, the nearest last.
    page_ends: Vec<usize>,
    null_bytes: Vec<usize>,
    first_row: usize,
    /// Of the window at `first_row`. It has no rows until that is tested.
    selection: Box<Selection>,
    failure: Result<()>,
}

/// `None` unless the chunks have equal rows.
fn page_ends(chunks: &[Chunk<'_>]) -> Option<Vec<usize>> {
    let mut ends = Vec::new();
    let mut rows = None;
    for chunk in chunks {
        let mut end = 0_usize;
        for page in &chunk.pages {
            end = end.checked_add(page.rows)?;
            ends.push(end);
        }
        (*rows.get_or_insert(end) == end).then_some(())?;
    }
    ends.sort_unstable_by(|a, b| b.cmp(a));
    Some(ends)
}

impl<'a> Scan<'a> {
    pub(super) fn new(query: Query<'a>, design: Design) -> Result<Self> {
        let selected =
            query.chunks.get(..query.selected).filter(|chunks| !chunks.is_empty()).ok_or(DecodeError::BadRequest)?;
        let fits = |layouts: &[Layout]| {
            let is_alike = |layout: &Layout| layout.width() == layouts[0].width() && layout.position().is_none();
            layouts.len() == selected.len() && layouts.iter().all(is_alike)
        };
        if !query.layouts.is_none_or(fits) {
            return Err(DecodeError::BadRequest);
        }
        let mut null_bytes: Vec<usize> =
            query.layouts.into_iter().flatten().map(|layout| layout.null_flag().0).collect();
        null_bytes.dedup();
        let opener = Opener { query, design, pages: None };
        query.terms.iter().try_for_each(|term| opener.check(term))?;
        for source in (0..selected.len()).map(|column| opener.source(column)) {
            let source = source?;
            source.check_encodings()?;
            with_tested_value!(source.chunk, |_value| Ok(()))?;
        }
        Ok(Self {
            opener,
            terms: Conjunction::new(opener, query.terms),
            candidates: None,
            pickers: Vec::new(),
            page_ends: page_ends(query.chunks).ok_or(DecodeError::BadRequest)?,
            null_bytes,
            first_row: 0,
            selection: Box::new(Selection::new()),
            failure: Ok(()),
        })
    }

    /// Takes the bytes of each page from `pages`, and only if a row needs them. The query's chunks then only describe
    /// their pages, and the lengths of their bytes stand for what each costs. Call it before the first read.
    pub fn with_pages(mut self, pages: &'a dyn Pages) -> Self {
        self.opener.pages = Some(pages);
        Self { terms: Conjunction::new(self.opener, self.opener.query.terms), ..self }
    }

    /// Leaves out the rows outside these ascending ranges, such as those that statistics rule out.
    pub fn within(self, candidates: &'a [Range<usize>]) -> Self {
        Self { candidates: Some(candidates), ..self }
    }

    /// As [`Query::string`], also for pages that came from [`Self::with_pages`].
    pub fn string<'s>(&self, column: usize, slot: &'s [u8]) -> Option<&'s [u8]>
    where
        'a: 's,
    {
        self.opener.source(column).ok()?.string(slot)
    }

    /// Fills the batch from its start with the survivors of as many whole windows as fit, and returns how many they
    /// are: 0 only at the end. After an error the batch is unspecified, and the scan keeps failing.
    pub fn read(&mut self, mut batch: Batch<'_, '_>) -> Result<usize> {
        self.failure?;
        let capacity =
            self.prepare(&mut batch).filter(|&capacity| capacity >= WINDOW).ok_or(DecodeError::BadRequest)?;
        self.fill(&mut batch, capacity).inspect_err(|&error| self.failure = Err(error))
    }

    /// The row of the chunks before which every survivor has been read.
    pub fn position(&self) -> usize {
        self.first_row
    }

    /// Goes on to the next rows that pass, without reading them, and appends the runs of them to `runs`. Returns
    /// `false` at the end.
    pub fn find_rows(&mut self, runs: &mut Vec<Range<usize>>) -> Result<bool> {
        self.failure?;
        if self.selection.bits.rows() == 0
            && !self.test_next_window().inspect_err(|&error| self.failure = Err(error))?
        {
            return Ok(false);
        }
        let first = self.first_row;
        runs.extend(self.selection.ranges(1).iter().map(|run| first + run.start..first + run.end));
        self.first_row += self.selection.bits.rows();
        self.selection.select_all(0);
        Ok(true)
    }

    /// Returns the batch's capacity, if it is of the query's kind.
    fn prepare(&self, batch: &mut Batch<'_, '_>) -> Option<usize> {
        match (batch, self.opener.query.layouts) {
            (Batch::Tuples(bytes), Some(layouts)) => Some(bytes.len() / layouts[0].width()),
            (Batch::Arrays(arrays), None) if arrays.len() == self.opener.query.selected => {
                arrays.iter_mut().for_each(|array| array.validity.fill(0));
                let arrays = arrays.iter().zip(self.opener.query.chunks);
                arrays
                    .map(|(array, chunk)| (array.values.len() / array_slot_size(chunk)).min(64 * array.validity.len()))
                    .min()
            }
            _ => None,
        }
    }

    /// Returns `false` at the end.
    fn test_next_window(&mut self) -> Result<bool> {
        let mut end = usize::MAX;
        if let Some(candidates) = &mut self.candidates {
            while candidates.first().is_some_and(|range| range.end <= self.first_row.max(range.start)) {
                *candidates = &candidates[1..];
            }
            let Some(range) = candidates.first() else { return Ok(false) };
            (self.first_row, end) = (self.first_row.max(range.start), range.end);
        }
        while self.page_ends.pop_if(|end| *end <= self.first_row).is_some() {}
        let Some(&page_end) = self.page_ends.last() else { return Ok(false) };
        self.selection.select_all(WINDOW.min(page_end.min(end) - self.first_row));
        self.terms.narrow(self.first_row, &mut self.selection)?;
        Ok(true)
    }

    fn fill(&mut self, batch: &mut Batch<'_, '_>, capacity: usize) -> Result<usize> {
        let mut filled = 0;
        while (self.selection.bits.rows() > 0 || self.test_next_window()?) && filled + self.selection.count <= capacity
        {
            if self.selection.count > 0 || self.opener.design.picks_all {
                self.pick_window(batch, filled)?;
            }
            filled += self.selection.count;
            self.first_row += self.selection.bits.rows();
            self.selection.select_all(0);
        }
        Ok(filled)
    }

    fn pick_window(&mut self, batch: &mut Batch<'_, '_>, first: usize) -> Result<()> {
        let Opener { query, design, .. } = self.opener;
        for column in self.pickers.len()..query.selected {
            self.pickers.push((design.picker)(self.opener.source(column)?, query.layouts.is_some())?);
        }
        let end = first + self.selection.count;
        match batch {
            Batch::Tuples(bytes) => {
                let layouts = self.opener.query.layouts.unwrap_or_default();
                let width = layouts[0].width();
                let bytes = &mut bytes[first * width..end * width];
                self.null_bytes.iter().for_each(|&offset| Strided::in_tuples(bytes, width, offset).fill_with(|_| 0_u8));
                for (picker, &layout) in self.pickers.iter_mut().zip(layouts) {
                    picker.pick(self.first_row, &mut self.selection, Target::Tuples(Tuples::new(bytes, layout)))?;
                }
            }
            Batch::Arrays(arrays) => {
                for ((picker, array), chunk) in
                    self.pickers.iter_mut().zip(arrays.iter_mut()).zip(self.opener.query.chunks)
                {
                    let size = array_slot_size(chunk);
                    let values = &mut array.values[first * size..end * size];
                    let target = Target::Array { values, validity: array.validity, first };
                    picker.pick(self.first_row, &mut self.selection, target)?;
                }
            }
        }
        Ok(())
    }
}
