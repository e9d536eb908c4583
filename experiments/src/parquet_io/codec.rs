//! Decompression. A page's header gives its size, and no codec may produce more.

use bytes::Bytes;
use parquet::basic::Compression;
use std::error::Error;
use std::io::Read;

/// The largest page that is read. Writers aim at about one MiB.
pub(crate) const MOST_PAGE_BYTES: usize = 1 << 30;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A page's bytes as a codec takes them.
#[derive(Clone)]
pub(crate) struct Compressed {
    pub(crate) codec: Compression,
    pub(crate) bytes: Bytes,
    pub(crate) full_len: usize,
}

impl Compressed {
    pub(crate) fn without_codec(bytes: Bytes) -> Self {
        Self { codec: Compression::UNCOMPRESSED, full_len: bytes.len(), bytes }
    }
}

/// Keeps what a codec can use for page after page.
#[derive(Default)]
pub(crate) struct Decompressor {
    zstd: Option<zstd::bulk::Decompressor<'static>>,
}

/// Fills `out`, and returns how many bytes there were, up to one too many.
fn drain(mut stream: impl Read, out: &mut [u8]) -> Outcome<usize> {
    stream.read_exact(out)?;
    Ok(out.len() + stream.read(&mut [0])?)
}

/// Hadoop puts both sizes before each block, the highest byte first.
fn hadoop_lz4(mut bytes: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut done = 0;
    while let Some((sizes, rest)) = bytes.split_first_chunk::<8>() {
        let sizes = u64::from_be_bytes(*sizes);
        let (block, rest) = rest.split_at_checked(sizes as u32 as usize)?;
        let full = out.get_mut(done..done + (sizes >> 32) as usize)?;
        done += lz4_flex::decompress_into(block, full).ok().filter(|&len| len == full.len())?;
        bytes = rest;
    }
    (bytes.is_empty() && done == out.len()).then_some(done)
}

impl Decompressor {
    /// Fills `out`, which has the page's `full_len`.
    pub(crate) fn decompress(&mut self, page: &Compressed, out: &mut [u8]) -> Result<(), String> {
        super::footer::guarded(|| self.fill(page, out))
    }

    fn fill(&mut self, page: &Compressed, out: &mut [u8]) -> Outcome<()> {
        let bytes = &page.bytes[..];
        let len = match page.codec {
            Compression::SNAPPY => snap::raw::Decoder::new().decompress(bytes, out)?,
            Compression::GZIP(_) => drain(flate2::bufread::MultiGzDecoder::new(bytes), out)?,
            Compression::BROTLI(_) => drain(brotli_decompressor::Decompressor::new(bytes, 4096), out)?,
            Compression::ZSTD(_) => self.zstd.get_or_insert_default().decompress_to_buffer(bytes, out)?,
            Compression::LZ4_RAW => lz4_flex::decompress_into(bytes, out)?,
            // Writers have meant three formats by this name.
            Compression::LZ4 => hadoop_lz4(bytes, out)
                .or_else(|| drain(lz4_flex::frame::FrameDecoder::new(bytes), out).ok())
                .map_or_else(|| lz4_flex::decompress_into(bytes, out), Ok)?,
            other => return Err(format!("{other} is not supported").into()),
        };
        if len == out.len() { Ok(()) } else { Err("it has another size than its header says".into()) }
    }
}
