//! The naive decoder that every reader is checked against. It shares no code with the kernels.

use super::encode::level_width;
use super::encodings;
use super::stored::{little_endian, plain_size, take, unpack};
use lanebench_kernels::column::{Chunk, Encoding, Page, ValueType};

/// A row's stored bytes, or `None` for NULL.
pub type Row<'a> = Option<&'a [u8]>;

/// The first `count` values of a stream of runs. `observe` hears of each run: whether it is
/// repeated, and how many of its values were needed.
pub fn runs(mut bytes: &[u8], width: usize, count: usize, mut observe: impl FnMut(bool, usize)) -> Option<Vec<u32>> {
    let mut values = Vec::new();
    while values.len() < count {
        let header_len = bytes.iter().take(5).position(|&byte| byte < 0x80)? + 1;
        let header =
            take(&mut bytes, header_len)?.iter().rev().fold(0, |header, &byte| header << 7 | usize::from(byte & 0x7f));
        let is_repeated = header.is_multiple_of(2);
        let len = if is_repeated { header / 2 } else { header / 2 * 8 };
        if len == 0 || len > i32::MAX as usize {
            return None;
        }
        let needed = len.min(count - values.len());
        observe(is_repeated, needed);
        if is_repeated {
            let value =
                Some(little_endian(take(&mut bytes, width.div_ceil(8))?)).filter(|value| value >> width == 0)?;
            values.resize(values.len() + needed, value as u32);
        } else {
            for index in 0..needed {
                values.push(unpack(bytes, width, index)?);
            }
            bytes = bytes.get(len / 8 * width..).unwrap_or_default();
        }
    }
    Some(values)
}

fn plain(mut bytes: &[u8], value_type: ValueType, count: usize) -> Option<Vec<&[u8]>> {
    let mut next = |_| {
        let len = plain_size(value_type).or_else(|| Some(little_endian(take(&mut bytes, 4)?) as usize))?;
        take(&mut bytes, len)
    };
    (0..count).map(&mut next).collect()
}

/// An INT64 timestamp as the bytes of an INT96, if its day has a number.
fn to_int96(stored: &[u8], places: u8) -> Option<[u8; 12]> {
    const NANOS_PER_DAY: i128 = 24 * 60 * 60 * 1_000_000_000;
    let nanos = i128::from(little_endian(stored) as i64) * 10_i128.pow(9 - u32::from(places));
    let day = u32::try_from(nanos.div_euclid(NANOS_PER_DAY) + 2_440_588).ok()?;
    [&(nanos.rem_euclid(NANOS_PER_DAY) as u64).to_le_bytes()[..], &day.to_le_bytes()].concat().try_into().ok()
}

fn values<'a>(page: &Page<'a>, value_type: ValueType, dictionary: &[&'a [u8]], count: usize) -> Option<Vec<&'a [u8]>> {
    let mut bytes = page.values;
    let indices = match (page.encoding, value_type == ValueType::Boolean) {
        _ if count == 0 => Vec::new(),
        (Encoding::Plain, false) => return plain(bytes, value_type, count),
        (Encoding::Plain, true) => (0..count).map(|index| unpack(bytes, 1, index)).collect::<Option<_>>()?,
        (Encoding::Rle, true) => runs(plain(bytes, ValueType::String, 1)?[0], 1, count, |_, _| {})?,
        (Encoding::Dictionary, false) => {
            let width = Some(usize::from(take(&mut bytes, 1)?[0])).filter(|&width| width <= 32)?;
            runs(bytes, width, count, |_, _| {})?
        }
        _ => return None,
    };
    indices.iter().map(|&index| dictionary.get(index as usize).copied()).collect()
}

fn is_valid(value_type: ValueType, stored: &[u8]) -> bool {
    match value_type {
        ValueType::Date => (-719_162..=2_932_896).contains(&(little_endian(stored) as i32)),
        ValueType::Timestamp => {
            little_endian(&stored[..8]) / 1_000_000_000 < 24 * 60 * 60
                && (2_232_400..=5_373_484).contains(&little_endian(&stored[8..]))
        }
        ValueType::Instant(places) => {
            to_int96(stored, places).is_some_and(|int96| is_valid(ValueType::Timestamp, &int96))
        }
        _ => true,
    }
}

/// A page's levels; all zero for a required column.
pub fn levels(page: &Page<'_>, max_level: u8, observe: impl FnMut(bool, usize)) -> Option<Vec<u32>> {
    if max_level == 0 {
        Some(vec![0; page.rows])
    } else {
        runs(page.levels, level_width(max_level), page.rows, observe)
    }
}

/// Calls `visit` with every row of a chunk in any encoding, unless a page is damaged. In a collection
/// the rows are the entries from `item_level` on.
pub fn with_rows<T>(chunk: &Chunk<'_>, item_level: u8, visit: impl FnOnce(&[Row<'_>]) -> T) -> Option<T> {
    let present = |page: &Page<'_>| {
        Some(levels(page, chunk.max_level, |_, _| {})?.iter().filter(|&&level| level >= chunk.max_level.into()).count())
    };
    let transcode = |page: &Page<'_>| {
        if is_direct(page) { Some(Vec::new()) } else { encodings::to_plain(page, chunk.value_type, present(page)?) }
    };
    let plain = chunk.pages.iter().map(transcode).collect::<Option<Vec<_>>>()?;
    let mut chunk = chunk.clone();
    for (page, values) in chunk.pages.iter_mut().zip(&plain).filter(|(page, _)| !is_direct(page)) {
        (page.values, page.encoding) = (values, Encoding::Plain);
    }
    items(&chunk, item_level).map(|rows| visit(&rows))
}

