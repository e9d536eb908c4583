//! DELTA_BYTE_ARRAY: how much each value shares with the one before, then the suffixes as
//! DELTA_LENGTH_BYTE_ARRAY. Values are put together in the arena.

use super::arena::{Arena, SLACK};
use super::delta::Delta;
use super::delta_length::{DeltaLength, cut_up};
use super::{GROUP, RunningSums};
use crate::column::value::Value;
use crate::column::{DecodeError, Result};
use bytemuck::pod_read_unaligned;
use wide::u8x16;

/// The longest string that two vectors hold.
const SHORT: usize = SLACK;

/// The `SHORT` bytes from `SHORT - n` on are `n` of all ones, then zeros.
static FIRST_BYTES: [[u8; SHORT]; 2] = [[0xff; SHORT], [0; SHORT]];

pub(super) struct DeltaString<'a> {
    page: &'a [u8],
    prefixes: Delta<'a>,
    suffixes: DeltaLength<'a>,
    /// The last value that was taken.
    previous: Vec<u8>,
}

/// `out` starts with the previous value, of `before` bytes. Appends the others by two copies each.
fn join_by_copies(out: &mut [u8], before: usize, mut suffixes: &[u8], values: impl Iterator<Item = (usize, usize)>) {
    let mut previous = 0;
    let mut end = before;
    for (shared, len) in values {
        let (suffix, rest) = suffixes.split_at(len - shared);
        out.copy_within(previous..previous + shared, end);
        out[end + shared..end + len].copy_from_slice(suffix);
        (previous, end, suffixes) = (end, end + len, rest);
    }
}

/// The same for short values, with the previous one kept in vectors. A load that starts `shared` bytes
/// before a suffix has that suffix in its final place, and a mask keeps the shared bytes before it:
///
/// ```text
/// previous   a p p l e s . .
/// loaded     ? ? ? ? y ? ? ?     from 4 bytes before the suffix "y"
/// value      a p p l y ? ? ?
/// ```
#[inline(always)]
fn join_by_vectors(
    out: &mut [u8],
    mut end: usize,
    (page, mut at): (&[u8], usize),
    values: impl Iterator<Item = (usize, usize)>,
) {
    let load = |bytes: &[u8], at: usize| pod_read_unaligned::<[u8x16; 2]>(&bytes[at..at + SHORT]);
    let mut value = load(out, 0);
    for (shared, len) in values {
        let keep = load(FIRST_BYTES.as_flattened(), SHORT - shared);
        let fresh = load(page, at - shared);
        value = [0, 1].map(|half| fresh[half] ^ (fresh[half] ^ value[half]) & keep[half]);
        out[end..end + SHORT].copy_from_slice(bytemuck::bytes_of(&value));
        (end, at) = (end + len, at + len - shared);
    }
}

impl<'a> DeltaString<'a> {
    pub(super) fn new(page: &'a [u8]) -> Result<Self> {
        let prefixes = Delta::new(page)?;
        Ok(Self { page, suffixes: DeltaLength::new(prefixes.following()?)?, prefixes, previous: Vec::new() })
    }

    /// Puts the next values together and fills `lengths`. Returns their buffer's number, and where they start in it.
    #[inline(never)]
    fn join<T: RunningSums>(&mut self, tier: T, arena: &mut Arena, lengths: &mut [u32]) -> Result<(usize, usize)> {
        let shared = &mut [0_u32; GROUP][..lengths.len()];
        self.prefixes.take(tier, shared)?;
        let suffixes = self.suffixes.take_lengths(tier, lengths)?;
        tier.enter(
            #[inline(always)]
            || {
                let before = self.previous.len();
                let mut total = 0;
                let mut longest = 0;
                let mut last = before;
                for (len, &shared) in lengths.iter_mut().zip(&*shared) {
                    if shared as usize > last {
                        return Err(DecodeError::BadDelta);
                    }
                    last = shared as usize + *len as usize;
                    (*len, total, longest) = (last as u32, total + last, longest.max(last));
                }
                let ((buffer, start), out) = arena.reserve(before + total)?;
                out[..before].copy_from_slice(&self.previous);
                let values = shared.iter().zip(&*lengths).map(|(&shared, &len)| (shared as usize, len as usize));
                let at = self.page.len() - suffixes.len();
                if T::HAS_VECTORS && longest <= SHORT && at >= SHORT && self.suffixes.rest.len() >= SHORT {
                    join_by_vectors(out, before, (self.page, at), values);
                } else {
                    join_by_copies(out, before, suffixes, values);
                }
                self.previous.clear();
                self.previous.extend_from_slice(&out[before + total - last..before + total]);
                Ok((buffer, start + before))
            },
        )
    }

    pub(super) fn take<T: RunningSums, V: Value>(
        &mut self,
        tier: T,
        value: V,
        arena: &mut Arena,
        out: &mut [V::Stored],
    ) -> Result<()> {
        let mut lengths = [0; GROUP];
        for out in out.chunks_mut(GROUP) {
            let (buffer, start) = self.join(tier, arena, &mut lengths[..out.len()])?;
            let block = arena.block(buffer);
            tier.enter(
                #[inline(always)]
                || cut_up(value.within(buffer, block), &block[start..], &lengths, out),
            )?;
        }
        Ok(())
    }
}
