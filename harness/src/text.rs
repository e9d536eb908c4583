//! Numbers, settings and commands as a person reads them.

use lanebench_experiments::{Case, Setting};
use lanebench_plots::format_number;
use std::path::Path;

/// Without characters that would move a terminal's cursor or end a table's row.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

/// Whether a setting reads best as a percentage. A user's axis declares nothing, so its name and its value tell.
fn is_share(axis: &str, value: f64) -> bool {
    ["_ratio", "_rate", "selectivity"].iter().any(|ending| axis.ends_with(ending)) && (0.0..=1.0).contains(&value)
}

/// As a reader would write it: `4%`, `16M`.
pub(crate) fn show_setting(axis: &str, value: &Setting) -> String {
    match value.number() {
        Some(number) if is_share(axis, number) => {
            format!("{}%", (number * 1e8).round() / 1e6)
        }
        Some(number) if number >= 1e3 && number % 10_f64.powi(number.log10() as i32 - 2) == 0.0 => {
            format_number(number)
        }
        _ => value.to_string(),
    }
}

/// `AXIS=VALUE` for each of `axes` that the case has.
pub(crate) fn label<'a>(case: &Case, axes: impl IntoIterator<Item = &'a String>) -> String {
    let part = |axis: &String| Some(format!("{axis}={}", show_setting(axis, case.0.get(axis)?)));
    axes.into_iter().filter_map(part).collect::<Vec<_>>().join(" ")
}

/// The same for a sentence: `null ratio 4% and tuple width 16`.
pub(crate) fn in_words<'a>(case: &Case, axes: impl IntoIterator<Item = &'a String>) -> String {
    let part = |axis: &String| {
        let value = case.0.get(axis)?;
        let name = axis.replace('_', " ");
        let shown = show_setting(axis, value);
        let is_plural = name.ends_with('s') && value.number().is_some();
        Some(match is_plural {
            true if shown == "1" => format!("1 {}", &name[..name.len() - 1]),
            true => format!("{shown} {name}"),
            false => format!("{name} {shown}"),
        })
    };
    listed(&axes.into_iter().filter_map(part).collect::<Vec<_>>())
}

/// `a, b and c`
pub(crate) fn listed(parts: &[String]) -> String {
    match parts.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => parts.concat(),
    }
}

pub(crate) fn show_ratio(value: f64) -> String {
    format!("{value:.*}x", if value < 9.995 { 2 } else { 1 })
}

/// `1 case`, `2 cases`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// A path as a record may hold it: from the current folder if it lies there, or else by name alone.
pub(crate) fn portable_path(path: &str) -> String {
    let path = Path::new(path);
    match std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()) {
        Some(inside) => inside.display().to_string(),
        None if path.is_absolute() => file_name(path),
        None => path.display().to_string(),
    }
}

/// Words as a shell takes them.
pub(crate) fn command_line(words: &[String]) -> String {
    let quote = |word: &String| {
        // shlex also quotes these, which only matter where a command's name stands.
        let is_plain =
            shlex::try_quote(&word.replace(['=', ',', '%'], "x")).is_ok_and(|quoted| quoted.len() == word.len());
        if is_plain { word.clone() } else { shlex::try_quote(word).map_or_else(|_| printable(word), String::from) }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_above_one_is_no_share() {
        assert!(is_share("hit_rate", 1.0) && is_share("selectivity", 0.001));
        assert!(!is_share("sample_rate", 44_100.0) && !is_share("gain", 0.5));
    }
}
