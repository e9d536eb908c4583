//! The four kinds of key, as they are read from a row and fed to a hash function.

use crate::memory::load_word;
use bytemuck::pod_read_unaligned;

#[inline(always)]
pub(super) fn string_of<'a>(row: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
    let [offset, len]: [u32; 2] = pod_read_unaligned(&row[..8]);
    text.get(offset as usize..)?.get(..len as usize)
}

/// The same key with a lifetime that may be shorter.
pub trait Shortened<K> {
    /// Changes only the type.
    fn from_longer(key: K) -> Self;
}

impl<'a: 'p, 'p> Shortened<&'a [u8]> for &'p [u8] {
    #[inline(always)]
    fn from_longer(key: &'a [u8]) -> Self {
        key
    }
}

macro_rules! without_lifetime {
    ($($key:ty),+) => {$(
        impl Shortened<$key> for $key {
            #[inline(always)]
            fn from_longer(key: Self) -> Self {
                key
            }
        }
    )+};
}

without_lifetime!(u32, u64, (u64, u32));

/// A key that is looked for among keys of type `K`. A probe's text lasts only for `'p`, so no table can keep one.
pub trait Sought<'p, K>: Key<'p> + Shortened<K> {
    /// Whether it equals a build row's key.
    #[inline(always)]
    fn is(self, key: K) -> bool {
        <Self as Shortened<K>>::from_longer(key) == self
    }
}

impl<'p, K, P: Key<'p> + Shortened<K>> Sought<'p, K> for P {}

/// A key as evaluated from a row.
pub trait Key<'a>: Copy + Default + Eq + Send + Sync + Shortened<Self> + 'a {
    /// A probe's key of this kind.
    type Probe<'p>: Sought<'p, Self>
    where
        'a: 'p;
    /// Its bytes in a row.
    const SIZE: usize;
    /// Whether it is those bytes, and not text that they point to.
    const IS_FIXED: bool = true;

    /// `row` has at least [`Self::SIZE`] bytes.
    fn read(row: &[u8], text: &'a [u8]) -> Self;

    /// Feeds `step` the state, each word of the key, and the word's size: 4 or 8.
    fn fold(self, state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64;

    /// For an integer: how far it lies above `other`, the shorter way round. So signed keys are near each other too.
    fn distance(self, _other: Self) -> Option<i64> {
        None
    }

    /// For an integer: how many steps of 2^`shift` it lies above `lowest`, or `limit` if those are
    /// not whole or not fewer.
    fn steps_above(self, _lowest: Self, _shift: u32, limit: u32) -> u32 {
        limit
    }
}

macro_rules! integer_key {
    ($($integer:ty),+) => {$(
        impl<'a> Key<'a> for $integer {
            type Probe<'p> = Self where 'a: 'p;
            const SIZE: usize = size_of::<Self>();

            #[inline(always)]
            fn read(row: &[u8], _text: &[u8]) -> Self {
                pod_read_unaligned(&row[..Self::SIZE])
            }

            #[inline(always)]
            fn fold(self, state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64 {
                step(state, self.into(), Self::SIZE)
            }

            #[inline(always)]
            fn distance(self, other: Self) -> Option<i64> {
                Some(self.wrapping_sub(other).cast_signed().into())
            }

            #[inline(always)]
            fn steps_above(self, lowest: Self, shift: u32, limit: u32) -> u32 {
                // The rotation brings a remainder to the top, which makes the number too large.
                self.wrapping_sub(lowest).rotate_right(shift).min(limit.into()) as u32
            }
        }
    )+};
}
integer_key!(u32, u64);

impl<'a> Key<'a> for (u64, u32) {
    type Probe<'p>
        = Self
    where
        'a: 'p;
    const SIZE: usize = 12;

    #[inline(always)]
    fn read(row: &[u8], text: &[u8]) -> Self {
        (Key::read(row, text), Key::read(&row[8..], text))
    }

    #[inline(always)]
    fn fold(self, state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64 {
        step(step(state, self.0, 8), self.1.into(), 4)
    }
}

impl<'a> Key<'a> for &'a [u8] {
    type Probe<'p>
        = &'p [u8]
    where
        'a: 'p;
    const SIZE: usize = 8;
    const IS_FIXED: bool = false;

    #[inline(always)]
    fn read(row: &[u8], text: &'a [u8]) -> Self {
        string_of(row, text).unwrap_or_default()
    }

    #[inline(always)]
    fn fold(self, mut state: u64, step: impl Fn(u64, u64, usize) -> u64) -> u64 {
        for offset in (0..self.len()).step_by(8) {
            // The last word overlaps the one before, which spares a padded copy.
            state = step(state, load_word(self, offset.min(self.len().saturating_sub(8))), 8);
        }
        step(state, self.len() as u64, 4)
    }
}
