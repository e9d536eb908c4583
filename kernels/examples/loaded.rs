//! The built-in unpacker that `UNPACKER` names, as a user's kernel. Against the same code built in, it
//! shows what a call through `lanebench.h` costs:
//!
//! ```sh
//! cargo build --release --example loaded
//! UNPACKER=avx2 lanebench run bit-unpack --set lookup=off --baseline avx2 \
//!   --kernel target/release/examples/libloaded.so
//! ```

use lanebench_kernels::bit_unpack::{Unpacker, VARIANTS};
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::LazyLock;

static KERNEL: LazyLock<Unpacker> = LazyLock::new(|| {
    let name = std::env::var("UNPACKER").expect("UNPACKER names a variant");
    VARIANTS
        .iter()
        .find(|variant| variant.name() == name)
        .and_then(|variant| variant.kernel())
        .expect("a variant that this CPU runs")
});

/// # Safety
/// The buffers must have these lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_unpack(
    packed: *const u8,
    packed_len: usize,
    width: u32,
    out: *mut u32,
    count: usize,
) {
    // SAFETY: the caller's promise.
    let (packed, out) = unsafe { (from_raw_parts(packed, packed_len), from_raw_parts_mut(out, count)) };
    KERNEL.unpack(packed, width as usize, out).expect("lanebench passes enough bytes");
}
