//! From the entries that a table of row numbers found to matches, in passes that each prefetch for themselves.

use super::batch::BATCH;
use super::duplicates::Duplicates;
use super::output::{Output, out_of_line};
use super::row::BuildRows;
use crate::join::Match;
use crate::key::Key;

/// How many steps ahead a pass prefetches.
pub const AHEAD: usize = 64;

/// Probes, by their place in the batch, each with an entry as [`Duplicates`] defines it.
#[repr(C, align(64))]
pub struct Candidates {
    pub(crate) probes: [u32; BATCH + AHEAD],
    pub(crate) entries: [u32; BATCH + AHEAD],
    /// Every probe's entry, before those that are none are dropped.
    pub(crate) unsifted: [[u32; 8]; BATCH / 8],
    /// How many; at most [`BATCH`].
    pub len: usize,
}

impl Candidates {
    pub(super) fn new() -> Self {
        Self { probes: [0; _], entries: [0; _], unsifted: [[0; _]; _], len: 0 }
    }

    /// Sets candidate number `index`.
    #[inline(always)]
    pub fn set(&mut self, index: usize, probe: u32, entry: u32) {
        (self.probes[index % BATCH], self.entries[index % BATCH]) = (probe, entry);
    }

    /// The probe and the entry of candidate number `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> (u32, u32) {
        (self.probes[index % BATCH], self.entries[index % BATCH])
    }
}

/// Calls `visit` with each index below `len`, while the row whose number stands [`AHEAD`] later is fetched.
#[inline(always)]
fn for_rows<'a, K: Key<'a>>(
    rows: &BuildRows<'a, K>,
    (numbers, len): (&[u32; BATCH + AHEAD], usize),
    prefetch: bool,
    mut visit: impl FnMut(usize),
) {
    if !prefetch {
        // `for_each` would be a call, which keeps the state of `visit` in memory.
        for index in 0..len.min(BATCH) {
            visit(index);
        }
        return;
    }
    numbers[..AHEAD].iter().for_each(|&number| rows.prefetch(number));
    for index in 0..len.min(BATCH) {
        rows.prefetch(numbers[index + AHEAD]);
        visit(index);
    }
}

impl Output<'_> {
    /// Emits candidates whose entries are the numbers of their matching rows.
    #[inline(always)]
    fn push_rows<'a, K: Key<'a>>(&mut self, rows: BuildRows<'a, K>, found: &Candidates, prefetch: bool) {
        if self.len > 0 {
            self.flush();
        }
        let buffer = &mut *self.buffer;
        for_rows(
            &rows,
            (&found.entries, found.len),
            prefetch,
            #[inline(always)]
            |index| {
                buffer[index] = Match { probe: found.probes[index], payload: rows.row(found.entries[index]).payload() };
            },
        );
        self.len = found.len;
        if !self.matched.is_empty() {
            found.entries[..found.len].iter().for_each(|&number| self.matched[number as usize] = true);
        }
    }

    /// Emits every row of candidates that are known to match.
    #[inline(never)]
    pub fn push_entries<'a, K: Key<'a>>(
        &mut self,
        (rows, duplicates): (&BuildRows<'a, K>, &Duplicates),
        found: &Candidates,
        prefetch: bool,
    ) {
        if duplicates.is_empty() {
            return self.push_rows(*rows, found, prefetch);
        }
        let (mut members, mut len) = (Candidates::new(), 0);
        for (index, (&probe, &entry)) in found.probes.iter().zip(&found.entries[..found.len]).enumerate() {
            duplicates.prefetch(found.entries[index + AHEAD]);
            for place in entry.. {
                let (number, is_last) = duplicates.member(place);
                members.set(len, probe, number);
                len += 1;
                if len == BATCH {
                    members.len = std::mem::take(&mut len);
                    self.push_rows(*rows, &members, prefetch);
                }
                if is_last {
                    break;
                }
            }
        }
        members.len = len;
        self.push_rows(*rows, &members, prefetch);
    }

    /// Compares each candidate's key, and emits its rows. Where the keys differ, or there is no such
    /// entry, `search` looks the probe up in full.
    #[inline(always)]
    pub fn confirm_entries<'a, K: Key<'a>>(
        &mut self,
        (rows, duplicates): (&BuildRows<'a, K>, &Duplicates),
        (keys, found): (&[K; BATCH], &mut Candidates),
        prefetch: bool,
        search: impl Fn(usize) -> Option<u32>,
    ) {
        let (rows, mut len, mut doubts) = (*rows, 0, 0);
        // The probes to search for wait until the end, since a call in the loop would take its registers.
        let mut doubtful = [0_u16; BATCH];
        if duplicates.is_empty() && self.matched.is_empty() && self.len == 0 {
            // At most one match for each probe, whose payload lies beside the key: one pass does it all.
            let buffer = &mut *self.buffer;
            for_rows(
                &rows,
                (&found.entries, found.len),
                prefetch,
                #[inline(always)]
                |index| {
                    let probe = found.probes[index];
                    if let Some(row) = rows.get(found.entries[index])
                        && rows.key(row) == keys[probe as usize % BATCH]
                    {
                        buffer[len % BATCH] = Match { probe, payload: row.payload() };
                        len += 1;
                    } else {
                        crate::unlikely();
                        doubtful[doubts % BATCH] = probe as u16;
                        doubts += 1;
                    }
                },
            );
            self.len = len;
            for &probe in &doubtful[..doubts] {
                if let Some(number) = out_of_line(&search, probe.into()) {
                    self.push(probe.into(), rows.row(number).payload());
                }
            }
            return;
        }
        let mut firsts = [0; BATCH + AHEAD];
        firsts
            .iter_mut()
            .zip(&found.entries[..found.len])
            .for_each(|(first, &entry)| *first = duplicates.first_row(entry));
        for_rows(
            &rows,
            (&firsts, found.len),
            prefetch,
            #[inline(always)]
            |index| {
                let (probe, entry) = found.get(index);
                if let Some(row) = rows.get(firsts[index])
                    && rows.key(row) == keys[probe as usize % BATCH]
                {
                    found.set(len, probe, entry);
                    len += 1;
                } else {
                    crate::unlikely();
                    doubtful[doubts % BATCH] = probe as u16;
                    doubts += 1;
                }
            },
        );
        for &probe in &doubtful[..doubts] {
            if let Some(entry) = out_of_line(&search, probe.into()) {
                found.set(len, probe.into(), entry);
                len += 1;
            }
        }
        found.len = len;
        self.push_entries((&rows, duplicates), found, prefetch && !duplicates.is_empty());
    }
}
