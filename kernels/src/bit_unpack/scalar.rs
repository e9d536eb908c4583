//! Impala's unpacker: one dispatch on the width, then constant shifts and masks.

use super::low_bits;
use crate::column::value::Unaligned;
use crate::column::{DecodeError, Result, Strided, load_word};
use bytemuck::Pod;

/// Evaluates `$body` with the constant `$constant` equal to `$width`, which is at most 32.
macro_rules! with_width {
    ($width:expr, |$constant:ident| $body:expr) => {
        with_width!($width, $constant, $body,
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
    };
    ($width:expr, $constant:ident, $body:expr, $($each:literal)+) => {
        match $width {
            $($each => { const $constant: usize = $each; $body })+
            _ => unreachable!("widths are checked where a stream opens"),
        }
    };
}
pub(super) use with_width;

/// Value number `index`, the slow way.
#[inline(always)]
pub(crate) fn value_at(packed: &[u8], width: usize, index: usize) -> u32 {
    let bit = index * width;
    (load_word(packed, bit / 8) >> (bit % 8)) as u32 & low_bits(width)
}

/// Fills whole steps of `STEP` values from `done` on, and returns how far that got, unless `map` refuses one.
#[inline(always)]
fn steps<const WIDTH: usize, const STEP: usize, T: Pod>(
    packed: &[u8],
    mut done: usize,
    out: &mut Strided<'_, T>,
    map: impl Fn(u32) -> Option<T>,
) -> Option<usize> {
    while done + STEP <= out.len() {
        let Some(bytes) = packed.get(done / 8 * WIDTH..).and_then(|rest| rest.get(..STEP / 8 * WIDTH + 8)) else {
            break;
        };
        let mut step = out.slice(done..done + STEP);
        for group in 0..STEP / 8 {
            for lane in 0..8 {
                step.set(group * 8 + lane, map(value_at(bytes, WIDTH, group * 8 + lane))?);
            }
        }
        done += STEP;
    }
    Some(done)
}

/// Writes `map` of the values from number `first` on, up to the first that it refuses.
#[inline(always)]
pub(crate) fn unpack_with<T: Pod>(
    packed: &[u8],
    width: usize,
    first: usize,
    mut out: Strided<'_, T>,
    map: impl Fn(u32) -> Option<T> + Copy,
) -> Option<()> {
    // Width 0 has no bytes, and every load would take the slow path for the end of a page.
    let packed = if width == 0 { &[0; 8] } else { packed };
    let len = out.len();
    let head = (first.wrapping_neg() % 8).min(out.len());
    for index in 0..head {
        out.set(index, map(value_at(packed, width, first + index))?);
    }
    let aligned = packed.get((first + head) / 8 * width..).unwrap_or_default();
    let mut body = out.slice(head..len);
    let done = with_width!(width, |WIDTH| {
        let done = steps::<WIDTH, 32, T>(aligned, 0, &mut body, map)?;
        steps::<WIDTH, 8, T>(aligned, done, &mut body, map)?
    });
    for index in head + done..len {
        out.set(index, map(value_at(packed, width, first + index))?);
    }
    Some(())
}

#[inline(never)]
pub(super) fn unpack(packed: &[u8], width: usize, out: &mut [u32]) {
    unpack_with(packed, width, 0, Strided::dense(out), Some);
}

/// Unpacks, looks up and stores in one pass. The values before a bad index are stored.
///
/// Its code is long, and depends only on an entry's size, so all types of one size share it.
#[inline(always)]
pub(crate) fn look_up<T: Pod>(
    packed: &[u8],
    width: usize,
    first: usize,
    dictionary: &[T],
    mut out: Strided<'_, T>,
) -> Result<()> {
    macro_rules! as_one_of {
        ($($word:ty),+) => {$(
            if let Some(out) = out.retyped::<Unaligned<$word>>() {
                return look_up_words(packed, width, first, bytemuck::cast_slice(dictionary), out);
            }
        )+};
    }
    as_one_of!(u8, u32, u64, [u32; 3], u128);
    Err(DecodeError::BadRequest)
}

#[inline(never)]
fn look_up_words<T: Pod>(
    packed: &[u8],
    width: usize,
    first: usize,
    dictionary: &[T],
    out: Strided<'_, T>,
) -> Result<()> {
    unpack_with(
        packed,
        width,
        first,
        out,
        #[inline(always)]
        move |index| {
            let entry = dictionary.get(index as usize).copied();
            if entry.is_none() {
                crate::unlikely();
            }
            entry
        },
    )
    .ok_or(DecodeError::BadIndex)
}

pub(super) fn look_up_dense(packed: &[u8], width: usize, dictionary: &[u32], out: &mut [u32]) -> Result<()> {
    look_up(packed, width, 0, dictionary, Strided::dense(out))
}
