//! The pages of one column chunk: their headers, and from those their bytes.
//!
//! Headers are read until they hold the values that the footer counts. The chunk's stated size is ignored, since old
//! writers leave the dictionary's header out of it.

use super::ParquetFile;
use super::codec::{Compressed, Decompressor, MOST_PAGE_BYTES};
use super::footer::guarded;
use crate::error::{Readable, Unreadable, damaged};
use crate::memory::Block;
use bytes::Bytes;
use lanebench_kernels::column::{DecodeError, Encoding, Hybrid, WINDOW};
use lanebench_kernels::level_decode::{self, LevelDecoder};
use lanebench_kernels::zstd::BLOCK_BYTES;
use parquet::basic::Compression;
use polars_parquet_format::thrift::protocol::TCompactInputProtocol;
use polars_parquet_format::{Encoding as Stored, PageHeader, PageType, Statistics};
use std::io::Read;

/// A header is first looked for in this many bytes. Its statistics may hold whole values, up to the second.
const HEADER_BYTES: (usize, usize) = (256, 16 << 20);
/// A chunk or a page up to this size is read together with those that follow, which spares calls of the system.
const SMALL: usize = 4 << 10;
const READ_AHEAD: usize = 64 << 10;

fn count(number: i32) -> Readable<usize> {
    usize::try_from(number).or_else(|_| damaged("a page header has a negative size"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Dictionary,
    /// Its levels start its body. It holds the encodings of the repetition and the definition levels.
    First([Stored; 2]),
    /// The two kinds of level take so many bytes before its body, and are not compressed.
    Second([usize; 2]),
}

/// What a page's header says, and where its bytes are.
#[derive(Clone, Debug)]
pub struct PageEntry {
    pub kind: Kind,
    /// Values with NULLs, or the entries of a dictionary.
    pub entries: usize,
    pub encoding: Stored,
    pub(crate) statistics: Option<Box<Statistics>>,
    /// What a header of version 2 says of its rows and its NULLs.
    pub(crate) rows_and_nulls: [i32; 2],
    pub(crate) codec: Compression,
    start: u64,
    pub stored_len: usize,
    pub full_len: usize,
    crc: Option<i32>,
    /// Its bytes, if they were read along with a header.
    stored: Option<Bytes>,
}

/// A page as it lies in the file.
#[derive(Clone)]
pub struct StoredPage {
    /// Its repetition and definition levels, unless they start its body.
    pub levels: Option<[Bytes; 2]>,
    pub body: Compressed,
}

/// A page that is decompressed. A dictionary has only values.
#[derive(Clone, Debug, Default)]
pub struct PageBytes {
    pub repetition: Bytes,
    pub levels: Bytes,
    pub values: Bytes,
}

fn cut(bytes: &mut Bytes, len: usize) -> Readable<Bytes> {
    if len <= bytes.len() { Ok(bytes.split_to(len)) } else { damaged("a page ends inside its levels") }
}

/// Hands `visit` the first `entries` levels of a stream, some at a time.
pub fn for_levels(
    levels: &[u8],
    max_level: u8,
    entries: usize,
    mut visit: impl FnMut(&[u8]),
) -> Result<(), DecodeError> {
    let Some(LevelDecoder::Bytes(fill)) = level_decode::VARIANTS[0].kernel() else {
        return Err(DecodeError::BadRequest);
    };
    let (mut stream, mut window) = (Hybrid::levels(levels, max_level), [0; WINDOW]);
    (0..entries).step_by(WINDOW).try_for_each(|done| {
        let window = &mut window[..WINDOW.min(entries - done)];
        fill(&mut stream, window).map(|()| visit(window))
    })
}

impl PageEntry {
    /// Reads it, and verifies its checksum.
    pub fn stored(&self, file: &ParquetFile) -> Readable<StoredPage> {
        let mut bytes = self.stored.clone().map_or_else(|| file.read(self.start, self.stored_len), Ok)?;
        if self.crc.is_some_and(|crc| crc as u32 != crc32fast::hash(&bytes)) {
            return damaged("a page fails its CRC checksum");
        }
        let levels = match self.kind {
            Kind::Second([repetition, definition]) => {
                Some([cut(&mut bytes, repetition)?, cut(&mut bytes, definition)?])
            }
            _ => None,
        };
        let body = match (self.codec, self.full_len.saturating_sub(self.stored_len - bytes.len())) {
            (Compression::UNCOMPRESSED, _) => Compressed::without_codec(bytes),
            (Compression::LZO, _) => return Err(Unreadable::Unsupported("the codec LZO".into())),
            (_, 0) => Compressed::without_codec(Bytes::new()),
            (_, MOST_PAGE_BYTES..) => return damaged("a page claims more than the limit of 1 GiB"),
            (codec, full_len) => Compressed { codec, bytes, full_len },
        };
        Ok(StoredPage { levels, body })
    }

    /// Fails unless the kernels decode it, in a column with these greatest repetition and definition levels.
    pub fn kernel_encoding(&self, max_levels: [u8; 2]) -> Readable<Encoding> {
        match self.kind {
            Kind::First(encodings) if (0..2).any(|kind| max_levels[kind] > 0 && encodings[kind] != Stored::RLE) => {
                Err(Unreadable::Unsupported("BIT_PACKED levels, on which readers disagree".into()))
            }
            _ => value_encoding(self.encoding),
        }
    }

    /// Its parts, given the levels that lay apart and its decompressed body.
    pub fn split(&self, apart: Option<[Bytes; 2]>, mut values: Bytes, max_levels: [u8; 2]) -> Readable<PageBytes> {
        // What follows starts after their declared length, not after their last run.
        let mut levels = |max_level: u8| match max_level > 0 && self.kind != Kind::Dictionary {
            true => {
                cut(&mut values, 4).and_then(|len| cut(&mut values, bytemuck::pod_read_unaligned::<u32>(&len) as usize))
            }
            false => Ok(Bytes::new()),
        };
        let [repetition, levels] = match apart {
            Some(apart) => apart,
            None => [levels(max_levels[0])?, levels(max_levels[1])?],
        };
        // The bits of a level can hold more than its maximum, unless that is all ones. The levels of a list are
        // always walked, because the `parquet` crate skips rows for ever where they end too soon.
        for (stream, max_level) in [&repetition, &levels].into_iter().zip(max_levels) {
            let mut greatest = 0;
            if self.kind != Kind::Dictionary && (max_level & max_level.wrapping_add(1) != 0 || max_levels[0] > 0) {
                for_levels(stream, max_level, self.entries, |levels| {
                    greatest = levels.iter().fold(greatest, |a, &b| a.max(b))
                })?;
            }
            if greatest > max_level {
                return damaged(format!(
                    "a level is {greatest}, and the greatest that the schema allows is {max_level}"
                ));
            }
        }
        Ok(PageBytes { repetition, levels, values })
    }

    /// Whether [`Self::load_first`] can save anything: it is a zstd page of several blocks.
    pub(crate) fn can_stop_early(&self) -> bool {
        matches!(self.codec, Compression::ZSTD(_)) && self.full_len > 2 * BLOCK_BYTES
    }

    /// As [`Self::load`] for a flat column, but only the levels and the first `value_bytes` of the values are
    /// decompressed. The rest of them is unspecified. `None` if that would not pay, or if anything is amiss.
    pub(crate) fn load_first(&self, file: &ParquetFile, max_level: u8, value_bytes: usize) -> Option<PageBytes> {
        // A stream is slower than the whole page's decoders, since it copies its output once more.
        let pays = self.can_stop_early() && value_bytes < self.full_len / 2;
        let StoredPage { levels, body } = pays.then(|| self.stored(file).ok())??;
        let mut stream = zstd::stream::read::Decoder::with_buffer(&body.bytes[..]).ok()?;
        let mut block = Block::new(body.full_len);
        let (mut rest, mut level_bytes) = (block.as_mut(), 0);
        if levels.is_none() && max_level > 0 {
            let len = rest.split_off_mut(..4)?;
            stream.read_exact(len).ok()?;
            level_bytes = bytemuck::pod_read_unaligned::<u32>(len) as usize;
        }
        stream.read_exact(rest.get_mut(..level_bytes + value_bytes)?).ok()?;
        self.split(levels, block.freeze(body.full_len), [0, max_level]).ok()
    }

    /// Reads it, decompresses it and splits it.
    pub fn load(&self, file: &ParquetFile, decompressor: Decompressor, max_levels: [u8; 2]) -> Readable<PageBytes> {
        let StoredPage { levels, body } = self.stored(file)?;
        self.split(levels, decompressor.decompress(&body)?, max_levels)
    }
}

/// The headers of one chunk's pages that hold anything: a dictionary's, if there is one, and then those with data.
pub struct Headers<'f> {
    file: &'f ParquetFile,
    codec: Compression,
    offset: u64,
    /// The bytes from `offset` on that are read already, and how many to read when they run out.
    ahead: Bytes,
    next_read: usize,
    /// The entries still to come.
    left: usize,
    is_first: bool,
}

impl<'f> Headers<'f> {
    pub fn new(file: &'f ParquetFile, group: usize, column: usize) -> Readable<Self> {
        let chunk = file.metadata.row_group(group).column(column);
        if chunk.file_path().is_some() {
            return Err(Unreadable::Unsupported("pages in another file".into()));
        }
        // An offset of 0 means that there is no such page.
        let offsets = [chunk.dictionary_page_offset(), Some(chunk.data_page_offset())];
        let Some(offset) = offsets.into_iter().flatten().filter(|&offset| offset > 0).min() else {
            return damaged("its pages have no offset");
        };
        let is_repeated = chunk.column_descr().max_rep_level() > 0;
        Ok(Self {
            file,
            codec: chunk.compression(),
            offset: offset as u64,
            ahead: Bytes::new(),
            next_read: HEADER_BYTES.0
                + usize::try_from(chunk.compressed_size()).ok().filter(|&size| size <= SMALL).unwrap_or(0),
            left: file.group_rows(group).max(if is_repeated { chunk.num_values().max(0) as usize } else { 0 }),
            is_first: true,
        })
    }

    fn read_header(&mut self) -> Readable<PageHeader> {
        let most = self.file.bytes_left(self.offset).min(HEADER_BYTES.1 as u64) as usize;
        loop {
            let mut rest = &self.ahead[..];
            let read =
                || Ok(PageHeader::read_from_in_protocol(&mut TCompactInputProtocol::new(&mut rest, HEADER_BYTES.1))?);
            match if self.ahead.is_empty() { Err("the file ends".into()) } else { guarded(read) } {
                Ok(header) => {
                    let len = self.ahead.len() - rest.len();
                    self.ahead = self.ahead.slice(len..);
                    self.offset += len as u64;
                    return Ok(header);
                }
                Err(cause) if self.ahead.len() >= most => {
                    return damaged(format!("a page header is unreadable or encrypted: {cause}"));
                }
                Err(_) => {
                    self.ahead = self.file.read(self.offset, self.next_read.max(4 * self.ahead.len()).min(most))?
                }
            }
        }
    }

    fn read_entry(&mut self) -> Readable<PageEntry> {
        loop {
            let header = self.read_header()?;
            let (start, stored_len) = (self.offset, count(header.compressed_page_size)?);
            if stored_len as u64 > self.file.bytes_left(start) {
                return damaged("a page ends past the end of the file");
            }
            let stored = cut(&mut self.ahead, stored_len).inspect_err(|_| self.ahead.clear()).ok();
            self.offset += stored_len as u64;
            self.next_read = if stored_len <= SMALL && !self.is_first { READ_AHEAD } else { HEADER_BYTES.0 };
            let (mut codec, mut rows_and_nulls) = (self.codec, [0; 2]);
            let kinds = (header.dictionary_page_header, header.data_page_header, header.data_page_header_v2);
            let (kind, entries, encoding, statistics) = match (header.type_, kinds) {
                (PageType::DICTIONARY_PAGE, (Some(page), ..)) => {
                    (Kind::Dictionary, page.num_values, Stored::PLAIN, None)
                }
                (PageType::DATA_PAGE, (_, Some(page), _)) if page.num_values != 0 => {
                    let levels = [page.repetition_level_encoding, page.definition_level_encoding];
                    (Kind::First(levels), page.num_values, page.encoding, page.statistics)
                }
                (PageType::DATA_PAGE_V2, (.., Some(page))) if page.num_values != 0 => {
                    let levels =
                        [count(page.repetition_levels_byte_length)?, count(page.definition_levels_byte_length)?];
                    codec = if page.is_compressed == Some(false) { Compression::UNCOMPRESSED } else { codec };
                    rows_and_nulls = [page.num_rows, page.num_nulls];
                    (Kind::Second(levels), page.num_values, page.encoding, page.statistics)
                }
                _ => continue,
            };
            let entries = count(entries)?;
            match (kind, std::mem::replace(&mut self.is_first, false)) {
                (Kind::Dictionary, true) => {}
                (Kind::Dictionary, false) => return damaged("the pages hold fewer rows than the footer says"),
                _ if entries > self.left => return damaged("the pages hold more rows than the footer says"),
                _ => self.left -= entries,
            }
            let (statistics, full_len) = (statistics.map(Box::new), count(header.uncompressed_page_size)?);
            let crc = header.crc;
            return Ok(PageEntry {
                kind,
                entries,
                encoding,
                statistics,
                rows_and_nulls,
                codec,
                start,
                stored_len,
                full_len,
                crc,
                stored,
            });
        }
    }
}

impl Iterator for Headers<'_> {
    type Item = Readable<PageEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.left > 0).then(|| self.read_entry().inspect_err(|_| self.left = 0))
    }
}

