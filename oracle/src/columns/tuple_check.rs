//! Checks every byte of a batch of tuples: a kernel writes over a known pattern, between guard pages.

use super::Row;
use crate::guard::{Border, Output};
use crate::mismatch::{self, show_bytes};
use crate::{Checked, Refusal};
use lanebench_kernels::column::Layout;

/// A batch for a kernel to fill, and what it should hold afterwards.
pub struct TupleCheck {
    layout: Layout,
    pattern: Vec<u8>,
    expected: Vec<u8>,
    actual: Output<u8>,
}

impl TupleCheck {
    /// For batches of up to `capacity` rows.
    pub fn new(layout: Layout, capacity: usize, border: Border) -> Self {
        let (null_byte, null_mask) = layout.null_flag();
        let mut pattern: Vec<u8> = (0..capacity * layout.width()).map(|at| (at * 151 + 17) as u8).collect();
        pattern.chunks_exact_mut(layout.width()).for_each(|tuple| tuple[null_byte] &= !null_mask);
        Self { layout, actual: Output::new("`tuples`", &pattern, border), expected: pattern.clone(), pattern }
    }

    /// The most rows in a batch.
    pub fn capacity(&self) -> usize {
        self.pattern.len() / self.layout.width()
    }

    /// The batch for a kernel to fill.
    pub fn blank(&mut self) -> &mut [u8] {
        self.actual.copy_from_slice(&self.pattern);
        &mut self.actual
    }

    /// The batch must hold a window that starts at row `first`: one of `values` for each level that is not 0.
    pub fn compare_window(&mut self, first: usize, levels: &[u8], values: &[u8]) -> Checked<()> {
        let mut values = values.chunks_exact(self.layout.slot().len());
        let rows: Vec<Row<'_>> = levels.iter().map(|&level| (level > 0).then(|| values.next()).flatten()).collect();
        let numbers: Vec<usize> = (first..first + rows.len()).collect();
        self.compare(&numbers, |number| rows[number - first], |slot, stored| slot == stored)
    }

    /// The batch must hold the rows with these `numbers`, and be unchanged elsewhere. `holds` says
    /// whether a slot is right for a row's stored bytes.
    pub fn compare<'r>(
        &mut self,
        numbers: &[usize],
        row: impl Fn(usize) -> Row<'r>,
        holds: impl Fn(&[u8], &[u8]) -> bool,
    ) -> Checked<()> {
        let layout = self.layout;
        let width = self.layout.width();
        let (null_byte, null_mask) = self.layout.null_flag();
        let written = |place: usize| {
            let tuple = &self.actual[place * width..][..width];
            (tuple[null_byte] & null_mask == 0).then(|| &tuple[layout.slot()])
        };
        self.expected.copy_from_slice(&self.pattern);
        let tuples = self.actual.chunks_exact(width).zip(self.expected.chunks_exact_mut(width));
        for (&number, (actual, expected)) in numbers.iter().zip(tuples) {
            let stored = row(number);
            let is_null = actual[null_byte] & null_mask != 0;
            if stored.map_or(!is_null, |stored| is_null || !holds(&actual[layout.slot()], stored)) {
                let place = |near: usize| numbers.binary_search(&near).ok();
                let expected = |near| place(near).map(|_| show_bytes(row(near)));
                return Err(mismatch::at("row", number, expected, |near| {
                    place(near).map(|place| show_bytes(written(place)))
                }));
            }
            expected[null_byte] |= if is_null { null_mask } else { 0 };
            expected[layout.slot()].copy_from_slice(&actual[layout.slot()]);
            if let Some(position) = layout.position() {
                expected[position].copy_from_slice(&number.to_le_bytes());
            }
        }
        if self.actual[..] == self.expected {
            return Ok(());
        }
        let at = self.actual.iter().zip(&self.expected).take_while(|(actual, expected)| actual == expected).count();
        let tuple = numbers
            .get(at / width)
            .map_or("a tuple past the last row".into(), |number| format!("the tuple of row {number}"));
        Err(Refusal::Wrong(format!(
            "byte {} of {tuple}, outside the slot, differs from the oracle's: expected {:#04x}, actual {:#04x}",
            at % width,
            self.expected[at],
            self.actual[at]
        )))
    }
}
