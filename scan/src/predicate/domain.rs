//! What a column's values mean, and where a literal falls among them.
//!
//! A scan compares only signed integers and strings. So every value gets a *key* that orders as SQL orders the values,
//! a condition becomes a set of keys, and that set is translated into ranges of the stored bits.

use super::literal::{Literal, from_hex, scaled, with_escaped_bytes};
use super::spans::Spans;
use crate::file::column::Column;
use crate::file::partition::days;
use lanebench_kernels::filter::Constant;
use parquet::basic::{LogicalType, Type};
use regex_lite::Regex;
use std::sync::LazyLock;

const DAY: i128 = 86_400 * SECOND;
const SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Domain {
    /// An integer or a decimal, with its places after the point.
    Exact(i32),
    Unsigned,
    Float,
    Double,
    Boolean,
    Date,
    /// With the nanoseconds in its unit, and whether it is an instant in UTC.
    Timestamp(i128, bool),
    Time(i128),
    Text,
    /// Bytes that are not declared to be text.
    Binary,
    Uuid,
    /// It can only be tested for NULL.
    Opaque,
}

/// A date as days since 1970, a time of day in nanoseconds, and a time zone's offset, where the text has them.
fn moment(text: &str) -> Option<(Option<i128>, i128, Option<i128>)> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let form = r"^(\d+-\d+-\d+)?(?:[ T]?(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(Z|UTC|GMT|([+-]\d\d):?(\d\d)?)?)?$";
        Regex::new(form).expect("it is valid")
    });
    let parts = FORM.captures(text.trim())?;
    let [hours, minutes, seconds, zone_hours, zone_minutes] = [2, 3, 4, 6, 7]
        .map(|part| parts.get(part).and_then(|field| scaled(field.as_str(), 9)).map_or(0, |(field, _)| field));
    (!parts[0].is_empty() && hours < 24 * SECOND && minutes.max(seconds) < 60 * SECOND).then_some(())?;
    let date = parts.get(1).map_or(Some(None), |date| days(date.as_str()).map(|days| Some(days.into())))?;
    let sign = |zone: &str| if zone.starts_with('-') { -1 } else { 1 };
    let offset = parts.get(5).map(|zone| 3600 * zone_hours + 60 * zone_minutes * sign(zone.as_str()));
    Some((date, 3600 * hours + 60 * minutes + seconds, offset))
}

/// A float's bits without the sign order as its size does. So its key is those bits with the sign, which also makes
/// the two zeros one. Every NaN has the key after infinity's, as in DuckDB.
pub(super) fn float_key(size_bits: u64, is_negative: bool, infinity: i128) -> i128 {
    match i128::from(size_bits) {
        size if size > infinity => infinity + 1,
        size if is_negative => -size,
        size => size,
    }
}

impl Domain {
    pub(super) fn of(column: &Column) -> Self {
        let logical = column.logical_type();
        let is_utc = match column.descriptor.logical_type_ref() {
            Some(LogicalType::Timestamp(timestamp)) => timestamp.is_adjusted_to_u_t_c,
            _ => true,
        };
        match (column.descriptor.physical_type(), &logical[..]) {
            _ if logical.starts_with("DECIMAL") && column.descriptor.type_precision() > 38 => Self::Opaque,
            _ if logical.starts_with("DECIMAL") => Self::Exact(column.descriptor.type_scale()),
            (Type::BOOLEAN, _) => Self::Boolean,
            (Type::FLOAT, _) | (_, "FLOAT16") => Self::Float,
            (Type::DOUBLE, _) => Self::Double,
            (Type::INT96, _) => Self::Timestamp(1000, true),
            (Type::INT32, "DATE") => Self::Date,
            (Type::INT64, "TIMESTAMP(MILLIS)") => Self::Timestamp(1_000_000, is_utc),
            (Type::INT64, "TIMESTAMP(MICROS)") => Self::Timestamp(1000, is_utc),
            (Type::INT64, "TIMESTAMP(NANOS)") => Self::Timestamp(1, is_utc),
            (Type::INT32, "TIME_MILLIS") => Self::Time(1_000_000),
            (Type::INT64, "TIME_MICROS") => Self::Time(1000),
            // Only nanoseconds lack one of the older names.
            (Type::INT64, "TIME") => Self::Time(1),
            (Type::INT32 | Type::INT64, "UINT_32" | "UINT_64") => Self::Unsigned,
            (Type::INT32 | Type::INT64, _) => Self::Exact(0),
            (_, "UUID") => Self::Uuid,
            (_, "STRING" | "ENUM" | "JSON") => Self::Text,
            (_, "" | "BSON") => Self::Binary,
            _ => Self::Opaque,
        }
    }

