//! A term's test, made ready for one type of value.

use super::query::{Constant, Test};
use crate::column::{DecodeError, Result, resolve_view};
use bytemuck::Pod;

/// A decoded value that a term can be on.
pub(super) trait Comparable: Pod {
    /// One way to pass.
    type Range<'t>;

    /// `None` if no value of the type lies between the two.
    fn range<'t>(low: &'t Constant, high: &'t Constant) -> Result<Option<Self::Range<'t>>>;

    /// `buffers` are the dictionary and the current page, in which a long string lies.
    fn is_within(&self, range: &Self::Range<'_>, buffers: [&[u8]; 2]) -> bool;
}

macro_rules! comparable_as_signed {
    ($($stored:ty: $signed:ty),+) => {$(
        impl Comparable for $stored {
            /// The lowest value, and how far the highest is above it.
            type Range<'t> = ($stored, $stored);

            fn range(low: &Constant, high: &Constant) -> Result<Option<($stored, $stored)>> {
                let (&Constant::Number(low), &Constant::Number(high)) = (low, high) else { return Err(DecodeError::BadRequest) };
                let low = i128::from(low).max(<$signed>::MIN.into());
                let high = i128::from(high).min(<$signed>::MAX.into());
                Ok((low <= high).then(|| (low as $stored, (high - low) as $stored)))
            }

            /// A value below the lowest wraps around to a large distance, so one comparison tests both ends.
            #[inline(always)]
            fn is_within(&self, &(low, span): &($stored, $stored), _buffers: [&[u8]; 2]) -> bool {
                self.wrapping_sub(low) <= span
            }
        }
    )+};
}

comparable_as_signed!(u32: i32, u64: i64, u128: i128);

/// The first four bytes as a number that orders as they do, with zeros for those that are missing.
fn prefix(text: &[u8]) -> u32 {
    u32::from_be_bytes(std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)))
}

/// Arrow's view of a string.
impl Comparable for [u32; 4] {
    /// Both ends, each with its prefix.
    type Range<'t> = [(u32, &'t [u8]); 2];

    fn range<'t>(low: &'t Constant, high: &'t Constant) -> Result<Option<Self::Range<'t>>> {
        let (Constant::Text(low), Constant::Text(high)) = (low, high) else { return Err(DecodeError::BadRequest) };
        Ok((low <= high).then(|| [low, high].map(|text| (prefix(text), &text[..]))))
    }

    /// A view holds the prefix, which settles most comparisons.
    #[inline(always)]
    fn is_within(&self, &[low, high]: &Self::Range<'_>, buffers: [&[u8]; 2]) -> bool {
        let own = self[1].swap_bytes();
        if own != low.0 && own != high.0 {
            return (low.0 < own) & (own < high.0);
        }
        let text = resolve_view(bytemuck::cast_ref(self), |number| Some(buffers[usize::from(number > 0)]));
        text.is_some_and(|text| low.1 <= text && text <= high.1)
    }
}

pub(super) enum Matcher<'t, C: Comparable> {
    /// A value passes if it is in any of these.
    Ranges(Vec<C::Range<'t>>),
    /// Only the levels matter. It holds whether the present rows are those that pass.
    Presence(bool),
}

impl<'t, C: Comparable> Matcher<'t, C> {
    pub(super) fn new(test: &'t Test) -> Result<Self> {
        let ranges: Result<Vec<_>> = match test {
            Test::Between(low, high) => C::range(low, high).map(|range| vec![range]),
            Test::In(constants) => constants.iter().map(|constant| C::range(constant, constant)).collect(),
            Test::IsNull | Test::IsNotNull => return Ok(Self::Presence(*test == Test::IsNotNull)),
        };
        Ok(Self::Ranges(ranges?.into_iter().flatten().collect()))
    }

    /// Sets each verdict to 1 if its value, which is present, passes, and otherwise to 0.
    #[inline(always)]
    pub(super) fn judge(&self, values: &[C], buffers: [&[u8]; 2], verdicts: &mut [u8]) {
        verdicts[..values.len()].fill(matches!(self, Self::Presence(true)).into());
        if let Self::Ranges(ranges) = self {
            for range in ranges {
                for (verdict, value) in verdicts.iter_mut().zip(values) {
                    *verdict |= u8::from(value.is_within(range, buffers));
                }
            }
        }
    }
}

/// A bit for each of 64 verdicts. A comparison with zero gives bytes whose top bits one instruction gathers.
#[inline(always)]
pub(super) fn to_bits(verdicts: &[u8; 64]) -> u64 {
    let failing = |&sixteen: &[u8; 16]| wide::u8x16::from(sixteen).simd_eq(wide::u8x16::splat(0)).to_bitmask();
    !verdicts.as_chunks().0.iter().rev().fold(0, |bits, sixteen| bits << 16 | u64::from(failing(sixteen)))
}
