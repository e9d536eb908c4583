//! Wraps pages, byte for byte, in headers and a footer.

use crate::parquet_io::stored::{CompressedChunk, StoredPage};
use bytes::Bytes;
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_kernels::filter::Constant;
use lanebench_oracle::columns::{self as oracle, PageRun};
use lanebench_scan::convert::repeated;
use parquet::basic::{Compression, Encoding as Stored};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use std::sync::Arc;

/// A column's share of a row group, with its least and greatest value if the footer is to state them.
pub(crate) type Bounded = (CompressedChunk, Option<[Constant; 2]>);

/// The declaration of column `number`. One without rows is optional and flat.
fn declare(number: usize, value_type: ValueType, groups: &[Bounded]) -> String {
    let field = |name: &str| match value_type {
        ValueType::Boolean => format!("boolean {name}"),
        ValueType::Bits32 => format!("int32 {name}"),
        ValueType::Bits64 => format!("int64 {name}"),
        ValueType::Fixed(len) => {
            let digits = ((8 * len - 1) as f64 * std::f64::consts::LOG10_2) as usize;
            format!("fixed_len_byte_array({len}) {name} (DECIMAL({digits},0))")
        }
        _ => format!("binary {name}"),
    };
    let name = format!("c{number}");
    match groups.iter().map(|(chunk, _)| chunk).max_by_key(|chunk| chunk.max_level) {
        Some(chunk) if chunk.is_repeated => {
            format!("optional group {name} (LIST) {{ repeated group list {{ optional {}; }} }}", field("element"))
        }
        Some(chunk) if chunk.max_level == 0 => format!("required {};", field(&name)),
        _ => format!("optional {};", field(&name)),
    }
}

/// A page of version 1, unless its levels lie apart in a compressed chunk, which only version 2 allows.
fn data_page(page: &StoredPage, codec: Compression) -> CompressedPage {
    let encoding = match page.encoding {
        Encoding::Plain => Stored::PLAIN,
        Encoding::Rle => Stored::RLE,
        Encoding::Delta => Stored::DELTA_BINARY_PACKED,
        Encoding::DeltaLength => Stored::DELTA_LENGTH_BYTE_ARRAY,
        Encoding::DeltaString => Stored::DELTA_BYTE_ARRAY,
        Encoding::ByteStreamSplit => Stored::BYTE_STREAM_SPLIT,
        _ => Stored::RLE_DICTIONARY,
    };
    let prefixed = |levels: &[u8]| {
        if levels.is_empty() { Vec::new() } else { [&(levels.len() as u32).to_le_bytes(), levels].concat() }
    };
    let (num_values, body) = (page.rows as u32, &page.body.bytes[..]);
    let written = match &page.levels {
        Some([_, levels]) if codec != Compression::UNCOMPRESSED => Page::DataPageV2 {
            buf: [levels, body].concat().into(),
            num_values,
            encoding,
            num_nulls: oracle::runs(levels, 1, page.rows, |_, _| {})
                .map_or(0, |present| num_values - present.iter().sum::<u32>()),
            num_rows: num_values,
            def_levels_byte_len: levels.len() as u32,
            rep_levels_byte_len: 0,
            is_compressed: page.body.codec == codec,
            statistics: None,
        },
        levels => Page::DataPage {
            buf: [&levels.iter().flatten().flat_map(|stream| prefixed(stream)).collect::<Vec<_>>()[..], body]
                .concat()
                .into(),
            num_values,
            encoding,
            def_level_encoding: Stored::RLE,
            rep_level_encoding: Stored::RLE,
            statistics: None,
        },
    };
    let full_len = written.buffer().len() - body.len() + page.body.full_len;
    CompressedPage::new(written, full_len)
}

fn statistics(value_type: ValueType, bounds: &[Constant; 2]) -> Statistics {
    fn of<T>([least, most]: [T; 2]) -> ValueStatistics<T> {
        ValueStatistics::new(Some(least), Some(most), None, None, false)
            .with_min_is_exact(false)
            .with_max_is_exact(false)
    }
    let numbers = bounds.each_ref().map(|bound| if let Constant::Number(number) = *bound { number } else { 0 });
    let bytes =
        |bound: &Constant| ByteArray::from(if let Constant::Text(text) = bound { text.clone() } else { Vec::new() });
    match value_type {
        ValueType::Bits32 => Statistics::Int32(of(numbers.map(|number| number as i32))),
        ValueType::Bits64 => Statistics::Int64(of(numbers.map(|number| number as i64))),
        ValueType::Fixed(len) => {
            Statistics::FixedLenByteArray(of(numbers.map(|number| number.to_be_bytes()[16 - len..].to_vec().into())))
        }
        _ => Statistics::ByteArray(of(bounds.each_ref().map(bytes))),
    }
}

