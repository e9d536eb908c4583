//! The values after `--set AXIS=`. A comma separates them, but people also put one inside a number
//! or a column's name.

use crate::definition::axis::{Kind, parse_number};
use crate::{Axis, InputError, Result, Setting};

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The one number that `left,right` may stand for, unless they are plainly two.
fn as_one_number(axis: &Axis, left: &str, right: &str) -> Option<String> {
    let left = left.trim_start();
    let digits = right.trim_end().trim_end_matches(['%', 'k', 'K', 'm', 'M', 'g', 'G', ' ']);
    if !is_digits(left) || left.len() > 3 || !is_digits(digits) {
        return None;
    }
    let has_suffix = digits != right.trim_end();
    let leading_zero = digits.len() > 1 && digits.starts_with('0');
    let grouped = format!("{left}{right}");
    let decimal = format!("{left}.{right}");
    let fits = |text: &str| axis.parse(&Setting::Name(text.into()), &[]).is_ok();
    if matches!(axis.kind, Kind::Count(..)) && digits.len() == 3 && left != "0" && !has_suffix {
        // People sweep 16,128 and 100,200, but not 65,536; and no size is as small as 100 or 200.
        let [first, second]: [u64; 2] = [left, digits].map(|part| part.parse().unwrap_or(0));
        let is_round = |number: u64| number.is_power_of_two() || number.is_multiple_of(10) && !axis.is_size;
        let is_sweep = is_round(first) && is_round(second) && (first >= 8 || second.is_power_of_two());
        return (leading_zero || !is_sweep && fits(&grouped)).then_some(grouped);
    }
    // `0,4%` is a list, since 0 needs no suffix. In `1,5%` and `2,5M` the first number would lack its own.
    let is_percentage = right.trim_end().ends_with('%');
    let shares_suffix = has_suffix && left != "0" && (is_percentage || left.len() == 1 && digits.len() <= 2);
    (leading_zero || shares_suffix || !fits(right) && fits(&decimal)).then_some(decimal)
}

/// Joins the parts that together name a column. Quotes force that where the parts are names too.
fn names(text: &str, known: &[String]) -> Vec<String> {
    let parts: Vec<_> = text.split(',').collect();
    let mut names = Vec::new();
    let mut start = 0;
    let is_known = |name: &str| known.iter().any(|known| known.to_lowercase() == name.trim().to_lowercase());
    let all_known = parts.iter().all(|part| is_known(part));
    while start < parts.len() {
        let name = |end: usize| {
            let joined = parts[start..end].join(",");
            let unquoted = joined.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(String::from);
            let name = if is_known(&joined) { Some(joined) } else { unquoted };
            name.filter(|name| is_known(name) && !all_known).map(|name| (name, end))
        };
        let (name, end) =
            (start + 1..=parts.len().min(start + 16)).rev().find_map(name).unwrap_or((parts[start].into(), start + 1));
        names.push(name);
        start = end;
    }
    names
}

/// Splits at the commas that are not in brackets or single quotes, as those of a predicate are.
fn outside_brackets(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut is_quoted = false;
    let separates = |letter: char| {
        match letter {
            '\'' => is_quoted = !is_quoted,
            '(' if !is_quoted => depth += 1,
            ')' if !is_quoted => depth -= 1,
            _ => {}
        }
        letter == ',' && depth <= 0 && !is_quoted
    };
    text.split(separates).collect()
}

/// The values in `text`, not yet parsed, or an error if it can be read in two ways.
pub(crate) fn split(axis: &Axis, text: &str, discovered: &[String]) -> Result<Vec<Setting>> {
    if axis.is_discovered() {
        return Ok(names(text, discovered).into_iter().map(Setting::Name).collect());
    }
    let parts = outside_brackets(text);
    for pair in parts.windows(2).filter(|_| parse_number(axis.default).is_some()) {
        if let Some(number) = as_one_number(axis, pair[0], pair[1]) {
            let name = axis.name;
            let left = pair[0].trim();
            let right = pair[1].trim();
            return Err(InputError(format!(
                "{name}={left},{right} is ambiguous, since a comma separates values. For one number write it without \
                 commas, as in {number}; for two, put a space after the comma: '{name}={left}, {right}'"
            )));
        }
    }
    Ok(parts.into_iter().map(|part| Setting::Name(part.into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: Axis = Axis::count("rows", (1, 200_000_000), "1", "").sizing();
    const BATCH: Axis = Axis::count("batch", (1, 1 << 20), "1", "");
    const WIDTH: Axis = Axis::count("width", (2, 4096), "2", "");
    const RATIO: Axis = Axis::real("ratio", (0.0, 1.0), "0", "");

    #[test]
    fn a_comma_inside_a_number_is_refused_with_its_plain_form() {
        for (axis, typed, plain) in [
            (ROWS, "65,536", "65536"),
            (ROWS, "1k,262,144", "262144"),
            (ROWS, "100,500", "100500"),
            (ROWS, "2,5M", "2.5M"),
            (BATCH, "1,024", "1024"),
            (BATCH, "8,192", "8192"),
            (BATCH, "1,500", "1500"),
            (RATIO, "0,01", "0.01"),
            (RATIO, "0,5", "0.5"),
            (RATIO, "1,5%", "1.5%"),
        ] {
            assert!(split(&axis, typed, &[]).unwrap_err().0.contains(&format!("as in {plain};")), "{typed}");
        }
    }

    #[test]
    fn lists_stay_lists() {
        for (axis, typed) in [
            (WIDTH, "16,128"),
            (WIDTH, "24,100"),
            (BATCH, "16,128"),
            (BATCH, "100,200"),
            (BATCH, "100,1k"),
            (ROWS, "65, 536"),
            (ROWS, "1000,2000"),
            (RATIO, "0,1"),
            (RATIO, "0,4%"),
            (RATIO, "1%,5%"),
        ] {
            assert_eq!(split(&axis, typed, &[]).unwrap().len(), 2, "{typed}");
        }
    }

    #[test]
    fn a_column_may_have_a_comma() {
        let known = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
        assert_eq!(names("c,a,b", &known(&["a,b", "c"])), ["c", "a,b"]);
        assert_eq!(names("a,b", &known(&["a,b", "a", "b"])), ["a", "b"]);
        assert_eq!(names("\"a,b\",a", &known(&["a,b", "a", "b"])), ["a,b", "a"]);
    }
}
