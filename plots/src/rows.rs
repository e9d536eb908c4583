//! The frame of a chart with a row for each thing: a label on the left, a text on the right, and a scale between them.

use crate::canvas::{Canvas, HPos};
use crate::page::Room;
use crate::scale::{Scale, format_number};
use crate::style::{FAINT, INK, RULE};
use crate::text::{shorten, width, without_overlaps};

const GAP: i32 = 8;

pub(crate) struct Rows<'t> {
    texts: &'t [[&'t str; 2]],
    room: Room,
    row_height: i32,
    /// The ends of the scale.
    pub(crate) pixels: (i32, i32),
}

/// The room under the rows, for the scale's numbers and its title.
fn below(room: Room) -> i32 {
    2 * room.line() + 10
}

impl<'t> Rows<'t> {
    pub(crate) fn heights(rows: usize, room: Room) -> [i32; 2] {
        [room.line(), 2 * room.font].map(|row| row * rows as i32 + below(room))
    }

    pub(crate) fn new(texts: &'t [[&'t str; 2]], room: Room, height: i32) -> Self {
        let widest = |side: usize| texts.iter().map(|row| width(row[side], room.font)).max().unwrap_or(0);
        let pixels = (widest(0).min(room.width * 2 / 5) + GAP, room.width - widest(1).min(room.width / 4) - GAP);
        Self { texts, room, row_height: (height - below(room)) / texts.len().max(1) as i32, pixels }
    }

    pub(crate) fn bottom(&self) -> i32 {
        self.row_height * self.texts.len() as i32
    }

    /// The middle of a row, and how far its bar reaches above and below that.
    pub(crate) fn bar(&self, row: usize) -> (i32, i32) {
        (self.row_height * row as i32 + self.row_height / 2, (self.row_height / 3).min(12))
    }

    /// Each number on the scale is followed by `unit`.
    pub(crate) fn draw(&self, canvas: &Canvas<'_>, scale: &Scale, unit: &str, title: &str) {
        let ((left, right), bottom, font) = (self.pixels, self.bottom(), self.room.font);
        let ticks = scale.ticks(((right - left) / 55) as usize);
        let labels: Vec<String> = ticks.iter().map(|&tick| format_number(tick) + unit).collect();
        let places: Vec<_> =
            ticks.iter().zip(&labels).map(|(&tick, label)| (scale.pixel(tick), width(label, font))).collect();
        for ((label, &(x, _)), is_clear) in labels.iter().zip(&places).zip(without_overlaps(&places)) {
            canvas.line(vec![(x, 0), (x, bottom)], RULE, 1);
            if is_clear {
                canvas.text(label, (x, bottom + 3 + self.room.line() / 2), HPos::Center, INK);
            }
        }
        canvas.line(vec![(left, bottom), (right, bottom)], FAINT, 1);
        let title = shorten(title, font, self.room.width);
        let half = width(&title, font) / 2;
        let at = (((left + right) / 2).min(self.room.width - half).max(half), bottom + 4 + 3 * self.room.line() / 2);
        canvas.text(&title, at, HPos::Center, INK);
        for (row, [label, text]) in self.texts.iter().enumerate() {
            let (y, _) = self.bar(row);
            canvas.text(&shorten(label, font, left - GAP), (left - GAP, y), HPos::Right, INK);
            canvas.text(&shorten(text, font, self.room.width - right - GAP), (right + GAP, y), HPos::Left, INK);
        }
    }
}
