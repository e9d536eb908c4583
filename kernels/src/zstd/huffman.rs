//! A block's Huffman code as a table (RFC 8878, section 4.2.1).

use super::bits::Backward;
use super::fse::{Distribution, State};
use std::ops::Range;
use wide::u8x16;

/// The longest code.
pub(super) const CODE_BITS: usize = 11;

/// An entry for any next [`CODE_BITS`] bits, of which the first is the lowest. A `u16` has the symbol in its high byte,
/// and its code's length in the low one, where a shift instruction takes it from.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Table<E>(pub(super) [E; 1 << CODE_BITS]);

/// One symbol, or two if both codes fit in [`CODE_BITS`]. From the lowest, its bytes are the length of the codes,
/// whether there are two, and the symbols.
#[derive(Clone, Copy, bytemuck::Zeroable, bytemuck::Pod)]
#[repr(transparent)]
pub(super) struct Pair(u32);

impl Pair {
    pub(super) const HAS_TWO: u32 = 1 << 8;
}

impl From<Pair> for u32 {
    #[inline(always)]
    fn from(pair: Pair) -> Self {
        pair.0
    }
}

/// Each number of [`CODE_BITS`] bits, with those in the opposite order.
static MIRRORED: [u16; 1 << CODE_BITS] = {
    let (mut mirrored, mut code) = ([0; _], 0);
    while code < mirrored.len() {
        mirrored[code] = (code as u16).reverse_bits() >> (16 - CODE_BITS);
        code += 1;
    }
    mirrored
};

/// Weights are coded with two states that take turns, until the stream is overrun. Returns their number.
#[inline(always)]
fn read_coded(frame: &[u8], bytes: Range<usize>, weights: &mut [u8]) -> Option<usize> {
    let (distribution, len) = Distribution::read(&frame[bytes.clone()], 6, CODE_BITS + 1)?;
    let mut table = [State::default(); 64];
    distribution.for_each_state(|number, state| table[number % 64] = state);
    let mut stream = Backward::new(frame, bytes.start + len..bytes.end)?;
    let mut current = table[stream.read(distribution.log)? as usize];
    let mut other = table[stream.read(distribution.log)? as usize];
    if stream.is_overrun() {
        return None;
    }
    for count in 0..weights.len() - 1 {
        weights[count] = current.symbol;
        let next = usize::from(current.base) + stream.read(current.bits.into())? as usize;
        if stream.is_overrun() {
            weights[count + 1] = other.symbol;
            return Some(count + 2);
        }
        (current, other) = (other, table[next % 64]);
    }
    None
}

impl Table<Pair> {
    #[inline(always)]
    pub(super) fn build(&mut self, Table(singles): &Table<u16>) {
        // The lookups come first, so that the rest is vector code.
        let mut seconds = [0; 1 << CODE_BITS];
        for (bits, (second, &first)) in seconds.iter_mut().zip(singles).enumerate() {
            *second = singles[bits.wrapping_shr(first.into()) % singles.len()];
        }
        for ((pair, &first), second) in self.0.iter_mut().zip(singles).zip(seconds) {
            let [first, second] = [first, second].map(u32::from);
            let fits = (first & 0xff) + (second & 0xff) <= CODE_BITS as u32;
            let more = if fits { second >> 8 << 24 | Pair::HAS_TWO | second & 0xff } else { 0 };
            *pair = Pair((first >> 8 << 16 | first & 0xff) + more);
        }
    }
}

impl Table<u16> {
    /// `description` lists each symbol's weight but the last's. A weight of `w` fills `2^(w - 1)` parts of the table.
    ///
    /// Returns how many in a hundred of the entries would have two symbols, as [`Pair`]s.
    #[inline(always)]
    pub(super) fn build(&mut self, frame: &[u8], description: Range<usize>) -> Option<usize> {
        let (first, rest) = (usize::from(frame[description.start]), description.start + 1..description.end);
        let mut weights = [0_u8; 256];
        let listed = if first < 128 {
            read_coded(frame, rest, &mut weights[..255])?
        } else {
            for (pair, &byte) in weights.as_chunks_mut().0.iter_mut().zip(&frame[rest]) {
                *pair = [byte >> 4, byte & 15];
            }
            first - 127
        };
        let parts: u32 = weights[..listed].iter().map(|&weight| 1 << weight >> 1).sum();
        let longest = Some(parts.checked_ilog2()? as usize + 1).filter(|&bits| bits <= CODE_BITS)?;
        // The last weight makes up a power of two.
        weights[listed] = Some((1 << longest) - parts).filter(|rest| rest.is_power_of_two())?.ilog2() as u8 + 1;

        // Codes are given out downwards: the shortest first, and among those of one length the highest symbol. Comparing
        // all weights with one at a time lists the symbols in that order, without the stores and loads of a sort.
        let (mut code, mut counts) = (1_usize << CODE_BITS, [0; CODE_BITS + 1]);
        for (bits, count) in counts.iter_mut().enumerate().skip(1) {
            // The shorter codes are the same whatever this bit is.
            self.0.copy_within(..1 << (bits - 1), 1 << (bits - 1));
            let Some(weight @ 1..) = (longest + 1).checked_sub(bits) else { continue };
            for (part, weights) in weights.as_chunks::<64>().0.iter().enumerate().rev() {
                let find = |found: u64, &sixteen: &[u8; 16]| {
                    found << 16 | u64::from(u8x16::from(sixteen).simd_eq(u8x16::splat(weight as u8)).to_bitmask())
                };
                let mut found = weights.as_chunks().0.iter().rfold(0, find);
                *count += found.count_ones() as usize;
                while let Some(highest) = found.checked_ilog2() {
                    (code, found) = (code - (1 << (CODE_BITS - bits)), found ^ 1 << highest);
                    let place = usize::from(MIRRORED[code % MIRRORED.len()]) % MIRRORED.len();
                    self.0[place] = (64 * part as u16 + highest as u16) << 8 | bits as u16;
                }
            }
        }
        let pairs = (1..CODE_BITS).flat_map(|first| (1..=CODE_BITS - first).map(move |second| (first, second)));
        let paired: usize =
            pairs.map(|(first, second)| (counts[first] * counts[second]) << (CODE_BITS - first - second)).sum();
        (counts[longest] >= 2).then_some((100 * paired) >> CODE_BITS)
    }
}
