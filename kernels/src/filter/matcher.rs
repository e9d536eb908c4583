//! A term's test, made ready for one type of value.

use super::key_set::KeySet;
use super::like::Like;
use super::query::{Constant, Test};
use super::text::{self, TextRange};
use crate::column::value::length_prefixed;
use crate::column::{DecodeError, Result, resolve_view};
use bytemuck::Pod;
use std::ops::Bound;
use std::sync::Arc;

/// A decoded value that a term can be on.
pub(super) trait Comparable: Pod + Send + Sync {
    /// One way to pass.
    type Range: Send;

    /// Its value, if it is a number.
    fn number(&self) -> i128 {
        0
    }

    /// `None` if no value of the type lies between the two.
    fn range(low: &Constant, high: Bound<&Constant>) -> Result<Option<Self::Range>>;

    /// `buffers` are the dictionary and the current page, in which a long string lies.
    fn is_within(&self, range: &Self::Range, buffers: [&[u8]; 2]) -> bool;

    /// Its bytes, if it is a string.
    fn text<'s>(&'s self, _buffers: [&'s [u8]; 2]) -> Option<&'s [u8]> {
        None
    }

    /// `None` unless they are of strings.
    fn text_ranges(_ranges: &[Self::Range]) -> Option<&[TextRange]> {
        None
    }
}

macro_rules! comparable_as_signed {
    ($($stored:ty: $signed:ty),+) => {$(
        impl Comparable for $stored {
            /// The lowest value, and how far the highest is above it.
            type Range = ($stored, $stored);

            #[inline(always)]
            fn number(&self) -> i128 {
                (*self as $signed).into()
            }

            fn range(low: &Constant, high: Bound<&Constant>) -> Result<Option<($stored, $stored)>> {
                let (low, high) = match (low, high) {
                    (&Constant::Number(low), Bound::Included(&Constant::Number(high))) => (low, Some(high)),
                    (&Constant::Number(low), Bound::Excluded(&Constant::Number(end))) => (low, end.checked_sub(1)),
                    (&Constant::Number(low), Bound::Unbounded) => (low, Some(i128::MAX)),
                    _ => return Err(DecodeError::BadRequest),
                };
                let low = low.max(<$signed>::MIN.into());
                let high = high.map(|high| high.min(<$signed>::MAX.into())).filter(|&high| low <= high);
                Ok(high.map(|high| (low as $stored, high.wrapping_sub(low) as $stored)))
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

/// Arrow's view of a string.
impl Comparable for [u32; 4] {
    type Range = TextRange;

    fn range(low: &Constant, high: Bound<&Constant>) -> Result<Option<TextRange>> {
        let (low, end) = match (low, high) {
            // No string lies between one and the same with a zero byte added.
            (Constant::Text(low), Bound::Included(Constant::Text(high))) => (low, Some([high, &[0][..]].concat())),
            (Constant::Text(low), Bound::Excluded(Constant::Text(end))) => (low, Some(end.clone())),
            (Constant::Text(low), Bound::Unbounded) => (low, None),
            _ => return Err(DecodeError::BadRequest),
        };
        Ok(TextRange::new(low.clone(), end))
    }

    /// A view holds the first four bytes, which settle most comparisons.
    #[inline(always)]
    fn is_within(&self, range: &TextRange, buffers: [&[u8]; 2]) -> bool {
        let head = self[1].swap_bytes();
        let [low, end] = range.prefixes.map(|prefix| (prefix >> 32) as u32);
        if head != low && head != end {
            return (low < head) & (head < end);
        }
        self.text(buffers).is_some_and(|text| range.holds(text))
    }

    fn text<'s>(&'s self, buffers: [&'s [u8]; 2]) -> Option<&'s [u8]> {
        resolve_view(bytemuck::cast_ref(self), |number| Some(buffers[usize::from(number > 0)]))
    }

    fn text_ranges(ranges: &[TextRange]) -> Option<&[TextRange]> {
        Some(ranges)
    }
}

pub(super) enum Matcher<C: Comparable> {
    /// A value passes if it is in any of these.
    Ranges(Vec<C::Range>),
    /// It holds whether the strings that match are those that pass.
    Like(Like, bool),
    /// Likewise for the values that are in the set.
    Set(Arc<KeySet>, bool),
    /// Only the levels matter. It holds whether the present rows are those that pass.
    Presence(bool),
}

impl<C: Comparable> Matcher<C> {
    pub(super) fn new(test: &Test) -> Result<Self> {
        let ranges: Result<Vec<_>> = match test {
            Test::Between(low, high) => C::range(low, Bound::Included(high)).map(|range| vec![range]),
            Test::In(constants) => {
                constants.iter().map(|constant| C::range(constant, Bound::Included(constant))).collect()
            }
            Test::Ranges(ranges) => ranges
                .iter()
                .map(|(low, end)| C::range(low, end.as_ref().map_or(Bound::Unbounded, Bound::Excluded)))
                .collect(),
            Test::Like(pattern) | Test::NotLike(pattern) if C::text_ranges(&[]).is_some() => {
                return Ok(Self::Like(Like::new(pattern), matches!(test, Test::Like(_))));
            }
            Test::InSet(set, wanted) => {
                let ends = set.constants().first().into_iter().chain(set.constants().last());
                ends.into_iter().try_for_each(|key| C::range(key, Bound::Unbounded).map(drop))?;
                return Ok(Self::Set(set.clone(), *wanted));
            }
            Test::IsNull | Test::IsNotNull => return Ok(Self::Presence(*test == Test::IsNotNull)),
            _ => Err(DecodeError::BadRequest),
        };
        Ok(Self::Ranges(ranges?.into_iter().flatten().collect()))
    }

    /// Sets each verdict to 1 if its value, which is present, passes, and otherwise to 0.
    #[inline(always)]
    pub(super) fn judge(&self, values: &[C], buffers: [&[u8]; 2], verdicts: &mut [u8]) {
        verdicts[..values.len()].fill(matches!(self, Self::Presence(true)).into());
        match self {
            Self::Ranges(ranges) => {
                for range in ranges {
                    for (verdict, value) in verdicts.iter_mut().zip(values) {
                        *verdict |= u8::from(value.is_within(range, buffers));
                    }
                }
            }
            Self::Like(like, wanted) => {
                for (verdict, value) in verdicts.iter_mut().zip(values) {
                    *verdict = value.text(buffers).is_some_and(|text| like.matches(text) == *wanted).into();
                }
            }
            Self::Set(set, wanted) if self.is_on_text() => {
                for (verdict, value) in verdicts.iter_mut().zip(values) {
                    *verdict = value.text(buffers).is_some_and(|text| set.has_text(text) == *wanted).into();
                }
            }
            Self::Set(set, wanted) => {
                set.judge_numbers(values.iter().map(C::number), verdicts);
                verdicts[..values.len()].iter_mut().for_each(|verdict| *verdict ^= u8::from(!wanted));
            }
            Self::Presence(_) => {}
        }
    }

    /// Whether it is on the values of strings, so that [`Self::judge_plain`] serves.
    pub(super) fn is_on_text(&self) -> bool {
        C::text_ranges(&[]).is_some() && !matches!(self, Self::Presence(_))
    }

    /// [`Self::judge`] for at most a window of PLAIN strings, which it takes from `bytes`. It makes no views.
    #[inline(always)]
    pub(super) fn judge_plain(&self, bytes: &mut &[u8], verdicts: &mut [u8]) -> Result<()> {
        match self {
            Self::Like(like, wanted) => {
                like.judge_plain(bytes, verdicts)?;
                verdicts.iter_mut().for_each(|verdict| *verdict ^= u8::from(!wanted));
                Ok(())
            }
            Self::Ranges(ranges) => text::judge_plain(C::text_ranges(ranges).unwrap_or_default(), bytes, verdicts),
            Self::Set(set, wanted) => verdicts.iter_mut().try_for_each(|verdict| {
                length_prefixed(bytes).map(|text| *verdict = (set.has_text(text) == *wanted).into())
            }),
            Self::Presence(_) => Err(DecodeError::BadRequest),
        }
    }
}

/// A bit for each of 64 verdicts. A comparison with zero gives bytes whose top bits one instruction gathers.
#[inline(always)]
pub(super) fn to_bits(verdicts: &[u8; 64]) -> u64 {
    let failing = |&sixteen: &[u8; 16]| wide::u8x16::from(sixteen).simd_eq(wide::u8x16::splat(0)).to_bitmask();
    !verdicts.as_chunks().0.iter().rev().fold(0, |bits, sixteen| bits << 16 | u64::from(failing(sixteen)))
}
