//! The loop under the clock, which is alike for every codec.

use crate::workloads::arena::Arena;
use crate::workloads::floor;
use crate::{Checked, Runner};
use lanebench_kernels::zstd::Page;
use lanebench_oracle::mismatch;
use lanebench_scan::file::codec::Compressed;
use std::cell::OnceCell;
use std::hint::black_box;

pub(super) struct Pages<'a> {
    pub(super) stored: &'a [Compressed],
    expected: Vec<OnceCell<Vec<u8>>>,
    /// It has `room` for each of two pages.
    arena: Arena,
    room: usize,
}

impl<'a> Pages<'a> {
    pub(super) fn new(stored: &'a [Compressed], longest: usize) -> Self {
        let room = longest.next_multiple_of(64);
        Self { stored, expected: vec![OnceCell::new(); stored.len()], arena: Arena::new(2 * room), room }
    }

    /// Hands `decompress` so many pages at a time, one or two. Without an `oracle` its output is not looked at.
    pub(super) fn runner(
        &self,
        at_a_time: usize,
        oracle: Option<fn(&Compressed) -> Vec<u8>>,
        mut decompress: impl FnMut(&mut [Page<'_>]) -> Checked<()> + 'a,
    ) -> Runner<'_> {
        Box::new(move |turn| {
            let mut memory = self.arena.place(turn.placement);
            let audited = turn.audited(self.stored.len().div_ceil(at_a_time));
            for (call, stored) in self.stored.chunks(at_a_time).enumerate() {
                let (first, second) = memory.split_at_mut(self.room);
                let last = &stored[stored.len() - 1];
                let mut both = [(&stored[0], first), (last, second)]
                    .map(|(page, out)| Page { frame: &page.bytes, out: &mut out[..page.full_len] });
                let (pages, oracle) = (&mut both[..stored.len()], oracle.filter(|_| audited.contains(&call)));
                let expected = |oracle: fn(&Compressed) -> Vec<u8>, number: usize| {
                    self.expected[call * at_a_time + number].get_or_init(|| oracle(&stored[number]))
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
        self.runner(1, None, |pages| {
            floor::load(pages[0].frame);
            floor::store(pages[0].out);
            Ok(())
        })
    }
}
