//! From a chart's definition and a record to a figure.
//!
//! Cells that differ only in axes which a chart does not show are merged by geometric mean.

use super::table::Table;
use crate::analysis::stats::Estimate;
use crate::analysis::{SPEEDUP, TIME, mean, show_ratio, show_setting, values_of};
use crate::record::{CellRecord, Record};
use indexmap::IndexSet;
use lanebench_experiments::{Chart, ChartKind, Role, Setting};
use lanebench_plots::{Band, Body, Figure, Fill, Grid, Point, Series, Stack, Tile, XAxis, Xy, format_number};

/// A chart, with the cells and variants that it shows.
struct View<'a> {
    record: &'a Record,
    chart: &'a Chart,
    cells: Vec<&'a CellRecord>,
    variants: Vec<usize>,
}

fn point(x: f64, estimate: Estimate) -> Point {
    Point { x, y: estimate.value, low: estimate.low, high: estimate.high }
}

impl<'a> View<'a> {
    fn new(record: &'a Record, chart: &'a Chart) -> Self {
        // A filter that `--set` has emptied is dropped; the subtitle says what is shown.
        let mut cells: Vec<&CellRecord> = record.cells.iter().collect();
        for (axis, values) in &chart.filter.0 {
            let admits = |cell: &&CellRecord| cell.axes.0.get(axis).is_some_and(|value| values.contains(value));
            if cells.iter().any(admits) {
                cells.retain(admits);
            }
        }
        let has_data = |variant: &usize| mean(cells.iter().copied(), *variant, &chart.measure).is_some();
        let mut variants: Vec<usize> =
            chart.variants.iter().filter_map(|name| record.variant(name)).filter(has_data).collect();
        if chart.variants.is_empty() || (variants.is_empty() && chart.y.is_empty()) {
            let shows_baseline = chart.measure != SPEEDUP || chart.kind == ChartKind::Winner;
            variants = record
                .with_roles(&[Role::Baseline, Role::Candidate, Role::Peer][usize::from(!shows_baseline)..])
                .into_iter()
                .filter(has_data)
                .collect();
        }
        Self { record, chart, cells, variants }
    }

