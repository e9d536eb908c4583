//! The zstd decoders against libzstd, on sound and on damaged frames that border on guard pages.

use lanebench_kernels::zstd::{Page, VARIANTS, as_raw};
use lanebench_oracle::cases::{Dice, dice, runnable, seeded};
use lanebench_oracle::guard::{Border, Input, Output};
use proptest::prelude::*;
use rand::RngExt;
use zstd::zstd_safe::CParameter;

/// Stretches of what pages hold: numbers, sorted keys, skewed bytes, noise, runs and repeats.
fn content(dice: &mut Dice) -> Vec<u8> {
    let len = dice.pick(&[0, 1, 9, 300, 5000, 70_000, 140_000, 300_000]) + dice.random_range(0..9);
    let mut bytes: Vec<u8> = Vec::new();
    while bytes.len() < len {
        let (end, kind) = (bytes.len() + dice.pick(&[40, 3000, 200_000]), dice.random_range(0..7));
        let (size, most, mut key) = (dice.pick(&[4, 8, 8]), dice.pick(&[9_u64, 300, 200_000]), 0_u64);
        while bytes.len() < end.min(len) {
            match kind {
                0 => bytes.extend(&dice.random_range(0..most).to_le_bytes()[..size]),
                1 => {
                    key += dice.random_range(1..most.min(400));
                    bytes.extend(key.to_le_bytes()[..size].repeat(dice.random_range(1..size + 12)));
                }
                2 => bytes.push((dice.random::<u8>() & dice.random::<u8>()) % most.min(255) as u8),
                3 => bytes.push(dice.random()),
                4 => bytes.extend([dice.random::<u8>()].repeat(dice.random_range(1..most as usize))),
                _ => {
                    let offset = dice.random_range(1..=most as usize).min(bytes.len());
                    let count = if offset == 0 { 0 } else { dice.random_range(3..if kind == 5 { 20 } else { 900 }) };
                    (0..count).for_each(|_| bytes.push(bytes[bytes.len() - offset]));
                    bytes.push(dice.random());
                }
            }
        }
    }
    bytes.truncate(len);
    bytes
}

fn frame(dice: &mut Dice, content: &[u8]) -> Vec<u8> {
    let mut compressor = zstd::bulk::Compressor::new(dice.pick(&[-5, 1, 1, 3, 3, 7, 16])).unwrap();
    compressor.set_parameter(CParameter::ContentSizeFlag(dice.random())).unwrap();
    compressor.set_parameter(CParameter::WindowLog(dice.pick(&[0, 0, 0, 10, 14, 24]))).unwrap();
    compressor.compress(content).unwrap()
}

/// What each decoder makes of the pages in one call, each of which is a frame and its length.
fn decoded(pages: &[(&[u8], usize)], border: Border) -> Vec<Option<Vec<Vec<u8>>>> {
    let frames = Vec::from_iter(pages.iter().map(|(frame, _)| Input::new("frame", frame, border)));
    let decode = |(_, decompress): (_, lanebench_kernels::zstd::Decompress)| {
        let mut outs = Vec::from_iter(pages.iter().map(|&(_, len)| Output::new("out", &vec![0xa5; len], border)));
        decompress(&mut Vec::from_iter(frames.iter().zip(&mut outs).map(|(frame, out)| Page { frame, out })))?;
        Some(outs.iter().map(|out| out.to_vec()).collect())
    };
    runnable(VARIANTS).map(decode).collect()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn every_decoder_takes_what_libzstd_writes(mut dice in dice()) {
        let contents = Vec::from_iter((0..dice.random_range(1..4)).map(|_| content(&mut dice)));
        let frames = Vec::from_iter(contents.iter().map(|content| frame(&mut dice, content)));
        let pages = Vec::from_iter(frames.iter().zip(&contents).map(|(frame, content)| (&frame[..], content.len())));
        for found in decoded(&pages, dice.pick(&[Border::End, Border::Start])) {
            prop_assert!(found.as_ref() == Some(&contents));
        }
        prop_assert!(as_raw(pages[0].0, pages[0].1).is_none_or(|bytes| bytes == contents[0]));
    }

    #[test]
    fn no_decoder_takes_more_than_libzstd_or_gives_other_bytes(mut dice in dice()) {
        let content = content(&mut dice);
        let sound = frame(&mut dice, &content);
        for _ in 0..12 {
            let mut damaged = sound.clone();
            let reach = dice.pick(&[16, 100, usize::MAX]).min(sound.len());
            let at = dice.random_range(0..reach);
            damaged[if dice.random() { at } else { sound.len() - 1 - at }] ^= 1 << dice.random_range(0..8);
            let expected = zstd::bulk::decompress(&damaged, content.len()).ok();
            let pages = [(&damaged[..], content.len()), (&sound[..], content.len())];
            for found in decoded(&pages[..dice.random_range(1..3)], dice.pick(&[Border::End, Border::Start])).into_iter().flatten() {
                prop_assert!(Some(&found[0]) == expected.as_ref());
            }
        }
    }
}

#[test]
fn a_checksum_or_a_second_frame_is_left_to_libzstd() {
    let mut compressor = zstd::bulk::Compressor::new(1).unwrap();
    let twice = compressor.compress(b"abc").unwrap().repeat(2);
    compressor.set_parameter(CParameter::ChecksumFlag(true)).unwrap();
    for page in [(&twice[..], 6), (&twice[..], 3), (&compressor.compress(b"abc").unwrap(), 3)] {
        assert!(decoded(&[page], Border::End).iter().all(Option::is_none) && as_raw(page.0, page.1).is_none());
    }
}
