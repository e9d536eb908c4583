//! From records and the words of a chart to a figure. Nothing here measures, and nothing changes a record.

mod dataset;
pub(crate) mod intervals;
mod lines;
mod stack;
mod styles;
pub(crate) mod table;
mod tiles;
mod view;
pub(crate) mod words;

pub(crate) use dataset::Dataset;
pub(crate) use view::Plotted;

use crate::judge::labels::varying;
use crate::judge::{CYCLES, SPEEDUP, THROUGHPUT, TIME};
use crate::record::BASELINE;
use crate::text::capitalised;
use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;
use lanebench_experiments::{Chart, ChartKind, MACHINE, VARIANT};
use lanebench_plots::{Body, Figure, Size};
use view::View;

/// A chart that nobody asked for has no more panels than these.
const MOST_DEFAULT_FACETS: usize = 9;

/// A figure, and the numbers that it shows.
pub(crate) struct Drawn<'a> {
    pub(crate) figure: Figure,
    pub(crate) points: Vec<Plotted<'a>>,
}

impl<'a> View<'_, 'a> {
    /// The dimensions that could stand on an axis, the likeliest first: parameters and chosen axes, then numbers before
    /// names, and those with more values first.
    fn candidates(&self) -> Vec<String> {
        let mut names = self.unplaced();
        names.retain(|name| name != VARIANT && name != MACHINE);
        let is_choice_wanted = self.chart.kind != ChartKind::Winner;
        names.retain(|name| is_choice_wanted || !self.data.is_choice(name));
        names.sort_by_cached_key(|name| {
            let values = self.values(name);
            (!self.data.is_choice(name), values[0].number().is_none(), std::cmp::Reverse(values.len()))
        });
        names
    }

    /// Fills in the axes that the chart needs and does not name. Without any that varies, it lists the variants.
    fn complete_axes(&mut self) {
        if matches!(self.chart.kind, ChartKind::Lines | ChartKind::Winner) && self.chart.x.is_empty() {
            let mut candidates = self.candidates().into_iter();
            let is_lines = self.chart.kind == ChartKind::Lines;
            let is_free = |name: &&str| self.chart.dimensions().all(|other| other != name);
            let spare =
                self.data.dimensions().into_iter().filter(|name| is_lines || !self.data.is_choice(name)).find(is_free);
            self.chart.x = candidates.next().or(spare.map(String::from)).unwrap_or_default();
            self.chart.y = candidates.next().filter(|_| !is_lines).unwrap_or_default();
        }
    }

    fn default_title(&self) -> String {
        let chart = &self.chart;
        let without_unit = |label: String| label.split(" (").next().unwrap_or_default().to_string();
        let axes: Vec<String> = [&chart.x, &chart.y]
            .into_iter()
            .filter(|name| !name.is_empty())
            .map(|name| without_unit(self.data.label(name)))
            .collect();
        let subject = match chart.kind {
            ChartKind::Winner => "the fastest choice".into(),
            ChartKind::Stack => "where the time goes".into(),
            ChartKind::Tradeoff => format!("speed against {}", without_unit(self.data.label(&chart.measure))),
            _ => without_unit(self.data.measure_label(&chart.measure, &chart.over)),
        };
        let by = if axes.is_empty() { String::new() } else { format!(", by {}", axes.join(" and ")) };
        format!("{}: {subject}{by}", self.data.records[0].name())
    }

    fn draw(mut self) -> Option<Drawn<'a>> {
        self.complete_axes();
        let first = *self.observations.first()?;
        let size = self.chart.pixels().ok().flatten().map(|(width, height)| Size { width, height });
        let (body, lead) = match self.chart.kind {
            ChartKind::Lines => (self.lines(), String::new()),
            ChartKind::Tradeoff => (self.tradeoff(), String::new()),
            ChartKind::Heat => self.heat(),
            ChartKind::Winner => self.winner(),
            ChartKind::Stack => (self.stack()?, String::new()),
            ChartKind::Intervals => {
                let figure = Figure { size, ..self.intervals(first)? };
                return Some(Drawn { figure, points: self.plotted.take() });
            }
        };
        let mut title = if self.chart.title.is_empty() { self.default_title() } else { self.chart.title.clone() };
        let has_legend_of_variants = matches!(body, Body::Xy(_)) && self.series.is_empty();
        let is_of_one = !has_legend_of_variants && !matches!(self.chart.kind, ChartKind::Winner | ChartKind::Stack);
        let lead = match self.only_variant().filter(|_| is_of_one) {
            Some(variant) if lead.is_empty() => format!("the variant {variant}"),
            Some(variant) => lead.replacen(" over ", &format!(" of {variant} over "), 1),
            None => lead,
        };
        if let Some(variant) = self.only_variant().filter(|variant| is_of_one && !lead.contains(variant)) {
            title += &format!(" ({variant})");
        }
        let has_whiskers =
            matches!(body, Body::Xy(_)) && self.plotted.borrow().iter().any(|point| point.estimate.spread() > 0.0);
        let caption = [self.caption(), if has_whiskers { "whiskers are 95% intervals" } else { "" }.into()];
        let caption = caption.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ");
        let figure = Figure { title, subtitle: self.subtitle(&lead), caption: capitalised(&caption), size, body };
        Some(Drawn { figure, points: self.plotted.take() }).filter(|drawn| !drawn.points.is_empty())
    }
}

