//! The fuzz target on seeded bytes: sound pages of each encoding, with a few bytes changed.

#[path = "../../fuzz/fuzz_targets/any_page.rs"]
mod any_page;

use lanebench_kernels::column::Encoding::{ByteStreamSplit, Delta, DeltaLength, DeltaString};
use lanebench_oracle::cases::{Dice, before_guard_page};
use lanebench_oracle::columns::encode;
use rand::RngExt;

#[test]
fn no_bytes_make_a_decoder_panic() {
    let dice = &mut Dice::seeded(1);
    let mut accepted = 0;
    for _ in 0..10_000 {
        let value_type = dice.random_range(0..7);
        let encoding = dice.random_range(0..4);
        let rows = dice.random::<u8>();
        let size = [4, 8, 14, 3, 20, 4, 8][value_type];
        let spread = dice.pick(&[1, 255]);
        let stored: Vec<_> = (0..size * usize::from(rows)).map(|_| dice.random_range(0..=spread)).collect();
        let kind =
            [if size == 4 || size == 8 { Delta } else { DeltaString }, DeltaLength, DeltaString, ByteStreamSplit]
                [encoding];
        let (depth, max_level) = dice.pick(&[(0, 0), (1, 1), (2, 3), (3, 3)]);
        // Each stream of levels is one repeated run of 256.
        let header = [value_type as u8, encoding as u8, depth, rows, 3, 3, 0x80, 4, 0, 0x80, 4, max_level];
        let mut bytes = [&header[..], &encode::values(&stored.chunks(size).collect::<Vec<_>>(), kind)].concat();
        for _ in 0..dice.random_range(0..4) {
            let reach = bytes.len().min(dice.pick(&[30, usize::MAX]));
            let any = dice.random();
            bytes[dice.random_range(0..reach)] = dice.pick(&[0, 1, 0x7f, 0x80, 0xff, any]);
        }
        accepted += usize::from(any_page::decode(&before_guard_page(&bytes)) > 0);
    }
    assert!((2_000..9_000).contains(&accepted), "{accepted} were accepted");
}
