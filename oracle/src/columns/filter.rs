//! Which rows a query's terms keep, by a look at each.

use super::decode::{Row, in_array, with_rows};
use lanebench_kernels::column::{Chunk, ValueType};
use lanebench_kernels::filter::{Constant, Term, Test};

/// A stored integer or decimal.
pub fn number(value_type: ValueType, stored: &[u8]) -> i128 {
    let bytes = in_array(value_type, stored);
    let sign = if bytes[bytes.len() - 1] < 0x80 { 0 } else { -1 };
    bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i128::from(byte))
}

/// SQL's LIKE, by trying every length for each `%`.
fn is_like(text: &[u8], pattern: &[u8]) -> bool {
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    let mut pattern = pattern.iter();
    while let Some(&sign) = pattern.next() {
        let plain = if sign == b'\\' { *pattern.next().unwrap_or(&sign) } else { sign };
        let before = std::mem::replace(&mut reached, vec![false; text.len() + 1]);
        for start in (0..=text.len()).filter(|&start| before[start]) {
            match (sign, text.get(start)) {
                (b'%', _) => {
                    reached[start..].fill(true);
                    break;
                }
                (b'_', Some(_)) => {
                    reached[start + 1 + text[start + 1..].iter().take_while(|&&byte| byte >> 6 == 2).count()] = true
                }
                (_, byte) if byte == Some(&plain) => reached[start + 1] = true,
                _ => {}
            }
        }
    }
    reached[text.len()]
}

fn as_constant(value_type: ValueType, stored: &[u8]) -> Constant {
    if value_type == ValueType::String {
        Constant::Text(stored.into())
    } else {
        Constant::Number(number(value_type, stored))
    }
}

fn passes(value_type: ValueType, row: Row<'_>, test: &Test) -> bool {
    let Some(stored) = row else { return *test == Test::IsNull };
    let value = &as_constant(value_type, stored);
    match test {
        Test::Between(low, high) => low <= value && value <= high,
        Test::In(constants) => constants.contains(value),
        Test::InSet(set, wanted) => set.constants().binary_search(value).is_ok() == *wanted,
        Test::Ranges(ranges) => {
            ranges.iter().any(|(low, end)| low <= value && end.as_ref().is_none_or(|end| value < end))
        }
        Test::Like(pattern) => is_like(stored, pattern),
        Test::NotLike(pattern) => !is_like(stored, pattern),
        other => *other == Test::IsNotNull,
    }
}

fn passing_rows(chunks: &[Chunk<'_>], Term { column, test }: &Term) -> Option<Vec<bool>> {
    let values = |chunk: &Chunk<'_>| -> Option<Vec<Option<Constant>>> {
        with_rows(chunk, 0, |rows| {
            rows.iter().map(|row| row.map(|stored| as_constant(chunk.value_type, stored))).collect()
        })
    };
    match test {
        Test::Any(branches) => {
            let none = vec![false; kept_rows(chunks, &[])?.len()];
            branches.iter().try_fold(none, |any, terms| {
                Some(any.iter().zip(kept_rows(chunks, terms)?).map(|(a, b)| a | b).collect())
            })
        }
        Test::Below(other) | Test::AtMost(other) => {
            let pairs = values(&chunks[*column])?.into_iter().zip(values(&chunks[*other])?);
            let holds = |(a, b): (Constant, Constant)| a < b || a == b && matches!(test, Test::AtMost(_));
            Some(pairs.map(|(a, b)| a.zip(b).is_some_and(holds)).collect())
        }
        _ => {
            let chunk = &chunks[*column];
            with_rows(chunk, 0, |rows| rows.iter().map(|&row| passes(chunk.value_type, row, test)).collect())
        }
    }
}

/// For each row of a row group, whether every term holds. `None` if a page is damaged.
pub fn kept_rows(chunks: &[Chunk<'_>], terms: &[Term]) -> Option<Vec<bool>> {
    let mut kept = vec![true; chunks[0].pages.iter().map(|page| page.rows).sum()];
    for term in terms {
        kept.iter_mut().zip(passing_rows(chunks, term)?).for_each(|(kept, passes)| *kept &= passes);
    }
    Some(kept)
}
