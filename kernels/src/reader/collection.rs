//! Impala's path for a column inside a collection: a tuple for each item. The ticket's fix leaves it alone.

use super::cursor::{Cursor, Stretch};
use super::per_value::{DICTIONARY, ENCODED, PLAIN};
use super::state::{FillLimit, State};
use crate::column::value::Value;
use crate::column::{Result, Rows, WINDOW};

/// Takes as many cached entries as `rows` has tuples, and returns how many of those it filled. The
/// second reference keeps the state in memory, as in `per_value`.
#[inline(never)]
fn each_entry<V: Value, const SOURCE: u8>(
    state: &mut &mut State<'_, V>,
    item_level: u8,
    mut rows: Rows<'_, V::Slot>,
) -> Result<usize> {
    let state = &mut **state;
    let mut row = 0;
    let Some(repetition) = &mut state.repetition else { return Ok(0) };
    for _ in 0..rows.len() {
        state.current_row += usize::from(repetition.pop()? == 0);
        let level = state.cache[state.cache_next % WINDOW];
        state.cache_next += 1;
        if level >= item_level {
            state.column.read_slot::<SOURCE>(level, &mut rows, row)?;
            row += 1;
        }
    }
    Ok(row)
}

/// Returns how many entries it took, and how many tuples it filled.
fn read_stretch<V: Value>(
    mut state: &mut State<'_, V>,
    stretch: Stretch,
    batch: &mut Rows<'_, V::Slot>,
) -> Result<(usize, usize)> {
    let space = stretch.batch;
    let item_level = state.repetition.as_ref().map_or(0, |repetition| repetition.collection.innermost());
    // As in Impala, a repeated run reads no repetition levels: only positions and page filtering need them.
    if let Some(level) = state.repeated_level(stretch.page_left, FillLimit::Window)? {
        let count = state.levels.take(space.len())?.1;
        let mut rows = batch.slice(space.start..space.start + count);
        match level {
            _ if level < item_level.into() => return Ok((count, 0)),
            _ if level < state.column.max_level.into() => rows.set_all_null(),
            _ => state.column.read_slots(rows)?,
        }
        return Ok((count, count));
    }
    let count = space.len().min(state.cache_len - state.cache_next);
    let rows = batch.slice(space.start..space.start + count);
    let filled = match state.column.plain {
        Some(_) => each_entry::<V, PLAIN>(&mut state, item_level, rows),
        None if state.column.is_encoded => {
            state.decode_ahead(count).and_then(|()| each_entry::<V, ENCODED>(&mut state, item_level, rows))
        }
        None => each_entry::<V, DICTIONARY>(&mut state, item_level, rows),
    };
    Ok((count, filled?))
}

#[inline(never)]
pub(super) fn read<'a, V: Value>(
    cursor: &mut Cursor<'a>,
    state: &mut State<'a, V>,
    mut batch: Rows<'_, V::Slot>,
) -> Result<usize> {
    cursor.fill_items(state, batch.len(), |state, stretch| read_stretch(state, stretch, &mut batch))
}
