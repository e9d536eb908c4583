//! The isolated kernels against the oracle, on input that ends at a guard page.

use lanebench_kernels::column::{Bitmap, DecodeError, Hybrid};
use lanebench_kernels::{bit_unpack, level_count, level_decode};
use lanebench_oracle::cases::columns::{random_levels, random_writer};
use lanebench_oracle::cases::{Dice, before_guard_page, dice, runnable, seeded};
use lanebench_oracle::columns as oracle;
use lanebench_oracle::columns::encode::{hybrid, level_width, pack};
use proptest::prelude::*;
use rand::RngExt;

#[test]
fn every_width_and_ragged_length_unpacks() {
    let dice = &mut Dice::seeded(1);
    for (width, count) in
        (0..=32).flat_map(|width| (0..34).chain([63, 200, 1024, 2077]).map(move |count| (width, count)))
    {
        let packed = before_guard_page(&pack((0..count).map(|_| dice.random()), width));
        let expected: Vec<u32> = (0..count).map(|index| oracle::unpack(&packed, width, index).unwrap()).collect();
        let dictionary: Vec<u32> = (0..1 << width.min(8)).map(|_| dice.random()).collect();
        let looked_up: Option<Vec<u32>> =
            expected.iter().map(|&index| dictionary.get(index as usize).copied()).collect();
        for (name, kernel) in runnable(bit_unpack::VARIANTS) {
            let mut out = vec![1; count];
            assert_eq!(
                kernel.unpack(&packed, width, &mut out).map(|()| &out),
                Ok(&expected),
                "{name}, {count} of {width} bits"
            );
            assert_eq!(
                kernel.look_up(&packed, width, &dictionary, &mut out).map(|()| out),
                looked_up.clone().ok_or(DecodeError::BadIndex),
                "{name}"
            );
            assert_eq!(kernel.unpack(&packed, width, &mut vec![0; count + 8]).is_err(), width > 0, "{name}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn counts_ignore_padding(ref mut dice in dice(), rows in 0..9000_usize) {
        let max_level = dice.pick(&[0, 1, 1, 2, 3, 4, 200]);
        let levels = random_levels(dice, rows, max_level);
        let bytes = before_guard_page(&levels.iter().map(|&level| level as u8).collect::<Vec<_>>());
        let packed = before_guard_page(&pack(levels.iter().copied().chain(vec![u32::MAX; dice.pick(&[0, 70])]), level_width(max_level)));
        for (name, kernel) in runnable(level_count::VARIANTS) {
            let count = match kernel {
                level_count::LevelCounter::Bytes(count) => count(&bytes, max_level),
                level_count::LevelCounter::Packed(count) => count(&packed, rows, max_level).unwrap(),
                _ => unreachable!(),
            };
            prop_assert_eq!(count, levels.iter().filter(|&&level| level == u32::from(max_level)).count(), "{}", name);
        }
    }

    #[test]
    fn levels_decode_in_windows_of_any_size(ref mut dice in dice(), rows in 0..5000_usize, window in 1..=1024_usize) {
        let max_level = dice.pick(&[1, 1, 1, 2, 7, 255]);
        let levels = random_levels(dice, rows, max_level);
        let page = before_guard_page(&hybrid(&levels, level_width(max_level), random_writer(dice)));
        for (name, kernel) in runnable(level_decode::VARIANTS) {
            let mut stream = Hybrid::levels(&page, max_level);
            let mut bitmap = Bitmap::default();
            for expected in levels.chunks(window) {
                match kernel {
                    level_decode::LevelDecoder::Bytes(fill) => {
                        let mut bytes = vec![77; expected.len()];
                        fill(&mut stream, &mut bytes).unwrap();
                        prop_assert!(bytes.into_iter().map(u32::from).eq(expected.iter().copied()), "{name}");
                    }
                    level_decode::LevelDecoder::Bitmap(fill) => {
                        fill(&mut stream, max_level, expected.len(), &mut bitmap).unwrap();
                        let present = Bitmap::from_rows(expected.iter().map(|&level| level == u32::from(max_level)));
                        prop_assert_eq!(bitmap.words(), present.words(), "{}", name);
                    }
                    _ => unreachable!(),
                }
            }
        }
    }
}
