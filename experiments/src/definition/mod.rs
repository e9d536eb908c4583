//! What an experiment file holds.

pub(crate) mod axis;
pub(crate) mod built_in;
pub(crate) mod chart;
mod file;
pub(crate) mod names;
pub(crate) mod params;
pub(crate) mod plan;
mod range;
mod spelling;
mod value_list;
pub(crate) mod words;

use crate::definition::axis::parse_number;
use crate::{Case, Chart, Role, Setting, Words};
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use std::sync::LazyLock;

/// Values by axis. A file may give one value instead of a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filter(#[serde(deserialize_with = "lists")] pub IndexMap<String, Vec<Setting>>);

impl Filter {
    /// Whether the case has one of the values of each axis.
    pub fn admits(&self, case: &Case) -> bool {
        self.0.iter().all(|(axis, values)| case.0.get(axis).is_some_and(|value| values.contains(value)))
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

fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    OneOrMany::deserialize(input).map(Vec::from)
}

fn lists<'de, D: Deserializer<'de>>(input: D) -> Result<IndexMap<String, Vec<Setting>>, D::Error> {
    Ok(IndexMap::<String, OneOrMany<Setting>>::deserialize(input)?
        .into_iter()
        .map(|(axis, values)| (axis, values.into()))
        .collect())
}

/// A number, spelled in any way that an axis allows.
fn bound<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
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
    pub quick_vary: Vec<Filter>,
    /// What `--quick` runs instead of `variants`.
    #[serde(deserialize_with = "list")]
    pub quick_variants: Vec<String>,
    /// Axes that replace the others when `--kernel` is given.
    pub kernel_axes: Filter,
    #[serde(deserialize_with = "list")]
    pub choose: Vec<String>,
    pub refine: bool,
    pub claims: Vec<Claim>,
    pub charts: Vec<Chart>,
    pub ticket: String,
    pub proposal: Option<Proposal>,
    #[serde(deserialize_with = "list")]
    pub sizes: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub kernels: Vec<Recipe>,
    pub custom: Option<Custom>,
    pub words: Words,
    pub labels: IndexMap<String, String>,
}

impl Definition {
    /// The same definition with `other`'s words, charts and claims, none of which change what a worker measures.
    pub fn presented_as(self, other: &Self) -> Self {
        let Self { question, advice, charts, claims, words, labels, .. } = other.clone();
        Self { question, advice, charts, claims, words, labels, ..self }
    }

    /// What a chart calls an axis, a parameter or a metric: words, with a unit where there is one.
    pub fn label(&self, name: &str) -> String {
        static BUILT_IN: LazyLock<IndexMap<String, String>> =
            LazyLock::new(|| toml::from_str(include_str!("../../definitions/labels.toml")).expect("a test reads it"));
        let built_in = || BUILT_IN.get(name).filter(|_| self.custom.is_none());
        let is_param = self.kernels.iter().any(|kernel| kernel.params.0.contains_key(name));
        let plain = || if is_param { name.into() } else { name.replace('_', " ") };
        self.labels.get(name).or_else(built_in).cloned().unwrap_or_else(plain)
    }
}

/// The change that an experiment decides on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the file's keys")]
pub struct Proposal {
    pub variant: String,
    pub title: String,
    #[serde(rename = "where")]
    pub filter: Filter,
    pub memory: String,
    #[serde(deserialize_with = "list")]
    pub further: Vec<String>,
    pub chart: String,
    #[serde(deserialize_with = "list")]
    pub figures: Vec<Highlight>,
}

/// Cells whose speedup a decision states.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the file's keys")]
pub struct Highlight {
    pub text: String,
    #[serde(rename = "where")]
    pub filter: Filter,
}

/// A user's code, and how to build it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the file's keys")]
pub struct Recipe {
    pub name: String,
    pub summary: String,
    pub role: Role,
    pub isa: String,
    #[serde(deserialize_with = "list")]
    pub sources: Vec<String>,
    pub compiler: String,
    #[serde(deserialize_with = "list")]
    pub flags: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub includes: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub libraries: Vec<String>,
    pub revision: String,
    pub repository: String,
    pub build: String,
    pub dependencies: toml::Table,
    pub params: Filter,
}

/// A workload of the user's own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields are the file's keys")]
pub struct Custom {
    /// The generator and the reference.
    #[serde(flatten)]
    pub code: Recipe,
    pub item: String,
    pub output: String,
    #[serde(deserialize_with = "list")]
    pub metrics: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub lower_is_better: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub higher_is_better: Vec<String>,
    pub in_place: bool,
    pub data: String,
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
    pub gate: bool,
}

/// What of a claim's cases is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Summary {
    /// Their geometric mean.
    #[default]
    Geomean,
    /// Every one.
    Each,
}
