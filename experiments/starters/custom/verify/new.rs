//! Run-length encoding, eight bytes at a time.

mod lanebench;

use lanebench::Call;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_run(call: &Call) {
    // SAFETY: both buffers hold bytes.
    let (input, output) = unsafe { call.buffers::<u8, u8>() };
    let mut rest = input;
    let mut written = 0;
    while let Some(&byte) = rest.first() {
        let longest = &rest[..rest.len().min(255)];
        let whole = 8 * longest.as_chunks().0.iter().take_while(|&&eight| eight == [byte; 8]).count();
        let len = whole + longest[whole..].iter().take_while(|&&next| next == byte).count();
        output[written..written + 2].copy_from_slice(&[len as u8, byte]);
        written += 2;
        rest = &rest[len..];
    }
    call.written.set(written);
}
