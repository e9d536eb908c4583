//! Every filtered scan against the oracle, on sound and on damaged pages.

use lanebench_kernels::column::{Chunk, DecodeError, Encoding, Layout, ValueType, WINDOW};
use lanebench_kernels::filter::{self, Array, Batch, Constant, Open, Query, Term, Test};
use lanebench_oracle::cases::columns::{damage, random_chunk_of, random_levels, random_writer};
use lanebench_oracle::cases::{Dice, dice, runnable, seeded};
use lanebench_oracle::columns::encode::hybrid;
use lanebench_oracle::columns::{self as oracle, OwnedChunk, OwnedPage};
use proptest::prelude::*;
use rand::RngExt;

/// For each column, each row as an array holds it; a string as its bytes.
type Answer = Vec<Vec<Option<Vec<u8>>>>;

fn scans() -> impl Iterator<Item = (&'static str, Open)> {
    runnable(filter::VARIANTS).chain(runnable(filter::DECODE_THEN_FILTER))
}

/// A chunk that a filtered scan takes, with pages that end elsewhere than its neighbours'.
fn column(dice: &mut Dice, rows: usize) -> OwnedChunk {
    loop {
        let mut cuts = [0, dice.random_range(0..=rows), dice.random_range(0..=rows), rows];
        cuts.sort_unstable();
        let chunk = random_chunk_of(dice, &[1, 2, 3].map(|page| cuts[page] - cuts[page - 1]));
        match chunk.value_type {
            ValueType::Bits32 | ValueType::Bits64 | ValueType::Fixed(..=16) => return chunk,
            ValueType::String if chunk.view().pages.iter().all(oracle::is_direct) => return chunk,
            _ => {}
        }
    }
}

/// Its constants are mostly values of the chunk, so that some rows pass.
fn test(dice: &mut Dice, chunk: &Chunk<'_>) -> Test {
    let constant = |stored: &&[u8]| match chunk.value_type {
        ValueType::String => Constant::Text(stored.to_vec()),
        other => Constant::Number(oracle::number(other, stored)),
    };
    let mut known: Vec<Constant> =
        oracle::with_rows(chunk, 0, |rows| rows.iter().flatten().map(constant).collect()).unwrap();
    known.extend(match chunk.value_type {
        ValueType::String => [vec![], vec![0xff; 30]].map(Constant::Text),
        _ => [i128::MIN, i128::MAX].map(Constant::Number),
    });
    known.sort();
    let kind = dice.random_range(0..16);
    if let (12.., Constant::Text(text)) = (kind, &known[dice.random_range(0..known.len())]) {
        let sign = |(place, &byte): (usize, &u8)| match dice.random_range(0..8) {
            0 | 1 => vec![b'%'],
            2 => vec![b'_'],
            _ if place > 6 => vec![b'%'],
            _ => vec![b'\\', byte],
        };
        let pattern = text.iter().enumerate().flat_map(sign).collect();
        return if kind == 12 { Test::NotLike(pattern) } else { Test::Like(pattern) };
    }
    let mut any = || known[dice.random_range(0..known.len())].clone();
    match kind {
        0 => Test::IsNull,
        1 => Test::IsNotNull,
        4 => Test::InSet(filter::KeySet::new((0..5).map(|_| any()).collect()).into(), any() < any()),
        2..=3 => Test::In((0..kind - 1).map(|_| any()).collect()),
        5..=7 => Test::Between(known[0].clone(), any()),
        8..=9 => Test::Between(any(), any()),
        _ => Test::Ranges(vec![(any(), Some(any())), (any(), (kind % 2 == 0).then(any))]),
    }
}

/// `depth` bounds how deep one OR lies in another.
fn terms(dice: &mut Dice, chunks: &[OwnedChunk], depth: usize) -> Vec<Term> {
    let term = |dice: &mut Dice| {
        let [column, other] = [(); 2].map(|()| dice.random_range(0..chunks.len()));
        let test = match dice.random_range(0..8) {
            0 if depth > 0 => Test::Any((0..dice.any(&[0, 2, 3])).map(|_| terms(dice, chunks, depth - 1)).collect()),
            1 if chunks[column].value_type == chunks[other].value_type => Test::Below(other),
            2 if chunks[column].value_type == chunks[other].value_type => Test::AtMost(other),
            _ => test(dice, &chunks[column].view()),
        };
        Term { column, test }
    };
    (0..dice.any(&[0, 1, 1, 1, 2, 2, 3])).map(|_| term(dice)).collect()
}

