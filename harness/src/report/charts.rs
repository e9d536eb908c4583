//! From a chart's definition and a record to a figure.
//!
//! Cases that differ only in axes which a chart does not show are merged by geometric mean, but sizes
//! never are: of those the largest is shown.

use super::intervals;
use crate::judge::labels::Labels;
use crate::judge::stats::{Estimate, average};
use crate::judge::verdict::Verdict;
use crate::judge::{SPEEDUP, TIME, full_mean};
use crate::record::{BASELINE, CaseRecord, Record};
use crate::text::{show_ratio, show_setting};
use indexmap::IndexSet;
use lanebench_experiments::{Chart, ChartKind, Role, Setting};
use lanebench_plots::{Band, Body, Figure, Fill, Grid, Point, Series, Stack, Tile, XAxis, Xy};
use std::collections::HashMap;

/// More values than these would not be readable, so a chart shows an even sample.
const MOST_ACROSS: usize = 40;
const MOST_COLUMNS: usize = 14;
const MOST_ROWS: usize = 40;
const MOST_SERIES: usize = 12;

/// A chart, with the cases and variants that it shows.
struct View<'a> {
    record: &'a Record,
    chart: &'a Chart,
    cases: Vec<&'a CaseRecord>,
    variants: Vec<usize>,
    /// The cases by their values of the chart's `x`, `y` and `series`.
    places: HashMap<[Option<&'a Setting>; 3], Vec<&'a CaseRecord>>,
    /// What was left out to keep it readable.
    omissions: Vec<String>,
}

/// The values that an axis takes, numbers in their order.
fn values_of<'a>(axis: &str, cases: &[&'a CaseRecord]) -> Vec<&'a Setting> {
    let mut values: Vec<_> =
        cases.iter().filter_map(|case| case.axes.0.get(axis)).collect::<IndexSet<_>>().into_iter().collect();
    values.sort_by(|a, b| a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)));
    values
}

/// Keeps the cases of at most `most` values of the axis, evenly spread and with the last among them.
fn thin(cases: &mut Vec<&CaseRecord>, axis: &str, most: usize) -> Option<String> {
    let values = Some(values_of(axis, cases)).filter(|values| values.len() > most)?;
    let kept: Vec<_> =
        (0..most).map(|step| values[values.len() - 1 - step * (values.len() - 1) / (most - 1).max(1)]).collect();
    cases.retain(|case| kept.contains(&&case.axes.0[axis]));
    (most > 1).then(|| format!("{most} of {} values of {axis}", values.len()))
}

fn point(x: f64, estimate: Estimate) -> Point {
    Point { x, y: estimate.value, low: estimate.low, high: estimate.high }
}

impl<'a> View<'a> {
    fn new(record: &'a Record, chart: &'a Chart) -> Self {
        // A filter that `--set` has emptied is dropped; the subtitle says what is shown.
        let mut cases: Vec<&CaseRecord> = record.cases.iter().collect();
        for (axis, values) in &chart.filter.0 {
            let admits = |case: &&CaseRecord| case.axes.0.get(axis).is_some_and(|value| values.contains(value));
            if cases.iter().any(admits) {
                cases.retain(admits);
            }
        }
        let most_across = if chart.kind == ChartKind::Lines { MOST_ACROSS } else { MOST_COLUMNS };
        let shown = [(&chart.x, most_across), (&chart.y, MOST_ROWS), (&chart.series, MOST_SERIES)];
        let omissions = shown.iter().filter_map(|(axis, most)| thin(&mut cases, axis, *most)).collect();
        let lists_cases = chart.kind == ChartKind::Intervals || chart.kind == ChartKind::Heat && chart.y.is_empty();
        for size in
            record.definition.sizes.iter().filter(|size| !lists_cases && shown.iter().all(|(axis, _)| axis != size))
        {
            thin(&mut cases, size, 1);
        }

        let has_data = |&variant: &usize| {
            cases.iter().any(|case| case.figure(variant, &chart.measure).is_some())
                && (lists_cases || !record.is_ever_wrong(variant))
        };
        let mut variants: Vec<usize> =
            chart.variants.iter().filter_map(|name| record.variant(name)).filter(has_data).collect();
        let is_of_one = !chart.series.is_empty() || chart.kind == ChartKind::Heat && !lists_cases;
        if chart.variants.is_empty() || (variants.is_empty() && !is_of_one) {
            let shows_baseline = chart.measure != SPEEDUP || chart.kind == ChartKind::Winner;
            let roles = &[Role::Baseline, Role::Candidate, Role::Peer][usize::from(!shows_baseline)..];
            variants = record.with_roles(roles).into_iter().filter(has_data).collect();
        } else if !is_of_one {
            // The chart's own list cannot know the user's kernels.
            let is_users = |variant: &usize| {
                record.variants[*variant].kernel.is_some() && (*variant != BASELINE || chart.measure != SPEEDUP)
            };
            variants.extend(
                (0..record.variants.len())
                    .filter(is_users)
                    .filter(has_data)
                    .filter(|own| !variants.contains(own))
                    .collect::<Vec<_>>(),
            );
        }
        let mut places: HashMap<_, Vec<&CaseRecord>> = HashMap::new();
        for &case in &cases {
            let [x, y, series] = shown.map(|(axis, _)| case.axes.0.get(axis));
            places
                .entry(if chart.kind == ChartKind::Lines { [x, None, series] } else { [x, y, None] })
                .or_default()
                .push(case);
        }
        Self { record, chart, cases, variants, places, omissions }
    }

