//! Impala's late materialisation. The terms' columns are read into scratch tuples and tested. The other columns are
//! read in the ranges that hold survivors, with short gaps read through, and the survivors are then copied out.

use super::design::{Design, Picker, Tester, with_picked_value, with_tested_value};
use super::matcher::{Comparable, Matcher, to_bits};
use super::query::{Query, Test};
use super::scan::Scan;
use super::selection::Selection;
use super::source::ColumnSource;
use super::target::Target;
use crate::column::value::Value;
use crate::column::{Bitmap, Layout, Result, Rows, Strided, Tuples, WINDOW};
use crate::isa::Wide;
use crate::reader::impala::ImpalaReader;
use crate::scatter::spread::Scratch;
use std::ops::Range;

/// Impala's `PARQUET_LATE_MATERIALIZATION_THRESHOLD`: a gap of this many rows is skipped.
const SKIPPED_GAP: u16 = 20;

/// A column, and a window of tuples for it alone: its slot, then a null byte.
struct Column<'a, V: Value> {
    reader: ImpalaReader<'a, V>,
    dictionary: &'a [u8],
    layout: Layout,
    scratch: Vec<u8>,
}

impl<'a, V: Value> Column<'a, V> {
    const SLOT: usize = size_of::<V::Slot>();
    const WIDTH: usize = Self::SLOT + 1;

    fn new(value: V, source: ColumnSource<'a>) -> Result<Self> {
        let (chunk, cursor) = source.open()?;
        let layout = Layout::new(Self::WIDTH, 0..Self::SLOT, 8 * Self::SLOT)?;
        let reader = ImpalaReader::per_value(value, &chunk, cursor)?;
        Ok(Self { reader, dictionary: chunk.dictionary, layout, scratch: vec![0; WINDOW * Self::WIDTH] })
    }

    /// Reads some `rows` of the window that starts at `first_row` into their scratch tuples.
    fn read(&mut self, first_row: usize, rows: Range<usize>) -> Result<()> {
        let mut tuples = Tuples::new(&mut self.scratch[rows.start * Self::WIDTH..rows.end * Self::WIDTH], self.layout);
        self.reader.read_from(first_row + rows.start, Rows::new(&mut tuples)?)
    }

    /// A scratch tuple's slot, and whether it is present.
    #[inline(always)]
    fn get(scratch: &[u8], row: usize) -> (V::Slot, bool) {
        let tuple = &scratch[row * Self::WIDTH..][..Self::WIDTH];
        (bytemuck::pod_read_unaligned(&tuple[..Self::SLOT]), tuple[Self::SLOT] == 0)
    }
}

struct TestedColumn<'a, V: Value<Slot: Comparable>> {
    column: Column<'a, V>,
    matcher: Matcher<V::Slot>,
}

impl<V: Value<Slot: Comparable>> Tester for TestedColumn<'_, V> {
    /// Impala compiles its terms, so each gets a loop of its own, without branches.
    fn narrow(&mut self, first_row: usize, selection: &mut Selection) -> Result<()> {
        let rows = selection.bits.rows();
        self.column.scratch.fill(0);
        self.column.read(first_row, 0..rows)?;
        let buffers = [self.column.dictionary, self.column.reader.page_values()];
        let mut verdicts = [0; WINDOW];
        let tuples =
            || self.column.scratch.chunks_exact(Column::<V>::WIDTH).take(rows).map(|tuple| Column::<V>::get(tuple, 0));
        match &self.matcher {
            Matcher::Presence(wanted) => {
                verdicts
                    .iter_mut()
                    .zip(tuples())
                    .for_each(|(verdict, (_, is_present))| *verdict = u8::from(is_present == *wanted));
            }
            Matcher::Like(like, wanted) => {
                for (verdict, (slot, is_present)) in verdicts.iter_mut().zip(tuples()) {
                    *verdict =
                        u8::from(is_present && slot.text(buffers).is_some_and(|text| like.matches(text) == *wanted));
                }
            }
            set @ Matcher::Set(..) => {
                for (verdict, (slot, _)) in verdicts.iter_mut().zip(tuples()).filter(|(_, (_, is_present))| *is_present)
                {
                    set.judge(&[slot], buffers, std::slice::from_mut(verdict));
                }
            }
            Matcher::Ranges(ranges) => {
                for range in ranges {
                    for (verdict, (slot, is_present)) in verdicts.iter_mut().zip(tuples()) {
                        *verdict |= u8::from(is_present & slot.is_within(range, buffers));
                    }
                }
            }
        }
        selection.narrow(|word| to_bits(&verdicts.as_chunks().0[word]));
        Ok(())
    }
}

struct PickedColumn<'a, V: Value> {
    column: Column<'a, V>,
    lists: Scratch,
}

impl<V: Value> Picker for PickedColumn<'_, V> {
    fn pick(&mut self, first_row: usize, selection: &mut Selection, mut target: Target<'_>) -> Result<()> {
        let column = &mut self.column;
        if let (Target::Tuples(tuples), true) = (&mut target, selection.is_all()) {
            return column.reader.read_from(first_row, Rows::new(tuples)?);
        }
        column.scratch.fill(0);
        for range in selection.ranges(SKIPPED_GAP) {
            column.read(first_row, range.clone())?;
        }
        let rows = selection.list(Wide);
        if let Target::Tuples(tuples) = &mut target {
            let mut out = Rows::new(tuples)?;
            for (place, &row) in rows.iter().enumerate() {
                let (slot, is_present) = Column::<V>::get(&column.scratch, row.into());
                out.slots.set(place, slot);
                out.set_null_if(place, !is_present);
            }
            return Ok(());
        }
        let mut valid = Bitmap::default();
        valid.set_absent(rows.len());
        let mut slots: Strided<'_, V::Slot> = target.slots()?;
        for (word, (rows, bits)) in rows.chunks(64).zip(valid.words_mut()).enumerate() {
            for (bit, &row) in rows.iter().enumerate() {
                let (slot, is_present) = Column::<V>::get(&column.scratch, row.into());
                slots.set(64 * word + bit, slot);
                *bits |= u64::from(is_present) << bit;
            }
        }
        target.set_nulls::<V::Slot>(Wide, &mut self.lists, &valid)
    }
}

fn tester<'a>(source: ColumnSource<'a>, test: &'a Test) -> Result<Box<dyn Tester + 'a>> {
    with_tested_value!(source.chunk, |value| {
        Ok(Box::new(TestedColumn { column: Column::new(value, source)?, matcher: Matcher::new(test)? }))
    })
}

fn picker<'a>(source: ColumnSource<'a>, into_tuples: bool) -> Result<Box<dyn Picker + 'a>> {
    with_picked_value!(source.chunk, into_tuples, |value| Ok(Box::new(PickedColumn {
        column: Column::new(value, source)?,
        lists: Scratch::new()
    })))
}

pub(super) fn open(query: Query<'_>) -> Result<Scan<'_>> {
    Scan::new(query, Design { tester, picker, tests_all: true, picks_all: false })
}
