//! The buffer of matches that every table writes to, and how a table of pointers fills it.

use super::found::{AHEAD, BATCH};
use crate::key::Sought;

use super::chains::Chains;
use super::row::{BuildRows, Row};
use crate::join::Match;
use crate::key::Key;

/// The matches of one batch. `probe` is a key's place in the batch.
pub struct Output<'o> {
    pub(super) buffer: &'o mut [Match; BATCH],
    pub(super) len: usize,
    pub(super) drain: &'o mut dyn FnMut(&mut [Match]),
    /// A semi or anti join wants one match per probe.
    pub(crate) first_only: bool,
    /// An outer join's flag per build row, for tables without flags of their own; else empty.
    pub(super) matched: &'o mut [bool],
}

impl Output<'_> {
    pub(super) fn flush(&mut self) {
        (self.drain)(&mut self.buffer[..self.len]);
        self.len = 0;
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, probe: usize, payload: u32) {
        if self.len >= BATCH {
            self.flush();
        }
        self.buffer[self.len % BATCH] = Match { probe: probe as u32, payload };
        self.len += 1;
    }

    /// Emits `row` and the duplicates chained to it.
    #[inline(always)]
    pub fn push_chain<'a, K: Key<'a>>(
        &mut self,
        probe: usize,
        rows: &BuildRows<'a, K>,
        chains: &Chains,
        row: Row<'a, K>,
    ) {
        self.push(probe, row.payload());
        if self.first_only || chains.is_empty() && self.matched.is_empty() {
            return;
        }
        let mut number = rows.number(row);
        loop {
            if let Some(matched) = self.matched.get_mut(number as usize) {
                *matched = true;
            }
            let Some(next) = chains.after(number) else { break };
            number = next;
            self.push(probe, rows.row(number).payload());
        }
    }

    /// Compares each candidate's key and emits it. `resolve` gives a candidate's probe and row.
    /// Where the keys differ, `search` looks the probe up in full.
    #[inline(always)]
    pub fn confirm<'p, 'a, K: Key<'a>, C: Copy>(
        &mut self,
        (rows, chains): (&BuildRows<'a, K>, &Chains),
        (keys, candidates): (&[impl Sought<'p, K>; BATCH], &[C]),
        prefetch: bool,
        resolve: impl Fn(C) -> (usize, Row<'a, K>),
        search: impl Fn(usize) -> Option<Row<'a, K>>,
    ) {
        let rows = *rows;
        let is_single = self.matched.is_empty() && (self.first_only || chains.is_empty());
        if is_single && self.len == 0 {
            // At most one match per probe fits the buffer, so this loop needs no test for room.
            let buffer = &mut *self.buffer;
            let mut len = 0;
            for_confirmed(
                &rows,
                (keys, candidates),
                prefetch,
                resolve,
                search,
                #[inline(always)]
                |probe, row| {
                    buffer[len % BATCH] = Match { probe: probe as u32, payload: row.payload() };
                    len += 1;
                },
            );
            self.len = len;
        } else {
            for_confirmed(&rows, (keys, candidates), prefetch, resolve, search, |probe, row| {
                self.push_chain(probe, &rows, chains, row)
            });
        }
    }
}

#[inline(always)]
fn for_confirmed<'p, 'a, K: Key<'a>, C: Copy>(
    rows: &BuildRows<'a, K>,
    (keys, candidates): (&[impl Sought<'p, K>; BATCH], &[C]),
    prefetch: bool,
    resolve: impl Fn(C) -> (usize, Row<'a, K>),
    search: impl Fn(usize) -> Option<Row<'a, K>>,
    mut emit: impl FnMut(usize, Row<'a, K>),
) {
    let ahead = if prefetch { AHEAD.min(candidates.len()) } else { candidates.len() };
    if prefetch {
        candidates[..ahead].iter().for_each(|&candidate| resolve(candidate).1.prefetch());
    }
    for (index, &candidate) in candidates.iter().enumerate() {
        if let Some(&later) = candidates.get(index + ahead) {
            resolve(later).1.prefetch();
        }
        let (probe, row) = resolve(candidate);
        if keys[probe % BATCH].is(rows.key(row)) {
            emit(probe, row);
        } else if let Some(row) = out_of_line(&search, probe) {
            emit(probe, row);
        }
    }
}

/// Keeps a rare search from taking the loop's registers.
#[cold]
#[inline(never)]
pub(super) fn out_of_line<R>(search: &impl Fn(usize) -> R, probe: usize) -> R {
    search(probe)
}
