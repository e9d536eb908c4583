//! A measure against one dimension, and each variant's speedup against a metric.

use super::dataset::Observation;
use super::styles;
use super::view::{Groups, Key, View, evenly};
use crate::judge::stats::Estimate;
use crate::judge::{SPEEDUP, full_mean};
use crate::record::BASELINE;
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{MACHINE, Setting, VARIANT, XScale};
use lanebench_plots::{Band, Body, Point, Series, Style, XAxis, Xy, XyPanel};

const MOST_SERIES: usize = 24;
/// Up to so many series of one variant differ in their dashes. More need colours.
const MOST_DASHES: usize = 3;
/// A log scale is taken if it makes the least gap between two values this many times as wide.
const LOG_GAIN: f64 = 1.6;

fn point(x: f64, estimate: Estimate) -> Point {
    Point { x, y: estimate.value, low: estimate.low, high: estimate.high }
}

/// Whether a logarithmic scale spreads these rising numbers better than a linear one.
fn suits_log_scale(numbers: &[f64]) -> bool {
    let least_gap = |values: &[f64]| {
        let span = values[values.len() - 1] - values[0];
        values.windows(2).map(|pair| (pair[1] - pair[0]) / span).fold(1.0, f64::min)
    };
    let logs: Vec<f64> = numbers.iter().filter(|&&number| number > 0.0).map(|number| number.ln()).collect();
    logs.len() > 2 && numbers[0] >= 0.0 && least_gap(&logs) > LOG_GAIN * least_gap(numbers)
}

