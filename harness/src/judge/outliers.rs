//! Tells what the machine did to a sample from what the variant did.
//!
//! Medians and trimming keep one accident from hiding a change. But a variant may itself be slow now and then, as one
//! that flushes a buffer is, and it must pay for that. What happens to it again and again, and not to the baseline or
//! the control beside it, is its own.

use super::stats::{average, median, middle_pair};
use crate::record::{BASELINE, CONTROL, CaseRecord};

/// A worker is an accident if its logarithm lies this far from the median, which is a factor of 1.5,
const LEAST_ACCIDENT: f64 = 0.4;
/// and also this many times as far as the median worker does. Normal noise all but never goes there.
const ACCIDENT_DEVIATIONS: f64 = 8.0;
/// Trimming an eighth from each end starts here, where that leaves enough to estimate the scatter from.
const FEWEST_TO_TRIM: usize = 16;
/// Slow calls stand out in a worker if they add this much more to the variant's mean than to the others'.
const NOTICEABLE: f64 = 0.1;
/// They are the variant's own once they stand out in this many workers. By chance, that is under one time in 200.
const CONVINCING_WORKERS: usize = 5;

fn middle(mut values: Vec<f64>) -> f64 {
    average(&middle_pair(&mut values))
}

/// The least and the greatest ordinary value, and how many are ordinary, if there are accidents. If more than one
/// worker in eight is far out, they are no accidents.
fn ordinary_range(logs: &[f64]) -> Option<(f64, f64, usize)> {
    if logs.len() < 4 {
        return None;
    }
    let centre = middle(logs.to_vec());
    let usual = middle(logs.iter().map(|log| (log - centre).abs()).collect());
    let reach = LEAST_ACCIDENT.max(ACCIDENT_DEVIATIONS * usual);
    let ordinary: Vec<f64> = logs.iter().copied().filter(|log| (log - centre).abs() <= reach).collect();
    let least = ordinary.iter().copied().fold(centre, f64::min);
    let most = ordinary.iter().copied().fold(centre, f64::max);
    (1..=logs.len().div_ceil(8)).contains(&(logs.len() - ordinary.len())).then_some((least, most, ordinary.len()))
}

pub(super) fn has_slow_accident(logs: &[f64]) -> bool {
    ordinary_range(logs).is_some_and(|(_, most, _)| logs.iter().any(|&log| log > most))
}

/// Moves each accident to the nearest ordinary value. All are then stretched about their mean, since fewer workers
/// have told of the scatter than there seem to be.
pub(super) fn without_accidents(logs: Vec<f64>) -> Vec<f64> {
    let Some((least, most, ordinary)) = ordinary_range(&logs) else { return logs };
    let moved_in: Vec<f64> = logs.iter().map(|log| log.clamp(least, most)).collect();
    let [mean, stretch] = [average(&moved_in), (logs.len() - 1) as f64 / (ordinary - 1) as f64];
    moved_in.iter().map(|log| mean + (log - mean) * stretch).collect()
}

/// Values whose mean is that of the middle three quarters, and whose scatter gives its error (Tukey and McLaughlin,
/// 1963). The outer ones are moved in, and all are then stretched to make up for that.
pub(super) fn trimmed(values: Vec<f64>) -> Vec<f64> {
    if values.len() < FEWEST_TO_TRIM {
        return values;
    }
    let mut sorted = values.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    let inner = &sorted[values.len() / 8..values.len() - values.len() / 8];
    let moved_in: Vec<f64> = values.iter().map(|value| value.clamp(inner[0], inner[inner.len() - 1])).collect();
    let stretch = (values.len() - 1) as f64 / (inner.len() - 1) as f64;
    let [kept_mean, moved_mean] = [average(inner), average(&moved_in)];
    moved_in.iter().map(|value| kept_mean + (value - moved_mean) * stretch).collect()
}

/// The slow samples of one variant in one case, which a median does not see.
#[derive(Default)]
pub(super) struct SlowCalls {
    /// For each worker, the logarithm of what they add to its mean, less what they add to the baseline's.
    costs: Vec<f64>,
    are_suspected: bool,
    /// They stand out in so many workers that they come from the variant, and not from the machine.
    are_confirmed: bool,
}

impl SlowCalls {
    pub(super) fn of(case: &CaseRecord, variant: usize) -> Self {
        let mut found = Self::default();
        if variant <= CONTROL {
            return found;
        }
        let skews = |variant: usize| {
            let skew = |samples: &[f64]| (average(samples) / median(samples.to_vec())).ln();
            case.samples_by_worker(variant).map(move |samples| (!samples.is_empty()).then(|| skew(samples)))
        };
        // In how many workers the variant's stand out, and in how many the baseline's or the control's do.
        let [mut standing_out, mut others] = [0, 0];
        for ((skew, baseline), control) in skews(variant).zip(skews(BASELINE)).zip(skews(CONTROL)) {
            let Some(((skew, baseline), control)) = skew.zip(baseline).zip(control) else {
                found.costs.push(0.0);
                continue;
            };
            found.costs.push(skew - (baseline + control) / 2.0);
            standing_out += usize::from(skew > baseline.max(control) + NOTICEABLE);
            others += usize::from(baseline.max(control) > skew.max(baseline.min(control)) + NOTICEABLE);
        }
        // By chance, the other two together stand out twice as often as it does.
        found.are_suspected = standing_out > 2 * others && average(&found.costs) > NOTICEABLE / 2.0;
        found.are_confirmed = found.are_suspected && standing_out >= CONVINCING_WORKERS;
        found
    }

    pub(super) fn are_suspected(&self) -> bool {
        self.are_suspected
    }

    pub(super) fn are_confirmed(&self) -> bool {
        self.are_confirmed
    }

    /// The logarithm of what the variant pays for them in this worker.
    pub(super) fn cost_in(&self, worker: usize) -> f64 {
        if self.are_confirmed() { self.costs[worker] } else { 0.0 }
    }
}
