//! Reads an experiment file as people type it.

use super::{Claim, Custom, Highlight, Proposal, Recipe};
use crate::definition::axis::has_thousands_point;
use crate::definition::names::{file_name, fold_name};
use crate::{BUILT_IN, Chart, Definition, InputError, Result, find_named, to_name};
use serde::Serialize;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

/// The keys that serde knows for a table.
fn keys_of<T: Default + Serialize>() -> Vec<String> {
    serde_json::json!(T::default()).as_object().map(|fields| fields.keys().cloned().collect()).unwrap_or_default()
}

/// Gives each key its one spelling.
fn respell_keys(table: &mut Table, known: &[String]) -> Result<()> {
    for (key, value) in std::mem::take(table) {
        if table.insert(find_named("key", &key, known, |known| known)?.into(), value).is_some() {
            return Err(InputError(format!("key `{}` is given twice", fold_name(&key))));
        }
    }
    Ok(())
}

/// Respells the table or the list of tables under `key`. Serde checks the words that choose among kinds.
fn respell_tables(parent: &mut Table, key: &str, known: &[String]) -> Result<()> {
    let items = match parent.get_mut(key) {
        Some(Value::Array(items)) => &mut items[..],
        Some(item) => std::slice::from_mut(item),
        None => &mut [],
    };
    for table in items.iter_mut().filter_map(Value::as_table_mut) {
        respell_keys(table, known)?;
        for choice in
            ["summary", "kind", "scale", "role"].into_iter().filter(|&choice| choice != "summary" || key == "claims")
        {
            if let Some(Value::String(typed)) = table.get_mut(choice) {
                *typed = fold_name(typed);
            }
        }
    }
    Ok(())
}

/// TOML reads `10.000` as ten. As text, it reaches the axis, which knows whether that can be meant.
fn keep_grouped_numbers(value: &mut DeValue<'_>) {
    match value {
        DeValue::Float(number) if has_thousands_point(number.as_str()) => {
            *value = DeValue::String(number.as_str().to_string().into());
        }
        DeValue::Array(items) => items.iter_mut().for_each(|item| keep_grouped_numbers(item.get_mut())),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, item)| keep_grouped_numbers(item.get_mut())),
        _ => {}
    }
}

/// Lets `[kernels.NAME]` stand for `[[kernels]]` with a name, and `proposal = "NAME"` for its table.
fn expand_short_forms(table: &mut Table) {
    if let Some(Value::String(variant)) = table.get("proposal").cloned() {
        table["proposal"] = Table::from_iter([("variant".into(), variant.into())]).into();
    }
    if let Some(Value::Table(named)) = table.get("kernels").cloned()
        && named.values().all(Value::is_table)
    {
        let with_name = |(name, kernel): (String, Value)| {
            let mut kernel = kernel.as_table().cloned().unwrap_or_default();
            kernel.entry("name").or_insert(name.into());
            Value::Table(kernel)
        };
        table["kernels"] = Value::Array(named.into_iter().map(with_name).collect());
    }
}

impl Definition {
    /// Reads a file's text. Names and values are checked later, against the workload.
    pub fn parse(text: &str, default_name: &str) -> Result<Self> {
        let unreadable = |error: toml::de::Error| InputError(error.to_string().trim().into());
        let mut typed = DeTable::parse(text).map_err(unreadable)?;
        typed.get_mut().iter_mut().for_each(|(_, value)| keep_grouped_numbers(value.get_mut()));
        let mut table: Table =
            serde::Deserialize::deserialize(toml::de::Deserializer::from(typed)).map_err(unreadable)?;
        if table.is_empty() {
            return Err(InputError(
                "the file is empty; `lanebench list example --toml` prints one to start from".into(),
            ));
        }
        respell_keys(&mut table, &keys_of::<Self>())?;
        expand_short_forms(&mut table);
        respell_tables(&mut table, "claims", &keys_of::<Claim>())?;
        respell_tables(&mut table, "charts", &keys_of::<Chart>())?;
        respell_tables(&mut table, "proposal", &keys_of::<Proposal>())?;
        respell_tables(&mut table, "kernels", &keys_of::<Recipe>())?;
        respell_tables(&mut table, "custom", &keys_of::<Custom>())?;
        if let Some(Value::Table(proposal)) = table.get_mut("proposal") {
            respell_tables(proposal, "figures", &keys_of::<Highlight>())?;
        }
        let mut definition: Self = table.try_into().map_err(unreadable)?;
        if definition.name.is_empty() {
            definition.name = to_name(default_name);
        }
        definition.name = file_name("name", &definition.name)?;
        Ok(definition)
    }

    /// Fails if its name or a chart's could lead out of a results folder.
    pub fn check_file_names(&self) -> Result<()> {
        let mut names = self.charts.iter().map(|chart| &chart.name).chain([&self.name]);
        names.try_for_each(|name| file_name("name", name).map(drop))
    }

    /// The built-in experiment of this name.
    pub fn built_in(name: &str) -> Result<Self> {
        let (name, text) = find_named("experiment", name, BUILT_IN, |(name, _)| name)?;
        Self::parse(text, name)
    }
}
