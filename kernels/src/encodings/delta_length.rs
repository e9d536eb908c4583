//! DELTA_LENGTH_BYTE_ARRAY: the lengths as DELTA_BINARY_PACKED, then all bytes.

use super::delta::Delta;
use super::{GROUP, RunningSums};
use crate::column::value::Value;
use crate::column::{DecodeError, Result};

pub(super) struct DeltaLength<'a> {
    lengths: Delta<'a>,
    /// The bytes of the values that are not taken yet.
    pub(super) rest: &'a [u8],
}

impl<'a> DeltaLength<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self> {
        let lengths = Delta::new(bytes)?;
        Ok(Self { rest: lengths.following()?, lengths })
    }

    /// Fills `lengths`, and returns the bytes from the first of those values on, which hold them all.
    #[inline(always)]
    pub(super) fn take_lengths<T: RunningSums>(&mut self, tier: T, lengths: &mut [u32]) -> Result<&'a [u8]> {
        self.lengths.take(tier, lengths)?;
        let ahead = self.rest;
        let total = lengths.iter().map(|&len| len as usize).sum::<usize>();
        self.rest = ahead.get(total..).filter(|_| total < 1 << 31).ok_or(DecodeError::Truncated)?;
        Ok(ahead)
    }

    pub(super) fn take<T: RunningSums, V: Value>(&mut self, tier: T, value: V, out: &mut [V::Stored]) -> Result<()> {
        let mut lengths = [0; GROUP];
        tier.enter(
            #[inline(always)]
            || {
                for out in out.chunks_mut(GROUP) {
                    let ahead = self.take_lengths(tier, &mut lengths[..out.len()])?;
                    cut_up(value, ahead, &lengths, out)?;
                }
                Ok(())
            },
        )
    }
}

/// Makes values of the strings that lie one after another in `ahead`.
#[inline(always)]
pub(super) fn cut_up<V: Value>(value: V, mut ahead: &[u8], lengths: &[u32], out: &mut [V::Stored]) -> Result<()> {
    for (out, &len) in out.iter_mut().zip(lengths) {
        *out = value.of_string(ahead, len as usize)?;
        ahead = &ahead[len as usize..];
    }
    Ok(())
}
