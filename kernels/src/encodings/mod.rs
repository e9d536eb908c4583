//! The encodings that Impala's reader has no path for, a file each, behind one source of values.
//!
//! Each is written once and takes its vector steps from a tier: [`Plain`](crate::isa::Plain) for the
//! baselines, and `wide`, AVX2 and AVX-512 for the SIMD readers.

mod arena;
mod byte_stream_split;
mod delta;
mod delta_length;
mod delta_string;
mod running_sums;

pub(crate) use running_sums::RunningSums;

use crate::column::value::Value;
use crate::column::{Chunk, DecodeError, Encoding, Page, Result};
use arena::Arena;

/// Values in one step, where they pass through a buffer on the stack.
const GROUP: usize = 128;

#[allow(clippy::large_enum_variant, reason = "a box would allocate at each page")]
enum Stream<'a> {
    Idle,
    Delta(delta::Delta<'a>),
    Lengths(delta_length::DeltaLength<'a>),
    Strings(delta_string::DeltaString<'a>),
    Split(byte_stream_split::Split<'a>),
}

/// A position in a page's values, and the memory of the strings that had to be put together.
pub(crate) struct Encoded<'a> {
    stream: Stream<'a>,
    arena: Arena,
}

impl<'a> Encoded<'a> {
    pub(crate) fn new(chunk: &Chunk<'_>) -> Self {
        Self { stream: Stream::Idle, arena: Arena::new(chunk) }
    }

    pub(crate) fn start<V: Value>(&mut self, value: V, page: &Page<'a>) -> Result<()> {
        self.stream = match (page.encoding, value.plain_size()) {
            (Encoding::Delta, _) if V::IS_INTEGER => Stream::Delta(delta::Delta::new(page.values)?),
            (Encoding::DeltaLength, None) => Stream::Lengths(delta_length::DeltaLength::new(page.values)?),
            (Encoding::DeltaString, _) if !V::IS_INTEGER => {
                Stream::Strings(delta_string::DeltaString::new(page.values)?)
            }
            (Encoding::ByteStreamSplit, Some(size)) => Stream::Split(byte_stream_split::Split::new(page.values, size)?),
            _ => return Err(DecodeError::BadEncoding),
        };
        Ok(())
    }

    /// Fills `out` with the next values.
    #[inline(never)]
    pub(crate) fn take<T: RunningSums, V: Value>(&mut self, tier: T, value: V, out: &mut [V::Stored]) -> Result<()> {
        match &mut self.stream {
            Stream::Lengths(stream) if V::POINTS => return stream.take(tier, value, out),
            Stream::Strings(stream) if !V::IS_INTEGER => return stream.take(tier, value, &mut self.arena, out),
            _ if V::IS_ARRAY => {
                return self.stream.take_plain(tier, size_of::<V::Stored>(), bytemuck::cast_slice_mut(out));
            }
            _ => {}
        }
        // Other types take their PLAIN form first.
        let size = value.plain_size().ok_or(DecodeError::BadEncoding)?;
        let mut words = [0_u64; 2 * GROUP];
        for out in out.chunks_mut(GROUP) {
            let len = out.len() * size;
            if matches!(&self.stream, Stream::Split(stream) if stream.left() < out.len()) {
                return Err(DecodeError::Truncated);
            }
            let plain = if V::POINTS { self.arena.reserve(len)?.1 } else { bytemuck::cast_slice_mut(&mut words) };
            self.stream.take_plain(tier, size, &mut plain[..len])?;
            value.take_dense(&mut &plain[..], out)?;
        }
        Ok(())
    }

    /// Lets the next batch reuse the memory of this one's strings.
    pub(crate) fn start_batch(&mut self) {
        self.arena.clear();
    }

    /// The blocks of that memory. Their buffer numbers follow those of the pages.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = &[u8]> {
        self.arena.blocks()
    }
}

impl Stream<'_> {
    /// The next values of `size` bytes each, as PLAIN stores them. `out` is aligned for a size of 4 or 8.
    fn take_plain<T: RunningSums>(&mut self, tier: T, size: usize, out: &mut [u8]) -> Result<()> {
        match self {
            _ if out.is_empty() => Ok(()),
            Self::Delta(stream) if size == 4 => stream.take::<T, u32>(tier, bytemuck::cast_slice_mut(out)),
            Self::Delta(stream) => stream.take::<T, u64>(tier, bytemuck::cast_slice_mut(out)),
            Self::Split(stream) => stream.take(tier, out),
            _ => Err(DecodeError::BadEncoding),
        }
    }
}
