//! From values to pixels, and to the numbers beside them.

use plotters::coord::combinators::{IntoLogRange, LogCoord};
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

/// The share of its span that a scale leaves free at each end.
const PADDING: f64 = 0.05;

/// Three significant digits, or `k` and `M` for large numbers.
pub fn format_number(value: f64) -> String {
    let trimmed = |text: String| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_string() } else { text }
    };
    match value.abs() {
        0.0 => "0".into(),
        f64::INFINITY => value.to_string(),
        1e9.. => format_number(value / 1e9) + "G",
        1e6.. => format_number(value / 1e6) + "M",
        1e3.. => format_number(value / 1e3) + "k",
        ..1e-4 => format!("{value:.1e}").replace(".0e", "e"),
        size => trimmed(format!("{value:.*}", (2.0 - size.log10().floor()) as usize)),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Scale {
    low: f64,
    high: f64,
    is_log: bool,
    pub(crate) pixels: (i32, i32),
}

impl Scale {
    /// Covers `values` with a little room, and no more.
    pub(crate) fn covering(values: impl Iterator<Item = f64>, is_log: bool, pixels: (i32, i32)) -> Self {
        let shown = values.filter(|&value| value.is_finite() && (value > 0.0 || !is_log));
        let range = shown.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = range.unwrap_or((1.0, 1.0));
        let (low, high) = if is_log {
            let room = (high / low).powf(PADDING).max(1.01);
            (low / room, high * room)
        } else {
            let room = (PADDING * (high - low)).max(0.01 * high.abs()).max(if high == low { 1e-9 } else { 0.0 });
            (low - room, high + room)
        };
        Self { low, high, is_log, pixels }
    }

    /// For bars, which start at zero.
    pub(crate) fn from_zero(values: impl Iterator<Item = f64>, pixels: (i32, i32)) -> Self {
        Self { low: 0.0, high: values.fold(f64::MIN_POSITIVE, f64::max), is_log: false, pixels }
    }

    /// Places `0..count` evenly.
    pub(crate) fn steps(count: usize, pixels: (i32, i32)) -> Self {
        Self { low: -0.5, high: count.max(1) as f64 - 0.5, is_log: false, pixels }
    }

    pub(crate) fn shows(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// A value beyond the scale lands on its end.
    pub(crate) fn pixel(&self, value: f64) -> i32 {
        let value = value.clamp(self.low, self.high);
        if self.is_log {
            LogCoord::from((self.low..self.high).log_scale()).map(&value, self.pixels)
        } else {
            RangedCoordf64::from(self.low..self.high).map(&value, self.pixels)
        }
    }

    /// Round numbers, of which there are at most `most` wherever that still leaves two.
    pub(crate) fn ticks(&self, most: usize) -> Vec<f64> {
        let most = most.max(3);
        if !self.is_log || self.high / self.low < 3.0 {
            let ticks = |most| RangedCoordf64::from(self.low..self.high).key_points(most);
            return (most..most + 8).map(ticks).find(|ticks| ticks.len() > 1).unwrap_or_default();
        }
        let with = |steps: &[f64], stride: usize| -> Vec<f64> {
            let powers = (-30..30).step_by(stride).map(|power| 10_f64.powi(power));
            powers
                .flat_map(|power| steps.iter().map(move |step| step * power))
                .filter(|&tick| self.shows(tick))
                .collect()
        };
        let finest_first = [
            with(&[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0], 1),
            with(&[1.0, 2.0, 3.0, 5.0], 1),
            with(&[1.0, 2.0, 5.0], 1),
            with(&[1.0, 3.0], 1),
            with(&[1.0], 1),
            with(&[1.0], 2),
            with(&[1.0], 3),
        ];
        let usable = || finest_first.iter().filter(|ticks| ticks.len() > 1);
        usable().find(|ticks| ticks.len() <= most).or(usable().next_back()).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let shown = [0.0, 0.04, 1.4271, 120.0, 2000.0, 16e6, 0.000_015].map(format_number);
        assert_eq!(shown, ["0", "0.04", "1.43", "120", "2k", "16M", "1.5e-5"]);
    }

    #[test]
    fn a_log_scale_gives_equal_ratios_equal_room() {
        let scale = Scale::covering([0.0, 1.0, 100.0].into_iter(), true, (0, 1000));
        assert!((scale.pixel(10.0) * 2 - scale.pixel(1.0) - scale.pixel(100.0)).abs() <= 2);
        assert!(!scale.shows(0.0));
    }

    #[test]
    fn a_scale_fits_its_data_and_has_ticks() {
        for (values, is_log) in [([1.0, 1.04], false), ([0.9, 1.3], true), ([0.7, 4.0], true), ([1e-6, 1e6], true)] {
            let scale = Scale::covering(values.into_iter(), is_log, (0, 1000));
            assert!(scale.pixel(values[1]) - scale.pixel(values[0]) > 600, "{values:?}");
            assert!(scale.ticks(3).len() > 1, "{values:?}");
        }
    }
}
