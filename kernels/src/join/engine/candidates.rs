//! From the entries that a table of row numbers found to matches, in passes that each prefetch for themselves.

use super::duplicates::Duplicates;
use super::found::{AHEAD, BATCH, Candidates};
use super::output::{Output, out_of_line};
use super::row::BuildRows;
use crate::join::Match;
use crate::key::Key;
use crate::key::Sought;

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
        let mut members = Candidates::new();
        let mut len = 0;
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
    pub fn confirm_entries<'p, 'a, K: Key<'a>>(
        &mut self,
        (rows, duplicates): (&BuildRows<'a, K>, &Duplicates),
        (keys, found): (&[impl Sought<'p, K>; BATCH], &mut Candidates),
        prefetch: bool,
        search: impl Fn(usize) -> Option<u32>,
    ) {
        let rows = *rows;
        let mut len = 0;
        let mut doubts = 0;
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
                        && keys[probe as usize % BATCH].is(rows.key(row))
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
                    && keys[probe as usize % BATCH].is(rows.key(row))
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
