//! Counts bytes in four tables, so that a repeated byte does not wait for its own count.

mod lanebench;

use lanebench::Call;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &Call) {
    // SAFETY: the input holds bytes, and the output `u64`s.
    let (input, output) = unsafe { call.buffers::<u8, u64>() };
    let mut tables = [[0; 256]; 4];
    input.iter().enumerate().for_each(|(index, &byte)| tables[index % 4][usize::from(byte)] += 1);
    output.iter_mut().enumerate().for_each(|(byte, count)| *count = tables.iter().map(|table| table[byte]).sum());
}
