//! A window's dictionary indices, decoded across runs with whole-vector stores.

use crate::bit_unpack::{BLOCK, Unpack, scalar};
use crate::column::{DecodeError, Hybrid, Result, Run, Strided, WINDOW, load_word};
use crate::memory::prefetch;
use bytemuck::Pod;

/// A repeated run stores this many indices whatever its length, so short runs need no branch.
const SPLAT: usize = 32;

/// Entries past a window that a kernel may read or overwrite.
pub(crate) const SLACK: usize = 64;

#[repr(align(64))]
pub(crate) struct Indices([u32; 8 + WINDOW + SLACK]);

impl Indices {
    pub(crate) fn new() -> Self {
        Self([0; _])
    }

    /// The next `count` indices, at most a window, followed by at least [`SLACK`] entries of no meaning.
    pub(crate) fn decode<T: Unpack>(&mut self, tier: T, stream: &mut Hybrid<'_>, count: usize) -> Result<&[u32]> {
        tier.enter(
            #[inline(always)]
            || {
                self.decode_as::<u32, BLOCK>(
                    stream,
                    count,
                    #[inline(always)]
                    |packed, width, out| tier.unpack(packed, width, out),
                )
            },
        )
    }

    /// [`Self::decode`] to any integer that holds the stream's width. `unpack` fills multiples of `STEP`.
    #[inline(always)]
    pub(crate) fn decode_as<I: Pod, const STEP: usize>(
        &mut self,
        stream: &mut Hybrid<'_>,
        count: usize,
        unpack: impl Fn(&[u8], usize, &mut [I]),
    ) -> Result<&[I]> {
        let mut local = *stream;
        let buffer: &mut [I] = bytemuck::cast_slice_mut(&mut self.0);
        // A window may begin inside a group of eight, whose start is then unpacked again.
        let start = match local.run {
            Run::Literal { next, .. } if local.left > 0 => next % 8,
            _ => 0,
        };
        let mut done = start;
        let end = start + count;
        while done < end {
            if local.left == 0 {
                done = short_repeats(&mut local, buffer, done, end);
            }
            let (run, len) = local.take(end - done)?;
            match run {
                Run::Repeated(index) => {
                    buffer[done..][..len.next_multiple_of(SPLAT)].as_chunks_mut().0.fill([narrowed(index); SPLAT])
                }
                Run::Literal { packed, next } => {
                    let out = &mut buffer[done - next % 8..][..(next % 8 + len).next_multiple_of(STEP)];
                    unpack(&packed[next / 8 * local.width..], local.width, out);
                }
            }
            done += len;
        }
        // The next window's bytes arrive while this one's values are stored.
        for line in 0..(count * local.width).div_ceil(512) {
            prefetch(local.rest.as_ptr().wrapping_add(line * 64));
        }
        *stream = local;
        Ok(&buffer[start..])
    }
}

#[inline(always)]
fn narrowed<I: Pod>(index: u32) -> I {
    bytemuck::pod_read_unaligned(&index.to_le_bytes()[..size_of::<I>()])
}

/// Keys that repeat per order give a run every dozen rows. This takes such runs at a fixed
/// stride, and stops before any other and before the window's last index.
#[inline(always)]
fn short_repeats<I: Pod>(stream: &mut Hybrid<'_>, buffer: &mut [I], mut done: usize, end: usize) -> usize {
    let size = stream.width.div_ceil(8).min(4);
    while let Some(bytes) = stream.rest.first_chunk::<8>() {
        let word = load_word(bytes, 0);
        let len = (word as u8 >> 1) as usize;
        let index = word >> 8 & ((1 << (8 * size)) - 1);
        if word & 1 != 0 || !(1..=SPLAT).contains(&len) || index >> stream.width != 0 || done + len >= end {
            break;
        }
        buffer[done..][..SPLAT].fill(narrowed(index as u32));
        stream.rest = &stream.rest[1 + size..];
        done += len;
    }
    done
}

/// Without NULLs, one fused pass per run beats decoding the indices first if there are no wide vectors,
/// or if the stores wait for the cache anyway.
pub(crate) fn look_up_runs<S: Pod>(stream: &mut Hybrid<'_>, dictionary: &[S], mut out: Strided<'_, S>) -> Result<()> {
    let mut done = 0;
    while done < out.len() {
        let (run, len) = stream.take(out.len() - done)?;
        let mut out = out.slice(done..done + len);
        match run {
            Run::Repeated(index) => {
                dictionary.get(index as usize).map(|&entry| out.fill_with(|_| entry)).ok_or(DecodeError::BadIndex)?
            }
            Run::Literal { packed, next } => scalar::look_up(packed, stream.width, next, dictionary, out)?,
        }
        done += len;
    }
    Ok(())
}
