//! Plain series in, a self-contained SVG out. It follows the viewer's light or dark scheme.
//!
//! This crate serves the `lanebench` binary. Its items are not a stable API.

mod canvas;
mod grid;
mod intervals;
mod legend;
mod page;
mod rows;
mod scale;
mod stack;
mod style;
mod text;
mod xy;

pub use grid::{Fill, Grid, GridPanel, Tile};
pub use intervals::{Interval, Intervals, Tone};
pub use page::Size;
pub use scale::format_number;
pub use stack::Stack;
pub use style::{COLOURS, MARKERS, Style};
pub use xy::{Band, Point, Series, XAxis, Xy, XyPanel};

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
    /// Under the title: which cases it shows.
    pub subtitle: String,
    /// Below: which machine.
    pub caption: String,
    /// Without one, it is 900 pixels wide and as tall as suits it.
    pub size: Option<Size>,
    /// The data.
    pub body: Body,
}

impl Figure {
    fn page(&self) -> page::Page<'_> {
        let content: &dyn page::Content = match &self.body {
            Body::Xy(xy) => xy,
            Body::Grid(grid) => grid,
            Body::Stack(stack) => stack,
            Body::Intervals(intervals) => intervals,
        };
        page::Page::new(self, content)
    }

    /// The size at which it is drawn. It is taller than was asked if its text would not fit otherwise.
    pub fn drawn_size(&self) -> Size {
        self.page().size()
    }

    /// The same figure always gives the same bytes.
    pub fn to_svg(&self) -> String {
        self.page().render()
    }
}
