//! Which rows a query's terms keep, by a look at each.

use super::decode::{Row, in_array, with_rows};
use lanebench_kernels::column::{Chunk, ValueType};
use lanebench_kernels::filter::{Constant, Term, Test};
use std::cmp::Ordering;

/// A stored integer or decimal.
pub fn number(value_type: ValueType, stored: &[u8]) -> i128 {
    let bytes = in_array(value_type, stored);
    let sign = if bytes[bytes.len() - 1] < 0x80 { 0 } else { -1 };
    bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i128::from(byte))
}

fn passes(value_type: ValueType, row: Row<'_>, test: &Test) -> bool {
    let Some(stored) = row else { return *test == Test::IsNull };
    let order = |constant: &Constant| match constant {
        Constant::Number(constant) => number(value_type, stored).cmp(&i128::from(*constant)),
        Constant::Text(constant) => stored.cmp(constant),
    };
    match test {
        Test::Between(low, high) => order(low) != Ordering::Less && order(high) != Ordering::Greater,
        Test::In(constants) => constants.iter().any(|constant| order(constant) == Ordering::Equal),
        Test::IsNull => false,
        Test::IsNotNull => true,
    }
}

/// For each row of a row group, whether every term holds. `None` if a page is damaged.
pub fn kept_rows(chunks: &[Chunk<'_>], terms: &[Term]) -> Option<Vec<bool>> {
    let mut kept = vec![true; chunks[0].pages.iter().map(|page| page.rows).sum()];
    for Term { column, test } in terms {
        let chunk = &chunks[*column];
        with_rows(chunk, 0, |rows| {
            kept.iter_mut().zip(rows).for_each(|(kept, &row)| *kept &= passes(chunk.value_type, row, test));
        })?;
    }
    Some(kept)
}
