//! Columns of every type, encoding and shape.

use super::{Dice, before_guard_page};
use crate::columns::encode::{self, Writer, hybrid, level_width, pack};
use crate::columns::{OwnedChunk, OwnedPage};
use bytes::Bytes;
use lanebench_kernels::column::{Encoding, ValueType};
use rand::RngExt;

fn entry(dice: &mut Dice, value_type: ValueType, invalid_share: f64) -> Vec<u8> {
    let is_valid = !dice.random_bool(invalid_share);
    match value_type {
        ValueType::Date => dice
            .any(if is_valid { &[-719_162, 0, 2_932_896] } else { &[-719_163, 2_932_897, i32::MIN] })
            .to_le_bytes()
            .into(),
        ValueType::Timestamp => {
            let valid = [(0, 2_232_400), (86_399_999_999_999, 5_373_484), (5, 2_440_588)];
            let (nanos, day): (i64, u32) = dice.any(if is_valid {
                &valid
            } else {
                &[(0, 2_232_399), (0, 5_373_485), (86_400_000_000_000, 2_440_588), (-1, 2_440_588)]
            });
            [&nanos.to_le_bytes()[..], &day.to_le_bytes()].concat()
        }
        ValueType::String => {
            let len = dice.random_range(0..20_u32);
            len.to_le_bytes().into_iter().chain((0..len).map(|_| dice.random())).collect()
        }
        ValueType::Bits64 => (dice.random::<i64>() >> dice.any(&[0, 20, 60])).to_le_bytes().into(),
        ValueType::Instant(_) => dice
            .any(if is_valid { &[0, -1, 1_700_000_000_123] } else { &[i64::MIN, i64::MAX, 1 << 55] })
            .to_le_bytes()
            .into(),
        ValueType::Int96 => dice.random::<[u8; 12]>().into(),
        ValueType::Fixed(len) => (0..len).map(|_| dice.random()).collect(),
        _ => dice.random::<[u8; 4]>().into(),
    }
}

/// Values from `draw`, in runs of mixed lengths.
fn in_runs(dice: &mut Dice, count: usize, mut draw: impl FnMut(&mut Dice) -> u32) -> Vec<u32> {
    let longest = dice.pick(&[1, 1, 20, 300]);
    let mut values = Vec::new();
    while values.len() < count {
        values.extend(std::iter::repeat_n(draw(dice), dice.random_range(1..=longest)));
    }
    values.truncate(count);
    values
}

/// Definition levels, from no NULL to only NULLs.
pub fn random_levels(dice: &mut Dice, rows: usize, max_level: u8) -> Vec<u32> {
    let null_ratio = if max_level == 0 { 0.0 } else { dice.pick(&[0.0, 0.01, 0.04, 0.04, 0.3, 0.6, 0.97, 1.0]) };
    in_runs(dice, rows, |dice| {
        if dice.random_bool(null_ratio) { dice.random_range(0..max_level.into()) } else { max_level.into() }
    })
}

/// Whose runs.
pub fn random_writer(dice: &mut Dice) -> Writer {
    dice.pick(&[Writer::Impala, Writer::Impala, Writer::DuckDb, Writer::Polars])
}

/// Cuts `buffer` short or changes a few bytes, in about half of the calls.
pub fn damage(dice: &mut Dice, buffer: &mut Bytes) {
    if buffer.is_empty() {
        return;
    }
    let reach = buffer.len().min(dice.pick(&[2, 12, usize::MAX]));
    let mut bytes = buffer.to_vec();
    let at = dice.random_range(0..reach);
    match dice.pick(&[4, 4, 4, 4, 4, 0, 1, 2, 3]) {
        0 => bytes.truncate(at),
        1 => bytes.truncate(buffer.len() - 1 - at),
        2 => bytes[at] ^= 1 << dice.random_range(0..8),
        3 => bytes[at..].iter_mut().take(6).for_each(|byte| *byte = dice.any(&[0, 1, 0x80, 0xff])),
        _ => {}
    }
    *buffer = before_guard_page(&bytes);
}

