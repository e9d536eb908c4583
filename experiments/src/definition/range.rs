//! Ranged values: `8..64 by 8`, and `1k..16M by x4`.

use super::axis::parse_number;
use super::spelling::MAX_CASES;
use crate::{Filter, InputError, Result, Setting};

/// Suffixes are decimal, so seven steps of x4 lead from 1k to 16.384M. A last step that overshoots the end by no more
/// than this share of it lands on the end.
const OVERSHOOT: f64 = 0.05;

/// Without the error that repeated sums of fractions gather.
fn tidy(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value)
}

/// The values of a range, or `None` if `text` is not meant as one.
fn expand(text: &str) -> Option<Result<Vec<Setting>>> {
    let lowered = text.to_lowercase();
    let (ends, step) = lowered.split_once("by").map_or((&lowered[..], None), |(ends, step)| (ends, Some(step.trim())));
    let (first, last) = ends.split_once("..")?;
    let (first, last) = (parse_number(first)?, parse_number(last.trim_start_matches('='))?);
    let refuse = |cause: &str| Some(Err(InputError(format!("the range `{}` {cause}", text.trim()))));
    let factor = step.and_then(|step| step.strip_prefix(['x', '*', '×']).or(step.strip_suffix(['x', '×'])));
    let has_whole_ends = first.fract() == 0.0 && last.fract() == 0.0 && !ends.contains('%');
    let Some(size) = factor.or(step).map_or(has_whole_ends.then_some(1.0), parse_number) else {
        return refuse("needs a step, as in `8..64 by 8` or `1k..16M by x4`");
    };
    if !(first <= last && (last - first).is_finite()) {
        return refuse("must lead from a smaller number to a larger one");
    } else if factor.is_some() && !(size > 1.0 && size.is_finite() && first > 0.0) {
        return refuse("needs a start above 0 and a factor above 1");
    } else if !(size > 0.0 && size.is_finite()) {
        return refuse("needs a step above 0");
    }
    let value = |step: i32| match factor {
        // A factor such as 1.5 still gives whole numbers between whole ends.
        Some(_) if has_whole_ends && first >= 1.0 => (first * size.powi(step)).round(),
        Some(_) => tidy(first * size.powi(step)),
        None => tidy(first + size * f64::from(step)),
    };
    let reach = if factor.is_some() { last * (1.0 + OVERSHOOT) } else { last };
    let values = (0..=MAX_CASES as i32).map(value).take_while(|&value| value <= reach);
    let mut values: Vec<f64> = values.map(|value| value.min(last)).collect();
    if values.len() > MAX_CASES {
        return refuse(&format!("has more than {MAX_CASES} values"));
    }
    values.dedup();
    // An axis of the user's own reads in percent if it is typed so.
    let setting = |value: f64| match text.contains('%') {
        true => Setting::Name(format!("{}%", tidy(100.0 * value))),
        false => Setting::Number(value),
    };
    Some(Ok(values.into_iter().map(setting).collect()))
}

impl Filter {
    /// Replaces each range by its values.
    pub(crate) fn expand_ranges(&mut self) -> Result<()> {
        for (axis, values) in &mut self.0 {
            for value in std::mem::take(values) {
                let expanded = expand(&value.to_string()).unwrap_or(Ok(vec![value]));
                values.extend(expanded.map_err(|InputError(cause)| InputError(format!("{axis}: {cause}")))?);
                if values.len() > MAX_CASES {
                    return Err(InputError(format!("axis {axis} needs 1 to {MAX_CASES} values")));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<String> {
        Ok(expand(text).unwrap()?.iter().map(Setting::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_range_lists_its_values() {
        for (typed, expected) in [
            ("8..32 by 8", "8 16 24 32"),
            (" 8 .. 30 BY 8 ", "8 16 24"),
            ("1..3", "1 2 3"),
            ("250k..16M by x4", "250000 1000000 4000000 16000000"),
            ("1k..1M by x32", "1000 32000 1000000"),
            ("0..0.3 by 0.1", "0 0.1 0.2 0.3"),
            ("0..30% by 10%", "0% 10% 20% 30%"),
            ("0.1%..10% by x10", "0.1% 1% 10%"),
            ("2..7 by x1.5", "2 3 5 7"),
        ] {
            assert_eq!(values(typed).unwrap(), expected, "{typed}");
        }
    }

    #[test]
    fn a_range_that_cannot_be_meant_names_the_cause() {
        for (typed, cause) in [
            ("64..8 by 8", "smaller number"),
            ("0..8 by x2", "start above 0"),
            ("1..8 by x1", "factor above 1"),
            ("1..8 by 0", "step above 0"),
            ("1..8 by many", "needs a step"),
            ("0..50%", "needs a step"),
            ("1..1G by 1", "more than 10000"),
        ] {
            assert!(values(typed).unwrap_err().0.contains(cause), "{typed}");
        }
        assert!(expand("../data.csv").is_none() && expand("name like '1..2'").is_none());
    }
}
