//! Byte strings: as Impala's slots, and as Arrow's views.

use super::strided::opaque;
use super::value::{Value, length_prefixed, split};
use super::{DecodeError, Result, Strided, load_word};
use crate::memory::{BYTES_AHEAD, prefetch};
use std::hint::select_unpredictable;

/// What a short string's slot needs, by its length. Impala's slot for a long string uses none of it, so a
/// length is looked up by its low bits, which is cheaper than limiting it.
#[derive(Clone, Copy)]
struct Short {
    /// A mask of that many bytes, as eight and four.
    mask: (u64, u32),
    /// The last word of Impala's slot, without the text.
    tag: u32,
}

static SHORT: [Short; 16] = {
    let mut table = [Short { mask: (0, 0), tag: 0 }; _];
    let mut len = 0;
    while len < table.len() {
        let mask = (1_u128 << (8 * len)) - 1;
        table[len] = Short { mask: (mask as u64, (mask >> 64) as u32), tag: (INLINE_FLAG as u32 | len as u32) << 24 };
        len += 1;
    }
    table
};

/// If `len` is at most 12, that many bytes of `ahead`, as eight and four with zeros after them.
#[inline(always)]
fn head(ahead: &[u8], len: usize) -> (u64, u32) {
    let (low, high) = SHORT[len % SHORT.len()].mask;
    match ahead.first_chunk::<12>() {
        Some(bytes) => (load_word(bytes, 0) & low, bytemuck::pod_read_unaligned::<u32>(&bytes[8..]) & high),
        None => (load_word(ahead, 0) & low, load_word(ahead, 8) as u32 & high),
    }
}

/// [`Value::take_listed`] for strings with their own lengths. Each length says where the next one is, so a
/// value cannot take less time than a load and a sum. One test a value, that 16 bytes are left, keeps
/// the other work within that time; the last values of a page are left to [`Value::take`]. Out of line, the
/// loop has a register for everything.
#[inline(never)]
fn walk<V: Value>(value: V, bytes: &mut &[u8], rows: &[u16], slots: &mut Strided<'_, V::Slot>) -> Result<usize> {
    let page = *bytes;
    let mut at = 0;
    let mut rest = rows.iter();
    let mut slots = slots.slice(0..slots.len());
    let Some(last) = page.len().checked_sub(16) else { return Ok(0) };
    while at <= last
        && let Some(&row) = rest.next()
    {
        // SAFETY: `at + 16` is at most the page's length.
        let ahead = unsafe { page.get_unchecked(at..at + 16) };
        let len = bytemuck::pod_read_unaligned::<u32>(&ahead[..4]) as usize;
        prefetch(ahead.as_ptr().wrapping_add(BYTES_AHEAD));
        slots.set(row.into(), value.convert(value.of_string(&ahead[4..], len)?));
        // The first sum runs beside the load, and only the second after it.
        at = opaque(at + 4) + len;
    }
    *bytes = page.get(at..).filter(|_| at < 1 << 31).ok_or(DecodeError::Truncated)?;
    Ok(rows.len() - rest.len())
}

/// Byte arrays of the given length, or each with its own, as Impala's 12-byte slots.
#[derive(Clone, Copy)]
pub(crate) struct Text(pub(crate) Option<usize>);

const INLINE_FLAG: u8 = 0x80;

/// Both forms are made and one is chosen: lengths are hard to predict.
#[inline(always)]
fn slot(ahead: &[u8], len: usize) -> [u32; 3] {
    let (low, high) = head(ahead, len);
    let inline = (low, high | SHORT[len % SHORT.len()].tag);
    let (low, high) = select_unpredictable(len <= 11, inline, (ahead.as_ptr().addr() as u64, len as u32));
    [low as u32, (low >> 32) as u32, high]
}

impl Value for Text {
    /// Words rather than bytes, so that a slot travels in registers.
    type Stored = [u32; 3];
    type Slot = [u32; 3];
    const POINTS: bool = true;

    fn plain_size(self) -> Option<usize> {
        self.0
    }

