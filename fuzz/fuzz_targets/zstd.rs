#![no_main]

use lanebench_kernels::zstd::{Page, VARIANTS};

fn assert_agree(frame: &[u8], len: usize) -> bool {
    let expected = zstd::bulk::decompress(frame, len).ok();
    VARIANTS.iter().filter_map(|variant| variant.kernel()).all(|decompress| {
        let (mut first, mut second) = (vec![0; len], vec![0; len]);
        let is_taken = decompress(&mut [Page { frame, out: &mut first }, Page { frame, out: &mut second }]).is_some();
        assert!(!is_taken || (Some(&first) == expected.as_ref() && first == second));
        is_taken
    })
}

// Random bytes are almost never a frame. So they are stretched to up to 512 KiB of numbers and compressed, and their first
// few then say how that frame is damaged.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[level, doublings, size, low, high, flipped], seed)) = bytes.split_first_chunk() else { return };
    let count = (seed.len() << (doublings % 8)).min(1 << 16);
    let number = |at: usize| u64::from(seed[at % seed.len()]) * (1 + (at / seed.len()) as u64 * u64::from(size / 8));
    let content: Vec<u8> =
        (0..count).flat_map(|at| number(at).to_le_bytes().into_iter().take(1 + usize::from(size % 8))).collect();
    let mut frame = zstd::bulk::compress(&content, i32::from(level % 8) - 2).expect("any bytes can be compressed");
    assert!(assert_agree(&frame, content.len()));
    let at = usize::from(u16::from_le_bytes([low, high])) % frame.len();
    frame[at] ^= flipped;
    assert_agree(&frame, content.len());
});
