//! The ticket's table with another probe loop. Each pass takes one step for every open probe and
//! sorts them without a branch; keys are compared last, with their rows prefetched.

use super::index::Found;
use super::table::Partitioned;
use crate::bucket::Format;
use crate::join::engine::{BATCH, Batch, BuildRows, Design, Key, Output, Row, Table};
use crate::join::{Census, Config};
use crate::key::Sought;

pub(in crate::join) struct Staged;

impl Design for Staged {
    const ADDRESS_BITS: u32 = 48;
    type Table<'a, K: Key<'a>> = StagedTable<'a, K>;
}

pub(in crate::join) struct StagedTable<'a, K>(Partitioned<'a, K, (), false>);

impl<'a, K: Key<'a>> Table<'a, K> for StagedTable<'a, K> {
    const HAS_FLAGS: bool = true;

    fn build(rows: BuildRows<'a, K>, config: &Config) -> Self {
        Self(Partitioned::build(rows, config))
    }

    fn probe<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        let index = &self.0.index;
        let arrays @ (buckets, _) = self.0.hash_and_prefetch(batch);
        let mut open: [u16; BATCH] = std::array::from_fn(|probe| probe as u16);
        let mut open_len = batch.len;
        let mut found = 0;
        let mut offset = 0_u32;
        let longest = index.directory.partitions.iter().map(|partition| partition.mask).max().unwrap_or(0);
        for step in 1..=longest + 1 {
            let mut still_open = 0;
            for place in 0..open_len {
                let probe = open[place % BATCH];
                let hash = batch.hashes[usize::from(probe) % BATCH];
                let at = index.directory.partition(hash).bucket(hash, offset);
                let filled = !buckets[at].is_empty();
                let tags_match = buckets[at].tag(Format::NARROW) == index.tag::<()>(hash);
                batch.candidates[found % BATCH] = (probe.into(), at as u32);
                found += usize::from(filled & tags_match);
                open[still_open % BATCH] = probe;
                still_open += usize::from(filled & !tags_match);
            }
            open_len = still_open;
            if open_len == 0 {
                break;
            }
            offset = if index.config.linear { step } else { offset.wrapping_add(step) };
        }

        // Past 2³² buckets a candidate's number wraps. It may then be empty, and is searched in full.
        let candidates =
            || batch.candidates[..found].iter().map(|&(probe, at)| (probe as usize % BATCH, buckets[at as usize]));
        for (_, bucket) in candidates().filter(|(_, bucket)| index.config.prefetch && !bucket.is_empty()) {
            // SAFETY: the table's invariant, for a bucket that is not empty.
            unsafe { index.first_row(bucket) }.prefetch();
        }
        for (probe, bucket) in candidates() {
            let key = batch.keys[probe];
            // SAFETY: the table's invariant; neither bucket is empty.
            unsafe {
                if !bucket.is_empty() && key.is(index.rows.key(index.first_row(bucket))) {
                    index.emit(probe, bucket, out);
                } else if let Found::Key(at) = index.find(arrays, batch.hashes[probe], || key, |_| {}) {
                    index.emit(probe, buckets[at], out);
                }
            }
        }
    }

    fn probe_and_flag<'p>(&mut self, batch: &mut Batch<impl Sought<'p, K>>, out: &mut Output<'_>) {
        self.0.probe_and_flag(batch, out);
    }

    fn for_unmatched(&self, visit: &mut dyn FnMut(Row<'a, K>)) {
        self.0.for_unmatched(visit);
    }

    fn bytes(&self) -> usize {
        self.0.bytes()
    }

    fn census(&self) -> Option<Census> {
        self.0.census()
    }

    fn count<'p>(&self, batch: &mut Batch<impl Sought<'p, K>>, census: &mut Census) {
        self.0.count(batch, census);
    }
}