/// Each encoding of values that is read, with Parquet's number and name for it.
pub const ENCODINGS: [(Encoding, Stored, &str); 8] = [
    (Encoding::Plain, Stored::PLAIN, "PLAIN"),
    (Encoding::Dictionary, Stored::RLE_DICTIONARY, "RLE_DICTIONARY"),
    (Encoding::Dictionary, Stored::PLAIN_DICTIONARY, "PLAIN_DICTIONARY"),
    (Encoding::Rle, Stored::RLE, "RLE"),
    (Encoding::Delta, Stored::DELTA_BINARY_PACKED, "DELTA_BINARY_PACKED"),
    (Encoding::DeltaLength, Stored::DELTA_LENGTH_BYTE_ARRAY, "DELTA_LENGTH_BYTE_ARRAY"),
    (Encoding::DeltaString, Stored::DELTA_BYTE_ARRAY, "DELTA_BYTE_ARRAY"),
    (Encoding::ByteStreamSplit, Stored::BYTE_STREAM_SPLIT, "BYTE_STREAM_SPLIT"),
];

/// Parquet's number for its encoding of floats, which no kernel has.
const ALP: i32 = 10;

pub fn encoding_name(encoding: Encoding) -> &'static str {
    ENCODINGS.iter().find(|known| known.0 == encoding).map_or("unknown", |known| known.2)
}

