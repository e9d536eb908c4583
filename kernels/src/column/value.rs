//! Physical types: how a PLAIN value is stored, and what becomes of it in a slot.

pub(crate) use super::decimal::BigEndian;
pub(crate) use super::text::Text;
pub(crate) use super::timestamp::{Instant, Int96};
use super::{Chunk, DecodeError, Encoding, Hybrid, Page, Result, Strided};
use bytemuck::{Pod, Zeroable};

use std::marker::PhantomData;

/// A column's stored type together with its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueType {
    /// One byte, 0 or 1.
    Boolean,
    /// INT32 or FLOAT, as stored.
    Bits32,
    /// INT64 or DOUBLE, as stored.
    Bits64,
    /// Twelve stored bytes, then four zeros.
    Int96,
    /// A fixed-length byte array. Up to 16 bytes become a little-endian, sign-extended integer of 4,
    /// 8 or 16 bytes, as Impala's decimals do. Longer ones get a string slot.
    Fixed(usize),
    /// A 12-byte slot: up to 11 bytes inline, else an address and a length. See [`Chunk::string`].
    String,
    /// INT32 days. Outside the years 1 to 9999 the row becomes NULL.
    Date,
    /// INT96. Outside the years 1400 to 9999, or with a time of 24 hours or more, the row becomes NULL.
    Timestamp,
    /// An INT32 decimal, widened to 8 bytes and given up to 9 more decimal places.
    Rescaled(u8),
    /// INT64 time since 1970 with 3, 6 or 9 decimal places of a second, converted to the slot of a
    /// [`Self::Timestamp`] and validated like one.
    Instant(u8),
}

impl ValueType {
    /// Bytes in a tuple.
    pub fn slot_size(self) -> usize {
        match self {
            Self::Boolean => 1,
            Self::Bits32 | Self::Date | Self::Fixed(..=4) => 4,
            Self::Bits64 | Self::Rescaled(_) | Self::Fixed(5..=8) => 8,
            Self::String | Self::Fixed(17..) => 12,
            Self::Int96 | Self::Timestamp | Self::Instant(_) | Self::Fixed(9..=16) => 16,
        }
    }
}

/// Evaluates `$body` with `$value` bound to the [`Value`] for a [`ValueType`], so that each type gets
/// its own compiled reader, as in Impala.
macro_rules! with_value {
    ($value_type:expr, |$value:ident| $body:expr) => {{
        use $crate::column::value::*;
        match $value_type {
            ValueType::Boolean => {
                let $value = Boolean;
                $body
            }
            ValueType::Bits32 => {
                let $value = Native::<u32>::new();
                $body
            }
            ValueType::Bits64 => {
                let $value = Native::<u64>::new();
                $body
            }
            ValueType::Int96 => {
                let $value = Int96::<false>;
                $body
            }
            ValueType::Timestamp => {
                let $value = Int96::<true>;
                $body
            }
            ValueType::Instant(places @ (3 | 6 | 9)) => {
                let $value = Instant(places);
                $body
            }
            ValueType::Date => {
                let $value = Date;
                $body
            }
            ValueType::Rescaled(places @ ..=9) => {
                let $value = Rescaled(10_i64.pow(places.into()));
                $body
            }
            ValueType::Fixed(len @ 1..=4) => {
                let $value = BigEndian::<u32>::new(len);
                $body
            }
            ValueType::Fixed(len @ 5..=8) => {
                let $value = BigEndian::<u64>::new(len);
                $body
            }
            ValueType::Fixed(len @ 9..=16) => {
                let $value = BigEndian::<u128>::new(len);
                $body
            }
            ValueType::Fixed(len @ 17..=0x7fff_ffff) => {
                let $value = Text(Some(len));
                $body
            }
            ValueType::String => {
                let $value = Text(None);
                $body
            }
            ValueType::Fixed(_) | ValueType::Rescaled(_) | ValueType::Instant(_) => {
                Err($crate::column::DecodeError::BadRequest)
            }
        }
    }};
}
pub(crate) use with_value;

