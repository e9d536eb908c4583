//! Columns read into one batch of tuples, as a scanner reads them, and checked batch by batch.

use super::{PageRun, Row, TupleCheck, slot_holds, with_rows};
use crate::guard::{Border, Output};
use crate::{Checked, Refusal};
use lanebench_kernels::column::{Chunk, Collection, Layout, Tuples};
use lanebench_kernels::reader::{Open, OpenTuples, Options};
use std::cell::{OnceCell, RefCell};
use std::ops::Range;

/// What is wrong with pages that the oracle cannot read.
pub const DAMAGED: &str = "damaged: a page is cut short, or has a bad run, index or length";

/// A chunk, and how it is read.
#[derive(Clone, Copy)]
pub struct Job<'s> {
    /// Its pages.
    pub chunk: &'s Chunk<'s>,
    /// Its place among the column's chunks.
    pub index: usize,
    /// What the scan asks.
    pub options: Options<'s>,
    /// Where its values go.
    pub layout: Layout,
}

/// A column of a [`ScanCheck`].
pub struct ScanColumn<'a> {
    chunks: Vec<Chunk<'a>>,
    /// One for each chunk, if the column is repeated.
    collections: Vec<Collection<'a>>,
    layout: Layout,
}

impl<'a> ScanColumn<'a> {
    /// All columns of a scan must have chunks of equal rows, and tuples of equal width.
    pub fn new(chunks: Vec<Chunk<'a>>, layout: Layout) -> Self {
        Self { chunks, collections: Vec::new(), layout }
    }

    /// A column that may be repeated. If it is, it must be the only one of its scan.
    pub fn of_pieces(pieces: &'a [PageRun], layout: Layout) -> Self {
        let collections = pieces.iter().filter_map(PageRun::collection).collect();
        Self { chunks: pieces.iter().map(|piece| piece.chunk.view()).collect(), collections, layout }
    }
}

/// Columns, and how they are read.
pub struct ScanCheck<'a> {
    columns: Vec<ScanColumn<'a>>,
    options: Options<'a>,
    /// Rows in a batch.
    pub batch_rows: usize,
    /// The oracle's rows of each chunk, column after column, once they are asked to be kept.
    kept: OnceCell<Vec<Option<Vec<Row<'a>>>>>,
}

impl<'a> ScanCheck<'a> {
    /// A scan of at least one column.
    pub fn new(columns: Vec<ScanColumn<'a>>, options: Options<'a>, batch_rows: usize) -> Self {
        Self { columns, options, batch_rows, kept: OnceCell::new() }
    }

    /// How many columns, and how many chunks each has.
    pub fn shape(&self) -> (usize, usize) {
        (self.columns.len(), self.columns[0].chunks.len())
    }

