//! Lines and points with intervals.

use crate::axes::{Axis, Ruled, Symbol};
use crate::canvas::{Canvas, FAINT, HPos, INK, WIDTH, colour, distinct, shorten};
use crate::scale::{Scale, format_number};
use plotters::style::Color;

const LEGEND_LINE: i32 = 16;
const BAND_STRENGTH: f64 = 0.3;
const HEIGHT: i32 = 400;
const LEFT: i32 = 84;
const RIGHT: i32 = WIDTH - 215;
const TOP: i32 = 20;
const BOTTOM: i32 = HEIGHT - 55;

/// A value with its interval.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "coordinates")]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

/// One line of the legend.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name.
    pub label: String,
    /// Chooses the colour and the marker.
    pub style: usize,
    /// In order of `x`.
    pub points: Vec<Point>,
    /// A prediction, drawn dashed.
    pub model: Vec<Point>,
}

/// A claimed range at one `x`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "as in `Point` and `Series`")]
pub struct Band {
    pub x: f64,
    pub low: f64,
    pub high: f64,
    pub style: usize,
}

/// What `x` means.
#[derive(Clone, Debug)]
pub enum XAxis {
    /// It counts these labels from zero.
    Steps(Vec<String>),
    /// It is a value on a log scale with these ticks.
    Log(Vec<f64>),
    /// It is a value on a linear scale, and points are not joined.
    Scatter,
}

/// A chart with two axes.
#[derive(Clone, Debug)]
pub struct Xy {
    /// Under the horizontal axis.
    pub x_label: String,
    /// Beside the vertical axis.
    pub y_label: String,
    /// What `x` means.
    pub x_axis: XAxis,
    /// Whether the vertical scale is logarithmic.
    pub log_y: bool,
    /// Whether `y` is a speedup, which gets a line at 1.0x.
    pub is_ratio: bool,
    /// The data.
    pub series: Vec<Series>,
    /// Claimed ranges.
    pub bands: Vec<Band>,
    /// Labelled vertical lines.
    pub marks: Vec<(f64, String)>,
}

impl Xy {
    fn across(&self) -> Axis {
        let pixels = (LEFT, RIGHT);
        let title = self.x_label.clone();
        match &self.x_axis {
            XAxis::Steps(labels) => Axis::stepped(labels.iter(), pixels, title),
            XAxis::Log(ticks) => Axis {
                scale: Scale::covering(ticks.iter().copied(), true, pixels),
                ticks: ticks.iter().map(|&tick| (tick, format_number(tick))).collect(),
                title,
            },
            XAxis::Scatter => {
                let values = self.series.iter().flat_map(|series| &series.points).map(|point| point.x);
                Axis::numbered(Scale::covering(values, false, pixels), "", title)
            }
        }
    }

    fn down(&self) -> Axis {
        let points = self.series.iter().flat_map(|series| series.points.iter().chain(&series.model));
        let values = points
            .flat_map(|point| [point.y, point.low, point.high])
            .chain(self.bands.iter().flat_map(|band| [band.low, band.high]));
        let scale = Scale::covering(values.chain(self.is_ratio.then_some(1.0)), self.log_y, (BOTTOM, TOP));
        let title = shorten(&self.y_label, 42) + if self.log_y { " (log)" } else { "" };
        Axis::numbered(scale, if self.is_ratio { "x" } else { "" }, title)
    }

    fn legend(&self) -> Vec<(Symbol, &str)> {
        let others = [
            self.is_ratio.then_some((Symbol::Line, "1.0x")),
            self.series.iter().any(|series| !series.model.is_empty()).then_some((Symbol::Dashes, "model")),
            self.bands.first().map(|band| (Symbol::Swatch(band.style, BAND_STRENGTH), "claimed range")),
        ];
        let series = self.series.iter().map(|series| (Symbol::Marker(series.style), &series.label[..]));
        series.chain(others.into_iter().flatten()).collect()
    }

    pub(crate) fn height(&self) -> i32 {
        HEIGHT.max(TOP + LEGEND_LINE * (self.legend().len() as i32 + 1))
    }

    pub(crate) fn draw(&self, canvas: &Canvas<'_>) {
        let mut chart = self.clone();
        let styles = distinct(self.series.iter().map(|series| series.style));
        for band in &mut chart.bands {
            band.style = self
                .series
                .iter()
                .position(|series| series.style == band.style)
                .map_or(band.style, |place| styles[place]);
        }
        chart.series.iter_mut().zip(styles).for_each(|(series, style)| series.style = style);
        chart.draw_styled(canvas);
    }

    /// How far a series is moved sideways, so that whiskers at one `x` stand side by side.
    fn sidestep(&self, series: usize) -> i32 {
        let places = self.series.iter().map(|series| series.points.len()).max().unwrap_or(1).max(1) as i32;
        let count = self.series.len() as i32;
        let step =
            if matches!(self.x_axis, XAxis::Scatter) { 0 } else { ((RIGHT - LEFT) / places / 2 / count).clamp(1, 7) };
        (2 * series as i32 + 1 - count) * step / 2
    }

    fn draw_styled(&self, canvas: &Canvas<'_>) {
        let across = self.across().without_overlaps();
        let down = self.down();
        canvas.axes(&across, &down, Ruled::Down);
        let across = across.scale;
        let down = down.scale;
        if self.is_ratio {
            canvas.line(vec![(LEFT, down.pixel(1.0)), (RIGHT, down.pixel(1.0))], INK, 1);
        }
        for (at, label) in self.marks.iter().filter(|(at, _)| across.shows(*at)) {
            canvas.dashes(vec![(across.pixel(*at), TOP), (across.pixel(*at), BOTTOM)], FAINT);
            canvas.text(label, (across.pixel(*at), TOP - 9), HPos::Center, FAINT);
        }
        for band in &self.bands {
            let x = across.pixel(band.x);
            canvas.rectangle(
                [(x - 14, down.pixel(band.high)), (x + 14, down.pixel(band.low))],
                colour(band.style).mix(BAND_STRENGTH),
            );
        }
        let path = |points: &[Point], aside: i32| {
            points
                .iter()
                .filter(|point| down.shows(point.y))
                .map(|point| (across.pixel(point.x) + aside, down.pixel(point.y)))
                .collect::<Vec<_>>()
        };
        for (place, series) in self.series.iter().enumerate() {
            let aside = self.sidestep(place);
            let model = match path(&series.model, aside)[..] {
                [(x, y)] => vec![(x - 25, y), (x + 25, y)],
                ref points => points.into(),
            };
            canvas.dashes(model, colour(series.style));
            // Where a model is drawn, it is the line, and the measurements are points on it.
            if series.model.is_empty() && !matches!(self.x_axis, XAxis::Scatter) {
                canvas.line(path(&series.points, aside), colour(series.style), 2);
            }
            for point in series.points.iter().filter(|point| down.shows(point.y)) {
                let x = across.pixel(point.x) + aside;
                canvas.line(vec![(x, down.pixel(point.low)), (x, down.pixel(point.high))], colour(series.style), 2);
                canvas.marker((x, down.pixel(point.y)), series.style);
            }
        }
        canvas.legend((RIGHT + 10, TOP), &self.legend());
    }
}
