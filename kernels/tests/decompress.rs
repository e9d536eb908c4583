//! Every Snappy decoder against the oracle, on sound and on damaged blocks that border on guard pages.

use lanebench_kernels::decompress::{VARIANTS, as_literal};
use lanebench_oracle::cases::columns::damage;
use lanebench_oracle::cases::{Dice, dice, runnable, seeded};
use lanebench_oracle::guard::{Border, Input, Output};
use lanebench_oracle::snappy;
use proptest::prelude::*;
use rand::RngExt;

fn block(dice: &mut Dice) -> (Vec<u8>, usize) {
    snappy::any_block(dice.pick(&[0, 1, 2, 30, 600, 3000, 10_000]), &mut |end| dice.random_range(0..end))
}

fn assert_agree(block: &[u8], len: usize) -> Option<Vec<u8>> {
    let expected = snappy::decompress(block, len);
    for border in [Border::End, Border::Start] {
        let block = Input::new("block", block, border);
        for (name, decompress) in runnable(VARIANTS) {
            let mut out = Output::new("out", &vec![0xa5; len], border);
            assert!(decompress(&block, &mut out).ok().map(|()| out.to_vec()) == expected, "{name}");
        }
    }
    assert!(
        as_literal(block).filter(|bytes| bytes.len() == len).is_none_or(|bytes| Some(bytes) == expected.as_deref())
    );
    expected
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_decoder_gives_the_oracles_bytes(mut dice in dice()) {
        let (block, len) = block(&mut dice);
        prop_assert!(assert_agree(&block, len).is_some());
    }

    #[test]
    fn every_decoder_refuses_just_what_the_oracle_refuses(mut dice in dice()) {
        let (block, len) = block(&mut dice);
        let mut block = block.into();
        damage(&mut dice, &mut block);
        assert_agree(&block, len);
    }
}
