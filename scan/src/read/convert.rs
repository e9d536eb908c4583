//! Pages that the filter's kernels cannot take as they are stored, written anew as pages that they can.

use crate::error::Readable;
use crate::file::column::Column;
use crate::file::page::{PageBytes, for_levels};
use crate::predicate::Form;
use bytes::Bytes;
use lanebench_kernels::column::{Chunk, DecodeError, Encoding, Layout, Page, Tuples, ValueType, WINDOW};
use lanebench_kernels::reader::{self, Options, Reader};
use parquet::basic::Repetition;

/// What a converted page may take. DELTA_BYTE_ARRAY can spell far more than it stores.
const MOST_CONVERTED_BYTES: usize = i32::MAX as usize;

/// Seven bits to a byte, the lowest first, with the top bit set in all but the last.
fn run_header(header: u64) -> impl Iterator<Item = u8> {
    let last = header.max(1).ilog2() / 7;
    (0..=last).map(move |step| (header >> (7 * step)) as u8 & 0x7f | u8::from(step < last) << 7)
}

/// One run of `count` equal numbers, each of `bytes`.
pub fn repeated(count: usize, bytes: &[u8]) -> Vec<u8> {
    run_header(2 * count as u64).chain(bytes.iter().copied()).collect()
}

/// One run of numbers of one bit, eight in each byte.
pub(super) fn packed(bits: &[u8]) -> Vec<u8> {
    run_header(2 * bits.len() as u64 + 1).chain(bits.iter().copied()).collect()
}

/// The values of a page whose rows all have the dictionary's first entry: indices of no bits.
pub fn first_entries(rows: usize) -> Bytes {
    [vec![0], repeated(rows, &[])].concat().into()
}

/// The bytes that the file has for a value, from the slot that a reader of tuples wrote.
pub fn stored_bytes<'s>(
    reader: &'s dyn Reader,
    chunk: &'s Chunk<'s>,
    slot: &'s mut [u8],
) -> Result<&'s [u8], DecodeError> {
    Ok(match chunk.value_type {
        ValueType::Int96 => &slot[..12],
        ValueType::Fixed(len @ ..=16) => {
            slot[..len].reverse();
            &slot[..len]
        }
        ValueType::Fixed(_) | ValueType::String => {
            reader.string(slot).or_else(|| chunk.string(slot)).ok_or(DecodeError::BadRequest)?
        }
        _ => slot,
    })
}

/// So many stored values of a column, as PLAIN values of the form.
pub(super) fn values(
    column: &Column,
    form: Form,
    (encoding, values): (Encoding, &[u8]),
    count: usize,
) -> Readable<Bytes> {
    let (value_type, convert) = (column.stored_type()?, form.converter(column)?);
    let pages = vec![Page { rows: count, levels: &[], values, encoding }];
    let chunk = Chunk { value_type, max_level: 0, dictionary: &[], dictionary_len: 0, pages };
    let open =
        reader::VARIANTS.iter().rev().find_map(|variant| variant.kernel()).expect("the portable one runs anywhere");
    let mut reader = open(&chunk, Options::default())?;
    let size = value_type.slot_size();
    let layout = Layout::new(size + 1, 0..size, 8 * size)?;
    let (mut tuples, mut plain) = (vec![0; WINDOW * layout.width()], Vec::with_capacity(2 * values.len()));
    while let rows @ 1.. = reader.read(&mut Tuples::new(&mut tuples, layout))? {
        for tuple in tuples.chunks_exact_mut(layout.width()).take(rows) {
            convert(stored_bytes(&*reader, &chunk, &mut tuple[..size])?, &mut plain);
            if plain.len() > MOST_CONVERTED_BYTES {
                return Err(DecodeError::TooLarge.into());
            }
        }
    }
    Ok(plain.into())
}

/// The level from which the struct that is so many parts of a leaf's path is there.
pub fn level_of_struct(root: &parquet::schema::types::Type, path: &[String]) -> u8 {
    let fields = path.iter().scan(root, |outer, name| {
        *outer = outer.get_fields().iter().find(|field| field.name() == name)?;
        Some(*outer)
    });
    fields.filter(|field| field.get_basic_info().repetition() != Repetition::REQUIRED).count() as u8
}

/// A page of one dictionary entry, which is NULL where a row's level is below `level`.
pub(super) fn presence(page: &PageBytes, rows: usize, max_level: u8, level: u8) -> Readable<PageBytes> {
    let mut bits = Vec::new();
    for_levels(&page.levels, max_level, rows, |levels| {
        bits.extend(
            levels
                .chunks(8)
                .map(|eight| eight.iter().rev().fold(0, |bits, &found| 2 * bits + u8::from(found >= level))),
        );
    })?;
    Ok(PageBytes { levels: packed(&bits).into(), values: first_entries(rows), ..PageBytes::default() })
}

/// Booleans are indices of one bit into the dictionary of false and true, once they have the header of such indices.
pub(super) fn booleans_as_indices(encoding: Encoding, values: &[u8]) -> Readable<Bytes> {
    let runs = match encoding {
        Encoding::Plain => &packed(values)[..],
        Encoding::Rle => values.get(4..).unwrap_or_default(),
        _ => return Err(DecodeError::BadEncoding.into()),
    };
    Ok([&[1], runs].concat().into())
}

/// How many of a page's rows have a value.
pub(super) fn present_rows(page: &PageBytes, rows: usize, max_level: u8) -> Readable<usize> {
    let mut present = 0;
    for_levels(&page.levels, max_level, rows, |levels| {
        present += levels.iter().filter(|&&level| level == max_level).count()
    })?;
    Ok(present)
}
