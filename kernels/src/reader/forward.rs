//! The fix that IMPALA-15427 proposes.

use super::state::{Column, Strategy};
use crate::column::value::Value;
use crate::column::{Result, Rows};
use crate::scatter::scalar::forward;

pub(super) struct Forward;

impl Strategy for Forward {
    #[inline(never)]
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], rows: Rows<'_, V::Stored>) -> Result<()> {
        column.decode_dense(column.count_present(levels))?;
        forward(levels, column.max_level, &column.dense[..], rows);
        Ok(())
    }
}
