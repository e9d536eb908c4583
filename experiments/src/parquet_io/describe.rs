//! What in a table's columns decides a reader's speed.

use super::ParquetTable;
use lanebench_kernels::column::Encoding;
use lanebench_oracle::columns as oracle;
use lanebench_scan::file::column::Column;
use lanebench_scan::file::page::encoding_name;
use std::collections::BTreeSet;

const SAMPLE_ROWS: usize = 1 << 22;
const SAMPLE_BYTES: usize = 256 << 20;

/// One column, from a sample of a few million rows.
#[derive(Debug, Default)]
pub struct Description {
    /// Its path.
    pub column: String,
    /// Its physical type.
    pub physical_type: String,
    /// Its logical type, if it has one.
    pub logical_type: String,
    /// The codecs of its chunks.
    pub codecs: BTreeSet<String>,
    /// Their size as stored.
    pub bytes: u64,
    /// Whether the fix of IMPALA-15427 applies to it, and if not why.
    pub fix: String,
    /// Which rows the figures below cover, unless they cover all.
    pub sample: Option<String>,
    /// The rows in the table.
    pub rows: usize,
    /// The rows, or in a repeated column the entries, that the figures below cover.
    pub sampled: usize,
    /// NULLs among them.
    pub nulls: usize,
    /// The encodings of the data pages.
    pub encodings: BTreeSet<&'static str>,
    /// The widths of dictionary indices.
    pub index_bits: BTreeSet<u8>,
    /// Repeated runs of levels, and the rows in them.
    pub repeated: (usize, usize),
    /// Literal runs of levels, and the rows in them.
    pub literal: (usize, usize),
    /// Why the column cannot be read.
    pub problem: Option<String>,
}

/// Describes each column.
pub fn describe(table: &ParquetTable) -> crate::Result<Vec<Description>> {
    let outline = |column: &Column| Description {
        column: column.name.clone(),
        physical_type: column.descriptor.physical_type().to_string(),
        logical_type: column.logical_type(),
        ..Description::default()
    };
    let mut found = indexmap::IndexMap::<&String, Description>::from_iter(
        table.columns().iter().map(|column| (&column.name, outline(column))),
    );
    for file in table.files() {
        let file = file?;
        let places: Vec<Option<usize>> = table.columns().iter().map(|column| table.place_in(&file, column)).collect();
        for (group, rows) in file.groups() {
            for (described, place) in found.values_mut().zip(&places) {
                described.rows = described.rows.saturating_add(rows);
                let Some(stored) = place.map(|place| file.metadata.row_group(group).column(place)) else { continue };
                described.bytes = described.bytes.saturating_add(stored.compressed_size().max(0) as u64);
                described.codecs.extend(stored.compression().to_string().split('(').next().map(String::from));
            }
        }
    }
    for (column, described) in table.columns().iter().zip(found.values_mut()) {
        described.problem = tally(table, column, described).err();
        let is_read = described.encodings.iter().all(|name| ["PLAIN", "RLE", "RLE_DICTIONARY"].contains(name));
        let needless = (column.descriptor.max_def_level() == 0).then_some("required");
        described.fix = column
            .exclusion()
            .or((!is_read).then_some("Impala lacks the encoding"))
            .or(needless)
            .map_or("yes".into(), |reason| format!("no: {reason}"));
    }
    Ok(found.into_values().collect())
}

fn tally(table: &ParquetTable, column: &Column, found: &mut Description) -> Result<(), String> {
    let parts = table.choose(&[column], SAMPLE_ROWS, SAMPLE_BYTES);
    found.sample = table.describe_sample(&parts);
    let sample = column.stored_type().and_then(|value_type| table.sample((column, value_type), &parts, SAMPLE_ROWS));
    for oracle::PageRun { chunk: piece, .. } in sample.map_err(|cause| cause.to_string())?.pieces {
        for page in piece.view().pages {
            let levels = oracle::levels(&page, piece.max_level, |is_repeated, rows| {
                let tally = if is_repeated { &mut found.repeated } else { &mut found.literal };
                *tally = (tally.0 + 1, tally.1 + rows);
            });
            found.nulls += levels
                .ok_or("damaged: a page's levels cannot be decoded")?
                .iter()
                .filter(|&&level| level < piece.max_level.into())
                .count();
            found.sampled += page.rows;
            found.encodings.insert(encoding_name(page.encoding));
            found.index_bits.extend(page.values.first().filter(|_| page.encoding == Encoding::Dictionary));
        }
    }
    Ok(())
}
