//! Reverses each byte through a table.

mod lanebench;

use lanebench::Call;

type Table = [u8; 256];

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_setup(_call: &Call) -> Box<Table> {
    Box::new(std::array::from_fn(|byte| (byte as u8).reverse_bits()))
}

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_teardown(_state: Box<Table>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &Call) {
    // SAFETY: both buffers hold bytes.
    let (input, output) = unsafe { call.buffers::<u8, u8>() };
    // SAFETY: `lanebench_setup` made it.
    let table = unsafe { &*call.state.cast::<Table>() };
    input.iter().zip(output).for_each(|(&byte, out)| *out = table[usize::from(byte)]);
}
