//! Axes and legends, drawn by plotters.

use crate::canvas::{Canvas, FAINT, INK, LETTER, MARGIN, Pixel, RULE, colour, font, marker, shorten};
use crate::scale::{Scale, format_number};
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;
use std::ops::Range;

/// Room under the horizontal axis for its labels and its title.
const BELOW: i32 = 45;

/// A scale with its words.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(crate) scale: Scale,
    pub(crate) ticks: Vec<(f64, String)>,
    pub(crate) title: String,
}

impl Axis {
    /// With round numbers as ticks, each followed by `unit`.
    pub(crate) fn numbered(scale: Scale, unit: &str, title: String) -> Self {
        Self { ticks: scale.ticks().into_iter().map(|tick| (tick, format_number(tick) + unit)).collect(), scale, title }
    }

    /// With a label at each whole number.
    pub(crate) fn stepped<'l>(
        labels: impl ExactSizeIterator<Item = &'l String>,
        pixels: (i32, i32),
        title: String,
    ) -> Self {
        let scale = Scale::steps(labels.len(), pixels);
        Self {
            scale,
            ticks: labels.zip(0..).map(|(label, step)| (f64::from(step), shorten(label, 19))).collect(),
            title,
        }
    }

    /// Blanks each label of a horizontal axis that would run into the one before.
    pub(crate) fn without_overlaps(mut self) -> Self {
        let mut free_from = i32::MIN;
        for (tick, label) in &mut self.ticks {
            let x = self.scale.pixel(*tick);
            let half = LETTER * label.chars().count() as i32 / 2 + 4;
            if x - half >= free_from { free_from = x + half } else { label.clear() }
        }
        self
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        self.scale.between(*value, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().filter(|_| !hint.weight().allow_light_points()).map(|(tick, _)| *tick).collect()
    }

    fn range(&self) -> Range<f64> {
        self.scale.range()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|(tick, _)| tick == value).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}

/// The axis whose ticks get a line across the chart.
#[derive(PartialEq)]
pub(crate) enum Ruled {
    Across,
    Down,
}

/// What stands before a line of the legend.
#[derive(Clone, Copy)]
pub(crate) enum Symbol {
    Marker(usize),
    Swatch(usize, f64),
    Line,
    Dashes,
}

impl Canvas<'_> {
    /// The two scales' pixels are the corners of the plot.
    pub(crate) fn axes(&self, across: &Axis, down: &Axis, ruled: Ruled) {
        let (left, right) = across.scale.pixels;
        let (bottom, top) = down.scale.pixels;
        let area = self.0.clone().shrink((MARGIN / 2, top), (right + 1 - MARGIN / 2, bottom + 1 - top + BELOW));
        let mut builder = ChartBuilder::on(&area);
        builder.y_label_area_size(left - MARGIN / 2).x_label_area_size(BELOW);
        let Ok(mut chart) = builder.build_cartesian_2d(across.clone(), down.clone()) else { return };
        let mut mesh = chart.configure_mesh();
        if ruled == Ruled::Down {
            mesh.disable_x_mesh()
        } else {
            mesh.disable_y_mesh()
        };
        mesh.x_desc(shorten(&across.title, 90)).y_desc(shorten(&down.title, 50));
        let _ = mesh.bold_line_style(RULE).axis_style(FAINT).label_style(font(INK)).draw();
    }

    /// A legend gets an empty chart of its own, since plotters keeps one inside its plot, where it would hide data.
    pub(crate) fn legend(&self, corner: Pixel, lines: &[(Symbol, &str)]) {
        let (width, height) = self.0.dim_in_pixel();
        let area = self.0.clone().shrink(corner, (width as i32 - corner.0, height as i32 - corner.1));
        let Ok(mut chart) = ChartBuilder::on(&area).build_cartesian_2d(0..1, 0..1) else { return };
        for &(symbol, label) in lines {
            let Ok(series) = chart.draw_series(std::iter::empty::<Circle<Pixel, i32>>()) else { return };
            series.label(shorten(label, 26)).legend(move |(x, y)| match symbol {
                Symbol::Marker(style) => marker((x + 7, y), style),
                Symbol::Swatch(style, strength) => {
                    Rectangle::new([(x, y - 6), (x + 14, y + 6)], colour(style).mix(strength).filled()).into_dyn()
                }
                Symbol::Line => PathElement::new([(x, y), (x + 14, y)], INK).into_dyn(),
                Symbol::Dashes => {
                    plotters::element::DashedPathElement::new([(x, y), (x + 17, y)], 6, 5, FAINT).into_dyn()
                }
            });
        }
        let mut labels = chart.configure_series_labels();
        let _ =
            labels.position(SeriesLabelPosition::UpperLeft).margin(0).legend_area_size(22).label_font(font(INK)).draw();
    }
}
