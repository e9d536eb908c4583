//! One value at a time: Impala's `MaterializeValueBatch`, and the same loop at its tightest.

use super::impala::{Column, State, Strategy};
use crate::column::value::Value;
use crate::column::{Result, Rows, WINDOW};

pub(super) struct PerValue;

impl Strategy for PerValue {
    const PER_VALUE: bool = true;

    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()> {
        Tight::materialize(column, levels, rows)
    }
}

/// Returns how many of `rows` it filled.
pub(super) fn materialize<V: Value>(mut state: &mut State<'_, V>, rows: Rows<'_, V::Slot>) -> Result<usize> {
    match state.column.plain {
        Some(_) => each_row::<V, true>(&mut state, rows),
        None => each_row::<V, false>(&mut state, rows),
    }
}

/// In C++ a store to a tuple may alias the reader, so its members are stored and reloaded around
/// each one. Rust would prove a `&mut State` argument distinct and keep them in registers. Behind
/// a second reference it knows only what the C++ compiler knows.
#[inline(never)]
fn each_row<V: Value, const PLAIN: bool>(state: &mut &mut State<'_, V>, mut rows: Rows<'_, V::Slot>) -> Result<usize> {
    let state = &mut **state;
    let mut row = 0;
    while state.cache_next < state.cache_len && row < rows.len() {
        if state.range_end == Some(state.current_row) {
            break;
        }
        let level = state.cache[state.cache_next % WINDOW];
        state.cache_next += 1;
        state.current_row += 1;
        if let Some(positions) = &mut rows.positions {
            positions.set(row, state.current_row as u64 - 1);
        }
        let column = &mut state.column;
        if level >= column.max_level {
            let stored = match &mut column.plain {
                Some(bytes) if PLAIN => column.value.take(bytes)?,
                _ => column.dictionary.next_value()?,
            };
            if column.value.is_valid(stored) {
                rows.slots.set(row, column.value.convert(stored));
            } else {
                rows.set_null(row);
            }
        } else {
            rows.set_null(row);
        }
        row += 1;
    }
    Ok(row)
}

pub(super) struct Tight;

impl Strategy for Tight {
    #[inline(never)]
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()> {
        if let Some(mut bytes) = column.plain {
            tight_loop(
                levels,
                column.max_level,
                rows,
                #[inline(always)]
                || column.value.take(&mut bytes),
            )?;
            column.plain = Some(bytes);
        } else {
            let mut pending = column.dictionary.pending;
            tight_loop(
                levels,
                column.max_level,
                rows,
                #[inline(always)]
                || column.dictionary.next_value_from(&mut pending),
            )?;
            column.dictionary.pending = pending;
        }
        Ok(())
    }
}

#[inline(always)]
fn tight_loop<T: bytemuck::Pod>(
    levels: &[u8],
    max_level: u8,
    mut rows: Rows<'_, T>,
    mut next: impl FnMut() -> Result<T>,
) -> Result<()> {
    let mut rows = rows.slice(0..levels.len());
    for (row, &level) in levels.iter().enumerate() {
        if level >= max_level {
            rows.slots.set(row, next()?);
        } else {
            rows.set_null(row);
        }
    }
    Ok(())
}
