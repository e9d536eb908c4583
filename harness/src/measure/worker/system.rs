//! What a worker needs from the system.

use anyhow::{Result, ensure};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

const STACK_BYTES: usize = 16 << 20;

pub(super) type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// # Safety
/// `handler` must do only what a signal handler may.
pub(super) unsafe fn on_signal(signal: c_int, handler: Handler, flags: c_int) {
    // SAFETY: zeros are a valid `sigaction`, and the handler is sound by the caller's promise.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_SIGINFO | flags);
        libc::sigaction(signal, &action, null_mut());
    }
}

type Body = Box<dyn FnOnce() + Send>;

/// Runs `body` on a thread with nothing that catches, and waits for it. A C++ exception then ends the process with its
/// own message, which Rust's threads would replace with theirs.
pub(super) fn run_bare(body: Body) -> Result<()> {
    extern "C-unwind" fn start(body: *mut c_void) -> *mut c_void {
        // SAFETY: it is the box that was leaked below, taken once.
        (unsafe { Box::from_raw(body.cast::<Body>()) })();
        null_mut()
    }
    // SAFETY: the attributes are initialised before use. The two calling conventions differ only in
    // whether the function aborts by itself when something unwinds through it.
    let error = unsafe {
        let mut thread = std::mem::zeroed();
        let mut attributes = std::mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
        let start = std::mem::transmute::<
            extern "C-unwind" fn(*mut c_void) -> *mut c_void,
            extern "C" fn(*mut c_void) -> *mut c_void,
        >(start);
        match libc::pthread_create(&mut thread, &attributes, start, Box::into_raw(Box::new(body)).cast()) {
            0 => libc::pthread_join(thread, null_mut()),
            error => error,
        }
    };
    ensure!(error == 0, "cannot start a thread: {}", std::io::Error::from_raw_os_error(error));
    Ok(())
}

/// From now on, memory from `malloc` holds no zeros, so that code which counts on them shows it.
pub(super) fn poison_malloc() {
    // SAFETY: it takes no pointer.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_PERTURB, 0x5a)
    };
}
