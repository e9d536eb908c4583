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

pub use refusal::{Checked, Refusal};

/// Ends the process as a failed allocation does, which the supervisor tells from a kernel's fault.
pub fn out_of_memory(bytes: usize) -> ! {
    let layout = std::alloc::Layout::array::<u8>(bytes.min(isize::MAX as usize)).expect("the size fits");
    std::alloc::handle_alloc_error(layout)
}
