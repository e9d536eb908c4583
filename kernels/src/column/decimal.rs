//! Fixed-length decimals: big-endian bytes, to a sign-extended integer.

use super::value::{Value, split};
use super::{DecodeError, Result};
use bytemuck::{Pod, pod_read_unaligned};
use std::marker::PhantomData;

/// The bytes of a stored value, which fit a `T` of 4, 8 or 16.
#[derive(Clone, Copy)]
pub(crate) struct BigEndian<T>(usize, PhantomData<T>);

impl<T: Pod> BigEndian<T> {
    pub(crate) fn new(len: usize) -> Self {
        Self(len, PhantomData)
    }

    /// The value at the start of a whole `T` of bytes. A load of constant size avoids a call to memcpy,
    /// and the shift drops what follows the value.
    #[inline(always)]
    fn at_start(self, bytes: &[u8]) -> T {
        let bytes = &bytes[..size_of::<T>()];
        let surplus = 8 * (size_of::<T>() - self.0);
        match size_of::<T>() {
            4 => bytemuck::cast(i32::from_be(pod_read_unaligned(bytes)) >> surplus),
            8 => bytemuck::cast(i64::from_be(pod_read_unaligned(bytes)) >> surplus),
            _ => bytemuck::cast(i128::from_be(pod_read_unaligned(bytes)) >> surplus),
        }
    }
}

impl<T: Pod + Send + Sync> Value for BigEndian<T> {
    type Stored = T;
    type Slot = T;
    const HAS_BULK: bool = true;

    fn plain_size(self) -> Option<usize> {
        Some(self.0)
    }

    fn of_string(self, mut ahead: &[u8], len: usize) -> Result<T> {
        if len == self.0 { self.take(&mut ahead) } else { Err(DecodeError::BadDelta) }
    }

    #[inline(always)]
    fn take(self, bytes: &mut &[u8]) -> Result<T> {
        let ahead = *bytes;
        let stored = split(bytes, self.0)?;
        if ahead.len() >= size_of::<T>() {
            return Ok(self.at_start(ahead));
        }
        crate::unlikely();
        let mut padded = [0; 16];
        padded[..stored.len()].copy_from_slice(stored);
        Ok(self.at_start(&padded))
    }

    #[inline(always)]
    fn take_bulk(self, bytes: &mut &[u8], out: &mut [T]) -> Result<()> {
        if self.0 != size_of::<T>() {
            return self.take_dense(bytes, out);
        }
        // With a constant length this is a byte shuffle for each vector.
        let stored = split(bytes, size_of_val(out))?;
        let whole = Self::new(size_of::<T>());
        out.iter_mut().zip(stored.chunks_exact(size_of::<T>())).for_each(|(out, bytes)| *out = whole.at_start(bytes));
        Ok(())
    }
}

/// The same into Arrow's 16 bytes. They are widened last, so that a dictionary stays small.
#[derive(Clone, Copy)]
pub(crate) struct Decimal128<T>(pub(crate) BigEndian<T>);

impl<T: Pod + Send + Sync + Into<i128>> Value for Decimal128<T> {
    type Stored = T;
    type Slot = [u64; 2];
    const HAS_BULK: bool = true;

    fn plain_size(self) -> Option<usize> {
        self.0.plain_size()
    }

    fn of_string(self, ahead: &[u8], len: usize) -> Result<T> {
        self.0.of_string(ahead, len)
    }

    #[inline(always)]
    fn take(self, bytes: &mut &[u8]) -> Result<T> {
        self.0.take(bytes)
    }

    #[inline(always)]
    fn take_bulk(self, bytes: &mut &[u8], out: &mut [T]) -> Result<()> {
        self.0.take_bulk(bytes, out)
    }

    #[inline(always)]
    fn conversion(self) -> impl Fn(T) -> [u64; 2] + Copy {
        |value: T| bytemuck::cast::<i128, _>(value.into())
    }
}
