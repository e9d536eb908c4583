//! The frame, colours and marks that all charts share.

use crate::Figure;
use plotters::coord::Shift;
use plotters::prelude::*;
pub(crate) use plotters::style::text_anchor::HPos;
use plotters::style::text_anchor::{Pos, VPos};

pub(crate) const WIDTH: i32 = 900;
pub(crate) const MARGIN: i32 = 20;

/// Text has no known width in an SVG, so each character is allowed this much.
pub(crate) const LETTER: i32 = 7;

const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);
pub(crate) const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
pub(crate) const FAINT: RGBColor = RGBColor(0x59, 0x63, 0x6e);
pub(crate) const RULE: RGBColor = RGBColor(0xe1, 0xe4, 0xe8);

/// Swaps the four colours above in a dark viewer. Every other colour reads on both papers.
const DARK_SCHEME: &str = "<style>@media (prefers-color-scheme:dark){\
    [fill='#FFFFFF']{fill:#0d1117}[fill='#1F2328']{fill:#e6edf3}[fill='#59636E']{fill:#9da7b3}\
    [stroke='#1F2328']{stroke:#e6edf3}[stroke='#59636E']{stroke:#9da7b3}[stroke='#E1E4E8']{stroke:#30363d}}</style>";

/// From the colour-blind-safe sets of Okabe and Ito and of Paul Tol. Marker shapes differ as well.
const PALETTE: [u32; 11] =
    [0x888888, 0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x999933, 0x7766dd, 0xee3377, 0x44aa99];

/// Shares no factor with the number of colours, so that 44 styles in a row all differ.
const MARKERS: usize = 4;

/// Keeps each style unless an earlier one has its colour. Then it takes the next that has a colour of
/// its own or, once those are used up, a marker.
pub(crate) fn distinct(styles: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut chosen: Vec<usize> = Vec::new();
    for style in styles {
        let period = if chosen.len() < PALETTE.len() { PALETTE.len() } else { PALETTE.len() * MARKERS };
        let is_free = |next: &usize| chosen.iter().all(|taken| taken % period != next % period);
        chosen.push((style..style + period).find(is_free).unwrap_or(style));
    }
    chosen
}

pub(crate) fn colour(style: usize) -> RGBColor {
    let [_, red, green, blue] = PALETTE[style % PALETTE.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

pub(crate) type Pixel = (i32, i32);

/// The body's area. Drawing into a string cannot fail, so the marks return nothing.
pub(crate) struct Canvas<'a>(pub(crate) DrawingArea<SVGBackend<'a>, Shift>);

/// At most `most` characters, and none that XML forbids.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    let cut = text.chars().count() > most;
    let letters = text.chars().map(|letter| {
        if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { letter }
    });
    letters.take(most - usize::from(cut)).chain(cut.then_some('…')).collect()
}

/// The same, keeping both ends: long names often differ only at theirs.
pub(crate) fn shorten_middle(text: &str, most: usize) -> String {
    let count = text.chars().count();
    let end: String = text.chars().skip(count.saturating_sub(most / 2)).collect();
    if count > most { shorten(text, most - most / 2) + &shorten(&end, most) } else { shorten(text, most) }
}

impl Canvas<'_> {
    fn write(&self, text: &str, at: Pixel, style: TextStyle<'_>, anchor: HPos) {
        let _ = self.0.draw_text(&shorten(text, 150), &style.pos(Pos::new(anchor, VPos::Center)), at);
    }

    pub(crate) fn text(&self, text: &str, at: Pixel, anchor: HPos, colour: RGBColor) {
        self.write(text, at, font(colour), anchor);
    }

    /// Text whose letters take about a sixth less than [`LETTER`].
    pub(crate) fn small_text(&self, text: &str, at: Pixel, anchor: HPos, colour: RGBColor) {
        self.write(text, at, ("sans-serif", 12).into_font().color(&colour), anchor);
    }

    pub(crate) fn line(&self, points: Vec<Pixel>, colour: RGBColor, width: u32) {
        let _ = self.0.draw(&PathElement::new(points, colour.stroke_width(width)));
    }

    pub(crate) fn dashes(&self, points: Vec<Pixel>, colour: RGBColor) {
        let _ = self.0.draw(&plotters::element::DashedPathElement::new(points, 6, 5, colour.stroke_width(1)));
    }

    pub(crate) fn rectangle(&self, corners: [Pixel; 2], colour: impl Color) {
        let _ = self.0.draw(&Rectangle::new(corners, colour.filled()));
    }

    pub(crate) fn marker(&self, at: Pixel, style: usize) {
        let _ = self.0.draw(&marker(at, style));
    }
}

pub(crate) fn font(colour: RGBColor) -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(&colour)
}

pub(crate) fn marker<'a>((x, y): Pixel, style: usize) -> DynElement<'static, SVGBackend<'a>, Pixel> {
    let fill = colour(style).filled();
    match style % MARKERS {
        0 => Circle::new((x, y), 4, fill).into_dyn(),
        1 => Rectangle::new([(x - 4, y - 4), (x + 4, y + 4)], fill).into_dyn(),
        2 => TriangleMarker::new((x, y), 6, fill).into_dyn(),
        _ => Polygon::new(vec![(x - 5, y), (x, y - 5), (x + 5, y), (x, y + 5)], fill).into_dyn(),
    }
}

/// Breaks `text` at spaces into lines that fit the width.
fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < 135 => *line += &format!(" {word}"),
            _ => lines.push(shorten(word, 135)),
        }
    }
    lines
}

pub(crate) fn render(figure: &Figure, body_height: i32, draw: impl FnOnce(&Canvas<'_>)) -> String {
    const LINE: i32 = 17;
    let subtitle = wrap(&figure.subtitle);
    let caption = wrap(&figure.caption);
    let top = 48 + LINE * subtitle.len() as i32;
    let height = top + body_height + LINE * caption.len() as i32 + MARGIN;
    let mut svg = String::new();
    {
        let page = Canvas(SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area());
        let _ = page.0.fill(&PAPER);
        page.write(&shorten(&figure.title, 90), (MARGIN, 24), ("sans-serif", 21).into_font().color(&INK), HPos::Left);
        for (lines, first) in [(&subtitle, 47), (&caption, top + body_height + LINE / 2)] {
            lines
                .iter()
                .zip(0..)
                .for_each(|(line, row)| page.text(line, (MARGIN, first + LINE * row), HPos::Left, FAINT));
        }
        draw(&Canvas(page.0.clone().shrink((0, top), (WIDTH, body_height))));
        let _ = page.0.present();
    }
    svg.replacen('>', &format!(">{DARK_SCHEME}"), 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_series_share_colour_and_marker() {
        let styles = distinct([1, 12, 45, 1].into_iter().cycle().take(30));
        let looks = std::collections::HashSet::<_>::from_iter(
            styles.iter().map(|&style| (colour(style).rgb(), style % MARKERS)),
        );
        assert_eq!(looks.len(), 30);
        assert_ne!(colour(styles[0]), colour(styles[1]));
    }
}