    fn values(&self, axis: &str) -> Vec<&'a Setting> {
        values_of(axis, &self.cases)
    }

    fn show(&self, axis: &str, value: &Setting) -> String {
        show_setting(&self.record.definition.words, axis, value)
    }

    fn labels(&self, axis: &str) -> Vec<String> {
        self.values(axis).iter().map(|value| self.show(axis, value)).collect()
    }

    fn at(&self, place: [Option<&'a Setting>; 3]) -> &[&'a CaseRecord] {
        self.places.get(&place).map_or(&[], Vec::as_slice)
    }

    fn name(&self, variant: usize) -> String {
        self.record.variants[variant].name.clone()
    }

    fn measure_label(&self, measure: &str) -> String {
        match measure {
            SPEEDUP => format!("speedup over {}", self.name(0)),
            TIME => format!("ns per {}", self.record.item),
            metric => metric.replace('_', " "),
        }
    }

    fn xy(&self, x_label: String, x_axis: XAxis, measure: &str, series: Vec<Series>) -> Xy {
        let y_label = self.measure_label(measure);
        let is_ratio = measure == SPEEDUP;
        Xy { x_label, y_label, x_axis, log_y: self.chart.log, is_ratio, series, bands: Vec::new(), marks: Vec::new() }
    }

    fn lines(&self) -> Body {
        let chart = self.chart;
        let values = self.values(&self.chart.x);
        let numbers: Vec<f64> = values.iter().filter_map(|value| value.number()).collect();
        let is_log = numbers.len() > 1 && numbers[0] >= 1000.0;
        let places = || {
            values
                .iter()
                .enumerate()
                .map(|(step, value)| (if is_log { value.number().unwrap_or(1.0) } else { step as f64 }, *value))
        };
        let series = |label: String, style: usize, variant: usize, of_series: Option<&'a Setting>| {
            let line = |measure: &str| {
                places()
                    .filter_map(|(x, value)| {
                        Some(point(x, full_mean(self.at([Some(value), None, of_series]), variant, measure)?))
                    })
                    .collect()
            };
            Series { label, style, points: line(&chart.measure), model: line(&chart.model) }
        };
        let series = if chart.series.is_empty() {
            self.variants
                .iter()
                .map(|&variant| series(self.name(variant), self.record.variants[variant].style, variant, None))
                .collect()
        } else {
            let label = |value| format!("{} {}", chart.series, self.show(&chart.series, value));
            self.values(&chart.series)
                .into_iter()
                .zip(1..)
                .map(|(value, style)| series(label(value), style, self.variants[0], Some(value)))
                .collect()
        };
        let x_axis = if is_log { XAxis::Log(numbers.clone()) } else { XAxis::Steps(self.labels(&chart.x)) };
        let mut xy = self.xy(chart.x.clone(), x_axis, &chart.measure, series);
        for claim in
            self.record.definition.claims.iter().filter(|claim| claim.measure == chart.measure && claim.over.is_empty())
        {
            let shown = self.record.variant(&claim.variant).filter(|variant| self.variants.contains(variant));
            let (Some(variant), Some(low), Some(high), Some([at])) =
                (shown, claim.low, claim.high, claim.filter.0.get(&chart.x).map(Vec::as_slice))
            else {
                continue;
            };
            let free = places().find(|(x, value)| *value == at && xy.bands.iter().all(|band| band.x != *x));
            xy.bands.extend(free.map(|(x, _)| Band { x, low, high, style: self.record.variants[variant].style }));
        }
        if let Some(bytes) = full_mean(&self.cases, BASELINE, &chart.footprint).filter(|_| chart.caches && is_log) {
            let mark =
                |(&size, level): (&u64, i32)| (size as f64 / bytes.value, format!("{} fills L{level}", self.name(0)));
            xy.marks = self.record.machine.caches.iter().zip(1..).map(mark).collect();
        }
        Body::Xy(xy)
    }

    fn tradeoff(&self) -> Body {
        let series = |&variant: &usize| {
            let of = |measure| full_mean(&self.cases, variant, measure);
            let points = vec![point(of(&self.chart.measure)?.value, of(SPEEDUP)?)];
            Some(Series {
                label: self.name(variant),
                style: self.record.variants[variant].style,
                points,
                model: Vec::new(),
            })
        };
        Body::Xy(self.xy(
            self.measure_label(&self.chart.measure),
            XAxis::Scatter,
            SPEEDUP,
            self.variants.iter().filter_map(series).collect(),
        ))
    }

    fn speedup_tile(&self, cases: &[&CaseRecord], variant: usize) -> Option<Tile> {
        if cases.iter().any(|case| case.results[variant].is_wrong()) {
            return Some(Tile { lines: vec!["wrong".into()], fill: Fill::Unclear });
        }
        let speedup = full_mean(cases, variant, SPEEDUP)?;
        let (mark, fill) = match self.record.weigh(cases, variant)?.verdict {
            Verdict::MayLose | Verdict::MayGain => ("?", Fill::Unclear),
            Verdict::Same => ("", Fill::Ratio(1.0)),
            _ => ("", Fill::Ratio(speedup.value)),
        };
        Some(Tile { lines: vec![show_ratio(speedup.value) + mark], fill })
    }

    fn winner_tile(&self, cases: &[&CaseRecord]) -> Option<Tile> {
        let speedups =
            self.variants.iter().filter_map(|&variant| Some((variant, full_mean(cases, variant, SPEEDUP)?.value)));
        let (best, speedup) = speedups.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Tile {
            lines: vec![self.name(best), show_ratio(speedup)],
            fill: Fill::Style(self.record.variants[best].style),
        })
    }

    fn grid(&self, tile: impl Fn(&[&CaseRecord]) -> Option<Tile>) -> Body {
        let x = self.chart.x.as_str();
        let y = self.chart.y.as_str();
        let row = |down| {
            (
                self.show(y, down),
                self.values(x).into_iter().map(|across| tile(self.at([Some(across), Some(down), None]))).collect(),
            )
        };
        Body::Grid(Grid {
            x_label: x.into(),
            y_label: y.into(),
            columns: self.labels(x),
            rows: self.values(y).into_iter().map(row).collect(),
        })
    }

    fn cases_by_variants(&self) -> Body {
        let labels = Labels::new(self.record);
        let mut cases = self.cases.clone();
        if cases.len() > MOST_ROWS {
            let speedup =
                |case: &CaseRecord| case.estimate(self.variants[0], SPEEDUP).map_or(0.0, |speedup| speedup.value);
            cases.sort_by_cached_key(|case| speedup(case).to_bits());
            cases.drain(MOST_ROWS / 2..cases.len() - MOST_ROWS / 2);
        }
        let row = |case: &&CaseRecord| {
            (labels.of(case), self.variants.iter().map(|&variant| self.speedup_tile(&[case], variant)).collect())
        };
        let columns = self.variants.iter().map(|&variant| self.name(variant)).collect();
        Body::Grid(Grid {
            x_label: String::new(),
            y_label: String::new(),
            columns,
            rows: cases.iter().map(row).collect(),
        })
    }

    /// Each part is timed alone; the last is the whole less the others.
    fn stack(&self) -> Body {
        let parts: IndexSet<&String> = self.chart.parts.values().flat_map(|parts| parts.keys()).collect();
        let time = |name: &String| Some(full_mean(&self.cases, self.record.variant(name)?, TIME)?.value);
        let bars = self.chart.parts.iter().filter_map(|(whole, own)| {
            let mut values =
                parts.iter().map(|part| own.get(*part).map_or(Some(0.0), time)).collect::<Option<Vec<f64>>>()?;
            values.push((time(whole)? - values.iter().sum::<f64>()).max(0.0));
            Some((whole.clone(), values))
        });
        let names = parts
            .iter()
            .map(|part| part.to_string())
            .chain([if self.chart.rest.is_empty() { "the rest".into() } else { self.chart.rest.clone() }])
            .collect();
        Body::Stack(Stack { x_label: self.measure_label(TIME), parts: names, bars: bars.collect() })
    }

    /// Each variant's time after that of the work which comes before it.
    fn with_prior_work(&self) -> Option<Body> {
        let [name, _] = self.cases.iter().find_map(|case| case.prior_work.clone())?;
        let share = average(&self.cases.iter().filter_map(|case| case.prior_share()).collect::<Vec<_>>());
        let time = |variant: usize| full_mean(&self.cases, variant, TIME).map(|time| time.value);
        let before = time(BASELINE)? * share;
        let bars = [BASELINE]
            .iter()
            .chain(&self.variants)
            .filter_map(|&variant| Some((self.name(variant), vec![before, time(variant)?])));
        Some(Body::Stack(Stack {
            x_label: self.measure_label(TIME),
            parts: vec![name, self.chart.rest.clone()],
            bars: bars.collect(),
        }))
    }

    fn subtitle(&self) -> String {
        let chart = self.chart;
        let shows_cases = self.chart.kind == ChartKind::Heat && self.chart.y.is_empty();
        let mut fixed = Vec::new();
        let mut merged = Vec::new();
        for axis in self.cases[0].axes.0.keys().filter(|axis| ![&chart.x, &chart.y, &chart.series].contains(axis)) {
            match &self.labels(axis)[..] {
                [only]
                    if chart.filter.0.contains_key(axis)
                        || self.record.cases.iter().any(|case| case.axes.0[axis] != self.cases[0].axes.0[axis])
                        || self.record.definition.axes.0.contains_key(axis)
                            && self.record.definition.vary.is_empty() =>
                {
                    fixed.push(format!("{axis} {only}"))
                }
                [first, _, _, _, _, _, _, .., last] if !shows_cases => merged.push(format!("{axis} {first} to {last}")),
                labels @ [_, _, ..] if !shows_cases => merged.push(format!("{axis} {}", labels.join(", "))),
                _ => {}
            }
        }
        let mut subject = self.omissions.clone();
        if chart.kind == ChartKind::Heat {
            subject.insert(
                0,
                format!("{}; blue is faster, orange slower, and ? too noisy to tell", self.measure_label(SPEEDUP)),
            );
        }
        if shows_cases && self.cases.len() > MOST_ROWS {
            subject.push(format!(
                "the {} slowest and fastest of {} cases for {}",
                MOST_ROWS / 2,
                self.cases.len(),
                self.name(self.variants[0])
            ));
        }
        let subject = subject.join(" · ");
        let merged =
            if merged.is_empty() { String::new() } else { format!("geometric mean over {}", merged.join(" and ")) };
        [subject, fixed.join(", "), merged].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    fn figure(&self) -> Option<Figure> {
        let first = *self.variants.first()?;
        let body = match self.chart.kind {
            ChartKind::Lines => self.lines(),
            ChartKind::Heat if self.chart.y.is_empty() => self.cases_by_variants(),
            ChartKind::Heat => self.grid(|cases| self.speedup_tile(cases, first)),
            ChartKind::Winner => self.grid(|cases| self.winner_tile(cases)),
            ChartKind::Tradeoff => self.tradeoff(),
            ChartKind::Stack if self.chart.parts.is_empty() => self.with_prior_work()?,
            ChartKind::Stack => self.stack(),
            ChartKind::Intervals => return intervals::figure(self.record, &self.chart.title, &self.cases, first),
        };
        let mut title: String = if self.chart.title.is_empty() { self.record.name() } else { &self.chart.title }.into();
        if !self.chart.series.is_empty() || self.chart.kind == ChartKind::Heat && !self.chart.y.is_empty() {
            title += &format!(": {}", self.name(first));
        }
        let intervals = if matches!(body, Body::Xy(_)) && self.chart.model.is_empty() {
            " · whiskers are 95% intervals, often smaller than the marker"
        } else {
            ""
        };
        Some(Figure {
            title,
            subtitle: self.subtitle(),
            caption: format!("{}{intervals}", self.record.machine.cpu),
            body,
        })
    }
}

/// Each chart that has data, by name. Where none has, there is a map of the cases.
pub(crate) fn all(record: &Record) -> Vec<(String, Figure)> {
    let fallback = [Chart { name: "cases".into(), kind: ChartKind::Heat, measure: SPEEDUP.into(), ..Chart::default() }];
    let draw = |charts: &[Chart]| {
        charts
            .iter()
            .filter_map(|chart| Some((chart.name.clone(), View::new(record, chart).figure()?)))
            .collect::<Vec<_>>()
    };
    Some(draw(&record.definition.charts)).filter(|drawn| !drawn.is_empty()).unwrap_or_else(|| draw(&fallback))
}