fn case(dice: &mut Dice) -> (Vec<OwnedChunk>, usize, Vec<Term>) {
    let rows = dice.pick(&[0, 1, 70, 1024, 3000, 9000, 9000]);
    let chunks: Vec<OwnedChunk> = (0..dice.pick(&[1, 2, 4])).map(|_| column(dice, rows)).collect();
    let terms = terms(dice, &chunks, 2);
    let selected = dice.random_range(1..=chunks.len());
    (chunks, selected, terms)
}

fn value(query: &Query<'_>, column: usize, slot: &[u8]) -> Vec<u8> {
    match query.chunks[column].value_type {
        ValueType::String => query.string(column, slot).unwrap_or(b"a slot that points nowhere").into(),
        ValueType::Fixed(_) => {
            oracle::in_array(ValueType::Fixed(slot.len()), &slot.iter().rev().copied().collect::<Vec<u8>>())
        }
        _ => slot.into(),
    }
}

fn read_arrays(open: Open, query: Query<'_>, capacity: usize) -> Result<Answer, DecodeError> {
    let size = |column: usize| match query.chunks[column].value_type {
        ValueType::Bits32 => 4,
        ValueType::Bits64 => 8,
        _ => 16,
    };
    let mut scan = open(query)?;
    let mut answer: Answer = vec![Vec::new(); query.selected];
    loop {
        let mut buffers: Vec<[Vec<u64>; 2]> = (0..query.selected)
            .map(|column| [vec![!0; capacity * size(column) / 8], vec![!0; capacity / 64]])
            .collect();
        let mut arrays: Vec<Array<'_>> = buffers
            .iter_mut()
            .map(|[values, validity]| Array { values: bytemuck::cast_slice_mut(values), validity })
            .collect();
        let rows = scan.read(Batch::Arrays(&mut arrays))?;
        for (column, array) in arrays.iter().enumerate() {
            let slots = array.values.chunks(size(column)).take(rows).enumerate();
            let is_valid = |row: usize| array.validity[row / 64] >> (row % 64) & 1 == 1;
            answer[column].extend(slots.map(|(row, slot)| is_valid(row).then(|| value(&query, column, slot))));
        }
        if rows == 0 {
            return Ok(answer);
        }
    }
}

fn read_tuples(open: Open, query: Query<'_>, capacity: usize) -> Result<Answer, DecodeError> {
    const UNTOUCHED: u8 = 0xa5;
    // A null byte, then 17 bytes for each column, of which its slot takes the last.
    let width = 1 + 17 * query.selected;
    let layout = |column: usize| {
        let end = 18 + 17 * column;
        Layout::new(width, end - query.chunks[column].value_type.slot_size()..end, column).unwrap()
    };
    let layouts: Vec<Layout> = (0..query.selected).map(layout).collect();
    let mut scan = open(Query { layouts: Some(&layouts), ..query })?;
    let mut answer: Answer = vec![Vec::new(); query.selected];
    loop {
        let mut tuples = vec![UNTOUCHED; capacity * width];
        let rows = scan.read(Batch::Tuples(&mut tuples))?;
        assert!(tuples[rows * width..].iter().chain(tuples[1..].iter().step_by(width)).all(|&byte| byte == UNTOUCHED));
        for (column, layout) in layouts.iter().enumerate() {
            let read =
                |tuple: &[u8]| (tuple[0] >> column & 1 == 0).then(|| value(&query, column, &tuple[layout.slot()]));
            answer[column].extend(tuples.chunks(width).take(rows).map(read));
        }
        if rows == 0 {
            return Ok(answer);
        }
    }
}

fn expected(query: Query<'_>) -> Option<Answer> {
    let kept = oracle::kept_rows(query.chunks, query.terms)?;
    let column = |chunk: &Chunk<'_>| {
        oracle::with_rows(chunk, 0, |rows| {
            let rows = rows.iter().zip(&kept).filter(|(_, kept)| **kept);
            rows.map(|(row, _)| row.map(|stored| oracle::in_array(chunk.value_type, stored))).collect()
        })
    };
    query.chunks[..query.selected].iter().map(column).collect()
}

