//! Bit-unpacking: values of 0 to 32 bits, packed lowest bit first, to `u32`.
//!
//! A kernel fills `out` from the start of `packed`. It may read on to the end of `packed`, never past it.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
pub(crate) mod scalar;
#[cfg(target_arch = "x86_64")]
pub(crate) mod to_bytes;

use crate::column::{DecodeError, Result, Strided, WINDOW};
use crate::isa::{self, Tier, Variant, variant};

/// The variants.
pub static VARIANTS: &[Variant<Unpacker>] = &[
    variant!(
        "scalar",
        Scalar,
        Unpacker { unpack: scalar::unpack, look_up: scalar::look_up_dense },
        "Impala's: unrolled per width, 32 values a step"
    ),
    variant!("wide", Scalar, Unpacker::of::<isa::Wide>(), "a load per lane, then vector shift and mask"),
    variant!("avx2", Avx2, Unpacker::of::<isa::Avx2>(), "a byte shuffle and a shift per 8 values"),
    variant!("avx512", Avx512, Unpacker::of::<isa::Avx512>(), "two permutes and a funnel shift per 16 values"),
];

type LookUp = fn(&[u8], usize, &[u32], &mut [u32]) -> Result<()>;

/// One way to unpack.
#[derive(Clone, Copy, Debug)]
pub struct Unpacker {
    unpack: fn(&[u8], usize, &mut [u32]),
    look_up: LookUp,
}

impl Unpacker {
    const fn of<T: Unpack>() -> Self {
        Self { unpack: unpack::<T>, look_up: look_up::<T> }
    }

    /// Unpacks `out.len()` values of `width` bits.
    pub fn unpack(&self, packed: &[u8], width: usize, out: &mut [u32]) -> Result<()> {
        check(packed, width, out.len()).map(|()| (self.unpack)(packed, width, out))
    }

    /// Unpacks `out.len()` indices and writes their dictionary entries.
    pub fn look_up(&self, packed: &[u8], width: usize, dictionary: &[u32], out: &mut [u32]) -> Result<()> {
        check(packed, width, out.len())?;
        (self.look_up)(packed, width, dictionary, out)
    }
}

fn check(packed: &[u8], width: usize, count: usize) -> Result<()> {
    match width {
        33.. => Err(DecodeError::BadWidth),
        _ if (count * width).div_ceil(8) > packed.len() => Err(DecodeError::Truncated),
        _ => Ok(()),
    }
}

/// Values per vector step.
pub(crate) const BLOCK: usize = 16;

/// Vector steps in one iteration of the loop. Tuned by `experiments/tuning/unpack.toml`.
const UNROLL: usize = crate::tunable(option_env!("TUNE_UNROLL"), 1);

/// A value may start at bit 7 of the four bytes that its lane fetches.
const WIDEST_IN_FOUR_BYTES: usize = 25;

pub(crate) trait Unpack: Tier {
    /// Whether unpacking a long run and then looking it up into tuples beats the fused scalar pass, also on the
    /// oldest CPUs of this tier.
    const BEATS_FUSED: bool = false;

    /// Fills whole blocks, each from `2 * width` bytes, as far as full loads stay inside `packed`.
    /// Returns how many it filled.
    fn unpack_blocks(self, packed: &[u8], width: usize, out: &mut [[u32; BLOCK]]) -> usize;

    /// Fills `out`; values past the end of `packed` are zero.
    #[inline(always)]
    fn unpack(self, packed: &[u8], width: usize, out: &mut [u32]) {
        let done = self.unpack_blocks(packed, width, out.as_chunks_mut().0) * BLOCK;
        if done < out.len() {
            scalar::unpack(&packed[done / 8 * width..], width, &mut out[done..]);
        }
    }
}

impl Unpack for isa::Plain {
    fn unpack_blocks(self, _packed: &[u8], _width: usize, _out: &mut [[u32; BLOCK]]) -> usize {
        0
    }
}

/// Calls `step` with each block and the `LOAD` bytes from its start, while that many are left.
#[inline(always)]
fn for_blocks<const LOAD: usize>(
    packed: &[u8],
    width: usize,
    out: &mut [[u32; BLOCK]],
    step: impl Fn(&[u8; LOAD]) -> [u32; BLOCK],
) -> usize {
    let Some(last_start) = packed.len().checked_sub(LOAD) else { return 0 };
    let size = 2 * width.min(32);
    // Only a page's last run needs the division.
    let count = if out.len() * size <= last_start { out.len() } else { last_start / size + 1 };
    // SAFETY: `index * size <= last_start` for each index below `count`, by the choice of that.
    let bytes = |index: usize| unsafe { &*packed.as_ptr().add(index * size).cast() };
    let (groups, rest) = out[..count].as_chunks_mut::<UNROLL>();
    for (group, blocks) in groups.iter_mut().enumerate() {
        for (place, block) in blocks.iter_mut().enumerate() {
            *block = step(bytes(group * UNROLL + place));
        }
    }
    for (block, index) in rest.iter_mut().zip(groups.len() * UNROLL..) {
        *block = step(bytes(index));
    }
    count
}

fn low_bits(width: usize) -> u32 {
    ((1_u64 << width) - 1) as u32
}

fn unpack<T: Unpack>(packed: &[u8], width: usize, out: &mut [u32]) {
    let tier = T::get();
    tier.enter(
        #[inline(always)]
        || tier.unpack(packed, width, out),
    );
}

fn look_up<T: Unpack>(packed: &[u8], width: usize, dictionary: &[u32], out: &mut [u32]) -> Result<()> {
    let tier = T::get();
    let mut indices = [0; WINDOW];
    tier.enter(
        #[inline(always)]
        || {
            for (window, out) in out.chunks_mut(WINDOW).enumerate() {
                tier.unpack(&packed[window * WINDOW / 8 * width..], width, &mut indices[..out.len()]);
                Strided::dense(out).look_up(&indices, dictionary, |entry| entry)?;
            }
            Ok(())
        },
    )
}
