//! Dictionary decoding: a page's runs of indices to dense values, a window at a time.

pub(crate) mod buffered;
pub(crate) mod indices;
pub(crate) mod small;
pub(crate) mod words;

use crate::bit_unpack::Unpack;
use crate::column::{Hybrid, Result, Strided, WINDOW};
use crate::isa::{self, Variant, variant};

/// The variants.
pub static VARIANTS: &[Variant<Decode>] = &[
    variant!("scalar", Scalar, decode_scalar, "Impala's: unpack, look up and store in one pass"),
    variant!("wide", Scalar, decode_simd::<isa::Wide>, "all of a window's indices, then their entries"),
    variant!("avx2", Avx2, decode_simd::<isa::Avx2>, "the same with AVX2"),
    variant!("avx512", Avx512, decode_simd::<isa::Avx512>, "the same with AVX-512"),
];

/// `(indices, dictionary, count, sink)`: hands `count` values to `sink`, a window at a time.
pub type Decode = fn(Hybrid<'_>, &[u32], usize, &mut dyn FnMut(&[u32])) -> Result<()>;

fn by_windows(
    count: usize,
    sink: &mut dyn FnMut(&[u32]),
    mut decode: impl FnMut(Strided<'_, u32>) -> Result<()>,
) -> Result<()> {
    let mut values = [0; WINDOW];
    for done in (0..count).step_by(WINDOW) {
        let values = &mut values[..WINDOW.min(count - done)];
        decode(Strided::dense(values))?;
        sink(values);
    }
    Ok(())
}

fn decode_scalar(stream: Hybrid<'_>, dictionary: &[u32], count: usize, sink: &mut dyn FnMut(&[u32])) -> Result<()> {
    let mut decoder = buffered::Decoder::new(dictionary.to_vec());
    decoder.start(stream);
    by_windows(count, sink, |out| decoder.next_values(out))
}

fn decode_simd<T: Unpack>(
    mut stream: Hybrid<'_>,
    dictionary: &[u32],
    count: usize,
    sink: &mut dyn FnMut(&[u32]),
) -> Result<()> {
    let tier = T::get();
    let mut buffer = indices::Indices::new();
    by_windows(count, sink, |mut out| {
        let indices = buffer.decode(tier, &mut stream, out.len())?;
        tier.enter(
            #[inline(always)]
            || out.look_up(indices, dictionary, |entry| entry),
        )
    })
}
