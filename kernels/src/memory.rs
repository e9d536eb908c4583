//! Table memory from the caller's allocator, padded loads, and prefetching.

use bytemuck::Pod;
use std::ops::DerefMut;
use std::ptr::NonNull;

/// Zeroed bytes that stay in place.
pub type Block = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// Bytes in a cache line.
pub(crate) const LINE: usize = 64;

/// How far ahead a stream of wide values is prefetched.
/// Tuned by `experiments/tuning/prefetch.toml`.
pub(crate) const BYTES_AHEAD: usize = crate::tunable(option_env!("TUNE_BYTES_AHEAD"), 2048);

pub(crate) fn from_heap(bytes: usize) -> Block {
    Box::new(vec![0_u8; bytes])
}

/// Zeroed `T`s from the start of a cache line.
///
/// Invariant: `elements` lies in `block`, which nothing else touches, or is empty.
pub(crate) struct Array<T> {
    elements: NonNull<[T]>,
    bytes: usize,
    _block: Option<Block>,
}

// SAFETY: it owns its elements, as a `Box<[T]>` does.
unsafe impl<T: Send> Send for Array<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Array<T> {}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Self { elements: NonNull::from(&mut []), bytes: 0, _block: None }
    }
}

impl<T: Pod> Array<T> {
    pub(crate) fn new(len: usize, allocate: fn(usize) -> Block) -> Self {
        if len == 0 {
            return Self::default();
        }
        let bytes = len * size_of::<T>();
        let mut block = allocate(bytes + LINE);
        let start = block.as_ptr().addr().wrapping_neg() % LINE;
        let elements = NonNull::from(bytemuck::cast_slice_mut(&mut block[start..start + bytes]));
        Self { elements, bytes: block.len(), _block: Some(block) }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }
}

impl<T> std::ops::Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the invariant, and a block's bytes stay in place.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> DerefMut for Array<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { self.elements.as_mut() }
    }
}

/// Eight bytes from `offset`, with zeros for those past the end.
#[inline(always)]
pub(crate) fn load_word(bytes: &[u8], offset: usize) -> u64 {
    #[cold]
    fn padded(tail: &[u8]) -> u64 {
        tail.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let tail = bytes.get(offset..).unwrap_or_default();
    tail.first_chunk().map_or_else(|| padded(tail), |word| u64::from_le_bytes(*word))
}

/// Asks for the line at `address`, which may be invalid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: PRFM is part of AArch64, never faults and changes no state.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for a line in the outer caches only, as Impala does with its locality of 1. The first level has few
/// places for pending misses, so in a large table this keeps far more of them in flight.
#[inline(always)]
pub fn prefetch_outer<T>(address: *const T) {
    // SAFETY: as in `prefetch`.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T2 }>(address.cast());
    }
    // SAFETY: as in `prefetch`.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl3keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
