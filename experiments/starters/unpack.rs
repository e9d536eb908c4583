//! Bit-unpacking: `count` values of `width` bits, lowest bit first.

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_unpack(packed: *const u8, packed_len: usize, width: u32, out: *mut u32, count: usize) {
    // SAFETY: lanebench passes buffers of these lengths.
    let (packed, out) = unsafe { (std::slice::from_raw_parts(packed, packed_len), std::slice::from_raw_parts_mut(out, count)) };
    let mut next = 0;
    let mut pending = 0_u64;
    let mut bits = 0;
    for value in out {
        while bits < width {
            pending |= u64::from(packed[next]) << bits;
            (next, bits) = (next + 1, bits + 8);
        }
        *value = (pending & ((1 << width) - 1)) as u32;
        (pending, bits) = (pending >> width, bits - width);
    }
}
