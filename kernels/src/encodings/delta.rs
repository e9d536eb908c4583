//! DELTA_BINARY_PACKED: a first value, then blocks of differences.
//!
//! ```text
//! header:  values per block | miniblocks per block | count | first value
//! block:   least difference | a width per miniblock | each miniblock's differences less the least, packed
//! ```
//!
//! All sums wrap. So a 32-bit column whose writer took its differences in 64 bits, as DuckDB does,
//! still gives its values.

use super::running_sums::{RunningSums, UNIT};
use crate::column::{DecodeError, Result, load_word};
use bytemuck::Pod;

/// The sum of a unit of differences this wide fits 32 bits.
const WIDEST_SUMMED: usize = 27;

/// The two sizes of integer.
pub(super) trait Word: Pod {
    fn wrap(value: u64) -> Self;
}

impl Word for u32 {
    #[inline(always)]
    fn wrap(value: u64) -> u32 {
        value as u32
    }
}

impl Word for u64 {
    #[inline(always)]
    fn wrap(value: u64) -> u64 {
        value
    }
}

/// A ULEB128 of at most 64 bits.
#[inline(always)]
fn unsigned(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(DecodeError::Truncated)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(DecodeError::BadDelta)
}

/// The same with the sign in the lowest bit.
#[inline(always)]
fn signed(bytes: &mut &[u8]) -> Result<u64> {
    unsigned(bytes).map(|value| value >> 1 ^ (value & 1).wrapping_neg())
}

/// A position in the blocks, at a multiple of [`UNIT`].
#[derive(Clone, Copy, Default)]
struct Blocks<'a> {
    rest: &'a [u8],
    miniblocks: usize,
    units_per_miniblock: usize,
    /// Of the block's miniblocks that have not begun.
    widths: &'a [u8],
    least: u64,
    width: usize,
    units_left: usize,
    /// Differences that are not decoded yet, and the value before them.
    left: usize,
    last: u64,
}

impl Blocks<'_> {
    #[inline(always)]
    fn start_miniblock(&mut self) -> Result<()> {
        if self.widths.is_empty() {
            self.least = signed(&mut self.rest)?;
            self.widths = self.rest.split_off(..self.miniblocks).ok_or(DecodeError::Truncated)?;
        }
        let width = self.widths.split_off_first().filter(|&&width| width <= 64).ok_or(DecodeError::BadDelta)?;
        (self.width, self.units_left) = (usize::from(*width), self.units_per_miniblock);
        Ok(())
    }

    /// Decodes the next unit, and returns how many of its values there are.
    #[inline(always)]
    fn decode<T: RunningSums, W: Word>(&mut self, tier: T, out: &mut [W; UNIT]) -> Result<usize> {
        if self.units_left == 0 && self.left > 0 {
            self.start_miniblock()?;
        }
        let count = self.left.min(UNIT);
        let width = self.width;
        let least = self.least;
        let before = self.last;
        if count == 0 || count * width > self.rest.len() * 8 {
            return Err(DecodeError::Truncated);
        }
        if width <= WIDEST_SUMMED || width <= 32 && size_of::<W>() == 4 {
            let mut differences = [0; UNIT];
            tier.unpack(self.rest, width, &mut differences);
            let sums = tier.running_sums(differences);
            for place in 0..UNIT {
                out[place] =
                    W::wrap(before.wrapping_add(least.wrapping_mul(place as u64 + 1)).wrapping_add(sums[place].into()));
            }
            self.last = before.wrapping_add(least.wrapping_mul(UNIT as u64)).wrapping_add(sums[UNIT - 1].into());
        } else {
            for (place, out) in out.iter_mut().enumerate() {
                let byte = place * width / 8;
                let bit = place * width % 8;
                let bits = u128::from(load_word(self.rest, byte + 8)) << 64 | u128::from(load_word(self.rest, byte));
                self.last = self.last.wrapping_add(least).wrapping_add((bits >> bit) as u64 & u64::MAX >> (64 - width));
                *out = W::wrap(self.last);
            }
        }
        self.rest = self.rest.get(UNIT / 8 * width..).unwrap_or_default();
        (self.units_left, self.left) = (self.units_left - 1, self.left - count);
        Ok(count)
    }
}

#[derive(Clone, Default)]
pub(super) struct Delta<'a> {
    blocks: Blocks<'a>,
    /// A unit of which a call took only some, and the places of the rest.
    spare: [u64; UNIT],
    unused: std::ops::Range<usize>,
}

impl<'a> Delta<'a> {
    /// A page of NULLs may lack even the header.
    pub(super) fn new(mut rest: &'a [u8]) -> Result<Self> {
        if rest.is_empty() {
            return Ok(Self::default());
        }
        let [per_block, miniblocks, count] =
            [unsigned(&mut rest)?, unsigned(&mut rest)?, unsigned(&mut rest)?].map(|number| number as usize);
        let per_miniblock =
            per_block.checked_div(miniblocks).filter(|each| each * miniblocks == per_block && per_block < 1 << 32);
        let units_per_miniblock =
            per_miniblock.filter(|&each| each > 0 && each.is_multiple_of(UNIT)).ok_or(DecodeError::BadDelta)? / UNIT;
        let first = signed(&mut rest)?;
        let blocks = Blocks {
            rest,
            miniblocks,
            units_per_miniblock,
            left: count.saturating_sub(1),
            last: first,
            ..Blocks::default()
        };
        Ok(Self { blocks, spare: [first; UNIT], unused: 0..count.min(1) })
    }

    /// What follows the values, of which none may be taken yet. The last miniblock is padded to its full length.
    pub(super) fn following(&self) -> Result<&'a [u8]> {
        let mut blocks = self.blocks;
        while blocks.left > 0 {
            blocks.start_miniblock()?;
            blocks.rest = blocks.rest.get(blocks.units_left * UNIT / 8 * blocks.width..).unwrap_or_default();
            blocks.left = blocks.left.saturating_sub(blocks.units_left * UNIT);
        }
        Ok(blocks.rest)
    }

    /// Moves as many spare values to `out` as it takes, and returns the rest of it.
    #[inline(always)]
    fn drain<'o, W: Word>(&mut self, out: &'o mut [W]) -> &'o mut [W] {
        let (filled, rest) = out.split_at_mut(self.unused.len().min(out.len()));
        filled.iter_mut().zip(&self.spare[self.unused.clone()]).for_each(|(out, &value)| *out = W::wrap(value));
        self.unused.start += filled.len();
        rest
    }

    #[inline(never)]
    pub(super) fn take<T: RunningSums, W: Word>(&mut self, tier: T, out: &mut [W]) -> Result<()> {
        tier.enter(
            #[inline(always)]
            || {
                let (units, tail) = self.drain(out).as_chunks_mut();
                // A copy stays in registers.
                let mut blocks = self.blocks;
                if blocks.left < units.len() * UNIT + tail.len() {
                    return Err(DecodeError::Truncated);
                }
                for unit in units {
                    blocks.decode(tier, unit)?;
                }
                if !tail.is_empty() {
                    self.unused = 0..blocks.decode(tier, &mut self.spare)?;
                    self.drain(tail);
                }
                self.blocks = blocks;
                Ok(())
            },
        )
    }
}
