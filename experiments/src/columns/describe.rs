//! What in a file's columns decides a reader's speed.

use super::{ParquetFile, oracle};
use lanebench_kernels::column::Encoding;
use std::collections::BTreeSet;

const SAMPLE_ROWS: usize = 1 << 22;
const SAMPLE_BYTES: usize = 256 << 20;

/// One column, from its first few million rows.
#[derive(Debug, Default)]
pub struct Description {
    /// Its path.
    pub column: String,
    /// Its physical type.
    pub physical_type: String,
    /// The rows in the file.
    pub rows: usize,
    /// The rows that the figures below cover.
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

/// Describes each column in turn.
pub fn describe(file: &ParquetFile) -> impl Iterator<Item = Description> {
    file.columns().iter().enumerate().map(|(index, column)| {
        let mut found = Description {
            column: column.path().string(),
            physical_type: column.physical_type().to_string(),
            rows: file.rows(),
            ..Description::default()
        };
        found.problem = tally(file, index, &mut found).err();
        found
    })
}

fn tally(file: &ParquetFile, column: usize, found: &mut Description) -> Result<(), String> {
    for piece in file.sample(column, SAMPLE_ROWS, SAMPLE_BYTES).map_err(|cause| cause.to_string())? {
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
            found.encodings.insert(match page.encoding {
                Encoding::Dictionary => "RLE_DICTIONARY",
                Encoding::Rle => "RLE",
                _ => "PLAIN",
            });
            found.index_bits.extend(page.values.first().filter(|_| page.encoding == Encoding::Dictionary));
        }
    }
    Ok(())
}
