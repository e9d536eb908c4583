//! The form in which the kernels get a column. They compare only signed integers and strings, so the pages of any other
//! column are converted as they are loaded.

use super::domain::{Domain, float_key};
use crate::error::{Readable, Unreadable};
use crate::file::column::Column;
use lanebench_kernels::column::ValueType;
use parquet::basic::Type;

const JULIAN_DAY_OF_1970: i64 = 2_440_588;
const NANOSECONDS_IN_A_DAY: i64 = 86_400_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// As a literal is compared with it, which for most columns is as they are stored.
    Compared,
    /// Bytes of a fixed length up to 16, as the number that they spell.
    Spelt,
    /// An INT96, as a count of units of so many nanoseconds.
    Instant(i64),
    /// For ILIKE.
    Lowercase,
    /// A number of 128 bits: the value times this, which gives two columns one scale.
    Scaled(i128),
    /// A key that orders as the value does once it is a FLOAT, or else a DOUBLE.
    Real { is_single: bool },
    /// NULL where the struct is, whose name is so many parts of the column's path.
    Struct(usize),
}

/// One of the table's columns, in one form.
#[derive(Clone)]
pub struct Input {
    pub column: Column,
    pub form: Form,
}

impl Input {
    pub fn is(&self, other: &Self) -> bool {
        self.form == other.form && self.column.name == other.column.name
    }
}

/// A stored integer, decimal, date or time as the number that it means. An INT96 counts microseconds, as in DuckDB.
pub(super) fn number(column: &Column, stored: &[u8]) -> i128 {
    let highest_first = |bytes: &mut dyn Iterator<Item = &u8>, is_negative: bool| {
        bytes.fold(-i128::from(is_negative), |number, &byte| number << 8 | i128::from(byte))
    };
    match column.descriptor.physical_type() {
        Type::INT96 => instant(stored, 1000).into(),
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => {
            highest_first(&mut stored.iter(), stored.first() >= Some(&0x80))
        }
        _ => highest_first(&mut stored.iter().rev(), stored.last() >= Some(&0x80)),
    }
}

fn instant(stored: &[u8], unit: i64) -> i64 {
    let days = i64::from(bytemuck::pod_read_unaligned::<i32>(&stored[8..12])) - JULIAN_DAY_OF_1970;
    let nanoseconds: i64 = bytemuck::pod_read_unaligned(&stored[..8]);
    days.wrapping_mul(NANOSECONDS_IN_A_DAY / unit).wrapping_add(nanoseconds / unit)
}

fn half_float(stored: &[u8]) -> f32 {
    half::f16::from_bits(bytemuck::pod_read_unaligned(stored)).to_f32()
}

impl Form {
    /// The type in which the kernels get the column.
    pub fn value_type(self, column: &Column) -> Readable<ValueType> {
        let is_decimal = matches!(Domain::of(column), Domain::Exact(_));
        Ok(match (self, column.stored_type()?) {
            _ if !column.item_levels.is_empty() => {
                return Err(Unreadable::Unsupported("a test of what is in a list".into()));
            }
            (Self::Spelt, stored) => stored,
            (Self::Scaled(_), _) => ValueType::Fixed(16),
            (Self::Real { .. }, _) | (Self::Instant(_) | Self::Compared, ValueType::Int96) => ValueType::Bits64,
            (Self::Struct(_), _) | (_, ValueType::Boolean) => ValueType::Bits32,
            (_, ValueType::String | ValueType::Fixed(17..)) if is_decimal => ValueType::Fixed(16),
            (_, ValueType::Fixed(2)) if Domain::of(column) == Domain::Float => ValueType::Bits32,
            (_, ValueType::Fixed(_)) if !is_decimal => ValueType::String,
            (_, stored) => stored,
        })
    }

    /// Whether the kernels get the values as they are stored.
    pub fn is_as_stored(self, column: &Column) -> bool {
        matches!(self, Self::Compared | Self::Spelt)
            && self.value_type(column).ok().is_some_and(|form| Some(form) == column.stored_type().ok())
    }

    /// What appends a stored value of the column to PLAIN values of this form. A boolean is stored as a byte.
    pub fn converter(self, column: &Column) -> Readable<impl Fn(&[u8], &mut Vec<u8>)> {
        let (from, to, domain) = (column.stored_type()?, self.value_type(column)?, Domain::of(column));
        let exact = move |stored: &[u8]| match domain {
            Domain::Unsigned => number(column, stored) & ((1 << (8 * stored.len())) - 1),
            _ => number(column, stored),
        };
        let real = move |stored: &[u8]| match (domain, stored.len()) {
            (Domain::Float, 2) => half_float(stored).into(),
            (Domain::Float, _) => bytemuck::pod_read_unaligned::<f32>(stored).into(),
            (Domain::Double, _) => bytemuck::pod_read_unaligned::<f64>(stored),
            (Domain::Exact(places), _) => exact(stored) as f64 / 10_f64.powi(places),
            _ => exact(stored) as f64,
        };
        let text = |bytes: &[u8], out: &mut Vec<u8>| {
            out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
            out.extend_from_slice(bytes);
        };
        Ok(move |stored: &[u8], out: &mut Vec<u8>| match (self, from, to) {
            (Self::Struct(_), ..) => out.extend([0; 4]),
            (Self::Lowercase, ..) if stored.is_ascii() => {
                text(stored, out);
                let start = out.len() - stored.len();
                out[start..].make_ascii_lowercase();
            }
            (Self::Lowercase, ..) => text(lowercase(&String::from_utf8_lossy(stored)).as_bytes(), out),
            (Self::Scaled(factor), ..) => out.extend(exact(stored).saturating_mul(factor).to_be_bytes()),
            (Self::Real { is_single }, ..) => {
                let value: f64 = if is_single { f64::from(real(stored) as f32) } else { real(stored) };
                out.extend(
                    (float_key(value.abs().to_bits(), value < 0.0, f64::INFINITY.to_bits().into()) as i64)
                        .to_le_bytes(),
                );
            }
            (Self::Instant(unit), ..) => out.extend(instant(stored, unit).to_le_bytes()),
            (_, _, ValueType::String) => text(stored, out),
            _ if from == to => out.extend_from_slice(stored),
            (_, ValueType::Fixed(2), ValueType::Bits32) => out.extend(half_float(stored).to_le_bytes()),
            (_, _, ValueType::Fixed(_)) => out.extend(exact(stored).to_be_bytes()),
            _ => out.extend_from_slice(&exact(stored).to_le_bytes()[..to.slot_size()]),
        })
    }
}

/// Letter by letter, as DuckDB does it.
pub(super) fn lowercase(text: &str) -> String {
    text.chars().filter_map(|letter| letter.to_lowercase().next()).collect()
}
