//! Duplicates kept together, for tables whose slots hold a number.
//!
//! While no key repeats, a slot's *entry* is its row's number. Otherwise the row numbers are sorted into
//! one run for each key, and an entry is where its run starts:
//!
//! ```text
//! row      0  1  2  3  4
//! key      a  b  a  c  a
//! runs     0  4  2· 1· 3·        a dot marks the last of a run
//! entries  a: 0   b: 3   c: 4
//! ```

use crate::join::Config;
use crate::memory::{Array, Block};

/// Row numbers are below 2³⁰, which leaves the top bit for a flag.
const FLAG: u32 = 1 << 31;

/// The duplicates that a build has met.
pub struct Noted {
    /// For the first row with a key, how many more have it. For those, [`FLAG`] and that first row.
    /// Empty until a key repeats.
    links: Array<u32>,
    rows: usize,
    is_needed: bool,
    allocate: fn(usize) -> Block,
}

/// The runs, or nothing if no key repeats.
#[derive(Default)]
pub struct Duplicates(Array<u32>);

impl Noted {
    /// For a build side of this many rows.
    pub fn new(rows: usize, config: &Config) -> Self {
        Self { links: Array::default(), rows, is_needed: !config.kind.needs_one_match(), allocate: config.allocate }
    }

    /// Row `duplicate` has the key of the earlier row `first`.
    #[inline(always)]
    pub fn note(&mut self, first: u32, duplicate: u32) {
        if self.is_needed {
            if self.links.is_empty() {
                self.links = Array::new(self.rows, self.allocate);
            }
            self.links[first as usize] += 1;
            self.links[duplicate as usize] = FLAG | first;
        }
    }

    /// Makes the runs. If there are any, `renumber` gets the entry of each first row, by its number.
    pub fn finish(mut self, renumber: impl FnOnce(&[u32])) -> Duplicates {
        let links = &mut self.links[..];
        let mut end = 0;
        let mut runs = Array::<u32>::new(links.len(), self.allocate);
        // A first row reserves its run. Its link then counts down from the run's end as the others
        // fill it, and so ends at the start.
        for number in 0..links.len() {
            let link = links[number];
            if link & FLAG == 0 {
                runs[(end + link) as usize] = FLAG;
                runs[end as usize] |= number as u32;
                (links[number], end) = (end + link, end + link + 1);
            } else {
                let free = &mut links[(link & !FLAG) as usize];
                runs[*free as usize] |= number as u32;
                *free -= 1;
            }
        }
        if !links.is_empty() {
            renumber(links);
        }
        Duplicates(runs)
    }
}

impl Duplicates {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of an entry's first row; one that no row has if there is no such entry.
    #[inline(always)]
    pub fn first_row(&self, entry: u32) -> u32 {
        if self.is_empty() { entry } else { self.0.get(entry as usize).map_or(u32::MAX, |row| row & !FLAG) }
    }

    /// The row at `place` of the runs, and whether it is the last of its run.
    #[inline(always)]
    pub(super) fn member(&self, place: u32) -> (u32, bool) {
        let member = self.0[place as usize];
        (member & !FLAG, member & FLAG != 0)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, entry: u32) {
        crate::memory::prefetch_outer(self.0.as_ptr().wrapping_add(entry as usize));
    }

    /// Bytes allocated.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}
