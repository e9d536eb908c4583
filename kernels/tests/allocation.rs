//! A reader allocates when it opens, and inside a batch only to put strings together.

use lanebench_kernels::column::{Encoding, Layout, Tuples};
use lanebench_kernels::reader::{Options, VARIANTS};
use lanebench_oracle::cases::columns::random_chunk;
use lanebench_oracle::cases::{Dice, runnable};
use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: alloc::Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn no_reader_allocates_inside_a_batch() {
    for mut chunk in (0..60).map(|seed| random_chunk(&mut Dice::seeded(seed))) {
        let has_strings = chunk.value_type.slot_size() == 12;
        chunk.pages.retain(|page| {
            page.encoding != Encoding::DeltaString && !(has_strings && page.encoding == Encoding::ByteStreamSplit)
        });
        let view = chunk.view();
        let layout = Layout::new(17, 0..chunk.value_type.slot_size(), 128).unwrap();
        let mut batch = vec![0; 17 * 1024];
        for (name, open) in runnable(VARIANTS) {
            let closed = ALLOCATIONS.get();
            let mut reader = open(&view, Options::default()).unwrap();
            let opened = ALLOCATIONS.get();
            while reader.read(&mut Tuples::new(&mut batch, layout)).unwrap() > 0 {}
            assert!(closed < opened && opened == ALLOCATIONS.get(), "{name}");
        }
    }
}