    /// Chunk number `index` of a column.
    pub fn job(&self, column: usize, index: usize) -> Job<'_> {
        let column = &self.columns[column];
        let mut options: Options<'_> = self.options;
        options.collection = column.collections.get(index);
        Job { chunk: &column.chunks[index], index, options, layout: column.layout }
    }

    /// The positions of those of a chunk's `rows` that a reader gives.
    pub fn selected(&self, rows: usize) -> Vec<Range<usize>> {
        let all = 0..rows;
        let ranges = self.options.row_ranges.unwrap_or(std::slice::from_ref(&all));
        ranges.iter().map(|range| range.start..range.end.min(rows)).collect()
    }

    /// How many of a chunk's rows a reader gives, or how many entries a collection has.
    pub fn count_selected(&self, chunk: &Chunk<'_>) -> usize {
        self.selected(chunk.pages.iter().map(|page| page.rows).sum()).iter().map(Range::len).sum()
    }

    /// Rows, or in a collection entries.
    pub fn items(&self) -> usize {
        self.columns[0].chunks.iter().map(|chunk| self.count_selected(chunk)).sum()
    }

    /// Decodes now all that can be kept: flat chunks whose pages hold their values as they are.
    pub fn keep_rows(&self) {
        let rows = |column: &ScanColumn<'a>, chunk| column.collections.is_empty().then(|| super::rows(chunk)).flatten();
        self.kept.get_or_init(|| {
            self.columns.iter().flat_map(|column| column.chunks.iter().map(move |chunk| rows(column, chunk))).collect()
        });
    }

    /// Calls `visit` with one chunk and the oracle's rows.
    pub fn with_chunk(
        &self,
        column: usize,
        index: usize,
        visit: impl FnOnce(Job<'_>, &[Row<'_>]) -> Checked<()>,
    ) -> Checked<()> {
        let job = self.job(column, index);
        match self.kept.get().and_then(|kept| kept[column * self.shape().1 + index].as_ref()) {
            Some(rows) => visit(job, rows),
            None => {
                with_rows(job.chunk, job.options.collection.map_or(0, Collection::innermost), |rows| visit(job, rows))
                    .ok_or_else(|| Refusal::Skipped(DAMAGED.into()))?
            }
        }
    }

    /// Calls `visit` with each chunk and the oracle's rows.
    pub fn for_chunks(&self, mut visit: impl FnMut(Job<'_>, &[Row<'_>]) -> Checked<()>) -> Checked<()> {
        let (columns, chunks) = self.shape();
        (0..columns * chunks).try_for_each(|place| self.with_chunk(place / chunks, place % chunks, &mut visit))
    }

    /// Has `fill` write each batch of a chunk, and one more past its end, and checks them.
    pub fn check_batches(
        &self,
        (rows, layout, border): (&[Row<'_>], Layout, Border),
        holds: impl Fn(&[u8], &[u8]) -> bool,
        mut fill: impl FnMut(&mut [u8], &[usize]) -> Checked<usize>,
    ) -> Checked<()> {
        let mut check = TupleCheck::new(layout, self.batch_rows, border);
        let selected: Vec<usize> = self.selected(rows.len()).into_iter().flatten().collect();
        for batch in selected.chunks(self.batch_rows).chain([&[][..]]) {
            let filled = fill(check.blank(), batch)?;
            let first = batch.first().copied().unwrap_or(rows.len());
            if filled != batch.len() {
                return Err(Refusal::Wrong(format!(
                    "the batch from row {first}: expected {} rows, actual {filled}",
                    batch.len()
                )));
            }
            check.compare(batch, |number| rows[number], &holds)?;
        }
        Ok(())
    }

    /// Checks a reader against the oracle.
    pub fn verify(&self, open: Open) -> Checked<()> {
        self.for_chunks(|Job { chunk, options, layout, .. }, rows| {
            let reader = RefCell::new(open(chunk, options)?);
            let holds = |slot: &[u8], stored: &[u8]| {
                slot_holds(chunk, slot, stored) || slot.len() == 12 && reader.borrow().string(slot) == Some(stored)
            };
            self.check_batches((rows, layout, Border::End), holds, |batch, _| {
                Ok(reader.borrow_mut().read(&mut Tuples::new(batch, layout))?)
            })
        })
    }

    /// Chunk number `index` of each column, as a reader of whole tuples takes them.
    pub fn row_group(&self, index: usize) -> Vec<(&Chunk<'_>, Layout)> {
        self.columns.iter().map(|column| (&column.chunks[index], column.layout)).collect()
    }

    /// Checks a reader of whole tuples. It reads once for each column, so that the oracle holds only one.
    pub fn verify_whole(&self, open: OpenTuples) -> Checked<()> {
        const BLANK: u8 = 0xa5;
        let width = self.columns[0].layout.width();
        let is_owned = |at: &usize| {
            self.columns.iter().any(|column| column.layout.slot().contains(at) || column.layout.null_flag().0 == *at)
        };
        let gaps: Vec<_> = (0..width).filter(|at| !is_owned(at)).collect();
        let mut whole = Output::new("`tuples`", &vec![BLANK; self.batch_rows * width], Border::End);
        self.for_chunks(|Job { chunk, layout, index, .. }, rows| {
            let reader = RefCell::new(open(&self.row_group(index), self.batch_rows)?);
            let holds = |slot: &[u8], stored: &[u8]| {
                slot_holds(chunk, slot, stored) || reader.borrow().string(slot) == Some(stored)
            };

            self.check_batches((rows, layout, Border::End), holds, |batch, _| {
                whole.fill(BLANK);
                let filled = reader.borrow_mut().read(&mut whole)?;
                let (tuples, rest) = whole.split_at(filled * width);
                copy_column(tuples, batch, layout);
                let is_intact = rest.iter().all(|&byte| byte == BLANK)
                    && tuples.chunks_exact(width).all(|tuple| gaps.iter().all(|&at| tuple[at] == BLANK));
                is_intact.then_some(filled).ok_or(Refusal::wrong("it wrote outside the slots of its rows"))
            })
        })
    }
}

/// Takes one column's slots and null bits from whole `tuples`.
pub fn copy_column(tuples: &[u8], out: &mut [u8], layout: Layout) {
    let (null_byte, null_mask) = layout.null_flag();
    for (out, tuple) in out.chunks_exact_mut(layout.width()).zip(tuples.chunks_exact(layout.width())) {
        out[layout.slot()].copy_from_slice(&tuple[layout.slot()]);
        out[null_byte] |= tuple[null_byte] & null_mask;
    }
}
