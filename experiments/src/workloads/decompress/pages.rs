//! The loop under the clock, which is alike for every codec.

use crate::workloads::arena::Arena;
use crate::workloads::floor;
use crate::{Checked, Runner};
use lanebench_kernels::zstd::Page;
use lanebench_oracle::mismatch;
use lanebench_scan::file::codec::Compressed;
use std::cell::OnceCell;
use std::hint::black_box;
use std::ops::Range;

pub(super) struct Pages<'a> {
    pub(super) stored: &'a [Compressed],
    expected: Vec<OnceCell<Vec<u8>>>,
    /// It has `room` for each of two pages.
    arena: Arena,
    room: usize,
}

/// The numbers of the pages of each call.
pub(super) fn calls(
    stored: &[Compressed],
    go_together: fn(&[Compressed; 2]) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let first = Some(next).filter(|&next| next < stored.len())?;
        next += 1 + usize::from(stored[first..].first_chunk().is_some_and(go_together));
        Some(first..next)
    })
}

impl<'a> Pages<'a> {
    pub(super) fn new(stored: &'a [Compressed]) -> Self {
        let room = stored.iter().map(|page| page.full_len).max().unwrap_or(0).next_multiple_of(64);
        Self { stored, expected: vec![OnceCell::new(); stored.len()], arena: Arena::new(2 * room), room }
    }

    /// Hands `decompress` a page at a time, or two where `go_together` says so. Without an `oracle` its output is not
    /// looked at.
    pub(super) fn runner(
        &self,
        go_together: fn(&[Compressed; 2]) -> bool,
        oracle: Option<fn(&Compressed) -> Vec<u8>>,
        mut decompress: impl FnMut(&mut [Page<'_>]) -> Checked<()> + 'a,
    ) -> Runner<'_> {
        Box::new(move |turn| {
            let mut memory = self.arena.place(turn.placement);
            let audited = turn.audited(self.stored.len());
            for numbers in calls(self.stored, go_together) {
                let stored = &self.stored[numbers.clone()];
                let (first, second) = memory.split_at_mut(self.room);
                let last = &stored[stored.len() - 1];
                let mut both = [(&stored[0], first), (last, second)]
                    .map(|(page, out)| Page { frame: &page.bytes, out: &mut out[..page.full_len] });
                let pages = &mut both[..stored.len()];
                let oracle = oracle.filter(|_| audited.start < numbers.end && numbers.start < audited.end);
                let expected = |oracle: fn(&Compressed) -> Vec<u8>, number: usize| {
                    self.expected[numbers.start + number].get_or_init(|| oracle(&stored[number]))
                };
                if let Some(oracle) = oracle {
                    for (number, page) in pages.iter_mut().enumerate() {
                        turn.untimed(|| {
                            page.out.iter_mut().zip(expected(oracle, number)).for_each(|(out, right)| *out = !right)
                        });
                    }
                }
                decompress(pages)?;
                if let Some(oracle) = oracle {
                    for (number, page) in pages.iter().enumerate() {
                        turn.verify(|| mismatch::compare("byte", expected(oracle, number), page.out))?;
                    }
                }
                black_box(pages);
            }
            Ok(())
        })
    }

    pub(super) fn floor(&self) -> Runner<'_> {
        self.runner(
            |_| false,
            None,
            |pages| {
                floor::load(pages[0].frame);
                floor::store(pages[0].out);
                Ok(())
            },
        )
    }
}
