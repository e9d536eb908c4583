//! Axes, their values as users type them, and cases.

use crate::{InputError, Result, find_named};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};

/// One value of an axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, a name, true or false")]
pub enum Setting {
    /// A count or a ratio.
    Number(f64),
    /// A name, or a number that is not parsed yet.
    Name(String),
    /// TOML's way to say `on` or `off`.
    Switch(bool),
}

impl Setting {
    /// Its value, if it is a number.
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

impl From<usize> for Setting {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl From<&str> for Setting {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

/// No axis admits NaN or −0.
impl Eq for Setting {}

impl Hash for Setting {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Number(number) => (number + 0.0).to_bits().hash(state),
            Self::Name(name) => name.hash(state),
            Self::Switch(on) => on.hash(state),
        }
    }
}

impl std::fmt::Display for Setting {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Name(name) => name.fmt(formatter),
            Self::Switch(on) => on.fmt(formatter),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Count(u64, u64),
    Real(f64, f64),
    Choice(&'static [&'static str]),
    /// Names that the workload learns from its input.
    Discovered,
    /// One such name, or several with `+` between them.
    DiscoveredSet,
    /// Any text.
    Free,
}

/// Something that a workload can vary.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// Its name in files, flags and columns.
    pub name: &'static str,
    /// What it means.
    pub summary: &'static str,
    /// Its value where an experiment gives none.
    pub default: &'static str,
    /// Whether it sets a size or a number of threads, over which a report never averages.
    pub is_size: bool,
    pub(crate) kind: Kind,
}

impl Axis {
    /// Any text.
    pub const fn text(name: &'static str, default: &'static str, summary: &'static str) -> Self {
        Self { name, summary, default, is_size: false, kind: Kind::Free }
    }

    /// A whole number from `least` to `most`.
    pub const fn count(
        name: &'static str,
        (least, most): (u64, u64),
        default: &'static str,
        summary: &'static str,
    ) -> Self {
        Self { name, summary, default, is_size: false, kind: Kind::Count(least, most) }
    }

    /// A number from `least` to `most`.
    pub const fn real(
        name: &'static str,
        (least, most): (f64, f64),
        default: &'static str,
        summary: &'static str,
    ) -> Self {
        Self { name, summary, default, is_size: false, kind: Kind::Real(least, most) }
    }

    /// One of `choices`; the first is the default.
    pub const fn choice(name: &'static str, choices: &'static [&'static str], summary: &'static str) -> Self {
        Self { name, summary, default: choices[0], is_size: false, kind: Kind::Choice(choices) }
    }

    pub(crate) const fn discovered(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, default: "each", is_size: false, kind: Kind::Discovered }
    }

    pub(crate) const fn discovered_set(name: &'static str, summary: &'static str) -> Self {
        Self { name, summary, default: "none", is_size: false, kind: Kind::DiscoveredSet }
    }

    /// The same axis, as one that sets a size.
    pub const fn sizing(self) -> Self {
        Self { is_size: true, ..self }
    }

    /// Whether it takes only whole numbers.
    pub fn is_whole(&self) -> bool {
        matches!(self.kind, Kind::Count(..))
    }

    pub(crate) fn offers(&self, choice: &str) -> bool {
        matches!(self.kind, Kind::Choice(choices) if choices.contains(&choice))
    }

    pub(crate) fn is_discovered(&self) -> bool {
        matches!(self.kind, Kind::Discovered | Kind::DiscoveredSet)
    }

    /// The values that it takes, in words.
    pub fn range(&self) -> String {
        match self.kind {
            Kind::Count(least, most) => format!("{least} to {most}"),
            Kind::Real(least, most) => format!("{least} to {most}"),
            Kind::Choice(choices) => choices.join(", "),
            Kind::Discovered | Kind::DiscoveredSet => "names from the input".into(),
            Kind::Free => "any text".into(),
        }
    }

    /// The one spelling of a typed value. `discovered` holds the names that the input offers.
    pub fn parse(&self, typed: &Setting, discovered: &[String]) -> Result<Setting> {
        let text = typed.to_string();
        let what = format!("value of {}", self.name);
        let in_range = |number: &f64| match self.kind {
            Kind::Count(least, most) => number.fract() == 0.0 && (least as f64..=most as f64).contains(number),
            Kind::Real(least, most) => (least..=most).contains(number),
            _ => false,
        };
        match self.kind {
            Kind::Choice(choices) => {
                let text = match text.trim().to_lowercase().as_str() {
                    "true" => "on",
                    "false" => "off",
                    _ => &text,
                };
                find_named(&what, text, choices, |choice| choice).map(|choice| Setting::Name(choice.to_string()))
            }
            // The first is the one for all the columns, which must give way to a column of its usual name.
            Kind::Discovered if text == "*" && !discovered.is_empty() => Ok(Setting::Name(discovered[0].clone())),
            Kind::DiscoveredSet if text.contains('+') && !discovered.contains(&text) => {
                let names = text.split('+').map(|part| find_named(self.name, part, discovered, |name| name).cloned());
                Ok(Setting::Name(names.collect::<Result<Vec<_>>>()?.join("+")))
            }
            Kind::Discovered | Kind::DiscoveredSet => {
                find_named(self.name, &text, discovered, |name| name).map(|name| Setting::Name(name.clone()))
            }
            Kind::Free => Ok(Setting::Name(text.trim().into())),
            Kind::Count(..) if has_thousands_point(&text) => Err(InputError(format!(
                "{} `{text}` is ambiguous: a point may group thousands; write {} without it",
                self.name,
                text.replace('.', "")
            ))),
            Kind::Count(..) | Kind::Real(..) => {
                parse_number(&text).filter(in_range).map(Setting::Number).ok_or_else(|| {
                    let sort = if matches!(self.kind, Kind::Count(..)) { "a whole number" } else { "a number" };
                    InputError(format!("{} must be {sort} from {}, not `{text}`", self.name, self.range()))
                })
            }
        }
    }
}

