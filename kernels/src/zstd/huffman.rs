//! A block's Huffman code as a table (RFC 8878, section 4.2.1).

use super::bits::Backward;
use super::fse::{Distribution, State};
use std::ops::Range;
use wide::u8x16;

/// The longest code.
pub(super) const CODE_BITS: usize = 11;
/// Runs are written a vector at a time, which may reach this far past the table.
const RUN: usize = 16;

/// For any next [`CODE_BITS`] bits, the symbol in the high byte and its code's length in the low one, where a shift
/// instruction takes it from.
pub(super) struct Table(pub(super) [u16; (1 << CODE_BITS) + RUN]);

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

impl Table {
    pub(super) const EMPTY: Self = Self([0; _]);

    /// `description` lists each symbol's weight but the last's. A weight of `w` fills `2^(w - 1)` parts of the table.
    #[inline(always)]
    pub(super) fn build(&mut self, frame: &[u8], description: Range<usize>) -> Option<()> {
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

        // The longest codes come first, and codes of one length go by their symbols. Comparing all weights with one
        // at a time lists those symbols in order, without the stores and loads of a counting sort.
        let (mut filled, mut longest_codes) = (0, 0);
        for weight in 1..=longest {
            let bits = longest + 1 - weight;
            for (sixteen, &weights) in
                weights[..(listed + 1).next_multiple_of(16)].as_chunks::<16>().0.iter().enumerate()
            {
                let mut found = u8x16::from(weights).simd_eq(u8x16::splat(weight as u8)).to_bitmask();
                longest_codes += if weight == 1 { found.count_ones() } else { 0 };
                while found != 0 {
                    let entry = (16 * sixteen as u16 + found.trailing_zeros() as u16) << 8 | bits as u16;
                    let end = filled + (1 << (CODE_BITS - bits));
                    self.0[filled..filled + RUN].fill(entry);
                    if end > filled + RUN {
                        self.0[filled..end].fill(entry);
                    }
                    (filled, found) = (end, found & (found - 1));
                }
            }
        }
        (longest_codes >= 2).then_some(())
    }
}
