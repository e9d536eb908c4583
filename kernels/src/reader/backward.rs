//! Two readings of the ticket's "spreading values backwards in place".

use super::state::{Column, Strategy};
use crate::column::value::Value;
use crate::column::{Result, Rows};
use crate::scatter::scalar::backward;

/// Two strided passes over the tuples.
pub(super) struct InTuples;

impl Strategy for InTuples {
    #[inline(never)]
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], mut rows: Rows<'_, V::Stored>) -> Result<()> {
        let present = column.count_present(levels);
        column.decode(rows.slots.slice(0..present))?;
        backward(levels, column.max_level, present, rows);
        Ok(())
    }
}

/// As Arrow spreads, then one strided pass.
pub(super) struct InBuffer;

impl Strategy for InBuffer {
    #[inline(never)]
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], mut rows: Rows<'_, V::Stored>) -> Result<()> {
        let mut present = column.count_present(levels);
        column.decode_dense(present)?;
        let dense = &mut column.dense[..levels.len()];
        let max_level = column.max_level;
        for (row, &level) in levels.iter().enumerate().rev() {
            if level >= max_level {
                present -= 1;
                dense[row] = dense[present];
            } else {
                rows.set_null(row);
            }
        }
        rows.slots.copy_from(dense, |value| value);
        Ok(())
    }
}
