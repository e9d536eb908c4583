//! The `parquet` crate's unpacker as a peer.

use bytes::Bytes;
use parquet::util::bit_util::BitReader;

/// # Safety
/// The buffers must have these lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_unpack(
    packed: *const u8,
    packed_len: usize,
    width: u32,
    out: *mut u32,
    count: usize,
) {
    // SAFETY: the caller's promise. The reader, which takes the bytes for static, ends with this call.
    let packed = Bytes::from_static(unsafe { std::slice::from_raw_parts(packed, packed_len) });
    // SAFETY: the caller's promise.
    BitReader::new(packed).get_batch(unsafe { std::slice::from_raw_parts_mut(out, count) }, width as usize);
}
