//! A table's columns, from files that were written as its schema changed.

use super::column::Column;
use super::{ParquetFile, partition};
use indexmap::IndexMap;
use parquet::basic::Type;
use std::collections::HashMap;
use std::path::PathBuf;

/// The columns of the files that were added so far.
#[derive(Default)]
pub(super) struct Schema {
    /// By name, each with the file that gave it its type.
    columns: IndexMap<String, (Column, String)>,
    /// The first name for each key, and how many columns of the files had the key.
    folded: HashMap<String, (String, usize)>,
    files: usize,
}

/// Types of one family differ only in how much they hold.
#[derive(PartialEq)]
enum Family {
    Integer,
    Float,
    /// With its scale.
    Decimal(i32),
    Bytes,
}

/// Its family, and a size by which a larger one holds every value of a smaller.
fn family(column: &Column) -> Option<(Family, i32)> {
    let descriptor = &column.descriptor;
    let logical = column.logical_type();
    let is_integer = logical.is_empty() || logical.starts_with("INT_") || ["UINT_8", "UINT_16"].contains(&&logical[..]);
    let decimal = Family::Decimal(descriptor.type_scale());
    Some(match descriptor.physical_type() {
        Type::INT32 if logical.starts_with("DECIMAL") => (decimal, 8),
        Type::INT64 if logical.starts_with("DECIMAL") => (decimal, 16),
        // Of two with equal bytes, the fixed length counts as the larger.
        Type::FIXED_LEN_BYTE_ARRAY if logical.starts_with("DECIMAL") => {
            (decimal, descriptor.type_length().saturating_mul(2) | 1)
        }
        Type::BYTE_ARRAY if logical.starts_with("DECIMAL") => (decimal, i32::MAX),
        Type::INT32 if is_integer => (Family::Integer, 4),
        Type::INT32 if logical == "UINT_32" => (Family::Integer, -4),
        Type::INT64 if is_integer => (Family::Integer, 8),
        Type::FLOAT => (Family::Float, 4),
        Type::DOUBLE => (Family::Float, 8),
        Type::BYTE_ARRAY if logical.is_empty() || logical == "STRING" => (Family::Bytes, 0),
        _ => return None,
    })
}

/// The type that holds the values of both, if there is one.
fn wider(known: &Column, other: &Column) -> Option<Column> {
    let ((ours, our_size), (theirs, their_size)) = family(known).zip(family(other))?;
    if ours != theirs || known.item_levels.len() != other.item_levels.len() {
        return None;
    }
    let size = |column: &Column, size: i32| (size, column.descriptor.type_precision());
    Some(match (our_size, their_size) {
        // A signed and an unsigned integer of 32 bits.
        (4, -4) | (-4, 4) => {
            Column { descriptor: Column::declared(String::new(), "int64 key").descriptor, ..known.clone() }
        }
        _ if size(other, their_size) > size(known, our_size) => {
            Column { name: known.name.clone(), path: known.path.clone(), ..other.clone() }
        }
        _ => known.clone(),
    })
}

/// A file's name, with the partition that it lies in.
fn short_name(file: &ParquetFile) -> String {
    let parts: Vec<_> = file.path.iter().rev().map(|part| part.to_string_lossy()).collect();
    let kept = 1 + parts.iter().skip(1).take_while(|folder| folder.contains('=')).count();
    parts.into_iter().take(kept).rev().collect::<Vec<_>>().join("/")
}

impl Schema {
    pub fn add(&mut self, file: &ParquetFile) {
        self.files += 1;
        let names: std::collections::HashSet<&String> = file.columns.iter().map(|column| &column.name).collect();
        for column in &file.columns {
            let (respelt, count) = self.folded.entry(column.key.clone()).or_insert((column.name.clone(), 0));
            *count += 1;
            // A file may have two columns that differ only in case.
            let name = if names.contains(respelt) || self.columns.contains_key(&column.name) {
                &column.name
            } else {
                &*respelt
            };
            let (known, origin) =
                self.columns.entry(name.clone()).or_insert_with(|| (column.clone(), short_name(file)));
            if known.conflict.is_some() || known.signature() == column.signature() {
                continue;
            }
            match wider(known, column) {
                Some(wider) if wider.signature() == known.signature() => {}
                Some(wider) => (*known, *origin) = (wider, short_name(file)),
                None => {
                    let [ours, theirs] = [known.signature(), column.signature()];
                    known.conflict =
                        Some(format!("a column that is {ours} in {origin} and {theirs} in {}", short_name(file)));
                }
            }
        }
    }

    /// A column that only some files store gives way to a partition of its name that all `paths` have.
    pub fn into_columns(self, paths: &[PathBuf]) -> Vec<Column> {
        let is_stored = |column: &Column| {
            self.folded.get(&column.key).is_some_and(|(_, count)| *count >= self.files)
                || !paths.iter().all(|path| partition::is_in_path(path, column))
        };
        self.columns.into_values().map(|(column, _)| column).filter(is_stored).collect()
    }
}
