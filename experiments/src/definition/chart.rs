//! The words that describe a chart. `[[charts]]`, a note's markers and `lanebench plot` all use them.

use super::{Filter, list};
use crate::{InputError, Result, Setting};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The name by which a chart refers to the variant, as if it were an axis.
pub const VARIANT: &str = "variant";
/// The same for the machine that made a record.
pub const MACHINE: &str = "machine";

/// The least and the most pixels of a chart's width and height.
const SIZES: std::ops::RangeInclusive<i32> = 200..=10_000;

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
    #[serde(deserialize_with = "list")]
    pub facet: Vec<String>,
    pub measure: String,
    pub model: String,
    #[serde(deserialize_with = "list")]
    pub variants: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub over: Vec<String>,
    #[serde(rename = "where")]
    pub filter: Filter,
    pub size: String,
    pub scale: Option<XScale>,
    pub log: bool,
    pub caches: bool,
    pub footprint: String,
    pub rest: String,
    pub parts: IndexMap<String, IndexMap<String, String>>,
}

/// How a chart looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChartKind {
    /// A measure against `x`.
    #[default]
    Lines,
    /// A measure over `x` and `y`; without them, of each case and variant.
    Heat,
    /// The fastest choice over `x` and `y`.
    Winner,
    /// Each variant's speedup against the metric `measure`.
    Tradeoff,
    /// Variants' times, split into `parts`.
    Stack,
    /// One variant's change in time in each case, with its interval, the worst first.
    Intervals,
}

impl ChartKind {
    /// Each kind with its name.
    pub const ALL: [(Self, &str); 6] = [
        (Self::Lines, "lines"),
        (Self::Heat, "heat"),
        (Self::Winner, "winner"),
        (Self::Tradeoff, "tradeoff"),
        (Self::Stack, "stack"),
        (Self::Intervals, "intervals"),
    ];

    /// As users type it.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// The keys that it uses, besides `name`, `title`, `size` and `where`.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Lines => {
                &["x", "series", "facet", "measure", "model", "variants", "over", "scale", "log", "caches", "footprint"]
            }
            Self::Heat => &["x", "y", "facet", "measure", "variants", "over"],
            Self::Winner => &["x", "y", "series", "facet", "variants"],
            Self::Tradeoff => &["facet", "measure", "variants", "over", "log"],
            Self::Stack => &["variants", "parts", "rest"],
            Self::Intervals => &["variants"],
        }
    }
}

/// How numbers are spaced along `x`. Without one, a chart takes that which spreads them better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "they are what they say")]
pub enum XScale {
    Linear,
    Log,
}

/// Gives each name that a chart may use its one spelling, or an error that lists the known ones.
pub trait Vocabulary {
    /// An axis, a parameter, `variant` or `machine`.
    fn dimension(&self, typed: &str) -> Result<String>;
    /// A value of one of those.
    fn value(&self, dimension: &str, typed: &Setting) -> Result<Setting>;
    /// `speedup`, a time or a metric.
    fn measure(&self, typed: &str) -> Result<String>;
}

impl Chart {
    /// Its width and height in pixels, if it has a size.
    pub fn pixels(&self) -> Result<Option<(i32, i32)>> {
        let side = |text: &str| text.trim().parse().ok().filter(|side| SIZES.contains(side));
        let sides = self.size.split_once(['x', 'X', '×']).and_then(|(width, height)| side(width).zip(side(height)));
        if sides.is_none() && !self.size.is_empty() {
            let (size, least, most) = (&self.size, SIZES.start(), SIZES.end());
            return Err(InputError(format!("size `{size}` must be like 420x300, in pixels from {least} to {most}")));
        }
        Ok(sides)
    }

    /// What stands on its axes, in its series and in its facets.
    pub fn dimensions(&self) -> impl Iterator<Item = &String> {
        [&self.x, &self.y, &self.series].into_iter().chain(&self.facet).filter(|name| !name.is_empty())
    }

