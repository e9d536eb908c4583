//! Horizontal bars, each the sum of its parts.

use crate::canvas::{Canvas, HPos, INK, LETTER, RULE, WIDTH, colour, shorten};
use crate::scale::{Scale, format_number};

const LEFT: i32 = 150;
const TOP: i32 = 36;
const ROW: i32 = 30;

/// Stacked bars.
#[derive(Clone, Debug)]
pub struct Stack {
    /// Under the axis.
    pub x_label: String,
    /// The parts' names, from the left.
    pub parts: Vec<String>,
    /// Each bar's label, and a value for each part.
    pub bars: Vec<(String, Vec<f64>)>,
}

impl Stack {
    pub(crate) fn height(&self) -> i32 {
        TOP + ROW * self.bars.len() as i32 + 55
    }

    pub(crate) fn draw(&self, canvas: &Canvas<'_>) {
        let bottom = TOP + ROW * self.bars.len() as i32;
        let scale = Scale::covering(self.bars.iter().map(|(_, values)| values.iter().sum()), false, (LEFT, WIDTH - 50));
        for tick in scale.ticks() {
            canvas.line(vec![(scale.pixel(tick), TOP), (scale.pixel(tick), bottom)], RULE, 1);
            canvas.text(&format_number(tick), (scale.pixel(tick), bottom + 12), HPos::Center, INK);
        }
        canvas.text(&self.x_label, ((LEFT + WIDTH - 50) / 2, bottom + 34), HPos::Center, INK);
        let mut x = LEFT;
        for (part, style) in self.parts.iter().zip(1..) {
            canvas.rectangle([(x, 10), (x + 12, 22)], colour(style));
            canvas.text(part, (x + 18, 16), HPos::Left, INK);
            x += 40 + LETTER * part.chars().count() as i32;
        }
        for ((label, values), row) in self.bars.iter().zip(0..) {
            let (top, mut total) = (TOP + ROW * row, 0.0);
            canvas.text(&shorten(label, 19), (LEFT - 10, top + ROW / 2), HPos::Right, INK);
            for (value, style) in values.iter().zip(1..).filter(|(value, _)| **value > 0.0) {
                canvas.rectangle(
                    [(scale.pixel(total), top + 5), (scale.pixel(total + value), top + ROW - 5)],
                    colour(style),
                );
                total += value;
            }
            canvas.text(&format_number(total), (scale.pixel(total) + 6, top + ROW / 2), HPos::Left, INK);
        }
    }
}
