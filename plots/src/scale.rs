//! From values to pixels, and to the numbers beside them.

use plotters::coord::combinators::{IntoLogRange, LogCoord};
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

/// Three significant digits, or `k` and `M` for large numbers.
pub fn format_number(value: f64) -> String {
    let trimmed = |text: String| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_string() } else { text }
    };
    match value.abs() {
        0.0 => "0".into(),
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
    log: bool,
    pub(crate) pixels: (i32, i32),
}

impl Scale {
    /// Covers `values` with a little room. A linear scale also covers zero.
    pub(crate) fn covering(values: impl Iterator<Item = f64>, log: bool, pixels: (i32, i32)) -> Self {
        let shown = values.filter(|&value| value.is_finite() && (value > 0.0 || !log));
        let (low, high) = shown
            .fold(None, |range: Option<(f64, f64)>, value| {
                Some(range.map_or((value, value), |(low, high)| (low.min(value), high.max(value))))
            })
            .unwrap_or((1.0, 1.0));
        let room = (high / low).powf(0.05).max(1.1);
        let (low, high) =
            if log { (low / room, high * room) } else { (low.min(0.0), if high > 0.0 { high * 1.06 } else { 1.0 }) };
        Self { low, high, log, pixels }
    }

    /// A linear scale over `values` and zero, with a little room on both sides.
    pub(crate) fn around_zero(values: impl Iterator<Item = f64>, pixels: (i32, i32)) -> Self {
        let (low, high) = values.fold((0.0_f64, 0.0_f64), |(low, high), value| (low.min(value), high.max(value)));
        let room = if high > low { 0.05 * (high - low) } else { 1.0 };
        Self { low: low - room, high: high + room, log: false, pixels }
    }

    /// Places `0..count` evenly.
    pub(crate) fn steps(count: usize, pixels: (i32, i32)) -> Self {
        Self { low: -0.5, high: count.max(1) as f64 - 0.5, log: false, pixels }
    }

    pub(crate) fn shows(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub(crate) fn range(&self) -> std::ops::Range<f64> {
        self.low..self.high
    }

    pub(crate) fn pixel(&self, value: f64) -> i32 {
        self.between(value, self.pixels)
    }

    pub(crate) fn between(&self, value: f64, pixels: (i32, i32)) -> i32 {
        let value = value.clamp(self.low, self.high);
        if self.log {
            LogCoord::from(self.range().log_scale()).map(&value, pixels)
        } else {
            RangedCoordf64::from(self.range()).map(&value, pixels)
        }
    }

    pub(crate) fn ticks(&self) -> Vec<f64> {
        let span = self.high / self.low;
        if !self.log || span < 4.0 {
            return RangedCoordf64::from(self.low..self.high).key_points(9);
        }
        let steps: &[f64] = match span {
            2e3.. => &[1.0],
            12.0.. => &[1.0, 2.0, 5.0],
            _ => &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0],
        };
        (-15..15)
            .flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power)))
            .filter(|&tick| self.shows(tick))
            .collect()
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
}
