//! `wide` has no shuffle that SSE2 can do, so each lane is loaded by itself.

use super::scalar::with_width;
use super::{BLOCK, Unpack, WIDEST_IN_FOUR_BYTES, for_blocks, low_bits};
use crate::isa::Wide;
use std::array::from_fn;
use wide::u32x8;

impl Unpack for Wide {
    fn unpack_blocks(self, packed: &[u8], width: usize, out: &mut [[u32; BLOCK]]) -> usize {
        with_width!(width, |WIDTH| blocks::<WIDTH>(packed, out))
    }
}

fn blocks<const WIDTH: usize>(packed: &[u8], out: &mut [[u32; BLOCK]]) -> usize {
    if WIDTH > WIDEST_IN_FOUR_BYTES {
        return 0;
    }
    let shifts = u32x8::from_array(from_fn(|lane| (lane * WIDTH % 8) as u32));
    let group = |bytes: &[u8]| {
        let lanes = u32x8::from_array(from_fn(|lane| bytemuck::pod_read_unaligned(&bytes[lane * WIDTH / 8..][..4])));
        (lanes >> shifts) & u32x8::splat(low_bits(WIDTH))
    };
    for_blocks(
        packed,
        WIDTH,
        out,
        #[inline(always)]
        |bytes: &[u8; 64]| bytemuck::cast([group(bytes), group(&bytes[WIDTH..])]),
    )
}
