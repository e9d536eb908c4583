//! A frame's headers, and where the parts of its blocks lie (RFC 8878, section 3.1.1).

use super::codes::Field;
use super::fse::Distribution;
use std::ops::Range;

const MAGIC: u64 = 0xfd2f_b528;
pub(super) const MOST_BLOCK_BYTES: usize = 128 << 10;
/// The type of a block that is neither raw nor one repeated byte.
const COMPRESSED: usize = 2;

/// Ranges are of the frame's bytes.
pub(super) enum Literals {
    Raw(Range<usize>),
    Repeated { byte: u8, len: usize },
    Huffman { weights: Range<usize>, streams: Range<usize>, has_four_streams: bool, len: usize },
}

impl Literals {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Raw(bytes) => bytes.len(),
            Self::Repeated { len, .. } | Self::Huffman { len, .. } => *len,
        }
    }
}

pub(super) struct CodedSequences {
    pub(super) count: usize,
    /// In the order of [`Field::ALL`].
    pub(super) distributions: [Distribution; 3],
    pub(super) stream: Range<usize>,
}

/// A raw or an RLE block is one of literals alone.
pub(super) struct Block {
    pub(super) literals: Literals,
    pub(super) sequences: Option<CodedSequences>,
}

/// Reads a frame block by block.
pub(super) struct Frame<'a> {
    pub(super) bytes: &'a [u8],
    read: usize,
    pub(super) most_block_bytes: usize,
    pub(super) has_ended: bool,
    /// What a later block may use again.
    weights: Option<Range<usize>>,
    distributions: [Option<Distribution>; 3],
}

impl<'a> Frame<'a> {
    /// `None` for a frame of another length than `len`, and for one with a dictionary or a checksum.
    pub(super) fn open(bytes: &'a [u8], len: usize) -> Option<Self> {
        let mut frame =
            Self { bytes, read: 0, most_block_bytes: 0, has_ended: false, weights: None, distributions: [None; 3] };
        frame.number(4).filter(|&magic| magic == MAGIC)?;
        let descriptor = frame.number(1).filter(|descriptor| descriptor & 0b1111 == 0)?;
        let is_one_segment = descriptor & 0b10_0000 != 0;
        let window = match is_one_segment {
            true => len as u64,
            false => {
                frame.number(1).filter(|code| code >> 3 <= 17).map(|code| (8 + (code & 7)) << (7 + (code >> 3)))?
            }
        };
        let stated = match descriptor >> 6 {
            0 if !is_one_segment => len as u64,
            1 => frame.number(2)? + 256,
            code => frame.number(1 << code)?,
        };
        frame.most_block_bytes = window.min(MOST_BLOCK_BYTES as u64) as usize;
        (stated == len as u64).then_some(frame)
    }

    fn take(&mut self, len: usize) -> Option<Range<usize>> {
        let range = self.read..self.read + len;
        self.read = range.end;
        (range.end <= self.bytes.len()).then_some(range)
    }

    /// The next `len` bytes, the lowest first.
    fn number(&mut self, len: usize) -> Option<u64> {
        Some(self.bytes[self.take(len)?].iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    pub(super) fn next_block(&mut self) -> Option<Block> {
        let header = self.number(3)? as usize;
        let len = Some(header >> 3).filter(|&len| len <= self.most_block_bytes)?;
        let block = match header >> 1 & 3 {
            0 => Block { literals: Literals::Raw(self.take(len)?), sequences: None },
            1 => Block { literals: Literals::Repeated { byte: self.number(1)? as u8, len }, sequences: None },
            COMPRESSED => {
                let end = self.read + len;
                let block = Block { literals: self.literals()?, sequences: self.sequences(end)? };
                (self.read == end).then_some(block)?
            }
            _ => return None,
        };
        self.has_ended = header & 1 == 1;
        (!self.has_ended || self.read == self.bytes.len()).then_some(block)
    }

    fn literals(&mut self) -> Option<Literals> {
        let first = usize::from(*self.bytes.get(self.read)?);
        let (kind, format) = (first & 3, first >> 2 & 3);
        if kind < 2 {
            let len = self.number([1, 2, 1, 3][format])? as usize >> (3 + format % 2);
            return match kind {
                _ if len > self.most_block_bytes => None,
                0 => self.take(len).map(Literals::Raw),
                _ => Some(Literals::Repeated { byte: self.number(1)? as u8, len }),
            };
        }
        let (header_len, size_bits) = [(3, 10), (3, 10), (4, 14), (5, 18)][format];
        let sizes = self.number(header_len)? as usize >> 4;
        let (len, mut streams) = (sizes & ((1 << size_bits) - 1), self.take(sizes >> size_bits)?);
        if kind == 2 {
            let first = usize::from(*self.bytes[streams.clone()].first()?);
            let end = streams.start + 1 + if first < 128 { first } else { (first - 127).div_ceil(2) };
            self.weights = Some(streams.start..end);
            streams.start = end;
        }
        let is_sound = !streams.is_empty() && (6..=self.most_block_bytes).contains(&len);
        is_sound.then_some(Literals::Huffman {
            weights: self.weights.clone()?,
            streams,
            has_four_streams: format > 0,
            len,
        })
    }

    /// The Huffman-coded literals and the sequences of the first block, from its headers alone. `None` if it is raw.
    pub(super) fn first_load(mut self) -> Option<[usize; 2]> {
        self.number(3).filter(|header| header >> 1 & 3 == COMPRESSED as u64)?;
        let literals = if let Literals::Huffman { len, .. } = self.literals()? { len } else { 0 };
        Some([literals, self.sequence_count()?])
    }

    fn sequence_count(&mut self) -> Option<usize> {
        Some(match self.number(1)? {
            first @ ..128 => first,
            255 => self.number(2)? + 0x7f00,
            first => ((first - 128) << 8) + self.number(1)?,
        } as usize)
    }

    fn sequences(&mut self, end: usize) -> Option<Option<CodedSequences>> {
        let count @ 1.. = self.sequence_count()? else { return Some(None) };
        let modes = self.number(1).filter(|modes| modes & 3 == 0)?;
        for (place, field) in Field::ALL.into_iter().enumerate() {
            self.distributions[place] = Some(match modes >> (6 - 2 * place) & 3 {
                0 => field.predefined(),
                1 => Distribution::constant(Some(self.number(1)? as usize).filter(|&code| code < field.symbols())?),
                2 => {
                    let (read, len) =
                        Distribution::read(self.bytes.get(self.read..end)?, field.most_log(), field.symbols())?;
                    self.take(len).map(|_| read)?
                }
                _ => self.distributions[place]?,
            });
        }
        let [literal_lens, offsets, match_lens] = self.distributions;
        let stream = self.take(end.checked_sub(self.read)?)?;
        Some(Some(CodedSequences { count, distributions: [literal_lens?, offsets?, match_lens?], stream }))
    }
}
