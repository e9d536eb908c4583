//! Snappy's raw format, a byte at a time.

/// The next `count` bytes as a number, the lowest first.
fn number(bytes: &mut &[u8], count: usize) -> Option<usize> {
    Some(bytes.split_off(..count)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

/// The block's bytes, unless it is damaged or has another length than `len`.
pub fn decompress(mut block: &[u8], len: usize) -> Option<Vec<u8>> {
    let bytes = &mut block;
    let header = bytes.split_off(..=bytes.iter().take(5).position(|&byte| byte < 0x80)?)?;
    (header.iter().rev().fold(0, |len, &byte| len << 7 | usize::from(byte & 0x7f)) == len).then_some(())?;
    let mut out: Vec<u8> = Vec::new();
    while let Some(tag) = number(bytes, 1) {
        let (count, offset) = match (tag % 4, tag / 4) {
            (0, short) => {
                let count = if short < 60 { short } else { number(bytes, short - 59)? } + 1;
                out.extend(bytes.split_off(..count)?);
                continue;
            }
            (1, rest) => (4 + rest % 8, rest / 8 * 256 + number(bytes, 1)?),
            (2, rest) => (1 + rest, number(bytes, 2)?),
            (_, rest) => (1 + rest, number(bytes, 4)?),
        };
        for _ in 0..count {
            out.push(*out.get(out.len().checked_sub(offset)?)?);
        }
    }
    (out.len() == len).then_some(out)
}

/// A block of so many elements of any kind, not only those that a compressor would choose, and its length. `below`
/// draws a number that is less than its argument.
pub fn any_block(count: usize, below: &mut dyn FnMut(usize) -> usize) -> (Vec<u8>, usize) {
    let (mut elements, mut len) = (Vec::new(), 0_usize);
    let longest = [3, 8, 17, 64, 400][below(5)];
    let has_keys = below(3) == 0;
    for _ in 0..count {
        // A 64-bit key that shares its high bytes with the one before.
        let is_key = has_keys && len >= 8 && below(10) > 0;
        let count = 1 + below(if is_key { 3 } else { longest });
        if is_key || len == 0 || below(5) < 2 {
            let extra = if count > 60 || below(50) == 0 { 2 + below(3) } else { 0 };
            elements.push(((if extra > 0 { 59 + extra } else { count - 1 }) << 2) as u8);
            elements.extend(&(count - 1).to_le_bytes()[..extra]);
            elements.extend((0..count).map(|_| below(256) as u8));
            len += count;
            if !is_key {
                continue;
            }
        }
        let furthest = [3, 9, 40, 2047, 65_535][below(5)];
        let (count, offset) = if is_key { (8 - count, 8) } else { (count.min(64), 1 + below(len.min(furthest))) };
        if (4..12).contains(&count) && offset < 2048 {
            elements.extend([(offset >> 8 << 5 | (count - 4) << 2 | 1) as u8, offset as u8]);
        } else {
            let (kind, size) = if below(50) == 0 { (3, 4) } else { (2, 2) };
            elements.push(((count - 1) << 2 | kind) as u8);
            elements.extend(&offset.to_le_bytes()[..size]);
        }
        len += count;
    }
    let last = len.max(1).ilog2() / 7;
    let header = (0..=last).map(|step| (len >> (7 * step)) as u8 & 0x7f | u8::from(step < last) << 7);
    (header.chain(elements).collect(), len)
}
