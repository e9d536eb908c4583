//! Variants' times, split into their steps.

use super::dataset::Observation;
use super::view::{Key, View};
use crate::judge::stats::average;
use crate::judge::{TIME, full_mean};
use crate::record::BASELINE;
use indexmap::IndexSet;
use lanebench_experiments::VARIANT;
use lanebench_plots::{Body, Stack};

impl<'a> View<'_, 'a> {
    /// With `parts`, each is a variant that was timed alone, and the last is the whole less those. Without, the one
    /// part is the work that comes before every variant's.
    pub(super) fn stack(&mut self) -> Option<Body> {
        self.place_dimensions(true);
        let chart = &self.chart;
        let prior_work = self.observations.iter().find_map(|each| Some(&each.case.prior_work.as_ref()?[0]));
        let mut parts: IndexSet<&String> = chart.parts.values().flat_map(|parts| parts.keys()).collect();
        if parts.is_empty() {
            parts.insert(prior_work?);
        }
        let mut bars = Vec::new();
        for (facet, members) in self.panels() {
            let record = self.record(members[0]);
            let of_first: Vec<Observation<'a>> =
                members.iter().copied().filter(|each| each.variant == members[0].variant).collect();
            let cases: Vec<_> = of_first.iter().map(|each| each.case).collect();
            let time = |variant: usize| full_mean(&cases, variant, TIME).map(|time| time.value);
            let mut bar = |variant: usize, mut values: Vec<f64>, holds_parts: bool| {
                let name = &record.variants[variant].name;
                let key: Key = vec![Some(name[..].into())];
                let observations: Vec<_> = of_first.iter().map(|each| Observation { variant, ..*each }).collect();
                let whole = self.plot(&observations, TIME, &[(&[VARIANT.into()], &key), (&self.facets, &facet)])?.value;
                values.push(if holds_parts { (whole - values.iter().sum::<f64>()).max(0.0) } else { whole });
                let panel = self.name(&self.facets, &facet);
                bars.push((if panel.is_empty() { name.clone() } else { format!("{name}, {panel}") }, values));
                Some(())
            };
            for (whole, steps) in &chart.parts {
                let step = |part: &&String| steps.get(*part).map_or(Some(0.0), |name| time(record.variant(name)?));
                record
                    .variant(whole)
                    .zip(parts.iter().map(step).collect())
                    .and_then(|(whole, values)| bar(whole, values, true));
            }
            let shares: Vec<f64> = cases.iter().filter_map(|case| case.prior_share()).collect();
            if let Some(baseline) = time(BASELINE).filter(|_| chart.parts.is_empty() && !shares.is_empty()) {
                for variant in
                    [BASELINE].into_iter().chain(members.iter().map(|each| each.variant)).collect::<IndexSet<_>>()
                {
                    bar(variant, vec![baseline * average(&shares)], false);
                }
            }
        }
        let rest = if chart.rest.is_empty() { "the rest" } else { &chart.rest };
        let parts = parts.into_iter().cloned().chain([rest.into()]).collect();
        Some(Body::Stack(Stack { x_label: self.data.measure_label(TIME, &[]), parts, bars }))
    }
}
