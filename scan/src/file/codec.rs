//! Decompression. A page's header gives its size, and no codec may produce more.

use crate::error::{Readable, damaged};
use crate::memory::Block;
use bytes::Bytes;
use lanebench_kernels::decompress::{self, Decompress};
use lanebench_kernels::zstd::{self as zstd_kernels, Page};
use lanebench_kernels::{Isa, Variant};
use parquet::basic::Compression;
use std::cell::RefCell;
use std::error::Error;
use std::io::Read;

/// The largest page that is read. Writers aim at about one MiB.
pub const MOST_PAGE_BYTES: usize = 1 << 30;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A page's bytes as a codec takes them.
#[derive(Clone)]
pub struct Compressed {
    pub codec: Compression,
    pub bytes: Bytes,
    pub full_len: usize,
}

impl Compressed {
    pub fn without_codec(bytes: Bytes) -> Self {
        Self { codec: Compression::UNCOMPRESSED, full_len: bytes.len(), bytes }
    }
}

thread_local! {
    /// libzstd's tables, which serve page after page.
    static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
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

/// Chooses between the kernels and the codecs' own libraries.
#[derive(Clone, Copy)]
pub struct Decompressor {
    /// `None` without AVX2, where the `snap` crate is the faster.
    snappy: Option<Decompress>,
    zstd: Option<zstd_kernels::Decompress>,
}

/// Neither family has code of its own for AVX-512.
fn avx2_of<K: Copy>(family: &[Variant<K>], max_isa: Isa) -> Option<K> {
    family.iter().find(|variant| variant.name() == "avx2" && max_isa.includes(variant.isa()))?.kernel()
}

/// The page's bytes where they lie, if its codec has left them as they are.
fn in_place(page: &Compressed) -> Option<&[u8]> {
    match page.codec {
        Compression::UNCOMPRESSED => Some(&page.bytes),
        Compression::SNAPPY => decompress::as_literal(&page.bytes).filter(|bytes| bytes.len() == page.full_len),
        Compression::ZSTD(_) => zstd_kernels::as_raw(&page.bytes, page.full_len),
        _ => None,
    }
}

impl Decompressor {
    pub const LIBRARIES: Self = Self { snappy: None, zstd: None };

    pub fn new(max_isa: Isa) -> Self {
        Self { snappy: avx2_of(decompress::VARIANTS, max_isa), zstd: avx2_of(zstd_kernels::VARIANTS, max_isa) }
    }

    /// Whether a page of so many bytes may be decompressed faster together with another.
    pub(crate) fn wants_partner(self, codec: Compression, full_len: usize) -> bool {
        self.zstd.is_some() && matches!(codec, Compression::ZSTD(_)) && zstd_kernels::wants_partner(full_len)
    }

    /// The bytes of two pages that each want a partner. They are decoded side by side where that gains.
    pub(crate) fn decompress_pair(self, pages: [&Compressed; 2]) -> [Readable<Bytes>; 2] {
        let stored = pages.map(|page| (&page.bytes[..], page.full_len));
        let Some(kernel) = self.zstd.filter(|_| zstd_kernels::gains(&stored)) else {
            return pages.map(|page| self.decompress(page));
        };
        let [mut first, mut second] = pages.map(|page| Block::new(page.full_len));
        let both = [(pages[0], &mut first), (pages[1], &mut second)];
        match kernel(&mut both.map(|(page, block)| Page { frame: &page.bytes, out: block.as_mut() })) {
            Some(()) => [Ok(first.freeze(pages[0].full_len)), Ok(second.freeze(pages[1].full_len))],
            None => pages.map(|page| Self::LIBRARIES.decompress(page)),
        }
    }

    /// The page's bytes, which are not copied if they are stored as they are.
    pub fn decompress(self, page: &Compressed) -> Readable<Bytes> {
        if let Some(bytes) = in_place(page) {
            return Ok(page.bytes.slice_ref(bytes));
        }
        let mut block = Block::new(page.full_len);
        self.decompress_into(page, block.as_mut()).map(|()| block.freeze(page.full_len))
    }

    /// Fills `out`, which has the page's `full_len`.
    pub fn decompress_into(self, page: &Compressed, out: &mut [u8]) -> Readable<()> {
        super::footer::guarded(|| self.fill(page, out))
            .or_else(|cause| damaged(format!("a page cannot be decompressed: {cause}")))
    }

    fn fill(self, page: &Compressed, out: &mut [u8]) -> Outcome<()> {
        let bytes = &page.bytes[..];
        let len = match page.codec {
            Compression::SNAPPY => match self.snappy {
                Some(kernel) => kernel(bytes, out).map(|()| out.len())?,
                None => snap::raw::Decoder::new().decompress(bytes, out)?,
            },
            Compression::GZIP(_) => drain(flate2::bufread::MultiGzDecoder::new(bytes), out)?,
            Compression::BROTLI(_) => drain(brotli_decompressor::Decompressor::new(bytes, 4096), out)?,
            Compression::ZSTD(_) => match self
                .zstd
                .filter(|_| zstd_kernels::gains(&[(bytes, out.len())]))
                .and_then(|kernel| kernel(&mut [Page { frame: bytes, out }]))
            {
                Some(()) => out.len(),
                None => ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(bytes, out))?,
            },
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
