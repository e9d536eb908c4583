//! What the families' floors are made of. A floor does only the loads and stores that no variant can avoid.

use crate::Variant;
use std::hint::black_box;

const CACHE_LINE: usize = 64;

/// The code of a floor, which its workload supplies.
#[derive(Clone, Copy)]
struct Floor;

pub(super) fn variant(summary: &str) -> Variant {
    Variant::floor("floor", summary, Floor)
}

/// Brings in every cache line of `bytes`, as even the widest loads must.
#[inline]
pub(super) fn load(bytes: &[u8]) {
    black_box(bytes.chunks(CACHE_LINE).fold(0, |sum, line| sum ^ line[0]));
}

/// Writes every byte, with the widest stores that the C library has for this CPU.
#[inline]
pub(super) fn store(out: &mut [u8]) {
    out.fill(black_box(1));
    black_box(out);
}

/// Writes `total` bytes through a buffer that is used again and again.
pub(super) fn store_through(buffer: &mut [u8], total: usize) {
    let len = buffer.len();
    (0..total).step_by(len).for_each(|done| store(&mut buffer[..len.min(total - done)]));
}