impl<'a> View<'_, 'a> {
    /// A label and a style for each series.
    fn legend(&self) -> IndexMap<Key, (String, Style)> {
        let groups = self.grouped(&self.observations, &self.series);
        if groups.len() > MOST_SERIES {
            self.omissions.borrow_mut().insert(format!("{MOST_SERIES} of {} series", groups.len()));
        }
        let groups: Groups<'a> = evenly(groups.into_iter(), MOST_SERIES).into_iter().collect();
        let stem = |members: &[Observation<'_>]| self.record(members[0]).variants[members[0].variant].stem();
        let rest = |key: &Key| -> Key {
            key.iter().zip(&self.series).filter(|(_, name)| *name != VARIANT).map(|(value, _)| value.clone()).collect()
        };
        let rests: IndexSet<Key> = groups.keys().map(rest).filter(|rest| rest.iter().any(Option::is_some)).collect();
        let has_variants = self.series.iter().any(|name| name == VARIANT);
        let entry = |(place, (key, members)): (usize, (&Key, &Vec<Observation<'_>>))| {
            let own_style = styles::of_variant(&self.data.records, stem(members));
            let style = match rests.get_index_of(&rest(key)) {
                None => own_style,
                Some(dash) if (has_variants || self.series == [MACHINE]) && rests.len() <= MOST_DASHES => {
                    Style { dash, ..own_style }
                }
                Some(_) => Style { is_hollow: own_style.is_hollow, ..Style::numbered(place) },
            };
            let label = Some(self.name(&self.series, key)).filter(|label| !label.is_empty());
            (key.clone(), (label.unwrap_or(stem(members).into()), style))
        };
        groups.iter().enumerate().map(entry).collect()
    }

    /// The observations at each `x`. Where the sweep is no full grid, only the cases that every `x` has are kept, so that
    /// a line does not bend because its mean is over other cases.
    fn along_x(&self, members: &[Observation<'a>], averaged: &[String]) -> Groups<'a> {
        let mut groups = self.grouped(members, std::slice::from_ref(&self.chart.x));
        let keys =
            |group: &[Observation<'_>]| group.iter().map(|&each| self.key(each, averaged)).collect::<IndexSet<Key>>();
        let swept = groups.values().filter(|group| self.is_swept(&group[0])).map(|group| keys(group));
        let common = swept.reduce(|common, keys| &common & &keys).unwrap_or_default();
        groups.retain(|_, group| {
            group.retain(|&each| {
                common.contains(&self.key(each, averaged)) || common.is_empty() && self.is_swept(&each)
            });
            !group.is_empty() && keys(group).len() >= common.len()
        });
        groups
    }

    /// The ranges that the experiment claims for the variants that a panel shows.
    fn bands(&self, members: &[Observation<'a>], position: &dyn Fn(&Setting) -> Option<f64>) -> Vec<Band> {
        let (chart, record) = (&self.chart, self.record(members[0]));
        let mut bands: Vec<Band> = Vec::new();
        for claim in
            record.definition.claims.iter().filter(|claim| claim.measure == chart.measure && claim.over == chart.over)
        {
            let is_its = |each: &Observation<'_>| {
                self.record(*each).variants[each.variant].name == claim.variant && claim.filter.admits(&each.case.axes)
            };
            let at = claim.filter.0.get(&chart.x).filter(|values| values.len() == 1 && members.iter().any(is_its));
            if let (Some(x), Some(low), Some(high)) =
                (at.and_then(|values| position(&values[0])), claim.low, claim.high)
                && bands.iter().all(|band| band.x != x)
            {
                bands.push(Band { x, low, high, style: styles::of_variant(&self.data.records, &claim.variant) });
            }
        }
        bands
    }

    /// Where the baseline's table fills each cache.
    fn cache_marks(&self, members: &[Observation<'a>]) -> Vec<(f64, String)> {
        let record = self.record(members[0]);
        let is_of_one_machine = members.iter().all(|each| each.record == members[0].record);
        let cases: Vec<_> = members.iter().map(|each| each.case).collect();
        let bytes = (self.chart.caches && is_of_one_machine)
            .then(|| full_mean(&cases, BASELINE, &self.chart.footprint))
            .flatten();
        let mark = |(&size, level): (&u64, i32)| {
            Some((size as f64 / bytes?.value, format!("{} fills L{level}", record.variants[BASELINE].name)))
        };
        record.machine.caches.iter().zip(1..).filter_map(mark).collect()
    }

    fn xy(&self, x_label: String, x_axis: XAxis, measure: &str, panels: Vec<XyPanel>) -> Body {
        let y_label = self.data.measure_label(measure, &self.chart.over);
        let is_ratio = measure == SPEEDUP || !self.chart.over.is_empty();
        Body::Xy(Xy { x_label, y_label, x_axis, log_y: self.chart.log, is_ratio, panels })
    }

    pub(super) fn lines(&mut self) -> Body {
        let series = &self.chart.series;
        self.place_dimensions(series.is_empty() || series == MACHINE || self.data.is_choice(series));
        let chart = &self.chart;
        let values = self.values(&chart.x);
        let numbers: Option<Vec<f64>> = values.iter().map(Setting::number).collect();
        let position = |value: &Setting| match numbers {
            Some(_) => value.number(),
            None => values.iter().position(|known| known == value).map(|place| place as f64),
        };
        let (legend, averaged, x) = (self.legend(), self.unplaced(), std::slice::from_ref(&chart.x));
        let panel = |(facet, members): (Key, Vec<Observation<'a>>)| {
            let mut groups = self.grouped(&members, &self.series);
            let mut series = Vec::new();
            for (key, (label, style)) in &legend {
                let Some(members) = groups.swap_remove(key) else { continue };
                let mut line = Series {
                    label: label.clone(),
                    style: *style,
                    points: Vec::new(),
                    model: Vec::new(),
                    is_level: false,
                };
                for (at, group) in self.along_x(&members, &averaged) {
                    line.is_level = at[0].is_none();
                    let x_value = at[0].as_ref().and_then(position).unwrap_or(0.0);
                    let place = [(x, &at), (&self.series[..], key), (&self.facets[..], &facet)];
                    line.points.extend(self.plot(&group, &chart.measure, &place).map(|mean| point(x_value, mean)));
                    let model = (!chart.model.is_empty()).then(|| self.mean(&group, &chart.model)).flatten();
                    line.model.extend(model.map(|mean| point(x_value, mean)));
                }
                series.push(line);
            }
            let (bands, marks) = (self.bands(&members, &position), self.cache_marks(&members));
            XyPanel { title: self.name(&self.facets, &facet), series, bands, marks }
        };
        let panels = self.panels().into_iter().map(panel).collect();
        let labels = values.iter().map(|value| self.data.show(&chart.x, value));
        let x_axis = match &numbers {
            Some(numbers) => XAxis::Numbers {
                ticks: numbers.iter().copied().zip(labels).collect(),
                is_log: chart.scale.map_or_else(
                    || suits_log_scale(numbers),
                    |scale| scale == XScale::Log && numbers.iter().all(|&x| x >= 0.0),
                ),
                is_share: self.data.show(&chart.x, &Setting::Number(0.5)).ends_with('%'),
            },
            None => XAxis::Names(labels.collect()),
        };
        self.xy(self.data.label(&chart.x), x_axis, &chart.measure, panels)
    }

    pub(super) fn tradeoff(&mut self) -> Body {
        self.place_dimensions(true);
        let (legend, measure) = (self.legend(), &self.chart.measure);
        let panel = |(facet, members): (Key, Vec<Observation<'a>>)| {
            let groups = self.grouped(&members, &self.series);
            let series = |(key, (label, style)): (&Key, &(String, Style))| {
                let x = self.mean(groups.get(key)?, measure)?.value;
                let at = vec![Some(Setting::Number(x))];
                let place = [(std::slice::from_ref(measure), &at), (&self.series[..], key), (&self.facets[..], &facet)];
                let points = vec![point(x, self.plot(&groups[key], SPEEDUP, &place)?)];
                Some(Series { label: label.clone(), style: *style, points, model: Vec::new(), is_level: false })
            };
            XyPanel {
                title: self.name(&self.facets, &facet),
                series: legend.iter().filter_map(series).collect(),
                ..XyPanel::default()
            }
        };
        self.xy(
            self.data.measure_label(measure, &[]),
            XAxis::Scatter,
            SPEEDUP,
            self.panels().into_iter().map(panel).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_scale_is_logarithmic_where_the_values_are() {
        assert!(
            super::suits_log_scale(&[0.0, 0.001, 0.01, 0.04, 0.3]) && super::suits_log_scale(&[1e3, 4e3, 16e3, 64e3])
        );
        assert!(
            !super::suits_log_scale(&[0.0, 5.0, 8.0, 11.0, 14.0]) && !super::suits_log_scale(&[-1.0, 1.0, 10.0, 100.0])
        );
    }
}
