//! A file's leaf columns: their names, their lists, and what Impala makes of their types.

use crate::error::Unreadable;
use lanebench_kernels::column::ValueType;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, TypePtr};
use std::collections::HashMap;

#[derive(Clone)]
pub struct Column {
    /// Its path, spelled so that no other column of the file has the same.
    pub name: String,
    /// What it is matched by in a table's other files: its name in lower case, without the names inside a list.
    pub key: String,
    /// The names from the schema's root down to it.
    pub path: Vec<String>,
    /// Whether its values stand in the names of folders.
    pub is_partition: bool,
    pub descriptor: ColumnDescPtr,
    /// As in `Collection::new`; empty unless it is repeated.
    pub item_levels: Vec<u8>,
    /// The types that a table's files give it, if they cannot be reconciled.
    pub conflict: Option<String>,
}

/// Appends the item levels of each leaf under `field`.
fn find_lists(field: &TypePtr, level: usize, item_levels: &[u8], leaves: &mut Vec<Vec<u8>>) {
    let repetition = field.get_basic_info().repetition();
    let level = level + usize::from(repetition != Repetition::REQUIRED);
    let item_levels: Vec<_> =
        item_levels.iter().copied().chain((repetition == Repetition::REPEATED).then_some(level as u8)).collect();
    if field.is_primitive() {
        leaves.push(item_levels);
    } else {
        field.get_fields().iter().for_each(|child| find_lists(child, level, &item_levels, leaves));
    }
}

/// A leaf's path with `[]` for the fields that wrap a list's items, which each writer names in its own way.
fn without_wrappers(root: &parquet::schema::types::Type, path: &[String]) -> Option<String> {
    let mut fields = Vec::new();
    for name in path {
        let parent = fields.last().map_or(root, |field: &&TypePtr| field);
        fields.push(parent.is_group().then(|| parent.get_fields().iter().find(|field| field.name() == name))??);
    }
    let mut parts = Vec::new();
    let mut rest = &fields[..];
    while let Some(field) = rest.split_off_first() {
        parts.push(field.name());
        let mut item = *field;
        while item.get_basic_info().converted_type() == ConvertedType::LIST
            && let Some(repeated) = rest.split_off_first()
        {
            parts.push("[]");
            // In the older form of two levels, the repeated field is the item itself.
            let wraps = repeated.is_group() && repeated.get_fields().len() == 1 && repeated.name() != "array";
            item = if wraps { rest.split_off_first()? } else { repeated };
        }
    }
    parts.contains(&"[]").then(|| parts.join("."))
}

/// Where paths collide, a name with a dot in it goes in quotes; what still collides is numbered.
pub fn columns(schema: &SchemaDescriptor) -> Vec<Column> {
    let mut leaves = Vec::new();
    let mut counts = HashMap::<String, usize>::new();
    let mut seen = HashMap::<String, usize>::new();
    schema.root_schema().get_fields().iter().for_each(|field| find_lists(field, 0, &[], &mut leaves));
    schema.columns().iter().for_each(|column| *counts.entry(column.path().string()).or_default() += 1);
    let column = |(descriptor, item_levels): (&ColumnDescPtr, Vec<u8>)| {
        let path = descriptor.path();
        let quote = |part: &String| if part.contains('.') { format!("\"{part}\"") } else { part.clone() };
        let name = if counts[&path.string()] > 1 {
            path.parts().iter().map(quote).collect::<Vec<_>>().join(".")
        } else {
            path.string()
        };
        let number = *seen.entry(name.clone()).and_modify(|times| *times += 1).or_insert(1);
        let name = if number > 1 { format!("{name}#{number}") } else { name };
        let is_plain_list = !item_levels.is_empty() && counts[&path.string()] == 1;
        let key = is_plain_list.then(|| without_wrappers(schema.root_schema(), path.parts())).flatten();
        Column {
            key: key.as_ref().unwrap_or(&name).to_lowercase(),
            name,
            path: path.parts().into(),
            is_partition: false,
            descriptor: descriptor.clone(),
            item_levels,
            conflict: None,
        }
    };
    schema.columns().iter().zip(leaves).map(column).collect()
}

impl Column {
    /// An optional column that no file holds, such as `int64 key`.
    pub fn declared(name: String, declaration: &str) -> Self {
        let schema = parquet::schema::parser::parse_message_type(&format!("message m {{ optional {declaration}; }}"));
        let descriptor = SchemaDescriptor::new(schema.expect("the declaration is valid").into()).column(0);
        Self {
            key: name.to_lowercase(),
            path: vec![name.clone()],
            name,
            is_partition: false,
            descriptor,
            item_levels: Vec::new(),
            conflict: None,
        }
    }

