//! Columns read into one batch of tuples, as a scanner does: the check, and the timed loop.

use super::oracle::{self, Row};
use crate::workload::{Entry, kernel_named};
use crate::{Contestant, Entrant, Refusal, Role};
use lanebench_kernels::column::{Chunk, DecodeError, Layout, Tuples};
use lanebench_kernels::reader::{self, Open, Options};
use std::cell::{RefCell, RefMut};
use std::hint::black_box;

const STORE_FLOOR: &str = "store-floor";
const FLOOR_FILL: u8 = 0x5a;

pub(super) fn entrants() -> Vec<Entrant> {
    let floor =
        Entrant::portable(STORE_FLOOR, Role::Bound, "only the stores to slots and null bits, with nothing decoded");
    [Entrant::from_registry(reader::VARIANTS), vec![floor]].concat()
}

/// Output memory that all variants of a cell share, at an offset that changes with each round.
pub(super) struct Arena(RefCell<Vec<u8>>);

impl Arena {
    const SLACK: usize = 1 << 18;

    pub(super) fn new(bytes: usize) -> Self {
        Self(RefCell::new(vec![1; bytes + Self::SLACK + 64]))
    }

    pub(super) fn place(&self, placement: usize) -> RefMut<'_, [u8]> {
        RefMut::map(self.0.borrow_mut(), |bytes| {
            let (start, len) = (
                bytes.as_ptr().addr().wrapping_neg() % 64 + placement % Self::SLACK / 64 * 64,
                bytes.len() - Self::SLACK - 64,
            );
            &mut bytes[start..][..len]
        })
    }
}

/// A column of a [`Scan`].
pub struct ScanColumn<'a> {
    chunks: Vec<Chunk<'a>>,
    layout: Layout,
}

impl<'a> ScanColumn<'a> {
    /// All columns of a scan must have chunks of equal rows, and tuples of equal width.
    pub fn new(chunks: Vec<Chunk<'a>>, layout: Layout) -> Self {
        Self { chunks, layout }
    }
}

/// Columns, and how they are read.
pub struct Scan<'a> {
    columns: Vec<ScanColumn<'a>>,
    options: Options<'a>,
    batch_rows: usize,
    arena: Arena,
    /// How often a timed run reads the columns.
    pub(super) passes: usize,
    /// The oracle's rows, kept if there is one column. Those of many would outweigh the pages.
    kept: Vec<Option<Vec<Row<'a>>>>,
}

impl<'a> Scan<'a> {
    /// A scan of at least one column.
    pub fn new(columns: Vec<ScanColumn<'a>>, options: Options<'a>, batch_rows: usize) -> Self {
        let kept =
            if let [column] = &columns[..] { column.chunks.iter().map(oracle::rows).collect() } else { Vec::new() };
        Self {
            arena: Arena::new(batch_rows * columns[0].layout.width()),
            columns,
            options,
            batch_rows,
            passes: 1,
            kept,
        }
    }

    /// The positions of the rows that a reader of `chunk` gives.
    fn selected(&self, chunk: &Chunk<'_>) -> Vec<usize> {
        let rows = chunk.pages.iter().map(|page| page.rows).sum();
        self.options.row_ranges.map_or_else(
            || (0..rows).collect(),
            |ranges| ranges.iter().flat_map(|range| range.start..range.end.min(rows)).collect(),
        )
    }

    pub(super) fn items(&self) -> usize {
        self.passes * self.columns[0].chunks.iter().map(|chunk| self.selected(chunk).len()).sum::<usize>()
    }

