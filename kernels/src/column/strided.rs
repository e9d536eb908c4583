//! Unaligned stores at a run-time stride: the only unsafe code between a page and a tuple.

use super::{DecodeError, Result, Tuples};
use bytemuck::Pod;
use std::marker::PhantomData;
use std::ops::Range;

/// `len` places for a `T`, `stride` bytes apart.
///
/// Invariant: for each `i < len`, the `size_of::<T>()` bytes at `base + i * stride` are initialised
/// and lie in one allocation that is exclusively borrowed for `'a`.
pub(crate) struct Strided<'a, T> {
    base: *mut u8,
    stride: usize,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Pod> Strided<'a, T> {
    #[inline(always)]
    pub(crate) fn dense(values: &'a mut [T]) -> Self {
        Self { base: values.as_mut_ptr().cast(), stride: size_of::<T>(), len: values.len(), borrow: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn slice(&mut self, range: Range<usize>) -> Strided<'_, T> {
        assert!(range.start <= range.end && range.end <= self.len);
        let base = self.base.wrapping_add(range.start * self.stride);
        Strided { base, stride: self.stride, len: range.end - range.start, borrow: PhantomData }
    }

    /// The same places as another type, if it has the same size.
    #[inline(always)]
    pub(crate) fn retyped<U: Pod>(&mut self) -> Option<Strided<'_, U>> {
        (size_of::<U>() == size_of::<T>()).then_some(Strided {
            base: self.base,
            stride: self.stride,
            len: self.len,
            borrow: PhantomData,
        })
    }

    #[inline(always)]
    fn place(&self, index: usize) -> *mut T {
        assert!(index < self.len);
        self.base.wrapping_add(index * self.stride).cast()
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> T {
        // SAFETY: `place` checked the index, so the invariant covers these bytes; any bytes are a `T`.
        unsafe { self.place(index).read_unaligned() }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, index: usize, value: T) {
        // SAFETY: `place` checked the index, so the invariant covers these bytes.
        unsafe { self.place(index).write_unaligned(value) }
    }

    /// Sets every place, eight to a step.
    #[inline(always)]
    pub(crate) fn fill_with(&mut self, mut value: impl FnMut(usize) -> T) {
        let (mut place, whole) = (self.base, self.len / 8 * 8);
        for first in (0..whole).step_by(8) {
            for lane in 0..8 {
                // SAFETY: `place` is that of `first`, and `first + lane < whole <= len`.
                unsafe { place.add(lane * self.stride).cast::<T>().write_unaligned(value(first + lane)) };
            }
            place = place.wrapping_add(8 * self.stride);
        }
        for index in whole..self.len {
            self.set(index, value(index));
        }
    }

    /// Sets place `i` from `values[i]`.
    #[inline(always)]
    pub(crate) fn copy_from<S: Copy>(&mut self, values: &[S], convert: impl Fn(S) -> T) {
        let values = &values[..self.len];
        self.fill_with(
            #[inline(always)]
            |index| {
                // SAFETY: `fill_with` passes indices below `len`, which is the length of `values`.
                convert(unsafe { *values.get_unchecked(index) })
            },
        );
    }

    /// Sets place `i` from `dictionary[indices[i]]`. One vector pass checks all indices, and scalar
    /// loads follow, which beat the gather instruction.
    #[inline(always)]
    pub(crate) fn look_up<S: Copy>(
        &mut self,
        indices: &[u32],
        dictionary: &[S],
        convert: impl Fn(S) -> T,
    ) -> Result<()> {
        let indices = &indices[..self.len];
        // The sign bit ends up set if an index is above `last` or above 2³¹. SSE2 has no unsigned maximum.
        let last = (dictionary.len().min(1 << 31) as u32).wrapping_sub(1);
        if indices.iter().fold(0, |signs, &index| signs | index | last.wrapping_sub(index)) >> 31 != 0 {
            return Err(DecodeError::BadIndex);
        }
        self.copy_from(
            indices,
            #[inline(always)]
            |index| {
                // SAFETY: every index was found to be at most `last`, which is inside the dictionary.
                convert(unsafe { *dictionary.get_unchecked(index as usize) })
            },
        );
        Ok(())
    }
}

/// One column of a stretch of tuples. All three views have the same length.
pub(crate) struct Rows<'a, T> {
    pub(crate) slots: Strided<'a, T>,
    pub(crate) positions: Option<Strided<'a, u64>>,
    null_bytes: Strided<'a, u8>,
    null_mask: u8,
}

impl<'a, T: Pod> Rows<'a, T> {
    #[inline(always)]
    pub(crate) fn new(tuples: &'a mut Tuples<'_>) -> Result<Self> {
        let (layout, len, start) = (tuples.layout, tuples.len, tuples.bytes.as_mut_ptr());
        if layout.slot_size != size_of::<T>() {
            return Err(DecodeError::BadRequest);
        }
        // `Tuples` holds `len` whole tuples and `Layout` keeps each field inside one: the invariant.
        fn field<'a, F>(base: *mut u8, stride: usize, len: usize) -> Strided<'a, F> {
            Strided { base, stride, len, borrow: PhantomData }
        }
        let (null_byte, null_mask) = layout.null_flag();
        Ok(Self {
            slots: field(start.wrapping_add(layout.slot_offset), layout.width, len),
            positions: layout.position_offset.map(|offset| field(start.wrapping_add(offset), layout.width, len)),
            null_bytes: field(start.wrapping_add(null_byte), layout.width, len),
            null_mask,
        })
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.slots.len
    }

    #[inline(always)]
    pub(crate) fn slice(&mut self, range: Range<usize>) -> Rows<'_, T> {
        Rows {
            slots: self.slots.slice(range.clone()),
            positions: self.positions.as_mut().map(|positions| positions.slice(range.clone())),
            null_bytes: self.null_bytes.slice(range),
            null_mask: self.null_mask,
        }
    }

    /// The same rows without their positions, if `U` has the size of a slot.
    #[inline(always)]
    pub(crate) fn retyped<U: Pod>(&mut self) -> Option<Rows<'_, U>> {
        let null_bytes = self.null_bytes.slice(0..self.slots.len);
        Some(Rows { slots: self.slots.retyped()?, positions: None, null_bytes, null_mask: self.null_mask })
    }

    /// Sets the row's null bit if `is_null`, without a branch.
    #[inline(always)]
    pub(crate) fn set_null_if(&mut self, row: usize, is_null: bool) {
        self.null_bytes.set(row, self.null_bytes.get(row) | (self.null_mask * u8::from(is_null)));
    }

    #[inline(always)]
    pub(crate) fn set_null(&mut self, row: usize) {
        self.set_null_if(row, true);
    }

    /// Out of line: vectors cannot help it, so every reader runs the same instructions.
    #[inline(never)]
    pub(crate) fn set_all_null(&mut self) {
        let mut rows = self.slice(0..self.len());
        for row in 0..rows.null_bytes.len {
            rows.set_null(row);
        }
    }

    /// Numbers the rows from `first`, if the tuples have a slot for that.
    #[inline(always)]
    pub(crate) fn set_positions(&mut self, first: usize) {
        if let Some(positions) = &mut self.positions {
            positions.fill_with(
                #[inline(always)]
                |row| (first + row) as u64,
            );
        }
    }
}
