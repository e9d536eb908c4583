//! The steps of a reader: one function each, without state.

use lanebench_kernels::column::Layout;
use std::ffi::c_uint;

#[derive(Clone, Copy)]
pub(crate) struct Unpack(pub(super) unsafe extern "C-unwind" fn(*const u8, usize, c_uint, *mut u32, usize));

impl Unpack {
    pub(crate) fn call(self, packed: &[u8], width: usize, out: &mut [u32]) {
        assert!(width <= 32 && out.len() * width <= packed.len() * 8);
        // SAFETY: the lengths are the buffers' own, and `packed` holds the values.
        unsafe { self.0(packed.as_ptr(), packed.len(), width as c_uint, out.as_mut_ptr(), out.len()) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CountLevels(pub(super) unsafe extern "C-unwind" fn(*const u8, usize, c_uint) -> usize);

impl CountLevels {
    pub(crate) fn call(self, levels: &[u8], max_level: u8) -> usize {
        // SAFETY: the length is the buffer's own.
        unsafe { self.0(levels.as_ptr(), levels.len(), max_level.into()) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct DecodeLevels(pub(super) unsafe extern "C-unwind" fn(*const u8, usize, c_uint, *mut u8, usize));

impl DecodeLevels {
    /// # Safety
    /// `runs` must be sound, and hold as many levels as `out` takes.
    pub(crate) unsafe fn call(self, runs: &[u8], width: usize, out: &mut [u8]) {
        // SAFETY: the lengths are the buffers' own, and the runs are sound by the caller's promise.
        unsafe { self.0(runs.as_ptr(), runs.len(), width as c_uint, out.as_mut_ptr(), out.len()) }
    }
}

/// `lanebench_layout`
#[repr(C)]
pub(crate) struct RawLayout {
    width: usize,
    slot_offset: usize,
    slot_size: usize,
    null_offset: usize,
    null_mask: u8,
}

impl From<Layout> for RawLayout {
    fn from(layout: Layout) -> Self {
        let slot = layout.slot();
        let (null_offset, null_mask) = layout.null_flag();
        Self { width: layout.width(), slot_offset: slot.start, slot_size: slot.len(), null_offset, null_mask }
    }
}

/// `lanebench_window`
#[repr(C)]
pub(super) struct RawWindow {
    rows: usize,
    levels: *const u8,
    present: *const u64,
    values: *const u8,
    value_count: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Scatter(pub(super) unsafe extern "C-unwind" fn(&RawWindow, &RawLayout, *mut u8));

impl Scatter {
    /// # Safety
    /// `levels` and `present` must mark the same rows, and `values` hold a slot for each.
    pub(crate) unsafe fn call(self, levels: &[u8], present: &[u64], values: &[u8], layout: Layout, tuples: &mut [u8]) {
        let rows = levels.len();
        let value_count = values.len() / layout.slot().len();
        assert!(rows * layout.width() <= tuples.len() && rows <= present.len() * 64);
        let window = RawWindow {
            rows,
            levels: levels.as_ptr(),
            present: present.as_ptr(),
            values: values.as_ptr(),
            value_count,
        };
        // SAFETY: each buffer holds what the window says, by the assertion and the caller's promise.
        unsafe { self.0(&window, &layout.into(), tuples.as_mut_ptr()) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Decompress(pub(super) unsafe extern "C-unwind" fn(*const u8, usize, *mut u8, usize));

impl Decompress {
    /// # Safety
    /// `block` must be sound, and hold as many bytes as `out` takes.
    pub(crate) unsafe fn call(self, block: &[u8], out: &mut [u8]) {
        // SAFETY: the lengths are the buffers' own, and the block is sound by the caller's promise.
        unsafe { self.0(block.as_ptr(), block.len(), out.as_mut_ptr(), out.len()) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct DecompressZstd(
    pub(super) unsafe extern "C-unwind" fn(*const *const u8, *const usize, *const *mut u8, *const usize, usize) -> i32,
);

impl DecompressZstd {
    /// `None` if the kernel leaves the pages to libzstd.
    ///
    /// # Safety
    /// Each frame must be sound, and hold as many bytes as its `out` takes.
    pub(crate) unsafe fn call(self, pages: &mut [lanebench_kernels::zstd::Page<'_>]) -> Option<()> {
        assert!(matches!(pages.len(), 1 | 2));
        let both = [0, pages.len() - 1];
        let (frames, frame_lens) = (both.map(|at| pages[at].frame.as_ptr()), both.map(|at| pages[at].frame.len()));
        let (out_lens, outs) = (both.map(|at| pages[at].out.len()), both.map(|at| pages[at].out.as_mut_ptr()));
        // SAFETY: the lengths are the buffers' own, and the frames are sound by the caller's promise.
        (unsafe { self.0(frames.as_ptr(), frame_lens.as_ptr(), outs.as_ptr(), out_lens.as_ptr(), pages.len()) } != 0)
            .then_some(())
    }
}
