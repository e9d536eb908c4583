//! Columns read into one batch of tuples, as a scanner does: the variants, and their timed loops.

use crate::abi::reader::{Opened, ReadTuples, TupleReader};
use crate::workloads::arena::Arena;
use crate::{Audit, Checked, Refusal, Runner, Turn, Variant};
use lanebench_kernels::column::{Chunk, Layout, Tuples};
use lanebench_kernels::reader::{self, Open, OpenTuples, Options, Reader};
use lanebench_oracle::columns::{self as oracle, Job, OwnedChunk, ScanCheck, ScanColumn, TupleCheck};
use lanebench_oracle::guard::Border;
use lanebench_oracle::mismatch;
use std::hint::black_box;
use std::rc::Rc;

const FLOOR_FILL: u8 = 0x5a;

/// The code of the variant `store-floor`.
#[derive(Clone, Copy)]
struct StoreFloor;

/// A reader of one column, and that tier's reader of whole tuples if it has one.
#[derive(Clone, Copy)]
struct BuiltIn(Open, Option<OpenTuples>);

pub(crate) fn variants() -> Vec<Variant> {
    let readers = Variant::from_registry(reader::VARIANTS).into_iter().map(|variant| {
        let whole =
            reader::TUPLE_VARIANTS.iter().find(|whole| whole.name() == variant.name).and_then(|whole| whole.kernel());
        Variant { code: variant.code_as().map(|open| Rc::new(BuiltIn(open, whole)) as _), ..variant }
    });
    let summary = "only stores to the slots and the null bits, with nothing decoded";
    readers.chain([Variant::floor("store-floor", summary, StoreFloor)]).collect()
}

/// The code that reads a column.
#[derive(Clone, Copy)]
enum Opener {
    BuiltIn(Open),
    Loaded(TupleReader),
}

enum ColumnReader<'c> {
    BuiltIn(Box<dyn Reader + 'c>),
    Loaded(Opened<'c, ReadTuples>),
}

impl Opener {
    fn open<'c>(self, chunk: &'c Chunk<'c>, options: Options<'c>) -> Checked<ColumnReader<'c>> {
        match self {
            Self::BuiltIn(open) => Ok(ColumnReader::BuiltIn(open(chunk, options)?)),
            // SAFETY: a run starts with a whole audit, which opens only pages that the oracle has read.
            Self::Loaded(code) => unsafe { code.open(chunk) }.map(ColumnReader::Loaded),
        }
    }
}

impl ColumnReader<'_> {
    fn read(&mut self, batch: &mut [u8], layout: Layout) -> Checked<usize> {
        match self {
            Self::BuiltIn(reader) => Ok(reader.read(&mut Tuples::new(batch, layout))?),
            Self::Loaded(reader) => Ok(reader.read(batch, layout)),
        }
    }

    /// A string that the reader put together lies in its own memory.
    fn holds_string(&self, slot: &[u8], stored: &[u8]) -> bool {
        matches!(self, Self::BuiltIn(reader) if slot.len() == 12 && reader.string(slot) == Some(stored))
    }
}

/// The one batch of a timed run that is verified.
#[derive(Clone, Copy, PartialEq)]
struct Spot {
    chunk: usize,
    batch: usize,
    column: usize,
}

/// Columns, and how they are read.
pub(crate) struct Scan<'a> {
    input: ScanCheck<'a>,
    arena: Arena,
    /// Whether a variant that can reads all the columns at once.
    pub(crate) by_tuples: bool,
}

impl<'a> Scan<'a> {
    /// A scan of at least one column, into tuples of `width` bytes.
    pub(crate) fn new(columns: Vec<ScanColumn<'a>>, options: Options<'a>, (batch_rows, width): (usize, usize)) -> Self {
        Self {
            input: ScanCheck::new(columns, options, batch_rows),
            arena: Arena::new(batch_rows * width),
            by_tuples: false,
        }
    }

    /// Rows, or in a collection entries.
    pub(crate) fn items(&self) -> usize {
        self.input.items()
    }

    pub(crate) fn consult_oracle(&self) {
        self.input.keep_rows();
    }

    /// Whether the pages of each chunk can be read in any order.
    fn is_plain(&self) -> bool {
        let Job { options, layout, .. } = self.input.job(0, 0);
        options.row_ranges.is_none() && options.collection.is_none() && layout.position().is_none()
    }