/// Where a page's values come from.
pub(crate) enum Source<'a> {
    Plain(&'a [u8]),
    Indices(Hybrid<'a>),
    /// Any other encoding: the reader's [`Encoded`](crate::encodings::Encoded) has them.
    Encoded,
}

pub(crate) trait Value: Copy + Send + 'static {
    /// A decoded value, as a dictionary holds it.
    type Stored: Pod + Send + Sync;
    type Slot: Pod + Send;
    /// Whether values need validation or conversion.
    const CHECKED: bool = false;
    /// Whether PLAIN bytes are already an array of [`Self::Stored`].
    const IS_ARRAY: bool = false;

    /// Whether [`Self::take_bulk`] takes many values in a step.
    const HAS_BULK: bool = Self::IS_ARRAY;
    /// Whether it is stored as an INT32 or an INT64, or may be.
    const IS_INTEGER: bool = Self::IS_ARRAY;
    /// Whether a decoded value may point to its bytes, which must then stay where they are.
    const POINTS: bool = false;

    /// The bytes of a PLAIN value, if all have the same.
    fn plain_size(self) -> Option<usize> {
        Some(size_of::<Self::Stored>())
    }

    /// The same type, for values that lie in `bytes`, which is the reader's buffer number `buffer`.
    fn within(self, _buffer: usize, _bytes: &[u8]) -> Self {
        self
    }

    /// The value of the first `len` bytes of `ahead`, if the type is a byte array.
    fn of_string(self, _ahead: &[u8], _len: usize) -> Result<Self::Stored> {
        Err(DecodeError::BadEncoding)
    }

    /// Decodes one PLAIN value from the front of `bytes`.
    fn take(self, bytes: &mut &[u8]) -> Result<Self::Stored>;

    /// Fills `out` with PLAIN values.
    #[inline(always)]
    fn take_all(self, bytes: &mut &[u8], mut out: Strided<'_, Self::Stored>) -> Result<()> {
        (0..out.len()).try_for_each(|index| self.take(bytes).map(|value| out.set(index, value)))
    }

    #[inline(always)]
    fn take_dense(self, bytes: &mut &[u8], out: &mut [Self::Stored]) -> Result<()> {
        self.take_all(bytes, Strided::dense(out))
    }

    /// [`Self::take_dense`] at its fastest, which Impala's readers do not use.
    #[inline(always)]
    fn take_bulk(self, bytes: &mut &[u8], out: &mut [Self::Stored]) -> Result<()> {
        self.take_dense(bytes, out)
    }

    /// Gives the first of `rows` their PLAIN values by a faster way than [`Self::take`], if the type has one.
    /// Returns how many.
    #[inline(always)]
    fn take_listed(self, _bytes: &mut &[u8], _rows: &[u16], _slots: &mut Strided<'_, Self::Slot>) -> Result<usize> {
        Ok(0)
    }

    #[inline(always)]
    fn is_valid(self, _value: Self::Stored) -> bool {
        true
    }

    /// What makes a slot of a value. Types that only copy return the same function, so they share compiled lookups.
    #[inline(always)]
    fn conversion(self) -> impl Fn(Self::Stored) -> Self::Slot + Copy {
        bytemuck::cast
    }

    #[inline(always)]
    fn convert(self, value: Self::Stored) -> Self::Slot {
        self.conversion()(value)
    }

    fn dictionary(self, chunk: &Chunk<'_>) -> Result<Vec<Self::Stored>> {
        // An entry takes a byte at least, so a false count cannot ask for unbounded memory.
        if chunk.dictionary_len > chunk.dictionary.len() {
            return Err(DecodeError::Truncated);
        }
        let mut entries = vec![Self::Stored::zeroed(); chunk.dictionary_len];
        self.within(0, chunk.dictionary).take_dense(&mut { chunk.dictionary }, &mut entries)?;
        Ok(entries)
    }

    fn source<'a>(self, page: &Page<'a>) -> Result<Source<'a>> {
        match page.encoding {
            Encoding::Plain => Ok(Source::Plain(page.values)),
            Encoding::Dictionary => Hybrid::indices(page.values).map(Source::Indices),
            Encoding::Rle => Err(DecodeError::BadEncoding),
            _ => Ok(Source::Encoded),
        }
    }
}

