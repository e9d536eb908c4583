//! The chart of one variant's change in each case, with its interval.

use super::dataset::Observation;
use super::view::View;
use crate::judge::SPEEDUP;
use crate::judge::labels::Labels;
use crate::judge::verdict::{Verdict, Weighed};
use crate::record::{BASELINE, CaseRecord, Record};
use crate::text::{count, listed};
use lanebench_experiments::Setting;
use lanebench_plots::{Body, Figure, Interval, Intervals, Tone};

const MOST_ROWS: usize = 40;

fn row(record: &Record, label: String, weighed: &Weighed) -> Interval {
    let ratio = if record.speaks_of_time() { weighed.speedup.inverse() } else { weighed.speedup };
    let (tone, text) = match weighed.verdict {
        Verdict::Loss | Verdict::SmallLoss => (Tone::Slower, record.change(weighed).amount),
        Verdict::Gain | Verdict::SmallGain => (Tone::Faster, record.change(weighed).amount),
        other => (Tone::Neutral, other.name().into()),
    };
    Interval { label, span: [ratio.low, ratio.value, ratio.high], tone, text }
}

impl<'a> View<'_, 'a> {
    /// Of the record and the variant of `first`.
    pub(super) fn intervals(&self, first: Observation<'a>) -> Option<Figure> {
        let (record, variant, title) = (self.record(first), first.variant, &self.chart.title);
        let is_alike = |each: &&Observation<'a>| (each.record, each.variant) == (first.record, variant);
        let cases: Vec<&CaseRecord> = self.observations.iter().filter(is_alike).map(|each| each.case).collect();
        let labels = Labels::new(record);
        let weigh = |&case| Some((case, record.weigh(&[case], variant)?));
        let mut rows: Vec<(&CaseRecord, Weighed)> = cases.iter().filter_map(weigh).collect();
        let all = rows.len();
        // Where not all fit, the slower ones are kept first, then the faster ones, then those that come nearest to either.
        rows.sort_by_key(|(_, weighed)| {
            let size = std::cmp::Reverse(weighed.speedup.value.ln().abs().to_bits());
            (!weighed.verdict.is_slower(), !weighed.verdict.is_faster(), size)
        });
        rows.truncate(MOST_ROWS);
        rows.sort_by(|a, b| a.1.speedup.value.total_cmp(&b.1.speedup.value));
        let name = |case: &CaseRecord| listed(&record.definition.words.phrases(&case.axes, labels.axes(case)));
        for &(case, weighed) in &rows {
            let place = (&["case".to_string()][..], &vec![Some(Setting::Name(name(case)))]);
            self.note(&[Observation { case, ..first }], weighed.speedup, SPEEDUP, &[], &[place]);
        }
        let [old, new] = [BASELINE, variant].map(|variant| &record.variants[variant].name);
        let left_out =
            (all > rows.len()).then(|| format!(" · the {MOST_ROWS} that moved most, of {}", count(all, record.noun())));
        (all > 0).then(|| Figure {
            title: if title.is_empty() { format!("The time of {new} against {old}") } else { title.into() },
            subtitle: format!(
                "Orange is slower and blue is faster; lines are 95% intervals{}",
                left_out.unwrap_or_default()
            ),
            caption: record.machine.name(),
            size: None,
            body: Body::Intervals(Intervals {
                x_label: match record.speaks_of_time() {
                    true => format!("time of {new} ÷ time of {old} (log scale)"),
                    false => format!("speedup of {new} over {old} (log scale)"),
                },
                is_ratio: true,
                rows: rows.iter().map(|(case, weighed)| row(record, name(case), weighed)).collect(),
            }),
        })
    }
}
