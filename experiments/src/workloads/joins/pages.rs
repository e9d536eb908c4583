//! Memory with a chosen page size, for rows, tables and peers alike.

use crate::Context;
use lanebench_kernels::join::{Block, Config};
use memmap2::MmapMut;
use std::ops::{Deref, DerefMut, Range};

const HUGE_PAGE: usize = 2 << 20;

/// The part of a mapping that starts on a huge page. Only whole, aligned ones are granted.
struct Aligned(MmapMut, Range<usize>);

impl Deref for Aligned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0[self.1.clone()]
    }
}

fn allocate<const HUGE: bool>(bytes: usize) -> Block {
    if bytes < HUGE_PAGE {
        return Box::new(vec![0_u8; bytes]);
    }
    // A short tail stays on small pages, since clearing a huge one would cost more than it saves.
    let paged = (bytes + HUGE_PAGE * 7 / 8) / HUGE_PAGE * HUGE_PAGE;
    let map =
        MmapMut::map_anon(paged.max(bytes) + HUGE_PAGE).unwrap_or_else(|_| lanebench_oracle::out_of_memory(bytes));
    let start = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    // A refusal is no error: `huge_page_share` records what was granted.
    {
        let _ = map.advise(memmap2::Advice::NoHugePage);
        let _ = HUGE.then(|| map.advise_range(memmap2::Advice::HugePage, start, paged));
    }
    Box::new(Aligned(map, start..start + bytes))
}

pub(super) fn config(huge_pages: bool, context: &Context) -> Config {
    let mut config = Config::default();
    config.max_isa = context.max_isa();
    // SAFETY: a new vector and a new private mapping are zeroed, of the size asked, and never move.
    unsafe { config.set_allocator(if huge_pages { allocate::<true> } else { allocate::<false> }) };
    config
}

/// Bytes of this process that are on huge pages, where the system tells.
pub(super) fn huge_bytes() -> Option<usize> {
    let rollup = std::fs::read_to_string("/proc/self/smaps_rollup").ok()?;
    let kibibytes = rollup.lines().find_map(|line| line.strip_prefix("AnonHugePages:"))?;
    Some(kibibytes.trim_end_matches("kB").trim().parse::<usize>().ok()? << 10)
}
