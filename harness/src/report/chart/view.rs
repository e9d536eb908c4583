//! What one chart shows of a dataset: which observations, and which dimension stands where.
//!
//! A dimension that the chart does not name is never merged in silence. Choices become series or facets, sizes and
//! machines become facets, and only the other inputs are averaged, which the subtitle then says.

use super::dataset::{Dataset, Observation};
use crate::judge::claims::figure_in;
use crate::judge::figures::Figure;
use crate::judge::stats::Estimate;
use crate::judge::verdict::with_stray;
use crate::judge::{SPEEDUP, TIME};
use crate::record::{BASELINE, CaseRecord, Record};
use crate::text::listed;
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{Chart, ChartKind, MACHINE, Role, Setting, VARIANT};
use std::cell::RefCell;

/// More would not be readable, so a chart shows an even sample and says so.
const MOST_FACETS: usize = 16;

/// A value of each of some dimensions.
pub(super) type Key = Vec<Option<Setting>>;
pub(super) type Groups<'a> = IndexMap<Key, Vec<Observation<'a>>>;

/// A number that a chart shows, and where it comes from.
pub(crate) struct Plotted<'a> {
    /// Its place in the chart, by dimension.
    pub(crate) place: IndexMap<String, Option<Setting>>,
    pub(crate) estimate: Estimate,
    pub(crate) record: usize,
    pub(crate) variant: usize,
    pub(crate) measure: String,
    pub(crate) over: Vec<String>,
    pub(crate) cases: Vec<&'a CaseRecord>,
}

pub(super) struct View<'d, 'a> {
    pub(super) data: &'d Dataset<'a>,
    pub(super) chart: Chart,
    pub(super) observations: Vec<Observation<'a>>,
    /// The dimensions that tell one series from another, and one panel from another.
    pub(super) series: Vec<String>,
    pub(super) facets: Vec<String>,
    /// What was left out to keep it readable.
    pub(super) omissions: RefCell<IndexSet<String>>,
    pub(super) plotted: RefCell<Vec<Plotted<'a>>>,
}

/// At most `most` of the items, evenly spread and with both ends among them.
pub(super) fn evenly<T>(items: impl ExactSizeIterator<Item = T>, most: usize) -> Vec<T> {
    let last = items.len().saturating_sub(1);
    let kept: IndexSet<usize> = (0..most).map(|step| step * last / (most - 1)).collect();
    items.enumerate().filter(|(place, _)| kept.contains(place)).map(|(_, item)| item).collect()
}

