//! Reads an experiment file as people type it.

use crate::definition::axis::has_thousands_point;
use crate::definition::names::{file_name, fold_name};
use crate::{BUILT_IN, Definition, InputError, Result, find_named, to_name};
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

const TOP: &str = "name question advice workload baseline variants axes vary quick quick_vary claims charts ticket proposal sizes kernels custom";
const BUILD: &str = "sources compiler flags includes libraries revision repository build dependencies";
const CLAIM: &str = "text source variant measure over where summary low high gate";
const CHART: &str = "name title kind x y series measure model variants where log caches footprint parts rest";
const PROPOSAL: &str = "variant title where memory further chart figures";

/// Gives each key its one spelling.
fn respell_keys(table: &mut Table, known: &str) -> Result<()> {
    for (key, value) in std::mem::take(table) {
        if table.insert(find_named("key", &key, known.split(' '), |known| known)?.into(), value).is_some() {
            return Err(InputError(format!("key `{}` is given twice", fold_name(&key))));
        }
    }
    Ok(())
}

/// Respells the table or the list of tables under `key`, and in each the word under `choice.0`.
fn respell_tables(parent: &mut Table, key: &str, known: &str, choice: (&str, &str)) -> Result<()> {
    let items = match parent.get_mut(key) {
        Some(Value::Array(items)) => &mut items[..],
        Some(item) => std::slice::from_mut(item),
        None => &mut [],
    };
    for table in items.iter_mut().filter_map(Value::as_table_mut) {
        respell_keys(table, known)?;
        if let Some(Value::String(typed)) = table.get_mut(choice.0) {
            *typed = find_named(choice.0, typed, choice.1.split(' '), |known| known)?.into();
        }
        respell_tables(table, "figures", "text where", ("", ""))?;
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
        respell_keys(&mut table, TOP)?;
        expand_short_forms(&mut table);
        respell_tables(&mut table, "claims", CLAIM, ("summary", "geomean each"))?;
        respell_tables(&mut table, "charts", CHART, ("kind", "lines heat winner tradeoff stack"))?;
        respell_tables(&mut table, "proposal", PROPOSAL, ("", ""))?;
        respell_tables(&mut table, "kernels", &format!("name summary role isa {BUILD}"), ("role", "candidate peer"))?;
        respell_tables(
            &mut table,
            "custom",
            &format!("item output metrics lower_is_better higher_is_better in_place data {BUILD}"),
            ("", ""),
        )?;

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
