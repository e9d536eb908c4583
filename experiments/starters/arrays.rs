//! A reader of a nullable column into Arrow arrays, one value at a time. `column` opens and walks the pages.

mod column;
mod lanebench;
mod runs;

use column::Column;
use lanebench::Array;

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_read_array(column: &mut Column<'_>, array: &mut Array, capacity: usize) -> usize {
    let mut values = vec![0; capacity * column.size];
    let mut validity = vec![0; capacity.div_ceil(8)];
    let mut rows = 0;
    for (slot, value) in values.chunks_exact_mut(column.size).zip(&mut *column) {
        if let Some(value) = value {
            slot.copy_from_slice(value);
            validity[rows / 8] |= 1 << (rows % 8);
        }
        rows += 1;
    }
    *array = Array { values: values.as_ptr(), validity: validity.as_ptr() };
    column.array = [values, validity];
    rows
}
