//! Every reader against the naive oracle, on sound and on damaged pages that end at a guard page.

use lanebench_kernels::column::{Chunk, DecodeError, Encoding, Layout, Page, Tuples, ValueType};
use lanebench_kernels::reader::{DENSE_VARIANTS, Open, Options, TUPLE_VARIANTS, VARIANTS};
use lanebench_oracle::Refusal;
use lanebench_oracle::cases::columns::{
    damage, random_chunk, random_chunk_of, random_levels, random_pages, random_writer,
};
use lanebench_oracle::cases::{Dice, before_guard_page, dice, runnable, seeded};
use lanebench_oracle::columns::encode::hybrid;
use lanebench_oracle::columns::{self as oracle, ScanCheck, ScanColumn};
use proptest::prelude::*;
use rand::RngExt;
use std::ops::Range;

/// An unaligned slot, a null bit anywhere before it, and sometimes a position after it.
fn random_layout(dice: &mut Dice, slot_size: usize) -> Layout {
    let start = dice.random_range(1..6);
    let layout = Layout::new(
        start + slot_size + dice.pick(&[0, 3, 8, 40]),
        start..start + slot_size,
        dice.random_range(0..start * 8),
    )
    .unwrap();
    layout.with_position(start + slot_size).ok().filter(|_| dice.random_bool(0.3)).unwrap_or(layout)
}

fn random_ranges(dice: &mut Dice) -> Vec<Range<usize>> {
    let mut end = 0;
    let longest = dice.pick(&[3, 100, 3000]);
    let mut step = || {
        end += dice.random_range(0..longest);
        end
    };
    (0..30).map(|_| step()..step()).collect()
}

