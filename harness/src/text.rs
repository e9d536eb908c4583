//! Numbers, settings and commands as a person reads them.

use lanebench_experiments::{Case, Setting, Words};
use lanebench_plots::format_number;
use std::path::Path;

/// Without characters that would move a terminal's cursor or end a table's row.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

/// As a reader would type it: `4%`, `16M`.
pub(crate) fn show_setting(words: &Words, axis: &str, value: &Setting) -> String {
    let is_round = |number: &f64| *number >= 1e3 && number % 10_f64.powi(number.log10() as i32 - 2) == 0.0;
    words.percentage(axis, value).or(value.number().filter(is_round).map(format_number)).unwrap_or(value.to_string())
}

/// `AXIS=VALUE` for each of `axes` that the case has.
pub(crate) fn label<'a>(words: &Words, case: &Case, axes: impl IntoIterator<Item = &'a String>) -> String {
    let part = |axis: &String| Some(format!("{axis}={}", show_setting(words, axis, case.0.get(axis)?)));
    axes.into_iter().filter_map(part).collect::<Vec<_>>().join(" ")
}

pub(crate) fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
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

/// `0.4%`, `6.3%`, `25%`
pub(crate) fn show_percent(share: f64) -> String {
    let percent = 100.0 * share;
    let digits = format!("{percent:.*}", [9.95, 0.995].iter().filter(|&&below| percent.abs() < below).count());
    format!("{}%", if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits })
}

pub(crate) fn show_bytes(bytes: f64) -> String {
    match bytes {
        1e9.. => format!("{:.0} MB", bytes / 1e6),
        1e5.. => format!("{} MB", format_number(bytes / 1e6)),
        _ => format!("{bytes:.0} bytes"),
    }
}

/// In the unit that suits it.
pub(crate) fn show_nanoseconds(time: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| time.abs() >= 0.9995 * scale).unwrap_or((1.0, "ns"));
    format!("{} {unit}", format_number(time / scale))
}

/// `2 of 36 benchmarks are`, with the verb for one and for several.
pub(crate) fn some_of(some: usize, all: usize, noun: &str, verbs: [&str; 2]) -> String {
    format!("{some} of {} {}", count(all, noun), verbs[usize::from(some != 1)])
}

/// `1 case`, `2 cases`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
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
    fn a_percentage_keeps_two_digits() {
        assert_eq!(
            [0.0, 0.0004, 0.004, 0.05, 0.0634, 0.1, 1.234].map(show_percent),
            ["0%", "0.04%", "0.4%", "5%", "6.3%", "10%", "123%"]
        );
    }
}
