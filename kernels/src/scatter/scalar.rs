//! Scatters driven by a byte per level.

use super::{Scatter, Window};
use crate::column::Rows;
use bytemuck::Pod;
use std::ops::Range;

pub(super) struct Branching;

impl Scatter for Branching {
    fn scatter<V: Pod>(window: &Window<'_>, values: &[V], rows: Rows<'_, V>) {
        forward(window.levels, 1, values, rows);
    }
}

#[inline(always)]
pub(crate) fn forward<V: Pod>(levels: &[u8], max_level: u8, values: &[V], mut rows: Rows<'_, V>) {
    let mut rows = rows.slice(0..levels.len());
    let mut next = 0;
    for (row, &level) in levels.iter().enumerate() {
        if level >= max_level {
            rows.slots.set(row, values[next]);
            next += 1;
        } else {
            rows.set_null(row);
        }
    }
}

pub(super) struct BranchFree;

impl Scatter for BranchFree {
    fn scatter<V: Pod>(window: &Window<'_>, values: &[V], mut rows: Rows<'_, V>) {
        let Some(last) = values.len().checked_sub(1) else { return rows.set_all_null() };
        let mut rows = rows.slice(0..window.levels.len());
        let mut next = 0;
        for (row, &level) in window.levels.iter().enumerate() {
            rows.slots.set(row, values[last.min(next)]);
            rows.set_null_if(row, level == 0);
            next += usize::from(level != 0);
        }
    }
}

pub(super) struct RunByRun;

impl Scatter for RunByRun {
    fn scatter<V: Pod>(window: &Window<'_>, mut values: &[V], mut rows: Rows<'_, V>) {
        for stretch in stretches(window.levels, 1) {
            rows.slots.slice(stretch.clone()).copy_from(values, |value| value);
            values = &values[stretch.len()..];
            if stretch.end < rows.len() {
                rows.set_null(stretch.end);
            }
        }
    }
}

/// The stretches of present rows, empty ones too. Each ends at a NULL or at the end.
#[inline(always)]
pub(crate) fn stretches(levels: &[u8], max_level: u8) -> impl Iterator<Item = Range<usize>> {
    levels.split(move |&level| level < max_level).scan(0, |start, stretch| {
        let range = *start..*start + stretch.len();
        *start = range.end + 1;
        Some(range)
    })
}

pub(super) struct Backward;

impl Scatter for Backward {
    fn scatter<V: Pod>(window: &Window<'_>, values: &[V], mut rows: Rows<'_, V>) {
        rows.slots.slice(0..values.len()).copy_from(values, |value| value);
        backward(window.levels, 1, values.len(), rows);
    }
}

/// Moves the values in the first `present` tuples to their rows.
#[inline(always)]
pub(crate) fn backward<V: Pod>(levels: &[u8], max_level: u8, mut present: usize, mut rows: Rows<'_, V>) {
    let mut rows = rows.slice(0..levels.len());
    for (row, &level) in levels.iter().enumerate().rev() {
        if level < max_level {
            rows.set_null(row);
        } else if present > row {
            break; // No NULL precedes: the rest is in place.
        } else {
            present -= 1;
            rows.slots.set(row, rows.slots.get(present));
        }
    }
}
