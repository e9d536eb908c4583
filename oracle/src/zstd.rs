//! The last stage of zstd (RFC 8878, sections 3.1.1.4 and 3.1.1.5), a byte at a time.

/// A block's literals and sequences.
pub struct Block {
    /// In order.
    pub literals: Vec<u8>,
    /// For each sequence: its literals, its bytes in all, and its `Offset_Value`.
    pub fields: [Vec<u32>; 3],
}

/// What some blocks give.
#[derive(Default)]
pub struct Executed {
    /// The output.
    pub bytes: Vec<u8>,
    /// For each sequence, where its match is taken from and where it goes.
    pub copies: Vec<[u32; 2]>,
}

/// The blocks of one frame. `None` if a sequence takes bytes that are not there.
pub fn execute(blocks: &[Block]) -> Option<Executed> {
    let (Executed { mut bytes, mut copies }, mut latest) = (Executed::default(), vec![1, 4, 8]);
    for Block { literals, fields: [literal_lens, lens, values] } in blocks {
        let mut literals = &literals[..];
        for ((&literal_len, &len), &value) in literal_lens.iter().zip(lens).zip(values) {
            bytes.extend(literals.split_off(..literal_len as usize)?);
            let offset = match (value, value.checked_sub(u32::from(literal_len > 0))?) {
                (4.., _) => value - 3,
                (_, 3) => latest[0] - 1,
                (_, named) => latest.remove(named as usize),
            };
            latest.insert(0, offset);
            latest.truncate(3);
            let from = bytes.len().checked_sub(offset as usize).filter(|_| offset > 0)?;
            copies.push([from as u32, bytes.len() as u32]);
            (from..from + len.checked_sub(literal_len)? as usize).for_each(|at| bytes.push(bytes[at]));
        }
        bytes.extend(literals);
    }
    Some(Executed { bytes, copies })
}