/// Draws a chart that a user has just asked for, whose words are spelled already, or says why there is nothing to draw.
fn draw<'a>(data: &Dataset<'a>, chart: &Chart) -> Result<Drawn<'a>> {
    let baselines: IndexSet<&str> = data.records.iter().map(|record| &record.variants[BASELINE].name[..]).collect();
    let is_over_baseline = chart.measure == SPEEDUP && chart.over.is_empty() && chart.kind != ChartKind::Winner;
    ensure!(
        !is_over_baseline || baselines.len() == 1,
        "the records have different baselines ({}); name one that all have with `over`, or plot a time",
        Vec::from_iter(baselines).join(", ")
    );
    ensure!(chart.kind != ChartKind::Winner || chart.series != MACHINE, "a machine is no choice; make it a facet");
    if let Some(name) = chart.over.iter().find(|name| data.records.iter().all(|record| record.variant(name).is_none()))
    {
        bail!("`over` needs one setting of {name}, as in '{name}[NAME=VALUE]'");
    }
    match (View::new(data, chart, false).draw(), &chart.measure[..]) {
        (Some(drawn), _) => Ok(drawn),
        (None, CYCLES) if data.records.iter().all(|record| record.clock.is_none()) => {
            bail!("no clock rate was measured for this record, so it has no cycles; plot ns_per_item, or run it again")
        }
        (None, THROUGHPUT) => bail!("this workload does not count its bytes; plot ns_per_item"),
        (None, measure) => bail!("no chosen variant has a figure for {measure} in the chosen cases"),
    }
}

/// The charts of a sweep's own axes: a line chart or, of two parameters, a heat map; and a map of winners.
fn defaults(data: &Dataset<'_>) -> Vec<Chart> {
    let record = data.records[0];
    // A speedup over the first of a kernel's own settings would say little.
    let is_alone = record.variants[BASELINE].has_params() || record.competitors().len() < 2;
    let measure = if !is_alone {
        SPEEDUP
    } else if record.clock.is_some() {
        CYCLES
    } else {
        TIME
    };
    let chart = |name: &str, kind| Chart { name: name.into(), kind, measure: measure.into(), ..Chart::default() };
    let view = View::new(data, &chart("", ChartKind::Lines), true);
    let axes = view.candidates();
    let panels = |names: &[String]| names.iter().map(|name| view.values(name).len()).product::<usize>();
    let facets = |rest: &[String]| {
        (0..=rest.len())
            .rev()
            .map(|count| &rest[..count])
            .find(|names| panels(names) <= MOST_DEFAULT_FACETS)
            .unwrap_or_default()
            .to_vec()
    };
    let inputs: Vec<String> = axes.iter().filter(|name| !data.is_choice(name)).cloned().collect();
    let is_grid = record.definition.vary.is_empty();
    let mut charts = match &axes[..] {
        [x, y, rest @ ..] if data.is_param(y) => {
            vec![Chart { x: x.clone(), y: y.clone(), facet: facets(rest), ..chart("params", ChartKind::Heat) }]
        }
        [x, rest @ ..] if data.is_choice(x) || is_grid && view.values(x)[0].number().is_some() => {
            let rest: Vec<String> = rest.iter().filter(|name| !data.is_choice(name)).cloned().collect();
            vec![Chart { x: x.clone(), facet: facets(&rest), log: true, ..chart("sweep", ChartKind::Lines) }]
        }
        _ => vec![chart("cases", ChartKind::Heat)],
    };
    if let Some((x, rest)) =
        inputs.split_first().filter(|_| is_grid && record.asks_for_best() && (inputs.len() > 1 || axes.len() > 1))
    {
        let (y, rest) = rest.split_first().map_or((String::new(), rest), |(y, rest)| (y.clone(), rest));
        charts.push(Chart {
            x: x.clone(),
            y,
            facet: facets(rest),
            measure: SPEEDUP.into(),
            ..chart("winners", ChartKind::Winner)
        });
    }
    charts
}

/// The experiment's own charts, by name. The default ones come first where its own do not show its choices, and stand
/// in where none of its own has data.
fn of_experiment(data: &Dataset<'_>) -> Vec<Chart> {
    let record = data.records[0];
    let mut charts = record.definition.charts.clone();
    let varied = varying(record.cases.iter().map(|case| &case.axes));
    let chosen = record.definition.choose.iter().filter(|axis| varied.contains(axis));
    let is_shown = |name: &String| charts.iter().any(|chart| chart.dimensions().any(|other| other == name));
    let has_data = |chart: &Chart| !View::new(data, chart, true).observations.is_empty();
    if !chosen.chain(record.params()).all(is_shown) || !charts.iter().any(has_data) {
        let mut more = defaults(data);
        more.retain(|chart| charts.iter().all(|other| other.name != chart.name));
        charts.splice(0..0, more);
    }
    charts
}

/// Draws one of those, as far as the flags of the run have left its cases and variants.
fn draw_own<'a>(data: &Dataset<'a>, chart: &Chart) -> Option<Drawn<'a>> {
    let mut view = View::new(data, chart, true);
    // A line needs two points.
    if chart.kind == ChartKind::Lines
        && view.values(&chart.x).len() < 2
        && view.candidates().iter().any(|name| data.is_choice(name))
    {
        view.observations.clear();
    }
    view.draw()
}

/// Each chart of the experiment that has data, by name.
pub(crate) fn all(data: &Dataset<'_>) -> Vec<(String, Figure)> {
    of_experiment(data).iter().filter_map(|chart| Some((chart.name.clone(), draw_own(data, chart)?.figure))).collect()
}
