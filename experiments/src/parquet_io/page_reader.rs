//! The pages of one column chunk: headers, checksums and decompression.
//!
//! It reads until it has the values that the footer counts, and ignores the chunk's stated size, from
//! which old writers leave out the dictionary's header.

use super::codec::{Compressed, Decompressor, MOST_PAGE_BYTES};
use super::footer::guarded;
use super::stored::StoredPage;
use bytes::Bytes;
use lanebench_kernels::column::Encoding;
use lanebench_oracle::columns::OwnedPage;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use polars_parquet_format::thrift::protocol::TCompactInputProtocol;
use polars_parquet_format::{Encoding as Stored, PageHeader, PageType};
use std::io::Read;

/// Statistics in a header may hold whole values.
const MOST_HEADER_BYTES: u64 = 16 << 20;

/// Why a column's pages cannot be read.
#[derive(Clone, Debug)]
pub(crate) enum Unreadable {
    /// Sound Parquet that no kernel here decodes.
    Unsupported(String),
    Damaged(String),
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unsupported(what) => write!(formatter, "not supported: {what}"),
            Self::Damaged(cause) => write!(formatter, "damaged: {cause}"),
        }
    }
}

type Result<T> = std::result::Result<T, Unreadable>;

fn damaged<T>(cause: &str) -> Result<T> {
    Err(Unreadable::Damaged(cause.into()))
}

fn count(number: i32) -> Result<usize> {
    usize::try_from(number).or_else(|_| damaged("a page header has a negative size"))
}

pub(crate) enum Content {
    Dictionary { entries: Bytes, len: usize },
    Data { page: OwnedPage, repetition: Bytes },
}

/// The same before decompression.
pub(crate) enum StoredContent {
    Dictionary { entries: Compressed, len: usize },
    Data(StoredPage),
}

pub(crate) struct PageReader<'a, R> {
    source: &'a R,
    offset: u64,
    compression: Compression,
    decompressor: Decompressor,
    /// Whether pages have repetition levels, and definition levels.
    has_levels: [bool; 2],
}

impl<'a, R: ChunkReader> PageReader<'a, R> {
    pub(crate) fn new(source: &'a R, chunk: &ColumnChunkMetaData) -> Result<Self> {
        if chunk.file_path().is_some() {
            return Err(Unreadable::Unsupported("pages in another file".into()));
        }
        // An offset of 0 means that there is no such page.
        let offsets = [chunk.dictionary_page_offset(), Some(chunk.data_page_offset())];
        let Some(offset) = offsets.into_iter().flatten().filter(|&offset| offset > 0).min() else {
            return damaged("its pages have no offset");
        };
        let has_levels = [chunk.column_descr().max_rep_level() > 0, chunk.column_descr().max_def_level() > 0];
        Ok(Self {
            source,
            offset: offset as u64,
            compression: chunk.compression(),
            decompressor: Decompressor::default(),
            has_levels,
        })
    }

    /// The next header, and its page as it is stored.
    fn read_stored(&mut self) -> Result<(PageHeader, Bytes)> {
        let read = || {
            let mut bytes = self.source.get_read(self.offset.min(self.source.len()))?.take(MOST_HEADER_BYTES);
            let header = PageHeader::read_from_in_protocol(&mut TCompactInputProtocol::new(
                &mut bytes,
                MOST_HEADER_BYTES as usize,
            ))?;
            Ok((header, self.offset + MOST_HEADER_BYTES - bytes.limit()))
        };
        let (header, start) =
            guarded(read).or_else(|cause| damaged(&format!("a page header is unreadable or encrypted: {cause}")))?;
        let len = count(header.compressed_page_size)?;
        self.offset = start + len as u64;
        let stored = (self.offset <= self.source.len()).then(|| self.source.get_bytes(start, len).ok()).flatten();
        match stored {
            None => damaged("a page ends past the end of the file"),
            Some(stored) if header.crc.is_some_and(|crc| crc as u32 != crc32fast::hash(&stored)) => {
                damaged("a page fails its CRC checksum")
            }
            Some(stored) => Ok((header, stored)),
        }
    }

