//! A row for each change: its value and its interval, against the line of no change.

use crate::axes::{Axis, Ruled};
use crate::canvas::{Canvas, FAINT, HPos, INK, LETTER, MARGIN, WIDTH, shorten_middle};
use crate::grid::{FASTER, SLOWER};
use crate::scale::Scale;

const TOP: i32 = 14;
const ROW: i32 = 24;
const LONGEST_LABEL: usize = 44;
const LONGEST_TEXT: usize = 30;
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
    pub(crate) fn height(&self) -> i32 {
        TOP + ROW * self.rows.len() as i32 + 55
    }

    fn scale(&self, pixels: (i32, i32)) -> Scale {
        let ends = self.rows.iter().flat_map(|row| row.span);
        if !self.is_ratio {
            return Scale::around_zero(ends, pixels);
        }
        let values = || self.rows.iter().map(|row| row.span[1]);
        let least = values().fold(1.0, f64::min) / FURTHEST_REACH;
        let most = values().fold(1.0, f64::max) * FURTHEST_REACH;
        Scale::covering(ends.map(|end| end.clamp(least, most)).chain([1.0]), true, pixels)
    }

    pub(crate) fn draw(&self, canvas: &Canvas<'_>) {
        let room = |text: fn(&Interval) -> &String, most: usize| {
            LETTER * self.rows.iter().map(|row| text(row).chars().count()).max().unwrap_or(0).min(most) as i32
        };
        let left = MARGIN + room(|row| &row.label, LONGEST_LABEL) + 14;
        let right = WIDTH - MARGIN - room(|row| &row.text, LONGEST_TEXT) - 14;
        let bottom = TOP + ROW * self.rows.len() as i32;
        let scale = self.scale((left, right));
        let across = Axis::numbered(scale, if self.is_ratio { "x" } else { "" }, self.x_label.clone());
        let down = Axis::stepped(std::iter::empty(), (bottom, TOP), String::new());
        canvas.axes(&across.without_overlaps(), &down, Ruled::Across);
        let level = scale.pixel(if self.is_ratio { 1.0 } else { 0.0 });
        canvas.line(vec![(level, TOP), (level, bottom)], INK, 1);
        for (row, number) in self.rows.iter().zip(0..) {
            let y = TOP + ROW * number + ROW / 2;
            let [low, value, high] = row.span.map(|end| scale.pixel(end));
            let colour = match row.tone {
                Tone::Slower => SLOWER,
                Tone::Faster => FASTER,
                Tone::Neutral => FAINT,
            };
            canvas.text(&shorten_middle(&row.label, LONGEST_LABEL), (left - 10, y), HPos::Right, INK);
            canvas.text(&shorten_middle(&row.text, LONGEST_TEXT), (right + 12, y), HPos::Left, INK);
            if self.is_ratio {
                canvas.rectangle([(value - 3, y - 5), (value + 3, y + 5)], colour);
            } else {
                canvas.rectangle([(level.min(value), y - 7), (level.max(value), y + 7)], colour);
            }
            canvas.line(vec![(low, y), (high, y)], if self.is_ratio { colour } else { INK }, 2);
        }
    }
}
