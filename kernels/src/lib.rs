//! Kernels for nullable Parquet columns and hash joins, behind safe APIs.
//!
//! Each family lists its implementations in a `VARIANTS` registry. A [`Variant`] hands out its code
//! only on a CPU that can run it. Start at [`reader`] to decode a page, and at [`join`] to probe a
//! table. Nothing here does I/O, reads a clock or draws random numbers.

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("lanebench-kernels needs a 64-bit little-endian target");

pub mod aggregation;
pub mod bit_unpack;
mod bucket;
pub mod column;
pub mod decompress;
pub mod dictionary;
mod encodings;
pub mod filter;
mod hash;
mod isa;
pub mod join;
mod key;
pub mod level_count;
pub mod level_decode;
mod memory;
pub mod nesting;
pub mod reader;
pub mod scatter;
mod transpose;
pub mod zstd;

pub use isa::{Isa, Variant, WIDE_BACKEND};

/// The value of a constant that an experiment in `experiments/tuning/` sets through a variable at compile time, or
/// else the usual one.
const fn tunable(setting: Option<&str>, usual: usize) -> usize {
    let Some(text) = setting else { return usual };
    match usize::from_str_radix(text, 10) {
        Ok(value) => value,
        Err(_) => panic!("a tuned constant is a whole number"),
    }
}

/// Marks the branch that calls it as rarely taken.
#[cold]
#[inline(always)]
fn unlikely() {}
