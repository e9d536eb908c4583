//! What a scan returns, and where each file has it.

use super::types::{wider, with_views};
use crate::Scan;
use crate::error::{Error, Result, Unreadable};
use crate::file::ParquetFile;
use crate::file::column::Column;
use crate::file::footer::guarded;
use crate::file::table::Table;
use crate::predicate::syntax::{self, Condition};
use crate::predicate::{Filter, bind};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use indexmap::IndexMap;
use parquet::arrow::parquet_to_arrow_schema;
use parquet::schema::types::{SchemaDescriptor, Type};
use std::sync::Arc;

/// One column of the result: a leaf, or a struct, a list or a map with all the leaves under it.
pub(super) struct Output {
    pub(super) name: String,
    pub(super) leaves: Vec<Column>,
    /// How many parts of each leaf's path lead to it.
    pub(super) depth: usize,
}

/// Where a file has an output.
pub(super) struct Placed {
    pub(super) field: FieldRef,
    /// The places of its leaves. There are none if its value stands in the file's path.
    pub(super) leaves: Vec<usize>,
}

pub(crate) struct Plan {
    pub(super) table: Arc<Table>,
    pub(super) outputs: Vec<Output>,
    pub(super) schema: SchemaRef,
    /// The predicate, and what it is for the table's types.
    filter: Option<(Condition, Arc<Filter>)>,
    pub(super) scan: Scan,
}

/// A plan for one of the table's files.
pub(super) struct FilePlan {
    pub(super) plan: Arc<Plan>,
    pub(super) file: Arc<ParquetFile>,
    /// Arrow's fields for the whole file.
    pub(super) fields: Fields,
    /// `None` for an output that is NULL here.
    pub(super) placed: Vec<Option<Placed>>,
    pub(super) filter: Arc<Filter>,
}

/// Its columns as the user sees them, whose values may be structs or lists.
fn all_outputs(table: &Table) -> Vec<Output> {
    let mut outputs: IndexMap<(bool, String), Output> = IndexMap::new();
    for column in table.all_columns() {
        let is_flat = column.path.len() == 1;
        let name = if is_flat { column.name.trim_matches('"') } else { &column.path[0] };
        let key = (is_flat, if is_flat { column.name.clone() } else { name.to_lowercase() });
        outputs
            .entry(key)
            .or_insert(Output { name: name.into(), leaves: Vec::new(), depth: 1 })
            .leaves
            .push(column.clone());
    }
    outputs.into_values().collect()
}

fn output_named(table: &Table, name: &str) -> Result<Output> {
    let (leaves, depth) = match (table.find(name), table.leaves_under(name)) {
        (Ok(leaf), _) if leaf.item_levels.is_empty() || leaf.path.len() == 1 => {
            return Ok(Output { name: leaf.name.clone(), leaves: vec![leaf.clone()], depth: leaf.path.len() });
        }
        (_, Some(found)) => found,
        (Ok(leaf), None) => (vec![leaf], leaf.path.len()),
        (Err(unknown), None) => return Err(unknown),
    };
    Ok(Output { name: leaves[0].path[..depth].join("."), leaves: leaves.into_iter().cloned().collect(), depth })
}

/// The types that a writer has noted for Arrow are followed where they fit.
fn fields_of(file: &ParquetFile) -> Result<Fields> {
    let footer = file.metadata.file_metadata();
    let convert = |notes| guarded(|| Ok(parquet_to_arrow_schema(footer.schema_descr(), notes)?));
    let schema = convert(footer.key_value_metadata()).or_else(|_| convert(None));
    let schema = schema.map_err(|cause| Error::Footer {
        file: file.path.clone(),
        cause: format!("Arrow has no type for a column: {cause}"),
    })?;
    Ok(schema.fields().iter().map(with_views).collect())
}

/// That of a column whose values stand in the names of folders.
fn declared_field(column: &Column) -> Option<FieldRef> {
    let root = Type::group_type_builder("").with_fields(vec![column.descriptor.self_type_ptr()]).build().ok()?;
    parquet_to_arrow_schema(&SchemaDescriptor::new(root.into()), None).ok()?.fields().first().map(with_views)
}

