//! Unaligned stores at a run-time stride, behind a safe API.

use super::{DecodeError, Result, Tuples};
use crate::memory::LINE;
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

    /// The `T` at `offset` of each whole tuple in `bytes`.
    #[inline(always)]
    pub(crate) fn in_tuples(bytes: &'a mut [u8], width: usize, offset: usize) -> Self {
        assert!(offset <= width && size_of::<T>() <= width - offset);
        Self {
            base: bytes.as_mut_ptr().wrapping_add(offset),
            stride: width,
            len: bytes.len() / width,
            borrow: PhantomData,
        }
    }

    /// The places as 4-byte words, if they lie side by side and are aligned for that.
    #[inline(always)]
    pub(crate) fn as_words(&mut self) -> Option<&mut [u32]> {
        // SAFETY: places without gaps are one stretch of bytes, which the invariant covers.
        let bytes = (self.stride == size_of::<T>())
            .then(|| unsafe { std::slice::from_raw_parts_mut(self.base, self.len * self.stride) })?;
        bytemuck::try_cast_slice_mut(bytes).ok()
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Whether places are a cache line or more apart, so that a pass waits for the cache and not
    /// for its instructions.
    #[inline(always)]
    pub(crate) fn is_sparse(&self) -> bool {
        self.stride >= LINE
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
        let mut place = self.base;
        let whole = self.len / 8 * 8;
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

    /// Replaces what each place of a long stretch holds. Left alone, the compiler makes each address
    /// from the one before, which takes an instruction and a cycle a place; here four come from one.
    #[inline(always)]
    pub(crate) fn update(&mut self, mut replace: impl FnMut(usize, T) -> T) {
        let [one, two, three, four] = [1, 2, 3, 4].map(|places| opaque(self.stride.wrapping_mul(places)));
        let mut offset = 0;
        let whole = self.len / 16 * 16;
        for first in (0..whole).step_by(16) {
            for first in [first, first + 4, first + 8, first + 12] {
                for (lane, further) in [0, one, two, three].into_iter().enumerate() {
                    // SAFETY: `offset + further` is `first + lane` strides, and `first + lane < whole <= len`.
                    unsafe {
                        let place = self.base.add(offset).add(further).cast::<T>();
                        place.write_unaligned(replace(first + lane, place.read_unaligned()));
                    }
                }
                offset = opaque(offset + four);
            }
        }
        for index in whole..self.len {
            self.set(index, replace(index, self.get(index)));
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
        check_indices(indices, dictionary.len())?;
        // SAFETY: it is given only members of `indices`, whose greatest is in the dictionary.
        let entry = |index: u32| convert(unsafe { *dictionary.get_unchecked(index as usize) });
        if self.stride != size_of::<T>() {
            // SAFETY: `update` passes places below `len`, which is the length of `indices`.
            self.update(|place, _| entry(unsafe { *indices.get_unchecked(place) }));
            return Ok(());
        }
        // Into an array the limit is loads and stores, so one load brings two indices. Tuples gain nothing by it.
        let (pairs, odd) = indices.as_chunks::<2>();
        let mut pair = 0;
        self.slice(0..2 * pairs.len()).fill_with(
            #[inline(always)]
            |place| {
                if place.is_multiple_of(2) {
                    // SAFETY: the slice has two places for each pair.
                    pair = opaque(bytemuck::cast(unsafe { *pairs.get_unchecked(place / 2) }));
                    entry(pair as u32)
                } else {
                    entry((pair >> 32) as u32)
                }
            },
        );
        if let &[last] = odd {
            self.set(self.len - 1, entry(last));
        }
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
        let layout = tuples.layout;
        let len = tuples.len;
        let start = tuples.bytes.as_mut_ptr();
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

    /// The same rows with only their null bits.
    #[inline(always)]
    pub(crate) fn without_slots(&mut self) -> Rows<'_, ()> {
        let Strided { base, stride, len, .. } = self.slots;
        let slots = Strided { base, stride, len, borrow: PhantomData };
        Rows { slots, positions: None, null_bytes: self.null_bytes.slice(0..len), null_mask: self.null_mask }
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

    /// Impala's plain loop, out of line so that its readers all run the same instructions.
    #[inline(never)]
    pub(crate) fn set_all_null(&mut self) {
        let mut rows = self.slice(0..self.len());
        for row in 0..rows.null_bytes.len {
            rows.set_null(row);
        }
    }

    /// [`Self::set_all_null`], unrolled where that is faster.
    #[inline(never)]
    pub(crate) fn set_all_null_unrolled(&mut self) {
        if self.null_bytes.is_sparse() {
            return self.set_all_null();
        }
        // With copies, the compiler sees that no store changes the view or the mask.
        let mask = self.null_mask;
        self.null_bytes.slice(0..self.slots.len).update(|_, byte| byte | mask);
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

/// Refuses unless every index is below `entries`. It goes by the greatest, which takes one vector pass.
#[inline(always)]
pub(crate) fn check_indices(indices: &[u32], entries: usize) -> Result<()> {
    if indices.iter().copied().fold(0, u32::max) as usize >= entries && !indices.is_empty() {
        return Err(DecodeError::BadIndex);
    }
    Ok(())
}

/// The same number, about which the compiler then knows nothing. Unlike `black_box`, it stays in a register.
#[inline(always)]
pub(crate) fn opaque(mut number: usize) -> usize {
    // SAFETY: the assembly is a comment.
    unsafe { std::arch::asm!("/* {0} */", inout(reg) number, options(pure, nomem, nostack, preserves_flags)) };
    number
}
