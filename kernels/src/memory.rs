//! Table memory from the caller's allocator, and prefetching.

use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::DerefMut;

/// Zeroed bytes that stay in place.
pub type Block = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

/// Bytes in a cache line.
pub(crate) const LINE: usize = 64;

pub(crate) fn from_heap(bytes: usize) -> Block {
    Box::new(vec![0_u8; bytes])
}

/// Zeroed `T`s from the start of a cache line.
pub(crate) struct Array<T> {
    block: Block,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    pub(crate) fn new(len: usize, allocate: fn(usize) -> Block) -> Self {
        let block = allocate(if len == 0 { 0 } else { len * size_of::<T>() + LINE });
        Self { block, len, element: PhantomData }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.block.len()
    }

    fn span(&self) -> std::ops::Range<usize> {
        let start = self.block.as_ptr().addr().wrapping_neg() % LINE;
        start..start + self.len * size_of::<T>()
    }

    /// Costs a call: take it once per batch.
    pub(crate) fn get(&self) -> &[T] {
        if self.len == 0 { &[] } else { bytemuck::cast_slice(&self.block[self.span()]) }
    }

    pub(crate) fn get_mut(&mut self) -> &mut [T] {
        let span = self.span();
        if self.len == 0 { &mut [] } else { bytemuck::cast_slice_mut(&mut self.block[span]) }
    }
}

/// Asks for the line at `address`, which may be invalid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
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
