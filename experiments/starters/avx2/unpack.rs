//! Bit-unpacking: `count` values of `width` bits, lowest bit first, eight at a time.

use std::arch::x86_64::*;

/// Try --param UNROLL=1,2,4
const UNROLL: usize = match option_env!("UNROLL") {
    Some(text) => match usize::from_str_radix(text, 10) {
        Ok(number) => number,
        Err(_) => panic!("UNROLL is a whole number"),
    },
    None => 1,
};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_unpack(packed: *const u8, packed_len: usize, width: u32, out: *mut u32, count: usize) {
    // SAFETY: lanebench passes buffers of these lengths.
    let (mut packed, mut out) = unsafe { (std::slice::from_raw_parts(packed, packed_len), std::slice::from_raw_parts_mut(out, count)) };
    let (mask, stride) = ((1_u64 << width) - 1, width as usize);
    // Eight values take `width` bytes. A value of up to 25 bits lies within the four bytes from its first one.
    while width <= 25 && out.len() >= 8 * UNROLL && packed.len() >= UNROLL * stride + 4 {
        for step in 0..UNROLL {
            // SAFETY: the loop's condition leaves room for each load and store, and the CPU has the kernel's `isa`.
            unsafe {
                let starts = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width as i32));
                let words = _mm256_i32gather_epi32::<1>(packed.as_ptr().add(step * stride).cast(), _mm256_srli_epi32::<3>(starts));
                let values = _mm256_srlv_epi32(words, _mm256_and_si256(starts, _mm256_set1_epi32(7)));
                _mm256_storeu_si256(out.as_mut_ptr().add(8 * step).cast(), _mm256_and_si256(values, _mm256_set1_epi32(mask as i32)));
            }
        }
        (packed, out) = (&packed[UNROLL * stride..], &mut out[8 * UNROLL..]);
    }
    let (mut pending, mut bits) = (0_u64, 0);
    for value in out {
        while bits < width {
            pending |= u64::from(packed[0]) << bits;
            (packed, bits) = (&packed[1..], bits + 8);
        }
        *value = (pending & mask) as u32;
        (pending, bits) = (pending >> width, bits - width);
    }
}
