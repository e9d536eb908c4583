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

/// Draws a number that is less than its argument.
type Below<'a> = &'a mut dyn FnMut(usize) -> usize;

struct Writer<'a> {
    elements: Vec<u8>,
    len: usize,
    below: Below<'a>,
}

impl Writer<'_> {
    fn literal(&mut self, count: usize) {
        let extra = if count > 60 || (self.below)(50) == 0 {
            (2 + (self.below)(3)).max(2 + usize::from(count > 1 << 16))
        } else {
            0
        };
        self.elements.push(((if extra > 0 { 59 + extra } else { count - 1 }) << 2) as u8);
        self.elements.extend(&(count - 1).to_le_bytes()[..extra]);
        self.elements.extend((0..count).map(|_| (self.below)(256) as u8));
        self.len += count;
    }

    fn copy(&mut self, count: usize, offset: usize) {
        let offset = offset.min(self.len);
        if (4..12).contains(&count) && offset < 2048 && (self.below)(30) > 0 {
            self.elements.extend([(offset >> 8 << 5 | (count - 4) << 2 | 1) as u8, offset as u8]);
        } else {
            let (kind, size) = if (self.below)(50) == 0 { (3, 4) } else { (2, 2) };
            self.elements.push(((count - 1) << 2 | kind) as u8);
            self.elements.extend(&offset.to_le_bytes()[..size]);
        }
        self.len += count;
    }

    fn any_offset(&mut self) -> usize {
        let furthest = [3, 9, 40, 2047, 65_535][(self.below)(5)];
        1 + (self.below)(furthest)
    }

    /// A 64-bit number that shares its high bytes with an earlier one.
    fn number(&mut self, fresh: usize, offset: usize) {
        if fresh > 0 {
            self.literal(fresh);
        }
        self.copy(8 - fresh, offset);
    }
}

/// A block of so many steps, and its length. It has elements of any kind, not only those that a compressor would choose,
/// and perhaps mostly those that columns of 64-bit numbers give.
pub fn any_block(steps: usize, below: Below<'_>) -> (Vec<u8>, usize) {
    let (longest, usual_shape) = ([3, 8, 17, 64, 400][below(5)], below(6));
    let mut writer = Writer { elements: Vec::new(), len: 0, below };
    for _ in 0..steps {
        let [count, fresh, values, shape, strays] = [longest, 6, 9, 6, 20].map(&mut *writer.below);
        let offset = writer.any_offset();
        match if strays == 0 { shape } else { usual_shape } {
            // A long block starts with a literal whose length needs more than 16 bits.
            _ if writer.len == 0 => writer.literal(1 + count + if steps > 65_536 { 65_536 } else { 0 }),
            0 => writer.number(1, 8),
            1 => writer.number(fresh, if strays == 1 { offset } else { offset.next_multiple_of(8).min(65_528) }),
            2 if fresh == 0 => {
                writer.literal(1);
                writer.copy(8 * values.max(1) - 1, if strays == 1 { offset } else { 8 });
            }
            2 => {
                writer.number(1, if strays == 1 { offset } else { 8 * fresh });
                (0..values.min(1)).for_each(|_| writer.copy(8 * values, if strays == 2 { offset } else { 8 }));
            }
            _ if fresh < 2 => writer.literal(1 + count),
            _ => writer.copy(1 + count.min(63), offset),
        }
    }
    let Writer { elements, len, .. } = writer;
    let last = len.max(1).ilog2() / 7;
    let header = (0..=last).map(|step| (len >> (7 * step)) as u8 & 0x7f | u8::from(step < last) << 7);
    (header.chain(elements).collect(), len)
}
