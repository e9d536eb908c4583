//! A row for each change: its value and its interval, against the line of no change.

use crate::canvas::Canvas;
use crate::page::{Content, Room};
use crate::rows::Rows;
use crate::scale::Scale;
use crate::style::{FAINT, FASTER, INK, SLOWER};

/// An interval may run off the chart once it is this many times further out than any value, so that one vague row
/// does not squeeze all the others.
const FURTHEST_REACH: f64 = 1.5;

/// What a row's colour says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// Orange.
    Slower,
    /// Blue.
    Faster,
    /// Grey.
    Neutral,
}

/// One row.
#[derive(Clone, Debug)]
pub struct Interval {
    /// On the left.
    pub label: String,
    /// Its lower end, its value and its upper end.
    pub span: [f64; 3],
    /// Its colour.
    pub tone: Tone,
    /// On the right.
    pub text: String,
}

/// Rows of changes.
#[derive(Clone, Debug)]
pub struct Intervals {
    /// Under the axis.
    pub x_label: String,
    /// Ratios are points on a log scale around 1. Differences are bars from 0.
    pub is_ratio: bool,
    /// From the top.
    pub rows: Vec<Interval>,
}

impl Intervals {
    fn scale(&self, pixels: (i32, i32)) -> Scale {
        let ends = self.rows.iter().flat_map(|row| row.span);
        if !self.is_ratio {
            return Scale::covering(ends.chain([0.0]), false, pixels);
        }
        let values = || self.rows.iter().map(|row| row.span[1]);
        let least = values().fold(1.0, f64::min) / FURTHEST_REACH;
        let most = values().fold(1.0, f64::max) * FURTHEST_REACH;
        Scale::covering(ends.map(|end| end.clamp(least, most)).chain([0.95, 1.05]), true, pixels)
    }
}

impl Content for Intervals {
    fn heights(&self, room: Room) -> [i32; 2] {
        Rows::heights(self.rows.len(), room)
    }

    fn draw(&self, canvas: &Canvas<'_>, room: Room, height: i32) {
        let texts: Vec<[&str; 2]> = self.rows.iter().map(|row| [&row.label[..], &row.text]).collect();
        let rows = Rows::new(&texts, room, height);
        let scale = self.scale(rows.pixels);
        rows.draw(canvas, &scale, if self.is_ratio { "x" } else { "" }, &self.x_label);
        let level = scale.pixel(if self.is_ratio { 1.0 } else { 0.0 });
        canvas.line(vec![(level, 0), (level, rows.bottom())], INK, 1);
        for (place, row) in self.rows.iter().enumerate() {
            let (y, reach) = rows.bar(place);
            let [low, value, high] = row.span.map(|end| scale.pixel(end));
            let colour = match row.tone {
                Tone::Slower => SLOWER,
                Tone::Faster => FASTER,
                Tone::Neutral => FAINT,
            };
            if self.is_ratio {
                canvas.rectangle([(value - 3, y - 5), (value + 3, y + 5)], colour);
            } else {
                canvas.rectangle([(level.min(value), y - reach), (level.max(value), y + reach)], colour);
            }
            canvas.line(vec![(low, y), (high, y)], if self.is_ratio { colour } else { INK }, 2);
        }
    }
}
