//! The output buffer that every table writes to, and the chains of duplicates that most share.

use super::Match;
use super::engine::BATCH;
use super::relation::Key;
use super::row::{BuildRows, Row};

/// For each build row, the next with the same key. Empty until a key repeats.
#[derive(Default)]
pub struct Chains(Vec<u32>);

/// Row 0 comes first among its duplicates, so it is nobody's next.
const END: u32 = 0;

impl Chains {
    /// Links row `duplicate` after `first`, the earliest row with its key.
    #[inline]
    pub fn link<'a, K: Key<'a>>(&mut self, rows: &BuildRows<'a, K>, first: Row<'a, K>, duplicate: u32) {
        if self.0.is_empty() {
            self.0 = vec![END; rows.count()];
        }
        self.0[duplicate as usize] = std::mem::replace(&mut self.0[rows.number(first) as usize], duplicate);
    }

    /// Bytes allocated.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// The matches of one batch. `probe` is a key's place in the batch.
pub struct Output<'o> {
    pub(super) buffer: &'o mut [Match; BATCH],
    pub(super) len: usize,
    pub(super) drain: &'o mut dyn FnMut(&mut [Match]),
    /// A semi or anti join wants one match per probe.
    pub(super) first_only: bool,
    /// An outer join's flag per build row, for tables without flags of their own; else empty.
    pub(super) matched: &'o mut [bool],
}

/// How many candidates ahead a row is prefetched.
const ROWS_AHEAD: usize = 32;

impl Output<'_> {
    pub(super) fn flush(&mut self) {
        (self.drain)(&mut self.buffer[..self.len]);
        self.len = 0;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, probe: usize, payload: u32) {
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
        if self.first_only || chains.0.is_empty() && self.matched.is_empty() {
            return;
        }
        let mut number = rows.number(row);
        loop {
            if let Some(matched) = self.matched.get_mut(number as usize) {
                *matched = true;
            }
            number = chains.0.get(number as usize).copied().unwrap_or(END);
            if number == END {
                break;
            }
            self.push(probe, rows.row(number).payload());
        }
    }

    /// Compares each candidate's key and emits it. `resolve` gives a candidate's probe and row.
    /// Where the keys differ, `search` looks the probe up in full.
    #[inline(always)]
    pub fn confirm<'a, K: Key<'a>, C: Copy>(
        &mut self,
        (rows, chains): (&BuildRows<'a, K>, &Chains),
        (keys, candidates): (&[K; BATCH], &[C]),
        prefetch: bool,
        resolve: impl Fn(C) -> (usize, Row<'a, K>),
        search: impl Fn(usize) -> Option<Row<'a, K>>,
    ) {
        let (rows, is_single) = (*rows, self.matched.is_empty() && (self.first_only || chains.0.is_empty()));
        if is_single && self.len == 0 {
            // At most one match per probe fits the buffer, so this loop needs no test for room.
            let (buffer, mut len) = (&mut *self.buffer, 0);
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
fn for_confirmed<'a, K: Key<'a>, C: Copy>(
    rows: &BuildRows<'a, K>,
    (keys, candidates): (&[K; BATCH], &[C]),
    prefetch: bool,
    resolve: impl Fn(C) -> (usize, Row<'a, K>),
    search: impl Fn(usize) -> Option<Row<'a, K>>,
    mut emit: impl FnMut(usize, Row<'a, K>),
) {
    let ahead = if prefetch { ROWS_AHEAD.min(candidates.len()) } else { candidates.len() };
    if prefetch {
        candidates[..ahead].iter().for_each(|&candidate| resolve(candidate).1.prefetch());
    }
    for (index, &candidate) in candidates.iter().enumerate() {
        if let Some(&later) = candidates.get(index + ahead) {
            resolve(later).1.prefetch();
        }
        let (probe, row) = resolve(candidate);
        if rows.key(row) == keys[probe % BATCH] {
            emit(probe, row);
        } else if let Some(row) = out_of_line(&search, probe) {
            emit(probe, row);
        }
    }
}

/// Keeps a rare search from taking the loop's registers.
#[cold]
#[inline(never)]
fn out_of_line<R>(search: &impl Fn(usize) -> R, probe: usize) -> R {
    search(probe)
}
