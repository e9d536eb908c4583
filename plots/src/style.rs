//! Colours, markers and dashes.

use plotters::style::RGBColor;

pub(crate) const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);
pub(crate) const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
pub(crate) const FAINT: RGBColor = RGBColor(0x59, 0x63, 0x6e);
pub(crate) const RULE: RGBColor = RGBColor(0xe1, 0xe4, 0xe8);
pub(crate) const FASTER: RGBColor = RGBColor(0x43, 0x93, 0xc3);
pub(crate) const SLOWER: RGBColor = RGBColor(0xe6, 0x77, 0x22);

/// Swaps the first four colours above in a dark viewer. Every other colour reads on both papers.
pub(crate) const DARK_SCHEME: &str = "<style>@media (prefers-color-scheme:dark){\
    [fill='#FFFFFF']{fill:#0d1117}[fill='#1F2328']{fill:#e6edf3}[fill='#59636E']{fill:#9da7b3}\
    [stroke='#1F2328']{stroke:#e6edf3}[stroke='#59636E']{stroke:#9da7b3}[stroke='#E1E4E8']{stroke:#30363d}}</style>";

/// From the colour-blind-safe sets of Okabe and Ito and of Paul Tol. The first is grey, for baselines.
const PALETTE: [u32; COLOURS] =
    [0x888888, 0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0x7766dd, 0xd55e00, 0x999933, 0xee3377, 0x8c564b];

/// How many colours there are.
pub const COLOURS: usize = 11;
/// How many shapes of marker there are.
pub const MARKERS: usize = 5;

/// How a series looks. Each number wraps around.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    /// 0 is grey.
    pub colour: usize,
    /// The marker's shape.
    pub marker: usize,
    /// Whether the marker is only an outline.
    pub is_hollow: bool,
    /// 0 is a solid line.
    pub dash: usize,
}

impl Style {
    /// The style at `place` in a list of series that have none of their own. The first fifty all differ.
    pub fn numbered(place: usize) -> Self {
        let round = place / (COLOURS - 1);
        Self { colour: 1 + place % (COLOURS - 1), marker: place + round, ..Self::default() }
    }

    pub(crate) fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = PALETTE[self.colour % COLOURS].to_be_bytes();
        RGBColor(red, green, blue)
    }

    /// The lengths of a dash and of the gap after it.
    pub(crate) fn dashes(self) -> Option<(i32, i32)> {
        [None, Some((7, 4)), Some((2, 3)), Some((12, 3))][self.dash % 4]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbered_series_differ_in_colour_or_marker() {
        let looks = (0..50).map(Style::numbered).map(|style| (style.rgb(), style.marker % MARKERS));
        assert_eq!(looks.collect::<std::collections::HashSet<_>>().len(), 50);
    }
}
