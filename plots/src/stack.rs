//! Horizontal bars, each the sum of its parts.

use crate::axes::{Axis, Ruled, Symbol};
use crate::canvas::{Canvas, HPos, INK, WIDTH, colour};
use crate::scale::{Scale, format_number};

const LEFT: i32 = 150;
const RIGHT: i32 = WIDTH - 260;
const TOP: i32 = 14;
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
        let scale = Scale::covering(self.bars.iter().map(|(_, values)| values.iter().sum()), false, (LEFT, RIGHT));
        let down = Axis::stepped(self.bars.iter().map(|(label, _)| label).rev(), (bottom, TOP), String::new());
        canvas.axes(&Axis::numbered(scale, "", self.x_label.clone()), &down, Ruled::Across);
        let parts = self.parts.iter().zip(1..).map(|(part, style)| (Symbol::Swatch(style, 1.0), &part[..]));
        canvas.legend((RIGHT + 40, TOP), &parts.collect::<Vec<_>>());
        for ((_, values), row) in self.bars.iter().zip(0..) {
            let top = TOP + ROW * row;
            let mut total = 0.0;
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