#[inline(always)]
pub(crate) fn split<'a>(bytes: &mut &'a [u8], len: usize) -> Result<&'a [u8]> {
    bytes.split_off(..len).ok_or(DecodeError::Truncated)
}

/// PLAIN methods for a type that is stored as it is held: one bounds check, then copies.
macro_rules! stored_as_is {
    () => {
        const IS_ARRAY: bool = true;

        #[inline(always)]
        fn take(self, bytes: &mut &[u8]) -> Result<Self::Stored> {
            split(bytes, size_of::<Self::Stored>()).map(bytemuck::pod_read_unaligned)
        }

        #[inline(always)]
        fn take_all(self, bytes: &mut &[u8], mut out: Strided<'_, Self::Stored>) -> Result<()> {
            let stored = split(bytes, out.len() * size_of::<Self::Stored>())?;
            out.copy_from(bytemuck::cast_slice(stored), |value: Unaligned<Self::Stored>| value.0);
            Ok(())
        }

        #[inline(always)]
        fn take_dense(self, bytes: &mut &[u8], out: &mut [Self::Stored]) -> Result<()> {
            split(bytes, size_of_val(out)).map(|stored| bytemuck::cast_slice_mut(out).copy_from_slice(stored))
        }
    };
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Unaligned<T>(pub(crate) T);

#[derive(Clone, Copy)]
pub(crate) struct Native<T>(PhantomData<T>);

impl<T> Native<T> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T: Pod + Send + Sync> Value for Native<T> {
    type Stored = T;
    type Slot = T;
    stored_as_is!();
}

#[derive(Clone, Copy)]
pub(crate) struct Date;

impl Value for Date {
    type Stored = u32;
    type Slot = u32;
    const CHECKED: bool = true;
    stored_as_is!();

    #[inline(always)]
    fn is_valid(self, days: u32) -> bool {
        (-719_162..=2_932_896).contains(&(days as i32))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Rescaled(pub(crate) i64);

impl Value for Rescaled {
    type Stored = u32;
    type Slot = u64;
    const CHECKED: bool = true;
    stored_as_is!();

    #[inline(always)]
    fn conversion(self) -> impl Fn(u32) -> u64 + Copy {
        move |value| (i64::from(value as i32) * self.0) as u64
    }
}

/// Both of Parquet's boolean encodings are one-bit indices into the dictionary {0, 1}.
#[derive(Clone, Copy)]
pub(crate) struct Boolean;

impl Value for Boolean {
    type Stored = u8;
    type Slot = u8;

    fn take(self, _bytes: &mut &[u8]) -> Result<u8> {
        Err(DecodeError::BadEncoding)
    }

    fn dictionary(self, _chunk: &Chunk<'_>) -> Result<Vec<u8>> {
        Ok(vec![0, 1])
    }

    fn source<'a>(self, page: &Page<'a>) -> Result<Source<'a>> {
        let mut bytes = page.values;
        match page.encoding {
            Encoding::Rle if !bytes.is_empty() => Ok(Source::Indices(Hybrid::levels(length_prefixed(&mut bytes)?, 1))),
            Encoding::Plain | Encoding::Rle => Ok(Source::Indices(Hybrid::bits(bytes))),
            _ => Err(DecodeError::BadEncoding),
        }
    }
}

#[inline(always)]
pub(crate) fn length_prefixed<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let len: i32 = bytemuck::pod_read_unaligned(split(bytes, 4)?);
    split(bytes, usize::try_from(len).map_err(|_| DecodeError::Truncated)?)
}
