//! Entries of four bytes, looked up for a vector pass to follow: one load brings two indices, and one
//! store takes four entries.

use crate::column::{Result, check_indices, opaque};
use crate::isa::Tier;

/// Entries in a step of the loop.
const STEP: usize = 16;

/// Sets `out[i]` from `dictionary[indices[i]]`.
#[inline(never)]
pub(crate) fn look_up_words(tier: impl Tier, indices: &[u32], dictionary: &[[u8; 4]], out: &mut [u32]) -> Result<()> {
    tier.enter(
        #[inline(always)]
        || look_up(indices, dictionary, out),
    )
}

#[inline(always)]
fn look_up(indices: &[u32], dictionary: &[[u8; 4]], out: &mut [u32]) -> Result<()> {
    let indices = &indices[..out.len()];
    check_indices(indices, dictionary.len())?;
    // SAFETY: it is given only members of `indices`, whose greatest is in the dictionary.
    let entry = |index: u32| u32::from_ne_bytes(unsafe { *dictionary.get_unchecked(index as usize) });
    let (steps, rest) = indices.as_chunks::<STEP>();
    let (out_steps, out_rest) = out.as_chunks_mut::<STEP>();
    for (out, indices) in out_steps.iter_mut().zip(steps) {
        for (out, &indices) in out.as_chunks_mut().0.iter_mut().zip(indices.as_chunks::<4>().0) {
            let [low, high] = bytemuck::cast::<_, [usize; 2]>(indices).map(opaque);
            *out = through_vector([low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32].map(entry));
        }
    }
    out_rest.iter_mut().zip(rest).for_each(|(out, &index)| *out = entry(index));
    Ok(())
}

/// The same words, brought together in a vector register. Left alone, the compiler stores them one by one.
#[inline(always)]
fn through_vector(words: [u32; 4]) -> [u32; 4] {
    #[cfg(target_arch = "x86_64")]
    let words = {
        let mut vector: std::arch::x86_64::__m128 = bytemuck::cast(words);
        // SAFETY: the assembly is a comment.
        unsafe { std::arch::asm!("/* {0} */", inout(xmm_reg) vector, options(pure, nomem, nostack, preserves_flags)) };
        bytemuck::cast(vector)
    };
    words
}