    /// Checks a user's reader, on guarded copies of the pages.
    fn verify_loaded(&self, code: TupleReader) -> Checked<()> {
        self.input.for_chunks(|Job { chunk, options, layout, .. }, rows| {
            let copy = OwnedChunk::guarded(chunk, Border::End);
            let chunk = &copy.view();
            let mut reader = Opener::Loaded(code).open(chunk, options)?;
            let holds = |slot: &[u8], stored: &[u8]| oracle::slot_holds(chunk, slot, stored);
            self.input.check_batches((rows, layout, Border::End), holds, |batch, _| reader.read(batch, layout))
        })
    }

    fn spot(&self, turn: &Turn<'_>) -> Option<Spot> {
        let Audit::Spot(secret) = turn.audit else { return None };
        let (columns, chunks) = self.input.shape();
        let chunk = secret / columns % chunks;
        let job = self.input.job(0, chunk);
        let rows = self.input.count_selected(job.chunk);
        // Lists have fewer items than entries, so only their first batch is sure to exist.
        let batches = if job.options.collection.is_some() { 1 } else { rows.div_ceil(self.input.batch_rows).max(1) };
        Some(Spot { chunk, batch: secret / columns / chunks % batches, column: secret % columns })
    }

    /// Compares the batch in `check`. The reader started `shift` rows into the chunk, and went round.
    fn compare(
        &self,
        spot: Spot,
        shift: usize,
        check: &mut TupleCheck,
        also_accepts: impl Fn(&[u8], &[u8]) -> bool,
    ) -> Checked<()> {
        self.input.with_chunk(spot.column, spot.chunk, |job, rows| {
            let selected = self.input.selected(rows.len()).into_iter().flatten();
            let numbers: &Vec<usize> =
                &selected.skip(spot.batch * self.input.batch_rows).take(self.input.batch_rows).collect();
            let holds =
                |slot: &[u8], stored: &[u8]| oracle::slot_holds(job.chunk, slot, stored) || also_accepts(slot, stored);
            check.compare(numbers, |number| rows[(number + shift) % rows.len()], holds)
        })
    }

    /// The timed loop. Null bits are not cleared between batches: that is the scanner's work, not the reader's.
    fn run_columns(&self, opener: Opener, turn: &mut Turn<'_>) -> Checked<()> {
        let mut batch = self.arena.place(turn.placement);
        let (columns, chunks) = self.input.shape();
        let spot = self.spot(turn);
        let mut total = 0;
        for index in 0..chunks {
            let jobs: Vec<Job<'_>> = (0..columns).map(|column| self.input.job(column, index)).collect();
            // A lone column starts at another page each time, so that no reader opens what the last one did.
            let mut first = jobs[0].chunk.clone();
            let start = if columns == 1 && self.is_plain() { turn.number % first.pages.len().max(1) } else { 0 };
            let shift = first.pages[..start].iter().map(|page| page.rows).sum();
            first.pages.rotate_left(start);
            let chunk_of = |column: usize| if column == 0 { &first } else { jobs[column].chunk };
            let readers = (0..columns).map(|column| opener.open(chunk_of(column), jobs[column].options));
            let mut readers = readers.collect::<Checked<Vec<_>>>()?;
            let mut filled = self.input.batch_rows;
            for number in 0.. {
                if filled != self.input.batch_rows {
                    break;
                }
                for (column, (reader, job)) in readers.iter_mut().zip(&jobs).enumerate() {
                    let Some(spot) = spot.filter(|spot| *spot == Spot { chunk: index, batch: number, column }) else {
                        filled = reader.read(&mut batch, job.layout)?;
                        continue;
                    };
                    let mut check = turn.untimed(|| {
                        let mut check = TupleCheck::new(job.layout, self.input.batch_rows, Border::End);
                        batch.copy_from_slice(check.blank());
                        check
                    });
                    filled = reader.read(&mut batch, job.layout)?;
                    let batch = &batch;
                    let reader = &*reader;
                    turn.verify(move || {
                        check.blank().copy_from_slice(batch);
                        self.compare(spot, shift, &mut check, |slot, stored| reader.holds_string(slot, stored))
                    })?;
                }
                total += filled;
                black_box(&mut *batch);
            }
        }
        if spot.is_some() && self.is_plain() {
            turn.verify(|| mismatch::compare_count("row", self.items(), total))?;
        }
        Ok(())
    }