    #[inline(always)]
    fn take(self, bytes: &mut &[u8]) -> Result<[u32; 3]> {
        let ahead = &bytes[if self.0.is_some() { 0 } else { bytes.len().min(4) }..];
        let text = match self.0 {
            Some(len) => split(bytes, len)?,
            None => length_prefixed(bytes)?,
        };
        Ok(slot(ahead, text.len()))
    }

    #[inline(always)]
    fn take_listed(self, bytes: &mut &[u8], rows: &[u16], slots: &mut Strided<'_, [u32; 3]>) -> Result<usize> {
        if self.0.is_some() { Ok(0) } else { walk(Self(None), bytes, rows, slots) }
    }

    #[inline(always)]
    fn of_string(self, ahead: &[u8], len: usize) -> Result<[u32; 3]> {
        self.0.is_none_or(|fixed| fixed == len).then(|| slot(ahead, len)).ok_or(DecodeError::BadDelta)
    }
}

/// Finds the address among `buffers` instead of following it, so any slot is safe to pass.
pub(crate) fn resolve_string<'s, 'b: 's>(
    slot: &'s [u8; 12],
    mut buffers: impl Iterator<Item = &'b [u8]>,
) -> Option<&'s [u8]> {
    if slot[11] & INLINE_FLAG != 0 {
        return slot[..11].get(..usize::from(slot[11] & !INLINE_FLAG));
    }
    let address = bytemuck::pod_read_unaligned::<u64>(&slot[..8]) as usize;
    let len = bytemuck::pod_read_unaligned::<u32>(&slot[8..]) as usize;
    buffers.find_map(|buffer| buffer.get(address.checked_sub(buffer.as_ptr().addr())?..)?.get(..len))
}

/// Byte arrays as Arrow's 16-byte views: a length, then up to 12 bytes in place, or else the first
/// four bytes, a buffer's number and an offset in it.
#[derive(Clone, Copy, Default)]
pub(crate) struct View {
    buffer: u32,
    /// The address of that buffer.
    start: usize,
}

impl Value for View {
    type Stored = [u32; 4];
    type Slot = [u32; 4];
    const POINTS: bool = true;

    fn plain_size(self) -> Option<usize> {
        None
    }

    fn within(self, buffer: usize, bytes: &[u8]) -> Self {
        Self { buffer: buffer as u32, start: bytes.as_ptr().addr() }
    }

    #[inline(always)]
    fn take(self, bytes: &mut &[u8]) -> Result<[u32; 4]> {
        let ahead = &bytes[bytes.len().min(4)..];
        self.of_string(ahead, length_prefixed(bytes)?.len())
    }

    #[inline(always)]
    fn take_listed(self, bytes: &mut &[u8], rows: &[u16], slots: &mut Strided<'_, [u32; 4]>) -> Result<usize> {
        walk(self, bytes, rows, slots)
    }

    #[inline(always)]
    fn of_string(self, ahead: &[u8], len: usize) -> Result<[u32; 4]> {
        // A long string keeps its first four bytes too.
        let (low, high) = head(ahead, len.min(12));
        let place = u64::from(self.buffer) | (ahead.as_ptr().addr().wrapping_sub(self.start) as u64) << 32;
        let rest = select_unpredictable(len <= 12, low >> 32 | u64::from(high) << 32, place);
        Ok([len as u32, low as u32, rest as u32, (rest >> 32) as u32])
    }
}

/// A view's bytes, if its prefix or padding is right: Arrow compares views by those. `buffer` gives a buffer
/// by its number.
pub(crate) fn resolve_view<'s>(view: &'s [u8; 16], buffer: impl FnOnce(usize) -> Option<&'s [u8]>) -> Option<&'s [u8]> {
    let [len, _, number, offset] = bytemuck::pod_read_unaligned::<[u32; 4]>(view).map(|word| word as usize);
    match view[4..].split_at_checked(len) {
        Some((text, padding)) => padding.iter().all(|&byte| byte == 0).then_some(text),
        None => buffer(number)?.get(offset..)?.get(..len).filter(|text| text.starts_with(&view[4..8])),
    }
}