/// Whether it reads as `10.000` or `1.048.576` do.
pub(crate) fn has_thousands_point(text: &str) -> bool {
    let is_digits =
        |part: &str, len| part.len() <= 3 && part.len() >= len && part.bytes().all(|byte| byte.is_ascii_digit());
    text.trim().split_once('.').is_some_and(|(first, rest)| {
        is_digits(first, 1) && !first.starts_with('0') && rest.split('.').all(|part| is_digits(part, 3))
    })
}

/// `4%`, `0.04`, `1M`, `1_000_000`. Suffixes are decimal, and scale exactly.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.to_lowercase().replace('_', "");
    let scaled = [('%', -2), ('k', 3), ('m', 6), ('g', 9)].iter().find_map(|(suffix, exponent)| {
        text.trim().strip_suffix(*suffix).map(|digits| format!("{}e{exponent}", digits.trim()))
    });
    // Adding zero turns -0 into 0.
    scaled.unwrap_or(text).trim().parse::<f64>().ok().map(|number| number + 0.0)
}

/// A value for every axis of a workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case(pub IndexMap<String, Setting>);

/// The cases of one sweep have their axes in one order.
impl Hash for Case {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.values().for_each(|value| value.hash(state));
    }
}

impl Case {
    /// One with these axes.
    pub(crate) fn of<const N: usize>(axes: [(&str, Setting); N]) -> Self {
        Self(axes.into_iter().map(|(axis, value)| (axis.into(), value)).collect())
    }

    /// Each of `cases` with each of the values of one more axis.
    pub(crate) fn each_with(cases: &[Self], axis: &str, values: &[Setting]) -> Vec<Self> {
        let extended = |case: &Self, value: &Setting| {
            Self(case.0.clone().into_iter().chain([(axis.into(), value.clone())]).collect())
        };
        cases.iter().flat_map(|case| values.iter().map(|value| extended(case, value))).collect()
    }

    /// The same case with only the axes that `keeps` accepts.
    pub fn keeping(&self, keeps: impl Fn(&String) -> bool) -> Self {
        Self(self.0.iter().filter(|(axis, _)| keeps(axis)).map(|(axis, value)| (axis.clone(), value.clone())).collect())
    }

    /// The same case with these numbers, for those of the axes that it has.
    pub(crate) fn with(&self, numbers: &[(&str, f64)]) -> Self {
        let mut case = self.clone();
        for &(axis, number) in numbers {
            if let Some(value) = case.0.get_mut(axis) {
                *value = Setting::Number(number);
            }
        }
        case
    }

    pub(crate) fn real(&self, axis: &str) -> f64 {
        self.0[axis].number().expect("a workload reads its own axes by their kind")
    }

    pub(crate) fn count(&self, axis: &str) -> usize {
        self.real(axis) as usize
    }

    pub(crate) fn name(&self, axis: &str) -> &str {
        let Setting::Name(name) = &self.0[axis] else { unreachable!("a workload reads its own axes by their kind") };
        name
    }

    /// The one of `values` that stands where the case's choice stands in the axis.
    pub(crate) fn pick<T: Copy>(&self, axis: &Axis, values: &[T]) -> T {
        let Kind::Choice(choices) = axis.kind else { unreachable!("only a choice picks") };
        assert_eq!(choices.len(), values.len());
        values[choices.iter().position(|choice| *choice == self.name(axis.name)).expect("cases hold parsed values")]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_number_agree() {
        for (spellings, value) in [
            (&["4%", "0.04", " 4 % ", "4e-2"][..], 0.04),
            (&["1M", "1m", "1_000_000", "1000k"], 1e6),
            (&["0", "0.0", "-0"], 0.0),
            (&["0.7%"], 0.007),
        ] {
            for spelling in spellings {
                assert_eq!(parse_number(spelling).map(f64::to_bits), Some(f64::to_bits(value)), "{spelling}");
            }
        }
    }

    #[test]
    fn a_bad_value_names_the_range() {
        let axis = Axis::count("rows", (1, 9), "1", "");
        for typed in ["10", "1.5", "nan", "inf", "", "many"] {
            assert!(axis.parse(&Setting::Name(typed.into()), &[]).unwrap_err().0.contains("from 1 to 9"), "{typed}");
        }
    }
}