    fn run_whole_tuples(&self, open: OpenTuples, turn: &mut Turn<'_>) -> Checked<()> {
        let mut batch = self.arena.place(turn.placement);
        let spot = self.spot(turn);
        for index in 0..self.input.shape().1 {
            let mut reader = open(&self.input.row_group(index), self.input.batch_rows)?;
            for number in 0.. {
                let spot = spot.filter(|spot| (spot.chunk, spot.batch) == (index, number));
                spot.inspect(|_| turn.untimed(|| batch.fill(FLOOR_FILL)));
                let filled = reader.read(black_box(&mut batch))?;
                if let Some(spot) = spot {
                    turn.verify(|| {
                        let layout = self.input.job(spot.column, index).layout;
                        let mut check = TupleCheck::new(layout, self.input.batch_rows, Border::End);
                        oracle::copy_column(&batch[..filled * layout.width()], check.blank(), layout);
                        self.compare(spot, 0, &mut check, |slot, stored| reader.string(slot) == Some(stored))
                    })?;
                }
                if filled != self.input.batch_rows {
                    break;
                }
            }
        }
        Ok(())
    }

    fn open_floor(&self) -> Checked<Runner<'_>> {
        let firsts: Vec<Job<'_>> = (0..self.input.shape().0).map(|column| self.input.job(column, 0)).collect();
        if firsts[0].layout.position().is_some() {
            return Err(Refusal::Skipped("the bound writes no positions".into()));
        }
        // For each column, each batch's rows and its NULLs.
        let mut batches: Vec<(usize, Vec<u32>)> = Vec::new();
        self.input.for_chunks(|Job { chunk, layout, .. }, rows| {
            let is_filled = |slot: &[u8], _: &[u8]| slot.iter().all(|&byte| byte == FLOOR_FILL);
            self.input.check_batches((rows, layout, Border::End), is_filled, |bytes, batch| {
                let nulls: Vec<u32> =
                    (0..batch.len() as u32).filter(|&row| rows[batch[row as usize]].is_none()).collect();
                let mut tuples = Tuples::new(&mut bytes[..batch.len() * layout.width()], layout);
                reader::store_floor(&mut tuples, chunk.value_type, FLOOR_FILL, &nulls)?;
                batches.push((batch.len(), nulls));
                Ok(batch.len())
            })
        })?;
        let per_column = batches.len() / firsts.len();
        Ok(Box::new(move |turn| {
            let mut bytes = self.arena.place(turn.placement);
            for index in 0..per_column {
                for (column, (rows, nulls)) in firsts.iter().zip(batches[index..].iter().step_by(per_column)) {
                    let mut tuples = Tuples::new(&mut bytes[..rows * column.layout.width()], column.layout);
                    reader::store_floor(&mut tuples, column.chunk.value_type, black_box(FLOOR_FILL), nulls)?;
                }
            }
            Ok(())
        }))
    }

    pub(crate) fn open(&self, variant: &Variant) -> Checked<Runner<'_>> {
        if variant.code_as::<StoreFloor>().is_some() {
            return self.open_floor();
        }
        if let Some(code) = variant.code_as::<TupleReader>() {
            if !self.is_plain() {
                return Err(Refusal::Skipped("lanebench.h covers only plain scans of flat columns".into()));
            }
            return Ok(Box::new(move |turn| match turn.audit {
                Audit::Whole => turn.verify(|| self.verify_loaded(code)),
                _ => self.run_columns(Opener::Loaded(code), turn),
            }));
        }
        let BuiltIn(open, whole) = variant.kernel();
        Ok(Box::new(move |turn| match (turn.audit, whole.filter(|_| self.by_tuples)) {
            (Audit::Whole, Some(open)) => turn.verify(|| self.input.verify_whole(open)),
            (Audit::Whole, None) => turn.verify(|| self.input.verify(open)),
            (_, Some(open)) => self.run_whole_tuples(open, turn),
            (_, None) => self.run_columns(Opener::BuiltIn(open), turn),
        }))
    }
}

/// A lone column: its slot at `offset`, and the null byte last.
pub(crate) fn lone_layout(width: usize, offset: usize, slot_size: usize) -> Result<Layout, String> {
    Layout::new(width, offset..offset + slot_size, (width - 1) * 8).map_err(|_| {
        format!("a tuple of {width} bytes has no room for a slot of {slot_size} at offset {offset} and a null byte")
    })
}