fn place(table: &Table, file: &ParquetFile, fields: &Fields, output: &Output) -> Result<Option<Placed>> {
    let mut leaves: Vec<usize> = output.leaves.iter().filter_map(|leaf| table.place_in(file, leaf)).collect();
    leaves.sort_unstable();
    let Some(&first) = leaves.first() else {
        let is_in_path = output.leaves[0].is_partition || table.value_in_path(file, &output.leaves[0]).is_some();
        return Ok(declared_field(&output.leaves[0]).filter(|_| is_in_path).map(|field| Placed { field, leaves }));
    };
    let (schema, path) = (file.metadata.file_metadata().schema_descr(), &file.columns[first].path);
    // A group without leaves has no field, and otherwise names may repeat.
    let has_every_root = fields.len() == schema.root_schema().get_fields().len();
    let root = if has_every_root {
        fields.get(schema.get_column_root_idx(first))
    } else {
        fields.find(&path[0]).map(|(_, field)| field)
    };
    let descend = |outer: Field, name: &String| match outer.data_type() {
        DataType::Struct(inner) => inner
            .find(name)
            .map(|(_, field)| Field::clone(field).with_nullable(outer.is_nullable() || field.is_nullable())),
        _ => None,
    };
    let field = root.and_then(|root| path.iter().take(output.depth).skip(1).try_fold(Field::clone(root), descend));
    let refuse = || Error::Query(format!("`{}` is in a list or a map; select `{}`", output.name, path[0]));
    Ok(Some(Placed { field: field.ok_or_else(refuse)?.into(), leaves }))
}

fn place_all(table: &Table, file: &ParquetFile, outputs: &[Output]) -> Result<(Fields, Vec<Option<Placed>>)> {
    let fields = if outputs.is_empty() { Fields::empty() } else { fields_of(file)? };
    let placed = outputs.iter().map(|output| place(table, file, &fields, output)).collect::<Result<_>>()?;
    Ok((fields, placed))
}

fn schema_of(table: &Table, outputs: &[Output]) -> Result<Schema> {
    let mut merged: Vec<Option<FieldRef>> = vec![None; outputs.len()];
    for (number, file) in table.files().enumerate() {
        let file = file?;
        for ((known, placed), output) in merged.iter_mut().zip(place_all(table, &file, outputs)?.1).zip(outputs) {
            let field = placed.map(|placed| placed.field);
            let conflict = output.leaves.iter().find_map(|leaf| leaf.conflict.clone());
            *known = match (known.take(), field) {
                (None, field) => field.and_then(|field| if number == 0 { Some(field) } else { wider(&field, None) }),
                (Some(known), field) => Some(wider(&known, field.as_ref()).ok_or_else(|| {
                    let types = format!(
                        "it is {} here and {} in an earlier file",
                        field.as_ref().unwrap_or(&known).data_type(),
                        known.data_type()
                    );
                    file.explain(&output.name, Unreadable::Unsupported(conflict.unwrap_or(types)))
                })?),
            };
        }
    }
    let named = |(field, output): (Option<FieldRef>, &Output)| {
        field.map_or(Field::new("", DataType::Null, true), Arc::unwrap_or_clone).with_name(&output.name)
    };
    Ok(Schema::new(merged.into_iter().zip(outputs).map(named).collect::<Vec<_>>()))
}

impl Plan {
    pub(crate) fn new(scan: &Scan, table: Arc<Table>) -> Result<Self> {
        let outputs = match &scan.select {
            Some(names) => names.iter().map(|name| output_named(&table, name)).collect::<Result<_>>()?,
            None => all_outputs(&table),
        };
        let bound = |text: &String| {
            let condition = syntax::parse(text)?;
            bind(&condition, &table, None).map(|filter| (condition, Arc::new(filter)))
        };
        let filter = scan.predicate.as_ref().map(bound).transpose()?;
        Ok(Self { schema: schema_of(&table, &outputs)?.into(), table, outputs, filter, scan: scan.clone() })
    }

    pub(super) fn for_file(self: &Arc<Self>, number: usize) -> Result<FilePlan> {
        let file = self.table.file(number)?;
        let filter = match &self.filter {
            Some((_, filter)) if filter.suits(&self.table, &file) => filter.clone(),
            Some((condition, _)) => bind(condition, &self.table, Some(&file))?.into(),
            None => Arc::default(),
        };
        let (fields, placed) = place_all(&self.table, &file, &self.outputs)?;
        Ok(FilePlan { plan: self.clone(), file, fields, placed, filter })
    }
}
