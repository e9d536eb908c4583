//! Horizontal bars, each the sum of its parts.

use crate::canvas::Canvas;
use crate::legend::Symbol;
use crate::page::{Content, Room};
use crate::rows::Rows;
use crate::scale::{Scale, format_number};
use crate::style::Style;
use plotters::style::Color;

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

impl Content for Stack {
    fn legend(&self) -> Vec<(Symbol, String)> {
        let entry =
            |(place, part): (usize, &String)| (Symbol::Swatch(Style::numbered(place).rgb().to_rgba()), part.clone());
        self.parts.iter().enumerate().map(entry).collect()
    }

    fn heights(&self, room: Room) -> [i32; 2] {
        Rows::heights(self.bars.len(), room)
    }

    fn draw(&self, canvas: &Canvas<'_>, room: Room, height: i32) {
        let totals = || self.bars.iter().map(|(_, values)| values.iter().sum::<f64>());
        let shown: Vec<String> = totals().map(format_number).collect();
        let texts: Vec<[&str; 2]> =
            self.bars.iter().zip(&shown).map(|((label, _), total)| [&label[..], total]).collect();
        let rows = Rows::new(&texts, room, height);
        let scale = Scale::from_zero(totals(), rows.pixels);
        rows.draw(canvas, &scale, "", &self.x_label);
        for (row, (_, values)) in self.bars.iter().enumerate() {
            let (y, reach) = rows.bar(row);
            let mut total = 0.0;
            for (part, value) in values.iter().enumerate().filter(|(_, value)| **value > 0.0) {
                let corners = [(scale.pixel(total), y - reach), (scale.pixel(total + value), y + reach)];
                canvas.rectangle(corners, Style::numbered(part).rgb());
                total += value;
            }
        }
    }
}
