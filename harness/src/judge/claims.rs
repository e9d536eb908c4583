//! A claim beside its measurement.

use super::figures::Figure;
use super::stats::Estimate;
use super::{CYCLES, SPEEDUP, THROUGHPUT, TIME};
use crate::record::{CaseRecord, Record};
use crate::text::show_ratio;
use lanebench_experiments::{Claim, Summary};
use lanebench_plots::format_number;

/// How a claim stands beside its measurement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Held,
    Unclear,
    MissedAbove,
    MissedBelow,
    /// The claim has no bounds.
    Shown,
}

impl Standing {
    pub(crate) fn name(self, claim: &Claim) -> &'static str {
        match (self, claim.measure.as_str()) {
            (Self::Held, _) => "held",
            (Self::Unclear, _) => "cannot tell: an interval crosses the bound",
            (Self::MissedAbove, SPEEDUP) | (Self::MissedBelow, TIME) => "not held: it is faster",
            (Self::MissedBelow, SPEEDUP) | (Self::MissedAbove, TIME) => "not held: it is slower",
            (Self::MissedAbove, _) => "not held: above the bound",
            (Self::MissedBelow, _) => "not held: below the bound",
            (Self::Shown, _) => "not judged",
        }
    }
}

pub(crate) struct Judgement {
    pub(crate) mean: Estimate,
    /// The least and the greatest case.
    pub(crate) range: (f64, f64),
    pub(crate) standing: Standing,
}

/// A variant's measure in one case. With `over`, it is a ratio to the fastest of those variants there.
pub(crate) fn figure_in(
    record: &Record,
    case: &CaseRecord,
    variant: usize,
    measure: &str,
    over: &[String],
) -> Option<Figure> {
    // With a reference missing, the fastest of the rest would flatter the variant.
    let timed = |name: &String| record.variant(name).filter(|&other| case.is_timed(other));
    match &over.iter().map(timed).collect::<Option<Vec<_>>>()?[..] {
        [] => case.figure(variant, measure),
        &[only] => case.relative(variant, only, measure),
        several => case.relative(variant, case.fastest(several.iter().copied())?, measure),
    }
}

fn standing(claim: &Claim, estimate: &Estimate) -> Standing {
    let low = claim.low.unwrap_or(f64::NEG_INFINITY);
    let high = claim.high.unwrap_or(f64::INFINITY);
    if claim.low.or(claim.high).is_none() {
        Standing::Shown
    } else if estimate.high < low {
        Standing::MissedBelow
    } else if estimate.low > high {
        Standing::MissedAbove
    } else if estimate.low >= low && estimate.high <= high {
        Standing::Held
    } else {
        Standing::Unclear
    }
}

/// `None` if the record has no case that bears on the claim.
pub(crate) fn judge(record: &Record, claim: &Claim) -> Option<Judgement> {
    let variant = record.variant(&claim.variant)?;
    let in_case = |case: &CaseRecord| figure_in(record, case, variant, &claim.measure, &claim.over);
    let figures: Vec<Figure> = record.cases_of(&claim.filter).into_iter().filter_map(in_case).collect();
    let mean = Figure::mean(&figures)?;
    let cases: Vec<_> = figures.iter().map(|figure| figure.estimate).collect();
    let range = cases
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), case| (least.min(case.value), most.max(case.value)));
    let standing = if claim.summary == Summary::Each {
        cases.iter().map(|case| standing(claim, case)).max()?
    } else {
        standing(claim, &mean)
    };
    Some(Judgement { mean, range, standing })
}

/// A value in the claim's unit.
pub(crate) fn show(claim: &Claim, value: f64) -> String {
    match claim.measure.as_str() {
        measure if measure == SPEEDUP || !claim.over.is_empty() => show_ratio(value),
        TIME => format_number(value) + " ns",
        CYCLES => format_number(value) + " cycles",
        THROUGHPUT => format_number(value / 1e9) + " GB/s",
        _ => format_number(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_interval_decides() {
        let claim = Claim { low: Some(1.2), high: Some(1.5), ..Claim::default() };
        let standings = [(1.0, 1.1), (1.1, 1.3), (1.2, 1.5), (1.4, 1.6), (1.6, 1.7)]
            .map(|(low, high)| standing(&claim, &Estimate::of_rounds([low, high].into_iter())));
        assert_eq!(
            standings,
            [Standing::MissedBelow, Standing::Unclear, Standing::Held, Standing::Unclear, Standing::MissedAbove]
        );
    }
}
