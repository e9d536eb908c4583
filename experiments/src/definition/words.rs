//! How the values of axes read in a sentence.

use crate::{Case, Setting};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const BUILT_IN: &str = include_str!("../../definitions/words.toml");
/// Where a phrase takes its axis's value.
const VALUE: &str = "{}";
/// The same, for a fraction that reads as a percentage.
const SHARE: &str = "{%}";

/// Phrases by axis, as `rows = "{} rows"`, and by one or more settings, as `"null_ratio=0" = "no NULLs"`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Words(pub IndexMap<String, String>);

/// The axes that a key names, each with its value if it has one.
pub(crate) fn parts(key: &str) -> impl Iterator<Item = (&str, Option<&str>)> + Clone {
    key.split(',').map(|part| part.split_once('=').map_or((part, None), |(axis, value)| (axis, Some(value))))
}

/// `1,000`, `32,000`, `2 million`
fn spelled(number: f64) -> String {
    if number.fract() != 0.0 || !(1e3..1e15).contains(&number) {
        return number.to_string();
    } else if number % 1e5 == 0.0 && (1e6..1e9).contains(&number) {
        return format!("{} million", number / 1e6);
    }
    format!("{},{:03}", spelled_thousands(number as u64 / 1000), number as u64 % 1000)
}

fn spelled_thousands(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", spelled_thousands(number / 1000), number % 1000)
    }
}

impl Words {
    /// Adds the built-in phrases for these axes, after its own.
    pub fn add_built_in(&mut self, axes: &[&str]) {
        let built_in: Self = toml::from_str(BUILT_IN).expect("a test reads it");
        let given = self.clone();
        let is_wanted = |(axis, _): (&str, Option<&str>)| axes.contains(&axis) && !given.0.contains_key(axis);
        for (key, phrase) in built_in.0.into_iter().filter(|(key, _)| parts(key).all(is_wanted)) {
            self.0.entry(key).or_insert(phrase);
        }
    }

    /// Makes an axis read as a percentage, unless it has a phrase.
    pub fn add_share(&mut self, axis: &str) {
        self.0.entry(axis.into()).or_insert_with(|| format!("{} {SHARE}", axis.replace('_', " ")));
    }

    /// The value as a percentage, if the axis is declared to be one.
    pub fn percentage(&self, axis: &str, value: &Setting) -> Option<String> {
        let share = value.number().filter(|_| self.0.get(axis).is_some_and(|phrase| phrase.contains(SHARE)))?;
        Some(format!("{}%", (share * 1e8).round() / 1e6))
    }

    /// A phrase for each of `axes`, or one for several where it has that: `4% NULLs`, `PLAIN strings`.
    pub fn phrases<'a>(&self, case: &Case, axes: impl IntoIterator<Item = &'a String>) -> Vec<String> {
        let mut left: Vec<&String> = axes.into_iter().filter(|axis| case.0.contains_key(*axis)).collect();
        let holds = |(axis, value): (&str, Option<&str>)| {
            value.is_some_and(|value| case.0.get(axis).is_some_and(|setting| setting.to_string() == value))
        };
        let fitting: Vec<_> = self.0.iter().filter(|(key, _)| parts(key).all(holds)).collect();
        let mut phrases = Vec::new();
        while let Some(&axis) = left.first() {
            let names = |key: &str, axis: &str| parts(key).any(|(part, _)| part == axis);
            let longest = fitting.iter().filter(|(key, _)| names(key, axis)).max_by_key(|(key, _)| parts(key).count());
            phrases.push(longest.map_or_else(|| self.filled(axis, &case.0[axis]), |(_, phrase)| phrase.to_string()));
            left.retain(|other| *other != axis && longest.is_none_or(|(key, _)| !names(key, other)));
        }
        phrases
    }

    fn filled(&self, axis: &str, value: &Setting) -> String {
        let text = value.number().map_or_else(|| value.to_string(), spelled);
        match (self.0.get(axis), self.percentage(axis, value)) {
            (Some(phrase), Some(percentage)) => phrase.replace(SHARE, &percentage),
            (Some(phrase), None) => phrase.replace(SHARE, VALUE).replace(VALUE, &text),
            (None, _) => format!("{} {text}", axis.replace('_', " ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_axis_says_how_it_reads() {
        for axis in crate::workloads().iter().flat_map(|workload| workload.axes()) {
            let mut words = Words::default();
            words.add_built_in(&[axis.name]);
            assert!(words.0.contains_key(axis.name), "{}", axis.name);
        }
    }

    #[test]
    fn the_phrase_that_covers_most_settings_is_taken() {
        let case = Case::of([
            ("null_ratio", Setting::Number(0.04)),
            ("value_type", "string".into()),
            ("encoding", "plain".into()),
            ("rows", 1_250_000.into()),
            ("block_size", 2_000_000.into()),
        ]);
        let mut words = Words::default();
        words.add_built_in(&["null_ratio", "value_type", "encoding", "rows"]);
        let expected = ["4% NULLs", "PLAIN strings", "1,250,000 rows", "block size 2 million"];
        assert_eq!(words.phrases(&case, case.0.keys()), expected);
    }
}
