//! Hive's partition columns, whose values stand in the names of folders: `day=1/`.

use super::column::Column;
use indexmap::IndexMap;
use parquet::basic::Type;
use std::path::{Path, PathBuf};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Each key in a file's path, with its value unless that is NULL.
fn pairs(file: &Path) -> impl Iterator<Item = (String, Option<String>)> {
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    file.parent().into_iter().flat_map(Path::iter).filter_map(move |folder| {
        let (key, value) = folder.to_str()?.split_once('=')?;
        Some((decoded(key), (value != NULL).then(|| decoded(value))))
    })
}

/// The days since 1970 of a date such as `2024-01-31`.
pub fn days(text: &str) -> Option<i32> {
    text.parse::<chrono::NaiveDate>().ok().map(|date| date.to_epoch_days())
}

/// As DuckDB reads one. `007` and `+7` are text, so that they stay apart from `7`.
fn integer(text: &str) -> Option<i64> {
    let decimal = || text.parse().ok().filter(|number: &i64| number.to_string() == text || text == "-0");
    text.strip_prefix("0x").map_or_else(decimal, |digits| i64::from_str_radix(digits, 16).ok())
}

pub fn is_in_path(file: &Path, column: &Column) -> bool {
    pairs(file).any(|(key, _)| key.to_lowercase() == column.key)
}

/// Each is of integers or dates if all its values are, and otherwise of strings. Only among integers and dates does
/// the word NULL stand for no value.
pub fn columns(files: &[PathBuf]) -> Vec<Column> {
    let mut keys: IndexMap<String, (String, Vec<String>)> = IndexMap::new();
    for (key, value) in files.iter().flat_map(|file| pairs(file)) {
        keys.entry(key.to_lowercase()).or_insert((key, Vec::new())).1.extend(value);
    }
    let column = |(name, values): (String, Vec<String>)| {
        let typed: Vec<&String> = values.iter().filter(|value| !value.eq_ignore_ascii_case("null")).collect();
        let declaration = match typed {
            _ if typed.is_empty() && !values.is_empty() => "binary key (UTF8)",
            _ if typed.iter().all(|value| integer(value).is_some()) => "int64 key",
            _ if typed.iter().all(|value| days(value).is_some()) => "int32 key (DATE)",
            _ => "binary key (UTF8)",
        };
        Column { is_partition: true, ..Column::declared(name, declaration) }
    };
    keys.into_values().map(column).collect()
}

/// The value that a file's path gives the column, as PLAIN stores it.
pub fn value(file: &Path, column: &Column) -> Option<Vec<u8>> {
    let text = pairs(file).filter(|(key, _)| key.to_lowercase() == column.key).last()?.1?;
    match column.descriptor.physical_type() {
        Type::INT64 => integer(&text).or(text.parse().ok()).map(|number| number.to_le_bytes().into()),
        Type::INT32 => days(&text).or(text.parse().ok()).map(|days| days.to_le_bytes().into()),
        _ => Some([&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()),
    }
}
