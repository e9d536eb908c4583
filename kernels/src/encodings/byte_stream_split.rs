//! BYTE_STREAM_SPLIT: a stream for each byte of a value.

use crate::column::{DecodeError, Result};
use crate::isa::Tier;

pub(super) struct Split<'a> {
    bytes: &'a [u8],
    /// Bytes per value.
    size: usize,
    /// Values in the page, and how many are taken.
    count: usize,
    next: usize,
}

/// Widening, shifting and joining whole streams is a loop that every tier turns into vectors.
#[inline(always)]
fn word([a, b, c, d]: [&[u8]; 4], index: usize) -> u32 {
    u32::from(a[index]) | u32::from(b[index]) << 8 | u32::from(c[index]) << 16 | u32::from(d[index]) << 24
}

impl<'a> Split<'a> {
    pub(super) fn new(bytes: &'a [u8], size: usize) -> Result<Self> {
        bytes
            .len()
            .is_multiple_of(size)
            .then_some(Self { bytes, size, count: bytes.len() / size, next: 0 })
            .ok_or(DecodeError::Truncated)
    }

    pub(super) fn left(&self) -> usize {
        self.count - self.next
    }

    /// Fills `out` with whole values, as PLAIN stores them.
    #[inline(never)]
    pub(super) fn take<T: Tier>(&mut self, tier: T, out: &mut [u8]) -> Result<()> {
        let len = out.len() / self.size;
        let size = self.size;
        if len > self.left() {
            return Err(DecodeError::Truncated);
        }
        tier.enter(
            #[inline(always)]
            || {
                let stream = |byte: usize| &self.bytes[byte * self.count + self.next..][..len];
                let four = |first: usize| [stream(first), stream(first + 1), stream(first + 2), stream(first + 3)];
                match size {
                    4 if T::HAS_VECTORS => {
                        let streams = four(0);
                        let out = &mut out.as_chunks_mut().0[..len];
                        (0..len).for_each(|index| out[index] = word(streams, index).to_le_bytes());
                    }
                    8 if T::HAS_VECTORS => {
                        let low = four(0);
                        let high = four(4);
                        let out = &mut out.as_chunks_mut().0[..len];
                        (0..len).for_each(|index| {
                            out[index] =
                                (u64::from(word(high, index)) << 32 | u64::from(word(low, index))).to_le_bytes()
                        });
                    }
                    _ => (0..size).for_each(|byte| {
                        out.chunks_exact_mut(size).zip(stream(byte)).for_each(|(value, &stored)| value[byte] = stored)
                    }),
                }
            },
        );
        self.next += len;
        Ok(())
    }
}
