//! The DELTA encodings and BYTE_STREAM_SPLIT, a bit and a byte at a time.

use super::stored::{plain_size, take};
use lanebench_kernels::column::{Encoding, Page, ValueType};

/// Shared prefixes let a small page stand for any amount of text.
const MOST_BYTES: usize = 1 << 30;

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    Some(take(bytes, len)?.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}

fn zigzag(bytes: &mut &[u8]) -> Option<u64> {
    varint(bytes).map(|value| if value % 2 == 0 { value / 2 } else { !(value / 2) })
}

/// The first `count` values of a DELTA_BINARY_PACKED stream. With `to_end` it moves `bytes` past them all.
fn deltas(bytes: &mut &[u8], count: usize, to_end: bool) -> Option<Vec<u64>> {
    let per_block = varint(bytes)? as usize;
    let miniblocks = varint(bytes)? as usize;
    let total = varint(bytes)? as usize;
    let per_miniblock = per_block.checked_div(miniblocks).filter(|&each| each > 0)?;
    let mut values = vec![zigzag(bytes)?];
    let mut passed = 1_usize;
    let end = Some(if to_end { total } else { count }).filter(|_| count <= total)?;
    while passed < end {
        let least = zigzag(bytes)?;
        for &width in take(bytes, miniblocks)? {
            if passed >= end {
                break;
            }
            let width = Some(usize::from(width)).filter(|&width| width <= 64)?;
            for index in 0..per_miniblock.min(count.saturating_sub(values.len())) {
                let mut bits = (index * width..(index + 1) * width).rev();
                let delta = bits.try_fold(0, |delta: u64, bit| {
                    Some(delta << 1 | u64::from(bytes.get(bit / 8)? >> (bit % 8) & 1))
                })?;
                values.push(values.last()?.wrapping_add(least).wrapping_add(delta));
            }
            *bytes = bytes.get(per_miniblock.checked_mul(width)? / 8..).unwrap_or_default();
            passed = passed.saturating_add(per_miniblock);
        }
    }
    Some(values)
}

fn strings(mut bytes: &[u8], count: usize) -> Option<Vec<&[u8]>> {
    deltas(&mut bytes, count, true)?.into_iter().map(|len| take(&mut bytes, len as u32 as usize)).collect()
}

/// The page's first `count` values as PLAIN stores them.
pub(super) fn to_plain(page: &Page<'_>, value_type: ValueType, count: usize) -> Option<Vec<u8>> {
    let mut bytes = page.values;
    let size = plain_size(value_type);
    let mut plain = Vec::new();
    let mut push = |value: &[u8]| {
        plain.extend(size.is_none().then(|| (value.len() as u32).to_le_bytes()).into_iter().flatten());
        plain.extend(value);
        (size.is_none_or(|size| size == value.len()) && plain.len() <= MOST_BYTES).then_some(())
    };
    match page.encoding {
        _ if count == 0 => {}
        Encoding::Delta => {
            deltas(&mut bytes, count, false)?.iter().try_for_each(|value| push(value.to_le_bytes().get(..size?)?))?
        }
        Encoding::DeltaLength => strings(bytes, count)?.into_iter().try_for_each(push)?,
        Encoding::DeltaString => {
            let prefixes = deltas(&mut bytes, count, true)?;
            let mut value = Vec::new();
            for (prefix, suffix) in prefixes.into_iter().zip(strings(bytes, count)?) {
                value = [value.get(..prefix as u32 as usize)?, suffix].concat();
                push(&value)?;
            }
        }
        Encoding::ByteStreamSplit => {
            let stored = Some(bytes.len() / size?)
                .filter(|&stored| stored >= count && stored * size.unwrap_or(0) == bytes.len())?;
            (0..count)
                .try_for_each(|index| push(&bytes[index..].iter().step_by(stored).copied().collect::<Vec<_>>()))?;
        }
        _ => return None,
    }
    Some(plain)
}
