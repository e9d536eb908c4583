//! Two hints for loops that need every register. Neither touches memory.

use crate::isa::Avx2;
use std::arch::asm;

pub(super) trait Settled {
    /// Makes the compiler have the value in a register by this point, and adds no instruction. Left alone, it starts
    /// the steps of all lanes at once, runs out of registers, and keeps some in memory.
    fn settled(self) -> Self;
}

macro_rules! settled {
    ($($word:ty),+) => {$(
        impl Settled for $word {
            #[inline(always)]
            fn settled(mut self) -> Self {
                // SAFETY: it is only a comment.
                unsafe { asm!("/* {0:r} */", inout(reg) self, options(nostack, preserves_flags)) };
                self
            }
        }
    )+};
}
settled!(u32, u64, usize);

/// `word & !mask`. The compiler would invert the mask once, and then need a move and an `and` each time.
#[inline(always)]
pub(super) fn and_not(_proof: Avx2, word: u64, mask: u64) -> u64 {
    let rest;
    // SAFETY: it touches only these registers, and the proof is one of BMI1.
    unsafe { asm!("andn {}, {}, {}", lateout(reg) rest, in(reg) mask, in(reg) word, options(nomem, nostack)) };
    rest
}
