//! The rows of a window that have passed every term so far.

use crate::column::{Bitmap, WINDOW};
use crate::isa::Wide;
use crate::scatter::spread::{Spread, list_few};
use std::ops::Range;

/// In a sparse selection, few words have more rows than this.
const FEW: usize = 4;

pub(super) struct Selection {
    pub(super) bits: Bitmap,
    pub(super) count: usize,
    /// The numbers of the rows, made when a column first asks.
    list: [u16; WINDOW + 64],
    is_listed: bool,
    /// Likewise the ranges that hold them; empty until then.
    ranges: Vec<Range<usize>>,
}

impl Selection {
    pub(super) fn new() -> Self {
        Self { bits: Bitmap::default(), count: 0, list: [0; _], is_listed: false, ranges: Vec::with_capacity(WINDOW) }
    }

    pub(super) fn select_all(&mut self, rows: usize) {
        self.bits.start();
        self.bits.finish(rows);
        self.count = rows;
        self.is_listed = false;
        self.ranges.clear();
    }

    #[inline(always)]
    pub(super) fn is_all(&self) -> bool {
        self.count == self.bits.rows()
    }

    /// Whether fewer than one row in `rows` is selected.
    #[inline(always)]
    pub(super) fn is_rarer_than(&self, rows: usize) -> bool {
        self.count * rows < self.bits.rows()
    }

    /// Keeps the rows whose bit is set in what `passing` gives for their word.
    #[inline(always)]
    pub(super) fn narrow(&mut self, mut passing: impl FnMut(usize) -> u64) {
        self.bits.words_mut().iter_mut().enumerate().for_each(|(word, bits)| *bits &= passing(word));
        self.count = self.bits.count();
        self.is_listed = false;
    }

    /// Keeps the rows that pass, each given with its place in the list. No branch depends on a row.
    #[inline(always)]
    pub(super) fn retain(&mut self, tier: impl Spread, passes: impl Fn(usize, usize) -> bool) {
        self.list(tier);
        let mut kept = 0;
        for place in 0..self.count.min(WINDOW) {
            let row = self.list[place];
            let passes = passes(place, row.into());
            self.list[kept % WINDOW] = row;
            kept += usize::from(passes);
            self.bits.clear_one_if(row.into(), !passes);
        }
        self.count = kept;
    }

    #[inline(always)]
    pub(super) fn list(&mut self, tier: impl Spread) -> &[u16] {
        if !std::mem::replace(&mut self.is_listed, true) {
            let is_sparse = self.is_rarer_than(2 * 64 / FEW);
            let mut listed = 0;
            for (word, &bits) in self.bits.words().iter().enumerate() {
                let out = self.list[listed..].first_chunk_mut().expect("the list has a word of slack");
                let first_row = word as u16 * 64;
                listed += if is_sparse && bits.count_ones() as usize <= FEW {
                    list_few::<FEW>(bits, first_row, out)
                } else {
                    tier.list(bits, first_row, out)
                };
            }
        }
        &self.list[..self.count]
    }

    /// Ranges that cover the rows, with at least `gap` rows between any two. Every term must have been tested.
    pub(super) fn ranges(&mut self, gap: u16) -> &[Range<usize>] {
        if self.ranges.is_empty() {
            self.list(Wide);
            let groups = self.list[..self.count].chunk_by(|row, next| next - row <= gap);
            self.ranges.extend(groups.map(|rows| rows[0].into()..usize::from(rows[rows.len() - 1]) + 1));
        }
        &self.ranges
    }
}
