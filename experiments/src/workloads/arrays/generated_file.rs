//! Wraps pages, byte for byte, in headers and a footer.

use crate::parquet_io::conform;
use bytes::Bytes;
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_oracle::columns::{self as oracle, OwnedPage, Piece};
use parquet::basic::Encoding as Stored;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use std::sync::Arc;

/// The declaration of column `number`. One without rows is optional and flat.
fn declare(number: usize, value_type: ValueType, groups: &[Piece]) -> String {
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
    match groups.iter().max_by_key(|piece| piece.chunk.max_level) {
        Some(piece) if !piece.item_levels.is_empty() => {
            format!("optional group {name} (LIST) {{ repeated group list {{ optional {}; }} }}", field("element"))
        }
        Some(piece) if piece.chunk.max_level == 0 => format!("required {};", field(&name)),
        _ => format!("optional {};", field(&name)),
    }
}

fn data_page(page: &OwnedPage, repetition: &[u8]) -> Page {
    let prefixed = |levels: &[u8]| {
        if levels.is_empty() { Vec::new() } else { [&(levels.len() as u32).to_le_bytes(), levels].concat() }
    };
    let encoding = match page.encoding {
        Encoding::Plain => Stored::PLAIN,
        Encoding::Rle => Stored::RLE,
        Encoding::Delta => Stored::DELTA_BINARY_PACKED,
        Encoding::DeltaLength => Stored::DELTA_LENGTH_BYTE_ARRAY,
        Encoding::DeltaString => Stored::DELTA_BYTE_ARRAY,
        Encoding::ByteStreamSplit => Stored::BYTE_STREAM_SPLIT,
        _ => Stored::RLE_DICTIONARY,
    };
    let buf = [&prefixed(repetition)[..], &prefixed(&page.levels), &page.values].concat().into();
    Page::DataPage {
        buf,
        num_values: page.rows as u32,
        encoding,
        def_level_encoding: Stored::RLE,
        rep_level_encoding: Stored::RLE,
        statistics: None,
    }
}

/// An uncompressed file. Each column is a type, and a piece for each row group.
pub(crate) fn write(columns: &[(ValueType, &[Piece])]) -> parquet::errors::Result<Bytes> {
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

fn write_chunk(
    Piece { chunk, repetition, .. }: &Piece,
    descriptor: &ColumnDescPtr,
) -> parquet::errors::Result<(Bytes, ColumnCloseResult)> {
    let mut sink = TrackedWrite::new(Vec::new());
    let mut writer = SerializedPageWriter::new(&mut sink);
    let mut write = |page: Page| writer.write_page(CompressedPage::new(page.clone(), page.buffer().len()));
    let mut first_data = 0;
    let mut entries = 0;
    let mut rows = 0;
    if chunk.pages.iter().any(|page| page.encoding == Encoding::Dictionary) {
        let page = Page::DictionaryPage {
            buf: chunk.dictionary.clone(),
            num_values: chunk.dictionary_len as u32,
            encoding: Stored::PLAIN,
            is_sorted: false,
        };
        first_data = write(page)?.bytes_written as i64;
    }
    for (page, repetition) in chunk.pages.iter().zip(repetition) {
        // One of a table's files may have required what another allows to be NULL.
        let is_made_optional = chunk.max_level == 0 && descriptor.max_def_level() > 0;
        let levels = if is_made_optional { conform::repeated(page.rows, &[1]).into() } else { page.levels.clone() };
        write(data_page(&OwnedPage { levels, ..page.clone() }, repetition))?;
        let continuing = oracle::runs(repetition, 1, page.rows, |_, _| {}).map_or(0, |levels| levels.iter().sum());
        (entries, rows) = (entries + page.rows as i64, rows + page.rows as u64 - u64::from(continuing));
    }
    let bytes = Bytes::from(sink.into_inner()?);
    let metadata = ColumnChunkMetaData::builder(descriptor.clone())
        .set_num_values(entries)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(bytes.len() as i64)
        .set_dictionary_page_offset((first_data > 0).then_some(0))
        .set_data_page_offset(first_data)
        .build()?;
    let closed = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: rows,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((bytes, closed))
}
