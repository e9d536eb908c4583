#![no_main]

use lanebench_kernels::decompress::VARIANTS;

// Two bytes give a length of under 4,096, and the others are the block's elements.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[low, high], elements)) = bytes.split_first_chunk() else { return };
    let len = usize::from(low & 0x7f) | usize::from(high & 0x1f) << 7;
    let block = [&[low | 0x80, high & 0x1f], elements].concat();
    let expected = lanebench_oracle::snappy::decompress(&block, len);
    for decompress in VARIANTS.iter().filter_map(|variant| variant.kernel()) {
        let mut out = vec![0; len];
        assert_eq!(decompress(&block, &mut out).ok().map(|()| out), expected);
    }
});