/// Whether the page holds each value's bytes as they are, so that [`rows`] can point to them.
pub fn is_direct(page: &Page<'_>) -> bool {
    matches!(page.encoding, Encoding::Plain | Encoding::Dictionary | Encoding::Rle)
}

/// Every row of a flat chunk of PLAIN and dictionary pages, or `None` if a page is damaged.
pub fn rows<'a>(chunk: &Chunk<'a>) -> Option<Vec<Row<'a>>> {
    items(chunk, 0)
}

fn items<'a>(chunk: &Chunk<'a>, item_level: u8) -> Option<Vec<Row<'a>>> {
    let value_type = chunk.value_type;
    let dictionary = if value_type == ValueType::Boolean {
        vec![&[0][..], &[1]]
    } else {
        plain(chunk.dictionary, value_type, chunk.dictionary_len)?
    };
    let mut rows = Vec::new();
    for page in &chunk.pages {
        let items = levels(page, chunk.max_level, |_, _| {})?.into_iter().filter(|&level| level >= item_level.into());
        let present: Vec<bool> = items.map(|level| level >= chunk.max_level.into()).collect();
        let mut values =
            values(page, value_type, &dictionary, present.iter().filter(|&&present| present).count())?.into_iter();
        rows.extend(
            present.iter().map(|&present| {
                if present { values.next().filter(|stored| is_valid(value_type, stored)) } else { None }
            }),
        );
    }
    Some(rows)
}

/// Whether `slot` is what a reader of `chunk` should make of the stored bytes.
pub fn slot_holds(chunk: &Chunk<'_>, slot: &[u8], stored: &[u8]) -> bool {
    match chunk.value_type {
        ValueType::String | ValueType::Fixed(17..) => chunk.string(slot) == Some(stored),
        ValueType::Fixed(_) => {
            let sign = std::iter::repeat(if stored[0] < 0x80 { &0 } else { &0xff });
            slot.iter().eq(stored.iter().rev().chain(sign).take(slot.len()))
        }
        ValueType::Instant(places) => {
            to_int96(stored, places).is_some_and(|int96| slot == [&int96[..], &[0; 4]].concat())
        }
        ValueType::Rescaled(places) => {
            little_endian(slot) as i64
                == (0..places).fold(i64::from(little_endian(stored) as i32), |value, _| value * 10)
        }
        _ => slot.strip_prefix(stored).is_some_and(|padding| padding.iter().all(|&byte| byte == 0)),
    }
}

/// Stored bytes as an Arrow array holds them. Only a decimal differs: it has 16 bytes, the lowest first.
pub fn in_array(value_type: ValueType, stored: &[u8]) -> Vec<u8> {
    let ValueType::Fixed(_) = value_type else { return stored.into() };
    let sign = std::iter::repeat(if stored[0] < 0x80 { 0 } else { 0xff });
    stored.iter().rev().copied().chain(sign).take(16).collect()
}
