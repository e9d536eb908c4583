//! Figures from a record.

pub(crate) mod claims;
pub(crate) mod stats;

use crate::record::{CellRecord, Measured, Record};
use lanebench_experiments::{Cell, Role, Setting};
use lanebench_plots::format_number;
use stats::{Estimate, Verdict};

pub(crate) const SPEEDUP: &str = "speedup";
pub(crate) const TIME: &str = "ns_per_item";

/// As a reader would write it: `4%`, `16M`.
pub(crate) fn show_setting(axis: &str, value: &Setting) -> String {
    match value.number() {
        Some(number) if axis.ends_with("_ratio") || axis.ends_with("_rate") => {
            format!("{}%", (number * 1e8).round() / 1e6)
        }
        Some(number) if number >= 1e3 && number % 10_f64.powi(number.log10() as i32 - 2) == 0.0 => {
            format_number(number)
        }
        _ => value.to_string(),
    }
}

pub(crate) fn label<'a>(cell: &Cell, axes: impl IntoIterator<Item = &'a String>) -> String {
    let parts: Vec<String> =
        axes.into_iter().filter_map(|axis| Some(format!("{axis}={}", show_setting(axis, cell.0.get(axis)?)))).collect();
    parts.join(" ")
}

pub(crate) fn show_ratio(value: f64) -> String {
    format!("{value:.*}x", if value < 9.995 { 2 } else { 1 })
}

/// The values that an axis takes among `cells`, in order of appearance.
pub(crate) fn values_of<'a>(axis: &str, cells: impl IntoIterator<Item = &'a CellRecord>) -> Vec<&'a Setting> {
    let mut values = Vec::new();
    for value in cells.into_iter().filter_map(|cell| cell.axes.0.get(axis)) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

impl CellRecord {
    /// A measure of one variant: `speedup` over the baseline, `ns_per_item`, or a metric.
    pub(crate) fn estimate(&self, variant: usize, measure: &str) -> Option<Estimate> {
        let Measured::Ok { samples_ns, metrics } = &self.results[variant] else { return None };
        match measure {
            SPEEDUP => Some(Estimate::of_ratios(self.results[0].samples()?, samples_ns)),
            TIME => Some(Estimate::of(samples_ns.iter().map(|&time| time as f64 / self.items as f64))),
            metric => metrics.get(metric).copied().map(Estimate::exact),
        }
    }

    /// The one of `variants` with the least time.
    pub(crate) fn fastest(&self, variants: impl IntoIterator<Item = usize>) -> Option<usize> {
        let rank = |variant| {
            self.estimate(variant, SPEEDUP)
                .map(|speedup| -speedup.value)
                .or(self.estimate(variant, TIME).map(|time| time.value))
        };
        variants
            .into_iter()
            .filter_map(|variant| Some((variant, rank(variant)?)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(variant, _)| variant)
    }
}

/// The geometric mean of a measure over those of `cells` that have it.
pub(crate) fn mean<'a>(
    cells: impl IntoIterator<Item = &'a CellRecord>,
    variant: usize,
    measure: &str,
) -> Option<Estimate> {
    Estimate::geomean(&Vec::from_iter(cells.into_iter().filter_map(|cell| cell.estimate(variant, measure))))
}

impl Record {
    pub(crate) fn with_roles(&self, roles: &[Role]) -> Vec<usize> {
        (0..self.variants.len()).filter(|&variant| roles.contains(&self.variants[variant].role)).collect()
    }

    /// Those that do the whole work.
    pub(crate) fn competitors(&self) -> Vec<usize> {
        self.with_roles(&[Role::Baseline, Role::Candidate, Role::Peer])
    }

    pub(crate) fn verdict(&self, cell: &CellRecord, variant: usize) -> Option<Verdict> {
        Some(cell.estimate(variant, SPEEDUP)?.verdict(self.threshold))
    }

    /// Whether the baseline differed from itself, so that the cell's ratios are suspect.
    pub(crate) fn control_strays(&self, cell: &CellRecord) -> bool {
        cell.estimate(1, SPEEDUP).is_some_and(|control| {
            control.value.ln().abs() > self.threshold.ln_1p() && !(control.low..=control.high).contains(&1.0)
        })
    }

    /// Names a cell by what tells it from the others.
    pub(crate) fn cell_label(&self, cell: &CellRecord) -> String {
        let usual = &self.definition.axes.0;
        let tells = |axis: &&String| match usual.get(*axis).map(Vec::as_slice) {
            Some([only]) if !self.definition.vary.is_empty() => cell.axes.0[*axis] != *only,
            _ => self.cells.iter().any(|other| other.axes.0[*axis] != cell.axes.0[*axis]),
        };
        let axes: Vec<&String> = cell.axes.0.keys().filter(tells).collect();
        match (&axes[..], cell.axes.0.first()) {
            ([], _) if !self.definition.vary.is_empty() => "base".into(),
            ([], Some((first, _))) => label(&cell.axes, [first]),
            _ => label(&cell.axes, axes),
        }
    }
}