    fn body(&self, bytes: Bytes, full_len: usize) -> Result<Compressed> {
        match self.compression {
            Compression::UNCOMPRESSED => Ok(Compressed::without_codec(bytes)),
            Compression::LZO => Err(Unreadable::Unsupported("the codec LZO".into())),
            _ if full_len == 0 => Ok(Compressed::without_codec(Bytes::new())),
            _ if full_len > MOST_PAGE_BYTES => damaged("a page claims more than the limit of 1 GiB"),
            codec => Ok(Compressed { codec, bytes, full_len }),
        }
    }

    /// The next page that holds anything.
    pub(crate) fn next_stored(&mut self) -> Result<StoredContent> {
        loop {
            let (header, mut stored) = self.read_stored()?;
            let full_len = count(header.uncompressed_page_size)?;
            let (rows, encoding, levels, body) = match (
                header.type_,
                header.dictionary_page_header,
                header.data_page_header,
                header.data_page_header_v2,
            ) {
                (PageType::DICTIONARY_PAGE, Some(own), ..) => {
                    return Ok(StoredContent::Dictionary {
                        entries: self.body(stored, full_len)?,
                        len: count(own.num_values)?,
                    });
                }
                (PageType::DATA_PAGE, _, Some(own), _) if own.num_values != 0 => {
                    let encodings = [own.repetition_level_encoding, own.definition_level_encoding];
                    if self.has_levels.into_iter().zip(encodings).any(|(is_there, own)| is_there && own != Stored::RLE)
                    {
                        return Err(Unreadable::Unsupported("BIT_PACKED levels, on which readers disagree".into()));
                    }
                    (own.num_values, own.encoding, None, self.body(stored, full_len)?)
                }
                // The count of NULLs is not read: one writer leaves it at -1.
                (PageType::DATA_PAGE_V2, .., Some(own)) if own.num_values != 0 => {
                    let both = [
                        cut(&mut stored, count(own.repetition_levels_byte_length)?)?,
                        cut(&mut stored, count(own.definition_levels_byte_length)?)?,
                    ];
                    let body = match own.is_compressed {
                        Some(false) => Compressed::without_codec(stored),
                        _ => self.body(stored, full_len.saturating_sub(both[0].len() + both[1].len()))?,
                    };
                    (own.num_values, own.encoding, Some(both), body)
                }
                _ => continue,
            };
            return Ok(StoredContent::Data(StoredPage {
                rows: count(rows)?,
                encoding: value_encoding(encoding)?,
                levels,
                body,
            }));
        }
    }

    fn decompress(&mut self, page: &Compressed, work: &mut Vec<Compressed>) -> Result<Bytes> {
        if page.codec == Compression::UNCOMPRESSED {
            return Ok(page.bytes.clone());
        }
        // Zeroed memory costs nothing until it is written, so a false size does no harm.
        let mut full = vec![0; page.full_len];
        (self.decompressor.decompress(page, &mut full))
            .or_else(|cause| damaged(&format!("a page cannot be decompressed: {cause}")))?;
        work.push(page.clone());
        Ok(full.into())
    }

    /// The next page. What had to be decompressed for it is added to `work`.
    pub(crate) fn next(&mut self, work: &mut Vec<Compressed>) -> Result<Content> {
        let page = match self.next_stored()? {
            StoredContent::Dictionary { entries, len } => {
                return Ok(Content::Dictionary { entries: self.decompress(&entries, work)?, len });
            }
            StoredContent::Data(page) => page,
        };
        let body = self.decompress(&page.body, work)?;
        let [repetition, levels, values] = match (page.levels.clone(), page.split(&body, self.has_levels)) {
            (Some([repetition, levels]), _) => [repetition, levels, body.clone()],
            (None, Some(parts)) => parts.map(|part| body.slice_ref(part)),
            (None, None) => return damaged("a page ends inside its levels"),
        };
        Ok(Content::Data { page: OwnedPage { rows: page.rows, levels, values, encoding: page.encoding }, repetition })
    }
}

