//! A third reading of "capping literal runs": each NULL ends a batch of values.

use super::state::{Column, Strategy};
use crate::column::value::Value;
use crate::column::{Result, Rows};
use crate::scatter::scalar::stretches;

pub(super) struct CutAtNull;

impl Strategy for CutAtNull {
    #[inline(never)]
    fn materialize<V: Value>(column: &mut Column<'_, V>, levels: &[u8], mut rows: Rows<'_, V::Stored>) -> Result<()> {
        for stretch in stretches(levels, column.max_level) {
            if !stretch.is_empty() {
                column.decode(rows.slots.slice(stretch.clone()))?;
            }
            if stretch.end < levels.len() {
                rows.set_null(stretch.end);
            }
        }
        Ok(())
    }
}
