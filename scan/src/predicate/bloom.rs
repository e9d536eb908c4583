//! A chunk's Bloom filter, of which only the blocks for the values in question are read.

use crate::file::ParquetFile;
use crate::file::footer::guarded;
use parquet::file::metadata::ColumnChunkMetaData;
use polars_parquet_format::BloomFilterHeader;
use polars_parquet_format::thrift::protocol::TCompactInputProtocol;

const BLOCK_BYTES: usize = 32;
const MOST_HEADER_BYTES: u64 = 64;
/// Parquet's specification gives these. Each picks one bit in one of a block's eight words.
const SALTS: [u32; 8] =
    [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];

pub(super) struct BloomFilter<'f> {
    file: &'f ParquetFile,
    start: u64,
    blocks: u64,
}

impl<'f> BloomFilter<'f> {
    pub(super) fn of(file: &'f ParquetFile, chunk: &ColumnChunkMetaData) -> Option<Self> {
        let offset = u64::try_from(chunk.bloom_filter_offset()?).ok()?;
        let bytes = file.read(offset, file.bytes_left(offset).min(MOST_HEADER_BYTES) as usize).ok()?;
        let mut rest = &bytes[..];
        let read = || Ok(BloomFilterHeader::read_from_in_protocol(&mut TCompactInputProtocol::new(&mut rest, 1024))?);
        let len =
            usize::try_from(guarded(read).ok()?.num_bytes).ok().filter(|&len| len > 0 && len % BLOCK_BYTES == 0)?;
        Some(Self { file, start: offset + (bytes.len() - rest.len()) as u64, blocks: (len / BLOCK_BYTES) as u64 })
    }

    /// For a value as PLAIN stores it, without a length. The hash's upper half picks the block.
    pub(super) fn may_hold(&self, value: &[u8]) -> bool {
        let hash = twox_hash::XxHash64::oneshot(0, value);
        let block = ((hash >> 32) * self.blocks) >> 32;
        let Ok(bytes) = self.file.read(self.start + block * BLOCK_BYTES as u64, BLOCK_BYTES) else { return true };
        let words: [u32; 8] = bytemuck::pod_read_unaligned(&bytes);
        words.into_iter().zip(SALTS).all(|(word, salt)| word >> ((hash as u32).wrapping_mul(salt) >> 27) & 1 == 1)
    }
}
