//! The views that the kernels wrote, as an array that owns its pages and is known to be UTF-8.

use super::group::Loaded;
use crate::error::{Readable, damaged};
use arrow_array::{ArrayRef, BinaryViewArray};
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use std::sync::Arc;

/// The strings are copied out of their pages if those have more than this many bytes for each row. A few survivors
/// would otherwise keep whole pages alive.
const MOST_BYTES_FOR_A_ROW: usize = 512;
/// The top bit of each of the 12 bytes that a short string has in its view.
const NOT_ASCII: u128 = 0x8080_8080_8080_8080_8080_8080 << 32;

/// Whether each of a dictionary's entries is UTF-8.
fn has_only_text(mut entries: &[u8]) -> bool {
    while let Some((&len, rest)) = entries.split_first_chunk() {
        match rest.split_at_checked(u32::from_le_bytes(len) as usize) {
            Some((text, rest)) if simdutf8::basic::from_utf8(text).is_ok() => entries = rest,
            _ => return false,
        }
    }
    true
}

/// A page of ASCII and short lengths is checked in one sweep, and a dictionary once. Otherwise only the strings that
/// are returned are checked, since one that is not may well be invalid.
fn is_text(array: &BinaryViewArray, buffers: &[Option<&Loaded>]) -> bool {
    let is_known = |(number, loaded): (usize, &Option<&Loaded>)| {
        loaded.is_none_or(|Loaded { bytes, is_text }| {
            *is_text.get_or_init(|| bytes.values.is_ascii() || number == 0 && has_only_text(&bytes.values))
        })
    };
    let is_valid = |(row, &view): (usize, &u128)| {
        view as u32 <= 12 && view & NOT_ASCII == 0 || simdutf8::basic::from_utf8(array.value(row)).is_ok()
    };
    buffers.iter().enumerate().all(is_known) || array.views().iter().enumerate().all(is_valid)
}

/// The view of each NULL must be zero. `buffers` are all that the others point to.
pub(super) fn array(
    views: ScalarBuffer<u128>,
    nulls: Option<NullBuffer>,
    buffers: &[Option<&Loaded>],
    needs_text: bool,
) -> Readable<ArrayRef> {
    let owned =
        |loaded: &Option<&Loaded>| loaded.map_or_else(Buffer::default, |loaded| loaded.bytes.values.clone().into());
    let held: usize = buffers.iter().flatten().map(|loaded| loaded.bytes.values.len()).sum();
    let rows = views.len();
    // SAFETY: the kernels make each view from a string that lies whole in the buffer that it names, or fail.
    let mut array =
        unsafe { BinaryViewArray::new_unchecked(views, buffers.iter().map(owned).collect::<Vec<_>>().into(), nulls) };
    if needs_text && !is_text(&array, buffers) {
        return damaged("a string is not valid UTF-8");
    }
    if held > MOST_BYTES_FOR_A_ROW * rows && 2 * array.total_buffer_bytes_used() < held {
        array = array.gc();
    }
    // SAFETY: its strings have just been found to be UTF-8.
    Ok(if needs_text { Arc::new(unsafe { array.to_string_view_unchecked() }) } else { Arc::new(array) })
}