impl<'d, 'a> View<'d, 'a> {
    /// The charts of an experiment's own file are `lenient`: flags may have replaced the values and variants that they
    /// name, and they cannot know the user's kernels.
    pub(super) fn new(data: &'d Dataset<'a>, chart: &Chart, is_lenient: bool) -> Self {
        let mut observations = Vec::new();
        for (place, record) in data.records.iter().enumerate() {
            let cases = record.cases.iter().filter(|case| chart.kind == ChartKind::Lines || !record.is_refined(case));
            let variants = Self::variants(record, chart, is_lenient);
            for case in cases {
                observations.extend(variants.iter().map(|&variant| Observation { record: place, case, variant }));
            }
        }
        for (dimension, values) in &chart.filter.0 {
            let admits = |observation: &Observation<'_>| {
                data.get(*observation, dimension).is_none_or(|value| values.contains(&value))
            };
            if !is_lenient || observations.iter().any(admits) {
                observations.retain(admits);
            }
        }
        let (series, facets, omissions, plotted) = Default::default();
        let mut view = Self { data, chart: chart.clone(), observations, series, facets, omissions, plotted };
        view.drop_variants_without_data();
        view
    }

    /// In the order in which the chart names them.
    fn variants(record: &Record, chart: &Chart, is_lenient: bool) -> Vec<usize> {
        let all = || 0..record.variants.len();
        let is_timed = |variant: &usize| record.cases.iter().any(|case| case.is_timed(*variant));
        let named = |name: &String| {
            all()
                .filter(|&variant| {
                    [&record.variants[variant].name[..], record.variants[variant].stem()].contains(&&name[..])
                })
                .collect::<Vec<_>>()
        };
        let mut variants: IndexSet<usize> = chart.variants.iter().flat_map(named).filter(is_timed).collect();
        // What everything is divided by would be a row of ones.
        let is_reference = |variant: usize| match &chart.over[..] {
            _ if chart.kind == ChartKind::Winner
                || record.variants[variant].has_params()
                || record.competitors().len() < 2 =>
            {
                false
            }
            [] => variant == BASELINE && chart.measure == SPEEDUP,
            over => *over == [record.variants[variant].name.clone()],
        };
        let usual = record
            .with_roles(&[Role::Baseline, Role::Candidate, Role::Peer])
            .into_iter()
            .filter(|&variant| !is_reference(variant));
        let is_of_one = !chart.series.is_empty() || chart.kind == ChartKind::Heat && !chart.y.is_empty();
        if chart.variants.is_empty() || is_lenient && variants.is_empty() && !is_of_one {
            variants.extend(usual);
        } else if is_lenient && !is_of_one {
            variants.extend(usual.filter(|&variant| record.variants[variant].kernel.is_some()));
        }
        let lists_cases = chart.kind == ChartKind::Heat && chart.x.is_empty();
        variants.into_iter().filter(|&variant| lists_cases || !record.is_ever_wrong(variant)).collect()
    }

    fn drop_variants_without_data(&mut self) {
        let mut with_data = IndexSet::new();
        for observation in &self.observations {
            let variant = (observation.record, observation.variant);
            if !with_data.contains(&variant)
                && (self.figure(*observation, &self.chart.measure).is_some()
                    || observation.case.results[variant.1].is_wrong())
            {
                with_data.insert(variant);
            }
        }
        self.observations.retain(|observation| with_data.contains(&(observation.record, observation.variant)));
    }

    pub(super) fn record(&self, observation: Observation<'_>) -> &'a Record {
        self.data.records[observation.record]
    }

    pub(super) fn is_swept(&self, observation: &Observation<'_>) -> bool {
        !self.record(*observation).is_refined(observation.case)
    }

    /// The values that a dimension takes in the sweep, numbers in their order.
    pub(super) fn values(&self, dimension: &str) -> Vec<Setting> {
        let swept = self.observations.iter().filter(|observation| self.is_swept(observation));
        let mut values: IndexSet<Setting> =
            swept.filter_map(|&observation| self.data.get(observation, dimension)).collect();
        values.sort_by(|a, b| a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)));
        values.into_iter().collect()
    }

    /// Those that take several values, and that the chart does not name yet.
    pub(super) fn unplaced(&self) -> Vec<String> {
        let placed: Vec<&String> = self.chart.dimensions().chain(&self.series).chain(&self.facets).collect();
        let is_unplaced = |name: &&str| placed.iter().all(|other| other != name) && self.values(name).len() > 1;
        self.data.dimensions().into_iter().filter(is_unplaced).map(String::from).collect()
    }

    /// Gives each dimension that may not be averaged a place. The choices join the series if `choices_are_series`.
    pub(super) fn place_dimensions(&mut self, choices_are_series: bool) {
        self.series = Some(self.chart.series.clone()).filter(|name| !name.is_empty()).into_iter().collect();
        self.facets = self.chart.facet.clone();
        for name in self.unplaced().into_iter().filter(|name| !self.data.can_average(name)) {
            if choices_are_series && self.data.is_choice(&name) { &mut self.series } else { &mut self.facets }
                .push(name);
        }
    }

    pub(super) fn key(&self, observation: Observation<'_>, dimensions: &[String]) -> Key {
        dimensions.iter().map(|name| self.data.get(observation, name)).collect()
    }

    /// By their values of some dimensions: numbers in their order, and names in that of the sweep.
    pub(super) fn grouped(&self, observations: &[Observation<'a>], dimensions: &[String]) -> Groups<'a> {
        let mut groups = Groups::new();
        let mut orders: Vec<IndexSet<Option<Setting>>> = vec![IndexSet::new(); dimensions.len()];
        for &observation in observations {
            groups.entry(self.key(observation, dimensions)).or_default().push(observation);
        }
        groups
            .keys()
            .for_each(|key| orders.iter_mut().zip(key).for_each(|(order, value)| _ = order.insert(value.clone())));
        let number = |value: &Option<Setting>| value.as_ref().and_then(Setting::number).unwrap_or(0.0);
        orders.iter_mut().for_each(|order| order.sort_by(|a, b| number(a).total_cmp(&number(b))));
        groups.sort_by_cached_key(|key, _| {
            orders.iter().zip(key).map(|(order, value)| order.get_index_of(value)).collect::<Vec<_>>()
        });
        groups
    }

    /// `16-byte tuples, Zen 5`
    pub(super) fn name(&self, dimensions: &[String], key: &Key) -> String {
        let phrases =
            dimensions.iter().zip(key).filter_map(|(name, value)| Some(self.data.phrase(name, value.as_ref()?)));
        phrases.collect::<Vec<_>>().join(", ")
    }

    /// Each panel's title and observations. A variant that lacks a facet's parameter is in all its panels.
    pub(super) fn panels(&self) -> Vec<(Key, Vec<Observation<'a>>)> {
        let groups = self.grouped(&self.observations, &self.facets);
        let covers =
            |wide: &Key, narrow: &Key| wide.iter().zip(narrow).all(|(wide, narrow)| wide.is_none() || wide == narrow);
        let is_panel = |(key, members): &(&Key, &Vec<Observation<'a>>)| {
            let is_covered = key.contains(&None) && groups.keys().any(|other| other != *key && covers(key, other));
            !is_covered && members.iter().any(|observation| self.is_swept(observation))
        };
        let keys: Vec<&Key> = groups.iter().filter(is_panel).map(|(key, _)| key).collect();
        if keys.len() > MOST_FACETS {
            self.omissions.borrow_mut().insert(format!("{MOST_FACETS} of {} panels", keys.len()));
        }
        let members = |key: &Key| {
            groups.iter().filter(|(other, _)| covers(other, key)).flat_map(|(_, members)| members.clone()).collect()
        };
        evenly(keys.into_iter(), MOST_FACETS).into_iter().map(|key| (key.clone(), members(key))).collect()
    }

    fn figure(&self, observation: Observation<'_>, measure: &str) -> Option<Figure> {
        let over = if measure == self.chart.measure || measure == SPEEDUP { &self.chart.over[..] } else { &[] };
        let over = if self.chart.kind == ChartKind::Tradeoff && measure != SPEEDUP { &[] } else { over };
        figure_in(self.record(observation), observation.case, observation.variant, measure, over)
    }

    /// The geometric mean over one variant's observations. There is none if it lacks a case that the baseline has,
    /// since it could not stand beside another's.
    pub(super) fn mean(&self, observations: &[Observation<'_>], measure: &str) -> Option<Estimate> {
        let counted =
            observations.iter().filter(|each| each.case.is_timed(each.variant) || each.case.is_timed(BASELINE));
        let is_timing = [SPEEDUP, TIME].contains(&measure);
        let figures = counted.map(|&each| (each.case.is_timed(each.variant), self.figure(each, measure)));
        let figures =
            figures.filter(|(is_timed, figure)| figure.is_some() || is_timing || !is_timed).map(|(_, figure)| figure);
        let mean = Figure::mean(&figures.collect::<Option<Vec<_>>>()?)?;
        let cases: Vec<_> = observations.iter().map(|observation| observation.case).collect();
        Some(if measure == SPEEDUP && mean.spread() > 0.0 { with_stray(mean, &cases) } else { mean })
    }

    /// The same for the chart's own measure, which is then noted among the numbers that it shows.
    pub(super) fn plot(
        &self,
        observations: &[Observation<'a>],
        measure: &str,
        place: &[(&[String], &Key)],
    ) -> Option<Estimate> {
        let estimate = self.mean(observations, measure)?;
        self.note(observations, estimate, measure, &self.chart.over, place);
        Some(estimate)
    }

    pub(super) fn note(
        &self,
        observations: &[Observation<'a>],
        estimate: Estimate,
        measure: &str,
        over: &[String],
        place: &[(&[String], &Key)],
    ) {
        let place = place.iter().flat_map(|(names, key)| names.iter().cloned().zip(key.iter().cloned()));
        self.plotted.borrow_mut().push(Plotted {
            place: place.collect(),
            estimate,
            record: observations[0].record,
            variant: observations[0].variant,
            measure: measure.into(),
            over: over.into(),
            cases: observations.iter().map(|observation| observation.case).collect(),
        });
    }

    /// Which cases it shows, and over which it takes a mean.
    pub(super) fn subtitle(&self, lead: &str) -> String {
        let plotted = self.plotted.borrow();
        let placed: Vec<&String> = self.chart.dimensions().chain(&self.series).chain(&self.facets).collect();
        let (mut fixed, mut averaged) = (Vec::new(), Vec::new());
        let record = self.data.records[0];
        for name in self.data.dimensions().into_iter().filter(|name| placed.iter().all(|other| other != name)) {
            let of_points =
                plotted.iter().flat_map(|point| &point.cases).filter_map(|case| case.axes.0.get(name).cloned());
            let mut values: IndexSet<Setting> = of_points.collect();
            values.extend(self.values(name).into_iter().filter(|_| self.data.is_param(name)));
            values.sort_by(|a, b| a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)));
            let is_averaged = |point: &Plotted<'_>| {
                point.cases.iter().any(|case| case.axes.0.get(name) != point.cases[0].axes.0.get(name))
            };
            let shown: Vec<String> = values.iter().map(|value| self.data.show(name, value)).collect();
            let is_stated = record.definition.axes.0.contains_key(name) && record.definition.vary.is_empty();
            let varies = self
                .data
                .records
                .iter()
                .flat_map(|record| &record.cases)
                .any(|case| case.axes.0.get(name) != values.first());
            match &shown[..] {
                [] => {}
                [_] => fixed.extend((is_stated || varies).then(|| self.data.phrase(name, &values[0]))),
                _ if !plotted.iter().any(is_averaged) => {}
                [first, _, _, _, _, .., last] => {
                    averaged.push(format!("{} = {first} to {last}", self.data.label(name)))
                }
                all => averaged.push(format!("{} = {}", self.data.label(name), all.join(", "))),
            }
        }
        let mut parts = vec![lead.into(), fixed.join(", ")];
        parts.extend((!averaged.is_empty()).then(|| format!("geometric mean over {}", listed(&averaged))));
        parts.extend(self.omissions.borrow().iter().cloned());
        parts.retain(|part| !part.is_empty());
        crate::text::capitalised(&parts.join(" · "))
    }

    /// The machines, unless the chart names them elsewhere.
    pub(super) fn caption(&self) -> String {
        let is_placed =
            self.series.iter().chain(&self.facets).chain(self.chart.dimensions()).any(|name| name == MACHINE);
        if is_placed {
            String::new()
        } else {
            self.values(MACHINE).iter().map(Setting::to_string).collect::<Vec<_>>().join(", ")
        }
    }

    /// The one variant that it shows, unless it names that elsewhere.
    pub(super) fn only_variant(&self) -> Option<String> {
        let is_placed =
            self.series.iter().chain(&self.facets).chain(self.chart.dimensions()).any(|name| name == VARIANT);
        self.values(VARIANT).first().filter(|_| !is_placed).map(Setting::to_string)
    }
}