    /// Fails if a key would have no effect, which is never what its writer meant.
    fn check_keys(&self) -> Result<()> {
        let given = [
            ("x", !self.x.is_empty()),
            ("y", !self.y.is_empty()),
            ("series", !self.series.is_empty()),
            ("facet", !self.facet.is_empty()),
            ("measure", !["", "speedup"].contains(&&self.measure[..])),
            ("model", !self.model.is_empty()),
            ("variants", !self.variants.is_empty()),
            ("over", !self.over.is_empty()),
            ("scale", self.scale.is_some()),
            ("log", self.log),
            ("caches", self.caches),
            ("footprint", !self.footprint.is_empty()),
            ("rest", !self.rest.is_empty()),
            ("parts", !self.parts.is_empty()),
        ];
        let kind = self.kind.name();
        if let Some((key, _)) = given.iter().find(|(key, is_given)| *is_given && !self.kind.keys().contains(key)) {
            let users = ChartKind::ALL.iter().filter(|(other, _)| other.keys().contains(key)).map(|(_, name)| *name);
            let users = users.collect::<Vec<_>>().join(", ");
            return Err(InputError(format!("a chart of kind {kind} does not use `{key}`; these kinds do: {users}")));
        }
        let missing = match self.kind {
            _ if self.x.is_empty() && !self.y.is_empty() => "`x` beside `y`",
            _ if self.caches && self.footprint.is_empty() => "`footprint` beside `caches`",
            ChartKind::Tradeoff if self.measure == "speedup" => "a metric as its `measure`",
            ChartKind::Stack if self.parts.is_empty() && self.rest.is_empty() => "`parts`",
            _ => return Ok(()),
        };
        Err(InputError(format!("a chart of kind {kind} needs {missing}")))
    }

    /// Checks its keys, and gives each name and value its one spelling.
    pub fn respell(&mut self, known: &dyn Vocabulary) -> Result<()> {
        let split = |names: &[String]| names.iter().flat_map(|list| list.split(',')).map(String::from).collect();
        [self.facet, self.variants, self.over] = [&self.facet, &self.variants, &self.over].map(|names| split(names));
        self.measure = known.measure(if self.measure.is_empty() { "speedup" } else { &self.measure })?;
        self.check_keys()?;
        self.pixels()?;
        for name in [&mut self.x, &mut self.y, &mut self.series].into_iter().filter(|name| !name.is_empty()) {
            *name = known.dimension(name)?;
        }
        self.facet = self.facet.iter().map(|name| known.dimension(name)).collect::<Result<_>>()?;
        if let Some(twice) =
            self.dimensions().find(|&name| self.dimensions().filter(|&other| other == name).count() > 1)
        {
            return Err(InputError(format!("`{twice}` can be only one of x, y, series and facet")));
        }
        for measure in [&mut self.model, &mut self.footprint].into_iter().filter(|measure| !measure.is_empty()) {
            *measure = known.measure(measure)?;
        }
        let variant = |typed: &str| known.value(VARIANT, &typed.into()).map(|name| name.to_string());
        for (whole, mut parts) in std::mem::take(&mut self.parts) {
            parts.values_mut().try_for_each(|name| variant(name).map(|spelled| *name = spelled))?;
            self.parts.insert(variant(&whole)?, parts);
        }
        for name in self.variants.iter_mut().chain(&mut self.over) {
            *name = variant(name)?;
        }
        self.filter.expand_ranges()?;
        for (typed, values) in std::mem::take(&mut self.filter.0) {
            let name = known.dimension(&typed)?;
            let values = values.iter().map(|value| known.value(&name, value)).collect::<Result<_>>()?;
            if self.filter.0.insert(name.clone(), values).is_some() {
                return Err(InputError(format!("`where` gives {name} twice; list its values once, with commas")));
            }
        }
        Ok(())
    }
}
