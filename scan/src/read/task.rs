//! The one loop over a table's files and row groups, which gives a task for each slice.

use super::MatchingRows;
use super::arrays::form_for;
use super::group::{Group, LazyChunk};
use super::library::{self, RowGroup};
use super::plan::{FilePlan, Plan};
use super::slice::Slice;
use crate::error::{Readable, Result, Unreadable};
use crate::predicate::{Input, Statistics, candidates};
use lanebench_kernels::column::{DecodeError, Encoding, ValueType, WINDOW};
use lanebench_kernels::filter::{self, Query, Term, Test};
use parquet::basic::Type;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The most rows in a batch.
pub(super) const BATCH_ROWS: usize = 16 * WINDOW;
/// About the rows of a slice. Its pages are freed when it ends, so that the next one's use the same cached memory.
const SLICE_ROWS: usize = 120_000;
/// A column whose values come more often than this is not taken for a key.
const MOST_ROWS_OF_A_KEY: usize = 16;
/// A footer may claim any number of rows.
const MOST_SLICES: usize = 1 << 16;

/// Where an output's arrays come from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// The selected chunk of this number.
    Kernels(usize),
    Library,
    Nulls,
}

/// A row group in which statistics leave some rows open.
pub(super) struct OpenGroup {
    pub(super) group: Arc<Group>,
    pub(super) origins: Vec<Origin>,
    /// How many of the chunks, which come first, are read for outputs.
    pub(super) selected: usize,
    terms: Vec<Term>,
    candidates: Vec<Range<usize>>,
    is_sliced: bool,
}

/// One slice of a row group.
pub(super) struct Task {
    pub(super) plan: Arc<FilePlan>,
    group: usize,
    /// The first of the group's tasks to start opens it.
    open: Arc<OnceLock<Option<Arc<OpenGroup>>>>,
    /// Its number, and how many there are.
    slice: (usize, usize),
}

pub(super) fn all(plan: Arc<Plan>) -> impl Iterator<Item = Result<Task>> + Send {
    let of_file = |plan: Arc<FilePlan>| {
        Vec::from_iter(plan.file.groups()).into_iter().flat_map(move |(group, rows)| {
            let (plan, open) = (plan.clone(), Arc::new(OnceLock::new()));
            let slices = ((rows + SLICE_ROWS / 2) / SLICE_ROWS).clamp(1, MOST_SLICES);
            (0..slices)
                .map(move |slice| Ok(Task { plan: plan.clone(), group, open: open.clone(), slice: (slice, slices) }))
        })
    };
    (0..plan.table.paths.len()).flat_map(move |number| {
        let (tasks, failure) = plan
            .for_file(number)
            .map_or_else(|error| (None, Some(Err(error))), |plan| (Some(of_file(plan.into())), None));
        tasks.into_iter().flatten().chain(failure)
    })
}

impl Task {
    pub(super) fn row_group(&self) -> RowGroup {
        RowGroup { file: self.plan.file.clone(), number: self.group, decompressor: self.plan.plan.scan.decompressor }
    }

    fn chunk(&self, Input { column, form }: &Input) -> Readable<LazyChunk> {
        let (table, file) = (&self.plan.plan.table, &self.plan.file);
        match table.place_in(file, column) {
            Some(place) => LazyChunk::in_file(file, self.group, place, *form),
            None => LazyChunk::constant(column, *form, table.value_in_path(file, column), file.group_rows(self.group)),
        }
    }

    /// That of a column that the predicate tests.
    fn tested_chunk(&self, input: &Input) -> Readable<LazyChunk> {
        let file = &self.plan.file;
        let is_float =
            |place: &usize| matches!(file.columns[*place].descriptor.physical_type(), Type::FLOAT | Type::DOUBLE);
        match (self.chunk(input), self.plan.plan.table.place_in(file, &input.column).filter(is_float)) {
            (Err(Unreadable::Unsupported(_)), Some(place)) => LazyChunk::of_pages(
                &file.columns[place],
                input.form,
                library::plain_pages(&self.row_group(), place, BATCH_ROWS)?,
            ),
            (chunk, _) => chunk,
        }
    }

    fn open_group(&self) -> Result<Option<OpenGroup>> {
        let FilePlan { plan, file, placed, filter, .. } = &*self.plan;
        let rows = file.group_rows(self.group);
        let statistics = |input: &Input| match plan.scan.uses_statistics {
            true => Statistics::of(&plan.table, file, self.group, input),
            false => Statistics::default(),
        };
        let candidates = candidates(&filter.terms, &Vec::from_iter(filter.inputs.iter().map(statistics)), rows);
        if candidates.is_empty() {
            return Ok(None);
        }
        let (mut inputs, mut chunks, mut origins) = (Vec::new(), Vec::new(), Vec::new());
        for (output, placed) in plan.outputs.iter().zip(placed) {
            let column = &output.leaves[0];
            let form = placed.as_ref().and_then(|placed| {
                form_for(placed.leaves.first().map_or(column, |&place| &file.columns[place]), placed.field.data_type())
            });
            let input = form.map(|form| Input { column: column.clone(), form });
            origins.push(match input.as_ref().map(|input| self.chunk(input)) {
                Some(Ok(chunk)) => {
                    chunks.push(chunk);
                    inputs.extend(input);
                    Origin::Kernels(chunks.len() - 1)
                }
                Some(Err(cause @ Unreadable::Damaged(_))) => return Err(file.explain(&output.name, cause)),
                _ if placed.as_ref().is_some_and(|placed| !placed.leaves.is_empty()) => Origin::Library,
                _ => Origin::Nulls,
            });
        }
        let selected = chunks.len();
        let terms = filter.terms_among(&mut inputs);
        for input in &inputs[selected..] {
            chunks.push(self.tested_chunk(input).map_err(|cause| file.explain(&input.column.name, cause))?);
        }
        // A slice that starts in a page walks through it from its start, unless its values can be counted off.
        let is_walked = |chunk: &LazyChunk| {
            let long = chunk.pages.iter().filter(|page| page.rows > 2 * SLICE_ROWS);
            long.map(|page| (page.rows, chunk.encoding_of(page))).any(|(rows, encoding)| {
                rows > 16 * SLICE_ROWS
                    || encoding != Encoding::Dictionary
                        && (encoding != Encoding::Plain || chunk.value_type == ValueType::String)
            })
        };
        let is_sliced = !origins.contains(&Origin::Library) && !chunks.iter().any(is_walked);
        let group = Group { file: file.clone(), rows, chunks, decompressor: plan.scan.decompressor }.into();
        Ok(Some(OpenGroup { group, origins, selected, terms, candidates, is_sliced }))
    }

