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

pub use isa::{Isa, Variant, WIDE_BACKEND};

/// Marks the branch that calls it as rarely taken.
#[cold]
#[inline(always)]
fn unlikely() {}
