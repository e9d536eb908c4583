//! The key to a chart's colours. It flows in rows above the plot, where it hides no data at any width.

use crate::canvas::{Canvas, HPos};
use crate::style::{FAINT, INK, Style};
use crate::text::{shorten, width};
use plotters::style::RGBAColor;

/// The room for a symbol, and for one that must show its dashes.
const SYMBOL_WIDTHS: [i32; 2] = [22, 40];
const GAP: i32 = 10;
pub(crate) const MODEL_DASHES: (i32, i32) = (5, 4);

/// What stands before an entry's words.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Symbol {
    MarkedLine(Style),
    Line(Style),
    Marker(Style),
    Swatch(RGBAColor),
    Model,
}

pub(crate) struct Legend {
    /// Each entry with its left edge and its row.
    entries: Vec<(Symbol, String, i32, i32)>,
    symbol_width: i32,
    row_height: i32,
}

impl Legend {
    pub(crate) fn new(entries: Vec<(Symbol, String)>, font: i32, room: i32) -> Self {
        let has_dashes =
            entries.iter().any(|(symbol, _)| matches!(symbol, Symbol::MarkedLine(style) if style.dash > 0));
        let symbol_width = SYMBOL_WIDTHS[usize::from(has_dashes)];
        let (mut left, mut row) = (0, 0);
        let place = |(symbol, label): (Symbol, String)| {
            let label = shorten(&label, font, room - symbol_width);
            let length = symbol_width + width(&label, font);
            if left + length > room {
                (left, row) = (0, row + 1);
            }
            left += length + GAP;
            (symbol, label, left - length - GAP, row)
        };
        Self { entries: entries.into_iter().map(place).collect(), symbol_width, row_height: font + 5 }
    }

    pub(crate) fn height(&self) -> i32 {
        self.entries.last().map_or(0, |(.., row)| (row + 1) * self.row_height)
    }

    pub(crate) fn draw(&self, canvas: &Canvas<'_>, margin: i32, top: i32) {
        for (symbol, label, left, row) in &self.entries {
            let (x, y) = (margin + left, top + row * self.row_height + self.row_height / 2);
            let stroke = vec![(x, y), (x + self.symbol_width - 4, y)];
            match *symbol {
                Symbol::MarkedLine(style) | Symbol::Line(style) => canvas.series_line(stroke, style),
                Symbol::Swatch(colour) => {
                    canvas.rectangle([(x + 3, y - 5), (x + self.symbol_width - 4, y + 5)], colour)
                }
                Symbol::Model => canvas.dashes(stroke, MODEL_DASHES, FAINT, 1),
                Symbol::Marker(_) => {}
            }
            if let Symbol::MarkedLine(style) | Symbol::Marker(style) = *symbol {
                canvas.marker((x + self.symbol_width / 2 - 2, y), 3, style);
            }
            canvas.text(label, (x + self.symbol_width, y), HPos::Left, INK);
        }
    }
}
