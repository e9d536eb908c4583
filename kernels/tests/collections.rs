//! Lists at every depth against the naive oracle, on sound and on damaged levels that end at a guard page.

use bytes::Bytes;
use lanebench_kernels::column::{DecodeError, Layout};
use lanebench_kernels::nesting::{self, Lists};
use lanebench_kernels::reader::{self, Options};
use lanebench_oracle::cases::columns::{damage, random_chunk_with, random_pages, random_writer};
use lanebench_oracle::cases::{Dice, before_guard_page, dice, runnable, seeded};
use lanebench_oracle::columns::encode::{hybrid, level_width};
use lanebench_oracle::columns::{self as oracle, PageRun, ScanCheck, ScanColumn};
use proptest::prelude::*;
use rand::RngExt;

/// Rows span pages, since each page goes on from the last entry of the one before.
fn random_piece(dice: &mut Dice) -> PageRun {
    let shapes: [(&[u8], u8); 6] = [(&[1], 1), (&[2], 3), (&[2], 2), (&[2, 4], 5), (&[1, 2, 5], 6), (&[3, 9], 200)];
    let (item_levels, max_level) = dice.pick(&shapes);
    let gaps = dice.pick(&[0.0, 0.04, 0.5]);
    let continuing = dice.pick(&[0.0, 0.7, 0.999]);
    let mut last_level = 0;
    let mut repetition = Vec::new();
    let page_rows = random_pages(dice);
    let chunk = random_chunk_with(dice, (&page_rows, max_level), |dice, entries| {
        let mut entry = |_| {
            let level = if dice.random_bool(gaps) { dice.random_range(0..max_level.min(11)) } else { max_level };
            let open = item_levels.iter().filter(|&&item_level| level.min(last_level) >= item_level).count() as u32;
            last_level = level;
            (if open > 0 && dice.random_bool(continuing) { dice.random_range(1..=open) } else { 0 }, u32::from(level))
        };
        let (continued, levels): (Vec<u32>, Vec<u32>) = (0..entries).map(&mut entry).unzip();
        repetition.push(before_guard_page(&hybrid(
            &continued,
            level_width(item_levels.len() as u8),
            random_writer(dice),
        )));
        levels
    });
    PageRun { chunk, item_levels: item_levels.into(), repetition }
}

fn read_lists(open: nesting::Open, piece: &PageRun, step: usize) -> Result<Vec<Vec<oracle::List>>, DecodeError> {
    let chunk = piece.chunk.view();
    let collection = piece.collection().unwrap();
    let mut reader = open(&chunk, &collection)?;
    let mut lists = vec![Lists::default(); piece.item_levels.len()];
    while reader.read(step, &mut lists)? > 0 {}
    let lengths = |layer: &Lists| {
        let spans = layer.starts.iter().zip(layer.starts.iter().skip(1).chain([&layer.items])).enumerate();
        spans
            .map(|(list, (start, end))| {
                (layer.validity[list / 64] >> (list % 64) & 1 == 1).then_some((end - start) as usize)
            })
            .collect()
    };
    Ok(lists.iter().map(lengths).collect())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn sound_levels_give_the_oracles_lists_and_items(ref mut dice in dice()) {
        let pieces = [random_piece(dice)];
        let step = dice.pick(&[1, 63, 1024, usize::MAX]);
        for (name, open) in runnable(nesting::VARIANTS) {
            prop_assert!(read_lists(open, &pieces[0], step) == Ok(oracle::lists(&pieces[0]).unwrap()), "{name}");
        }
        let size = pieces[0].chunk.value_type.slot_size();
        let column = ScanColumn::of_pieces(&pieces, Layout::new(size + 1, 1..size + 1, 3).unwrap());
        let scan = ScanCheck::new(vec![column], Options::default(), dice.pick(&[3, 1024, 3000]));
        for (name, open) in runnable(reader::VARIANTS) {
            prop_assert!(scan.verify(open).is_ok(), "{name}: {:?}", scan.verify(open));
        }
    }

    #[test]
    fn damaged_levels_give_an_error_or_the_oracles_lists(ref mut dice in dice()) {
        let mut piece = random_piece(dice);
        piece.repetition.iter_mut().chain(piece.chunk.pages.iter_mut().map(|page| &mut page.levels)).for_each(|buffer: &mut Bytes| damage(dice, buffer));
        for (name, open) in runnable(nesting::VARIANTS) {
            if let Ok(lists) = read_lists(open, &piece, 1000) {
                prop_assert!(Some(lists) == oracle::lists(&piece), "{name}");
            }
        }
    }
}
