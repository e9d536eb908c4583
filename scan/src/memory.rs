//! Memory for pages and arrays, which is used again once its last holder has dropped it.
//!
//! Fresh memory costs a page fault for every 4 KiB, which takes longer than decoding the values that go there, and the
//! system's allocator hands large blocks back at once.

use bytes::Bytes;
use std::sync::Mutex;

/// The most that is kept while nothing uses it.
const MOST_SPARE_BYTES: usize = 256 << 20;
const SMALLEST: usize = 1 << 10;
/// There are this many sizes from one power of two to the next.
const SIZES_IN_A_DOUBLING: usize = 4;

/// A block is made of these, so that any type of value is aligned in it.
type Word = u128;

struct Spare {
    bytes: usize,
    /// By size, the last freed at the end, since that is the likeliest to be in the cache.
    blocks: [Vec<Vec<Word>>; 64 * SIZES_IN_A_DOUBLING],
}

static SPARE: Mutex<Spare> = Mutex::new(Spare { bytes: 0, blocks: [const { Vec::new() }; _] });

/// The least size that holds `len` bytes, and its number.
fn size_for(len: usize) -> (usize, usize) {
    let len = len.max(SMALLEST);
    let step = (1 << len.ilog2()) / SIZES_IN_A_DOUBLING;
    let size = len.next_multiple_of(step);
    (size, (len.ilog2() as usize - 1) * SIZES_IN_A_DOUBLING + size / step)
}

/// Bytes that hold whatever an earlier user left.
pub(crate) struct Block {
    words: Vec<Word>,
    len: usize,
}

impl Block {
    pub(crate) fn new(len: usize) -> Self {
        let (size, number) = size_for(len);
        let spare = SPARE.lock().ok().and_then(|mut spare| spare.blocks[number].pop().inspect(|_| spare.bytes -= size));
        // Zeroed memory costs nothing until it is written, so a header's false size does no harm.
        Self { words: spare.unwrap_or_else(|| vec![0; size / size_of::<Word>()]), len }
    }

    /// Its first `len` bytes, which no longer change.
    pub(crate) fn freeze(mut self, len: usize) -> Bytes {
        self.len = len.min(self.len);
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }
}

impl AsMut<[u8]> for Block {
    fn as_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len]
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let (size, number) = size_for(size_of_val(&self.words[..]));
        if let Ok(mut spare) = SPARE.lock()
            && spare.bytes + size <= MOST_SPARE_BYTES
        {
            spare.bytes += size;
            spare.blocks[number].push(std::mem::take(&mut self.words));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::size_for;

    #[test]
    fn a_block_returns_to_the_size_that_it_was_taken_from() {
        for len in (0..70_000).step_by(61).chain([1 << 20, (1 << 20) - 1]) {
            let (size, number) = size_for(len);
            assert!(size >= len && size <= 1024.max(len + len / 4) && size_for(size) == (size, number), "{len}");
        }
    }
}