    pub(super) fn is_bytes(self) -> bool {
        matches!(self, Self::Text | Self::Binary)
    }

    /// The nanoseconds in a unit of a date or a timestamp.
    pub(super) fn unit_of_instants(self) -> Option<i128> {
        match self {
            Self::Date => Some(DAY),
            Self::Timestamp(unit, _) => Some(unit),
            _ => None,
        }
    }

    pub(super) fn least_key(self) -> Constant {
        if self.is_bytes() || self == Self::Uuid { Constant::Text(Vec::new()) } else { Constant::Number(i128::MIN) }
    }

    /// Whether its keys are its stored values.
    pub(super) fn is_stored_in_order(self) -> bool {
        !matches!(self, Self::Unsigned | Self::Float | Self::Double | Self::Opaque)
    }

    fn infinity(self) -> i128 {
        if self == Self::Float { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits().into() }
    }

    pub(super) fn example(self) -> &'static str {
        match self {
            Self::Exact(_) | Self::Unsigned | Self::Float | Self::Double => "a number",
            Self::Boolean => "true or false",
            Self::Date => "a date such as '2024-01-31'",
            Self::Timestamp(_, true) => "a timestamp such as '2024-01-31 09:30:00+01'",
            Self::Timestamp(_, false) => {
                "a timestamp without a time zone, such as '2024-01-31 09:30:00', or a TIMESTAMPTZ"
            }
            Self::Time(_) => "a time such as '09:30:00'",
            Self::Text | Self::Binary => "text in single quotes",
            Self::Uuid => "a UUID in single quotes",
            Self::Opaque => "IS NULL or IS NOT NULL",
        }
    }

    /// The greatest key that is not above the literal, and whether it equals it.
    fn floor(self, literal: &Literal) -> Option<(i128, bool)> {
        let in_units = |nanoseconds: i128, unit: i128| (nanoseconds.div_euclid(unit), nanoseconds % unit == 0);
        let double = |text: &str| text.trim().parse::<f64>().ok();
        let key_of_float = |number: f32| float_key(number.abs().to_bits().into(), number < 0.0, self.infinity());
        Some(match (self, literal) {
            (Self::Exact(_) | Self::Unsigned, Literal::Number { text, .. } | Literal::Text(text)) => {
                let found = scaled(text, if let Self::Exact(places) = self { places } else { 0 });
                // SQL would round quoted text to the column's type, which is more likely a slip than meant.
                found.filter(|&(_, is_exact)| is_exact || !matches!(literal, Literal::Text(_)))?
            }
            (Self::Float, Literal::Number { text, is_double: true }) => {
                let (wanted, near) = double(text).map(|number| (number, number as f32))?;
                (
                    key_of_float(near) - i128::from(f64::from(near) > wanted),
                    f64::from(near) == wanted || wanted.is_nan(),
                )
            }
            (Self::Float, Literal::Number { text, .. } | Literal::Text(text)) => {
                (key_of_float(text.trim().parse().ok()?), true)
            }
            (Self::Double, Literal::Number { text, .. } | Literal::Text(text)) => {
                (double(text).map(|number| float_key(number.abs().to_bits(), number < 0.0, self.infinity()))?, true)
            }
            (Self::Boolean, &Literal::Boolean(truth)) => (truth.into(), true),
            (Self::Boolean, Literal::Number { text, .. }) => scaled(text, 0)?,
            (Self::Boolean, Literal::Text(text)) => (text.to_lowercase().parse::<bool>().ok()?.into(), true),
            (_, Literal::Text(text) | Literal::Moment { text, .. }) => {
                let is_date = if let Literal::Moment { is_date, .. } = *literal { is_date } else { self == Self::Date };
                let (date, time, offset) = moment(text)?;
                let time = if is_date { 0 } else { time - offset.unwrap_or(0) };
                // Engines differ on a zone in plain text beside a column without one: some apply it, and some drop it.
                let is_clear = offset.is_none() || matches!(literal, Literal::Moment { is_instant: true, .. });
                match (self, date, offset) {
                    (Self::Date, Some(date), _) if is_clear => in_units(date * DAY + time, DAY),
                    (Self::Timestamp(unit, is_utc), Some(date), _) if is_utc || is_clear => {
                        in_units(date * DAY + time, unit)
                    }
                    (Self::Time(unit), None, None) => in_units(time, unit),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// The first key that is not below the literal, and the first that is above it. `None` if it is of another kind.
    pub(super) fn place(self, literal: &Literal) -> Option<[Constant; 2]> {
        let bytes = match (self, literal) {
            (Self::Text, Literal::Text(text)) => text.clone().into_bytes(),
            (Self::Binary, Literal::Text(text)) => with_escaped_bytes(text),
            (Self::Text | Self::Binary | Self::Uuid, Literal::Bytes(bytes)) => bytes.clone(),
            (Self::Uuid, Literal::Text(text)) => from_hex(&text.replace('-', "")).filter(|bytes| bytes.len() == 16)?,
            _ => {
                let (floor, is_exact) = self.floor(literal)?;
                return Some([floor + i128::from(!is_exact), floor + 1].map(Constant::Number));
            }
        };
        // No string lies between one and the same with a zero byte added.
        Some([bytes.clone(), [bytes, vec![0]].concat()].map(Constant::Text))
    }

    /// The values that have these keys, read as signed integers of so many bits. Both ends of each range are included.
    pub(super) fn stored_ranges(self, keys: &Spans<Constant>, bits: usize) -> Vec<(i128, i128)> {
        let (least, most) = (i128::MIN >> (128 - bits), i128::MAX >> (128 - bits));
        let number = |key: &Constant| if let Constant::Number(number) = *key { number } else { 0 };
        let mut stored = Vec::new();
        for (start, end) in &keys.0 {
            let (low, high) = (number(start).max(-i128::MAX), end.as_ref().map_or(i128::MAX, |end| number(end) - 1));
            let part = |from: i128, to: i128| Some((low.max(from), high.min(to))).filter(|(low, high)| low <= high);
            let infinity = self.infinity();
            match self {
                Self::Unsigned => {
                    stored.extend(part(0, most));
                    stored.extend(part(most + 1, 2 * most + 1).map(|(low, high)| (low + 2 * least, high + 2 * least)));
                }
                Self::Float | Self::Double => {
                    stored.extend(part(0, infinity));
                    stored.extend(part(-infinity, 0).map(|(low, high)| (least - high, least - low)));
                    let not_numbers = [(infinity + 1, most), (least + infinity + 1, -1)];
                    stored.extend(part(infinity + 1, infinity + 1).into_iter().flat_map(|_| not_numbers));
                }
                _ => stored.extend(part(least, most)),
            }
        }
        let merged = Spans::union(stored.into_iter().map(|(low, high)| (low, high.checked_add(1))));
        merged.0.into_iter().map(|(low, end)| (low, end.map_or(most, |end| end - 1))).collect()
    }
}
