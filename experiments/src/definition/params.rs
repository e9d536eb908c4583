//! A kernel's parameters: it is built once for each combination of their values, and each build is a variant.

use super::axis::{Axis, parse_number};
use super::names::fold_name;
use super::value_list;
use crate::{Case, Filter, InputError, MACHINE, Result, Setting, Variant};
use indexmap::IndexSet;

/// Each combination is compiled, checked, and has a process of its own in every worker.
const MOST_COMBINATIONS: usize = 256;

/// The columns of `summary.csv` that every workload has.
pub(crate) const RESERVED: [&str; 11] = [
    "variant",
    "role",
    "status",
    "ns_per_item",
    "cycles_per_item",
    "bytes_per_second",
    "speedup",
    "speedup_low",
    "speedup_high",
    "verdict",
    "note",
];

/// The kernel's name in a variant's name, which for one combination is `mine[UNROLL=4 BLOCK=64]`.
pub fn stem(variant: &str) -> &str {
    variant.split_once('[').map_or(variant, |(stem, _)| stem)
}

/// A value as the compiler gets it. C has no `true` without a header, so a switch is 1 or 0.
pub(crate) fn parse_value(typed: &Setting) -> Setting {
    let text = typed.to_string();
    match typed {
        Setting::Switch(is_on) => usize::from(*is_on).into(),
        _ => parse_number(&text).filter(|number| number.is_finite()).map_or(text.trim().into(), Setting::Number),
    }
}

/// The values in a list with commas between them, not yet parsed.
pub fn parse_values(text: &str) -> Result<Vec<Setting>> {
    value_list::split(&Axis::text("param", "", ""), text, &[])
}

/// Checks the names and values of a kernel's parameters, and gives each value its one spelling.
pub(crate) fn respell(params: &mut Filter, axes: &[Axis]) -> Result<()> {
    params.expand_ranges()?;
    let mut taken: Vec<String> =
        axes.iter().map(|axis| axis.name).chain(RESERVED).chain([MACHINE]).map(fold_name).collect();
    for (name, values) in &mut params.0 {
        let refuse = |cause: &str| Err(InputError(format!("the parameter `{name}` {cause}")));
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        if name.is_empty() || name.starts_with(|letter: char| letter.is_ascii_digit()) || !name.chars().all(is_word) {
            return refuse("becomes a macro, so its name may have only letters, digits and `_`");
        } else if taken.contains(&fold_name(name)) {
            return refuse("has the name of an axis or of another column of summary.csv");
        }
        taken.push(fold_name(name));
        *values = values.iter().map(parse_value).collect::<IndexSet<_>>().into_iter().collect();
        let is_usable = |value: &Setting| {
            (1..=80).contains(&value.to_string().len()) && !value.to_string().contains(char::is_control)
        };
        if values.is_empty() || !values.iter().all(is_usable) {
            return refuse("needs at least one value, each of 1 to 80 characters on one line");
        }
    }
    match params.0.values().try_fold(1_usize, |count, values| count.checked_mul(values.len())) {
        Some(..=MOST_COMBINATIONS) => Ok(()),
        _ => Err(InputError(format!("a kernel's parameters may have at most {MOST_COMBINATIONS} combinations"))),
    }
}

/// A variant for each combination.
pub(crate) fn combinations(kernel: &Variant, params: &Filter) -> Vec<Variant> {
    let variant = |params: Case| {
        let settings: Vec<String> = params.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let name =
            if settings.is_empty() { kernel.name.clone() } else { format!("{}[{}]", kernel.name, settings.join(" ")) };
        Variant { name, params, ..kernel.clone() }
    };
    let extend = |cases: Vec<Case>, (name, values): (&String, &Vec<Setting>)| Case::each_with(&cases, name, values);
    params.0.iter().fold(vec![Case::default()], extend).into_iter().map(variant).collect()
}
