#![no_main]

use lanebench_kernels::decompress::VARIANTS;

/// Past this much output no short copy can reach before the start, and the loops that do not check for that take over.
const FAR: usize = 130 << 10;

// Two bytes give a length of under 4,096 and say whether a long literal comes first. The others are the block's elements.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[low, high], elements)) = bytes.split_first_chunk() else { return };
    let before = if high & 0x80 == 0 { 0 } else { FAR };
    let len = before + (usize::from(low) | usize::from(high & 0xf) << 8);
    let mut block = vec![len as u8 | 0x80, (len >> 7) as u8 | 0x80, (len >> 14) as u8];
    if before > 0 {
        block.extend([63 << 2].into_iter().chain((before as u32 - 1).to_le_bytes()));
        block.extend((0..before).map(|at| (at * at / 7) as u8));
    }
    block.extend(elements);
    let expected = lanebench_oracle::snappy::decompress(&block, len);
    for decompress in VARIANTS.iter().filter_map(|variant| variant.kernel()) {
        let mut out = vec![0; len];
        assert_eq!(decompress(&block, &mut out).ok().map(|()| out), expected);
    }
});
