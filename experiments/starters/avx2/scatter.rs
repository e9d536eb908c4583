//! Dense values to the tuples of the present rows, and a null bit for each of the others, by the bits of a mask.

mod lanebench;

use lanebench::{Layout, Window};
use std::arch::x86_64::*;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// A bit for each of up to 32 rows that is present.
fn present_rows(levels: &[u8]) -> u32 {
    let block: [u8; 32] = levels.try_into().unwrap_or_else(|_| std::array::from_fn(|row| levels.get(row).copied().unwrap_or(0)));
    // SAFETY: the block is as long as a vector, and lanebench runs this only on a CPU that has its `isa`.
    !unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(block.as_ptr().cast()), _mm256_setzero_si256())) } as u32
}

/// The places of a mask's ones.
fn ones(mask: u32) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

fn scatter<const SIZE: usize>(levels: &[u8], values: &[u8], layout: &Layout, tuples: &mut [u8]) {
    let mut values = values.chunks_exact(SIZE);
    for (levels, tuples) in levels.chunks(32).zip(tuples.chunks_mut(32 * layout.width)) {
        let present = present_rows(levels);
        for (row, value) in ones(present).zip(&mut values) {
            tuples[row * layout.width + layout.slot_offset..][..SIZE].copy_from_slice(value);
        }
        for row in ones(!present & u32::MAX >> (32 - levels.len())) {
            tuples[row * layout.width + layout.null_offset] |= layout.null_mask;
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_scatter(window: &Window, layout: &Layout, tuples: *mut u8) {
    // A constant size turns each copy into one move.
    let sized = match layout.slot_size {
        4 => scatter::<4>,
        8 => scatter::<8>,
        _ => scatter::<16>,
    };
    // SAFETY: lanebench passes buffers of these lengths.
    unsafe {
        let values = from_raw_parts(window.values, window.value_count * layout.slot_size);
        sized(from_raw_parts(window.levels, window.rows), values, layout, from_raw_parts_mut(tuples, window.rows * layout.width));
    }
}
