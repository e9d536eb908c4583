//! A table in memory from the common allocator, and where its parts lie there.

use allocator_api2::alloc::{AllocError, Allocator, Layout};
use hashbrown::HashTable;
use lanebench_kernels::join::engine::prefetch_outer;
use lanebench_kernels::join::{Block, Config};
use std::ptr::{NonNull, without_provenance};
use std::sync::Mutex;

/// Gives a table its one block, and remembers where that starts.
pub(super) struct OneBlock {
    config: Config,
    block: Mutex<Option<(Block, usize)>>,
}

// SAFETY: the one allocation lies inside `block`, whose bytes stay in place until the allocator drops.
unsafe impl Allocator for OneBlock {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let mut slot = self.block.lock().ok().filter(|slot| slot.is_none()).ok_or(AllocError)?;
        let (block, start) = slot.insert((self.config.allocate(layout.size() + layout.align()), 0));
        let padding = block.as_ptr().addr().wrapping_neg() % layout.align();
        *start = block.as_ptr().addr() + padding;
        Ok(NonNull::from(&mut block[padding..][..layout.size()]))
    }

    unsafe fn deallocate(&self, _pointer: NonNull<u8>, _layout: Layout) {}
}

/// hashbrown 0.17 has no prefetch, so this relies on its layout: the slots, last first, then the control bytes.
#[derive(Clone, Copy)]
pub(super) struct Addresses {
    control: usize,
    bucket_mask: usize,
    slot_size: usize,
}

/// An empty table for this many rows.
pub(super) fn table<S>(rows: usize, config: &Config) -> (HashTable<S, OneBlock>, Addresses) {
    let table = HashTable::with_capacity_in(rows, OneBlock { config: *config, block: Mutex::default() });
    let start = table.allocator().block.lock().ok().and_then(|block| block.as_ref().map(|(_, start)| *start));
    let buckets = table.num_buckets();
    let slot_size = size_of::<S>();
    (table, Addresses { control: start.unwrap_or(0) + buckets * slot_size, bucket_mask: buckets - 1, slot_size })
}

impl Addresses {
    #[inline(always)]
    fn slot(self, bucket: usize) -> usize {
        self.control.wrapping_sub(((bucket & self.bucket_mask) + 1) * self.slot_size)
    }

    #[inline(always)]
    pub(super) fn prefetch_control(self, hash: u64) {
        // A group of 16 control bytes may reach into the next line.
        let group = self.control + (hash as usize & self.bucket_mask);
        [group, group + 15].into_iter().for_each(|address| prefetch_outer(without_provenance::<u8>(address)));
    }

    /// A hash stands for its first bucket.
    #[inline(always)]
    pub(super) fn prefetch_slot(self, bucket: usize) {
        prefetch_outer(without_provenance::<u8>(self.slot(bucket)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_end_where_the_control_bytes_start() {
        let (mut table, addresses) = table(1000, &Config::default());
        let slot = std::ptr::from_ref(table.insert_unique(77, 0_u64, |_| 77).get()).addr();
        assert_eq!(slot, addresses.slot(77));
    }
}