fn cut(bytes: &mut Bytes, len: usize) -> Result<Bytes> {
    if len <= bytes.len() { Ok(bytes.split_to(len)) } else { damaged("a page ends inside its levels") }
}

/// Each encoding of values that is read, with Parquet's number and name for it.
pub(crate) const ENCODINGS: [(Encoding, Stored, &str); 8] = [
    (Encoding::Plain, Stored::PLAIN, "PLAIN"),
    (Encoding::Dictionary, Stored::RLE_DICTIONARY, "RLE_DICTIONARY"),
    (Encoding::Dictionary, Stored::PLAIN_DICTIONARY, "PLAIN_DICTIONARY"),
    (Encoding::Rle, Stored::RLE, "RLE"),
    (Encoding::Delta, Stored::DELTA_BINARY_PACKED, "DELTA_BINARY_PACKED"),
    (Encoding::DeltaLength, Stored::DELTA_LENGTH_BYTE_ARRAY, "DELTA_LENGTH_BYTE_ARRAY"),
    (Encoding::DeltaString, Stored::DELTA_BYTE_ARRAY, "DELTA_BYTE_ARRAY"),
    (Encoding::ByteStreamSplit, Stored::BYTE_STREAM_SPLIT, "BYTE_STREAM_SPLIT"),
];

/// Parquet's number for its encoding of floats, which no reader here has.
const ALP: i32 = 10;

pub(crate) fn encoding_name(encoding: Encoding) -> &'static str {
    ENCODINGS.iter().find(|known| known.0 == encoding).map_or("unknown", |known| known.2)
}

fn value_encoding(stored: Stored) -> Result<Encoding> {
    let known = ENCODINGS.iter().find(|known| known.1 == stored);
    let name = || if stored.0 == ALP { "ALP".into() } else { format!("number {}", stored.0) };
    known.map(|known| known.0).ok_or_else(|| Unreadable::Unsupported(format!("values in the encoding {}", name())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use polars_parquet_format::thrift::protocol::TCompactOutputProtocol;
    use polars_parquet_format::{DataPageHeader, DataPageHeaderV2};

    fn read(
        header: PageHeader,
        body: &[u8],
        has_levels: [bool; 2],
        compression: Compression,
    ) -> std::result::Result<OwnedPage, String> {
        let mut bytes = Vec::new();
        PageHeader { compressed_page_size: body.len() as i32, ..header }
            .write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut bytes))
            .unwrap();
        let source = &Bytes::from([&bytes, body].concat());
        match (PageReader { source, offset: 0, compression, decompressor: Decompressor::default(), has_levels })
            .next(&mut Vec::new())
        {
            Ok(Content::Data { page, .. }) => Ok(page),
            other => Err(other.err().unwrap().to_string()),
        }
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

    fn optional(header: PageHeader, body: &[u8]) -> std::result::Result<OwnedPage, String> {
        read(header, body, [false, true], Compression::UNCOMPRESSED)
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
        let own = DataPageHeaderV2::new(1, -1, 1, Stored::PLAIN, 2, 1, true, None);
        let header = PageHeader::new(PageType::DATA_PAGE_V2, 7, 0, None, None, None, None, own);
        assert_eq!(
            &read(header, &[9, 2, 0, 7, 0, 0, 0], [false; 2], Compression::UNCOMPRESSED).unwrap().values[..],
            [7, 0, 0, 0]
        );
    }

    #[test]
    fn bit_packed_levels_are_refused_only_where_there_are_levels() {
        let header = || v1(Stored::PLAIN, Stored::BIT_PACKED);
        assert_eq!(read(header(), &[7, 0, 0, 0], [false; 2], Compression::UNCOMPRESSED).unwrap().values.len(), 4);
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
        assert!(read(huge, &[0; 9], [false; 2], Compression::SNAPPY).unwrap_err().contains("limit of 1 GiB"));
    }
}
