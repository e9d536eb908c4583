//! Lines and points with intervals, in one panel or several that share their axes.

use crate::canvas::{Canvas, HPos, Pixel};
use crate::legend::{MODEL_DASHES, Symbol};
use crate::page::{Content, Room, columns};
use crate::scale::{Scale, format_number};
use crate::style::{FAINT, INK, PAPER, RULE, Style};
use crate::text::{shorten, width, without_overlaps, wrap};
use plotters::style::Color;

const BAND_STRENGTH: f64 = 0.3;
const PANEL_GAP: i32 = 14;
/// Zero has no place on a logarithmic axis, so it stands left of a break, in this share of the width.
const ZERO_SHARE: f64 = 0.14;
/// An interval runs off the chart once it reaches this share of the values' span past them, so that one vague point
/// does not squeeze all the others.
const FURTHEST_REACH: f64 = 0.25;
/// With more measured values than these, the ticks are round numbers instead.
const MOST_MEASURED_TICKS: usize = 12;

/// A value with its interval.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "coordinates")]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

/// One entry of the legend.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name.
    pub label: String,
    /// How it looks.
    pub style: Style,
    /// In order of `x`.
    pub points: Vec<Point>,
    /// A prediction, drawn dashed.
    pub model: Vec<Point>,
    /// Whether it does not depend on `x`, so that its one point is drawn as a line across the panel.
    pub is_level: bool,
}

/// A claimed range at one `x`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "as in `Point` and `Series`")]
pub struct Band {
    pub x: f64,
    pub low: f64,
    pub high: f64,
    pub style: Style,
}

/// What `x` means.
#[derive(Clone, Debug)]
pub enum XAxis {
    /// It counts these labels from zero.
    Names(Vec<String>),
    /// It is a number, drawn to scale.
    Numbers {
        /// The values that were measured, with their labels.
        ticks: Vec<(f64, String)>,
        /// Whether the scale is logarithmic. It can hold 0 all the same.
        is_log: bool,
        /// Whether 0.04 reads as 4%.
        is_share: bool,
    },
    /// It is a number on a linear scale, and points are not joined.
    Scatter,
}

/// One facet.
#[derive(Clone, Debug, Default)]
pub struct XyPanel {
    /// Above it; empty for an only panel.
    pub title: String,
    /// The data.
    pub series: Vec<Series>,
    /// Claimed ranges.
    pub bands: Vec<Band>,
    /// Labelled vertical lines.
    pub marks: Vec<(f64, String)>,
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
    /// Whether `y` is a ratio, which gets a line at 1x.
    pub is_ratio: bool,
    /// The facets.
    pub panels: Vec<XyPanel>,
}

/// The horizontal axis of one panel.
struct Across {
    scale: Scale,
    /// Where 0 stands, if the scale is logarithmic and must hold it.
    zero: Option<i32>,
    ticks: Vec<(f64, String)>,
}

impl Across {
    fn pixel(&self, x: f64) -> i32 {
        self.zero.filter(|_| x == 0.0).unwrap_or_else(|| self.scale.pixel(x))
    }
}

/// The corners of a panel's plot.
#[derive(Clone, Copy)]
struct Frame {
    left: i32,
    right: i32,
    top: i32,
    bottom: i32,
}

impl Xy {
    fn series(&self) -> impl Iterator<Item = &Series> {
        self.panels.iter().flat_map(|panel| &panel.series)
    }

