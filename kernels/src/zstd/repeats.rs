//! The three latest offsets, which a sequence may name in place of one of its own.
//!
//! Which it names is as good as random in pages of numbers, so a branch on it is mispredicted often. Here they lie in a
//! vector. A sequence's choice picks the shuffle that moves the named one to the front, or makes room there for a new one,
//! and its addend is then added to the front.

use super::codes::CHOICE_STEP;
use crate::isa::Avx2;
use bytemuck::{bytes_of, cast, pod_read_unaligned};
use std::arch::x86_64::{__m128i, _mm_add_epi32, _mm_cvtsi32_si128, _mm_cvtsi128_si32, _mm_shuffle_epi8};

/// The bytes of each lane as a shuffle names them, and of none.
const FIRST: u32 = 0x0302_0100;
const SECOND: u32 = 0x0706_0504;
const THIRD: u32 = 0x0b0a_0908;
const ZERO: u32 = u32::MAX;

/// For each choice, the new order. The rows after the fifth only make any byte an index.
static ORDERS: [[u32; 4]; 17] = {
    let mut orders = [[ZERO, FIRST, SECOND, ZERO]; _];
    orders[0] = [FIRST, SECOND, THIRD, ZERO];
    orders[1] = [SECOND, FIRST, THIRD, ZERO];
    orders[2] = [THIRD, FIRST, SECOND, ZERO];
    orders[3] = [FIRST, FIRST, SECOND, ZERO];
    orders
};

#[derive(Clone, Copy)]
pub(super) struct Repeats(__m128i);

impl Repeats {
    /// As they are at the start of a frame.
    pub(super) fn new(_proof: Avx2) -> Self {
        Self(cast([1_u32, 4, 8, 0]))
    }

    #[inline(always)]
    pub(super) fn latest(self) -> usize {
        // SAFETY: every x86-64 has SSE2.
        unsafe { _mm_cvtsi128_si32(self.0) as u32 as usize }
    }

    /// The offset of the next sequence.
    #[inline(always)]
    pub(super) fn next(&mut self, choice: u8, addend: u32) -> usize {
        let order = pod_read_unaligned(&bytes_of(&ORDERS)[choice.into()..][..CHOICE_STEP as usize]);
        // SAFETY: `new` took the proof of AVX2.
        self.0 = unsafe { _mm_add_epi32(_mm_shuffle_epi8(self.0, order), _mm_cvtsi32_si128(addend as i32)) };
        self.latest()
    }
}
