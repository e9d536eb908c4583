//! The `snipsnap` crate's Snappy decoder as a peer.

/// # Safety
/// The buffers must have these lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_decompress(block: *const u8, block_len: usize, out: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    let (block, out) =
        unsafe { (std::slice::from_raw_parts(block, block_len), std::slice::from_raw_parts_mut(out, len)) };
    snipsnap::decompress_into(block, out).expect("the block is sound");
}