    fn across(&self, Frame { left, right, .. }: Frame) -> Across {
        let xs = || self.series().filter(|series| !series.is_level).flat_map(|series| &series.points).map(|at| at.x);
        let round = |scale: &Scale, is_share: bool| {
            let label = |tick: f64| if is_share { format_number(100.0 * tick) + "%" } else { format_number(tick) };
            scale.ticks(((right - left) / 55) as usize).into_iter().map(|tick| (tick, label(tick))).collect::<Vec<_>>()
        };
        match &self.x_axis {
            XAxis::Names(labels) => Across {
                scale: Scale::steps(labels.len(), (left, right)),
                zero: None,
                ticks: (0..).map(f64::from).zip(labels.iter().cloned()).collect(),
            },
            XAxis::Numbers { ticks, is_log, is_share } => {
                let has_zero = *is_log && xs().any(|x| x == 0.0);
                let start = left + if has_zero { (ZERO_SHARE * f64::from(right - left)) as i32 } else { 0 };
                let scale = Scale::covering(xs(), *is_log, (start, right));
                let zero = ticks.iter().filter(|(x, _)| has_zero && *x == 0.0).cloned();
                let ticks = match ticks.len() {
                    ..=MOST_MEASURED_TICKS => ticks.clone(),
                    _ => zero.chain(round(&scale, *is_share)).collect(),
                };
                Across { scale, zero: has_zero.then_some(left + (start - left) / 3), ticks }
            }
            XAxis::Scatter => {
                let scale = Scale::covering(xs(), false, (left, right));
                Across { ticks: round(&scale, false), scale, zero: None }
            }
        }
    }