    /// Its greatest repetition level and definition level.
    pub fn max_levels(&self) -> Result<[u8; 2], Unreadable> {
        let definition = u8::try_from(self.descriptor.max_def_level());
        Ok([
            self.item_levels.len() as u8,
            definition.map_err(|_| Unreadable::Unsupported("nesting deeper than 255".into()))?,
        ])
    }

    pub fn is_unsigned(&self) -> bool {
        self.logical_type().starts_with("UINT")
    }

    /// The values as they are stored.
    pub fn stored_type(&self) -> Result<ValueType, Unreadable> {
        self.conflict.clone().map_or(Ok(()), |conflict| Err(Unreadable::Unsupported(conflict)))?;
        Ok(match (self.descriptor.physical_type(), self.descriptor.type_length()) {
            (Type::BOOLEAN, _) => ValueType::Boolean,
            (Type::INT32 | Type::FLOAT, _) => ValueType::Bits32,
            (Type::INT64 | Type::DOUBLE, _) => ValueType::Bits64,
            (Type::INT96, _) => ValueType::Int96,
            (Type::BYTE_ARRAY, _) => ValueType::String,
            (Type::FIXED_LEN_BYTE_ARRAY, len @ 1..) => ValueType::Fixed(len as usize),
            (Type::FIXED_LEN_BYTE_ARRAY, _) => return Err(Unreadable::Unsupported("byte arrays of no length".into())),
        })
    }

    /// The decimal places of its seconds, if it is a timestamp.
    fn timestamp_places(&self) -> Option<u8> {
        match (self.descriptor.logical_type_ref(), self.descriptor.converted_type()) {
            (Some(LogicalType::Timestamp(timestamp)), _) if timestamp.unit == TimeUnit::NANOS => Some(9),
            (_, ConvertedType::TIMESTAMP_MICROS) => Some(6),
            (_, ConvertedType::TIMESTAMP_MILLIS) => Some(3),
            (Some(LogicalType::Timestamp(timestamp)), _) => {
                Some(if timestamp.unit == TimeUnit::MILLIS { 3 } else { 6 })
            }
            _ => None,
        }
    }

    /// The values as Impala scans them into a table of the file's own types.
    pub fn scanned_type(&self) -> Result<ValueType, Unreadable> {
        let is_date = self.descriptor.converted_type() == ConvertedType::DATE
            || self.descriptor.logical_type_ref() == Some(&LogicalType::Date);
        Ok(match (self.stored_type()?, self.timestamp_places()) {
            (ValueType::Bits32, _) if is_date => ValueType::Date,
            (ValueType::Bits64, Some(places)) => ValueType::Instant(places),
            (ValueType::Int96, _) => ValueType::Timestamp,
            (stored, _) => stored,
        })
    }

    /// Why the fix of IMPALA-15427 leaves it alone, if it does.
    pub fn exclusion(&self) -> Option<&'static str> {
        match self.scanned_type() {
            _ if !self.item_levels.is_empty() => Some("in a collection"),
            Ok(ValueType::Date) => Some("DATE is validated"),
            Ok(ValueType::Timestamp | ValueType::Instant(_)) => Some("TIMESTAMP is validated"),
            _ => None,
        }
    }

    /// `DECIMAL(7,2)`, `TIMESTAMP(MICROS)`; empty without one.
    pub fn logical_type(&self) -> String {
        let column = &self.descriptor;
        match (column.logical_type_ref(), column.converted_type(), self.timestamp_places()) {
            (.., Some(places)) => format!("TIMESTAMP({})", ["MILLIS", "MICROS", "NANOS"][usize::from(places) / 3 - 1]),
            (_, ConvertedType::DECIMAL, _) => format!("DECIMAL({},{})", column.type_precision(), column.type_scale()),
            (_, ConvertedType::UTF8, _) => "STRING".into(),
            (Some(logical), ConvertedType::NONE, _) => format!("{logical:?}")
                .trim_start_matches('_')
                .chars()
                .take_while(char::is_ascii_alphanumeric)
                .collect::<String>()
                .to_uppercase(),
            (None, ConvertedType::NONE, _) => String::new(),
            (_, converted, _) => converted.to_string(),
        }
    }

    /// All that decides how it is read, in words.
    pub fn signature(&self) -> String {
        let column = &self.descriptor;
        let lists = self.item_levels.len();
        let length = if column.physical_type() == Type::FIXED_LEN_BYTE_ARRAY {
            format!("({})", column.type_length())
        } else {
            String::new()
        };
        // Writers differ on whether they annotate a plain integer, and on whether a column without NULLs is optional.
        let logical = Some(self.logical_type())
            .filter(|logical| !["INT_32", "INT_64"].contains(&logical.as_str()))
            .unwrap_or_default();
        format!("{}{length} {logical}", column.physical_type()).trim().to_string() + &" in a list".repeat(lists)
    }
}
