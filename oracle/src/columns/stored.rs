//! Stored bytes, as every naive decoder takes them apart.

use lanebench_kernels::column::ValueType;

pub(super) fn take<'a>(bytes: &mut &'a [u8], len: usize) -> Option<&'a [u8]> {
    bytes.split_off(..len)
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Value number `index` of `width` bits, from just the bytes that hold it.
pub fn unpack(packed: &[u8], width: usize, index: usize) -> Option<u32> {
    let first = index * width;
    let end = (index + 1) * width;
    Some((little_endian(packed.get(first / 8..end.div_ceil(8))?) >> (first % 8) & ((1 << width) - 1)) as u32)
}

/// The bytes of a PLAIN value, unless each has its own length.
pub(super) fn plain_size(value_type: ValueType) -> Option<usize> {
    match value_type {
        ValueType::Bits64 | ValueType::Instant(_) => Some(8),
        ValueType::Int96 | ValueType::Timestamp => Some(12),
        ValueType::Fixed(len) => Some(len),
        ValueType::String => None,
        _ => Some(4),
    }
}