    /// `None` if no row of it can pass.
    pub(super) fn open_slice(&self) -> Result<Option<OpenSlice>> {
        let mut failure = Ok(());
        let open =
            self.open.get_or_init(|| self.open_group().map_err(|error| failure = Err(error)).ok()?.map(Arc::new));
        let Some(open) = failure.map(|()| open.clone())? else { return Ok(None) };
        let (rows, (slice, slices)) = (open.group.rows, self.slice);
        // Slices end where a page of the first column does, if one is near, since most writers cut all columns alike.
        let border = |slice: usize| match slice {
            0 => 0,
            _ if slice == slices || !open.is_sliced => rows,
            _ => {
                let (even, pages) =
                    (rows / slices * slice, open.group.chunks.first().map_or(&[][..], |chunk| &chunk.pages));
                let start =
                    pages[..pages.partition_point(|page| page.first_row <= even)].last().map(|page| page.first_row);
                start.filter(|start| even - start < SLICE_ROWS / 4).unwrap_or(even)
            }
        };
        let rows = border(slice)..border(slice + 1);
        let clipped = open.candidates.iter().map(|range| range.start.max(rows.start)..range.end.min(rows.end));
        let candidates: Vec<Range<usize>> = clipped.filter(|range| !range.is_empty()).collect();
        let kernels = self.plan.plan.scan.open;
        Ok((!candidates.is_empty()).then(|| OpenSlice {
            slice: Slice::new(open.group.clone(), rows),
            open,
            candidates,
            kernels,
        }))
    }

    /// Adds its rows that pass to `runs`. The last slice of a row group returns them all, if there are any.
    pub(super) fn add_matching_rows(self, runs: &mut Vec<Range<usize>>) -> Result<Option<MatchingRows>> {
        runs.extend(self.open_slice()?.map_or(Ok(Vec::new()), |slice| slice.runs())?);
        let is_complete = self.slice.0 + 1 == self.slice.1 && !runs.is_empty();
        Ok(is_complete.then(|| MatchingRows {
            file: self.plan.file.clone(),
            group: self.group,
            runs: std::mem::take(runs),
        }))
    }
}

pub(super) struct OpenSlice {
    pub(super) open: Arc<OpenGroup>,
    pub(super) slice: Slice,
    pub(super) candidates: Vec<Range<usize>>,
    pub(super) kernels: filter::Open,
}

impl OpenSlice {
    pub(super) fn scan(&self) -> std::result::Result<filter::Scan<'_>, DecodeError> {
        let query = Query {
            chunks: &self.slice.outline,
            selected: self.open.selected.max(1),
            terms: &self.open.terms,
            layouts: None,
        };
        Ok((self.kernels)(query)?.with_pages(&self.slice).within(&self.candidates))
    }

    /// A search for a key finds few rows. Where the other columns have long pages, it pays to find those rows first, and
    /// to decompress the pages only up to the last of them.
    pub(super) fn stop_at_last_row(&mut self) -> Result<()> {
        let OpenGroup { group, terms, selected, .. } = &*self.open.clone();
        let seeks_key = |term: &Term| {
            let is_equality =
                matches!(&term.test, Test::In(_)) || matches!(&term.test, Test::Between(low, high) if low == high);
            let entries = group.chunks[term.column].dictionary.rows;
            is_equality && (entries == 0 || entries > group.rows / MOST_ROWS_OF_A_KEY)
        };
        let is_tested = |column: usize| terms.iter().any(|term| term.columns().contains(&column));
        if !terms.iter().any(seeks_key) {
            return Ok(());
        }
        let gaining =
            Vec::from_iter((0..*selected).filter(|&column| !is_tested(column) && self.slice.can_stop_early(column)));
        if !gaining.is_empty()
            && let Some(last) = self.runs()?.pop()
        {
            gaining.into_iter().for_each(|column| self.slice.stop_at(column, last.end));
        }
        Ok(())
    }

    /// The rows that pass.
    pub(super) fn runs(&self) -> Result<Vec<Range<usize>>> {
        if self.open.terms.is_empty() || self.slice.outline.is_empty() {
            return Ok(self.candidates.clone());
        }
        let mut runs = Vec::new();
        let mut find = |mut scan: filter::Scan<'_>| {
            while scan.find_rows(&mut runs)? {}
            Ok(())
        };
        self.scan().and_then(&mut find).map_err(|error| self.slice.explain(error, self.kernels))?;
        Ok(runs)
    }
}
