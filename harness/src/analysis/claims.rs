//! A claim beside its measurement.

use super::stats::Estimate;
use super::{SPEEDUP, TIME, show_ratio};
use crate::record::{CellRecord, Record};
use lanebench_experiments::{Claim, Summary};
use lanebench_plots::format_number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Held,
    Unclear,
    MissedAbove,
    MissedBelow,
    /// The claim has no bounds.
    Shown,
}

impl Outcome {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Unclear => "unclear",
            Self::MissedAbove => "missed (above)",
            Self::MissedBelow => "missed (below)",
            Self::Shown => "not judged",
        }
    }
}

pub(crate) struct Judgement {
    pub(crate) mean: Estimate,
    /// The least and the greatest cell.
    pub(crate) range: (f64, f64),
    pub(crate) outcome: Outcome,
}

/// With `over`, the reference is the fastest of those variants in this cell.
fn in_cell(record: &Record, cell: &CellRecord, claim: &Claim) -> Option<Estimate> {
    let variant = record.variant(&claim.variant)?;
    if claim.over.is_empty() {
        return cell.estimate(variant, &claim.measure);
    }
    // With a reference missing, the fastest of the rest would flatter the variant.
    let references = claim
        .over
        .iter()
        .map(|name| record.variant(name).filter(|&other| cell.results[other].samples().is_some()))
        .collect::<Option<Vec<_>>>()?;
    let reference = cell.fastest(references)?;
    let (own, other) = (cell.results[variant].samples()?, cell.results[reference].samples()?);
    match claim.measure.as_str() {
        SPEEDUP => Some(Estimate::of_ratios(other, own)),
        TIME => Some(Estimate::of_ratios(own, other)),
        metric => {
            Some(Estimate::exact(cell.estimate(variant, metric)?.value / cell.estimate(reference, metric)?.value))
                .filter(|ratio| ratio.value.is_finite())
        }
    }
}

fn outcome(claim: &Claim, estimate: &Estimate) -> Outcome {
    let (low, high) = (claim.low.unwrap_or(f64::NEG_INFINITY), claim.high.unwrap_or(f64::INFINITY));
    if claim.low.or(claim.high).is_none() {
        Outcome::Shown
    } else if estimate.high < low {
        Outcome::MissedBelow
    } else if estimate.low > high {
        Outcome::MissedAbove
    } else if estimate.low >= low && estimate.high <= high {
        Outcome::Held
    } else {
        Outcome::Unclear
    }
}

/// `None` if the record has no cell that bears on the claim.
pub(crate) fn judge(record: &Record, claim: &Claim) -> Option<Judgement> {
    let cells: Vec<Estimate> = record
        .cells
        .iter()
        .filter(|cell| claim.filter.admits(&cell.axes))
        .filter_map(|cell| in_cell(record, cell, claim))
        .collect();
    let mean = Estimate::geomean(&cells)?;
    let range = cells
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), cell| (least.min(cell.value), most.max(cell.value)));
    let outcome = if claim.summary == Summary::Each {
        cells.iter().map(|cell| outcome(claim, cell)).max()?
    } else {
        outcome(claim, &mean)
    };
    Some(Judgement { mean, range, outcome })
}

/// A value in the claim's unit.
pub(crate) fn show(claim: &Claim, value: f64) -> String {
    match claim.measure.as_str() {
        measure if measure == SPEEDUP || !claim.over.is_empty() => show_ratio(value),
        TIME => format_number(value) + " ns",
        _ => format_number(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_interval_decides() {
        let claim = Claim { low: Some(1.2), high: Some(1.5), ..Claim::default() };
        let outcomes = [(1.0, 1.1), (1.1, 1.3), (1.2, 1.5), (1.4, 1.6), (1.6, 1.7)]
            .map(|(low, high)| outcome(&claim, &Estimate { value: low, low, high }));
        assert_eq!(
            outcomes,
            [Outcome::MissedBelow, Outcome::Unclear, Outcome::Held, Outcome::Unclear, Outcome::MissedAbove]
        );
    }
}
