//! What is right: naive decoders and joins, and the checks of a kernel against them. They share no
//! code with the kernels. A run checks each input with them before it is timed, and the kernels' tests use them too.
//!
//! This crate serves the `lanebench` binary. Its items are not a stable API.

#[cfg(feature = "cases")]
pub mod cases;
pub mod columns;
pub mod guard;
pub mod joins;
pub mod mismatch;
mod refusal;
pub mod snappy;
pub mod zstd;

pub use refusal::{Checked, Refusal};

/// The exit code of a process that could not get memory, by which the supervisor tells that from a kernel's fault.
pub const OUT_OF_MEMORY: i32 = 119;

/// Ends the process with [`OUT_OF_MEMORY`].
pub fn out_of_memory(bytes: usize) -> ! {
    eprintln!("{bytes} bytes could not be allocated");
    // SAFETY: it takes no pointer. A forked process must not run its parent's exit handlers.
    unsafe { libc::_exit(OUT_OF_MEMORY) }
}