fn read_to_end(open: Open, chunk: &Chunk<'_>, layout: Layout) -> Result<(), DecodeError> {
    let mut reader = open(chunk, Options::default())?;
    let mut batch = vec![0; 1000 * layout.width()];
    loop {
        match reader.read(&mut Tuples::new(&mut batch, layout)) {
            Ok(0) => return Ok(()),
            Ok(_) => {}
            Err(error) => {
                assert_eq!(reader.read(&mut Tuples::new(&mut batch, layout)), Err(error), "a reader keeps failing");
                return Err(error);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn sound_pages_give_the_oracles_tuples(ref mut dice in dice()) {
        let chunk = random_chunk(dice);
        let ranges = random_ranges(dice);
        let mut options = Options::default();
        options.row_ranges = dice.random_bool(0.25).then_some(&ranges);
        options.cap = dice.pick(&[0, 1, 13, 64, 5000]);
        let column = ScanColumn::new(vec![chunk.view()], random_layout(dice, chunk.value_type.slot_size()));
        let scan = ScanCheck::new(vec![column], options, dice.pick(&[3, 100, 1024, 1024, 3000]));
        for (name, open) in runnable(VARIANTS) {
            prop_assert!(scan.verify(open).is_ok(), "{name}: {:?}", scan.verify(open));
        }
    }

    #[test]
    fn damaged_pages_give_an_error_or_the_oracles_tuples(ref mut dice in dice()) {
        let mut chunk = random_chunk(dice);
        let buffers = chunk.pages.iter_mut().flat_map(|page| [&mut page.levels, &mut page.values]).chain([&mut chunk.dictionary]);
        buffers.for_each(|buffer| damage(dice, buffer));
        let view = chunk.view();
        let layout = random_layout(dice, chunk.value_type.slot_size());
        let scan = ScanCheck::new(vec![ScanColumn::new(vec![chunk.view()], layout)], Options::default(), 1000);
        for (name, open) in runnable(VARIANTS) {
            if read_to_end(open, &view, layout).is_ok() {
                prop_assert!(scan.verify(open).is_ok(), "{name}: {:?}", scan.verify(open));
            }
        }
    }

    #[test]
    fn arrays_of_words_get_their_entries_or_refuse_a_missing_one(ref mut dice in dice()) {
        // Each size of dictionary has a path of its own.
        let sizes = [dice.random_range(1..=17), dice.random_range(1..=17), dice.random_range(17..=4096), 4097];
        let entries: Vec<u32> = (0..dice.pick(&sizes)).map(|_| dice.random()).collect();
        let least_width = entries.len().next_power_of_two().ilog2() as usize;
        let width = dice.random_range(least_width..=least_width.max(5));
        let rows = dice.random_range(1..3000);
        let writer = random_writer(dice);
        let levels = random_levels(dice, rows, 1);
        let indices: Vec<u32> = levels.iter().filter(|&&level| level == 1).map(|_| dice.random_range(0..entries.len() as u32)).collect();
        let packed_levels = hybrid(&levels, 1, writer);
        let values = before_guard_page(&[vec![width as u8], hybrid(&indices, width, writer)].concat());
        let pages = vec![Page { rows, levels: &packed_levels, values: &values, encoding: Encoding::Dictionary }];
        let dictionary = bytemuck::cast_slice(&entries);
        let chunk = Chunk { value_type: ValueType::Bits32, max_level: 1, dictionary, dictionary_len: entries.len(), pages };
        for (name, open) in runnable(DENSE_VARIANTS) {
            let mut reader = open(&chunk).unwrap();
            let mut out = vec![0_u32; rows];
            for batch in out.chunks_mut(dice.pick(&[31, 33, 1024, 3000])) {
                prop_assert_eq!(reader.read(bytemuck::cast_slice_mut(batch), &mut [0; 47]), Ok(batch.len()));
            }
            let actual = out.iter().zip(&levels).filter(|&(_, &level)| level == 1).map(|(&value, _)| value);
            prop_assert!(actual.eq(indices.iter().map(|&index| entries[index as usize])), "{name}");
            let Some(&greatest) = indices.iter().max() else { continue };
            let short = Chunk { dictionary_len: greatest as usize, ..chunk.clone() };
            let read = open(&short).unwrap().read(bytemuck::cast_slice_mut(&mut out), &mut [0; 47]);
            prop_assert_eq!(read, Err(DecodeError::BadIndex), "{}", name);
        }
    }

    #[test]
    fn dense_readers_give_the_oracles_arrays(ref mut dice in dice()) {
        let chunk = random_chunk(dice);
        let batch_rows = dice.pick(&[1_usize, 77, 1024, 5000]);
        let view = chunk.view();
        let value_type = chunk.value_type;
        let (batch_rows, bits) = match value_type {
            ValueType::Boolean => (batch_rows.next_multiple_of(64), 1),
            ValueType::Bits32 => (batch_rows, 32),
            ValueType::Bits64 => (batch_rows, 64),
            ValueType::String | ValueType::Fixed(1..=16) => (batch_rows, 128),
            _ => (batch_rows, 0),
        };
        let in_array = |row: &oracle::Row<'_>| row.map(|stored| oracle::in_array(value_type, stored));
        let all_rows = oracle::with_rows(&view, 0, |rows| rows.iter().map(in_array).collect::<Vec<_>>()).unwrap();
        for (name, open) in runnable(DENSE_VARIANTS) {
            prop_assert_eq!(open(&view).is_ok(), bits > 0);
            let Ok(mut reader) = open(&view) else { continue };
            for expected in all_rows.chunks(batch_rows) {
                let mut words = vec![!0_u128; batch_rows];
                let mut validity = vec![!0; batch_rows.div_ceil(64)];
                let values = &mut bytemuck::cast_slice_mut(&mut words)[..batch_rows * bits / 8];
                let rows = reader.read(values, &mut validity).unwrap();
                let value = |row: usize| match value_type {
                    ValueType::Boolean => vec![values[row / 8] >> (row % 8) & 1],
                    ValueType::String => reader.string(&values[row * 16..][..16]).unwrap().into(),
                    _ => values[row * bits / 8..][..bits / 8].into(),
                };
                let actual = (0..rows).map(|row| (validity[row / 64] >> (row % 64) & 1 == 1).then(|| value(row)));
                prop_assert!(actual.eq(expected.iter().cloned()), "{name}");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn whole_tuples_hold_the_oracles_rows(ref mut dice in dice()) {
        let page_rows = random_pages(dice);
        let batch_rows = dice.pick(&[3, 100, 1024, 5000]);
        // Neighbouring slots of one size are what gets transposed.
        let mut chunks = Vec::new();
        for _ in 0..dice.pick(&[1, 2, 3]) {
            let count = dice.pick(&[1, 2, 5, 9, 19]);
            let size = dice.pick(&[None, Some(4), Some(8)]);
            let any = std::iter::repeat_with(|| random_chunk_of(&mut Dice::seeded(dice.random()), &page_rows));
            chunks.extend(any.filter(|chunk| size.is_none_or(|size| size == chunk.value_type.slot_size())).take(count));
        }
        let slots = chunks.iter().map(|chunk| chunk.value_type.slot_size()).sum::<usize>();
        let mut end = dice.pick(&[0, 3]);
        let null_bits = 8 * (end + slots);
        let width = end + slots + chunks.len().div_ceil(8) + dice.pick(&[0, 5]);
        let columns = chunks.iter().enumerate().map(|(index, chunk)| {
            let slot = end..end + chunk.value_type.slot_size();
            end = slot.end;
            ScanColumn::new(vec![chunk.view()], Layout::new(width, slot, null_bits + index).unwrap())
        });
        let scan = ScanCheck::new(columns.collect(), Options::default(), batch_rows);
        for (name, open) in runnable(TUPLE_VARIANTS) {
            prop_assert!(scan.verify_whole(open).is_ok(), "{name}: {:?}", scan.verify_whole(open));
        }
    }
}

#[test]
fn the_check_catches_a_reader_that_drops_rows() {
    fn all_but_the_first<'a>(
        chunk: &'a Chunk<'a>,
        mut options: Options<'a>,
    ) -> Result<Box<dyn lanebench_kernels::reader::Reader + 'a>, DecodeError> {
        const RANGES: &[Range<usize>] = std::slice::from_ref(&(1..usize::MAX));
        options.row_ranges = Some(RANGES);
        VARIANTS[0].kernel().unwrap()(chunk, options)
    }
    let chunk = (0..)
        .map(|seed| random_chunk(&mut Dice::seeded(seed)))
        .find(|chunk| chunk.pages.iter().any(|page| page.rows > 0))
        .unwrap();
    let scan = ScanCheck::new(
        vec![ScanColumn::new(vec![chunk.view()], random_layout(&mut Dice::seeded(0), chunk.value_type.slot_size()))],
        Options::default(),
        1024,
    );
    assert!(matches!(scan.verify(all_but_the_first), Err(Refusal::Wrong(_))));
}

#[test]
fn a_layout_that_does_not_fit_is_refused() {
    for (width, slot, null_bit) in [(4, 0..4, 32), (5, 2..6, 0), (5, 0..4, 31), (0, 0..0, 0)] {
        assert_eq!(Layout::new(width, slot, null_bit), Err(DecodeError::BadRequest));
    }
    let layout = Layout::new(13, 0..4, 96).unwrap();
    assert_eq!([3, 4, 5, usize::MAX].map(|offset| layout.with_position(offset).is_ok()), [false, true, false, false]);
    let chunk =
        Chunk { value_type: ValueType::Bits64, max_level: 0, dictionary: &[], dictionary_len: 0, pages: Vec::new() };
    assert!(runnable(VARIANTS).all(|(_, open)| read_to_end(open, &chunk, layout) == Err(DecodeError::BadRequest)));
}
