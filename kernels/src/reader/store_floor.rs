//! A bound on every reader: its stores, with nothing decoded.

use crate::column::value::{Value, with_value};
use crate::column::{DecodeError, Result, Rows, Tuples, ValueType};

/// Fills every slot with the byte `fill`, unless all rows are NULL, and sets the null bits of `null_rows`.
pub fn store_floor(tuples: &mut Tuples<'_>, value_type: ValueType, fill: u8, null_rows: &[u32]) -> Result<()> {
    fn store<V: Value>(_value: V, tuples: &mut Tuples<'_>, fill: u8, null_rows: &[u32]) -> Result<()> {
        let mut rows = Rows::<V::Slot>::new(tuples)?;
        if null_rows.len() >= rows.len() {
            if null_rows.iter().copied().fold(0, u32::max) as usize >= rows.len() && !null_rows.is_empty() {
                return Err(DecodeError::BadRequest);
            }
            rows.set_all_null_unrolled();
            return Ok(());
        }
        let slot = bytemuck::pod_read_unaligned(&[fill; 16][..size_of::<V::Slot>()]);
        rows.slots.update(|_, _| slot);
        for &row in null_rows {
            if row as usize >= rows.len() {
                return Err(DecodeError::BadRequest);
            }
            rows.set_null(row as usize);
        }
        Ok(())
    }
    with_value!(value_type, |value| store(value, tuples, fill, null_rows))
}
