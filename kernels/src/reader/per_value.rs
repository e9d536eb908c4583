//! One value at a time: Impala's `MaterializeValueBatch`, and the same loop at its tightest.

use super::state::{Column, State, Strategy};
use crate::column::value::Value;
use crate::column::{Result, Rows, WINDOW};

pub(crate) struct PerValue;

impl Strategy for PerValue {
    const PER_VALUE: bool = true;

    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()> {
        Tight::materialize(column, levels, rows)
    }
}

/// Where a loop's values come from. As in Impala, each gets a loop of its own.
pub(super) const PLAIN: u8 = 0;
pub(super) const DICTIONARY: u8 = 1;
/// Impala has no such path. Ours decodes a window's values ahead, and hands them out one at a time.
pub(super) const ENCODED: u8 = 2;

impl<V: Value> State<'_, V> {
    /// Decodes the values of the next `count` cached levels for an [`ENCODED`] loop.
    pub(super) fn decode_ahead(&mut self, count: usize) -> Result<()> {
        self.column.dense_next = 0;
        self.column.decode_dense(self.column.count_present(&self.cache[self.cache_next..][..count]))
    }
}

impl<V: Value> Column<'_, V> {
    /// `ReadSlot`, or the null bit.
    #[inline(always)]
    pub(super) fn read_slot<const SOURCE: u8>(
        &mut self,
        level: u8,
        rows: &mut Rows<'_, V::Slot>,
        row: usize,
    ) -> Result<()> {
        if level >= self.max_level {
            let stored = match &mut self.plain {
                Some(bytes) if SOURCE == PLAIN => self.value.take(bytes)?,
                _ if SOURCE == ENCODED => {
                    self.dense_next += 1;
                    self.dense[(self.dense_next - 1) % WINDOW]
                }
                _ => self.dictionary.next_value()?,
            };
            if self.value.is_valid(stored) {
                rows.slots.set(row, self.value.convert(stored));
            } else {
                rows.set_null(row);
            }
        } else {
            rows.set_null(row);
        }
        Ok(())
    }
}

/// Returns how many of `rows` it filled.
pub(super) fn materialize<V: Value>(mut state: &mut State<'_, V>, rows: Rows<'_, V::Slot>) -> Result<usize> {
    match state.column.plain {
        Some(_) => each_row::<V, PLAIN>(&mut state, rows),
        None if state.column.is_encoded => {
            state.decode_ahead(rows.len()).and_then(|()| each_row::<V, ENCODED>(&mut state, rows))
        }
        None => each_row::<V, DICTIONARY>(&mut state, rows),
    }
}

/// In C++ a store to a tuple may alias the reader, so its members are stored and reloaded around
/// each one. Rust would prove a `&mut State` argument distinct and keep them in registers. Behind
/// a second reference it knows only what the C++ compiler knows.
#[inline(never)]
fn each_row<V: Value, const SOURCE: u8>(state: &mut &mut State<'_, V>, mut rows: Rows<'_, V::Slot>) -> Result<usize> {
    let state = &mut **state;
    let mut row = 0;
    while state.cache_next < state.cache_len && row < rows.len() {
        if state.range_end == state.current_row {
            break;
        }
        let level = state.cache[state.cache_next % WINDOW];
        state.cache_next += 1;
        state.current_row += 1;
        if let Some(positions) = &mut rows.positions {
            positions.set(row, state.current_row as u64 - 1);
        }
        state.column.read_slot::<SOURCE>(level, &mut rows, row)?;
        row += 1;
    }
    Ok(row)
}

pub(super) struct Tight;

impl Strategy for Tight {
    #[inline(never)]
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()> {
        if column.is_encoded {
            return super::forward::Forward::materialize(column, levels, rows);
        }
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