/// The encodings beyond PLAIN and dictionaries that Parquet allows for a type.
fn further_encodings(value_type: ValueType) -> &'static [Encoding] {
    match value_type {
        ValueType::Boolean | ValueType::Int96 | ValueType::Timestamp => &[],
        ValueType::String => &[Encoding::DeltaLength, Encoding::DeltaString],
        ValueType::Fixed(_) => &[Encoding::DeltaString, Encoding::ByteStreamSplit],
        _ => &[Encoding::Delta, Encoding::ByteStreamSplit],
    }
}

/// The rows of each of up to three pages.
pub fn random_pages(dice: &mut Dice) -> Vec<usize> {
    let rows = [(); 3].map(|()| dice.pick(&[0, 1, 7, 64, 1000, 1024, 1025, 2500]));
    let pages = dice.pick(&[0, 1, 2, 3]);
    rows[..pages].into()
}

/// A flat chunk.
pub fn random_chunk(dice: &mut Dice) -> OwnedChunk {
    let page_rows = random_pages(dice);
    random_chunk_of(dice, &page_rows)
}

/// A flat chunk with pages of these rows.
pub fn random_chunk_of(dice: &mut Dice, page_rows: &[usize]) -> OwnedChunk {
    let max_level = dice.pick(&[0, 1, 1, 1, 1, 2, 3, 9, 255]);
    random_chunk_with(dice, (page_rows, max_level), |dice, rows| random_levels(dice, rows, max_level))
}

/// `levels` gives a page's definition levels, for its number of rows.
pub fn random_chunk_with(
    dice: &mut Dice,
    (page_rows, max_level): (&[usize], u8),
    mut levels: impl FnMut(&mut Dice, usize) -> Vec<u32>,
) -> OwnedChunk {
    use ValueType::*;
    let fixed = Fixed(dice.random_range(1..20));
    let value_type = dice.pick(&[
        Bits32,
        Bits32,
        Bits32,
        Bits64,
        Boolean,
        Int96,
        fixed,
        fixed,
        String,
        Date,
        Timestamp,
        Rescaled(0),
        Rescaled(9),
        String,
        Instant(3),
        Instant(9),
    ]);
    let writer = random_writer(dice);
    let invalid_share = dice.pick(&[0.0, 0.2]);
    let entries: Vec<Vec<u8>> = (0..if value_type == Boolean { 2 } else { dice.pick(&[1, 2, 5, 16, 300]) })
        .map(|_| entry(dice, value_type, invalid_share))
        .collect();

    let page = |&rows: &usize| {
        let levels = levels(dice, rows);
        let indices = in_runs(dice, levels.iter().filter(|&&level| level == u32::from(max_level)).count(), |dice| {
            dice.random_range(0..entries.len() as u32)
        });
        let least_width = entries.len().next_power_of_two().ilog2() as usize;
        let width = if dice.random() { least_width } else { dice.random_range(least_width..=32) };
        let (encoding, values) = match (value_type == Boolean, dice.pick(&[false, true, true])) {
            _ if !further_encodings(value_type).is_empty() && dice.pick(&[false, false, true]) => {
                let encoding = dice.pick(further_encodings(value_type));
                let prefix = if value_type == String { 4 } else { 0 };
                (
                    encoding,
                    encode::values(
                        &indices.iter().map(|&index| &entries[index as usize][prefix..]).collect::<Vec<_>>(),
                        encoding,
                    ),
                )
            }
            (true, true) => {
                let runs = hybrid(&indices, 1, writer);
                (Encoding::Rle, [&(runs.len() as u32).to_le_bytes()[..], &runs].concat())
            }
            (true, false) => (Encoding::Plain, pack(indices, 1)),
            (false, true) => (Encoding::Dictionary, [vec![width as u8], hybrid(&indices, width, writer)].concat()),
            (false, false) => {
                (Encoding::Plain, indices.iter().flat_map(|&index| entries[index as usize].clone()).collect())
            }
        };
        OwnedPage {
            rows,
            levels: before_guard_page(&hybrid(&levels, level_width(max_level), writer)),
            values: before_guard_page(&values),
            encoding,
        }
    };
    let pages = page_rows.iter().map(page).collect();
    OwnedChunk {
        value_type,
        max_level,
        dictionary: before_guard_page(&entries.concat()),
        dictionary_len: entries.len(),
        pages,
    }
}
