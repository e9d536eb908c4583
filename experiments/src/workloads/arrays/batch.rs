//! Output in any variant's own memory, and its audit.

use crate::abi::scan::{Delivered, OpenScan};
use crate::{Audit, Checked, Refusal, Turn};
use lanebench_kernels::column::ValueType;
use lanebench_oracle::columns::{self as oracle, List, PageRun, Row};
use lanebench_oracle::mismatch;
use std::hint::black_box;
use std::ops::Range;

/// A timed run has this many values verified.
const SPOT_ROWS: usize = 1024;

/// Only an audit calls the closures, so handing one over costs nothing.
pub(crate) enum Batch<'a> {
    /// How many values, and each one's bytes unless it is NULL.
    Values(usize, &'a dyn Fn(usize) -> Row<'a>),
    /// How many lists, and each of them.
    Lists(usize, &'a dyn Fn(usize) -> List),
    /// The memory that holds some of the output.
    Buffer(&'a [u64]),
}

/// Takes the next rows of the column with this number.
pub(crate) type Sink<'s> = &'s mut dyn FnMut(usize, Batch<'_>);
/// Answers the whole query once.
pub(crate) type Read<'a> = Box<dyn Fn(Sink<'_>) -> Checked<()> + 'a>;

/// A boolean as the oracle has it.
pub(crate) fn truth(value: bool) -> &'static [u8] {
    if value { &[1] } else { &[0] }
}

pub(crate) fn is_set(words: &[u64], bit: usize) -> bool {
    words[bit / 64] >> (bit % 64) & 1 == 1
}

/// What a kernel delivers, as batches.
pub(crate) fn read_delivered<'a>(scan: OpenScan) -> Read<'a> {
    Box::new(move |sink| {
        scan.run(&mut |batch: &Delivered| match batch.holds_lists() {
            true => sink(batch.column, Batch::Lists(batch.rows, &|row| batch.extent(row).map(|(_, len)| len))),
            false => sink(batch.column, Batch::Values(batch.rows, &|row| batch.value(row))),
        })
    })
}

/// One column of a right answer.
#[derive(Default)]
pub(crate) struct Expected {
    is_text: bool,
    bytes: Vec<u8>,
    places: Vec<Option<Range<usize>>>,
    lists: Vec<List>,
}

impl Expected {
    /// The oracle's reading of some row groups, of which it keeps the rows that `is_kept` passes by number.
    pub(crate) fn of(groups: &[PageRun], is_kept: impl Fn(usize) -> bool) -> Checked<Self> {
        let mut expected = Self::default();
        let mut numbers = 0..;
        for group in groups {
            expected.is_text = group.chunk.value_type == ValueType::String;
            let keep = |rows: &[Row<'_>]| {
                for (row, _) in rows.iter().zip(&mut numbers).filter(|(_, number)| is_kept(*number)) {
                    let start = expected.bytes.len();
                    expected
                        .bytes
                        .extend(row.iter().flat_map(|stored| oracle::in_array(group.chunk.value_type, stored)));
                    expected.places.push(row.map(|_| start..expected.bytes.len()));
                }
            };
            let item_level = group.item_levels.last().copied().unwrap_or(0);
            let lists = oracle::with_rows(&group.chunk.view(), item_level, keep).and(oracle::lists(group));
            expected.lists.extend(lists.ok_or_else(|| Refusal::Skipped(oracle::DAMAGED.into()))?.concat());
        }
        Ok(expected)
    }

    pub(crate) fn rows(&self) -> usize {
        self.places.len()
    }

    /// A number may come in more or fewer bytes than the oracle's.
    fn agrees(&self, expected: Row<'_>, actual: Row<'_>) -> bool {
        let extended = |bytes: &[u8], at: usize| {
            bytes.get(at).copied().unwrap_or(if bytes.last() >= Some(&0x80) { 0xff } else { 0 })
        };
        let is_same_number =
            |(a, b): (&[u8], &[u8])| (0..a.len().max(b.len())).all(|at| extended(a, at) == extended(b, at));
        expected == actual || !self.is_text && expected.zip(actual).is_some_and(is_same_number)
    }

    /// Compares some `rows` of the column with a batch that starts at `first`.
    fn compare<'a>(&self, rows: Range<usize>, first: usize, value: &dyn Fn(usize) -> Row<'a>) -> Checked<()> {
        let expected = |row: usize| self.places.get(row).map(|place| place.clone().map(|place| &self.bytes[place]));
        let actual = |row: usize| rows.contains(&row).then(|| value(row - first));
        let is_right = |row: &usize| expected(*row).zip(actual(*row)).is_some_and(|(a, b)| self.agrees(a, b));
        match rows.clone().find(|row| !is_right(row)) {
            Some(row) => Err(mismatch::at(
                "row",
                row,
                |near| expected(near).map(mismatch::show_bytes),
                |near| actual(near).map(mismatch::show_bytes),
            )),
            None => Ok(()),
        }
    }
}

/// Runs `read`, and verifies as much as the turn asks against the columns that `expected` gives.
pub(crate) fn run<'e>(
    turn: &mut Turn<'_>,
    read: &Read<'_>,
    expected: impl FnOnce() -> &'e Checked<Vec<Expected>>,
) -> Checked<()> {
    if turn.audit == Audit::Nothing {
        return read(&mut |_, batch| _ = black_box(batch));
    }
    let columns = turn.untimed(expected).as_ref().map_err(Refusal::clone)?;
    let audit = turn.audit;
    let audited = |column: usize| match audit {
        Audit::Spot(secret) if secret % columns.len() != column => 0..0,
        Audit::Spot(secret) => {
            let start = secret / columns.len() % columns[column].places.len().max(1);
            start..start + SPOT_ROWS
        }
        _ => 0..usize::MAX,
    };
    let mut counts = vec![0; columns.len()];
    let mut lists = vec![Vec::new(); columns.len()];
    let mut outcome = Ok(());
    read(&mut |column, batch| match batch {
        _ if outcome.is_err() => {}
        _ if column >= columns.len() => outcome = Err(Refusal::wrong("it gave a column that was not asked for")),
        Batch::Values(len, value) => {
            let first = counts[column];
            let rows = audited(column).start.max(first)..audited(column).end.min(first + len);
            counts[column] += len;
            if !rows.is_empty() {
                outcome = turn.verify(|| columns[column].compare(rows, first, value));
            }
        }
        Batch::Lists(len, list) if audit == Audit::Whole => lists[column].extend((0..len).map(list)),
        Batch::Lists(..) | Batch::Buffer(_) => {}
    })?;
    outcome?;
    turn.verify(|| {
        for ((expected, count), lists) in columns.iter().zip(counts).zip(lists) {
            mismatch::compare_count("row", expected.places.len(), count)?;
            if audit == Audit::Whole {
                mismatch::compare("the length of list", &expected.lists, &lists)?;
            }
        }
        Ok(())
    })
}
