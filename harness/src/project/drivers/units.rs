//! The units in which programs print times and rates.

const TIMES: [(&str, f64); 8] =
    [("ps", 1e-3), ("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("sec", 1e9)];
const KIBI: f64 = 1024.0;
/// The longer come first where one starts another.
const PREFIXES: [(&str, f64); 9] = [
    ("Ki", KIBI),
    ("Mi", KIBI * KIBI),
    ("Gi", KIBI * KIBI * KIBI),
    ("Ti", KIBI * KIBI * KIBI * KIBI),
    ("k", 1e3),
    ("K", 1e3),
    ("M", 1e6),
    ("G", 1e9),
    ("T", 1e12),
];

/// The nanoseconds in a unit of time.
pub(super) fn nanoseconds_in(unit: &str) -> Option<f64> {
    TIMES.iter().find(|(name, _)| *name == unit).map(|(_, nanoseconds)| *nanoseconds)
}

/// A figure as a time.
#[derive(Debug, PartialEq)]
pub(super) struct Reading {
    pub(super) nanoseconds: f64,
    /// What it is the time of, if that is not an iteration: `B` for a rate in MB/s.
    pub(super) per: Option<String>,
}

/// Of a time such as `ms` or `ns/op`, or a rate such as `MB/s` or `iters/ms`.
pub(super) fn read(value: f64, unit: &str) -> Option<Reading> {
    let (above, below) = unit.trim().rsplit_once('/').unwrap_or((unit.trim(), "op"));
    let per = |thing: &str| (!["op", "iter", "iters"].contains(&thing)).then(|| thing.to_string());
    match [above, below].map(nanoseconds_in) {
        [Some(scale), None] => Some(Reading { nanoseconds: value * scale, per: per(below) }),
        [None, Some(scale)] => {
            // A program may change from MB/s to GB/s as it gets faster.
            let prefixed = PREFIXES.iter().find_map(|(prefix, size)| Some((above.strip_prefix(prefix)?, *size)));
            let (thing, size) = prefixed.unwrap_or((above, 1.0));
            Some(Reading {
                nanoseconds: scale / (value * size),
                per: per(if thing.is_empty() { "item" } else { thing }),
            })
        }
        _ => None,
    }
}

/// A number that may have commas between its thousands. Any other comma could be a decimal point, and is refused.
pub(super) fn number(text: &str) -> Option<f64> {
    let groups: Vec<&str> = text.trim().split('.').next()?.split(',').collect();
    let is_grouped = groups[1..].iter().all(|group| group.len() == 3) && (groups.len() == 1 || groups[0] != "0");
    text.trim().replace(',', "").parse().ok().filter(|value: &f64| is_grouped && value.is_finite() && *value >= 0.0)
}

/// Half a unit of a number's last digit, as a share of the number: a twentieth for `10`, `1.0` and `1.0e3`.
pub(super) fn rounding(text: &str) -> f64 {
    let digits: String = text.chars().take_while(|sign| !"eE".contains(*sign)).filter(char::is_ascii_digit).collect();
    0.5 / digits.parse().unwrap_or(1.0_f64).max(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_the_inverse_of_a_time_whatever_its_prefix() {
        let time = |value, unit| read(value, unit).map(|reading| reading.nanoseconds);
        assert_eq!([time(2.0, "µs"), time(2.0, "us/op"), time(500.0, "iters/ms")], [Some(2e3); 3]);
        assert_eq!([time(500.0, "MB/s"), time(0.5, "GB/s"), time(5e8, "rows/s")], [Some(2.0); 3]);
        assert_eq!([time(1.0, "cycles"), time(1.0, "B/op"), time(1.0, "ms/s")], [None; 3]);
        assert_eq!(["1,234.5", "1e3", "1,5", "0,125", "nan"].map(number), [Some(1234.5), Some(1e3), None, None, None]);
        assert_eq!(["10", "0.010", "1.0e+03", "1,000", "0"].map(rounding), [0.05, 0.05, 0.05, 5e-4, 0.5]);
    }
}
