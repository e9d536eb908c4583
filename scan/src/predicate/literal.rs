//! A value as a WHERE clause spells it, and its casts.

use crate::error::{Error, Result};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Literal {
    Null,
    Boolean(bool),
    /// As it was typed. With an exponent SQL takes it for a double.
    Number {
        text: String,
        is_double: bool,
    },
    Text(String),
    Bytes(Vec<u8>),
    /// `DATE '...'`, or else a timestamp or a time. `is_instant` if its type has a time zone.
    Moment {
        text: String,
        is_date: bool,
        is_instant: bool,
    },
}

pub(super) fn is_number(word: &str) -> bool {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && (unsigned.bytes().all(|byte| byte.is_ascii_digit()) || unsigned.parse::<f64>().is_ok())
}

/// `text` times ten to the `places`, rounded down, and whether nothing was lost. It saturates.
pub(super) fn scaled(text: &str, places: i32) -> Option<(i128, bool)> {
    if let (Ok(whole), 0..=18) = (text.parse::<i64>(), places) {
        return Some((i128::from(whole) * 10_i128.pow(places as u32), true));
    }
    let text = text.trim().to_lowercase();
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let unsigned = digits.strip_prefix(['+', '-']).unwrap_or(digits);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = format!("{whole}{fraction}");
    (!all.is_empty() && all.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;
    let shift = i64::from(places) + i64::from(exponent.parse::<i32>().ok()?);
    let point = (whole.len() as i64 + shift).clamp(0, all.len() as i64 + 40) as usize;
    let padded = format!("{all}{}", "0".repeat(point.saturating_sub(all.len())));
    let (kept, lost) = padded.split_at(point);
    let size = format!("0{kept}").parse().unwrap_or(i128::MAX).min(i128::MAX - 1);
    let is_exact = lost.bytes().all(|byte| byte == b'0');
    Some((if digits.starts_with('-') { -size - i128::from(!is_exact) } else { size }, is_exact))
}

/// The bytes of a text in which `\x00` stands for one, as in DuckDB's BLOB.
pub(super) fn with_escaped_bytes(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(from_hex) {
            Some(byte) => bytes.extend(byte.into_iter().chain(part.bytes().skip(2))),
            None => bytes.extend(b"\\x".iter().copied().chain(part.bytes())),
        }
    }
    bytes
}

pub(super) fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let byte =
        |place: usize| u8::from_str_radix(digits.get(place..place + 2).filter(|pair| !pair.starts_with('+'))?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// To so many places, with a half away from zero.
fn rounded(text: &str, places: i32) -> Option<Literal> {
    let (tenths, _) = scaled(text.trim().trim_start_matches('-'), places + 1)?;
    let sign = if text.trim().starts_with('-') { "-" } else { "" };
    Some(Literal::Number { text: format!("{sign}{}e-{places}", tenths.checked_add(5)? / 10), is_double: false })
}

impl Literal {
    /// As an error shows it.
    pub(super) fn shown(&self) -> String {
        match self {
            Self::Null => "NULL".into(),
            Self::Boolean(truth) => truth.to_string(),
            Self::Number { text, .. } => text.clone(),
            Self::Text(text) | Self::Moment { text, .. } => format!("'{text}'"),
            Self::Bytes(bytes) => format!("'{}'", bytes.escape_ascii()),
        }
    }

    /// `name` is in lower case, and `places` are those of a DECIMAL if they were given.
    pub(super) fn cast(self, name: &str, places: Option<i32>) -> Result<Self> {
        const INTEGERS: &str =
            "tinyint smallint int integer bigint hugeint utinyint usmallint uinteger ubigint int2 int4 int8 long";
        let text = match &self {
            Self::Null => return Ok(self),
            Self::Boolean(truth) if name.starts_with("bool") => truth.to_string(),
            Self::Boolean(truth) => u8::from(*truth).to_string(),
            Self::Moment { text, is_date: true, .. } => text.trim().split([' ', 'T']).next().unwrap_or_default().into(),
            Self::Number { text, .. } | Self::Text(text) | Self::Moment { text, .. } => text.clone(),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
        };
        let double = |value: f64| Self::Number { text: format!("{value:e}"), is_double: true };
        let moment = |is_date, is_instant| Self::Moment { text: text.clone(), is_date, is_instant };
        let cast = match name {
            "date" => Some(moment(true, false)),
            "timestamptz" => Some(moment(false, true)),
            "time" | "datetime" | "timestamp" | "timestamp_ns" => Some(moment(false, false)),
            "double" | "float8" => text.trim().parse().ok().map(double),
            "float" | "real" | "float4" => text.trim().parse::<f32>().ok().map(|single| double(single.into())),
            "decimal" | "numeric" => rounded(&text, places.unwrap_or(3)),
            "varchar" | "text" | "string" | "uuid" => Some(Self::Text(text.clone())),
            "blob" | "bytea" | "binary" | "varbinary" if matches!(self, Self::Bytes(_)) => Some(self.clone()),
            "blob" | "bytea" | "binary" | "varbinary" => Some(Self::Bytes(with_escaped_bytes(&text))),
            "bool" | "boolean" => match &text.trim().to_lowercase()[..] {
                "true" | "t" => Some(Self::Boolean(true)),
                "false" | "f" => Some(Self::Boolean(false)),
                number => number.parse::<f64>().ok().map(|number| Self::Boolean(number != 0.0)),
            },
            _ if INTEGERS.split(' ').any(|integer| integer == name) => match self {
                Self::Number { is_double: true, .. } => {
                    text.parse().ok().and_then(|value: f64| rounded(&value.round_ties_even().to_string(), 0))
                }
                _ => rounded(&text, 0),
            },
            _ => None,
        };
        cast.ok_or_else(|| {
            Error::Query(format!("the predicate casts {} to {name}, which cannot be done", self.shown()))
        })
    }
}