    fn down(&self, pixels: (i32, i32)) -> Scale {
        let points = || self.series().flat_map(|series| series.points.iter().chain(&series.model));
        let bands = self.panels.iter().flat_map(|panel| &panel.bands).flat_map(|band| [band.low, band.high]);
        let values = points().map(|point| point.y).chain(bands).chain(self.is_ratio.then_some(1.0));
        let values: Vec<f64> = values.filter(|&y| y > 0.0 || !self.log_y).collect();
        let [least, most] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(1.0));
        let (floor, ceiling) = if least > 0.0 {
            let reach = (most / least).powf(FURTHEST_REACH).max(1.05);
            (least / reach, most * reach)
        } else {
            (least, most + FURTHEST_REACH * (most - least))
        };
        let ends =
            points().filter(|point| point.y > 0.0).flat_map(|point| [point.low.max(floor), point.high.min(ceiling)]);
        Scale::covering(ends.chain([least, most]), self.log_y, pixels)
    }

    fn tick_label(&self, value: f64) -> String {
        format_number(value) + if self.is_ratio { "x" } else { "" }
    }

    fn columns(&self, room: Room) -> usize {
        columns(self.panels.len(), room.width - 5 * room.font, if room.font < 12 { 105 } else { 200 })
    }

    /// The lines of text above each panel.
    fn heading_lines(&self, room: Room) -> usize {
        let panel_width = (room.width - 8 * room.font) / self.columns(room) as i32 - PANEL_GAP;
        self.panels.iter().map(|panel| wrap(&panel.title, room.font, panel_width, 3).len()).max().unwrap_or(0)
    }

    /// How many lines the labels under a panel take: names that do not fit side by side alternate between two.
    fn tick_lines(&self, room: Room) -> i32 {
        let XAxis::Names(labels) = &self.x_axis else { return 1 };
        let step = (room.width - 8 * room.font) / (self.columns(room) * labels.len().max(1)) as i32;
        1 + i32::from(labels.iter().any(|label| width(label, room.font) + 6 > step))
    }

    /// What a row of panels needs above and below its plots.
    fn margins(&self, room: Room) -> [i32; 2] {
        [self.heading_lines(room) as i32 * room.line() + room.font / 2, self.tick_lines(room) * room.line() + 5]
    }

    fn draw_across(&self, canvas: &Canvas<'_>, room: Room, frame: Frame, across: &Across) {
        canvas.line(vec![(frame.left, frame.top), (frame.left, frame.bottom), (frame.right, frame.bottom)], FAINT, 1);
        if across.zero.is_some() {
            let (x, y) = (across.scale.pixels.0, frame.bottom);
            canvas.rectangle([(x - 4, y - 1), (x, y + 2)], PAPER);
            [x - 4, x].into_iter().for_each(|x| canvas.line(vec![(x - 2, y + 4), (x + 2, y - 4)], FAINT, 1));
        }
        let lines = self.tick_lines(room);
        for line in 0..lines {
            let place = |(x, label): &(f64, String)| {
                let label = match &self.x_axis {
                    XAxis::Names(all) => {
                        let step = lines * (frame.right - frame.left) / all.len() as i32;
                        shorten(label, room.font, (step - 6).max(6 * room.font))
                    }
                    _ => label.clone(),
                };
                let (x, length) = (across.pixel(*x), width(&label, room.font));
                canvas.line(vec![(x, frame.bottom), (x, frame.bottom + 3)], FAINT, 1);
                // A label at either end moves inward, away from the next panel's.
                let centre = x.min(frame.right + 4 - length / 2).max(frame.left - 4 + length / 2);
                ((centre, length), label)
            };
            let on_line = across.ticks.iter().skip(line as usize).step_by(lines as usize);
            let (places, labels): (Vec<_>, Vec<_>) = on_line.map(place).unzip();
            let y = frame.bottom + 4 + line * room.line() + room.line() / 2;
            for ((place, label), _) in places.iter().zip(labels).zip(without_overlaps(&places)).filter(|each| each.1) {
                canvas.text(&label, (place.0, y), HPos::Center, INK);
            }
        }
    }

    fn draw_series(&self, canvas: &Canvas<'_>, series: &Series, frame: Frame, across: &Across, down: &Scale) {
        let shown = |points: &[Point]| points.iter().copied().filter(|point| down.shows(point.y)).collect::<Vec<_>>();
        let pixel = |point: &Point| -> Pixel { (across.pixel(point.x), down.pixel(point.y)) };
        let points = shown(&series.points);
        if series.is_level {
            let level = |point: &Point| vec![(frame.left, down.pixel(point.y)), (frame.right, down.pixel(point.y))];
            return points.iter().for_each(|point| canvas.series_line(level(point), series.style));
        }
        let model = match shown(&series.model).iter().map(pixel).collect::<Vec<_>>()[..] {
            [(x, y)] => vec![((x - 25).max(frame.left), y), ((x + 25).min(frame.right), y)],
            ref path => path.into(),
        };
        canvas.dashes(model, MODEL_DASHES, series.style.rgb(), 1);
        // Where a model is drawn, it is the line, and the measurements are points on it.
        if series.model.is_empty() && !matches!(self.x_axis, XAxis::Scatter) {
            let mut path: Vec<Pixel> = points.iter().map(pixel).collect();
            // The slope across the break means nothing, so that stretch is only hinted at.
            if path.len() > 1 && across.zero == Some(path[0].0) {
                canvas.dashes(vec![path.remove(0), path[0]], (2, 3), series.style.rgb(), 1);
            }
            canvas.series_line(path, series.style);
        }
        let radius = if (frame.right - frame.left) / (points.len().max(1) as i32) < 25 { 2 } else { canvas.font / 3 };
        for point in &points {
            let x = across.pixel(point.x);
            canvas.line(vec![(x, down.pixel(point.low)), (x, down.pixel(point.high))], series.style.rgb(), 1);
            canvas.marker(pixel(point), radius, series.style);
        }
    }

    fn draw_panel(&self, canvas: &Canvas<'_>, room: Room, panel: &XyPanel, frame: Frame, has_numbers: bool) {
        let across = self.across(frame);
        let down = self.down((frame.bottom, frame.top));
        let ticks = down.ticks(((frame.bottom - frame.top) / (2 * room.line())) as usize);
        let places: Vec<_> = ticks.iter().map(|&tick| (down.pixel(tick), room.font - 3)).collect();
        for ((&tick, (y, _)), is_clear) in ticks.iter().zip(&places).zip(without_overlaps(&places)) {
            canvas.line(vec![(frame.left, *y), (frame.right, *y)], RULE, 1);
            if has_numbers && is_clear {
                canvas.text(&self.tick_label(tick), (frame.left - 5, *y), HPos::Right, INK);
            }
        }
        self.draw_across(canvas, room, frame, &across);
        let heading = wrap(&panel.title, room.font, frame.right - frame.left, self.heading_lines(room).max(1));
        for (line, above) in heading.iter().rev().zip(0..) {
            let y = frame.top - room.line() / 2 - 2 - above * room.line();
            canvas.text(line, ((frame.left + frame.right) / 2, y), HPos::Center, INK);
        }
        if self.is_ratio {
            canvas.line(vec![(frame.left, down.pixel(1.0)), (frame.right, down.pixel(1.0))], INK, 1);
        }
        let mut free_from = frame.left;
        for (at, label) in panel.marks.iter().filter(|(at, _)| across.scale.shows(*at)) {
            let x = across.pixel(*at);
            canvas.dashes(vec![(x, frame.top), (x, frame.bottom)], MODEL_DASHES, FAINT, 1);
            if x >= free_from && x + 3 + width(label, room.font) <= frame.right {
                canvas.text(label, (x + 3, frame.top + room.line() / 2), HPos::Left, FAINT);
                free_from = x + 6 + width(label, room.font);
            }
        }
        for band in &panel.bands {
            let (x, reach) = (across.pixel(band.x), ((frame.right - frame.left) / 50).max(4));
            let corners = [(x - reach, down.pixel(band.high)), (x + reach, down.pixel(band.low))];
            canvas.rectangle(corners, band.style.rgb().mix(BAND_STRENGTH));
        }
        panel.series.iter().for_each(|series| self.draw_series(canvas, series, frame, &across, &down));
    }
}

