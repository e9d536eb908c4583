//! Plain series in, a self-contained SVG out. It follows the viewer's light or dark scheme.
//!
//! This crate serves the `lanebench` binary. Its items are not a stable API.

mod axes;
mod canvas;
mod grid;
mod intervals;
mod scale;
mod stack;
mod xy;

pub use grid::{Fill, Grid, Tile};
pub use intervals::{Interval, Intervals, Tone};
pub use scale::format_number;
pub use stack::Stack;
pub use xy::{Band, Point, Series, XAxis, Xy};

/// What a chart shows.
#[derive(Clone, Debug)]
pub enum Body {
    /// Lines or points.
    Xy(Xy),
    /// A heat map, or a map of winners.
    Grid(Grid),
    /// Stacked bars.
    Stack(Stack),
    /// A change in each row.
    Intervals(Intervals),
}

/// A chart with its words.
#[derive(Clone, Debug)]
pub struct Figure {
    /// Above, large.
    pub title: String,
    /// Under the title: which cells.
    pub subtitle: String,
    /// Below: which machine.
    pub caption: String,
    /// The data.
    pub body: Body,
}

impl Figure {
    /// The same figure always gives the same bytes.
    pub fn to_svg(&self) -> String {
        match &self.body {
            Body::Xy(xy) => canvas::render(self, xy.height(), |canvas| xy.draw(canvas)),
            Body::Grid(grid) => canvas::render(self, grid.height(), |canvas| grid.draw(canvas)),
            Body::Stack(stack) => canvas::render(self, stack.height(), |canvas| stack.draw(canvas)),
            Body::Intervals(rows) => canvas::render(self, rows.height(), |canvas| rows.draw(canvas)),
        }
    }
}
