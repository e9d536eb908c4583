//! Tiles with their values, in one panel or several.

use crate::canvas::{Canvas, HPos, Pixel};
use crate::legend::Symbol;
use crate::page::{Content, Room, columns};
use crate::style::{FAINT, FASTER, INK, SLOWER, Style};
use crate::text::{shorten, width, without_overlaps, wrap};
use plotters::style::{Color, RGBColor};

/// Tiles are light in both schemes, so their text is not `INK`, which a dark scheme swaps.
const TILE_INK: RGBColor = RGBColor(0x11, 0x11, 0x11);
const NEUTRAL: RGBColor = RGBColor(0xf0, 0xf0, 0xf0);
const PANEL_GAP: i32 = 12;
const WIDEST_TILE: i32 = 190;
/// Text in a tile may shrink to this size before it is shortened or left out.
const SMALLEST_FONT: i32 = 9;

/// How a tile is coloured.
#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// From orange at -1, through grey, to blue at 1.
    Shade(f64),
    /// A tint of a series' colour.
    Winner(Style),
    /// Grey, with a stripe for each of the series that tie.
    Tie(Vec<Style>),
    /// No colour, for a figure that is not a finding.
    Unclear,
}

/// One tile.
#[derive(Clone, Debug)]
pub struct Tile {
    /// Its text.
    pub lines: Vec<String>,
    /// What it says instead where that does not fit.
    pub short: String,
    /// Its colour.
    pub fill: Fill,
}

/// One facet.
#[derive(Clone, Debug)]
pub struct GridPanel {
    /// Above it; empty for an only panel.
    pub title: String,
    /// A row of tiles for each of the grid's rows; `None` where nothing was measured.
    pub tiles: Vec<Vec<Option<Tile>>>,
}

/// Rows of tiles.
#[derive(Clone, Debug)]
pub struct Grid {
    /// Under the columns' labels.
    pub x_label: String,
    /// Beside the rows' labels.
    pub y_label: String,
    /// The columns' labels.
    pub columns: Vec<String>,
    /// The rows' labels, from the top.
    pub rows: Vec<String>,
    /// Whether the columns are numbers in order, so that some of their labels may be left out.
    pub has_numeric_columns: bool,
    /// What the colours mean.
    pub key: Vec<(Fill, String)>,
    /// The facets.
    pub panels: Vec<GridPanel>,
}

impl Fill {
    fn colour(&self) -> Option<RGBColor> {
        let (full, strength) = match *self {
            Self::Shade(shade) => (if shade < 0.0 { SLOWER } else { FASTER }, shade.abs().min(1.0).powf(0.75)),
            Self::Winner(style) => (style.rgb(), 0.55),
            Self::Tie(_) => (NEUTRAL, 0.0),
            Self::Unclear => return None,
        };
        let blend = |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * strength) as u8;
        Some(RGBColor(blend(NEUTRAL.0, full.0), blend(NEUTRAL.1, full.1), blend(NEUTRAL.2, full.2)))
    }
}

impl Tile {
    fn draw(&self, canvas: &Canvas<'_>, (left, top): Pixel, (tile_width, height): Pixel) {
        let gap = i32::from(tile_width > 8 && height > 8);
        let (right, mut bottom) = (left + tile_width - gap, top + height - gap);
        let fill =
            self.fill.colour().inspect(|&fill| canvas.rectangle([(left + gap, top + gap), (right, bottom)], fill));
        if let Fill::Tie(styles) = &self.fill {
            let edge = |place: usize| left + gap + (tile_width - 2 * gap) * place as i32 / styles.len() as i32;
            for (place, style) in styles.iter().enumerate() {
                canvas.rectangle([(edge(place), bottom - 4), (edge(place + 1), bottom)], style.rgb());
            }
            bottom -= 4;
        }
        let fits = |&(lines, size): &(&[String], i32)| {
            lines.len() as i32 * (size + 2) - 2 <= bottom - top
                && lines.iter().all(|line| width(line, size) + 3 <= tile_width)
        };
        let sizes = |lines| (SMALLEST_FONT..=canvas.font).rev().map(move |size| (lines, size));
        let Some((lines, size)) = sizes(&self.lines[..]).chain(sizes(std::slice::from_ref(&self.short))).find(fits)
        else {
            return;
        };
        for (line, place) in lines.iter().zip(0..) {
            let y = (top + bottom + 1) / 2 + (size + 2) * (2 * place + 1 - lines.len() as i32) / 2;
            canvas.sized_text(line, size, (left + tile_width / 2, y), HPos::Center, fill.map_or(FAINT, |_| TILE_INK));
        }
    }
}

