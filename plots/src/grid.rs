//! Tiles with their values.

use crate::canvas::{Canvas, FAINT, HPos, INK, LETTER, MARGIN, WIDTH, colour, shorten};
use plotters::style::RGBColor;

/// Tiles are light in both schemes, so their text is not `INK`, which a dark scheme swaps.
const TILE_INK: RGBColor = RGBColor(0x11, 0x11, 0x11);
const NEUTRAL: RGBColor = RGBColor(0xf4, 0xf4, 0xf4);
pub(crate) const FASTER: RGBColor = RGBColor(0x43, 0x93, 0xc3);
pub(crate) const SLOWER: RGBColor = RGBColor(0xe6, 0x77, 0x22);

const HEADER: i32 = 50;
const LONGEST_LABEL: usize = 56;

/// How a tile is coloured.
#[derive(Clone, Copy, Debug)]
pub enum Fill {
    /// Blue above 1.0x and orange below, at full strength from 4x and from a quarter.
    Ratio(f64),
    /// A tint of a series' colour.
    Style(usize),
    /// No colour, for a figure that is not a finding.
    Unclear,
}

/// One tile.
#[derive(Clone, Debug)]
pub struct Tile {
    /// One or two lines.
    pub lines: Vec<String>,
    /// Its colour.
    pub fill: Fill,
}

/// Rows of tiles.
#[derive(Clone, Debug)]
pub struct Grid {
    /// Above the columns' labels.
    pub x_label: String,
    /// Above the rows' labels.
    pub y_label: String,
    /// The columns' labels.
    pub columns: Vec<String>,
    /// Each row's label and tiles; `None` where nothing was measured.
    pub rows: Vec<(String, Vec<Option<Tile>>)>,
}

impl Fill {
    fn colour(self) -> Option<RGBColor> {
        let (full, strength) = match self {
            Self::Ratio(ratio) => {
                (if ratio < 1.0 { SLOWER } else { FASTER }, (ratio.log2().abs() / 2.0).min(1.0).powf(0.75))
            }
            Self::Style(style) => (colour(style), 0.5),
            Self::Unclear => return None,
        };
        let blend = |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * strength) as u8;
        Some(RGBColor(blend(NEUTRAL.0, full.0), blend(NEUTRAL.1, full.1), blend(NEUTRAL.2, full.2)))
    }
}

impl Grid {
    fn row_height(&self) -> i32 {
        let lines =
            self.rows.iter().flat_map(|(_, tiles)| tiles).flatten().map(|tile| tile.lines.len()).max().unwrap_or(1);
        16 * lines as i32 + if self.rows.len() > 10 { 7 } else { 18 }
    }

    pub(crate) fn height(&self) -> i32 {
        HEADER + self.row_height() * self.rows.len() as i32 + 14
    }

    pub(crate) fn draw(&self, canvas: &Canvas<'_>) {
        let longest = self
            .rows
            .iter()
            .map(|(label, _)| label)
            .chain([&self.y_label])
            .map(|label| label.chars().count())
            .max()
            .unwrap_or(0);
        let left = MARGIN + LETTER * longest.min(LONGEST_LABEL) as i32 + 10;
        let width = ((WIDTH - MARGIN - left) / self.columns.len().max(1) as i32).min(170);
        let height = self.row_height();
        let room = (width / LETTER).max(2) as usize;
        let middle = |column: i32| left + column * width + width / 2;
        canvas.text(&self.x_label, (left + width * self.columns.len() as i32 / 2, 8), HPos::Center, FAINT);
        canvas.text(&self.y_label, (left - 10, HEADER - 11), HPos::Right, FAINT);
        let is_crowded = self.columns.iter().any(|label| label.chars().count() > room);
        let heading = if is_crowded { Canvas::small_text } else { Canvas::text };
        for (label, column) in self.columns.iter().zip(0..) {
            let (above, below) = label
                .split_once('-')
                .filter(|_| label.len() > room)
                .map_or((String::new(), &label[..]), |(first, rest)| (format!("{first}-"), rest));
            // The hyphen goes before any letter does.
            let above = if above.len() > room + 1 { above.trim_end_matches('-') } else { &above };
            heading(canvas, &shorten(above, room + 1), (middle(column), HEADER - 26), HPos::Center, INK);
            heading(canvas, &shorten(below, room + 1), (middle(column), HEADER - 11), HPos::Center, INK);
        }
        for ((label, tiles), row) in self.rows.iter().zip(0..) {
            let top = HEADER + row * height;
            canvas.text(&shorten(label, LONGEST_LABEL), (left - 10, top + height / 2), HPos::Right, INK);
            for (tile, column) in tiles.iter().zip(0..) {
                let Some(tile) = tile else {
                    canvas.text("–", (middle(column), top + height / 2), HPos::Center, FAINT);
                    continue;
                };
                let corners =
                    [(left + column * width + 1, top + 1), (left + (column + 1) * width - 1, top + height - 1)];
                let ink =
                    tile.fill.colour().inspect(|&fill| canvas.rectangle(corners, fill)).map_or(FAINT, |_| TILE_INK);
                for (line, index) in tile.lines.iter().zip(0..) {
                    let y = top + height / 2 + 16 * index - 8 * (tile.lines.len() as i32 - 1);
                    canvas.text(&shorten(line, room + 1), (middle(column), y), HPos::Center, ink);
                }
            }
        }
    }
}
