//! The zstd decoders against libzstd, on sound and on damaged frames that border on guard pages.

use lanebench_kernels::zstd::stages::{DecodedBlock, EXECUTION, LITERALS, SEQUENCES};
use lanebench_kernels::zstd::{Page, VARIANTS, as_raw, gains};
use lanebench_oracle::cases::{Dice, dice, runnable, seeded};
use lanebench_oracle::guard::{Border, Input, Output};
use lanebench_oracle::zstd::{Block, execute};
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

/// What each variant of the last stage makes of the blocks.
fn executed(blocks: &[Block], len: usize) -> Vec<Option<Vec<u8>>> {
    let decoded =
        |block: &Block| DecodedBlock::new(&block.literals, block.fields.each_ref().map(Vec::as_slice)).unwrap();
    let run = |(_, kernel): (_, lanebench_kernels::zstd::stages::Execute), border| {
        let mut out = Output::new("out", &vec![0xa5; len], border);
        kernel(&mut Vec::from_iter(blocks.iter().map(decoded)), &mut out).map(|()| out.to_vec())
    };
    runnable(EXECUTION).flat_map(|variant| [run(variant, Border::Start), run(variant, Border::End)]).collect()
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
    fn any_variants_of_the_stages_make_a_decoder(mut dice in dice()) {
        let content = content(&mut dice);
        let frame = frame(&mut dice, &content);
        for ((_, literals), (_, sequences)) in runnable(LITERALS).zip(runnable(SEQUENCES)) {
            let mut blocks = Vec::new();
            let page = [(&frame[..], content.len())];
            literals(&page, &mut |_, found| blocks.push(Block { literals: found.into(), fields: Default::default() })).unwrap();
            let mut unfilled = blocks.iter_mut();
            sequences(&page, &mut |_, found| unfilled.next().unwrap().fields = found.map(<[u32]>::to_vec)).unwrap();
            prop_assert!(execute(&blocks).unwrap().bytes == content);
            prop_assert!(executed(&blocks, content.len()).iter().all(|found| found.as_ref() == Some(&content)));
        }
    }

    /// No encoder need ever have written these: every way meets every length and offset, and some offsets are too far.
    #[test]
    fn execution_agrees_with_the_oracle_on_made_up_sequences(mut dice in dice()) {
        let (literals, len, offset) = (dice.pick(&[1, 4, 8, 30, 70]), dice.pick(&[8, 8, 16, 40, 64]), dice.pick(&[4, 8, 8, 0, 0]));
        let (odd_ones, mut fields, mut written) = (dice.pick(&[3, 30, 3000]), [vec![9], vec![12], vec![3 + offset.max(1)]], 12);
        for _ in 0..dice.pick(&[5, 70, 3000]) {
            let sequence = if dice.random_range(0..odd_ones) == 0 {
                let literals = dice.pick(&[0, 1, 7, 8, 17, 65]);
                [literals, literals + dice.pick(&[3, 5, 16, 17, 33, 200]), dice.random_range(1..15)]
            } else {
                let literals = dice.random_range(0..literals);
                let far = 8 * dice.random_range(1..=written / 8);
                [literals, len.max(literals + 3), 3 + if offset == 0 { far } else { offset }]
            };
            fields.iter_mut().zip(sequence).for_each(|(field, value)| field.push(value));
            written += sequence[1];
        }
        if dice.random_range(0..5) == 0 {
            let at = dice.random_range(0..fields[2].len());
            fields[2][at] = dice.pick(&[written + 4, 1 << 31, (1 << 31) + 11, u32::MAX - 4]);
        }
        let literals = (0..fields[0].iter().sum()).map(|_: u32| dice.random()).collect();
        let blocks = [Block { literals, fields }];
        let expected = execute(&blocks).map(|executed| executed.bytes);
        prop_assert!(executed(&blocks, written as usize).iter().all(|found| *found == expected));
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

#[test]
fn only_pages_with_work_to_overlap_are_worth_offering() {
    let scrambled =
        |count: u64| (0..count).map(|at| (at * at).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17) ^ at);
    let noise = |len| Vec::from_iter(scrambled(len).map(|word| (word.wrapping_mul(word) >> 56) as u8));
    let skewed = |len| Vec::from_iter(noise(len).iter().map(|byte| byte % 100));
    let numbers = |count| Vec::from_iter(scrambled(count).flat_map(|word| (word % 50_000).to_le_bytes()));
    let gain = |contents: &[Vec<u8>]| {
        let frames = Vec::from_iter(contents.iter().map(|bytes| zstd::bulk::compress(bytes, 3).unwrap()));
        gains(&Vec::from_iter(frames.iter().zip(contents).map(|(frame, bytes)| (&frame[..], bytes.len()))))
    };
    assert!(gain(&[numbers(10_000)]) && gain(&[skewed(300_000)]) && gain(&[skewed(30_000), skewed(20_000)]));
    assert!(!gain(&[numbers(100)]) && !gain(&[noise(300_000)]) && !gain(&[skewed(100_000)]));
    assert!(!gain(&[skewed(100_000), skewed(3000)]) && !gain(&[numbers(10_000), noise(10_000)]));
}