/// Where the parts of a grid lie, as far as its width decides.
struct Layout {
    /// The room for the rows' labels, and where the first panel starts.
    label_width: i32,
    left: i32,
    panels_across: usize,
    tile_width: i32,
    heading_lines: usize,
    /// The length of the columns' labels if they stand upright, for lack of room.
    upright: Option<i32>,
}

impl Grid {
    fn tiles(&self) -> impl Iterator<Item = &Tile> {
        self.panels.iter().flat_map(|panel| &panel.tiles).flatten().flatten()
    }

    fn layout(&self, room: Room) -> Layout {
        let widest = |labels: &[String]| labels.iter().map(|label| width(label, room.font)).max().unwrap_or(0);
        let label_width = widest(&self.rows).min(room.width * 9 / 20);
        let left = label_width + 6 + if self.y_label.is_empty() { 0 } else { room.line() + 2 };
        let count = self.columns.len().max(1) as i32;
        // A wide chart has room for the whole text of each tile, and a narrow one for the short form.
        let needed = |tile: &Tile| if room.font < 12 { width(&tile.short, SMALLEST_FONT) } else { widest(&tile.lines) };
        let least_tile = self.tiles().map(needed).max().unwrap_or(0) + 3;
        let panels_across = columns(self.panels.len(), room.width - left + PANEL_GAP, count * least_tile + PANEL_GAP);
        let panel_width = (room.width - left + PANEL_GAP) / panels_across as i32 - PANEL_GAP;
        let tile_width = (panel_width / count).clamp(1, WIDEST_TILE);
        let headings = self.panels.iter().map(|panel| wrap(&panel.title, room.font, tile_width * count, 3).len());
        let is_crowded = !self.has_numeric_columns && widest(&self.columns) + 4 > tile_width;
        let upright = is_crowded.then(|| widest(&self.columns).min(14 * room.font));
        Layout { label_width, left, panels_across, tile_width, heading_lines: headings.max().unwrap_or(0), upright }
    }

    /// What a row of panels needs above and below its tiles.
    fn margins(layout: &Layout, room: Room) -> [i32; 2] {
        [layout.heading_lines as i32 * room.line() + 2, layout.upright.unwrap_or(room.line()) + 6]
    }

    fn x_label_height(&self, room: Room) -> i32 {
        if self.x_label.is_empty() { 0 } else { room.line() + 2 }
    }

    fn draw_labels(&self, canvas: &Canvas<'_>, layout: &Layout, (left, bottom): Pixel) {
        let place = |(label, column): (&String, i32)| {
            let length = layout.upright.map_or(width(label, canvas.font), |_| canvas.font - 4);
            let centre = column * layout.tile_width + layout.tile_width / 2;
            let end = layout.tile_width * self.columns.len() as i32;
            (left + centre.min(end + 2 - length / 2).max(length / 2 - 2), length)
        };
        let places: Vec<_> = self.columns.iter().zip(0..).map(place).collect();
        for ((label, (x, _)), _) in
            self.columns.iter().zip(&places).zip(without_overlaps(&places)).filter(|each| each.1)
        {
            match layout.upright {
                Some(length) => {
                    canvas.upward_text(&shorten(label, canvas.font, length), (*x, bottom + 4), HPos::Right, INK)
                }
                None => canvas.text(label, (*x, bottom + canvas.font / 2 + 4), HPos::Center, INK),
            }
        }
    }
}

