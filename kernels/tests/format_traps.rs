//! What naive Parquet decoders get wrong: hand-written pages, read by every variant.
//! The traps in page headers are tested beside the code that reads those, in the experiments crate.

use lanebench_kernels::column::Encoding::{Dictionary, Plain, Rle};
use lanebench_kernels::column::{Chunk, DecodeError, Encoding, Layout, Page, Tuples, ValueType};
use lanebench_kernels::reader::{DENSE_VARIANTS, OpenDense, Options, VARIANTS};
use lanebench_oracle::cases::{before_guard_page, runnable};

type Rows = Result<Vec<Option<i32>>, DecodeError>;
type Parts<'a> = (usize, &'a [u8], Encoding, &'a [u8]);

const NULL: Option<i32> = None;

/// What all readers make of the pages, which must be the same. The dictionary is 10, 20, 30.
fn read_as(value_type: ValueType, max_level: u8, entries: usize, pages: &[Parts<'_>]) -> Rows {
    let guarded: Vec<_> =
        pages.iter().map(|(_, levels, _, values)| (before_guard_page(levels), before_guard_page(values))).collect();
    let pages = pages
        .iter()
        .zip(&guarded)
        .map(|(&(rows, _, encoding, _), (levels, values))| Page { rows, levels, values, encoding })
        .collect();
    let chunk = Chunk {
        value_type,
        max_level,
        dictionary: bytemuck::cast_slice(&[10_i32, 20, 30][..entries]),
        dictionary_len: entries,
        pages,
    };
    let layout = Layout::new(5, 0..value_type.slot_size(), 32).unwrap();
    let mut results: Vec<(&str, Rows)> = runnable(VARIANTS)
        .map(|(name, open)| {
            let mut batch = vec![0; 5 * 10_000];
            let rows = open(&chunk, Options::default())
                .and_then(|mut reader| reader.read(&mut Tuples::new(&mut batch, layout)));
            (
                name,
                rows.map(|rows| {
                    batch
                        .chunks(5)
                        .take(rows)
                        .map(|tuple| (tuple[4] == 0).then(|| bytemuck::pod_read_unaligned(&tuple[..4])))
                        .collect()
                }),
            )
        })
        .collect();
    if value_type == ValueType::Bits32 {
        results.extend(runnable(DENSE_VARIANTS).map(|(name, open)| (name, read_array(open, &chunk))));
    }
    results.iter().for_each(|(name, rows)| assert_eq!(*rows, results[0].1, "{name}"));
    results[0].1.clone()
}

fn read_array(open: OpenDense, chunk: &Chunk<'_>) -> Rows {
    let mut values = vec![0_i32; 10_000];
    let mut validity = [0; 157];
    let rows = open(chunk)?.read(bytemuck::cast_slice_mut(&mut values), &mut validity)?;
    Ok((0..rows).map(|row| (validity[row / 64] >> (row % 64) & 1 == 1).then_some(values[row])).collect())
}

fn read(pages: &[Parts<'_>]) -> Rows {
    read_as(ValueType::Bits32, 1, 3, pages)
}

#[test]
fn a_run_header_may_take_several_bytes() {
    assert_eq!(read(&[(300, &[0xd8, 0x04, 1], Dictionary, &[2, 0xd8, 0x84, 0x00, 2])]), Ok(vec![Some(30); 300]));
}

#[test]
fn a_repeated_value_takes_whole_bytes() {
    assert_eq!(read(&[(2, &[4, 1], Dictionary, &[17, 2, 1, 0, 0, 2, 2, 0, 0])]), Ok(vec![Some(20), Some(30)]));
}

#[test]
fn a_literal_run_may_outlast_the_window() {
    let levels = [&[0x81, 0x10][..], &[0b0101_0101; 1024]].concat();
    assert_eq!(read(&[(8192, &levels, Dictionary, &[0, 0x80, 0x40])]), Ok([Some(10), NULL].repeat(4096)));
}

#[test]
fn padding_is_neither_counted_nor_looked_up() {
    assert_eq!(
        read(&[(3, &[5, 0b1111_1101, 0xff], Dictionary, &[2, 3, 0b1111_1001, 0xff])]),
        Ok(vec![Some(20), NULL, Some(30)])
    );
}

#[test]
fn a_truncated_last_run_is_an_error_only_if_its_end_is_needed() {
    assert_eq!(
        read(&[(4, &[7, 0xff], Dictionary, &[2, 3, 0b0010_0100])]),
        Ok(vec![Some(10), Some(20), Some(30), Some(10)])
    );
    assert_eq!(read(&[(5, &[7, 0xff], Dictionary, &[2, 3, 0b0010_0100])]), Err(DecodeError::Truncated));
    assert_eq!(read(&[(9, &[7, 0x00], Dictionary, &[])]), Err(DecodeError::Truncated));
    assert_eq!(read(&[(2, &[3, 0b11], Plain, &[1, 0, 0, 0, 2, 0, 0])]), Err(DecodeError::Truncated));
}

#[test]
fn an_empty_run_is_an_error_before_the_last_row() {
    for header in [0, 1] {
        assert_eq!(read(&[(2, &[2, 0, header, 0, 2, 0], Plain, &[])]), Err(DecodeError::BadRun));
    }
}

#[test]
fn overlong_runs_and_overwide_values_are_errors() {
    for levels in [&[0xff, 0xff, 0xff, 0xff, 0x0f, 0][..], &[0x80, 0x80, 0x80, 0x80, 0x10, 0], &[0x82; 9], &[2, 2]] {
        assert_eq!(read(&[(1, levels, Plain, &[0; 4])]), Err(DecodeError::BadRun), "{levels:?}");
    }
    assert_eq!(read(&[(1, &[2, 1], Dictionary, &[33, 2, 0, 0, 0, 0, 0])]), Err(DecodeError::BadWidth));
}

#[test]
fn an_index_past_the_dictionary_is_an_error() {
    for (levels, values) in
        [(&[4, 1], &[2, 4, 3][..]), (&[3, 0b10], &[2, 3, 3, 0]), (&[3, 0b11], &[32, 4, 0xff, 0xff, 0xff, 0xff])]
    {
        assert_eq!(read(&[(2, levels, Dictionary, values)]), Err(DecodeError::BadIndex));
    }
}

#[test]
fn trailing_bytes_and_spare_runs_are_ignored() {
    assert_eq!(read(&[(1, &[2, 1, 0, 0, 0], Dictionary, &[2, 2, 1, 2, 3, 0, 0])]), Ok(vec![Some(20)]));
}

#[test]
fn each_page_has_its_own_index_width() {
    assert_eq!(
        read(&[(1, &[2, 1], Dictionary, &[1, 3, 1]), (2, &[4, 1], Dictionary, &[8, 3, 2, 1])]),
        Ok(vec![Some(20), Some(30), Some(20)])
    );
}

#[test]
fn width_zero_has_headers_and_no_payload() {
    assert_eq!(read(&[(10, &[20, 1], Dictionary, &[0, 3, 4])]), Ok(vec![Some(10); 10]));
    assert_eq!(read(&[(1, &[2, 1], Dictionary, &[0])]), Err(DecodeError::Truncated));
}

#[test]
fn a_dictionary_may_give_way_to_plain() {
    assert_eq!(
        read(&[(1, &[2, 1], Dictionary, &[2, 2, 2]), (2, &[3, 0b10], Plain, &[7, 0, 0, 0])]),
        Ok(vec![Some(30), NULL, Some(7)])
    );
}

#[test]
fn nulls_have_no_indices() {
    assert_eq!(read(&[(8, &[3, 0b1000_0000], Dictionary, &[2, 2, 1])]), Ok([vec![NULL; 7], vec![Some(20)]].concat()));
}

#[test]
fn pages_of_nulls_need_no_values_and_no_dictionary() {
    let pages: [Parts<'_>; 3] = [(2, &[4, 0], Dictionary, &[]), (0, &[], Plain, &[]), (1, &[3, 0], Dictionary, &[0])];
    assert_eq!(read_as(ValueType::Bits32, 1, 0, &pages), Ok(vec![NULL; 3]));
}

#[test]
fn a_structs_child_is_present_only_at_the_maximum_level() {
    assert_eq!(
        read_as(ValueType::Bits32, 2, 3, &[(4, &[3, 0b1001_1000, 0], Dictionary, &[2, 4, 1])]),
        Ok(vec![NULL, Some(20), NULL, Some(20)])
    );
}

#[test]
fn rle_booleans_have_a_length_prefix_and_plain_ones_are_bits() {
    let pages: [Parts<'_>; 2] = [(2, &[], Rle, &[2, 0, 0, 0, 4, 1]), (3, &[], Plain, &[0b010])];
    assert_eq!(read_as(ValueType::Boolean, 0, 0, &pages), Ok([1, 1, 0, 1, 0].map(Some).into()));
}

#[test]
fn fixed_length_decimals_are_big_endian() {
    assert_eq!(
        read_as(ValueType::Fixed(2), 0, 0, &[(2, &[], Plain, &[1, 2, 0xff, 0xfe])]),
        Ok(vec![Some(258), Some(-2)])
    );
}
