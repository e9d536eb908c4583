//! Rust aborts when an allocation fails, as it does for other faults. This tells the two apart.

use lanebench_oracle::OUT_OF_MEMORY;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// The system's allocator, which also remembers that a request has failed.
pub struct NotingAllocator;

#[inline(always)]
fn noted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        HAS_FAILED.store(true, Relaxed);
    }
    memory
}

// SAFETY: each call goes to the system's allocator unchanged, with the caller's promises.
#[allow(clippy::undocumented_unsafe_blocks, reason = "the one above holds for each")]
unsafe impl GlobalAlloc for NotingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        noted(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}

impl NotingAllocator {
    /// From now on, an abort after a failed request ends this process and its forks with [`OUT_OF_MEMORY`].
    pub fn report_failures() {
        extern "C" fn on_abort(_: c_int) {
            if HAS_FAILED.load(Relaxed) {
                // SAFETY: it is safe in a handler.
                unsafe { libc::_exit(OUT_OF_MEMORY) }
            }
        }
        // SAFETY: the handler neither blocks nor allocates. If it returns, `abort` ends the process all the same.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_abort as *const () as usize, libc::SA_RESETHAND);
            libc::sigaction(libc::SIGABRT, &action, std::ptr::null_mut());
        }
    }
}
