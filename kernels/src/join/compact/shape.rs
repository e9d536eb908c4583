//! From a hash to its home line and its tag.

use crate::join::steps::scale;

pub(super) const PARTITIONS: usize = 16;

/// As in Impala, by the hash's top four bits.
#[inline(always)]
pub(super) fn partition_of(hash: u32) -> usize {
    (hash >> 28) as usize
}

/// A half-full line overflows once in 120. A table that fits the cache can afford to do so less often.
fn lines_for(rows: usize, all_rows: usize) -> u32 {
    (rows / if all_rows <= 65_536 { 5 } else { 8 } + 1) as u32
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// A power of two that is above every entry, the mark of an overflow, and the count of a line's slots.
    pub(super) limit: u32,
    pub(super) lines: u32,
    /// Where each partition's lines start, and where the last end.
    starts: Option<[u32; PARTITIONS + 1]>,
}

impl Shape {
    pub(super) fn whole(rows: usize) -> Self {
        Self { limit: (rows + 1).next_power_of_two().max(16) as u32, lines: lines_for(rows, rows), starts: None }
    }

    /// `rows` counts those with NULL keys too.
    pub(super) fn partitioned(rows: usize, sizes: [usize; PARTITIONS]) -> Self {
        let mut starts = [0; PARTITIONS + 1];
        (0..PARTITIONS).for_each(|part| starts[part + 1] = starts[part] + lines_for(sizes[part], rows));
        Self { lines: starts[PARTITIONS], starts: Some(starts), ..Self::whole(rows) }
    }

    /// The home of each hash, from its top bits, and the tag, from its low ones. No tag is zero.
    #[inline(always)]
    pub(super) fn locate(&self, hashes: &[u32], homes: &mut [u32], tags: &mut [u32]) {
        let limit = self.limit;
        let lines = self.lines;
        tags.iter_mut().zip(hashes).for_each(|(tag, &hash)| *tag = (hash << limit.trailing_zeros()).max(limit));
        let pairs = homes.iter_mut().zip(hashes);
        match &self.starts {
            None => pairs.for_each(|(home, &hash)| *home = scale(hash, lines)),
            Some(starts) => pairs.for_each(|(home, &hash)| {
                let start = starts[partition_of(hash)];
                let end = starts[partition_of(hash) + 1];
                *home = start + scale(hash << 4, end - start);
            }),
        }
    }

    /// The line into which `line` overflows. It stays within its partition.
    pub(super) fn after(&self, line: u32) -> u32 {
        let bounds = self.starts.as_ref().map_or(&[][..], |starts| starts);
        match bounds.windows(2).find(|bounds| bounds[1] == line + 1) {
            Some(bounds) => bounds[0],
            None if line + 1 == self.lines => 0,
            None => line + 1,
        }
    }
}