impl Content for Grid {
    fn legend(&self) -> Vec<(Symbol, String)> {
        let entry = |(fill, label): &(Fill, String)| Some((Symbol::Swatch(fill.colour()?.to_rgba()), label.clone()));
        self.key.iter().filter_map(entry).collect()
    }

    fn heights(&self, room: Room) -> [i32; 2] {
        let layout = self.layout(room);
        let panel_rows = self.panels.len().div_ceil(layout.panels_across).max(1) as i32;
        let lines = self.tiles().map(|tile| tile.lines.len()).max().unwrap_or(1) as i32;
        let has_stripes = self.tiles().any(|tile| matches!(tile.fill, Fill::Tie(_)));
        let suited = lines * (room.font + 2) + if self.rows.len() as i32 * panel_rows > 12 { 8 } else { 20 };
        [room.font + 3 + 4 * i32::from(has_stripes), suited].map(|row| {
            let panel = row * self.rows.len() as i32 + Self::margins(&layout, room).iter().sum::<i32>();
            panel_rows * panel + self.x_label_height(room)
        })
    }

    fn draw(&self, canvas: &Canvas<'_>, room: Room, height: i32) {
        let layout = self.layout(room);
        let [above, below] = Self::margins(&layout, room);
        let panel_rows = self.panels.len().div_ceil(layout.panels_across).max(1) as i32;
        let panel_height = (height - self.x_label_height(room)) / panel_rows;
        let row_height = (panel_height - above - below) / self.rows.len().max(1) as i32;
        let panel_width = layout.tile_width * self.columns.len() as i32;
        for (place, panel) in self.panels.iter().enumerate() {
            let left = layout.left + (place % layout.panels_across) as i32 * (panel_width + PANEL_GAP);
            let top = (place / layout.panels_across) as i32 * panel_height + above;
            let heading = wrap(&panel.title, room.font, panel_width, layout.heading_lines.max(1));
            for (line, up) in heading.iter().rev().zip(0..) {
                canvas.text(
                    line,
                    (left + panel_width / 2, top - room.line() / 2 - up * room.line()),
                    HPos::Center,
                    INK,
                );
            }
            for ((label, tiles), row) in self.rows.iter().zip(&panel.tiles).zip(0..) {
                let top = top + row * row_height;
                if place % layout.panels_across == 0 {
                    let label = shorten(label, room.font, layout.label_width);
                    canvas.text(&label, (left - 5, top + row_height / 2), HPos::Right, INK);
                }
                for (tile, column) in tiles.iter().zip(0..) {
                    let corner = (left + column * layout.tile_width, top);
                    let missing = Tile { lines: vec!["–".into()], short: String::new(), fill: Fill::Unclear };
                    tile.as_ref().unwrap_or(&missing).draw(canvas, corner, (layout.tile_width, row_height));
                }
            }
            self.draw_labels(canvas, &layout, (left, top + row_height * self.rows.len() as i32));
        }
        let middle = layout.left + (layout.panels_across as i32 * (panel_width + PANEL_GAP) - PANEL_GAP) / 2;
        let x_label = shorten(&self.x_label, room.font, 2 * (room.width - middle).min(middle - room.line()));
        canvas.text(&x_label, (middle, height - room.line() / 2 - 3), HPos::Center, INK);
        let y_label = shorten(&self.y_label, room.font, height);
        let half = width(&y_label, room.font) / 2;
        let y = ((height - self.x_label_height(room) + above - below) / 2).clamp(half, (height - half).max(half));
        if !y_label.is_empty() {
            canvas.upward_text(&y_label, (room.font / 2, y), HPos::Center, INK);
        }
    }
}
