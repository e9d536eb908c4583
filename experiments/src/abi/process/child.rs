//! The life of a process that holds a library.

use super::death::{HIT_A_GUARD, LOST_ITS_LINE, THREAD_ENDED};
use lanebench_oracle::guard::explain_fault;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ffi::{c_int, c_void};
use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

/// The child's end of the conversation.
pub struct Line(UnixStream);

/// Ends the process at once, without running any destructor: the parent's data is still the parent's.
fn end(code: c_int) -> ! {
    // SAFETY: it takes no pointer and does not return.
    unsafe { libc::_exit(code) }
}

impl Line {
    /// Answers questions until the parent ends this process.
    pub fn serve<Q: DeserializeOwned, A: Serialize>(self, mut answer: impl FnMut(Q) -> A) -> ! {
        for line in BufReader::new(&self.0).lines().map_while(Result::ok) {
            let Ok(question) = serde_json::from_str(&line) else { break };
            let text = serde_json::to_string(&answer(question)).expect("plain data") + "\n";
            if (&self.0).write_all(text.as_bytes()).is_err() {
                break;
            }
        }
        end(LOST_ITS_LINE)
    }
}

/// Makes a fault on a guard page say so before it ends the process.
extern "C" fn explain(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system passes the fault's description, and `write` and `raise` are safe in a handler.
    unsafe {
        if let Some([deed, buffer]) = explain_fault((*info).si_addr().addr()) {
            for text in ["\n", deed, buffer, "\n"] {
                libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            }
            end(HIT_A_GUARD);
        }
        libc::raise(signal);
    }
}

/// `pthread_exit` unwinds the stack. It must stop here, before the frames that were copied from the parent.
struct LastFrame;

impl Drop for LastFrame {
    fn drop(&mut self) {
        end(THREAD_ENDED)
    }
}

pub(super) fn live(socket: UnixStream, printer: PipeWriter, body: impl FnOnce(Line)) -> ! {
    let _last = LastFrame;
    let _ = rustix::process::setpgid(None, None);
    {
        let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
        // Whatever the library starts stays this process's child, and so stays on its bill.
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    }
    let nothing = std::fs::File::open("/dev/null");
    // SAFETY: the descriptors are open, zeros are a valid `sigaction`, and the handler neither blocks nor allocates.
    unsafe {
        nothing.iter().for_each(|file| _ = libc::dup2(file.as_raw_fd(), libc::STDIN_FILENO));
        libc::dup2(printer.as_raw_fd(), libc::STDOUT_FILENO);
        libc::dup2(printer.as_raw_fd(), libc::STDERR_FILENO);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = explain as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESETHAND;
        libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut());
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    body(Line(socket));
    end(0)
}