/// One page over the entries 0, 1, 2, …, and a short list of them. Half of the rows are one bit away from a listed entry.
fn needles_in_a_large_dictionary(dice: &mut Dice) -> (OwnedChunk, Test) {
    const ROWS: usize = 3000;
    let entries: u32 = dice.any(&[256, 257, 1000, 4096, 65_536, 65_537]);
    let width = entries.next_power_of_two().ilog2();
    let needles: Vec<u32> = (0..dice.any(&[1, 5, 40, 90])).map(|_| dice.random_range(0..entries)).collect();
    let levels = random_levels(dice, ROWS, 1);
    let writer = random_writer(dice);
    let index = |_| match dice.random_range(0..4) {
        0 => dice.any(&needles),
        1 => dice.random_range(0..entries),
        _ => (dice.any(&needles) ^ 1 << dice.random_range(0..width)) % entries,
    };
    let indices: Vec<u32> = levels.iter().filter(|&&level| level == 1).map(index).collect();
    let page = OwnedPage {
        rows: ROWS,
        levels: hybrid(&levels, 1, writer).into(),
        values: [vec![width as u8], hybrid(&indices, width as usize, writer)].concat().into(),
        encoding: Encoding::Dictionary,
    };
    let chunk = OwnedChunk {
        value_type: ValueType::Bits32,
        max_level: 1,
        dictionary: (0..entries).flat_map(u32::to_le_bytes).collect(),
        dictionary_len: entries as usize,
        pages: vec![page],
    };
    (chunk, Test::In(needles.iter().map(|&needle| Constant::Number(needle.into())).collect()))
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_few_entries_of_a_large_dictionary_are_told_from_their_neighbours(mut dice in dice()) {
        let (chunk, test) = needles_in_a_large_dictionary(&mut dice);
        let query = Query { chunks: &[chunk.view()], selected: 1, terms: &[Term { column: 0, test }], layouts: None };
        let expected = Ok(expected(query).unwrap());
        for (name, open) in scans() {
            prop_assert!(read_arrays(open, query, WINDOW) == expected, "{name}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_scan_keeps_the_oracles_rows(mut dice in dice()) {
        let (chunks, selected, terms) = case(&mut dice);
        let chunks: Vec<Chunk<'_>> = chunks.iter().map(OwnedChunk::view).collect();
        let query = Query { chunks: &chunks, selected, terms: &terms, layouts: None };
        let capacity = dice.any(&[WINDOW, WINDOW + 64, 4 * WINDOW]);
        let expected = Ok(expected(query).unwrap());
        for (name, open) in scans() {
            prop_assert!(read_arrays(open, query, capacity) == expected, "{name}, arrays");
            prop_assert!(read_tuples(open, query, capacity) == expected, "{name}, tuples");
        }
    }

    #[test]
    fn damaged_pages_give_an_error_or_rows_and_never_a_panic(mut dice in dice()) {
        let (mut chunks, selected, terms) = case(&mut dice);
        let victim = dice.random_range(0..chunks.len());
        let OwnedChunk { dictionary, pages, .. } = &mut chunks[victim];
        let page = dice.random_range(0..pages.len());
        let page = &mut pages[page];
        [dictionary, &mut page.levels, &mut page.values].into_iter().for_each(|buffer| damage(&mut dice, buffer));
        let chunks: Vec<Chunk<'_>> = chunks.iter().map(OwnedChunk::view).collect();
        let query = Query { chunks: &chunks, selected, terms: &terms, layouts: None };
        let expected = expected(query);
        for (name, open) in scans() {
            for answer in [read_arrays(open, query, WINDOW), read_tuples(open, query, WINDOW)] {
                prop_assert!(expected.is_none() || answer.is_err() || answer.ok() == expected, "{name}");
            }
        }
    }
}

#[test]
fn a_query_that_does_not_fit_is_refused() {
    let dice = &mut Dice::seeded(1);
    let owned = [column(dice, 10), column(dice, 11)];
    let chunks = [owned[0].view(), owned[1].view()];
    let sound = Query { chunks: &chunks[..1], selected: 1, terms: &[], layouts: None };
    let mixed = [Term { column: 0, test: Test::Between(Constant::Number(1), Constant::Text(vec![])) }];
    let absent = [Term { column: 1, test: Test::IsNull }];
    for (_, open) in scans() {
        for query in [
            Query { chunks: &chunks, ..sound },
            Query { selected: 2, ..sound },
            Query { terms: &mixed, ..sound },
            Query { terms: &absent, ..sound },
        ] {
            assert_eq!(open(query).err(), Some(DecodeError::BadRequest));
        }
        assert_eq!(read_arrays(open, sound, WINDOW - 64), Err(DecodeError::BadRequest));
    }
}