impl Content for Xy {
    fn legend(&self) -> Vec<(Symbol, String)> {
        let mut entries: Vec<(Symbol, String)> = Vec::new();
        for series in self.series() {
            let symbol = match &self.x_axis {
                _ if series.is_level => Symbol::Line(series.style),
                XAxis::Scatter => Symbol::Marker(series.style),
                _ if !series.model.is_empty() => Symbol::Marker(series.style),
                _ => Symbol::MarkedLine(series.style),
            };
            if entries.iter().all(|(_, label)| *label != series.label) {
                entries.push((symbol, series.label.clone()));
            }
        }
        entries.extend(self.series().any(|series| !series.model.is_empty()).then(|| (Symbol::Model, "model".into())));
        let band = self.panels.iter().flat_map(|panel| &panel.bands).next();
        entries.extend(band.map(|band| (Symbol::Swatch(band.style.rgb().mix(BAND_STRENGTH)), "claimed range".into())));
        entries
    }

    fn heights(&self, room: Room) -> [i32; 2] {
        let rows = self.panels.len().div_ceil(self.columns(room)).max(1) as i32;
        let suited = if self.panels.len() == 1 {
            330
        } else if rows == 1 {
            260
        } else {
            180
        };
        [60, suited].map(|plot| rows * (plot + self.margins(room).iter().sum::<i32>()) + room.line() + 4)
    }

    fn draw(&self, canvas: &Canvas<'_>, room: Room, height: i32) {
        let columns = self.columns(room);
        let row_height = (height - room.line() - 4) / self.panels.len().div_ceil(columns).max(1) as i32;
        let [above, below] = self.margins(room);
        let log = |is_log: bool| if is_log { ", log scale" } else { "" };
        let y_label = wrap(&format!("{}{}", self.y_label, log(self.log_y)), room.font, height, 3);
        for (line, place) in y_label.iter().zip(0..) {
            let half = width(line, room.font) / 2;
            let y = ((height - room.line() + above - below) / 2).clamp(half, (height - half).max(half));
            canvas.upward_text(line, (place * room.line() + room.font / 2, y), HPos::Center, INK);
        }
        let ticks = self.down((row_height, 0)).ticks(((row_height - above - below) / (2 * room.line())) as usize);
        let numbers = ticks.iter().map(|&tick| width(&self.tick_label(tick), room.font)).max().unwrap_or(0);
        let left = y_label.len() as i32 * room.line() + numbers + 8;
        let step = (room.width - 4 - left + PANEL_GAP) / columns as i32;
        for (place, panel) in self.panels.iter().enumerate() {
            let (left, top) = (left + (place % columns) as i32 * step, (place / columns) as i32 * row_height);
            let frame =
                Frame { left, right: left + step - PANEL_GAP, top: top + above, bottom: top + row_height - below };
            self.draw_panel(canvas, room, panel, frame, place % columns == 0);
        }
        let x_label = format!("{}{}", self.x_label, log(matches!(self.x_axis, XAxis::Numbers { is_log: true, .. })));
        let at = ((left + room.width) / 2, height - room.line() / 2 - 3);
        canvas.text(&shorten(&x_label, room.font, room.width - left), at, HPos::Center, INK);
    }
}
