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
pub(crate) fn days(text: &str) -> Option<i32> {
    text.parse::<chrono::NaiveDate>().ok().map(|date| date.to_epoch_days())
}

/// Each is of integers or dates if all its values are, and otherwise of strings.
pub(super) fn columns(files: &[PathBuf]) -> Vec<Column> {
    let mut keys: IndexMap<String, (String, Vec<String>)> = IndexMap::new();
    for (key, value) in files.iter().flat_map(|file| pairs(file)) {
        keys.entry(key.to_lowercase()).or_insert((key, Vec::new())).1.extend(value);
    }
    let column = |(name, values): (String, Vec<String>)| {
        let declaration = match values {
            _ if values.iter().all(|value| value.parse::<i64>().is_ok()) => "int64 key",
            _ if values.iter().all(|value| days(value).is_some()) => "int32 key (DATE)",
            _ => "binary key (UTF8)",
        };
        Column::declared(name, declaration)
    };
    keys.into_values().map(column).collect()
}

/// The value that a file's path gives the column, as PLAIN stores it.
pub(super) fn value(file: &Path, column: &Column) -> Option<Vec<u8>> {
    let text = pairs(file).filter(|(key, _)| key.to_lowercase() == column.name.to_lowercase()).last()?.1?;
    match column.descriptor.physical_type() {
        Type::INT64 => text.parse::<i64>().ok().map(|number| number.to_le_bytes().into()),
        Type::INT32 => days(&text).or(text.parse().ok()).map(|days| days.to_le_bytes().into()),
        _ => Some([&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()),
    }
}
