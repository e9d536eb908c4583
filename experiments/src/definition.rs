//! Experiment files.

use crate::axis::{fold_name, parse_number};
use crate::{Cell, InputError, Result, Setting, find_named};
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};

macro_rules! built_in {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../definitions/", $name, ".toml")))),+] };
}

/// The experiments in the binary, by name.
pub const BUILT_IN: &[(&str, &str)] = built_in![
    "nullable-decode",
    "store-sales",
    "parquet-file",
    "dense-decode",
    "nullable-shapes",
    "eligibility",
    "reader-stages",
    "level-count",
    "level-decode",
    "bit-unpack",
    "scatter",
    "run-cap",
    "tag-width",
    "tag-source",
    "aggregation-resize",
    "join-probe",
    "join-build",
    "join-shapes",
    "tpcds-join",
    "example",
];

/// What `run` does without a name.
pub const HEADLINE: &[&str] = &["nullable-decode", "store-sales", "tag-width"];

/// Values by axis. A file may give one value instead of a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filter(#[serde(deserialize_with = "lists")] pub IndexMap<String, Vec<Setting>>);

impl Filter {
    /// Whether the cell has one of the values of each axis.
    pub fn admits(&self, cell: &Cell) -> bool {
        self.0.iter().all(|(axis, values)| cell.0.get(axis).is_some_and(|value| values.contains(value)))
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a value or a list of values")]
enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> From<OneOrMany<T>> for Vec<T> {
    fn from(values: OneOrMany<T>) -> Self {
        match values {
            OneOrMany::Many(values) => values,
            OneOrMany::One(value) => vec![value],
        }
    }
}

fn list<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Vec<String>, D::Error> {
    OneOrMany::deserialize(input).map(Vec::from)
}

fn lists<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<IndexMap<String, Vec<Setting>>, D::Error> {
    Ok(IndexMap::<String, OneOrMany<Setting>>::deserialize(input)?
        .into_iter()
        .map(|(axis, values)| (axis, values.into()))
        .collect())
}

/// A number, spelled in any way that an axis allows.
fn bound<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<Option<f64>, D::Error> {
    let parse = |typed: Setting| {
        parse_number(&typed.to_string()).ok_or_else(|| serde::de::Error::custom(format!("`{typed}` is not a number")))
    };
    Option::<Setting>::deserialize(input)?.map(parse).transpose()
}

/// One question. `notes/formats.md` describes each key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the file's keys")]
pub struct Definition {
    pub name: String,
    pub question: String,
    pub advice: String,
    pub workload: String,
    pub baseline: String,
    #[serde(deserialize_with = "list")]
    pub variants: Vec<String>,
    pub axes: Filter,
    pub vary: Vec<Filter>,
    pub quick: Filter,
    pub claims: Vec<Claim>,
    pub charts: Vec<Chart>,
}

/// A figure that someone states, to be set beside the measurement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the file's keys")]
pub struct Claim {
    pub text: String,
    pub source: String,
    pub variant: String,
    pub measure: String,
    #[serde(deserialize_with = "list")]
    pub over: Vec<String>,
    #[serde(rename = "where")]
    pub filter: Filter,
    pub summary: Summary,
    #[serde(deserialize_with = "bound")]
    pub low: Option<f64>,
    #[serde(deserialize_with = "bound")]
    pub high: Option<f64>,
}

/// What of a claim's cells is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Summary {
    /// Their geometric mean.
    #[default]
    Geomean,
    /// Every one.
    Each,
}

/// A chart to draw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the file's keys")]
pub struct Chart {
    pub name: String,
    pub title: String,
    pub kind: ChartKind,
    pub x: String,
    pub y: String,
    pub series: String,
    pub measure: String,
    pub model: String,
    #[serde(deserialize_with = "list")]
    pub variants: Vec<String>,
    #[serde(rename = "where")]
    pub filter: Filter,
    pub log: bool,
    pub caches: bool,
    pub parts: IndexMap<String, IndexMap<String, String>>,
}

/// How a chart looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChartKind {
    /// A measure against the axis `x`.
    #[default]
    Lines,
    /// Speedups over `x` and `y`; without `y`, of each cell and variant.
    Heat,
    /// The fastest variant over `x` and `y`.
    Winner,
    /// Each variant's speedup against the metric `measure`.
    Tradeoff,
    /// Variants' times, split into `parts`.
    Stack,
}

impl Definition {
    /// Reads a file's text. Names and values are checked later, against the workload.
    pub fn parse(text: &str, default_name: &str) -> Result<Self> {
        const KEYS: &[&str] = &[
            "name", "question", "advice", "workload", "baseline", "variants", "axes", "vary", "quick", "claims",
            "charts",
        ];
        const CLAIM: &[&str] = &["text", "source", "variant", "measure", "over", "where", "summary", "low", "high"];
        const CHART: &[&str] = &[
            "name", "title", "kind", "x", "y", "series", "measure", "model", "variants", "where", "log", "caches",
            "parts",
        ];
        let unreadable = |error: toml::de::Error| InputError(error.to_string().trim().into());
        let mut table: toml::Table = text.parse().map_err(unreadable)?;
        if table.is_empty() {
            return Err(InputError(
                "the file is empty; `lanebench list example --toml` prints one to start from".into(),
            ));
        }
        respell(&mut table, KEYS)?;
        for (list, keys, word) in [
            ("claims", CLAIM, ("summary", &["geomean", "each"][..])),
            ("charts", CHART, ("kind", &["lines", "heat", "winner", "tradeoff", "stack"])),
        ] {
            for item in table
                .get_mut(list)
                .and_then(toml::Value::as_array_mut)
                .into_iter()
                .flatten()
                .filter_map(toml::Value::as_table_mut)
            {
                respell(item, keys)?;
                if let Some(toml::Value::String(typed)) = item.get_mut(word.0) {
                    *typed = find_named(word.0, typed, word.1, |known| known)?.to_string();
                }
            }
        }
        let mut definition: Self = table.try_into().map_err(unreadable)?;
        if definition.name.is_empty() {
            definition.name =
                default_name.chars().map(|letter| if is_name_letter(letter) { letter } else { '-' }).collect();
        }
        definition.name = file_name("name", &definition.name)?;
        Ok(definition)
    }

    /// Fails if its name or a chart's could lead out of a results folder.
    pub fn check_file_names(&self) -> Result<()> {
        self.charts
            .iter()
            .map(|chart| &chart.name)
            .chain([&self.name])
            .try_for_each(|name| file_name("name", name).map(drop))
    }

    /// The built-in experiment of this name.
    pub fn built_in(name: &str) -> Result<Self> {
        let (name, text) = find_named("experiment", name, BUILT_IN, |(name, _)| name)?;
        Self::parse(text, name)
    }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '-' || letter == '_'
}

/// A name that is safe as a file's.
pub(crate) fn file_name(what: &str, name: &str) -> Result<String> {
    let sound = (1..=80).contains(&name.len()) && name.chars().all(is_name_letter);
    sound.then(|| name.to_lowercase()).ok_or_else(|| {
        InputError(format!("{what} `{name}` names a file, so it must be 1 to 80 letters, digits, `-` or `_`"))
    })
}

/// Gives each key its one spelling.
fn respell(table: &mut toml::Table, known: &[&str]) -> Result<()> {
    for (key, value) in std::mem::take(table) {
        if table.insert(find_named("key", &key, known, |known| known)?.to_string(), value).is_some() {
            return Err(InputError(format!("key `{}` is given twice", fold_name(&key))));
        }
    }
    Ok(())
}