/// An uncompressed file. Each column is a type, and a piece for each row group.
pub(crate) fn write(columns: &[(ValueType, &[PageRun])]) -> Result<Bytes> {
    let stored = |&(value_type, groups): &(ValueType, &[PageRun])| {
        (value_type, groups.iter().map(|piece| (piece.into(), None)).collect())
    };
    write_stored(&columns.iter().map(stored).collect::<Vec<_>>())
}

/// A file of these pages, compressed or not. A required chunk of an optional column must have its levels apart.
pub(crate) fn write_stored(columns: &[(ValueType, Vec<Bounded>)]) -> Result<Bytes> {
    let fields = columns.iter().enumerate().map(|(number, (value_type, groups))| declare(number, *value_type, groups));
    let schema =
        parquet::schema::parser::parse_message_type(&format!("message m {{ {} }}", fields.collect::<String>()))?;
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default())?;
    let descriptors = file.schema_descr().columns().to_vec();
    for number in 0..columns[0].1.len() {
        let mut group = file.next_row_group()?;
        for ((_, groups), descriptor) in columns.iter().zip(&descriptors) {
            let (bytes, closed) = write_chunk(&groups[number], descriptor)?;
            group.append_column(&bytes, closed)?;
        }
        group.close()?;
    }
    Ok(file.into_inner()?.into())
}

fn write_chunk((chunk, bounds): &Bounded, descriptor: &ColumnDescPtr) -> Result<(Bytes, ColumnCloseResult)> {
    let mut sink = TrackedWrite::new(Vec::new());
    let mut writer = SerializedPageWriter::new(&mut sink);
    let mut offsets = OffsetIndexBuilder::new();
    let codec = chunk.codec();
    let (mut first_data, mut full_len, mut entries, mut rows) = (0, 0, 0, 0);
    if chunk.pages.iter().any(|page| page.encoding == Encoding::Dictionary) {
        let page = Page::DictionaryPage {
            buf: chunk.dictionary.bytes.clone(),
            num_values: chunk.dictionary_len as u32,
            encoding: Stored::PLAIN,
            is_sorted: false,
        };
        let written = writer.write_page(CompressedPage::new(page, chunk.dictionary.full_len))?;
        (first_data, full_len) = (written.bytes_written as i64, written.uncompressed_size);
    }
    for page in &chunk.pages {
        let mut page = page.clone();
        // One of a table's files may have required what another allows to be NULL.
        if chunk.max_level == 0 && descriptor.max_def_level() > 0 {
            page.levels = Some([Bytes::new(), repeated(page.rows, &[1]).into()]);
        }
        let written = writer.write_page(data_page(&page, codec))?;
        let repetition = page.levels.and_then(|[stream, _]| oracle::runs(&stream, 1, page.rows, |_, _| {}));
        let page_rows = page.rows as u64 - repetition.map_or(0, |levels| levels.iter().sum::<u32>().into());
        offsets.append_row_count(page_rows as i64);
        offsets.append_offset_and_size(written.offset as i64, written.compressed_size as i32);
        (entries, rows, full_len) =
            (entries + page.rows as i64, rows + page_rows, full_len + written.uncompressed_size);
    }
    let bytes = Bytes::from(sink.into_inner()?);
    let mut metadata = ColumnChunkMetaData::builder(descriptor.clone())
        .set_num_values(entries)
        .set_compression(codec)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(full_len as i64)
        .set_dictionary_page_offset((first_data > 0).then_some(0))
        .set_data_page_offset(first_data);
    if let Some(bounds) = bounds {
        metadata = metadata.set_statistics(statistics(chunk.value_type, bounds));
    }
    let closed = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: rows,
        metadata: metadata.build()?,
        bloom_filter: None,
        column_index: None,
        offset_index: (!chunk.is_repeated).then(|| offsets.build()),
    };
    Ok((bytes, closed))
}
