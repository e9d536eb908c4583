//! The frame around a chart: its title, its legend and its caption, and the room that they leave.

use crate::Figure;
use crate::canvas::{Canvas, HPos};
use crate::legend::{Legend, Symbol};
use crate::style::{DARK_SCHEME, FAINT, INK, PAPER};
use crate::text::wrap;
use plotters::prelude::*;

const USUAL_WIDTH: i32 = 900;
/// A narrower chart is for a column of a paper, and gets smaller text and margins.
const COLUMN_WIDTH: i32 = 620;

/// In pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "dimensions")]
pub struct Size {
    pub width: i32,
    pub height: i32,
}

/// What a chart's content has to fit: the width between the margins, and the size of text.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) width: i32,
    pub(crate) font: i32,
}

impl Room {
    /// From one line of text to the next.
    pub(crate) fn line(self) -> i32 {
        self.font + 4
    }
}

/// What lies within the frame.
pub(crate) trait Content {
    fn legend(&self) -> Vec<(Symbol, String)> {
        Vec::new()
    }

    /// The least height at which it is legible, and the height that suits it.
    fn heights(&self, room: Room) -> [i32; 2];

    /// The canvas starts at its own top left corner.
    fn draw(&self, canvas: &Canvas<'_>, room: Room, height: i32);
}

pub(crate) struct Page<'f> {
    content: &'f dyn Content,
    room: Room,
    margin: i32,
    title: Vec<String>,
    subtitle: Vec<String>,
    legend: Legend,
    caption: Vec<String>,
    content_height: i32,
}

fn title_font(room: Room) -> i32 {
    room.font * 13 / 10
}

impl<'f> Page<'f> {
    pub(crate) fn new(figure: &Figure, content: &'f dyn Content) -> Self {
        let width = figure.size.map_or(USUAL_WIDTH, |size| size.width);
        let (margin, font) = if width < COLUMN_WIDTH { (6, 10) } else { (16, 13) };
        let room = Room { width: width - 2 * margin, font };
        let mut page = Self {
            content,
            room,
            margin,
            title: wrap(&figure.title, title_font(room), room.width, 3),
            subtitle: wrap(&figure.subtitle, font, room.width, 8),
            legend: Legend::new(content.legend(), font, room.width),
            caption: wrap(&figure.caption, font, room.width, 3),
            content_height: 0,
        };
        let [least, suited] = content.heights(room);
        page.content_height = figure.size.map_or(suited, |size| size.height - page.size().height).max(least);
        page
    }

    fn legend_top(&self) -> i32 {
        self.margin
            + (title_font(self.room) + 5) * self.title.len() as i32
            + self.room.line() * self.subtitle.len() as i32
    }

    fn content_top(&self) -> i32 {
        self.legend_top() + self.legend.height() + self.margin / 2
    }

    pub(crate) fn size(&self) -> Size {
        let caption = self.room.line() * self.caption.len() as i32;
        let height = self.content_top() + self.content_height + caption + self.margin;
        Size { width: self.room.width + 2 * self.margin, height }
    }

    pub(crate) fn render(&self) -> String {
        let Size { width, height } = self.size();
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area();
            let _ = area.fill(&PAPER);
            let canvas = Canvas { area, font: self.room.font };
            let write = |lines: &[String], top: i32, font: i32, step: i32, colour| {
                for (line, row) in lines.iter().zip(0..) {
                    canvas.sized_text(line, font, (self.margin, top + row * step + step / 2), HPos::Left, colour);
                }
                top + step * lines.len() as i32
            };
            let (font, line) = (self.room.font, self.room.line());
            let below_title = write(&self.title, self.margin, title_font(self.room), title_font(self.room) + 5, INK);
            write(&self.subtitle, below_title, font, line, FAINT);
            self.legend.draw(&canvas, self.margin, self.legend_top() + self.margin / 4);
            write(&self.caption, self.content_top() + self.content_height, font, line, FAINT);
            let area = canvas.area.clone().shrink((self.margin, self.content_top()), (width, height));
            self.content.draw(&Canvas { area, font }, self.room, self.content_height);
            let _ = canvas.area.present();
        }
        svg.replacen('>', &format!(">{DARK_SCHEME}"), 1)
    }
}

/// How many panels stand side by side, so that each is at least `least_width` wide and the last row is not nearly empty.
pub(crate) fn columns(panels: usize, width: i32, least_width: i32) -> usize {
    let most = (width / least_width.max(1)).max(1) as usize;
    panels.div_ceil(panels.div_ceil(most).max(1)).max(1)
}
