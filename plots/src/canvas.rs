//! The marks that all charts are made of, drawn by plotters. Drawing into a string cannot fail, so they return nothing.

use crate::style::{MARKERS, PAPER, Style};
use crate::text::clean;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
pub(crate) use plotters::style::text_anchor::HPos;
use plotters::style::text_anchor::{Pos, VPos};

pub(crate) type Pixel = (i32, i32);

/// Plotters divides a font's size by this when it writes an SVG.
const FONT_FACTOR: f64 = 1.24;

pub(crate) struct Canvas<'a> {
    pub(crate) area: DrawingArea<SVGBackend<'a>, Shift>,
    /// The size of ordinary text, in pixels.
    pub(crate) font: i32,
}

fn font(size: i32, colour: RGBColor, anchor: HPos) -> TextStyle<'static> {
    let font = ("sans-serif", f64::from(size) * FONT_FACTOR).into_font();
    font.color(&colour).pos(Pos::new(anchor, VPos::Center))
}

impl Canvas<'_> {
    /// `at` is halfway up the text.
    pub(crate) fn sized_text(&self, text: &str, size: i32, at: Pixel, anchor: HPos, colour: RGBColor) {
        if !text.is_empty() {
            let _ = self.area.draw_text(&clean(text), &font(size, colour, anchor), at);
        }
    }

    pub(crate) fn text(&self, text: &str, at: Pixel, anchor: HPos, colour: RGBColor) {
        self.sized_text(text, self.font, at, anchor, colour);
    }

    /// Text that reads from the bottom up.
    pub(crate) fn upward_text(&self, text: &str, at: Pixel, anchor: HPos, colour: RGBColor) {
        let style = font(self.font, colour, anchor).transform(FontTransform::Rotate270);
        let _ = self.area.draw_text(&clean(text), &style, at);
    }

    pub(crate) fn line(&self, points: Vec<Pixel>, colour: RGBColor, width: u32) {
        let _ = self.area.draw(&PathElement::new(points, colour.stroke_width(width)));
    }

    pub(crate) fn dashes(&self, points: Vec<Pixel>, (dash, gap): (i32, i32), colour: RGBColor, width: u32) {
        let _ = self.area.draw(&DashedPathElement::new(points, dash, gap, colour.stroke_width(width)));
    }

    pub(crate) fn series_line(&self, points: Vec<Pixel>, style: Style) {
        match style.dashes() {
            Some(pattern) => self.dashes(points, pattern, style.rgb(), 2),
            None => self.line(points, style.rgb(), 2),
        }
    }

    pub(crate) fn rectangle(&self, corners: [Pixel; 2], colour: impl Color) {
        let _ = self.area.draw(&Rectangle::new(corners, colour.filled()));
    }

    pub(crate) fn marker(&self, (x, y): Pixel, radius: i32, style: Style) {
        let shape = |size: i32, colour: RGBColor| {
            let tip = size + 1;
            let corners = match style.marker % MARKERS {
                0 => return drop(self.area.draw(&Circle::new((x, y), size, colour.filled()))),
                1 => vec![(x - size, y - size), (x + size, y - size), (x + size, y + size), (x - size, y + size)],
                2 => vec![(x - tip, y + size), (x, y - tip), (x + tip, y + size)],
                3 => vec![(x - tip, y), (x, y - tip), (x + tip, y), (x, y + tip)],
                _ => vec![(x - tip, y - size), (x + tip, y - size), (x, y + tip)],
            };
            let _ = self.area.draw(&Polygon::new(corners, colour.filled()));
        };
        shape(radius + i32::from(style.is_hollow), style.rgb());
        if style.is_hollow {
            shape(radius - 1, PAPER);
        }
    }
}