pub fn value_encoding(stored: Stored) -> Readable<Encoding> {
    let known = ENCODINGS.iter().find(|known| known.1 == stored);
    let name = || if stored.0 == ALP { "ALP".into() } else { format!("number {}", stored.0) };
    known.map(|known| known.0).ok_or_else(|| Unreadable::Unsupported(format!("values in the encoding {}", name())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use polars_parquet_format::thrift::protocol::TCompactOutputProtocol;
    use polars_parquet_format::{DataPageHeader, DataPageHeaderV2};

    struct Page {
        levels: Bytes,
        values: Bytes,
        encoding: Encoding,
    }

    impl std::fmt::Debug for Page {
        fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.values.fmt(formatter)
        }
    }

    fn read(header: PageHeader, body: &[u8], max_levels: [u8; 2], codec: Compression) -> Result<Page, String> {
        let mut bytes = Vec::new();
        PageHeader { compressed_page_size: body.len() as i32, ..header }
            .write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut bytes))
            .unwrap();
        let schema = parquet::schema::parser::parse_message_type("message m {}").unwrap().into();
        let mut file = [&bytes, body].concat();
        parquet::file::writer::SerializedFileWriter::new(&mut file, schema, Default::default())
            .unwrap()
            .close()
            .unwrap();
        let file = &ParquetFile::over(file.into(), "").unwrap();
        let mut headers =
            Headers { file, codec, offset: 0, ahead: Bytes::new(), next_read: 8, left: 1, is_first: true };
        let read = |entry: PageEntry| {
            let encoding = entry.kernel_encoding(max_levels)?;
            let PageBytes { levels, values, .. } = entry.load(file, Decompressor::LIBRARIES, max_levels)?;
            Ok(Page { levels, values, encoding })
        };
        headers.read_entry().and_then(read).map_err(|cause| cause.to_string())
    }

    #[test]
    fn a_level_above_the_maximum_is_damage() {
        let with_level = |level: u8| {
            read(v1(Stored::PLAIN, Stored::RLE), &[2, 0, 0, 0, 2, level], [0, 2], Compression::UNCOMPRESSED)
        };
        assert!(with_level(1).is_ok() && with_level(3).unwrap_err().contains("damaged: a level is 3"));
    }

    fn v1(encoding: Stored, levels: Stored) -> PageHeader {
        PageHeader::new(
            PageType::DATA_PAGE,
            0,
            0,
            None,
            DataPageHeader::new(1, encoding, levels, levels, None),
            None,
            None,
            None,
        )
    }

    fn optional(header: PageHeader, body: &[u8]) -> Result<Page, String> {
        read(header, body, [0, 1], Compression::UNCOMPRESSED)
    }

    #[test]
    fn v1_values_start_after_the_declared_length_not_after_the_last_run() {
        let page = optional(v1(Stored::PLAIN, Stored::RLE), &[4, 0, 0, 0, 2, 1, 0, 0, 7, 0, 0, 0]).unwrap();
        assert_eq!((&page.levels[..], &page.values[..]), (&[2, 1, 0, 0][..], &[7, 0, 0, 0][..]));
        assert!(
            optional(v1(Stored::PLAIN, Stored::RLE), &[9, 0, 0, 0, 2, 1]).unwrap_err().contains("inside its levels")
        );
    }

    #[test]
    fn v2_level_lengths_count_even_in_a_required_column_and_its_null_count_does_not() {
        let second_version = DataPageHeaderV2::new(1, -1, 1, Stored::PLAIN, 2, 1, true, None);
        let header = PageHeader::new(PageType::DATA_PAGE_V2, 7, 0, None, None, None, None, second_version);
        assert_eq!(
            &read(header, &[9, 2, 0, 7, 0, 0, 0], [0; 2], Compression::UNCOMPRESSED).unwrap().values[..],
            [7, 0, 0, 0]
        );
    }

    #[test]
    fn bit_packed_levels_are_refused_only_where_there_are_levels() {
        let header = || v1(Stored::PLAIN, Stored::BIT_PACKED);
        assert_eq!(read(header(), &[7, 0, 0, 0], [0; 2], Compression::UNCOMPRESSED).unwrap().values.len(), 4);
        assert!(optional(header(), &[0x80, 7, 0, 0, 0]).unwrap_err().contains("not supported: BIT_PACKED"));
    }

    #[test]
    fn both_names_of_the_dictionary_encoding_mean_the_same() {
        for name in [Stored::PLAIN_DICTIONARY, Stored::RLE_DICTIONARY] {
            assert_eq!(optional(v1(name, Stored::RLE), &[0; 6]).unwrap().encoding, Encoding::Dictionary);
        }
    }

    #[test]
    fn a_wrong_checksum_and_an_impossible_size_are_refused() {
        let with_crc =
            |crc: u32| optional(PageHeader { crc: Some(crc as i32), ..v1(Stored::PLAIN, Stored::RLE) }, &[0; 4]);
        assert!(with_crc(crc32fast::hash(&[0; 4])).is_ok() && with_crc(1).unwrap_err().contains("checksum"));
        let huge = PageHeader { uncompressed_page_size: i32::MAX, ..v1(Stored::PLAIN, Stored::RLE) };
        assert!(read(huge, &[0; 9], [0; 2], Compression::SNAPPY).unwrap_err().contains("limit of 1 GiB"));
    }
}