    /// Calls `visit` with each chunk's layout and the oracle's rows.
    fn for_chunks(
        &self,
        mut visit: impl FnMut(&Chunk<'a>, Layout, &[Row<'a>]) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        for column in &self.columns {
            for (index, chunk) in column.chunks.iter().enumerate() {
                let fresh = if self.kept.is_empty() { oracle::rows(chunk) } else { None };
                let rows = self
                    .kept
                    .get(index)
                    .unwrap_or(&fresh)
                    .as_ref()
                    .ok_or_else(|| Refusal::Skipped("a page is damaged".into()))?;
                visit(chunk, column.layout, rows)?;
            }
        }
        Ok(())
    }

    /// Has `fill` write batches over a known pattern, and checks every byte of each.
    fn check(
        &self,
        chunk: &Chunk<'_>,
        layout: Layout,
        rows: &[Row<'_>],
        holds: impl Fn(&[u8], &[u8]) -> bool,
        mut fill: impl FnMut(&mut [u8], &[usize]) -> Result<usize, DecodeError>,
    ) -> Result<(), Refusal> {
        let (width, (null_byte, null_mask)) = (layout.width(), layout.null_flag());
        let mut blank: Vec<u8> = (0..self.batch_rows * width).map(|at| (at * 151 + 17) as u8).collect();
        blank.chunks_exact_mut(width).for_each(|tuple| tuple[null_byte] &= !null_mask);
        let (mut actual, mut expected) = (blank.clone(), blank.clone());
        let selected = self.selected(chunk);
        for batch in selected.chunks(self.batch_rows).chain([&[][..]]) {
            actual.copy_from_slice(&blank);
            expected.copy_from_slice(&blank);
            Refusal::unless(fill(&mut actual, batch).map_err(Refusal::wrong)? == batch.len(), "the number of rows")?;
            for ((&row, actual), expected) in
                batch.iter().zip(actual.chunks_exact(width)).zip(expected.chunks_exact_mut(width))
            {
                match rows[row] {
                    None => expected[null_byte] |= null_mask,
                    Some(stored) if !holds(&actual[layout.slot()], stored) => {
                        return Refusal::unless(false, &format!("row {row}"));
                    }
                    Some(_) => {}
                }
                expected[layout.slot()].copy_from_slice(&actual[layout.slot()]);
                if let Some(position) = layout.position() {
                    expected[position].copy_from_slice(&row.to_le_bytes());
                }
            }
            Refusal::unless(actual == expected, "a null bit, a position or a byte outside the slot")?;
        }
        Ok(())
    }

    /// Checks a reader against the oracle.
    pub fn verify(&self, open: Open) -> Result<(), Refusal> {
        self.for_chunks(|chunk, layout, rows| {
            let mut reader = open(chunk, self.options).map_err(Refusal::wrong)?;
            self.check(
                chunk,
                layout,
                rows,
                |slot, stored| oracle::slot_holds(chunk, slot, stored),
                |batch, _| reader.read(&mut Tuples::new(batch, layout)),
            )
        })
    }

    /// Null bits are not cleared between batches: that is the scanner's work, not the reader's.
    fn read(&self, open: Open, batch: &mut [u8]) -> Result<(), DecodeError> {
        for index in (0..self.passes).flat_map(|_| 0..self.columns[0].chunks.len()) {
            let mut readers = self
                .columns
                .iter()
                .map(|column| open(&column.chunks[index], self.options))
                .collect::<Result<Vec<_>, _>>()?;
            let mut filled = self.batch_rows;
            while filled == self.batch_rows {
                for (reader, column) in readers.iter_mut().zip(&self.columns) {
                    filled = reader.read(&mut Tuples::new(batch, column.layout))?;
                }
                black_box(&mut *batch);
            }
        }
        Ok(())
    }

    fn enter_floor(&self) -> Entry<'_> {
        if self.columns[0].layout.position().is_some() {
            return Err(Refusal::Skipped("the bound writes no positions".into()));
        }
        // For each column, each batch's rows and its NULLs.
        let mut batches: Vec<(usize, Vec<u32>)> = Vec::new();
        self.for_chunks(|chunk, layout, rows| {
            let is_filled = |slot: &[u8], _: &[u8]| slot.iter().all(|&byte| byte == FLOOR_FILL);
            self.check(chunk, layout, rows, is_filled, |bytes, batch| {
                let nulls: Vec<u32> =
                    (0..batch.len() as u32).filter(|&row| rows[batch[row as usize]].is_none()).collect();
                reader::store_floor(
                    &mut Tuples::new(&mut bytes[..batch.len() * layout.width()], layout),
                    chunk.value_type,
                    FLOOR_FILL,
                    &nulls,
                )?;
                batches.push((batch.len(), nulls));
                Ok(batch.len())
            })
        })?;
        let per_column = batches.len() / self.columns.len();
        Ok(Contestant::new(move |placement| {
            let mut bytes = self.arena.place(placement);
            for index in (0..self.passes).flat_map(|_| 0..per_column) {
                for (column, (rows, nulls)) in self.columns.iter().zip(batches[index..].iter().step_by(per_column)) {
                    let mut tuples = Tuples::new(&mut bytes[..rows * column.layout.width()], column.layout);
                    reader::store_floor(&mut tuples, column.chunks[0].value_type, black_box(FLOOR_FILL), nulls)
                        .expect("verified");
                }
            }
        }))
    }

    pub(super) fn enter(&self, variant: &str) -> Entry<'_> {
        if variant == STORE_FLOOR {
            return self.enter_floor();
        }
        let open = kernel_named(reader::VARIANTS, variant)?;
        self.verify(open)?;
        Ok(Contestant::new(move |placement| self.read(open, &mut self.arena.place(placement)).expect("verified")))
    }
}

/// A lone column: its slot at `offset`, and the null byte last.
pub(super) fn lone_layout(width: usize, offset: usize, slot_size: usize) -> Result<Layout, String> {
    Layout::new(width, offset..offset + slot_size, (width - 1) * 8).map_err(|_| {
        format!("a tuple of {width} bytes has no room for a slot of {slot_size} at offset {offset} and a null byte")
    })
}
