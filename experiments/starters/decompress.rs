//! Snappy's raw format: a length, then literals, and copies of earlier output.

/// The next `count` bytes as a number, the lowest first.
fn take(block: &mut &[u8], count: usize) -> usize {
    let (bytes, rest) = block.split_at(count);
    *block = rest;
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_decompress(block: *const u8, block_len: usize, out: *mut u8, out_len: usize) {
    // SAFETY: lanebench passes buffers of these lengths.
    let (mut block, out) = unsafe { (std::slice::from_raw_parts(block, block_len), std::slice::from_raw_parts_mut(out, out_len)) };
    while take(&mut block, 1) >= 0x80 {}
    let mut done = 0;
    while !block.is_empty() {
        let tag = take(&mut block, 1);
        let (len, offset) = match (tag % 4, tag / 4) {
            (0, rest) => {
                let len = 1 + if rest < 60 { rest } else { take(&mut block, rest - 59) };
                out[done..done + len].copy_from_slice(&block[..len]);
                (done, block) = (done + len, &block[len..]);
                continue;
            }
            (1, rest) => (4 + rest % 8, rest / 8 * 256 + take(&mut block, 1)),
            (kind, rest) => (1 + rest, take(&mut block, if kind == 2 { 2 } else { 4 })),
        };
        // A copy may overlap what it writes.
        (done..done + len).for_each(|place| out[place] = out[place - offset]);
        done += len;
    }
}