    fn values(&self, axis: &str) -> Vec<&'a Setting> {
        let mut values = values_of(axis, self.cells.iter().copied());
        values.sort_by(|a, b| a.number().unwrap_or(0.0).total_cmp(&b.number().unwrap_or(0.0)));
        values
    }

    fn labels(&self, axis: &str) -> Vec<String> {
        self.values(axis).iter().map(|value| show_setting(axis, value)).collect()
    }

    fn at(&self, place: &[(&str, &Setting)]) -> Vec<&'a CellRecord> {
        self.cells
            .iter()
            .copied()
            .filter(|cell| place.iter().all(|(axis, value)| cell.axes.0.get(*axis) == Some(value)))
            .collect()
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
        let (y_label, is_ratio) = (self.measure_label(measure), measure == SPEEDUP);
        Xy { x_label, y_label, x_axis, log_y: self.chart.log, is_ratio, series, bands: Vec::new(), marks: Vec::new() }
    }

    fn lines(&self) -> Body {
        let (chart, values) = (self.chart, self.values(&self.chart.x));
        let numbers: Vec<f64> = values.iter().filter_map(|value| value.number()).collect();
        let is_log = numbers.len() > 1 && numbers[0] >= 1000.0;
        let places = || {
            values
                .iter()
                .enumerate()
                .map(|(step, value)| (if is_log { value.number().unwrap_or(1.0) } else { step as f64 }, *value))
        };
        let series = |label: String, style: usize, variant: usize, also: &[(&str, &Setting)]| {
            let line = |measure: &str| {
                places()
                    .filter_map(|(x, value)| {
                        Some(point(x, mean(self.at(&[&[(chart.x.as_str(), value)], also].concat()), variant, measure)?))
                    })
                    .collect()
            };
            Series { label, style, points: line(&chart.measure), model: line(&chart.model) }
        };
        let series = if chart.series.is_empty() {
            self.variants
                .iter()
                .map(|&variant| series(self.name(variant), self.record.variants[variant].style, variant, &[]))
                .collect()
        } else {
            let label = |value| format!("{} {}", chart.series, show_setting(&chart.series, value));
            self.values(&chart.series)
                .into_iter()
                .zip(1..)
                .map(|(value, style)| series(label(value), style, self.variants[0], &[(&chart.series, value)]))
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
        if let Some(bytes) = mean(self.cells.iter().copied(), 0, "bytes_per_row").filter(|_| chart.caches && is_log) {
            let mark =
                |(&size, level): (&u64, i32)| (size as f64 / bytes.value, format!("{} fills L{level}", self.name(0)));
            xy.marks = self.record.machine.caches.iter().zip(1..).map(mark).collect();
        }
        Body::Xy(xy)
    }

    fn tradeoff(&self) -> Body {
        let series = |&variant: &usize| {
            let of = |measure| mean(self.cells.iter().copied(), variant, measure);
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

    fn speedup_tile(cells: &[&CellRecord], variant: usize) -> Option<Tile> {
        mean(cells.iter().copied(), variant, SPEEDUP)
            .map(|speedup| Tile { lines: vec![show_ratio(speedup.value)], fill: Fill::Ratio(speedup.value) })
    }

    fn winner_tile(&self, cells: &[&CellRecord]) -> Option<Tile> {
        let speedups = self
            .variants
            .iter()
            .filter_map(|&variant| Some((variant, mean(cells.iter().copied(), variant, SPEEDUP)?.value)));
        let (best, speedup) = speedups.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Tile {
            lines: vec![self.name(best), show_ratio(speedup)],
            fill: Fill::Style(self.record.variants[best].style),
        })
    }

    fn grid(&self, tile: impl Fn(&[&CellRecord]) -> Option<Tile>) -> Body {
        let (x, y) = (self.chart.x.as_str(), self.chart.y.as_str());
        let row = |down| {
            (
                show_setting(y, down),
                self.values(x).into_iter().map(|across| tile(&self.at(&[(x, across), (y, down)]))).collect(),
            )
        };
        Body::Grid(Grid {
            x_label: x.into(),
            y_label: y.into(),
            columns: self.labels(x),
            rows: self.values(y).into_iter().map(row).collect(),
        })
    }

    fn cells_by_variants(&self) -> Body {
        let row = |cell: &&CellRecord| {
            (
                self.record.cell_label(cell),
                self.variants.iter().map(|&variant| Self::speedup_tile(&[cell], variant)).collect(),
            )
        };
        let columns = self.variants.iter().map(|&variant| self.name(variant)).collect();
        Body::Grid(Grid {
            x_label: String::new(),
            y_label: String::new(),
            columns,
            rows: self.cells.iter().map(row).collect(),
        })
    }

    /// Each part is timed alone; the last is the whole less the others.
    fn stack(&self) -> Body {
        let parts: IndexSet<&String> = self.chart.parts.values().flat_map(|parts| parts.keys()).collect();
        let time = |name: &String| Some(mean(self.cells.iter().copied(), self.record.variant(name)?, TIME)?.value);
        let bars = self.chart.parts.iter().filter_map(|(whole, own)| {
            let mut values =
                parts.iter().map(|part| own.get(*part).map_or(Some(0.0), time)).collect::<Option<Vec<f64>>>()?;
            values.push((time(whole)? - values.iter().sum::<f64>()).max(0.0));
            Some((whole.clone(), values))
        });
        let names = parts.iter().map(|part| part.to_string()).chain(["scatter and the rest".into()]).collect();
        Body::Stack(Stack { x_label: self.measure_label(TIME), parts: names, bars: bars.collect() })
    }

    fn subtitle(&self) -> String {
        let (chart, shows_cells) = (self.chart, self.chart.kind == ChartKind::Heat && self.chart.y.is_empty());
        let (mut fixed, mut merged) = (Vec::new(), Vec::new());
        for axis in self.cells[0].axes.0.keys().filter(|axis| ![&chart.x, &chart.y, &chart.series].contains(axis)) {
            match &self.labels(axis)[..] {
                [only]
                    if chart.filter.0.contains_key(axis)
                        || self.record.definition.axes.0.contains_key(axis)
                            && self.record.definition.vary.is_empty() =>
                {
                    fixed.push(format!("{axis} {only}"))
                }
                labels @ [_, _, ..] if !shows_cells => merged.push(format!("{axis} {}", labels.join(", "))),
                _ => {}
            }
        }
        let subject = match chart.kind {
            ChartKind::Heat => format!(
                "{}{}; blue is faster than 1.0x, orange slower",
                if shows_cells { String::new() } else { self.name(self.variants[0]) + ": " },
                self.measure_label(SPEEDUP)
            ),
            _ if !chart.series.is_empty() => self.name(self.variants[0]),
            _ => String::new(),
        };
        let merged =
            if merged.is_empty() { String::new() } else { format!("geometric mean over {}", merged.join(" and ")) };
        [subject, fixed.join(", "), merged].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }

    fn figure(&self) -> Option<Figure> {
        let first = *self.variants.first()?;
        let body = match self.chart.kind {
            ChartKind::Lines => self.lines(),
            ChartKind::Heat if self.chart.y.is_empty() => self.cells_by_variants(),
            ChartKind::Heat => self.grid(|cells| Self::speedup_tile(cells, first)),
            ChartKind::Winner => self.grid(|cells| self.winner_tile(cells)),
            ChartKind::Tradeoff => self.tradeoff(),
            ChartKind::Stack => self.stack(),
        };
        let title = if self.chart.title.is_empty() { self.record.name() } else { &self.chart.title }.into();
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

/// Each chart that has data, by name. A definition without charts gets a map of its cells.
pub(crate) fn all(record: &Record) -> Vec<(String, Figure)> {
    let fallback = [Chart { name: "cells".into(), kind: ChartKind::Heat, measure: SPEEDUP.into(), ..Chart::default() }];
    let charts = if record.definition.charts.is_empty() { &fallback[..] } else { &record.definition.charts };
    charts.iter().filter_map(|chart| Some((chart.name.clone(), View::new(record, chart).figure()?))).collect()
}

/// A figure's numbers.
pub(crate) fn to_table(figure: &Figure) -> Table {
    let labelled = |label: &String, texts: Vec<String>| [vec![label.clone()], texts].concat();
    let (corner, columns, rows): (&String, Vec<String>, Vec<Vec<String>>) = match &figure.body {
        Body::Xy(xy) => {
            let show = |point: &Point| if xy.is_ratio { show_ratio(point.y) } else { format_number(point.y) };
            let along = |series: &Series, places: &[f64]| {
                places
                    .iter()
                    .map(|x| series.points.iter().find(|point| point.x == *x).map(show).unwrap_or_default())
                    .collect()
            };
            let rows = |texts: &dyn Fn(&Series) -> Vec<String>| {
                xy.series.iter().map(|series| labelled(&series.label, texts(series))).collect()
            };
            match &xy.x_axis {
                XAxis::Steps(labels) => (
                    &xy.x_label,
                    labels.clone(),
                    rows(&|series| along(series, &Vec::from_iter((0..labels.len()).map(|step| step as f64)))),
                ),
                XAxis::Log(ticks) => (
                    &xy.x_label,
                    ticks.iter().copied().map(format_number).collect(),
                    rows(&|series| along(series, ticks)),
                ),
                XAxis::Scatter => (
                    &String::new(),
                    vec![xy.x_label.clone(), xy.y_label.clone()],
                    rows(&|series| {
                        series.points.iter().flat_map(|point| [format_number(point.x), show(point)]).collect()
                    }),
                ),
            }
        }
        Body::Grid(grid) => {
            let texts = |tiles: &[Option<Tile>]| {
                tiles.iter().map(|tile| tile.as_ref().map(|tile| tile.lines.join(" ")).unwrap_or_default()).collect()
            };
            (
                &grid.y_label,
                grid.columns.clone(),
                grid.rows.iter().map(|(label, tiles)| labelled(label, texts(tiles))).collect(),
            )
        }
        Body::Stack(stack) => (
            &stack.x_label,
            stack.parts.clone(),
            stack
                .bars
                .iter()
                .map(|(label, values)| labelled(label, values.iter().copied().map(format_number).collect()))
                .collect(),
        ),
    };
    Table::new(&figure.title, labelled(corner, columns), rows)
}
