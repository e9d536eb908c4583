//! A sample as files of its own, so that any engine can read just its row groups.

use super::ParquetFile;
use super::table::{ParquetTable, Part};
use lanebench_scan::file::footer::guarded;
use polars_parquet_format::FileMetaData;
use polars_parquet_format::thrift::protocol::{TCompactInputProtocol, TCompactOutputProtocol};
use std::error::Error;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Old writers leave a dictionary's header out of a chunk's size, and may not state that of a Bloom filter.
const UNSTATED_BYTES: i64 = 1 << 10;
const MOST_FILTER_BYTES: i32 = 2 << 20;

/// Copies the row groups' bytes to the places that they had, so that every offset holds. The rest is a hole, which takes
/// no room.
fn write(file: &ParquetFile, groups: &[usize], target: &Path) -> Result<(), Box<dyn Error>> {
    let mut footer =
        FileMetaData::read_from_in_protocol(&mut TCompactInputProtocol::new(&file.footer[..], usize::MAX))?;
    footer.row_groups = groups.iter().map(|&group| footer.row_groups[group].clone()).collect();
    footer.row_groups.iter_mut().for_each(|group| group.ordinal = None);
    footer.num_rows = footer.row_groups.iter().map(|group| group.num_rows).sum();
    let out = std::fs::File::create(target)?;
    out.write_all_at(b"PAR1", 0)?;
    for chunk in groups.iter().flat_map(|&group| file.metadata.row_group(group).columns()) {
        let first = chunk.dictionary_page_offset().filter(|&offset| offset > 0).unwrap_or(chunk.data_page_offset());
        let beside = [
            (chunk.column_index_offset(), chunk.column_index_length()),
            (chunk.offset_index_offset(), chunk.offset_index_length()),
            (chunk.bloom_filter_offset(), chunk.bloom_filter_length().or(Some(MOST_FILTER_BYTES))),
        ];
        let beside = beside.into_iter().filter_map(|(start, len)| start.zip(len.map(i64::from)));
        for (start, len) in beside.chain([(first, chunk.compressed_size() + UNSTATED_BYTES)]) {
            let start = u64::try_from(start)?;
            out.write_all_at(&file.read(start, file.bytes_left(start).min(len.try_into()?) as usize)?, start)?;
        }
    }
    let mut end = Vec::new();
    footer.write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut end))?;
    end.extend([(end.len() as u32).to_le_bytes(), *b"PAR1"].concat());
    Ok(out.write_all_at(&end, out.metadata()?.len())?)
}

/// Files that hold just the row groups of `parts`: the table's own where those are whole, and else copies in `folder`.
pub(crate) fn files(table: &ParquetTable, parts: &[Part], folder: &Path) -> crate::Result<Vec<PathBuf>> {
    let of_file = |(number, parts): (usize, &[Part])| {
        let file = table.file_of(&parts[0]);
        if parts.len() == file.groups().count() {
            return Ok(file.path.clone());
        }
        let partitions = file.path.parent().into_iter().flatten().filter(|name| name.to_string_lossy().contains('='));
        let folder = folder.join(PathBuf::from_iter(partitions));
        let target = folder.join(format!("{number}.parquet"));
        let groups: Vec<usize> = parts.iter().map(|part| part.group).collect();
        guarded(|| std::fs::create_dir_all(&folder).map_err(Box::from).and_then(|()| write(file, &groups, &target)))
            .map_err(|cause| crate::InputError(format!("cannot copy a sample of {}: {cause}", file.path.display())))?;
        Ok(target)
    };
    parts.chunk_by(|a, b| a.file == b.file).enumerate().map(of_file).collect()
}
